// Copies of strided rows that don't overlap, for the host's kernels.
#ifndef GP_ARRAY_KERNELS_STRIDED_ROWS_H
#define GP_ARRAY_KERNELS_STRIDED_ROWS_H

#include "array/kernels/element.h"
#include "base/integer.h"
#include "portable/vector.h"

// Shorter rows are copied down their columns, in bands that stay in the cache.
enum { GP_SHORT_ROW = 8, GP_BAND_ROWS = 256 };

typedef struct gp_strided_rows {
  void *data;
  int64_t down, across; // In elements.
} gp_strided_rows;

GP_ELEMENTAL void gp_copy_to_packed(void *to, const void *from, int64_t stride, int64_t count,
                                    int size) {
  const int64_t lanes = GP_VECTOR_BYTES / size;
  for (int64_t i = 0; i < count; i += lanes) {
    const int64_t first = gp_min(i, count - lanes); // The last vector overlaps the one before.
#pragma omp simd
    for (int64_t lane = 0; lane < lanes; lane++) {
      gp_store_bits(to, first + lane, size, gp_load_bits(from, (first + lane) * stride, size));
    }
  }
}

// The common strides get loops of their own, which vectorise.
GP_ELEMENTAL void gp_copy_row(void *to, int64_t to_stride, const void *from, int64_t stride,
                              int64_t count, int size) {
  const bool fills_vector = to_stride == 1 && count * size >= GP_VECTOR_BYTES;
  if (fills_vector && stride == 1 && count * size > 16 * GP_VECTOR_BYTES) {
    memcpy(to, from, (size_t)(count * size));
  } else if (fills_vector && stride == 1) {
    gp_copy_to_packed(to, from, 1, count, size);
  } else if (fills_vector && stride == 0) {
    const gp_bits element = gp_load_bits(from, 0, size);
    gp_copy_to_packed(to, &element, 0, count, size);
  } else if (fills_vector && stride == -1) {
    gp_copy_to_packed(to, from, -1, count, size);
  } else if (fills_vector && stride == 2 && size > 1) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
      gp_store_bits(to, i, size, gp_load_bits(from, 2 * i, size));
    }
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
      gp_store_bits(to, i * to_stride, size, gp_load_bits(from, i * stride, size));
    }
  }
}

// Into rows with no gaps, from such or from one element for each.
GP_ELEMENTAL void gp_copy_tiny_rows(gp_strided_rows to, gp_strided_rows from, int64_t rows,
                                    int width, int size) {
  if (from.across == 1) {
#pragma GCC unroll 4
    for (int64_t row = 0; row < rows; row++) {
      memcpy((char *)to.data + row * to.down * size,
             (const char *)from.data + row * from.down * size, (size_t)width * (size_t)size);
    }
    return;
  }
#pragma omp simd
  for (int64_t row = 0; row < rows; row++) {
    const gp_bits element = gp_load_bits(from.data, row, size);
    GP_ALWAYS_UNROLL
    for (int k = 0; k < width; k++) {
      gp_store_bits(to.data, row * width + k, size, element);
    }
  }
}

// Fills what follows the first `done` bytes with copies of them.
static inline void gp_repeat_bytes(char *bytes, int64_t done, int64_t total) {
  enum { CACHED = 4096 };
  for (int64_t piece = done; done < total; done += piece) {
    piece = done <= CACHED ? done : piece;
    memcpy(bytes + done, bytes, (size_t)gp_min(piece, total - done));
  }
}

GP_ELEMENTAL void gp_copy_rows(gp_strided_rows to, gp_strided_rows from, int64_t rows,
                               int64_t width, int size) {
  enum { SEED_ROWS = 16, ROWS_AHEAD = 32, LONG_ROW_BYTES = 16 * GP_VECTOR_BYTES };
  const bool is_packed = to.across == 1 && from.across == 1;
  if (is_packed && width * size >= GP_VECTOR_BYTES && width * size <= LONG_ROW_BYTES) {
    for (int64_t row = 0; row < rows; row++) {
      const char *source = (const char *)from.data + row * from.down * size;
      __builtin_prefetch(source + ROWS_AHEAD * from.down * size);
      __builtin_prefetch(source + (ROWS_AHEAD * from.down + width - 1) * size);
      gp_copy_to_packed((char *)to.data + row * to.down * size, source, 1, width, size);
    }
    return;
  }
  const bool spreads = from.across == 0 && from.down == 1 && to.down == width;
  if (width >= 2 && width <= 4 && to.across == 1 && (from.across == 1 || spreads)) {
    const int64_t copied = from.down == 0 && to.down == width ? gp_min(rows, SEED_ROWS) : rows;
    width == 2   ? gp_copy_tiny_rows(to, from, copied, 2, size)
    : width == 3 ? gp_copy_tiny_rows(to, from, copied, 3, size)
                 : gp_copy_tiny_rows(to, from, copied, 4, size);
    gp_repeat_bytes(to.data, copied * width * size, rows * width * size);
    return;
  }
  const bool goes_down = width < GP_SHORT_ROW && rows > width;
  const int64_t band = goes_down ? GP_BAND_ROWS : rows;
  const int64_t to_step = goes_down ? to.across : to.down,
                step = goes_down ? from.across : from.down;
  for (int64_t top = 0; top < rows; top += band) {
    const int64_t height = gp_min(band, rows - top);
    for (int64_t line = 0; line < (goes_down ? width : height); line++) {
      gp_copy_row((char *)to.data + (top * to.down + line * to_step) * size,
                  goes_down ? to.down : to.across,
                  (const char *)from.data + (top * from.down + line * step) * size,
                  goes_down ? from.down : from.across, goes_down ? height : width, size);
    }
  }
}

#endif
