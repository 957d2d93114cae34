// The stand-in for libamdhip64. STANDIN_HIP_VERSION (as in 60342134) and STANDIN_HIP_ARCHITECTURE
// (as in gfx942) choose what it pretends to be.
#include "standin.h"

#include "backends/debug/executor.h"
#include "backends/hip/bundle.h"

#include <assert.h>
#include <stdio.h>

#pragma GCC visibility push(default)
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

static _Thread_local int current;

static int current_device(void) {
  return current;
}

static void select_device(int id) {
  current = id;
}

const standin_vendor standin_this_vendor = {
    .name = "HIP",
    .warp_size = 64,
    .default_shared_memory = GP_EXECUTOR_MAX_SHARED,
    .counts_threads_in_32_bits = true,
    .current_device = current_device,
    .select_device = select_device,
    .read_kernel = amd_image_kernel,
};

static const char *architecture(void) {
  return standin_setting("ARCHITECTURE", "gfx90a:sramecc+:xnack-");
}

static int major_version(void) {
  return standin_version(HIP_VERSION) / 10000000;
}

#define NAME(result)                                                                               \
  case result:                                                                                     \
    return #result

const char *hipGetErrorName(hipError_t result) {
  switch (result) {
    NAME(hipErrorInvalidValue);
    NAME(hipErrorOutOfMemory);
    NAME(hipErrorNoDevice);
    NAME(hipErrorNoBinaryForGpu);
    NAME(hipErrorNotFound);
    NAME(hipErrorIllegalAddress);
    NAME(hipErrorLaunchFailure);
  default:
    return "hipErrorUnknown";
  }
}

// As in early ROCm 5.
const char *hipGetErrorString(hipError_t result) {
  return hipGetErrorName(result);
}

hipError_t hipGetLastError(void) {
  return standin_log("clear the last error\n");
}

hipError_t hipInit(unsigned flags) {
  return STANDIN_CALL(NEEDS_NOTHING, standin_init(flags));
}

hipError_t hipRuntimeGetVersion(int *version) {
  return STANDIN_SET(NEEDS_DRIVER, *version, standin_version(HIP_VERSION));
}

hipError_t hipGetDeviceCount(int *count) {
  return STANDIN_SET(NEEDS_DRIVER, *count, standin_device_count());
}

hipError_t hipDeviceGet(hipDevice_t *device, int id) {
  return STANDIN_SET(NEEDS_DRIVER, *device, standin_check_device(id));
}

hipError_t hipDeviceGetName(char *name, int size, hipDevice_t device) {
  return STANDIN_CALL(NEEDS_DRIVER, standin_get_name(name, size, device));
}

hipError_t hipDeviceGetPCIBusId(char *bus_id, int size, int device) {
  return STANDIN_CALL(NEEDS_DRIVER, standin_get_bus_id(bus_id, size, device));
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device) {
  return STANDIN_SET(NEEDS_DRIVER, *bytes, (standin_check_device(device), STANDIN_MEMORY));
}

static int attribute_value(hipDeviceAttribute_t attribute, int device) {
  standin_check_device(device);
  switch (attribute) {
  case hipDeviceAttributeMaxThreadsPerBlock:
  case hipDeviceAttributeMaxBlockDimX:
  case hipDeviceAttributeMaxBlockDimY:
    return 1024;
  case hipDeviceAttributeMaxBlockDimZ:
    return 64;
  case hipDeviceAttributeMaxGridDimX:
  case hipDeviceAttributeMaxGridDimY:
  case hipDeviceAttributeMaxGridDimZ:
    return INT32_MAX;
  case hipDeviceAttributeWarpSize:
    return standin_this_vendor.warp_size;
  case hipDeviceAttributeMultiprocessorCount:
    return STANDIN_MULTIPROCESSORS;
  case hipDeviceAttributeMaxThreadsPerMultiProcessor:
    return 2048;
  case hipDeviceAttributeMaxSharedMemoryPerBlock:
    return GP_EXECUTOR_MAX_SHARED;
  case hipDeviceAttributeManagedMemory:
  case hipDeviceAttributeConcurrentManagedAccess:
  case hipDeviceAttributeMemoryPoolsSupported:
    return 1;
  default:
    standin_abort("an unexpected attribute, %d", attribute);
  }
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
  return STANDIN_SET(NEEDS_DRIVER, *value, attribute_value(attribute, device));
}

// One header declares only one of the two layouts of hipDeviceProp_t.
enum { OLD_SIZE = 792, OLD_NAME_OFFSET = 396, NEW_SIZE = 1472, NEW_NAME_OFFSET = 1160 };
static_assert(sizeof(hipDeviceProp_t) == (HIP_VERSION_MAJOR < 6 ? OLD_SIZE : NEW_SIZE), "size");
static_assert(offsetof(hipDeviceProp_t, gcnArchName) ==
                  (HIP_VERSION_MAJOR < 6 ? OLD_NAME_OFFSET : NEW_NAME_OFFSET),
              "offset");

static int get_properties(char *properties, int device, bool is_new) {
  standin_check_device(device);
  STANDIN_REQUIRE(is_new == (major_version() >= 6), "it isn't in ROCm %d's header",
                  major_version());
  memset(properties, 0, is_new ? NEW_SIZE : OLD_SIZE);
  snprintf(properties + (is_new ? NEW_NAME_OFFSET : OLD_NAME_OFFSET), 256, "%s", architecture());
  return 0;
}

#undef hipGetDeviceProperties
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
  return STANDIN_CALL(NEEDS_DRIVER, get_properties((char *)properties, device, false));
}

hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_t *properties, int device) {
  return STANDIN_CALL(NEEDS_DRIVER, get_properties((char *)properties, device, true));
}

hipError_t hipGetDevice(int *device) {
  return STANDIN_SET(NEEDS_DRIVER, *device, current);
}

hipError_t hipSetDevice(int device) {
  return STANDIN_SET(NEEDS_DRIVER, current, standin_check_device(device));
}

hipError_t hipDeviceCanAccessPeer(int *can, int device, int peer) {
  return STANDIN_SET(NEEDS_DRIVER, *can,
                     standin_check_device(device) != standin_check_device(peer));
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_enable_peer(peer, flags));
}

hipError_t hipMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_get_memory_info(free_bytes, total_bytes));
}

hipError_t hipMalloc(void **data, size_t bytes) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_allocate(data, bytes, GP_MEMORY_DEVICE));
}

hipError_t hipHostMalloc(void **data, size_t bytes, unsigned flags) {
  STANDIN_REQUIRE(flags == (hipHostMallocPortable | hipHostMallocMapped),
                  "pinned memory must be visible to every device");
  return STANDIN_CALL(NEEDS_CONTEXT, standin_allocate(data, bytes, GP_MEMORY_PINNED));
}

hipError_t hipMallocManaged(void **data, size_t bytes, unsigned flags) {
  STANDIN_REQUIRE(flags == hipMemAttachGlobal, "managed memory must be visible to every stream");
  return STANDIN_CALL(NEEDS_CONTEXT, standin_allocate(data, bytes, GP_MEMORY_MANAGED));
}

hipError_t hipFree(void *data) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_free(data, false));
}

hipError_t hipHostFree(void *data) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_free(data, true));
}

hipError_t hipMemAdvise(const void *data, size_t bytes, hipMemoryAdvise advice, int device) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_advise(data, bytes, advice, device));
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
  STANDIN_REQUIRE(kind == hipMemcpyDefault, "an unexpected kind of copy");
  return STANDIN_CALL(NEEDS_CONTEXT, standin_copy(to, from, bytes, stream));
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  return STANDIN_CALL(NEEDS_CONTEXT,
                      standin_create_stream((void **)stream, flags == hipStreamNonBlocking));
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_destroy_stream(stream));
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_synchronize_stream(stream));
}

hipError_t hipStreamQuery(hipStream_t stream) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_query_stream(stream));
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_wait_event(stream, event, flags));
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  return STANDIN_CALL(NEEDS_CONTEXT,
                      standin_create_event((void **)event, !(flags & hipEventDisableTiming)));
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_destroy_event(event));
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_record_event(event, stream));
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_synchronize_event(event));
}

hipError_t hipEventQuery(hipEvent_t event) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_query_event(event));
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t earlier, hipEvent_t later) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_get_milliseconds(milliseconds, earlier, later));
}

static int load_module(hipModule_t *module, const void *image) {
  const void *code = image_is_elf(image) ? image : gp_bundle_find(image, architecture());
  STANDIN_REQUIRE(code != NULL || major_version() > 5, "the bundle has nothing for this card");
  return code != NULL && amd_image_fits(code, architecture())
             ? standin_load_module((void **)module, code, NULL)
             : hipErrorNoBinaryForGpu;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  return STANDIN_CALL(NEEDS_CONTEXT, load_module(module, image));
}

hipError_t hipModuleUnload(hipModule_t module) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_unload_module(module));
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_get_function((void **)function, module, name));
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void **parameters, void **extra) {
  STANDIN_REQUIRE(parameters == NULL && extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER &&
                      extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == HIP_LAUNCH_PARAM_END,
                  "the parameters must come as one buffer, with its size");
  const gp_launch_shape shape = {
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
  return STANDIN_CALL(NEEDS_CONTEXT,
                      standin_launch(function, shape, stream, extra[1], *(size_t *)extra[3]));
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  return STANDIN_CALL(NEEDS_CONTEXT,
                      standin_begin_capture(stream, mode == hipStreamCaptureModeRelaxed));
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_end_capture(stream, (void **)graph));
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t graph,
                                        unsigned long long flags) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_instantiate((void **)executable, graph, flags));
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  return STANDIN_CALL(NEEDS_CONTEXT, standin_launch_graph(executable, stream));
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_destroy_graph(graph, false));
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return STANDIN_CALL(RELEASES_IN_CONTEXT, standin_destroy_graph(executable, true));
}

int roctxProfilerResume(uint64_t thread) {
  return standin_log(thread == 0 ? "start profiler\n" : "start profiler for one thread\n");
}

int roctxProfilerPause(uint64_t thread) {
  return standin_log(thread == 0 ? "stop profiler\n" : "stop profiler for one thread\n");
}

int roctxRangePushA(const char *name) {
  return standin_log("push %s\n", name);
}

int roctxRangePop(void) {
  return standin_log("pop\n");
}

#pragma GCC visibility pop
