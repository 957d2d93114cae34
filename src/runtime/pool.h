// Keeps a device's freed blocks for reuse, since drivers allocate slowly and wait when they free.
#ifndef GP_RUNTIME_POOL_H
#define GP_RUNTIME_POOL_H

#include "runtime/status.h"

#include <stddef.h>

typedef struct gp_buffer gp_buffer;
struct gp_device;

enum { GP_POOL_STEPS = 16, GP_POOL_CLASSES = 64 * GP_POOL_STEPS }; // Size classes per doubling.

typedef struct gp_pool {
  gp_buffer *free_blocks[GP_POOL_CLASSES];
  size_t in_use, pooled, peak_in_use; // Bytes.
} gp_pool;

// A block of at least `bytes`. If the device is full, empties the pool and tries again.
gp_status gp_pool_take(struct gp_device *device, size_t bytes, gp_buffer **buffer);
void gp_pool_give(gp_buffer *buffer);

// Returns blocks to the back end, largest first, until at most `keep` bytes are pooled.
void gp_pool_trim(struct gp_device *device, size_t keep);

void gp_pool_usage(struct gp_device *device, size_t *in_use, size_t *pooled);

#endif
