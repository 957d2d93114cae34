// Modules and launches. A kernel is looked up in the real image, and run from that image's PTX.
// Machine code, which is all that AMD's images have, runs from its C twin instead.
#include "enqueue.h"
#include "ptx/ptx.h"
#include "standin.h"

#include "backends/debug/executor.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_PARAMETER_BYTES = 4096, MAX_POINTERS = MAX_PARAMETER_BYTES / sizeof(void *) };

typedef struct standin_module {
  standin_object object;
  const void *code;
  const char *ptx;
  const gp_kernel *twin; // Of a module that was made at run time, which has one kernel.
  struct standin_function *functions;
} standin_module;

typedef struct standin_function {
  standin_object object;
  char name[128];
  ptx_kernel *decoded;
  const gp_kernel *kernel; // Its twin. One that was made at run time has none beside its PTX.
  image_kernel compiled;
  int allowed_shared_memory;
  struct standin_function *next;
} standin_function;

typedef struct launch_work {
  gp_deferred work;
  standin_function *function; // Or else:
  void (*run)(const void *args);
  gp_launch_shape shape;
  size_t args_size;
  int device;
  bool faults;
  standin_allocation *held[MAX_POINTERS];
  int held_count;
  alignas(max_align_t) unsigned char args[MAX_PARAMETER_BYTES];
} launch_work;

int standin_load_module(void **result, const void *code, const char *ptx) {
  standin_module *module = standin_create(STANDIN_MODULE, sizeof *module);
  module->code = code;
  module->ptx = ptx;
  *result = module;
  return 0;
}

int standin_unload_module(void *handle) {
  standin_module *module = standin_find_on_current(STANDIN_MODULE, handle);
  while (module->functions != NULL) {
    standin_function *function = module->functions;
    module->functions = function->next;
    ptx_free(function->decoded);
    standin_destroy(function);
  }
  standin_free_twin(module->twin);
  standin_destroy(module);
  return 0;
}

static const gp_kernel *twin_of(standin_module *module, const char *name) {
  for (const gp_kernel *const *kernel = first_kernel; kernel < end_of_kernels; kernel++) {
    if (strcmp((*kernel)->name, name) == 0) {
      return *kernel;
    }
  }
  if (module->twin == NULL && module->ptx == NULL) {
    module->twin = standin_compile_twin(module->code);
  }
  return module->twin;
}

int standin_static_shared_memory(void *handle) {
  const standin_function *function = standin_find(STANDIN_FUNCTION, handle);
  return function->decoded != NULL ? ptx_shared_bytes(function->decoded) : 0;
}

int standin_get_function(void **result, void *handle, const char *name) {
  standin_module *module = standin_find_on_current(STANDIN_MODULE, handle);
  image_kernel compiled;
  if (!standin_this_vendor.read_kernel(module->code, name, &compiled)) {
    return STANDIN_NOT_FOUND;
  }
  standin_function *function = standin_create(STANDIN_FUNCTION, sizeof *function);
  function->kernel = twin_of(module, name);
  function->decoded = module->ptx != NULL ? ptx_decode(module->ptx, name) : NULL;
  function->compiled = compiled;
  snprintf(function->name, sizeof function->name, "%s", name);
  // A twin keeps its GP_SHARED data apart, and may have spent all of the default on that.
  const bool must_ask = module->twin != NULL && standin_this_vendor.asks_for_shared_memory;
  function->allowed_shared_memory =
      must_ask ? 0
               : standin_this_vendor.default_shared_memory - standin_static_shared_memory(function);
  function->next = module->functions;
  module->functions = function;
  *result = function;
  return 0;
}

int standin_allow_shared_memory(void *handle, int bytes) {
  standin_function *function = standin_find(STANDIN_FUNCTION, handle);
  STANDIN_REQUIRE(bytes >= 0 &&
                      bytes + standin_static_shared_memory(function) <= GP_EXECUTOR_MAX_SHARED,
                  "a block can't have %d bytes", bytes);
  function->allowed_shared_memory = bytes;
  return 0;
}

// A driver's result has no room for the cause, so it is printed.
static void fault(const launch_work *launch, int result, const char *cause) {
  if (standin.devices[launch->device].fault == 0) {
    standin.devices[launch->device].fault = result;
    fprintf(stderr, "stand-in driver: %s: %s\n",
            launch->function != NULL ? launch->function->name : "a library", cause);
  }
}

static void execute(const launch_work *launch) {
  if (launch->function == NULL) {
    launch->run(launch->args);
  } else if (launch->function->decoded != NULL) {
    const char *cause =
        ptx_run(launch->function->decoded, launch->shape, launch->args, launch->args_size,
                &standin.counts.instructions, &standin.counts.global_bytes);
    if (cause != NULL) {
      fault(launch, STANDIN_LAUNCH_FAILED, cause);
    }
  } else if (gp_execute(launch->function->kernel, launch->shape, launch->args,
                        standin_this_vendor.warp_size, GP_ORDER_SHUFFLED) != GP_OK) {
    fault(launch, STANDIN_LAUNCH_FAILED, gp_message());
  }
}

static gp_status run_launch(gp_deferred *work) {
  const launch_work *launch = (launch_work *)work;
  if (launch->faults) {
    fault(launch, STANDIN_ILLEGAL_ADDRESS, "it was told to fault");
  }
  for (int i = 0; i < launch->held_count; i++) {
    if (!standin_is_reachable(launch->held[i], launch->device)) {
      fault(launch, STANDIN_ILLEGAL_ADDRESS, "it was given another device's memory");
    }
  }
  if (standin.devices[launch->device].fault == 0) {
    execute(launch);
  }
  for (int i = 0; i < launch->held_count; i++) {
    if (!standin_let_go(launch->held[i])) {
      fault(launch, STANDIN_ILLEGAL_ADDRESS, "it wrote outside an allocation");
    }
  }
  if (launch->function != NULL) {
    launch->function->object.pending--;
  }
  return GP_OK;
}

// Whatever word of the arguments points into an allocation is taken for a pointer.
static launch_work *create_work(const void *args, size_t args_size) {
  STANDIN_REQUIRE(args_size <= MAX_PARAMETER_BYTES, "%zu bytes of parameters are too many",
                  args_size);
  launch_work *launch = calloc(1, sizeof *launch);
  STANDIN_REQUIRE(launch != NULL, "out of host memory");
  launch->work.run = run_launch;
  launch->device = standin_this_vendor.current_device();
  launch->faults = standin.faults_next_kernel;
  standin.faults_next_kernel = false;
  launch->args_size = args_size;
  memcpy(launch->args, args, args_size);
  for (size_t offset = 0; offset + sizeof(void *) <= args_size; offset += sizeof(void *)) {
    void *word;
    memcpy(&word, launch->args + offset, sizeof word);
    standin_allocation *allocation = standin_hold(word);
    if (allocation != NULL) {
      launch->held[launch->held_count++] = allocation;
    }
  }
  return launch;
}

static void check_shape(const standin_function *function, gp_launch_shape shape) {
  static const uint32_t max_grid[] = {INT32_MAX, 65535, 65535}, max_block[] = {1024, 1024, 64};
  const char *name = function->name;
  for (int axis = 0; axis < 3; axis++) {
    const uint64_t threads = (uint64_t)shape.grid[axis] * shape.block[axis];
    STANDIN_REQUIRE(threads > 0 && shape.grid[axis] <= max_grid[axis] &&
                        shape.block[axis] <= max_block[axis] &&
                        (threads <= UINT32_MAX || !standin_this_vendor.counts_threads_in_32_bits),
                    "%s can't run %u blocks of %u threads along axis %d", name, shape.grid[axis],
                    shape.block[axis], axis);
  }
  const int block_threads = (int)(shape.block[0] * shape.block[1] * shape.block[2]);
  STANDIN_REQUIRE(block_threads <= function->compiled.max_block_threads,
                  "%s was compiled for blocks of at most %d threads, not %d", name,
                  function->compiled.max_block_threads, block_threads);
  STANDIN_REQUIRE(shape.shared_bytes <= (uint32_t)function->allowed_shared_memory,
                  "%s may use %d bytes of shared memory, not %u", name,
                  function->allowed_shared_memory, shape.shared_bytes);
}

int standin_launch(void *handle, gp_launch_shape shape, void *stream, const void *args,
                   size_t args_size) {
  standin_function *function = standin_find_on_current(STANDIN_FUNCTION, handle);
  const image_kernel *compiled = &function->compiled;
  STANDIN_REQUIRE(
      args_size == compiled->parameter_bytes &&
          (function->kernel == NULL || image_kernel_matches(compiled, function->kernel)),
      "%s got %zu bytes of parameters, but its image has %d in %zu bytes, for %d threads",
      function->name, args_size, compiled->parameter_count, compiled->parameter_bytes,
      compiled->max_block_threads);
  check_shape(function, shape);
  if (*standin_capture_of(stream) != NULL) {
    standin_node node = {.function = function, .shape = shape, .bytes = args_size};
    memcpy(node.args, args, args_size);
    return standin_capture(stream, &node);
  }
  launch_work *launch = create_work(args, args_size);
  launch->function = function;
  launch->shape = shape;
  function->object.pending++;
  standin.counts.launches++;
  standin_push(stream, &launch->work);
  return 0;
}

static int enqueue(void *stream, void (*run)(const void *), const void *args, size_t args_size) {
  launch_work *launch = create_work(args, args_size);
  launch->run = run;
  standin_push(stream, &launch->work);
  return 0;
}

int gp_standin_enqueue(void *vendor_stream, void (*run)(const void *args), const void *args,
                       size_t args_size) {
  return STANDIN_CALL(NEEDS_CONTEXT, enqueue(vendor_stream, run, args, args_size));
}
