// AMD's code objects, whose metadata is a MessagePack map in an ELF note (LLVM's AMDGPU guide).
#include "image.h"

enum { NOTE_AMDGPU_METADATA = 32 };

typedef enum value_type { NUMBER, STRING, ARRAY, MAP } value_type;

typedef struct value {
  value_type type;
  uint64_t number;               // Or the length.
  const unsigned char *contents; // What follows the header.
} value;

static value with_big_endian(value_type type, const unsigned char *bytes, int count) {
  value result = {type, 0, bytes + count};
  for (int i = 0; i < count; i++) {
    result.number = result.number << 8 | bytes[i];
  }
  return result;
}

// The metadata has no negative numbers, floats, binary strings or extensions.
static value decode(const unsigned char *bytes) {
  const unsigned tag = *bytes++;
  if (tag >= 0x80 && tag < 0xa0) {
    return (value){tag < 0x90 ? MAP : ARRAY, tag & 0x0f, bytes};
  }
  if (tag >= 0xa0 && tag < 0xc0) {
    return (value){STRING, tag & 0x1f, bytes};
  }
  if (tag >= 0xcc && tag <= 0xcf) {
    return with_big_endian(NUMBER, bytes, 1 << (tag - 0xcc));
  }
  if (tag >= 0xd9 && tag <= 0xdb) {
    return with_big_endian(STRING, bytes, 1 << (tag - 0xd9));
  }
  if (tag >= 0xdc && tag <= 0xdf) {
    return with_big_endian(tag < 0xde ? ARRAY : MAP, bytes, 2 << (tag & 1));
  }
  return (value){NUMBER, tag, bytes};
}

static const unsigned char *skip(const unsigned char *bytes) {
  for (uint64_t left = 1; left > 0; left--) {
    const value item = decode(bytes);
    bytes = item.contents + (item.type == STRING ? item.number : 0);
    left += item.type == ARRAY ? item.number : item.type == MAP ? 2 * item.number : 0;
  }
  return bytes;
}

static bool starts_with(value string, const char *text) {
  return string.number >= strlen(text) && memcmp(string.contents, text, strlen(text)) == 0;
}

static bool equals(value string, const char *text) {
  return string.number == strlen(text) && starts_with(string, text);
}

// A missing field is 0, or empty.
static value field(const unsigned char *bytes, const char *key) {
  const value map = decode(bytes);
  const unsigned char *pair = map.contents;
  for (uint64_t i = 0; i < map.number; i++, pair = skip(skip(pair))) {
    if (equals(decode(pair), key)) {
      return decode(skip(pair));
    }
  }
  return (value){NUMBER, 0, bytes};
}

static size_t padded(uint64_t size) {
  return (size + 3) / 4 * 4;
}

static const unsigned char *metadata(const void *code) {
  size_t size = 0;
  const unsigned char *notes = image_is_elf(code) ? image_section(code, ".note", &size) : NULL;
  for (size_t offset = 0; offset < size;) {
    Elf64_Nhdr note;
    memcpy(&note, notes + offset, sizeof note);
    offset += sizeof note + padded(note.n_namesz);
    if (note.n_type == NOTE_AMDGPU_METADATA) {
      return notes + offset;
    }
    offset += padded(note.n_descsz);
  }
  return NULL;
}

bool amd_image_fits(const void *code, const char *architecture) {
  static const char triple[] = "amdgcn-amd-amdhsa--";
  const unsigned char *map = metadata(code);
  if (map == NULL) {
    return false;
  }
  const value target = field(map, "amdhsa.target");
  const size_t length = strcspn(architecture, ":");
  const size_t end = strlen(triple) + length;
  return starts_with(target, triple) && target.number >= end &&
         memcmp(target.contents + strlen(triple), architecture, length) == 0 &&
         (target.number == end || target.contents[end] == ':');
}

static image_kernel read_kernel(const unsigned char *map) {
  image_kernel kernel = {
      .max_block_threads = (int)field(map, ".max_flat_workgroup_size").number,
      .registers = (int)field(map, ".vgpr_count").number,
      .spilled_registers = (int)field(map, ".vgpr_spill_count").number,
      .scratch_bytes = (int)field(map, ".private_segment_fixed_size").number,
  };
  const value parameters = field(map, ".args");
  const unsigned char *parameter = parameters.contents;
  for (uint64_t i = 0; i < parameters.number; i++, parameter = skip(parameter)) {
    if (!starts_with(field(parameter, ".value_kind"), "hidden_")) {
      kernel.parameter_count++;
      kernel.parameter_bytes =
          field(parameter, ".offset").number + field(parameter, ".size").number;
    }
  }
  return kernel;
}

bool amd_image_kernel(const void *code, const char *name, image_kernel *kernel) {
  const unsigned char *map = metadata(code);
  if (map == NULL) {
    return false;
  }
  const value kernels = field(map, "amdhsa.kernels");
  const unsigned char *item = kernels.contents;
  for (uint64_t i = 0; i < kernels.number; i++, item = skip(item)) {
    if (equals(field(item, ".name"), name)) {
      *kernel = read_kernel(item);
      return true;
    }
  }
  return false;
}
