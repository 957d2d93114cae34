#include "array/dlpack.h"

#ifdef GP_HAVE_DLPACK

#include "array/foreign.h"
#include "runtime/alloc.h"
#include "runtime/ordering.h"

#include <dlpack/dlpack.h>
#include <stdlib.h>
#include <string.h>

static const uint8_t type_codes[GP_DTYPE_COUNT] = {
    [GP_F32] = kDLFloat, [GP_F64] = kDLFloat, [GP_I32] = kDLInt,
    [GP_I64] = kDLInt,   [GP_U8] = kDLUInt,
};

static gp_status find_dtype(DLDataType type, gp_dtype *dtype) {
  for (*dtype = 0; *dtype < GP_DTYPE_COUNT; (*dtype)++) {
    if (type.code == type_codes[*dtype] && type.bits == 8 * gp_dtype_size(*dtype) &&
        type.lanes == 1) {
      return GP_OK;
    }
  }
  return gp_fail(GP_ERROR_ARGUMENT,
                 "the tensor's type (code %d, %d bits, %d lanes) isn't f32, f64, i32, i64 or u8",
                 type.code, type.bits, type.lanes);
}

static gp_status find_device(DLDevice place, gp_device *host, gp_device **device) {
  switch (place.device_type) {
  case kDLCPU:
  case kDLCUDAHost:
  case kDLROCMHost:
    *device = host;
    return GP_OK;
  case kDLCUDA:
  case kDLCUDAManaged:
    return gp_device_get(gp_backend_named("cuda"), place.device_id, device);
  case kDLROCM:
    return gp_device_get(gp_backend_named("hip"), place.device_id, device);
  default:
    return gp_fail(GP_ERROR_ARGUMENT, "the tensor's device type %d isn't the CPU, CUDA or ROCm",
                   (int)place.device_type);
  }
}

void gp_dlpack_delete(DLManagedTensor *tensor) {
  if (tensor->deleter != NULL) {
    tensor->deleter(tensor);
  }
}

static void delete_imported(void *tensor) {
  gp_dlpack_delete(tensor);
}

gp_status gp_array_from_dlpack(gp_context *context, gp_device *host, DLManagedTensor *tensor,
                               gp_array *array) {
  const DLTensor *from = &tensor->dl_tensor;
  gp_foreign_array foreign = {.data = from->data ? (char *)from->data + from->byte_offset : NULL,
                              .axes = from->ndim,
                              .extents = from->shape,
                              .strides = from->strides};
  gp_device *device;
  GP_TRY(find_dtype(from->dtype, &foreign.dtype));
  GP_TRY(find_device(from->device, host, &device));
  gp_loan terms = {.release = delete_imported, .user_data = tensor};
  for (int axis = 0; axis < from->ndim && from->strides != NULL; axis++) {
    terms.is_read_only |= from->shape[axis] > 1 && from->strides[axis] == 0; // It is broadcast.
  }
  GP_TRY(gp_array_borrow(context, device, &foreign, &terms, array));
  array->buffer->loan->counted_bytes = (int64_t)array->buffer->memory.bytes;
  context->held_bytes[device->index] += array->buffer->loan->counted_bytes;
  return GP_OK;
}

typedef struct exported {
  DLManagedTensor tensor;
  gp_array array;
} exported;

static void delete_exported(DLManagedTensor *tensor) {
  exported *owner = tensor->manager_ctx;
  gp_array_release(&owner->array);
  free(owner);
}

static gp_status describe_device(const gp_device *device, DLDevice *place) {
  if (gp_device_is_host(device)) {
    *place = (DLDevice){kDLCPU, 0};
  } else if (strcmp(device->backend->name, "cuda") == 0) {
    *place = (DLDevice){kDLCUDA, device->id};
  } else if (strcmp(device->backend->name, "hip") == 0) {
    *place = (DLDevice){kDLROCM, device->id};
  } else {
    return gp_fail(GP_ERROR_ARGUMENT, "DLPack has no device like %s; x:to(\"cpu\") moves the array",
                   device->label);
  }
  return GP_OK;
}

gp_status gp_array_to_dlpack(const gp_array *array, DLManagedTensor **tensor) {
  DLDevice place;
  GP_TRY(describe_device(gp_array_device(array), &place));
  // A DLManagedTensor can't forbid writing, so this also refuses a read-only array.
  GP_TRY(gp_wait_on_host(gp_writes(array->buffer)));
  exported *made;
  GP_TRY(GP_ALLOC(made, 1));
  made->array = gp_array_retain(array);
  const DLDataType type = {type_codes[array->dtype], (uint8_t)(8 * gp_dtype_size(array->dtype)), 1};
  made->tensor = (DLManagedTensor){.dl_tensor = {.data = array->size ? gp_array_data(array) : NULL,
                                                 .device = place,
                                                 .ndim = array->shape.axes,
                                                 .dtype = type,
                                                 .shape = made->array.shape.extents,
                                                 .strides = made->array.strides},
                                   .manager_ctx = made,
                                   .deleter = delete_exported};
  *tensor = &made->tensor;
  return GP_OK;
}

#else

static gp_status unavailable(void) {
  return gp_fail(GP_ERROR_UNAVAILABLE,
                 "this build of gpuport has no DLPack: install libdlpack-dev, and build it again");
}

gp_status gp_array_from_dlpack(gp_context *context, gp_device *host, struct DLManagedTensor *tensor,
                               gp_array *array) {
  (void)context, (void)host, (void)tensor, (void)array;
  return unavailable();
}

gp_status gp_array_to_dlpack(const gp_array *array, struct DLManagedTensor **tensor) {
  (void)array, (void)tensor;
  return unavailable();
}

// No tensor is ever accepted or made.
void gp_dlpack_delete(struct DLManagedTensor *tensor) {
  (void)tensor;
}

#endif
