// The back end that cuda and hip share. Each adds a gp_vendor, and its profiler.
#ifndef GP_BACKENDS_GPU_GPU_H
#define GP_BACKENDS_GPU_GPU_H

#include "backends/gpu/driver.h"

enum { GP_GPU_FUNCTION_BUCKETS = 512 };

struct gp_gpu {
  const gp_driver *driver;
  const gp_vendor *vendor;
  const gp_driver_calls *calls;
  int id;
  int handle;    // The driver's name for the device.
  void *context; // CUDA's primary context, which the host program and its libraries share.
  gp_device_info info;
  _Atomic gp_result fault;      // The error that ended the context, or 0.
  _Atomic uint64_t tried_peers; // By id, those to which direct access has been asked for.

  pthread_mutex_t loading; // Guards `modules`, and additions to `functions`.
  struct gp_gpu_module *modules;
  struct gp_gpu_function *_Atomic functions[GP_GPU_FUNCTION_BUCKETS];
};

// Pinned memory in two halves, through which small uploads pass without waiting for the stream.
typedef struct gp_gpu_staging {
  pthread_mutex_t mutex;
  char *data;
  void *drained[2]; // Events after the last copy from each half.
  int half;         // The one being filled.
  size_t used;
} gp_gpu_staging;

typedef struct gp_gpu_stream {
  gp_gpu *gpu;
  void *own_handle;
  void *_Atomic handle; // That one, or the embedding program's.
  gp_gpu_staging staging;
} gp_gpu_stream;

// A stretch of driver calls, during which the GPU is current on this thread.
typedef struct gp_gpu_visit {
  gp_gpu *gpu;
  int previous;
} gp_gpu_visit;

// Fails if the GPU can't be used any more.
gp_status gp_gpu_enter(gp_gpu *gpu, gp_gpu_visit *visit);
// The same for a clean-up, which must not replace the message of the failure that caused it.
bool gp_gpu_enter_quietly(gp_gpu *gpu, gp_gpu_visit *visit);
// Gives the status of the visit's result. `action` completes "cuda:0 can't ...".
gp_status gp_gpu_leave(gp_gpu_visit visit, gp_result result, const char *action);
void gp_gpu_leave_quietly(gp_gpu_visit visit);
gp_status gp_gpu_check(gp_gpu *gpu, gp_result result, const char *action);

// Both with the GPU current.
void gp_gpu_release_staging(gp_gpu_stream *stream);
void gp_gpu_unload_modules(gp_gpu *gpu);
// Frees the host's records of modules and functions.
void gp_gpu_forget_modules(gp_gpu *gpu);

gp_status gp_gpu_open(gp_driver *driver, int id, void **device, gp_device_info *info);
void gp_gpu_close(void *device);

gp_status gp_gpu_free_memory(void *device, size_t *bytes);
gp_status gp_gpu_allocate(gp_memory *memory);
void gp_gpu_release(gp_memory *memory);
gp_status gp_gpu_advise(gp_memory *memory, gp_advice advice);

gp_status gp_gpu_create_stream(void *device, bool is_default, void **stream);
void gp_gpu_destroy_stream(void *stream);
gp_status gp_gpu_synchronize_stream(void *stream);
gp_status gp_gpu_query_stream(void *stream, bool *ready);
gp_status gp_gpu_with_vendor_stream(void *stream, gp_vendor_call call, const void *work);
void *gp_gpu_vendor_stream(void *stream);
void gp_gpu_redirect_stream(void *stream, bool is_borrowed, void *vendor_stream);

gp_status gp_gpu_create_event(void *device, bool timed, void **event);
void gp_gpu_destroy_event(void *event);
gp_status gp_gpu_record_event(void *event, void *stream);
gp_status gp_gpu_wait_event(void *stream, void *event);
gp_status gp_gpu_synchronize_event(void *event);
gp_status gp_gpu_query_event(void *event, bool *ready);
gp_status gp_gpu_event_seconds(void *earlier, void *later, double *seconds);

gp_status gp_gpu_prepare(void *device, const gp_kernel *kernel);
bool gp_gpu_is_cached(void *device, const gp_module *module);
void gp_gpu_unload(void *device, const gp_kernel *kernel);
gp_status gp_gpu_launch(void *stream, const gp_launch *launch);
gp_status gp_gpu_copy(void *stream, gp_span to, gp_span from, size_t bytes);
gp_status gp_gpu_upload(void *stream, gp_span to, const void *from, size_t bytes);
gp_status gp_gpu_download(void *stream, void *to, gp_span from, size_t bytes);

gp_status gp_gpu_create_graph(void *device, gp_graph_recorder record, const void *work,
                              void **graph);
gp_status gp_gpu_launch_graph(void *stream, void *graph);
void gp_gpu_destroy_graph(void *device, void *graph);

// The initialisers of a gp_backend that don't depend on the vendor.
#define GP_GPU_SHARED_OPERATIONS                                                                   \
  .pools_memory = true, .close_device = gp_gpu_close, .free_memory = gp_gpu_free_memory,           \
  .unload = gp_gpu_unload, .create_graph = gp_gpu_create_graph,                                    \
  .launch_graph = gp_gpu_launch_graph, .destroy_graph = gp_gpu_destroy_graph,                      \
  .allocate = gp_gpu_allocate, .release = gp_gpu_release, .advise = gp_gpu_advise,                 \
  .create_stream = gp_gpu_create_stream, .destroy_stream = gp_gpu_destroy_stream,                  \
  .synchronize_stream = gp_gpu_synchronize_stream, .query_stream = gp_gpu_query_stream,            \
  .with_vendor_stream = gp_gpu_with_vendor_stream, .create_event = gp_gpu_create_event,            \
  .destroy_event = gp_gpu_destroy_event, .record_event = gp_gpu_record_event,                      \
  .wait_event = gp_gpu_wait_event, .synchronize_event = gp_gpu_synchronize_event,                  \
  .query_event = gp_gpu_query_event, .event_seconds = gp_gpu_event_seconds,                        \
  .prepare = gp_gpu_prepare, .launch = gp_gpu_launch, .copy = gp_gpu_copy,                         \
  .upload = gp_gpu_upload, .download = gp_gpu_download, .vendor_stream = gp_gpu_vendor_stream,     \
  .redirect_stream = gp_gpu_redirect_stream, .is_cached = gp_gpu_is_cached

#endif
