#include "linalg/host_values.h"

#include "array/copy.h"
#include "array/kernels/element.h"
#include "base/alloc.h"

#include <stdlib.h>

gp_status gp_array_from_wide(gp_context *context, gp_device *device, gp_dtype dtype, gp_shape shape,
                             const void *wide, gp_array *array) {
  if (gp_dtype_size(dtype) == sizeof(double)) {
    return gp_array_create_from(context, device, dtype, shape, wide, array);
  }
  gp_array layout = {.dtype = dtype, .shape = shape};
  GP_TRY(gp_array_lay_out(&layout));
  void *narrow = gp_alloc((size_t)layout.size, gp_dtype_size(dtype));
  if (narrow == NULL) {
    return GP_ERROR_MEMORY;
  }
  for (int64_t i = 0; i < layout.size; i++) {
    if (dtype == GP_F32) {
      ((float *)narrow)[i] = (float)((const double *)wide)[i];
    } else {
      ((int32_t *)narrow)[i] = (int32_t)((const int64_t *)wide)[i];
    }
  }
  const gp_status status = gp_array_create_from(context, device, dtype, shape, narrow, array);
  free(narrow);
  return status;
}

static void widen(const void *narrow, gp_dtype dtype, int64_t count, gp_dtype wide, void *data) {
  for (int64_t i = 0; i < count; i++) {
    if (wide == GP_F64) {
      ((double *)data)[i] = gp_load_real(narrow, i, dtype);
    } else {
      ((int64_t *)data)[i] = gp_load_integer(narrow, i, dtype);
    }
  }
}

static gp_status read_into(gp_context *context, const gp_array *array, gp_dtype wide, void *data) {
  if (array->dtype == wide) {
    return gp_array_read_all(context, array, data);
  }
  void *narrow = gp_alloc((size_t)array->size, gp_dtype_size(array->dtype));
  if (narrow == NULL) {
    return GP_ERROR_MEMORY;
  }
  const gp_status status = gp_array_read_all(context, array, narrow);
  if (status == GP_OK) {
    widen(narrow, array->dtype, array->size, wide, data);
  }
  free(narrow);
  return status;
}

static void *read_wide(gp_context *context, const gp_array *array, gp_dtype wide,
                       gp_status *status) {
  void *data = gp_alloc((size_t)array->size, gp_dtype_size(wide));
  *status = data != NULL ? read_into(context, array, wide, data) : GP_ERROR_MEMORY;
  if (*status != GP_OK) {
    free(data);
    return NULL;
  }
  return data;
}

gp_status gp_array_read_reals(gp_context *context, const gp_array *array, double **reals) {
  gp_status status;
  *reals = read_wide(context, array, GP_F64, &status);
  return status;
}

gp_status gp_array_read_integers(gp_context *context, const gp_array *array, int64_t **integers) {
  gp_status status;
  *integers = read_wide(context, array, GP_I64, &status);
  return status;
}

gp_status gp_host_values_of(gp_context *context, const gp_array *array, gp_dtype wide,
                            gp_host_values *values) {
  gp_status status = GP_OK;
  *values = (gp_host_values){0};
  if (array->dtype != wide || array->size == 0) {
    values->data = read_wide(context, array, wide, &status);
    return status;
  }
  GP_TRY(gp_array_stage_on_host(context, array, &values->holder));
  values->data = gp_array_data(&values->holder);
  return GP_OK;
}

void gp_host_values_release(gp_host_values *values) {
  free(values->holder.buffer == NULL ? values->data : NULL);
  gp_array_release(&values->holder);
}
