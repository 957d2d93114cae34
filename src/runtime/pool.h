// Keeps a device's freed blocks for reuse, since drivers allocate slowly and wait when they free.
// A block that isn't kept is retired until the work that uses it has finished.
#ifndef GP_RUNTIME_POOL_H
#define GP_RUNTIME_POOL_H

#include "runtime/launch.h"

typedef struct gp_buffer gp_buffer;
struct gp_device;
struct gp_stream;

enum { GP_MEMORY_KINDS = GP_MEMORY_MANAGED + 1 };
enum { GP_POOL_STEPS = 16, GP_POOL_CLASSES = 64 * GP_POOL_STEPS }; // Size classes per doubling.

// A device has one for each kind of memory.
typedef struct gp_pool {
  gp_buffer *free_blocks[GP_POOL_CLASSES];
  gp_buffer *retired;
  int retired_count;
  size_t in_use, peak_in_use, pooled; // Bytes. `pooled` includes the retired blocks.
} gp_pool;

// A block of at least `bytes`, by preference one that `stream` needn't wait for.
// If the device is full, empties the pools and tries again.
gp_status gp_pool_take(struct gp_device *device, gp_memory_kind kind, size_t bytes,
                       const struct gp_stream *stream, gp_buffer **buffer);
// Doesn't wait for the work that uses the block.
void gp_pool_give(gp_buffer *buffer);

// These return blocks to the back end: all, those over the limit, or the retired ones that no work
// uses any longer.
void gp_pool_empty(struct gp_device *device);
void gp_pool_apply_limit(struct gp_device *device);
void gp_pool_release_retired(struct gp_device *device);
// Empties every pool that holds the host's memory.
void gp_pool_empty_host(void);

typedef struct gp_memory_usage {
  size_t in_use, pooled; // Of the device's own and managed memory.
  size_t pinned;         // Host memory in use that the device has pinned.
} gp_memory_usage;

gp_memory_usage gp_pool_usage(struct gp_device *device);

#endif
