// How gpuport's other C modules reach an array's memory, with no symbol to link. They call the
// function under GP_ARRAY_ACCESS in Lua's registry, with a light userdata for the result, and the
// array. It raises, or returns when no work uses the array.
#ifndef GP_ARRAY_ACCESS_H
#define GP_ARRAY_ACCESS_H

#include "gpuport.h"

#define GP_ARRAY_ACCESS "gpuport.array_access"

// A device. It stays valid for as long as the process lives.
typedef struct gp_access_device {
  void *handle;
  // Calls `task` with the device current on this thread, if it is a GPU that can still be used.
  void (*run)(void *handle, void (*task)(void *work), void *work);
} gp_access_device;

typedef struct gp_array_access {
  void *data;
  gpuport_dtype dtype;
  int axes;
  int64_t size, shape[GPUPORT_MAX_AXES], strides[GPUPORT_MAX_AXES];
  const char *backend;
  gp_access_device device;
  bool is_contiguous, is_read_only;
  void *holder; // Keeps the memory, until it is passed to `release`.
  void (*release)(void *holder);
} gp_array_access;

#endif
