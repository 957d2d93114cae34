// Makes a GPU current around driver calls, and turns their results into statuses.
#include "backends/gpu/gpu.h"

// The results after which, by cuda.h, a context does no more work. HIP's have the same numbers.
static bool is_sticky(gp_result result) {
  switch (result) {
  case 214: // An uncorrectable ECC error.
  case 226: // A contained error.
  case 700: // An illegal address.
  case 702: // A kernel timed out.
  case 710: // An assertion failed.
  case 721: // A kernel leaked tensor memory.
  case 810: // The MPS server ended this client.
  case 911: // An external device failed.
    return true;
  default:
    return result >= 714 && result <= 719; // A kernel raised a hardware exception.
  }
}

static gp_status faulted(const gp_gpu *gpu) {
  gp_driver_explain(gpu->driver, gpu->fault);
  return gp_fail(GP_ERROR_DEVICE, "%s:%d has failed, and can't be used again in this process: %s",
                 gpu->vendor->backend_name, gpu->id, gp_message());
}

gp_status gp_gpu_check(gp_gpu *gpu, gp_result result, const char *action) {
  if (result == 0) {
    return GP_OK;
  }
  if (is_sticky(result)) {
    gpu->fault = result;
    return faulted(gpu);
  }
  gp_driver_explain(gpu->driver, result);
  return gp_fail(result == GP_RESULT_OUT_OF_MEMORY ? GP_ERROR_MEMORY : GP_ERROR_DEVICE,
                 "%s:%d can't %s: %s", gpu->vendor->backend_name, gpu->id, action, gp_message());
}

gp_status gp_gpu_enter(gp_gpu *gpu, gp_gpu_visit *visit) {
  *visit = (gp_gpu_visit){.gpu = gpu};
  GP_TRY(gp_driver_check_usable(gpu->driver));
  if (gpu->fault != 0) {
    return faulted(gpu);
  }
  return gp_gpu_check(gpu, gpu->vendor->enter(gpu, &visit->previous), "be made current");
}

bool gp_gpu_enter_quietly(gp_gpu *gpu, gp_gpu_visit *visit) {
  *visit = (gp_gpu_visit){.gpu = gpu};
  return gp_driver_is_usable(gpu->driver) && gpu->fault == 0 &&
         gpu->vendor->enter(gpu, &visit->previous) == 0;
}

void gp_gpu_leave_quietly(gp_gpu_visit visit) {
  visit.gpu->vendor->leave(visit.gpu, visit.previous);
}

gp_status gp_gpu_leave(gp_gpu_visit visit, gp_result result, const char *action) {
  gp_gpu_leave_quietly(visit);
  return gp_gpu_check(visit.gpu, result, action);
}
