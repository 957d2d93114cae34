// What a back end provides: memory, queues and launches. It knows no numerics, and its arguments
// have been validated. Devices, streams and events are its own opaque handles. Any thread may call.
//
// A GPU back end leaves the calling thread's context or device as it found it. Once a kernel has
// faulted, and in a forked child, every call that gives a status fails with the reason, and those
// that give none release only what the host holds.
#ifndef GP_BACKENDS_BACKEND_H
#define GP_BACKENDS_BACKEND_H

#include "runtime/launch.h"

typedef struct gp_device_info {
  char name[256];
  char vendor[32];
  char architecture[64];
  char driver[32]; // Such as "CUDA 12.4". Empty where there is none.
  int driver_major;
  char bus_id[32]; // The PCI address, which is the same in every process. Empty likewise.
  size_t total_memory;
  int multiprocessors;
  int warp_size;
  int shared_memory_per_block; // The most that a kernel can ask for.
  int max_threads_per_block;
  int max_threads_per_multiprocessor;
  int max_block[3];
  int max_grid[3];
  bool memory_pools;   // Whether the driver has pools of its own.
  bool managed_memory; // Whether GP_MEMORY_MANAGED can be allocated.
} gp_device_info;

typedef enum gp_advice {
  GP_ADVICE_PREFER_DEVICE,
  GP_ADVICE_PREFER_HOST,
  GP_ADVICE_READ_MOSTLY,
  GP_ADVICE_NONE, // Withdraws all earlier advice.
} gp_advice;

// A place in an allocation.
typedef struct gp_span {
  gp_memory *memory;
  size_t offset;
} gp_span;

static inline void *gp_span_data(gp_span span) {
  return (char *)span.memory->data + span.offset;
}

// Queues work through a vendor's library, such as cuBLAS, on a CUstream or a hipStream_t.
typedef gp_status (*gp_vendor_call)(void *vendor_stream, const void *work);

// Queues launches and copies, and nothing else, on one of the back end's streams.
typedef gp_status (*gp_graph_recorder)(void *stream, const void *work);

typedef struct gp_backend {
  const char *name;
  bool is_host;      // Runs host kernels on the host's memory, and its default stream runs inline.
  bool pools_memory; // Whether the runtime should keep freed blocks for reuse.

  // Loads the driver if need be. Gives at least one device, or fails with the reason.
  gp_status (*count_devices)(int *count);
  gp_status (*open_device)(int id, void **device, gp_device_info *info);
  // Called once the device's memory, streams and events have been released.
  void (*close_device)(void *device);
  gp_status (*free_memory)(void *device, size_t *bytes);

  // Sets `data` and `native` from the other fields. `bytes` is never 0. The host, and kernels on
  // the allocating device, can both use the `data` of pinned and managed memory.
  gp_status (*allocate)(gp_memory *memory);
  // Called once no queued work uses the memory.
  void (*release)(gp_memory *memory);
  // For managed memory. NULL on host back ends.
  gp_status (*advise)(gp_memory *memory, gp_advice advice);

  // No stream waits for another unless told to, the default one included.
  gp_status (*create_stream)(void *device, bool is_default, void **stream);
  void (*destroy_stream)(void *stream);
  // These two also report the failures of work that was queued earlier.
  gp_status (*synchronize_stream)(void *stream);
  gp_status (*query_stream)(void *stream, bool *ready);
  // Makes the call with the stream's device current. NULL but on cuda and hip.
  gp_status (*with_vendor_stream)(void *stream, gp_vendor_call call, const void *work);
  // The CUstream or hipStream_t that takes the stream's work. NULL but on cuda and hip, as is the
  // next, which sends an idle stream's work to one of the embedding program's, or back to its own.
  void *(*vendor_stream)(void *stream);
  void (*redirect_stream)(void *stream, bool is_borrowed, void *vendor_stream);

  // An event may be recorded again, or destroyed, while a stream waits for its earlier recording.
  gp_status (*create_event)(void *device, bool timed, void **event);
  void (*destroy_event)(void *event);
  gp_status (*record_event)(void *event, void *stream);
  gp_status (*wait_event)(void *stream, void *event); // Both on one device.
  gp_status (*synchronize_event)(void *event);
  gp_status (*query_event)(void *event, bool *ready);
  gp_status (*event_seconds)(void *earlier, void *later, double *seconds); // Both have completed.

  // Loads or compiles the kernel, which can take seconds, so call it before `launch` and outside
  // the runtime's lock. Quick after the first time. NULL where kernels need no loading.
  gp_status (*prepare)(void *device, const gp_kernel *kernel);
  // Whether a module that was made at run time would load with no compiling. NULL likewise.
  bool (*is_cached)(void *device, const gp_module *module);
  // Unloads a prepared kernel and its module, which has no other. No queued work may use it.
  void (*unload)(void *device, const gp_kernel *kernel);
  // Queues the work. The record may be reused on return.
  gp_status (*launch)(void *stream, const gp_launch *launch);
  // Queues a copy between allocations of this back end, of any kind and on any of its devices.
  // The two ranges don't overlap.
  gp_status (*copy)(void *stream, gp_span to, gp_span from, size_t bytes);
  // Copies from ordinary host memory, which may be reused on return. NULL on host back ends.
  gp_status (*upload)(void *stream, gp_span to, const void *from, size_t bytes);
  // Copies to ordinary host memory after the stream's work, and waits. NULL on host back ends.
  gp_status (*download)(void *stream, void *to, gp_span from, size_t bytes);

  // The vendor's graphs. NULL but on cuda and hip. Creating one runs nothing, and gives
  // GP_ERROR_UNAVAILABLE if the driver is too old. Destroy it once no queued work uses it.
  gp_status (*create_graph)(void *device, gp_graph_recorder record, const void *work, void **graph);
  gp_status (*launch_graph)(void *stream, void *graph);
  void (*destroy_graph)(void *device, void *graph);

  // The vendor's profiler. NULL where there is none. Ranges nest per thread, and do nothing unless
  // the vendor's marker library can be loaded.
  gp_status (*set_profiling)(void *device, bool on);
  void (*push_range)(const char *name);
  void (*pop_range)(void);
} gp_backend;

// Every back end, best first, then NULL.
extern const gp_backend *const gp_backends[];

#endif
