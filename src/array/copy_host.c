// Copies on the host. Memory sets their speed, so one build serves every instruction set.
#include "array/copy_kernels.h"
#include "runtime/chunks.h"
#include "runtime/integer.h"
#include "runtime/parallel.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
  CACHE_LINE = 64,
  TILE_ROWS = 64,
  TILE_ROW_BYTES = 256,
  STREAMING_BYTES = 8 << 20, // A result this large won't stay in the cache.
  GRAIN = 1 << 15,
};

GP_ELEMENTAL void fill_run(char *to, int64_t stride, gp_bits element, int64_t count, int size) {
  int64_t i = 0;
  if (stride == 1) {
    for (; i + CACHE_LINE / size <= count; i += CACHE_LINE / size) {
      for (int k = 0; k < CACHE_LINE / size; k++) {
        gp_store_bits(to, i + k, size, element);
      }
    }
  }
  for (; i < count; i++) {
    gp_store_bits(to, i * stride, size, element);
  }
}

// Copies `count` elements along the last axis.
GP_ELEMENTAL void copy_run(const gp_copy_args *args, gp_copy_place place, int64_t count, int size) {
  const int64_t to_stride = args->to_strides[args->axes - 1];
  const int64_t from_stride = args->from_strides[args->axes - 1];
  char *to = (char *)args->to + place.to * size;
  if (args->from == NULL) {
    fill_run(to, to_stride, args->element, count, size);
    return;
  }
  const char *from = (const char *)args->from + place.from * size;
  if (from_stride == 0) {
    fill_run(to, to_stride, gp_load_bits(from, 0, size), count, size);
  } else if (to_stride == 1 && from_stride == 1 && count > 8) {
    memcpy(to, from, (size_t)(count * size));
  } else {
    for (int64_t i = 0; i < count; i++) {
      gp_store_bits(to, i * to_stride, size, gp_load_bits(from, i * from_stride, size));
    }
  }
}

// Divides once for each matrix of the last two axes, so short rows stay cheap.
GP_ELEMENTAL void copy_range_sized(const gp_copy_args *args, int64_t begin, int64_t end, int size) {
  const int last = args->axes - 1;
  const int64_t width = args->extents[last];
  const int64_t height = last > 0 ? args->extents[last - 1] : 1;
  const gp_copy_place down = {last > 0 ? args->to_strides[last - 1] : 0,
                              last > 0 ? args->from_strides[last - 1] : 0};
  while (begin < end) {
    gp_copy_place place = gp_copy_place_of(args, begin, args->axes);
    const int64_t column = begin % width;
    const int64_t rows = column > 0 ? 1 : height - begin / width % height;
    for (int64_t row = 0; row < rows && begin < end; row++) {
      const int64_t count = gp_min(width - column, end - begin);
      copy_run(args, place, count, size);
      begin += count;
      place.to += down.to;
      place.from += down.from;
    }
  }
}

static void copy_range(const void *data, int64_t begin, int64_t end) {
  const gp_copy_args *args = data;
  GP_WITH_SIZE(args->size, copy_range_sized, args, begin, end);
}

static gp_status copy_strided(const void *data, int threads) {
  const gp_copy_args *args = data;
  gp_chunked_for(threads, args->count, copy_range, args);
  return GP_OK;
}

// Writes whole cache lines past the cache, which saves reading each one first.
static inline void stream_row(char *to, const char *from) {
#ifdef __SSE2__
  if ((uintptr_t)to % CACHE_LINE == 0) {
    for (int i = 0; i < TILE_ROW_BYTES / 16; i++) {
      _mm_stream_si128((__m128i *)to + i, _mm_load_si128((const __m128i *)from + i));
    }
    return;
  }
#endif
  memcpy(to, from, TILE_ROW_BYTES);
}

// Goes through a buffer, since rows a power of two apart would evict each other from the cache.
GP_ELEMENTAL void transpose_tile(const gp_copy_args *args, int64_t index, int size) {
  _Alignas(CACHE_LINE) char turned[TILE_ROWS][TILE_ROW_BYTES];
  const int last = args->axes - 1;
  const gp_copy_tile tile = gp_copy_tile_at(args, index, TILE_ROWS, TILE_ROW_BYTES / size);
  const int64_t from_down = args->from_strides[last - 1];
  const int64_t to_across = args->to_strides[last];

  for (int column = 0; column < tile.columns; column++) {
    const char *from =
        (const char *)args->from + (tile.corner.from + column * args->from_strides[last]) * size;
    for (int row = 0; row < tile.rows; row++) {
      gp_store_bits(turned[row], column, size, gp_load_bits(from, row * from_down, size));
    }
  }
  const bool streams =
      tile.columns * size == TILE_ROW_BYTES && args->count * size >= STREAMING_BYTES;
  for (int row = 0; row < tile.rows; row++) {
    char *to = (char *)args->to + (tile.corner.to + row * args->to_strides[last - 1]) * size;
    if (to_across != 1) {
      for (int column = 0; column < tile.columns; column++) {
        gp_store_bits(to, column * to_across, size, gp_load_bits(turned[row], column, size));
      }
    } else if (streams) {
      stream_row(to, turned[row]);
    } else {
      memcpy(to, turned[row], (size_t)tile.columns * (size_t)size);
    }
  }
}

static void transpose_tiles(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const gp_copy_args *args = data;
  for (int64_t index = begin; index < end; index++) {
    GP_WITH_SIZE(args->size, transpose_tile, args, index);
  }
#ifdef __SSE2__
  _mm_sfence();
#endif
}

static gp_status copy_transposed(const void *data, int threads) {
  gp_copy_args args = *(const gp_copy_args *)data;
  gp_parallel_for(gp_threads_for(threads, args.count, GRAIN),
                  gp_copy_tile_count(&args, TILE_ROWS, TILE_ROW_BYTES / args.size), transpose_tiles,
                  &args);
  return GP_OK;
}

const gp_kernel gp_copy_strided_host = {.name = "gp_copy_strided", .run_host = copy_strided};
const gp_kernel gp_copy_transposed_host = {.name = "gp_copy_transposed",
                                           .run_host = copy_transposed};
