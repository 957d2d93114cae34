// Checks that a module's image has every kernel, with the parameters that the host passes.
//
//   check-images embedded|compiled ARCHITECTURE MODULE
//
// For AMD's images it prints each kernel's architecture, module, name, registers, spills and
// scratch bytes.
#include "image.h"

#include "backends/gpu/compiler.h"
#include "backends/hip/bundle.h"

#include <stdio.h>
#include <stdlib.h>

enum { LARGE_PARAMETERS = 2048 }; // In bytes. No kernel's own variables take as much.

static bool is_amd(const char *architecture) {
  return strncmp(architecture, "gfx", 3) == 0;
}

static const gp_module *module_named(const char *name) {
  for (const gp_kernel *const *kernel = first_kernel; kernel < end_of_kernels; kernel++) {
    if (strcmp((*kernel)->module->name, name) == 0) {
      return (*kernel)->module;
    }
  }
  return NULL;
}

static const void *code_for(const char *architecture, const void *image) {
  if (!is_amd(architecture)) {
    return nvidia_image_code(image, (int)strtol(architecture + strlen("sm_"), NULL, 10));
  }
  const void *code = image_is_elf(image) ? image : gp_bundle_find(image, architecture);
  return code != NULL && amd_image_fits(code, architecture) ? code : NULL;
}

static gp_status check_kernel(const char *architecture, const void *code, const gp_kernel *kernel) {
  image_kernel compiled;
  if (!(is_amd(architecture) ? amd_image_kernel : nvidia_image_kernel)(code, kernel->name,
                                                                       &compiled)) {
    return gp_fail(GP_ERROR_DEVICE, "the image lacks %s", kernel->name);
  }
  if (!image_kernel_matches(&compiled, kernel)) {
    return gp_fail(GP_ERROR_DEVICE,
                   "%s has %d parameters in %zu bytes for %d threads, but on the host %u for %u",
                   kernel->name, compiled.parameter_count, compiled.parameter_bytes,
                   compiled.max_block_threads, kernel->args_size, kernel->max_block_threads);
  }
  if (kernel->args_size >= LARGE_PARAMETERS && compiled.scratch_bytes >= (int)kernel->args_size) {
    return gp_fail(GP_ERROR_DEVICE, "each thread of %s copies its parameters, to %d scratch bytes",
                   kernel->name, compiled.scratch_bytes);
  }
  if (is_amd(architecture)) {
    printf("%s %s %s %d %d %d\n", architecture, kernel->module->name, kernel->name,
           compiled.registers, compiled.spilled_registers, compiled.scratch_bytes);
  }
  return GP_OK;
}

static gp_status check_image(const char *architecture, const gp_module *module, const void *image) {
  const void *code = image != NULL ? code_for(architecture, image) : NULL;
  if (code == NULL) {
    return gp_fail(GP_ERROR_DEVICE, "no image fits");
  }
  for (const gp_kernel *const *kernel = first_kernel; kernel < end_of_kernels; kernel++) {
    if ((*kernel)->module == module) {
      GP_TRY(check_kernel(architecture, code, *kernel));
    }
  }
  return GP_OK;
}

static gp_status check_module(bool is_embedded, const char *architecture, const char *name) {
  const gp_module *module = module_named(name);
  if (module == NULL) {
    return gp_fail(GP_ERROR_ARGUMENT, "there is no such module");
  }
  if (is_embedded) {
    const gp_embedded *image = is_amd(architecture) ? &module->hip_image : &module->cuda_image;
    return check_image(architecture, module, image->end != image->data ? image->data : NULL);
  }
  gp_bytes image;
  GP_TRY(gp_compile(is_amd(architecture) ? &gp_hiprtc : &gp_nvrtc, module,
                    (gp_target){architecture, 0}, &image));
  const gp_status status = check_image(architecture, module, image.data);
  free(image.data);
  return status;
}

int main(int count, char **arguments) {
  if (count != 4) {
    fputs("usage: check-images embedded|compiled ARCHITECTURE MODULE\n", stderr);
    return 2;
  }
  setlinebuf(stdout); // Several of these append to one report.
  if (check_module(strcmp(arguments[1], "embedded") == 0, arguments[2], arguments[3]) != GP_OK) {
    fprintf(stderr, "%s, %s for %s: %s\n", arguments[3], arguments[1], arguments[2], gp_message());
    return 1;
  }
  return 0;
}
