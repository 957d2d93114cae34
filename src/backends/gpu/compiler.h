// Compiles a module's sources at run time with NVRTC or hipRTC, through the disk cache. It needs no
// GPU, and the module may have been made at run time too.
#ifndef GP_BACKENDS_GPU_COMPILER_H
#define GP_BACKENDS_GPU_COMPILER_H

#include "backends/cache.h"
#include "runtime/launch.h"

typedef struct gp_target {
  const char *architecture; // Such as "sm_90" or "gfx90a:sramecc+:xnack-".
  int driver_major;         // Of the CUDA or ROCm that will load the image; 0 for any.
} gp_target;

// How to ask a compiler for one target.
typedef struct gp_compile_plan {
  char target_option[96];
  const char *product; // As in the name of the function that gives it: "CUBIN", "PTX" or "Code".
} gp_compile_plan;

// The two libraries have the same functions, under their own prefixes.
typedef struct gp_compiler {
  const char *name, *prefix;
  const char *const *options; // For every compilation, then NULL.
  const char *no_contraction_option;
  gp_status (*open)(int driver_major, void **library);
  gp_status (*plan)(void *library, const char *architecture, gp_compile_plan *plan);
} gp_compiler;

extern const gp_compiler gp_nvrtc, gp_hiprtc;

// Gives an image for the driver, whose data the caller frees. An error in the source gives
// GP_ERROR_ARGUMENT, with the start of the compiler's log. Any thread may call.
gp_status gp_compile(const gp_compiler *compiler, const gp_module *module, gp_target target,
                     gp_bytes *image);
// Whether the disk cache has that image.
bool gp_is_compiled(const gp_compiler *compiler, const gp_module *module, gp_target target);

#endif
