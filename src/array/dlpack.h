// Arrays to and from DLPack's tensors, with no copy.
#ifndef GP_ARRAY_DLPACK_H
#define GP_ARRAY_DLPACK_H

#include "array/array.h"

struct DLManagedTensor;

// On success the array owns the tensor. One in the host's memory goes on the device `host`.
gp_status gp_array_from_dlpack(gp_context *context, gp_device *host, struct DLManagedTensor *tensor,
                               gp_array *array);
// Waits for the array's work. The tensor has its own reference.
gp_status gp_array_to_dlpack(const gp_array *array, struct DLManagedTensor **tensor);
void gp_dlpack_delete(struct DLManagedTensor *tensor);

#endif
