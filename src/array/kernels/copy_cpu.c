// Copies on the host.
#include "array/kernels/copy_kernels.h"
#include "array/kernels/strided_rows.h"
#include "platform/caches.h"
#include "platform/chunks.h"
#include "platform/parallel.h"

#include <string.h>

enum {
  TILE_ROWS = 128,
  TILE_ROW_BYTES = 512,
  TILE_PITCH = TILE_ROW_BYTES + GP_CACHE_LINE, // Spreads the buffer's rows over the cache's sets.
  STREAMING_BYTES = 8 << 20,                   // A result this large won't stay in the cache.
  MIN_STREAMED_RUN = 4096,
  UNTILED_COUNT = 2048,
  GRAIN = 1 << 15,
};

static inline bool is_large(const gp_copy_args *args) {
  return args->count * args->size >= STREAMING_BYTES;
}

// Much of both sides does, which a straight copy gains from.
static bool fits_cache(const gp_copy_args *args) {
  return 2 * args->count * args->size < gp_last_cache * 3 / 2;
}

// Like memcpy, but whole lines go past the cache, which saves reading each one first.
static inline void stream_bytes(char *to, const char *from, int64_t bytes) {
  int64_t done = gp_min((int64_t)(-(uintptr_t)to % GP_CACHE_LINE), bytes);
  if (done > 0) {
    memcpy(to, from, (size_t)done);
  }
  for (; done + GP_CACHE_LINE <= bytes; done += GP_CACHE_LINE) {
    GP_ALWAYS_UNROLL
    for (int k = 0; k < GP_CACHE_LINE; k += GP_VECTOR_BYTES) {
      gp_store_streaming(to + done + k, from + done + k);
    }
  }
  if (done < bytes) {
    memcpy(to + done, from + done, (size_t)(bytes - done));
  }
}

GP_ELEMENTAL void copy_rows(const gp_copy_args *args, gp_copy_place place, int64_t rows,
                            int64_t width, int size) {
  const int last = args->axes - 1, before = (int)gp_max(last - 1, 0);
  const gp_strided_rows to = {(char *)args->to + place.to * size, args->to_strides[before],
                              args->to_strides[last]};
  gp_strided_rows from = {(void *)&args->element, 0, 0};
  if (args->from != NULL) {
    from = (gp_strided_rows){(char *)args->from + place.from * size, args->from_strides[before],
                             args->from_strides[last]};
  }
  if (to.across != 1 || from.across != 1 || width * size < MIN_STREAMED_RUN || !is_large(args) ||
      fits_cache(args)) {
    gp_copy_rows(to, from, rows, width, size);
    return;
  }
  for (int64_t row = 0; row < rows; row++) {
    stream_bytes((char *)to.data + row * to.down * size,
                 (const char *)from.data + row * from.down * size, width * size);
  }
}

// Divides once for each matrix of the last two axes, so short rows stay cheap.
GP_ELEMENTAL void copy_range_sized(const gp_copy_args *args, int64_t begin, int64_t end, int size) {
  const int last = args->axes - 1;
  const int64_t width = args->extents[last];
  while (begin < end) {
    const int64_t count = last > 0 ? gp_min(width - begin % width, end - begin) : end - begin;
    const int64_t height = last > 0 ? args->extents[last - 1] : 1;
    const int64_t rows = last == 0 || count < width
                             ? 1
                             : gp_min(height - begin / width % height, (end - begin) / width);
    copy_rows(args, gp_copy_place_of(args, begin, args->axes), rows, count, size);
    begin += rows * count;
  }
}

static void copy_range(const void *data, int64_t begin, int64_t end) {
  const gp_copy_args *args = data;
  GP_WITH_SIZE(args->size, copy_range_sized, args, begin, end);
  if (is_large(args)) {
    gp_streaming_fence();
  }
}

static gp_status copy_strided(const void *data, int threads) {
  const gp_copy_args *args = data;
  gp_chunked_for(threads, args->count, copy_range, args);
  return GP_OK;
}

typedef uint64_t two_words __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint32_t four_words __attribute__((vector_size(16), aligned(1), may_alias));

// Turns a square of 16 bytes a side, whose lines are `pitch` bytes apart, into the tile's buffer.
GP_ELEMENTAL void turn_square(char *to, const char *from, int64_t pitch, int size) {
  if (size == 8) {
    const two_words a = *(const two_words *)from, b = *(const two_words *)(from + pitch);
    *(two_words *)to = (two_words){a[0], b[0]};
    *(two_words *)(to + TILE_PITCH) = (two_words){a[1], b[1]};
    return;
  }
  const four_words a = *(const four_words *)from, b = *(const four_words *)(from + pitch);
  const four_words c = *(const four_words *)(from + 2 * pitch);
  const four_words d = *(const four_words *)(from + 3 * pitch);
  const two_words ab[] = {(two_words)(four_words){a[0], b[0], a[1], b[1]},
                          (two_words)(four_words){a[2], b[2], a[3], b[3]}};
  const two_words cd[] = {(two_words)(four_words){c[0], d[0], c[1], d[1]},
                          (two_words)(four_words){c[2], d[2], c[3], d[3]}};
  GP_ALWAYS_UNROLL
  for (int row = 0; row < 4; row++) {
    *(two_words *)(to + row * TILE_PITCH) = (two_words){ab[row / 2][row % 2], cd[row / 2][row % 2]};
  }
}

GP_ELEMENTAL void load_tile(const gp_copy_args *args, gp_copy_tile tile, char *turned, int size) {
  const int64_t down = args->from_strides[args->axes - 2];
  const int64_t pitch = args->from_strides[args->axes - 1] * size;
  const char *from = (const char *)args->from + tile.corner.from * size;
  const bool has_squares = down == 1 && size > 1;
  const int square_rows = has_squares ? tile.rows / 4 * 4 : 0;
  const int square_columns = has_squares ? tile.columns / 4 * 4 : 0;
  for (int column = 0; column < square_columns; column += 4) {
    for (int row = 0; row < square_rows; row += 16 / size) {
      GP_ALWAYS_UNROLL
      for (int k = 0; k < 4; k += 16 / size) {
        turn_square(turned + row * TILE_PITCH + (column + k) * size,
                    from + (column + k) * pitch + row * size, pitch, size);
      }
    }
  }
  for (int column = 0; column < tile.columns; column++) {
    for (int row = column < square_columns ? square_rows : 0; row < tile.rows; row++) {
      gp_store_bits(turned + row * TILE_PITCH, column, size,
                    gp_load_bits(from + column * pitch, row * down, size));
    }
  }
}

// Fetches the part of a tile's source that is one row's share of it.
GP_ELEMENTAL void prefetch_share(const gp_copy_args *args, gp_copy_tile tile, int row, int size) {
  const int64_t across = args->from_strides[args->axes - 1] * size;
  const int column_bytes = TILE_ROWS * size;
  if (tile.rows < TILE_ROWS || tile.columns * size < TILE_ROW_BYTES ||
      args->from_strides[args->axes - 2] != 1) {
    return;
  }
  const char *from = (const char *)args->from + tile.corner.from * size;
  GP_ALWAYS_UNROLL
  for (unsigned k = 0; k < TILE_ROW_BYTES; k += GP_CACHE_LINE) {
    const unsigned byte = (unsigned)row * TILE_ROW_BYTES + k;
    __builtin_prefetch(from + byte / column_bytes * across + byte % column_bytes, 0, 2);
  }
}

// Reading the next tile meanwhile keeps memory busy in both directions.
GP_ELEMENTAL void store_tile(const gp_copy_args *args, gp_copy_tile tile, gp_copy_tile next,
                             const char *turned, int size) {
  const int64_t across = args->to_strides[args->axes - 1];
  for (int row = 0; row < tile.rows; row++, turned += TILE_PITCH) {
    char *to = (char *)args->to + (tile.corner.to + row * args->to_strides[args->axes - 2]) * size;
    if (across != 1) {
      for (int column = 0; column < tile.columns; column++) {
        gp_store_bits(to, column * across, size, gp_load_bits(turned, column, size));
      }
    } else if (is_large(args)) {
      prefetch_share(args, next, row, size);
      stream_bytes(to, turned, tile.columns * size);
    } else {
      memcpy(to, turned, (size_t)tile.columns * (size_t)size);
    }
  }
}

// Goes through a buffer, since rows a power of two apart would evict each other from the cache.
GP_ELEMENTAL void transpose_sized(const gp_copy_args *args, int64_t begin, int64_t end, int size) {
  _Alignas(GP_CACHE_LINE) char turned[TILE_ROWS * TILE_PITCH];
  gp_copy_tile next = gp_copy_tile_at(args, begin, TILE_ROWS, TILE_ROW_BYTES / size);
  for (int64_t index = begin; index < end; index++) {
    const gp_copy_tile tile = next;
    next = gp_copy_tile_at(args, gp_min(index + 1, end - 1), TILE_ROWS, TILE_ROW_BYTES / size);
    load_tile(args, tile, turned, size);
    store_tile(args, tile, next, turned, size);
  }
}

static void transpose_tiles(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const gp_copy_args args = *(const gp_copy_args *)data; // No store can alias a copy.
  GP_WITH_SIZE(args.size, transpose_sized, &args, begin, end);
  gp_streaming_fence();
}

static gp_status copy_transposed(const void *data, int threads) {
  gp_copy_args args = *(const gp_copy_args *)data;
  const int last = args.axes - 1;
  if (args.count <= UNTILED_COUNT) {
    return copy_strided(data, threads);
  }
  if (args.extents[last - 1] < GP_SHORT_ROW) { // With the axes swapped, the rows are short.
    gp_index *lists[] = {args.extents, args.to_strides, args.from_strides};
    for (int k = 0; k < 3; k++) {
      const gp_index of_last = lists[k][last];
      lists[k][last] = lists[k][last - 1];
      lists[k][last - 1] = of_last;
    }
    return copy_strided(&args, threads);
  }
  gp_parallel_for(gp_threads_for(threads, args.count, GRAIN),
                  gp_copy_tile_count(&args, TILE_ROWS, TILE_ROW_BYTES / args.size), transpose_tiles,
                  &args);
  return GP_OK;
}

const gp_kernel GP_ISA_NAME(gp_copy_strided_cpu) = {.name = "gp_copy_strided",
                                                    .run_host = copy_strided};
const gp_kernel GP_ISA_NAME(gp_copy_transposed_cpu) = {.name = "gp_copy_transposed",
                                                       .run_host = copy_transposed};
