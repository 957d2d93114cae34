#include "io/npy.h"

#include "array/copy.h"
#include "array/kernels/element.h"
#include "array/view.h"
#include "base/alloc.h"
#include "base/integer.h"
#include "io/npy_header.h"
#include "io/output_file.h"
#include "runtime/ordering.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CHUNK = 1 << 16 }; // Elements pass through the host this many at a time.

typedef uint16_t __attribute__((may_alias)) any_2_bytes;

static double real_of_half(gp_bits half) {
  const int exponent = (int)(half >> 10) & 31;
  const int fraction = (int)half & 1023;
  const double magnitude = exponent == 31  ? (fraction != 0 ? NAN : INFINITY)
                           : exponent == 0 ? fraction * 0x1p-24
                                           : (1024 + fraction) * 0x1p-25 * (1 << exponent);
  return half >> 15 ? -magnitude : magnitude;
}

static gp_bits stored_bits(const gp_npy_header *header, const void *stored, int64_t index) {
  const gp_bits bits = header->size == 2 ? ((const any_2_bytes *)stored)[index]
                                         : gp_load_bits(stored, index, header->size);
  return header->is_swapped ? __builtin_bswap64(bits) >> (64 - 8 * header->size) : bits;
}

// Works in place, from the back, since no type gets narrower.
static gp_status convert(const gp_npy_header *header, void *values, int64_t count) {
  const int size = (int)gp_dtype_size(header->dtype);
  const bool may_overflow = header->kind == 'u' && header->size == 8;
  if (header->size == size && !header->is_swapped && header->kind != 'b' && !may_overflow) {
    return GP_OK;
  }
  const gp_bits sign = header->kind == 'i' ? 1ULL << (8 * header->size - 1) : 0;
  for (int64_t i = count - 1; i >= 0; i--) {
    const gp_bits bits = stored_bits(header, values, i);
    if (may_overflow && bits > INT64_MAX) {
      return gp_fail(GP_ERROR_FILE, "the uint64 value %llu doesn't fit in i64", bits);
    }
    if (header->kind == 'f' && header->size == 2) {
      const float value = (float)real_of_half(bits);
      memcpy((float *)values + i, &value, sizeof value);
    } else {
      gp_store_bits(values, i, size, header->kind == 'b' ? bits != 0 : (bits ^ sign) - sign);
    }
  }
  return GP_OK;
}

static gp_status truncated(const gp_npy_header *header, int64_t wanted, int64_t found) {
  return gp_fail(GP_ERROR_FILE,
                 "the file is truncated: its shape %s has %" PRId64 " elements, but only %" PRId64
                 " follow",
                 gp_shape_describe(&header->shape).text, wanted, found);
}

// With no `spare` chunk, the elements go straight to their places.
static gp_status read_chunks(gp_context *context, FILE *file, const gp_npy_header *header,
                             const gp_array *array, void *spare) {
  const int parts = gp_dtype_parts(header->dtype);
  gp_npy_header of_part = *header;
  of_part.dtype = gp_dtype_of_part(header->dtype);
  of_part.size /= parts;
  for (int64_t first = 0; first < array->size; first += CHUNK) {
    const int64_t count = gp_min(CHUNK, array->size - first);
    void *chunk = spare != NULL
                      ? spare
                      : (char *)gp_array_data(array) + first * (int64_t)gp_dtype_size(array->dtype);
    const int64_t found = (int64_t)fread(chunk, (size_t)header->size, (size_t)count, file);
    if (found < count) {
      return ferror(file) ? gp_fail(GP_ERROR_FILE, "%s", strerror(errno))
                          : truncated(header, array->size, first + found);
    }
    GP_TRY(convert(&of_part, chunk, count * parts));
    GP_TRY(spare != NULL ? gp_array_write(context, array, first, count, chunk) : GP_OK);
  }
  return GP_OK;
}

static gp_status read_elements(gp_context *context, FILE *file, const gp_npy_header *header,
                               const gp_array *array) {
  gp_device *device = gp_array_device(array);
  if (gp_device_is_host(device) &&
      gp_may_run_here(context, device, (gp_access[]){gp_writes(array->buffer)}, 1)) {
    return read_chunks(context, file, header, array, NULL);
  }
  gp_bits *chunk;
  GP_TRY(GP_ALLOC(chunk, gp_dtype_parts(array->dtype) * gp_min(CHUNK, array->size)));
  const gp_status status = read_chunks(context, file, header, array, chunk);
  free(chunk);
  return status;
}

gp_status gp_npy_read(gp_context *context, FILE *file, int64_t file_bytes, gp_device *device,
                      gp_array *array) {
  gp_npy_header header;
  GP_TRY(gp_npy_read_header(file, &header));
  gp_array layout = {.dtype = header.dtype, .shape = header.shape};
  GP_TRY(gp_array_lay_out(&layout));
  const int64_t present = (file_bytes - header.bytes) / header.size;
  if (present < layout.size) {
    return truncated(&header, layout.size, present);
  }

  gp_array stored;
  const gp_shape shape = header.is_fortran ? gp_view_transpose(&layout).shape : header.shape;
  GP_TRY(gp_array_create(context, device, header.dtype, shape, &stored));
  gp_status status = read_elements(context, file, &header, &stored);
  if (status == GP_OK) {
    const gp_array view = header.is_fortran ? gp_view_transpose(&stored) : stored;
    status = gp_array_stage_input(context, &view, NULL, array);
  }
  gp_array_release(&stored);
  return status;
}

gp_status gp_npy_load(gp_context *context, const char *path, gp_device *device, gp_array *array) {
  FILE *file = fopen(path, "rbe");
  if (file == NULL) {
    return gp_fail(GP_ERROR_FILE, "can't read %s: %s", path, strerror(errno));
  }
  struct stat facts;
  const bool has_size = fstat(fileno(file), &facts) == 0 && S_ISREG(facts.st_mode);
  const gp_status status =
      gp_npy_read(context, file, has_size ? facts.st_size : INT64_MAX, device, array);
  fclose(file);
  return status == GP_OK ? GP_OK : gp_fail(status, "%s: %s", path, gp_message());
}

typedef struct writer {
  gp_context *context;
  gp_array packed;
  gp_bits *chunk; // NULL where the host has the elements.
} writer;

static gp_status write_contents(FILE *file, void *data) {
  const writer *from = data;
  const gp_array *array = &from->packed;
  const gp_npy_prefix prefix = gp_npy_prefix_of(array->dtype, &array->shape);
  fwrite(prefix.bytes, 1, prefix.length, file);
  if (from->chunk == NULL) {
    fwrite(gp_array_data(array), gp_dtype_size(array->dtype), (size_t)array->size, file);
    return GP_OK;
  }
  for (int64_t first = 0; first < array->size && !ferror(file); first += CHUNK) {
    const int64_t count = gp_min(CHUNK, array->size - first);
    GP_TRY(gp_array_read(from->context, array, first, count, from->chunk));
    fwrite(from->chunk, gp_dtype_size(array->dtype), (size_t)count, file);
  }
  return GP_OK;
}

gp_status gp_npy_save(gp_context *context, const gp_array *array, const char *path) {
  writer from = {.context = context};
  const bool is_on_host = gp_device_is_host(gp_array_device(array));
  GP_TRY(is_on_host ? gp_array_stage_on_host(context, array, &from.packed)
                    : gp_array_stage_input(context, array, NULL, &from.packed));
  gp_status status =
      is_on_host ? GP_OK
                 : GP_ALLOC(from.chunk, gp_dtype_parts(array->dtype) * gp_min(CHUNK, array->size));
  if (status == GP_OK) {
    status = gp_write_file(path, write_contents, &from);
  }
  free(from.chunk);
  gp_array_release(&from.packed);
  return status;
}
