// The stand-in for libcuda. STANDIN_CUDA_VERSION (as in 12040), STANDIN_CUDA_ARCHITECTURE (as in
// 90) and STANDIN_CUDA_MULTIPROCESSORS choose what it pretends to be.
#include "standin.h"

#include "backends/debug/executor.h"

#include <stdlib.h>

#pragma GCC visibility push(default)
#include <cuda.h>

enum { MAX_STACK = 16 };

// A context is the address of its device's record.
static _Thread_local int stack[MAX_STACK], depth;

static int current_device(void) {
  return depth > 0 ? stack[depth - 1] : -1;
}

static int device_of(CUcontext context) {
  const int id = standin_check_device((int)((standin_device *)context - standin.devices));
  STANDIN_REQUIRE(standin.devices[id].references > 0, "the context has been released");
  return id;
}

static int push(int id) {
  STANDIN_REQUIRE(depth < MAX_STACK, "contexts are pushed and never popped");
  stack[depth++] = id;
  return 0;
}

static void select_device(int id) {
  standin.devices[id].references++;
  push(id);
}

const standin_vendor standin_this_vendor = {
    .name = "CUDA",
    .warp_size = 32,
    .default_shared_memory = 48 << 10,
    .asks_for_shared_memory = true,
    .current_device = current_device,
    .select_device = select_device,
    .read_kernel = nvidia_image_kernel,
};

static int card(void) {
  return (int)strtol(standin_setting("ARCHITECTURE", "90"), NULL, 10);
}

static void *pointer(CUdeviceptr address) {
  void *result;
  memcpy(&result, &address, sizeof result);
  return result;
}

#define ERROR(result, description)                                                                 \
  { result, #result, description }

static const struct {
  CUresult result;
  const char *name, *description;
} errors[] = {
    ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    ERROR(CUDA_ERROR_NO_DEVICE, "no device"),
    ERROR(CUDA_ERROR_NO_BINARY_FOR_GPU, "no image for the device"),
    ERROR(CUDA_ERROR_NOT_FOUND, "no such symbol"),
    ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
    ERROR(CUDA_ERROR_LAUNCH_FAILED, "launch failure"),
    ERROR(CUDA_ERROR_UNKNOWN, "unknown error"),
};

static CUresult explain(CUresult result, bool wants_name, const char **text) {
  *text = NULL;
  for (size_t i = 0; i < sizeof errors / sizeof errors[0]; i++) {
    if (errors[i].result == result) {
      *text = wants_name ? errors[i].name : errors[i].description;
    }
  }
  return *text != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult result, const char **name) {
  return explain(result, true, name);
}

CUresult cuGetErrorString(CUresult result, const char **description) {
  return explain(result, false, description);
}

CUresult cuInit(unsigned flags) {
  return STANDIN_CALL(NEEDS_NOTHING, standin_init(flags));
}

CUresult cuDriverGetVersion(int *version) {
  return STANDIN_SET(NEEDS_NOTHING, *version, standin_version(CUDA_VERSION));
}

CUresult cuDeviceGetCount(int *count) {
  return STANDIN_SET(NEEDS_DRIVER, *count, standin_device_count());
}

CUresult cuDeviceGet(CUdevice *device, int id) {
  return STANDIN_SET(NEEDS_DRIVER, *device, standin_check_device(id));
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  return STANDIN_CALL(NEEDS_DRIVER, standin_get_name(name, size, device));
}

CUresult cuDeviceGetPCIBusId(char *bus_id, int size, CUdevice device) {
  return STANDIN_CALL(NEEDS_DRIVER, standin_get_bus_id(bus_id, size, device));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  return STANDIN_SET(NEEDS_DRIVER, *bytes, (standin_check_device(device), STANDIN_MEMORY));
}

static int get_attribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
      [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
      [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 65535,
      [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 65535,
      [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = standin_this_vendor.warp_size,
      [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] =
          (int)strtol(standin_setting("MULTIPROCESSORS", "2"), NULL, 10),
      [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
      [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = standin_this_vendor.default_shared_memory,
      [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = GP_EXECUTOR_MAX_SHARED,
      [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = card() / 10,
      [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = card() % 10,
      [CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY] = 1,
      [CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS] = card() >= 60,
      [CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = 1,
  };
  standin_check_device(device);
  if (attribute >= CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED &&
      standin_version(CUDA_VERSION) < 11020) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  *value = values[attribute];
  return 0;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  return STANDIN_CALL(NEEDS_DRIVER, get_attribute(value, attribute, device));
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  return STANDIN_SET(NEEDS_DRIVER, *can,
                     standin_check_device(device) != standin_check_device(peer));
}

static CUcontext retain(CUdevice id) {
  standin_device *device = &standin.devices[standin_check_device(id)];
  device->references++;
  return (CUcontext)device;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return STANDIN_SET(NEEDS_DRIVER, *context, retain(device));
}

static int release(CUdevice id) {
  standin_device *device = &standin.devices[standin_check_device(id)];
  STANDIN_REQUIRE(device->references > 0, "the context isn't retained");
  if (--device->references == 0) {
    device->generation++;
    standin.devices[0].reaches_peer = standin.devices[1].reaches_peer = false;
  }
  return 0;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return STANDIN_CALL(RELEASES_IN_DRIVER, release(device));
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return STANDIN_CALL(NEEDS_DRIVER, push(device_of(context)));
}

static CUcontext pop(void) {
  STANDIN_REQUIRE(depth > 0, "no context is current");
  return (CUcontext)&standin.devices[stack[--depth]];
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  return STANDIN_SET(RELEASES_IN_DRIVER, *context, pop());
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_enable_peer(device_of(peer), flags));
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_get_memory_info(free_bytes, total_bytes));
}

CUresult cuMemAlloc(CUdeviceptr *data, size_t bytes) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_allocate((void **)data, bytes, GP_MEMORY_DEVICE));
}

CUresult cuMemHostAlloc(void **data, size_t bytes, unsigned flags) {
  STANDIN_REQUIRE(flags == (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
                  "pinned memory must be visible to every device");
  return STANDIN_CALL(NEEDS_CONTEXT, standin_allocate(data, bytes, GP_MEMORY_PINNED));
}

CUresult cuMemAllocManaged(CUdeviceptr *data, size_t bytes, unsigned flags) {
  STANDIN_REQUIRE(flags == CU_MEM_ATTACH_GLOBAL, "managed memory must be visible to every stream");
  return STANDIN_CALL(NEEDS_CONTEXT, standin_allocate((void **)data, bytes, GP_MEMORY_MANAGED));
}

CUresult cuMemFree(CUdeviceptr data) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_free(pointer(data), false));
}

CUresult cuMemFreeHost(void *data) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_free(data, true));
}

#undef cuMemAdvise // The one that every driver has, and not CUDA 13's.
CUresult cuMemAdvise(CUdeviceptr data, size_t bytes, CUmem_advise advice, CUdevice device) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_advise(pointer(data), bytes, advice, device));
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_copy(pointer(to), pointer(from), bytes, stream));
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  return STANDIN_CALL(NEEDS_CONTEXT,
                      standin_create_stream((void **)stream, flags == CU_STREAM_NON_BLOCKING));
}

CUresult cuStreamDestroy(CUstream stream) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_destroy_stream(stream));
}

CUresult cuStreamSynchronize(CUstream stream) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_synchronize_stream(stream));
}

CUresult cuStreamQuery(CUstream stream) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_query_stream(stream));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_wait_event(stream, event, flags));
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return STANDIN_CALL(NEEDS_CONTEXT,
                      standin_create_event((void **)event, !(flags & CU_EVENT_DISABLE_TIMING)));
}

CUresult cuEventDestroy(CUevent event) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_destroy_event(event));
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_record_event(event, stream));
}

CUresult cuEventSynchronize(CUevent event) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_synchronize_event(event));
}

CUresult cuEventQuery(CUevent event) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_query_event(event));
}

#undef cuEventElapsedTime // Likewise.
CUresult cuEventElapsedTime(float *milliseconds, CUevent earlier, CUevent later) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_get_milliseconds(milliseconds, earlier, later));
}

// The build's fat binaries come from the toolkit whose header this was compiled with.
static int load_module(CUmodule *module, const void *image) {
  if (nvidia_image_is_fat(image) && standin_version(CUDA_VERSION) / 1000 < CUDA_VERSION / 1000) {
    return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  }
  const void *code = nvidia_image_code(image, card());
  return code != NULL ? standin_load_module((void **)module, code, nvidia_image_ptx(image))
                      : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  return STANDIN_CALL(NEEDS_CONTEXT, load_module(module, image));
}

CUresult cuModuleUnload(CUmodule module) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_unload_module(module));
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_get_function((void **)function, module, name));
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  STANDIN_REQUIRE(attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, "an unexpected attribute");
  return STANDIN_SET(NEEDS_CONTEXT, *value, standin_static_shared_memory(function));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  STANDIN_REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                  "an unexpected attribute");
  return STANDIN_CALL(NEEDS_CONTEXT, standin_allow_shared_memory(function, value));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
  STANDIN_REQUIRE(parameters == NULL && extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER &&
                      extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == CU_LAUNCH_PARAM_END,
                  "the parameters must come as one buffer, with its size");
  const gp_launch_shape shape = {
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
  return STANDIN_CALL(NEEDS_CONTEXT,
                      standin_launch(function, shape, stream, extra[1], *(size_t *)extra[3]));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return STANDIN_CALL(NEEDS_CONTEXT,
                      standin_begin_capture(stream, mode == CU_STREAM_CAPTURE_MODE_RELAXED));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_end_capture(stream, (void **)graph));
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
  STANDIN_REQUIRE(standin_version(CUDA_VERSION) >= 11040, "it came with CUDA 11.4");
  return STANDIN_CALL(NEEDS_CONTEXT, standin_instantiate((void **)executable, graph, flags));
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_launch_graph(executable, stream));
}

CUresult cuGraphDestroy(CUgraph graph) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_destroy_graph(graph, false));
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_destroy_graph(executable, true));
}

CUresult cuProfilerStart(void) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_log("start profiler\n"));
}

CUresult cuProfilerStop(void) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_log("stop profiler\n"));
}

int nvtxRangePushA(const char *name) {
  return standin_log("push %s\n", name);
}

int nvtxRangePop(void) {
  return standin_log("pop\n");
}

#pragma GCC visibility pop
