#include "array/copy.h"
#include "array/kernels/element.h"
#include "base/alloc.h"
#include "io/decimal.h"
#include "io/output_file.h"
#include "io/table.h"
#include "platform/interrupt.h"

#include <stdlib.h>
#include <string.h>

typedef struct writer {
  gp_array *blocks; // On the host.
  int64_t count;
  const gp_table_style *style;
} writer;

static char *write_cell(char *to, const gp_array *block, int64_t index,
                        const gp_table_style *style) {
  const void *data = gp_array_data(block);
  if (block->dtype == GP_I64) {
    return gp_write_integer(to, ((const int64_t *)data)[index]);
  }
  const double value = gp_load_real(data, index, block->dtype);
  if (!gp_dtype_is_float(block->dtype)) {
    return gp_write_integer(to, (int64_t)value);
  }
  char *end = gp_write_decimal(to, value, block->dtype == GP_F32, style->digits);
  char *point = style->dialect.point != '.' ? memchr(to, '.', (size_t)(end - to)) : NULL;
  if (point != NULL) {
    *point = style->dialect.point;
  }
  return end;
}

static gp_status write_rows(FILE *file, void *data) {
  const writer *from = data;
  char text[1 << 15], *to = text;
  fputs(from->style->heading, file);
  const int64_t rows = from->blocks[0].shape.extents[0];
  for (int64_t row = 0; row < rows && !ferror(file); row++) {
    for (const gp_array *block = from->blocks; block < from->blocks + from->count; block++) {
      const int64_t width = block->shape.axes == 2 ? block->shape.extents[1] : 1;
      for (int64_t column = 0; column < width; column++) {
        if (text + sizeof text - to <= GP_DECIMAL_BYTES) {
          fwrite(text, 1, (size_t)(to - text), file);
          to = text;
          GP_TRY(gp_check_interrupt());
        }
        to = write_cell(to, block, row * width + column, from->style);
        const bool is_last = column == width - 1 && block == from->blocks + from->count - 1;
        *to++ = (char)(is_last ? '\n' : from->style->dialect.delimiter);
      }
    }
  }
  fwrite(text, 1, (size_t)(to - text), file);
  return GP_OK;
}

static gp_status check_block(const gp_array *block, const gp_array *first) {
  const gp_shape *shape = &block->shape;
  if (shape->axes < 1 || shape->axes > 2 || (shape->axes == 2 && shape->extents[1] == 0)) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "a table needs a vector, or a matrix with columns, got the shape %s; see "
                   "x:reshape, or save it as .npy",
                   gp_shape_describe(shape).text);
  }
  if (shape->extents[0] != first->shape.extents[0]) {
    return gp_fail(GP_ERROR_ARGUMENT, "a table's columns must be equally long, got %lld and %lld",
                   (long long)first->shape.extents[0], (long long)shape->extents[0]);
  }
  return GP_OK;
}

gp_status gp_table_save(gp_context *context, const gp_array *blocks, int64_t count,
                        const gp_table_style *style, const char *path) {
  writer from = {.count = count, .style = style};
  gp_status status = GP_ALLOC(from.blocks, count);
  int64_t staged = 0;
  for (; status == GP_OK && staged < count; staged += status == GP_OK) {
    status = check_block(&blocks[staged], blocks);
    if (status == GP_OK) {
      status = gp_array_stage_on_host(context, &blocks[staged], &from.blocks[staged]);
    }
  }
  status = status == GP_OK ? gp_write_file(path, write_rows, &from) : status;
  while (staged > 0) {
    gp_array_release(&from.blocks[--staged]);
  }
  free(from.blocks);
  return status;
}
