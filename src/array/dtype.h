// Element types. Kernels may include this.
#ifndef GP_ARRAY_DTYPE_H
#define GP_ARRAY_DTYPE_H

#include "portable/portable.h"

enum { GP_MAX_AXES = 8 };

// GP_BOOL is the dtype of masks. Its elements are 0 or 1, and kernels treat them as GP_U8's.
typedef enum gp_dtype { GP_F32, GP_F64, GP_I32, GP_I64, GP_U8, GP_BOOL, GP_DTYPE_COUNT } gp_dtype;

#ifndef GP_ON_GPU
static inline size_t gp_dtype_size(gp_dtype dtype) {
  static const size_t sizes[GP_DTYPE_COUNT] = {4, 8, 4, 8, 1, 1};
  return sizes[dtype];
}

static inline const char *gp_dtype_name(gp_dtype dtype) {
  static const char *const names[GP_DTYPE_COUNT] = {"f32", "f64", "i32", "i64", "u8", "bool"};
  return names[dtype];
}

static inline gp_dtype gp_dtype_stored_as(gp_dtype dtype) {
  return dtype == GP_BOOL ? GP_U8 : dtype;
}

static inline bool gp_dtype_is_float(gp_dtype dtype) {
  return dtype == GP_F32 || dtype == GP_F64;
}
#endif

#endif
