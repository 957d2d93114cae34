// The CPU kernels: they compute or move rows of cells, and know nothing of tiles or boundaries.
#ifndef GP_STENCIL_ROWS_H
#define GP_STENCIL_ROWS_H

#include "runtime/isa.h"
#include "stencil/star.h"

enum {
  GP_STENCIL_BLOCK_VECTORS = 8, // Enough independent sums to keep two multiply-add units busy.
  GP_STENCIL_OVERRUN = GP_STENCIL_BLOCK_VECTORS * 64, // Bytes that a kernel may touch past a row.
};

// Rows that will soon be loaded from memory. A kernel prefetches one of each for a row of its own.
typedef struct gp_stencil_ahead {
  const char *rows[4];
  int count;
  int64_t pitch;          // Bytes.
  int64_t bytes_per_line; // To fetch for each cache line that is computed.
} gp_stencil_ahead;

// `rows` rows of `count` cells, `pitch` cells apart in every field.
typedef struct gp_stencil_rows {
  const gp_stencil_step *step;
  void **places; // For each op, the first cell of its tap or output, or else of any row.
  int64_t rows, pitch, count;
  void *registers; // For a tape.
  gp_stencil_ahead ahead;
} gp_stencil_rows;

// Rows with any strides, in cells.
typedef struct gp_stencil_patch {
  void *data;
  int64_t pitch, stride;
} gp_stencil_patch;

typedef void gp_stencil_move(const gp_stencil_patch *to, const gp_stencil_patch *from, int64_t rows,
                             int64_t count);

typedef struct gp_stencil_row_kernels {
  int cell_bytes, lanes;
  void (*compute_sums)(const gp_stencil_rows *rows);
  void (*compute_star)(const gp_star *star, const gp_stencil_rows *rows); // Omits `copy`.
  gp_stencil_move *copy, *negate, *add;
  gp_stencil_move *stream; // A copy that bypasses the caches. Call `fence` before others read it.
  void (*fence)(void);
  void (*fill)(const gp_stencil_patch *to, double value, int64_t rows, int64_t count);
} gp_stencil_row_kernels;

typedef struct gp_stencil_cpu_kernels {
  const gp_stencil_row_kernels *f32, *f64;
} gp_stencil_cpu_kernels;

GP_DECLARE_PER_ISA(gp_stencil_cpu_kernels, gp_stencil_cpu);

#endif
