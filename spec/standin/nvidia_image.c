// Fat binaries, cubins and PTX. NVIDIA documents only the last; the rest is as nvcc writes it.
#include "image.h"

#include <stdio.h>
#include <stdlib.h>

enum { FAT_PTX = 1, FAT_CUBIN = 2 };
enum { FORMAT_SIZED = 4 }; // An attribute that is followed by its value, rather than holding it.
enum { ATTRIBUTE_MAX_THREADS = 0x05, ATTRIBUTE_PARAMETER = 0x17, ATTRIBUTE_WIDE_PARAMETER = 0x45 };

static bool runs_machine_code(int card, int target) {
  return card / 10 == target / 10 && card >= target;
}

static int cubin_target(const void *cubin) {
  Elf64_Ehdr header;
  memcpy(&header, cubin, sizeof header);
  return (int)(header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xff;
}

static int number_after(const char *text, const char *label) {
  const char *found = strstr(text, label);
  return found != NULL ? (int)strtol(found + strlen(label), NULL, 10) : 0;
}

typedef struct fat_contents {
  const void *cubin; // Any has the same parameters.
  const char *ptx;
  bool fits; // Whether the card can run something in it.
} fat_contents;

static fat_contents read_fat_binary(const unsigned char *fat, int card) {
  const unsigned char *entry = fat + image_little_endian(fat + 6, 2);
  const unsigned char *end = entry + image_little_endian(fat + 8, 8);
  fat_contents found = {0};
  while (entry < end) {
    const uint64_t kind = image_little_endian(entry, 2);
    const int target = (int)image_little_endian(entry + 28, 4);
    const unsigned char *payload = entry + image_little_endian(entry + 4, 4);
    const bool is_compressed = image_little_endian(entry + 16, 4) != 0; // Its compressed size.
    found.fits |= kind == FAT_PTX ? target <= card : runs_machine_code(card, target);
    found.cubin = kind == FAT_CUBIN && image_is_elf(payload) ? payload : found.cubin;
    found.ptx = kind == FAT_PTX && !is_compressed ? (const char *)payload : found.ptx;
    entry = payload + image_little_endian(entry + 8, 8);
  }
  return found;
}

const char *nvidia_image_ptx(const void *image) {
  return nvidia_image_is_fat(image) ? read_fat_binary(image, 0).ptx
         : image_is_elf(image)      ? NULL
                                    : image;
}

bool nvidia_image_is_fat(const void *image) {
  return image_little_endian(image, 4) == 0xba55ed50;
}

const void *nvidia_image_code(const void *image, int card) {
  if (nvidia_image_is_fat(image)) {
    const fat_contents found = read_fat_binary(image, card);
    return found.fits ? found.cubin : NULL;
  }
  if (image_is_elf(image)) {
    return runs_machine_code(card, cubin_target(image)) ? image : NULL;
  }
  const int target = number_after(image, ".target sm_");
  return target > 0 && target <= card ? image : NULL;
}

static void read_attribute(int attribute, const unsigned char *value, image_kernel *kernel) {
  if (attribute == ATTRIBUTE_MAX_THREADS) {
    kernel->max_block_threads = (int)image_little_endian(value, 4);
  } else if (attribute == ATTRIBUTE_PARAMETER || attribute == ATTRIBUTE_WIDE_PARAMETER) {
    const uint64_t size = attribute == ATTRIBUTE_PARAMETER ? image_little_endian(value + 8, 4) >> 18
                                                           : image_little_endian(value + 8, 2);
    const size_t end = image_little_endian(value + 6, 2) + size;
    kernel->parameter_count++;
    kernel->parameter_bytes = end > kernel->parameter_bytes ? end : kernel->parameter_bytes;
  }
}

static bool read_cubin(const void *cubin, const char *name, image_kernel *kernel) {
  char section[256];
  size_t size;
  snprintf(section, sizeof section, ".nv.info.%s", name);
  const unsigned char *record = image_section(cubin, section, &size);
  if (record == NULL) {
    return false;
  }
  for (const unsigned char *end = record + size; record < end; record += 4) {
    if (record[0] == FORMAT_SIZED) {
      read_attribute(record[1], record + 4, kernel);
      record += image_little_endian(record + 2, 2);
    }
  }
  return true;
}

// A struct is declared as in ".param .align 8 .b8 name_param_0[32]".
static bool read_ptx(const char *ptx, const char *name, image_kernel *kernel) {
  char heading[256];
  snprintf(heading, sizeof heading, ".entry %s(", name);
  const char *entry = strstr(ptx, heading);
  if (entry == NULL) {
    return false;
  }
  for (const char *cursor = entry; *cursor != ')'; cursor++) {
    kernel->parameter_count += strncmp(cursor, ".param ", strlen(".param ")) == 0;
  }
  kernel->parameter_bytes = (size_t)number_after(entry, "_param_0[");
  kernel->max_block_threads = number_after(entry, ".maxntid ");
  return true;
}

bool nvidia_image_kernel(const void *code, const char *name, image_kernel *kernel) {
  *kernel = (image_kernel){0};
  return image_is_elf(code) ? read_cubin(code, name, kernel) : read_ptx(code, name, kernel);
}
