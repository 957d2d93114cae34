// The hip back end: AMD's runtime, from ROCm 5 on.
#include "backends/gpu/gpu.h"
#include "backends/gpu/markers.h"
#include "backends/hip/bundle.h"

#include <dlfcn.h>
#include <stdalign.h>
#include <stdio.h>

enum { MEMCPY_DEFAULT = 4, RESULT_NOT_SUPPORTED = 801 };

// Only hipDeviceProp_t names the architecture. ROCm 6 rearranged it, under a new function's name.
enum { PROPERTIES_SIZE = 1472, ARCHITECTURE_OFFSET = 1160, ROCM_5_ARCHITECTURE_OFFSET = 396 };

typedef gp_result (*properties_call)(void *properties, int device);

typedef struct hip_calls {
  const char *(*get_error_name)(gp_result result);
  const char *(*get_error_string)(gp_result result);
  gp_result (*take_last_error)(void);
  gp_result (*get_current)(int *device);
  gp_result (*set_current)(int device);
  gp_result (*enable_peer)(int device, unsigned flags);
  gp_result (*copy)(void *to, const void *from, size_t bytes, int kind, void *stream);
  properties_call get_properties, get_rocm_5_properties; // A runtime may lack either.
} hip_calls;

static hip_calls hip;

static const gp_symbol shared_symbols[] = {
    GP_DRIVER_CALL(init, "hipInit"),
    GP_DRIVER_CALL(get_version, "hipRuntimeGetVersion"),
    GP_DRIVER_CALL(count_devices, "hipGetDeviceCount"),
    GP_DRIVER_CALL(get_device, "hipDeviceGet"),
    GP_DRIVER_CALL(get_name, "hipDeviceGetName"),
    GP_DRIVER_CALL(get_bus_id, "hipDeviceGetPCIBusId"),
    GP_DRIVER_CALL(get_attribute, "hipDeviceGetAttribute"),
    GP_DRIVER_CALL(get_total_memory, "hipDeviceTotalMem"),
    GP_DRIVER_CALL(can_access_peer, "hipDeviceCanAccessPeer"),
    GP_DRIVER_CALL(get_memory_info, "hipMemGetInfo"),
    GP_DRIVER_CALL(allocate, "hipMalloc"),
    GP_DRIVER_CALL(allocate_pinned, "hipHostMalloc"),
    GP_DRIVER_CALL(allocate_managed, "hipMallocManaged"),
    GP_DRIVER_CALL(free, "hipFree"),
    GP_DRIVER_CALL(free_pinned, "hipHostFree"),
    GP_DRIVER_CALL(advise, "hipMemAdvise"),
    GP_DRIVER_CALL(create_stream, "hipStreamCreateWithFlags"),
    GP_DRIVER_CALL(destroy_stream, "hipStreamDestroy"),
    GP_DRIVER_CALL(synchronize_stream, "hipStreamSynchronize"),
    GP_DRIVER_CALL(query_stream, "hipStreamQuery"),
    GP_DRIVER_CALL(wait_event, "hipStreamWaitEvent"),
    GP_DRIVER_CALL(create_event, "hipEventCreateWithFlags"),
    GP_DRIVER_CALL(destroy_event, "hipEventDestroy"),
    GP_DRIVER_CALL(record_event, "hipEventRecord"),
    GP_DRIVER_CALL(synchronize_event, "hipEventSynchronize"),
    GP_DRIVER_CALL(query_event, "hipEventQuery"),
    GP_DRIVER_CALL(get_milliseconds, "hipEventElapsedTime"),
    GP_DRIVER_CALL(load_module, "hipModuleLoadData"),
    GP_DRIVER_CALL(unload_module, "hipModuleUnload"),
    GP_DRIVER_CALL(get_function, "hipModuleGetFunction"),
    GP_DRIVER_CALL(launch, "hipModuleLaunchKernel"),
    {0},
};

static const gp_symbol graph_symbols[] = {
    GP_DRIVER_CALL(begin_capture, "hipStreamBeginCapture"),
    GP_DRIVER_CALL(end_capture, "hipStreamEndCapture"),
    GP_DRIVER_CALL(instantiate_graph, "hipGraphInstantiateWithFlags"),
    GP_DRIVER_CALL(destroy_graph, "hipGraphDestroy"),
    GP_DRIVER_CALL(launch_executable, "hipGraphLaunch"),
    GP_DRIVER_CALL(destroy_executable, "hipGraphExecDestroy"),
    {0},
};

static gp_status resolve_own_calls(void *library) {
  static const gp_symbol symbols[] = {
      {"hipGetErrorName", offsetof(hip_calls, get_error_name)},
      {"hipGetErrorString", offsetof(hip_calls, get_error_string)},
      {"hipGetLastError", offsetof(hip_calls, take_last_error)},
      {"hipGetDevice", offsetof(hip_calls, get_current)},
      {"hipSetDevice", offsetof(hip_calls, set_current)},
      {"hipDeviceEnablePeerAccess", offsetof(hip_calls, enable_peer)},
      {"hipMemcpyAsync", offsetof(hip_calls, copy)},
      {0},
  };
  hip.get_properties = dlsym(library, "hipGetDevicePropertiesR0600");
  hip.get_rocm_5_properties = dlsym(library, "hipGetDeviceProperties");
  return gp_library_resolve(library, symbols, &hip);
}

// Also clears the thread's last error, which the host program would take for its own.
static void explain(gp_result result, const char **name, const char **description) {
  hip.take_last_error();
  *name = hip.get_error_name(result);
  *description = hip.get_error_string(result);
}

static gp_result enter(const gp_gpu *gpu, int *previous) {
  GP_TRY_DRIVER(hip.get_current(previous));
  return *previous == gpu->handle ? 0 : hip.set_current(gpu->handle);
}

static void leave(const gp_gpu *gpu, int previous) {
  if (previous != gpu->handle) {
    hip.set_current(previous);
  }
}

static gp_result get_architecture(const gp_gpu *gpu, char *name, size_t size) {
  const bool is_rocm_5 = gpu->driver->major == 5;
  const properties_call get = is_rocm_5 ? hip.get_rocm_5_properties : hip.get_properties;
  if (get == NULL) {
    return RESULT_NOT_SUPPORTED;
  }
  alignas(max_align_t) char properties[PROPERTIES_SIZE];
  GP_TRY_DRIVER(get(properties, gpu->handle));
  const size_t offset = is_rocm_5 ? ROCM_5_ARCHITECTURE_OFFSET : ARCHITECTURE_OFFSET;
  snprintf(name, size, "%.*s", (int)size - 1, properties + offset);
  return 0;
}

static gp_result copy(void *to, const void *from, size_t bytes, void *stream) {
  return hip.copy(to, from, bytes, MEMCPY_DEFAULT, stream);
}

static gp_result enable_peer(const gp_gpu *peer) {
  const gp_result result = hip.enable_peer(peer->handle, 0);
  if (result != 0) {
    hip.take_last_error();
  }
  return result;
}

// ROCm 5 aborts the process when it is given a bundle with nothing for the card.
static const void *find_image(const gp_gpu *gpu, const gp_module *module) {
  return gp_bundle_find(module->hip_image.data, gpu->info.architecture);
}

static const gp_vendor amd = {
    .backend_name = "hip",
    .company = "AMD",
    .platform = "ROCm",
    .what_to_install = "ROCm 5, 6 or 7 (hip-runtime-amd)",
    .library = {"GPUPORT_HIP_LIBRARY",
                (const char *const[]){"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                      NULL},
                GP_TOOLKIT_ROCM},
    .symbols = shared_symbols,
    .version_units = {10000000, 100000},
    .oldest_major = 5,
    .graph_symbols = graph_symbols,
    .oldest_with_graphs = {6, 0}, // ROCm 5 marks them as beta.
    .attributes =
        {
            .multiprocessors = 63,
            .warp_size = 87,
            .shared_memory_per_block = 74,
            .max_threads_per_block = 56,
            .max_threads_per_multiprocessor = 57,
            .max_block_x = 26,
            .max_grid_x = 29,
            .memory_pools = 88,
            .managed_memory = 24,
            .concurrent_managed_access = 9,
        },
    .compiler = &gp_hiprtc,
    .end_of_extra = (void *)3,
    .resolve_own_calls = resolve_own_calls,
    .explain = explain,
    .enter = enter,
    .leave = leave,
    .get_architecture = get_architecture,
    .copy = copy,
    .enable_peer = enable_peer,
    .find_image = find_image,
};

static gp_driver driver = {.vendor = &amd, .starting = PTHREAD_MUTEX_INITIALIZER};

static gp_status count_devices(int *count) {
  return gp_driver_count_devices(&driver, count);
}

static gp_status open_device(int id, void **device, gp_device_info *info) {
  return gp_gpu_open(&driver, id, device, info);
}

static gp_markers roctx = {
    .library = {NULL,
                (const char *const[]){"librocprofiler-sdk-roctx.so.1",
                                      "librocprofiler-sdk-roctx.so.0", "libroctx64.so.4",
                                      "libroctx64.so.1", NULL},
                GP_TOOLKIT_ROCM},
    .push_name = "roctxRangePushA",
    .pop_name = "roctxRangePop",
};

// hipProfilerStart was never implemented. Only rocprofv3's ROCTX can pause a profiler.
static gp_status set_profiling(void *device, bool on) {
  (void)device;
  GP_TRY(gp_driver_check_usable(&driver));
  int (*set)(uint64_t thread) =
      gp_markers_function(&roctx, on ? "roctxProfilerResume" : "roctxProfilerPause");
  if (set != NULL) {
    set(0); // For every thread.
  }
  return GP_OK;
}

static void push_range(const char *name) {
  gp_markers_push(&roctx, name);
}

static void pop_range(void) {
  gp_markers_pop(&roctx);
}

const gp_backend gp_hip_backend = {
    .name = "hip",
    .count_devices = count_devices,
    .open_device = open_device,
    .set_profiling = set_profiling,
    .push_range = push_range,
    .pop_range = pop_range,
    GP_GPU_SHARED_OPERATIONS,
};
