// What the files of the debug back end share.
#ifndef GP_BACKENDS_DEBUG_DEBUG_H
#define GP_BACKENDS_DEBUG_DEBUG_H

#include "backends/backend.h"
#include "backends/debug/queue.h"

typedef struct gp_debug_device {
  gp_device_info info;
  size_t allocated_bytes;
} gp_debug_device;

typedef struct gp_debug_stream {
  const gp_debug_device *device;
  gp_queue *queue;
} gp_debug_stream;

// One lock covers both devices, since they share the executor.
void gp_debug_lock(void);
void gp_debug_unlock(void);

gp_status gp_debug_create_stream(void *device, bool is_default, void **stream);
void gp_debug_destroy_stream(void *stream);
gp_status gp_debug_synchronize_stream(void *stream);
gp_status gp_debug_query_stream(void *stream, bool *ready);

gp_status gp_debug_create_event(void *device, bool timed, void **event);
void gp_debug_destroy_event(void *event);
gp_status gp_debug_record_event(void *event, void *stream);
gp_status gp_debug_wait_event(void *stream, void *event);
gp_status gp_debug_synchronize_event(void *event);
gp_status gp_debug_query_event(void *event, bool *ready);
gp_status gp_debug_event_seconds(void *earlier, void *later, double *seconds);

gp_status gp_debug_launch(void *stream, const gp_launch *launch);
gp_status gp_debug_copy(void *stream, gp_span to, gp_span from, size_t bytes);
gp_status gp_debug_upload(void *stream, gp_span to, const void *from, size_t bytes);
gp_status gp_debug_download(void *stream, void *to, gp_span from, size_t bytes);

#endif
