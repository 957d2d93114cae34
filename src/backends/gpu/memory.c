// A GPU's device, pinned and managed memory.
#include "backends/gpu/gpu.h"

// The vendors number their advice alike, and both call the host device -1.
enum { SET_READ_MOSTLY = 1, UNSET_READ_MOSTLY, SET_PREFERRED_LOCATION, UNSET_PREFERRED_LOCATION };
enum { HOST_DEVICE = -1 };

gp_status gp_gpu_free_memory(void *device, size_t *bytes) {
  gp_gpu *gpu = device;
  gp_gpu_visit visit;
  size_t total;
  GP_TRY(gp_gpu_enter(gpu, &visit));
  return gp_gpu_leave(visit, gpu->calls->get_memory_info(bytes, &total), "report its free memory");
}

static gp_result allocate(const gp_driver_calls *calls, gp_memory *memory) {
  switch (memory->kind) {
  case GP_MEMORY_PINNED:
    return calls->allocate_pinned(&memory->data, memory->bytes, GP_PINNED_PORTABLE_AND_MAPPED);
  case GP_MEMORY_MANAGED:
    return calls->allocate_managed(&memory->data, memory->bytes, GP_MANAGED_ATTACH_GLOBAL);
  default:
    return calls->allocate(&memory->data, memory->bytes);
  }
}

gp_status gp_gpu_allocate(gp_memory *memory) {
  gp_gpu *gpu = memory->device;
  if (memory->kind == GP_MEMORY_MANAGED && !gpu->info.managed_memory) {
    return gp_fail(GP_ERROR_UNAVAILABLE, "%s:%d (%s) has no managed memory",
                   gpu->vendor->backend_name, gpu->id, gpu->info.name);
  }
  gp_gpu_visit visit;
  GP_TRY(gp_gpu_enter(gpu, &visit));
  return gp_gpu_leave(visit, allocate(gpu->calls, memory), "allocate memory");
}

void gp_gpu_release(gp_memory *memory) {
  gp_gpu *gpu = memory->device;
  gp_gpu_visit visit;
  if (gp_gpu_enter_quietly(gpu, &visit)) {
    (memory->kind == GP_MEMORY_PINNED ? gpu->calls->free_pinned : gpu->calls->free)(memory->data);
    gp_gpu_leave_quietly(visit);
  }
}

static gp_result advise(const gp_gpu *gpu, const void *data, size_t bytes, gp_advice advice) {
  switch (advice) {
  case GP_ADVICE_PREFER_DEVICE:
    return gpu->calls->advise(data, bytes, SET_PREFERRED_LOCATION, gpu->handle);
  case GP_ADVICE_PREFER_HOST:
    return gpu->calls->advise(data, bytes, SET_PREFERRED_LOCATION, HOST_DEVICE);
  case GP_ADVICE_READ_MOSTLY:
    return gpu->calls->advise(data, bytes, SET_READ_MOSTLY, gpu->handle);
  default:
    GP_TRY_DRIVER(gpu->calls->advise(data, bytes, UNSET_READ_MOSTLY, gpu->handle));
    return gpu->calls->advise(data, bytes, UNSET_PREFERRED_LOCATION, gpu->handle);
  }
}

gp_status gp_gpu_advise(gp_memory *memory, gp_advice advice) {
  gp_gpu *gpu = memory->device;
  gp_gpu_visit visit;
  GP_TRY(gp_gpu_enter(gpu, &visit));
  return gp_gpu_leave(visit, advise(gpu, memory->data, memory->bytes, advice), "take the advice");
}
