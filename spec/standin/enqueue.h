// For stand-ins of the vendors' other libraries, which link to a stand-in driver.
#ifndef STANDIN_ENQUEUE_H
#define STANDIN_ENQUEUE_H

#include <stddef.h>

// Queues `run`, with a copy of `args`, as a kernel on a CUstream or hipStream_t of the current
// device. Gives the driver's result.
__attribute__((visibility("default"))) int gp_standin_enqueue(void *vendor_stream,
                                                              void (*run)(const void *args),
                                                              const void *args, size_t args_size);

#endif
