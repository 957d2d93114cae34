// The cuda back end: NVIDIA's driver API, from CUDA 11 on.
#include "backends/gpu/gpu.h"
#include "backends/gpu/markers.h"

#include <stdio.h>

enum { COMPUTE_CAPABILITY_MAJOR = 75, COMPUTE_CAPABILITY_MINOR = 76 }; // CUdevice_attribute.
enum { STATIC_SHARED_BYTES = 1, MAX_DYNAMIC_SHARED_BYTES = 8 };        // CUfunction_attribute.

typedef struct cuda_calls {
  gp_result (*get_error_name)(gp_result result, const char **name);
  gp_result (*get_error_string)(gp_result result, const char **description);
  gp_result (*retain_context)(void **context, int device);
  gp_result (*release_context)(int device);
  gp_result (*push_context)(void *context);
  gp_result (*pop_context)(void **context);
  gp_result (*enable_peer)(void *context, unsigned flags);
  gp_result (*copy)(void *to, const void *from, size_t bytes, void *stream);
  gp_result (*get_function_attribute)(int *value, int attribute, void *function);
  gp_result (*set_function_attribute)(void *function, int attribute, int value);
  gp_result (*start_profiler)(void);
  gp_result (*stop_profiler)(void);
} cuda_calls;

static cuda_calls cuda;

// An exported name keeps its signature in every later driver. So these are the ones of CUDA 11,
// although cuda.h now maps cuMemAdvise and cuEventElapsedTime to others.
static const gp_symbol shared_symbols[] = {
    GP_DRIVER_CALL(init, "cuInit"),
    GP_DRIVER_CALL(get_version, "cuDriverGetVersion"),
    GP_DRIVER_CALL(count_devices, "cuDeviceGetCount"),
    GP_DRIVER_CALL(get_device, "cuDeviceGet"),
    GP_DRIVER_CALL(get_name, "cuDeviceGetName"),
    GP_DRIVER_CALL(get_bus_id, "cuDeviceGetPCIBusId"),
    GP_DRIVER_CALL(get_attribute, "cuDeviceGetAttribute"),
    GP_DRIVER_CALL(get_total_memory, "cuDeviceTotalMem_v2"),
    GP_DRIVER_CALL(can_access_peer, "cuDeviceCanAccessPeer"),
    GP_DRIVER_CALL(get_memory_info, "cuMemGetInfo_v2"),
    GP_DRIVER_CALL(allocate, "cuMemAlloc_v2"),
    GP_DRIVER_CALL(allocate_pinned, "cuMemHostAlloc"),
    GP_DRIVER_CALL(allocate_managed, "cuMemAllocManaged"),
    GP_DRIVER_CALL(free, "cuMemFree_v2"),
    GP_DRIVER_CALL(free_pinned, "cuMemFreeHost"),
    GP_DRIVER_CALL(advise, "cuMemAdvise"),
    GP_DRIVER_CALL(create_stream, "cuStreamCreate"),
    GP_DRIVER_CALL(destroy_stream, "cuStreamDestroy_v2"),
    GP_DRIVER_CALL(synchronize_stream, "cuStreamSynchronize"),
    GP_DRIVER_CALL(query_stream, "cuStreamQuery"),
    GP_DRIVER_CALL(wait_event, "cuStreamWaitEvent"),
    GP_DRIVER_CALL(create_event, "cuEventCreate"),
    GP_DRIVER_CALL(destroy_event, "cuEventDestroy_v2"),
    GP_DRIVER_CALL(record_event, "cuEventRecord"),
    GP_DRIVER_CALL(synchronize_event, "cuEventSynchronize"),
    GP_DRIVER_CALL(query_event, "cuEventQuery"),
    GP_DRIVER_CALL(get_milliseconds, "cuEventElapsedTime"),
    GP_DRIVER_CALL(load_module, "cuModuleLoadData"),
    GP_DRIVER_CALL(unload_module, "cuModuleUnload"),
    GP_DRIVER_CALL(get_function, "cuModuleGetFunction"),
    GP_DRIVER_CALL(launch, "cuLaunchKernel"),
    {0},
};

static const gp_symbol graph_symbols[] = {
    GP_DRIVER_CALL(begin_capture, "cuStreamBeginCapture_v2"),
    GP_DRIVER_CALL(end_capture, "cuStreamEndCapture"),
    GP_DRIVER_CALL(instantiate_graph, "cuGraphInstantiateWithFlags"),
    GP_DRIVER_CALL(destroy_graph, "cuGraphDestroy"),
    GP_DRIVER_CALL(launch_executable, "cuGraphLaunch"),
    GP_DRIVER_CALL(destroy_executable, "cuGraphExecDestroy"),
    {0},
};

static gp_status resolve_own_calls(void *library) {
  static const gp_symbol symbols[] = {
      {"cuGetErrorName", offsetof(cuda_calls, get_error_name)},
      {"cuGetErrorString", offsetof(cuda_calls, get_error_string)},
      {"cuDevicePrimaryCtxRetain", offsetof(cuda_calls, retain_context)},
      {"cuDevicePrimaryCtxRelease_v2", offsetof(cuda_calls, release_context)},
      {"cuCtxPushCurrent_v2", offsetof(cuda_calls, push_context)},
      {"cuCtxPopCurrent_v2", offsetof(cuda_calls, pop_context)},
      {"cuCtxEnablePeerAccess", offsetof(cuda_calls, enable_peer)},
      {"cuMemcpyAsync", offsetof(cuda_calls, copy)},
      {"cuFuncGetAttribute", offsetof(cuda_calls, get_function_attribute)},
      {"cuFuncSetAttribute", offsetof(cuda_calls, set_function_attribute)},
      {"cuProfilerStart", offsetof(cuda_calls, start_profiler)},
      {"cuProfilerStop", offsetof(cuda_calls, stop_profiler)},
      {0},
  };
  return gp_library_resolve(library, symbols, &cuda);
}

static void explain(gp_result result, const char **name, const char **description) {
  cuda.get_error_name(result, name);
  cuda.get_error_string(result, description);
}

static gp_result attach(gp_gpu *gpu) {
  return cuda.retain_context(&gpu->context, gpu->handle);
}

static void detach(gp_gpu *gpu) {
  cuda.release_context(gpu->handle);
}

// The thread's stack of contexts remembers the previous one.
static gp_result enter(const gp_gpu *gpu, int *previous) {
  (void)previous;
  return cuda.push_context(gpu->context);
}

static void leave(const gp_gpu *gpu, int previous) {
  (void)gpu, (void)previous;
  void *popped;
  cuda.pop_context(&popped);
}

static gp_result get_architecture(const gp_gpu *gpu, char *name, size_t size) {
  int major, minor;
  GP_TRY_DRIVER(gpu->calls->get_attribute(&major, COMPUTE_CAPABILITY_MAJOR, gpu->handle));
  GP_TRY_DRIVER(gpu->calls->get_attribute(&minor, COMPUTE_CAPABILITY_MINOR, gpu->handle));
  snprintf(name, size, "sm_%d%d", major, minor);
  return 0;
}

static gp_result copy(void *to, const void *from, size_t bytes, void *stream) {
  return cuda.copy(to, from, bytes, stream);
}

static gp_result enable_peer(const gp_gpu *peer) {
  return cuda.enable_peer(peer->context, 0);
}

// The driver picks machine code or PTX from a fat binary, or says that neither fits.
static const void *find_image(const gp_gpu *gpu, const gp_module *module) {
  (void)gpu;
  return module->cuda_image.end != module->cuda_image.data ? module->cuda_image.data : NULL;
}

static gp_result allow_all_shared_memory(const gp_gpu *gpu, void *function) {
  int static_bytes;
  GP_TRY_DRIVER(cuda.get_function_attribute(&static_bytes, STATIC_SHARED_BYTES, function));
  return cuda.set_function_attribute(function, MAX_DYNAMIC_SHARED_BYTES,
                                     gpu->info.shared_memory_per_block - static_bytes);
}

static const gp_vendor nvidia = {
    .backend_name = "cuda",
    .company = "NVIDIA",
    .platform = "CUDA",
    .what_to_install = "NVIDIA's driver, for CUDA 11 or later",
    .library = {"GPUPORT_CUDA_LIBRARY", (const char *const[]){"libcuda.so.1", NULL},
                GP_TOOLKIT_NONE},
    .symbols = shared_symbols,
    .version_units = {1000, 10},
    .oldest_major = 11,
    .graph_symbols = graph_symbols,
    .oldest_with_graphs = {11, 4},
    .attributes =
        {
            .multiprocessors = 16,
            .warp_size = 10,
            .shared_memory_per_block = 97, // With the opt-in.
            .max_threads_per_block = 1,
            .max_threads_per_multiprocessor = 39,
            .max_block_x = 2,
            .max_grid_x = 5,
            .memory_pools = 115,
            .managed_memory = 83,
            .concurrent_managed_access = 89,
        },
    .compiler = &gp_nvrtc,
    .end_of_extra = NULL,
    .resolve_own_calls = resolve_own_calls,
    .explain = explain,
    .attach = attach,
    .detach = detach,
    .enter = enter,
    .leave = leave,
    .get_architecture = get_architecture,
    .copy = copy,
    .enable_peer = enable_peer,
    .find_image = find_image,
    .allow_all_shared_memory = allow_all_shared_memory,
};

static gp_driver driver = {.vendor = &nvidia, .starting = PTHREAD_MUTEX_INITIALIZER};

static gp_status count_devices(int *count) {
  return gp_driver_count_devices(&driver, count);
}

static gp_status open_device(int id, void **device, gp_device_info *info) {
  return gp_gpu_open(&driver, id, device, info);
}

static gp_status set_profiling(void *device, bool on) {
  gp_gpu_visit visit;
  GP_TRY(gp_gpu_enter(device, &visit));
  const gp_result result = on ? cuda.start_profiler() : cuda.stop_profiler();
  return gp_gpu_leave(visit, result, "switch the profiler");
}

static gp_markers nvtx = {
    .library = {NULL, (const char *const[]){"libnvtx3interop.so.1", "libnvToolsExt.so.1", NULL},
                GP_TOOLKIT_CUDA},
    .push_name = "nvtxRangePushA",
    .pop_name = "nvtxRangePop",
};

static void push_range(const char *name) {
  gp_markers_push(&nvtx, name);
}

static void pop_range(void) {
  gp_markers_pop(&nvtx);
}

const gp_backend gp_cuda_backend = {
    .name = "cuda",
    .count_devices = count_devices,
    .open_device = open_device,
    .set_profiling = set_profiling,
    .push_range = push_range,
    .pop_range = pop_range,
    GP_GPU_SHARED_OPERATIONS,
};
