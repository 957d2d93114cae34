// A sweep takes the fields several steps forward on the CPU, in one pass over memory.
//
// The grid is cut into tiles, which threads take in any order. A thread marches through its tile
// along z, and keeps the last few planes of each step and stage in rings that stay in its caches.
// Step t + 1 trails step t by the stencil's reach, along z and y. Each step also computes the
// margin around the tile that later steps read, so tiles never wait for each other, and since every
// cell goes through the same arithmetic, neither tiles nor depth change a bit of the result.
//
// Kernels find each row through a table, so they read and write the arrays themselves.
#ifndef GP_STENCIL_CPU_SWEEP_H
#define GP_STENCIL_CPU_SWEEP_H

#include "base/integer.h"
#include "stencil/cpu/rows.h"
#include "stencil/stencil.h"

enum { GP_SWEEP_MAX_DEPTH = 64 };

typedef struct gp_sweep_stage {
  const gp_stencil_op *ops;
  int op_count, line_count;
  int margins[3][2];
  gp_star star;
  gp_program tape; // All zeros if the ops are the body.
  const gp_scalar *scalars;
  gp_row_kernel *generated; // Or NULL.
} gp_sweep_stage;

// How a sweep gets a field's values after each step.
typedef enum gp_sweep_role {
  GP_ROLE_CONSTANT,
  GP_ROLE_SERIES,   // From further on in its array.
  GP_ROLE_COMPUTED, // Or as an output beyond the fields.
  GP_ROLE_COPIED,   // From the field that `copies` names, a step earlier.
  GP_ROLE_TRAILING, // The same, but it just reads that field's ring.
} gp_sweep_role;

typedef struct gp_tiling {
  int depth;        // Steps in a sweep.
  int64_t tile[3];  // Cells.
  int64_t batch[2]; // The planes and rows by which a step advances before the next takes its turn.
  int threads;
  bool streams;                       // Whether results are too large to be worth caching.
  bool has_far_arrays, has_far_rings; // Whether those overflow the second cache.
  unsigned char fetched[GP_STENCIL_MAX_FIELDS]; // The fields that are worth prefetching.
  int fetched_count;
  uint32_t crowded; // A bit for each field whose planes would evict each other, and go to rings.
  size_t thread_bytes;
} gp_tiling;

typedef struct gp_sweep {
  const gp_stencil_row_kernels *kernels;
  gp_stencil_axis axes[3];
  const gp_stencil_ends *ends;
  int field_count, output_count, value_count, stage_count;
  gp_stencil_field fields[GP_STENCIL_MAX_FIELDS], outputs[GP_STENCIL_MAX_FIELDS];
  int64_t step_strides[GP_STENCIL_MAX_FIELDS];
  unsigned char roles[GP_STENCIL_MAX_FIELDS];
  signed char copies[GP_STENCIL_MAX_FIELDS];
  unsigned char value_stages[GP_STENCIL_MAX_VALUES];
  uint32_t has_halo; // A bit for each field.
  uint32_t splats;   // As in gp_row_variant.
  bool is_in_place;  // Whether an output is one of the fields.
  gp_stencil_series inject, record;
  gp_stencil_field history; // Where the whole of `record.output` goes after the first step.
  bool streams_history;
  bool has_fixed_rows;
  bool has_fixed_rows_already; // Whether the outputs do, from an earlier pass.
  // The planes and rows at each end of the grid that the outputs leave out. None along x.
  int64_t skipped[3][2];
  gp_tiling tiling;
  char *scratch; // `thread_bytes` for each thread.
  gp_sweep_stage stages[GP_STENCIL_MAX_STAGES];
} gp_sweep;

// The outputs' cells along an axis, which the tiles cover.
static inline int64_t gp_sweep_extent(const gp_sweep *sweep, int axis) {
  const int64_t *skipped = sweep->skipped[axis];
  return sweep->axes[axis].extent - skipped[GP_LOW] - skipped[GP_HIGH];
}

static inline int64_t gp_sweep_tiles(const gp_sweep *sweep, const gp_tiling *tiling, int axis) {
  const int64_t extent = gp_sweep_extent(sweep, axis);
  return extent > 0 && extent <= tiling->tile[axis] ? 1 : gp_groups(extent, tiling->tile[axis]);
}

static inline int64_t gp_sweep_tile_count(const gp_sweep *sweep, const gp_tiling *tiling) {
  return gp_sweep_tiles(sweep, tiling, GP_Z) * gp_sweep_tiles(sweep, tiling, GP_Y) *
         gp_sweep_tiles(sweep, tiling, GP_X);
}

// Whether tiles compute cells beyond the ends of an axis, as images of those at its other end.
// Kernels that get whole rows have the other end at hand.
static inline bool gp_sweep_wraps(const gp_sweep *sweep, const gp_tiling *tiling, int axis) {
  const gp_stencil_axis *along = &sweep->axes[axis];
  return along->edges[GP_LOW].mode == GP_EDGE_PERIODIC &&
         (axis != GP_X || tiling->tile[axis] < along->extent);
}

// An axis with the boundaries of a field or a value. Only periodic ones apply to values.
static inline gp_stencil_axis gp_sweep_axis_of(const gp_sweep *sweep, int slot, int axis) {
  const gp_stencil_edge *edges =
      slot < sweep->field_count ? sweep->ends[slot][axis] : sweep->axes[axis].edges;
  return (gp_stencil_axis){sweep->axes[axis].extent, {edges[GP_LOW], edges[GP_HIGH]}};
}

// Whether rows are worth prefetching. With vectors of under a cache line, asking for them costs
// more than waiting for the last cache.
static inline bool gp_sweep_is_far(const gp_sweep *sweep, bool uses_arrays) {
  if (sweep->kernels->lanes * sweep->kernels->cell_bytes < GP_STENCIL_LINE) {
    return uses_arrays && sweep->tiling.streams;
  }
  return uses_arrays ? sweep->tiling.has_far_arrays : sweep->tiling.has_far_rings;
}

// How many steps to take in one sweep, when there are `steps` to take.
int gp_sweep_best_depth(const gp_sweep *sweep, int64_t steps, int threads);
// Sets `tiling` from the sweep's grid and roles. It suits any depth up to that one.
void gp_sweep_plan(gp_sweep *sweep, int depth, int threads);

// Runs a sweep of one step for some of its planes, on this thread, with `thread_bytes` of scratch.
void gp_sweep_planes(const gp_sweep *sweep, int64_t begin, int64_t end, char *scratch);

// Its arguments are a gp_sweep.
extern const gp_kernel gp_sweep_kernel;

#endif
