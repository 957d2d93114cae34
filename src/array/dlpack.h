// Arrays to and from DLPack's tensors, with no copy.
#ifndef GP_ARRAY_DLPACK_H
#define GP_ARRAY_DLPACK_H

#include "array/array.h"

// A DLManagedTensor or a DLManagedTensorVersioned.
typedef struct gp_dlpack {
  void *tensor;
  bool is_versioned;
} gp_dlpack;

// On success the array owns the tensor. One in the host's memory goes on the device `host`.
gp_status gp_array_from_dlpack(gp_context *context, gp_device *host, gp_dlpack from,
                               gp_array *array);
// Waits for the array's work. The tensor has its own reference.
gp_status gp_array_to_dlpack(const gp_array *array, bool is_versioned, void **tensor);
void gp_dlpack_delete(gp_dlpack held);

#endif
