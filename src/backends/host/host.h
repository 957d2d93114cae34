// What the files of the cpu and omp back ends share.
#ifndef GP_BACKENDS_HOST_HOST_H
#define GP_BACKENDS_HOST_HOST_H

#include "backends/backend.h"
#include "backends/host/worker.h"

typedef struct gp_host_device {
  bool is_threaded;
  gp_worker *worker;
} gp_host_device;

gp_status gp_host_free_memory(void *device, size_t *bytes);
gp_status gp_host_allocate(gp_memory *memory);
void gp_host_release(gp_memory *memory);

gp_status gp_host_create_stream(void *device, bool is_default, void **stream);
void gp_host_destroy_stream(void *stream);
gp_status gp_host_synchronize_stream(void *stream);
gp_status gp_host_query_stream(void *stream, bool *ready);
gp_status gp_host_launch(void *stream, const gp_launch *launch);
gp_status gp_host_copy(void *stream, gp_span to, gp_span from, size_t bytes);

gp_status gp_host_create_event(void *device, bool timed, void **event);
void gp_host_destroy_event(void *event);
gp_status gp_host_record_event(void *event, void *stream);
gp_status gp_host_wait_event(void *stream, void *event);
gp_status gp_host_synchronize_event(void *event);
gp_status gp_host_query_event(void *event, bool *ready);
gp_status gp_host_event_seconds(void *earlier, void *later, double *seconds);

#endif
