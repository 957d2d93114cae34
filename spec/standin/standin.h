// What the two stand-in drivers share. A call that breaks one of the vendors' documented rules
// aborts with the rule, since a returned error could be ignored. Results are for what can happen to
// a correct program, and have the numbers that CUDA and HIP have in common.
#ifndef STANDIN_STANDIN_H
#define STANDIN_STANDIN_H

#include "backends/debug/queue.h"
#include "image.h"
#include "runtime/launch.h"

enum { STANDIN_DEVICES = 2, STANDIN_MULTIPROCESSORS = 2, STANDIN_HOST = -1 };
#define STANDIN_MEMORY ((size_t)4 << 30)

enum {
  STANDIN_INVALID_VALUE = 1,
  STANDIN_OUT_OF_MEMORY = 2,
  STANDIN_NO_DEVICE = 100,
  STANDIN_NOT_FOUND = 500,
  STANDIN_NOT_READY = 600,
  STANDIN_ILLEGAL_ADDRESS = 700,
  STANDIN_PEER_ALREADY_ENABLED = 704,
  STANDIN_LAUNCH_FAILED = 719,
  STANDIN_UNKNOWN = 999,
};

typedef enum standin_kind {
  STANDIN_ALLOCATION,
  STANDIN_STREAM,
  STANDIN_EVENT,
  STANDIN_MODULE,
  STANDIN_FUNCTION,
  STANDIN_GRAPH, // Also an executable one.
  STANDIN_KINDS
} standin_kind;

typedef struct standin_device {
  int references;  // To its primary context.
  int generation;  // Counts the resets of that context, each of which ends its handles.
  int fault;       // A sticky error.
  size_t occupied; // Bytes of its memory.
  bool reaches_peer;
} standin_device;

// What the devices have been asked to do. Instructions are those of PTX that has run.
typedef struct standin_counts {
  int64_t launches, graph_launches, copies_to_host, instructions;
  int64_t copies_on_device, global_bytes; // The bytes include those of such copies.
} standin_counts;

typedef struct standin_state {
  standin_counts counts;
  standin_device devices[STANDIN_DEVICES];
  int live[STANDIN_KINDS];
  int calls_until_failure, failure; // The call that makes the first 0 gives the second.
  const char *failed_call;
  bool faults_next_kernel;
  char log[1024]; // Calls that have no other visible effect, one a line.
} standin_state;

extern standin_state standin;

// Each vendor's file defines these.
typedef struct standin_vendor {
  const char *name;
  int warp_size;
  int default_shared_memory;   // What a kernel may use without asking.
  bool asks_for_shared_memory; // Whether a kernel can have more by asking.
  bool counts_threads_in_32_bits;
  int (*current_device)(void);   // -1 for none.
  void (*select_device)(int id); // As a host program would.
  bool (*read_kernel)(const void *code, const char *name, image_kernel *kernel);
} standin_vendor;

extern const standin_vendor standin_this_vendor;

__attribute__((format(printf, 1, 2), noreturn)) void standin_abort(const char *format, ...);

#define STANDIN_REQUIRE(condition, ...) ((condition) ? (void)0 : standin_abort(__VA_ARGS__))

typedef enum standin_needs {
  NEEDS_NOTHING,
  NEEDS_DRIVER,
  NEEDS_CONTEXT,
  // These take effect even when they are made to fail, as when they report earlier work's error.
  RELEASES_IN_DRIVER,
  RELEASES_IN_CONTEXT,
} standin_needs;

// Takes the lock, and gives the result with which the call has to fail, or 0.
int standin_begin(const char *call, standin_needs needs);
int standin_end(int result);

// The body of a driver function, whose result is that of `work`.
#define STANDIN_CALL(needs, work) standin_end(standin_begin(__func__, needs) ?: (int)(work))

// For `work` that is an assignment.
#define STANDIN_SET(needs, target, value) STANDIN_CALL(needs, ((target) = (value), 0))

int standin_init(unsigned flags);
// The environment's STANDIN_<vendor>_<name>, or `usual`.
const char *standin_setting(const char *name, const char *usual);
int standin_version(int usual);
int standin_device_count(void);
int standin_check_device(int id);
int standin_get_name(char *name, int size, int id);
int standin_get_bus_id(char *bus_id, int size, int id);
__attribute__((format(printf, 1, 2))) int standin_log(const char *format, ...);

// The start of whatever a handle points at.
typedef struct standin_object {
  standin_kind kind;
  int device, generation;
  int pending; // Pieces of queued work that need it.
} standin_object;

// On the current device.
void *standin_create(standin_kind kind, size_t size);
void *standin_find(standin_kind kind, const void *handle);
void *standin_find_on_current(standin_kind kind, const void *handle);
void standin_destroy(void *object);

typedef struct standin_allocation standin_allocation;

int standin_get_memory_info(size_t *free_bytes, size_t *total_bytes);
int standin_allocate(void **data, size_t bytes, gp_memory_kind kind);
int standin_free(void *data, bool is_pinned);
int standin_advise(const void *data, size_t bytes, int advice, int device);
int standin_enable_peer(int peer, unsigned flags);
int standin_copy(void *to, const void *from, size_t bytes, void *stream);
// Keeps the allocation that holds `address` for a piece of work. NULL if there is none.
standin_allocation *standin_hold(const void *address);
bool standin_is_reachable(const standin_allocation *allocation, int device);
// Gives false if the work wrote just outside the allocation.
bool standin_let_go(standin_allocation *allocation);

int standin_create_stream(void **stream, bool is_non_blocking);
int standin_destroy_stream(void *stream);
int standin_synchronize_stream(void *stream);
int standin_query_stream(void *stream);
void standin_drain(void *stream);
// `work` is from calloc. It runs as late as it may.
void standin_push(void *stream, gp_deferred *work);

// What a stream was asked to do while it was being captured: a launch, or else a copy.
typedef struct standin_node {
  void *function;
  gp_launch_shape shape;
  void *to;
  const void *from;
  size_t bytes;
  unsigned char args[4096];
} standin_node;

// Where the stream keeps the graph that it is capturing, which is NULL if it isn't.
void **standin_capture_of(void *stream);
int standin_capture(void *stream, const standin_node *node);
int standin_begin_capture(void *stream, bool is_relaxed);
int standin_end_capture(void *stream, void **graph);
int standin_instantiate(void **executable, void *graph, unsigned long long flags);
int standin_launch_graph(void *executable, void *stream);
int standin_destroy_graph(void *graph, bool is_executable);

// The C twin of a module that gpuport compiled at run time. Free it with standin_free_twin.
const gp_kernel *standin_compile_twin(const void *image);
void standin_free_twin(const gp_kernel *twin);

int standin_create_event(void **event, bool is_timed);
int standin_destroy_event(void *event);
int standin_record_event(void *event, void *stream);
int standin_wait_event(void *stream, void *event, unsigned flags);
int standin_synchronize_event(void *event);
int standin_query_event(void *event);
int standin_get_milliseconds(float *milliseconds, void *earlier, void *later);

// `code` is the part of an image that describes its kernels. With `ptx` they run from that, and
// otherwise from their C twins. Both must outlive the module.
int standin_load_module(void **module, const void *code, const char *ptx);
int standin_unload_module(void *module);
int standin_get_function(void **function, void *module, const char *name);
int standin_static_shared_memory(void *function);
int standin_allow_shared_memory(void *function, int bytes);
int standin_launch(void *function, gp_launch_shape shape, void *stream, const void *args,
                   size_t args_size);

#endif
