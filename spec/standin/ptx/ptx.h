// Runs the PTX that nvcc and NVRTC produce, as NVIDIA's "Parallel Thread Execution ISA" describes
// it.
//
// It interprets a warp at a time. It checks that accesses are aligned and stay within shared, local
// and parameter memory, and that a whole warp reaches each shuffle. Approximate instructions give
// correctly rounded results. An instruction that it doesn't know aborts, with its name.
#ifndef STANDIN_PTX_PTX_H
#define STANDIN_PTX_PTX_H

#include "runtime/launch.h"

typedef struct ptx_kernel ptx_kernel;

// Decodes an entry of a module's text, with the functions that it calls. The entry must exist.
ptx_kernel *ptx_decode(const char *module, const char *name);
// Safe with NULL.
void ptx_free(ptx_kernel *kernel);

// What it declares, beside what a launch asks for.
int ptx_shared_bytes(const ptx_kernel *kernel);

// Gives NULL, or else why the kernel has faulted. Adds the instructions that the threads executed,
// without mov, cvta and ld.param, of which ptxas leaves next to nothing, and their loads and stores
// of global memory.
const char *ptx_run(const ptx_kernel *kernel, gp_launch_shape shape, const void *args,
                    size_t args_size, int64_t *instructions, int64_t *global_bytes);

#endif
