// How gpuport's other C modules reach an array's memory, with no symbol to link. They call the
// function under GP_ARRAY_ACCESS in Lua's registry, with a light userdata for the result, and the
// array. It raises, or returns when no work uses the array.
#ifndef GP_ARRAY_ACCESS_H
#define GP_ARRAY_ACCESS_H

#include "gpuport.h"

#define GP_ARRAY_ACCESS "gpuport.array_access"

typedef struct gp_array_access {
  void *data;
  gpuport_dtype dtype;
  int axes;
  int64_t size, shape[GPUPORT_MAX_AXES], strides[GPUPORT_MAX_AXES];
  const char *device;
  bool is_contiguous, is_read_only;
  void *holder; // Keeps the memory, until it is passed to `release`.
  void (*release)(void *holder);
} gp_array_access;

#endif
