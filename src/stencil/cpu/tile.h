// One thread's tile of a sweep. A level is a number of steps into the sweep.
#ifndef GP_STENCIL_CPU_TILE_H
#define GP_STENCIL_CPU_TILE_H

#include "stencil/cpu/sweep.h"

typedef struct gp_interval {
  int64_t begin, end;
} gp_interval;

// Along a periodic axis its cells may lie outside the grid, and stand for their images in it.
typedef struct gp_block {
  gp_interval along[3];
} gp_block;

typedef struct gp_tile {
  const gp_sweep *sweep;
  const gp_tiling *tiling;
  gp_block own;          // Its cells of the outputs.
  gp_interval limits[3]; // Of the cells that any level computes.
  int reach[3];
  int64_t origin[3]; // The first row of the tables, and the first cell of the rings' rows.
  int64_t plane;     // The entries of a table for each plane.
  int64_t row_bytes; // In the rings.
  // A bit for each field that is copied to a ring, for each output that is copied from one, and
  // for each field whose rows beyond the grid must be worked out.
  uint32_t loaded, stored, derived;
  int slots;
  gp_row_table *tables; // For each level and slot. Those of the last level are the outputs'.
  char *ghost_rows;     // For the derived rows of one call of a kernel.
  char *workspace;      // The interpreter's.
  char *scratch;
  size_t used; // Of the scratch memory.
} gp_tile;

static inline int64_t gp_interval_size(gp_interval interval) {
  return interval.end - interval.begin;
}

static inline gp_interval gp_intersect(gp_interval a, gp_interval b) {
  return (gp_interval){gp_max(a.begin, b.begin), gp_min(a.end, b.end)};
}

static inline bool gp_interval_has(gp_interval interval, int64_t index) {
  return interval.begin <= index && index < interval.end;
}

// The image of a cell in a grid that repeats.
static inline int64_t gp_image_of(int64_t index, int64_t extent) {
  return index >= 0 && index < extent ? index : (index % extent + extent) % extent;
}

// The cells along an axis that a level computes or loads.
static inline gp_interval gp_tile_span(const gp_tile *tile, int level, int axis) {
  const int64_t margin = (int64_t)(tile->tiling->depth - level) * tile->reach[axis];
  const gp_interval own = tile->own.along[axis];
  return gp_intersect((gp_interval){own.begin - margin, own.end + margin}, tile->limits[axis]);
}

// The block's cells along an axis that no fixed boundary holds.
static inline gp_interval gp_free_cells(const gp_sweep *sweep, const gp_block *block, int axis) {
  const gp_stencil_axis *along = &sweep->axes[axis];
  const gp_interval all = block->along[axis];
  const int low = gp_stencil_band(along, GP_LOW), high = gp_stencil_band(along, GP_HIGH);
  const int64_t begin = low > 0 ? gp_min(gp_max(all.begin, low), all.end) : all.begin;
  return (gp_interval){begin,
                       high > 0 ? gp_max(gp_min(all.end, along->extent - high), begin) : all.end};
}

// Without the margins, which belong to other tiles.
static inline gp_block gp_tile_own_part(const gp_tile *tile, const gp_block *block) {
  const gp_interval *along = block->along, *own = tile->own.along;
  return (gp_block){{gp_intersect(along[GP_Z], own[GP_Z]), gp_intersect(along[GP_Y], own[GP_Y]),
                     gp_intersect(along[GP_X], own[GP_X])}};
}

static inline gp_row_table *gp_tile_tables(const gp_tile *tile, int level) {
  return tile->tables + (int64_t)level * tile->slots;
}

static inline int64_t gp_tile_entry(const gp_tile *tile, int64_t z, int64_t y) {
  return (z - tile->origin[GP_Z]) * tile->plane + y - tile->origin[GP_Y];
}

static inline char *gp_tile_cell(const gp_tile *tile, int level, int slot, int64_t entry,
                                 int64_t x) {
  return gp_tile_tables(tile, level)[slot][entry] + x * tile->sweep->kernels->cell_bytes;
}

// tables.c

// Places a tile of at most the tiling's size, divides its scratch memory and fills its tables.
void gp_tile_open(gp_tile *tile, const gp_sweep *sweep, const gp_block *own, char *scratch);
size_t gp_tile_bytes(const gp_sweep *sweep, const gp_tiling *tiling);
// The fields whose rows the kernels can't read in their arrays.
uint32_t gp_sweep_strided_fields(const gp_sweep *sweep);
// Makes the rows beyond the grid that the stage reads, where they aren't rows of the grid as it is.
void gp_tile_derive_rows(const gp_tile *tile, int level, const gp_sweep_stage *stage,
                         const gp_block *block);

// transfer.c

// Brings the fields that the level needs from their arrays to its rings.
void gp_tile_load(const gp_tile *tile, int level, const gp_block *block);
// Gives the level what no kernel does: the outputs that are copies, and rows that are fixed.
// `free` has the block's other rows, which a kernel has copied already for the output `written`.
void gp_tile_copy_unchanged(const gp_tile *tile, int level, const gp_block *block,
                            const gp_block *free, int written);
// Writes what the level has for the history, and for the outputs that have rings.
void gp_tile_store(const gp_tile *tile, int level, const gp_block *block);
// Sets the job's share of the rows to prefetch.
void gp_tile_look_ahead(const gp_tile *tile, int level, const gp_sweep_stage *stage,
                        const gp_block *block, gp_stencil_rows *job);

// probes.c

// Adds the sources, and then records the receivers.
void gp_tile_probe(const gp_tile *tile, int level, const gp_block *block);
// The same for a step of a whole line, which needs no tile.
void gp_probe_line(const gp_sweep *sweep, char *const *outputs);

// interpret.c

bool gp_star_outruns_generated_code(const gp_tile *tile, const gp_sweep_stage *stage,
                                    const gp_stencil_rows *job);
size_t gp_interpreter_bytes(const gp_sweep *sweep);
// Gives whether it has written the job's trails.
bool gp_interpret_rows(const gp_tile *tile, const gp_sweep_stage *stage,
                       const gp_stencil_rows *job);

#endif
