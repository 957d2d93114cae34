// Reads what the vendors' compilers say about the kernels in an image. The images are trusted.
#ifndef STANDIN_IMAGE_H
#define STANDIN_IMAGE_H

#include "runtime/launch.h"

#include <elf.h>
#include <string.h>

typedef struct image_kernel {
  int parameter_count;
  size_t parameter_bytes; // Where the last parameter ends.
  int max_block_threads;
  int registers, spilled_registers, scratch_bytes; // Of a thread. In AMD's images only.
} image_kernel;

// Given a fat binary, a cubin or PTX: the cubin or PTX that describes the kernels that a card such
// as 90 would run. NULL if nothing in the image runs there.
const void *nvidia_image_code(const void *image, int card);
// The PTX of an image, unless it has none or that is compressed.
const char *nvidia_image_ptx(const void *image);
bool nvidia_image_is_fat(const void *image);
bool nvidia_image_kernel(const void *code, const char *name, image_kernel *kernel);

// Whether a code object is for the processor of an architecture such as "gfx90a:xnack-".
bool amd_image_fits(const void *code, const char *architecture);
bool amd_image_kernel(const void *code, const char *name, image_kernel *kernel);

// Every kernel of the module, compiled as C. The linker defines the two names.
extern const gp_kernel *const first_kernel[] __asm__("__start_gp_kernels");
extern const gp_kernel *const end_of_kernels[] __asm__("__stop_gp_kernels");

// Whether the host's struct and launch bounds are those that the GPU's compiler saw.
static inline bool image_kernel_matches(const image_kernel *compiled, const gp_kernel *kernel) {
  return compiled->parameter_count == 1 && compiled->parameter_bytes == kernel->args_size &&
         compiled->max_block_threads == (int)kernel->max_block_threads;
}

static inline uint64_t image_little_endian(const unsigned char *bytes, int count) {
  uint64_t value = 0;
  memcpy(&value, bytes, (size_t)count);
  return value;
}

static inline bool image_is_elf(const void *image) {
  return strncmp(image, ELFMAG, SELFMAG) == 0;
}

// The contents of an ELF file's section, or NULL.
static inline const unsigned char *image_section(const void *elf, const char *name, size_t *size) {
  const unsigned char *file = elf;
  Elf64_Ehdr header;
  Elf64_Shdr names, section;
  memcpy(&header, file, sizeof header);
  memcpy(&names, file + header.e_shoff + header.e_shstrndx * sizeof names, sizeof names);
  for (size_t i = 0; i < header.e_shnum; i++) {
    memcpy(&section, file + header.e_shoff + i * sizeof section, sizeof section);
    if (strcmp((const char *)file + names.sh_offset + section.sh_name, name) == 0) {
      *size = section.sh_size;
      return file + section.sh_offset;
    }
  }
  return NULL;
}

#endif
