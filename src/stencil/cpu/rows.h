// The CPU's precompiled kernels: they compute or move runs of cells, and know nothing of tiles.
#ifndef GP_STENCIL_CPU_ROWS_H
#define GP_STENCIL_CPU_ROWS_H

#include "platform/isa.h"
#include "stencil/boundary.h"
#include "stencil/cpu/generated_rows.h"
#include "stencil/cpu/star.h"

enum { GP_STENCIL_LINE = 64 }; // Bytes of a cache line, and of the widest vector.

// A run of cells for the accumulator machine.
typedef struct gp_stencil_sums {
  const gp_stencil_op *ops;
  int op_count;
  const gp_star *star;
  void *const *places; // For each op, the first cell of its tap or target.
  // At least a vector. The last may overlap the one before, which is then computed twice.
  int64_t count;
  const char *ahead; // As in gp_stencil_rows.
  int64_t ahead_step;
  bool streams; // Only if the targets are aligned and the vectors whole.
} gp_stencil_sums;

// A job for a star with one of the usual endings, whose fields all have whole rows.
typedef struct gp_star_rows {
  const gp_stencil_rows *job;
  const gp_star *star;
  int op_count;
  gp_stencil_axis axis; // The star's field's, along x. It has at least GP_STAR_SHORTEST_ROW bytes.
} gp_star_rows;

enum { GP_STAR_SHORTEST_ROW = 4 * GP_STENCIL_LINE };

typedef struct gp_stencil_row_kernels {
  int cell_bytes, lanes;
  void (*compute_sums)(const gp_stencil_sums *job);
  void (*compute_star)(const gp_star_rows *rows); // It leaves out the fixed cells' copies.
  // Strides are in cells.
  void (*copy)(void *to, int64_t to_stride, const void *from, int64_t from_stride, int64_t count);
  // Copies the same few cells of so many rows.
  void (*copy_columns)(char *const *to, char *const *from, int64_t from_stride, int64_t rows,
                       int64_t begin, int64_t end);
  // A copy that bypasses the caches. Call `fence` before other threads read it.
  void (*stream)(void *to, const void *from, int64_t count);
  void (*fence)(void);
  // Fills cells with what `source` makes of those at `from`. Its index is ignored.
  void (*derive)(void *to, const void *from, const gp_stencil_source *source, int64_t count);
  // Gives the cells `begin` to `end - 1` of a row, whose ghosts are the axis's. Both pointers are
  // to cell 0.
  void (*pad)(void *to, const void *row, const gp_stencil_axis *axis, int64_t begin, int64_t end);
} gp_stencil_row_kernels;

typedef struct gp_stencil_cpu_kernels {
  const gp_stencil_row_kernels *f32, *f64;
} gp_stencil_cpu_kernels;

GP_DECLARE_PER_ISA(gp_stencil_cpu_kernels, gp_stencil_cpu);

#endif
