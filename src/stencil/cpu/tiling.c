// Chooses the tiles and the depth of a sweep. Times are in ops on one cell.
#include "platform/caches.h"
#include "platform/parallel.h"
#include "stencil/cpu/tile.h"

enum {
  SHORTEST_ROW = 512, // Cells.
  WAYS = 8,           // Of a second cache, at least.
  FEW_STATES = 4,
  MAX_TILE_ROWS = 1 << 15, // Which keeps the tables small.
  GRAIN = 1 << 12,         // The cells of a light body that pay for waking a thread.
  LIGHT_BODY = 64,
  PASS_COST = 1 << 14, // Four times that where threads must meet.
  MEMORY_COST = 12,    // Of moving a cell to or from memory.
  LAST_CACHE_COST = 3,
};

// What the choice depends on, besides the grid.
typedef struct workload {
  int64_t cells, ops;
  int64_t states, coefficients, arrays; // Those that don't broadcast.
} workload;

static int64_t reach_along(const gp_sweep *sweep, int axis) {
  return gp_stencil_reach(&sweep->axes[axis]);
}

static int64_t extent_along(const gp_sweep *sweep, int axis) {
  return sweep->axes[axis].extent;
}

// Whether the body reads about as many planes of a volume as a set of the cache holds.
static bool is_wide(const gp_sweep *sweep) {
  return 2 * reach_along(sweep, GP_Z) >= WAYS - 2 && extent_along(sweep, GP_Y) > 1;
}

// False for a field that broadcasts, which stays cached, or whose rows have gaps.
static bool has_full_rows(const gp_sweep *sweep, int field) {
  const int64_t *strides = sweep->fields[field].strides;
  return strides[GP_X] == 1 && (strides[GP_Y] != 0 || extent_along(sweep, GP_Y) == 1) &&
         (strides[GP_Z] != 0 || extent_along(sweep, GP_Z) == 1);
}

static workload workload_of(const gp_sweep *sweep) {
  workload work = {.cells = extent_along(sweep, GP_Z) * extent_along(sweep, GP_Y) *
                            extent_along(sweep, GP_X)};
  for (int i = 0; i < sweep->stage_count; i++) {
    work.ops += sweep->stages[i].op_count + sweep->stages[i].tape.length / 2;
  }
  for (int field = 0; field < sweep->field_count; field++) {
    const bool is_state = field < sweep->output_count;
    work.states += is_state && sweep->roles[field] != GP_ROLE_TRAILING;
    work.coefficients += !is_state && has_full_rows(sweep, field);
    work.arrays += is_state || has_full_rows(sweep, field);
  }
  work.arrays += sweep->output_count;
  return work;
}

// The planes that stay cached from one step or stage to the next.
static int64_t cached_planes(const gp_sweep *sweep, const workload *work, int depth,
                             int64_t batch) {
  const int64_t reach = reach_along(sweep, GP_Z);
  const int64_t of_state = (depth > 1 ? 2 * depth : 2) * reach + gp_min(depth, 3) * batch;
  return work->states * of_state + work->coefficients * ((depth - 1) * reach + batch) +
         (int64_t)sweep->value_count * depth * (reach + batch);
}

// What a thread's share of the caches holds, with room to spare for what streams through.
static int64_t cache_budget(const gp_tiling *tiling) {
  return gp_max(gp_min(gp_last_cache / (2 * tiling->threads), 14 * gp_second_cache),
                gp_second_cache);
}

// The most bytes of a tile's row. Long ones suit the processor's prefetching.
static int64_t longest_row(bool is_line) {
  return is_line ? gp_second_cache / 8 : gp_first_cache / 2;
}

// Of the rows that a step reads and writes in its turn, in a plane.
static int64_t batch_bytes(void) {
  return gp_min(3 * gp_first_cache, gp_second_cache / 4);
}

// Of one array's, in a volume.
static int64_t strip_bytes(void) {
  return gp_second_cache / 8;
}

// Makes even tiles of at most `limit` cells, or a little more to keep rows in whole cache lines.
static void cut(const gp_sweep *sweep, gp_tiling *tiling, int axis, int64_t limit) {
  const int64_t extent = gp_sweep_extent(sweep, axis);
  const int64_t unit = axis == GP_X ? GP_STENCIL_LINE / sweep->kernels->cell_bytes : 1;
  const int64_t even = limit >= extent ? extent : gp_groups(extent, gp_groups(extent, limit));
  tiling->tile[axis] = gp_min(gp_round_up(even, unit), extent);
}

// Cuts whichever axis repeats least work, until the threads get equal shares.
static void share_among_threads(const gp_sweep *sweep, gp_tiling *tiling) {
  int64_t *tile = tiling->tile;
  for (;;) {
    const int64_t tiles = gp_sweep_tile_count(sweep, tiling);
    const bool prefers_z =
        tile[GP_Z] * (reach_along(sweep, GP_Y) + 1) >= tile[GP_Y] * (reach_along(sweep, GP_Z) + 1);
    const bool is_row = tile[GP_Z] * tile[GP_Y] == 1;
    if (tiles % tiling->threads == 0 || tiles >= 8 * tiling->threads ||
        (is_row && tile[GP_X] < 2 * SHORTEST_ROW)) {
      return;
    }
    const int axis = is_row ? GP_X : tile[GP_Y] == 1 || (prefers_z && tile[GP_Z] > 1) ? GP_Z : GP_Y;
    cut(sweep, tiling, axis, tile[axis] - (is_row ? GP_STENCIL_LINE : 1));
  }
}

static int64_t ring_bytes(const gp_sweep *sweep, const workload *work, const gp_tiling *tiling) {
  const int64_t rows = gp_min(tiling->tile[GP_Y] + tiling->depth * reach_along(sweep, GP_Y),
                              extent_along(sweep, GP_Y));
  const int64_t planes = gp_min(cached_planes(sweep, work, tiling->depth, tiling->batch[GP_Z]),
                                2 * work->arrays * tiling->tile[GP_Z]);
  return planes * rows * tiling->tile[GP_X] * sweep->kernels->cell_bytes;
}

static gp_tiling tiling_for(const gp_sweep *sweep, const workload *work, int depth, int threads) {
  const int cell_bytes = sweep->kernels->cell_bytes;
  const int64_t bytes = work->cells * work->arrays * cell_bytes;
  // Light bodies all share a grid alike, or else its halves would travel between the cores.
  const int64_t weight = gp_min(gp_max(depth * work->ops / LIGHT_BODY, 1), GRAIN);
  gp_tiling tiling = {.depth = depth,
                      .threads = gp_threads_for(threads, work->cells * weight, GRAIN),
                      .streams = bytes > gp_last_cache / 4 * 3};
  const bool is_line = work->cells == extent_along(sweep, GP_X);
  cut(sweep, &tiling, GP_X, longest_row(is_line) / cell_bytes);
  const int64_t row_bytes = tiling.tile[GP_X] * cell_bytes;
  const int64_t rows = gp_max(batch_bytes() / (row_bytes * (work->arrays + sweep->value_count)), 1);
  tiling.batch[GP_Z] = extent_along(sweep, GP_Y) > 1 ? 1 : rows;
  const int64_t fitting =
      cache_budget(&tiling) / (gp_max(cached_planes(sweep, work, depth, 1), 1) * row_bytes);
  cut(sweep, &tiling, GP_Y,
      gp_min(gp_max(fitting - depth * reach_along(sweep, GP_Y), 8), MAX_TILE_ROWS / 8));
  cut(sweep, &tiling, GP_Z, MAX_TILE_ROWS / tiling.tile[GP_Y]);
  share_among_threads(sweep, &tiling);
  tiling.batch[GP_Y] = tiling.tile[GP_Y] + 2 * depth * reach_along(sweep, GP_Y);
  tiling.has_far_arrays = bytes > 2 * tiling.threads * gp_second_cache;
  tiling.has_far_rings = ring_bytes(sweep, work, &tiling) > gp_second_cache;
  // Strips of two planes, which share their neighbours while those are in the second cache. A wide
  // body's don't fit anyway, and long runs suit the processor's prefetching.
  const int64_t strip = gp_max(strip_bytes() / row_bytes, 16);
  const int64_t around =
      (2 + 2 * reach_along(sweep, GP_Z)) * (strip + 2 * reach_along(sweep, GP_Y));
  const bool fits = !is_wide(sweep) && around * row_bytes <= gp_second_cache / 8 * 7;
  const bool has_star_kernel =
      sweep->stage_count == 1 && sweep->stages->star.ending != GP_STAR_OTHER;
  if (tiling.has_far_rings && depth > 1 && extent_along(sweep, GP_Y) > 1 &&
      work->states <= FEW_STATES && (fits || has_star_kernel)) {
    tiling.batch[GP_Z] = 2;
    tiling.batch[GP_Y] = fits ? strip : tiling.batch[GP_Y];
  }
  return tiling;
}

// A wide body reads each row so often that aligned copies, in cache sets of their own, pay. In a
// single step they do only if all its planes would fall in one set.
static bool is_crowded(const gp_sweep *sweep, int field, int depth) {
  const int64_t plane_bytes = sweep->fields[field].strides[GP_Z] * sweep->kernels->cell_bytes;
  return (sweep->has_halo >> field & 1) && is_wide(sweep) &&
         (depth > 1 || plane_bytes % gp_max(gp_second_cache / WAYS, 1) == 0);
}

void gp_sweep_plan(gp_sweep *sweep, int depth, int threads) {
  const workload work = workload_of(sweep);
  gp_tiling *tiling = &sweep->tiling;
  *tiling = tiling_for(sweep, &work, depth, threads);
  for (int field = 0; field < sweep->field_count && tiling->streams; field++) {
    if (has_full_rows(sweep, field)) {
      tiling->fetched[tiling->fetched_count++] = (unsigned char)field;
      tiling->crowded |= (uint32_t)is_crowded(sweep, field, depth) << field;
    }
  }
  tiling->thread_bytes = gp_tile_bytes(sweep, tiling);
}

// The cells that are computed for each cell of the grid, so many steps before the last.
static double repetition(const gp_sweep *sweep, const gp_tiling *tiling, double steps) {
  double factor = 1;
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    const int64_t seams =
        gp_sweep_tiles(sweep, tiling, axis) - !gp_sweep_wraps(sweep, tiling, axis);
    factor *= 1 + 2 * steps * (double)(seams * reach_along(sweep, axis)) /
                      (double)extent_along(sweep, axis);
  }
  return factor;
}

// The time of one step.
static double step_cost(const gp_sweep *sweep, const workload *work, const gp_tiling *tiling) {
  const double far_rings = tiling->has_far_rings ? 1.5 * LAST_CACHE_COST * (double)work->states : 0;
  const double computing =
      ((double)work->ops + far_rings) * repetition(sweep, tiling, (tiling->depth - 1) / 2.0);
  const double move = tiling->streams          ? MEMORY_COST
                      : tiling->has_far_arrays ? LAST_CACHE_COST
                                               : 0.5;
  const double moving =
      move * (double)work->arrays * repetition(sweep, tiling, tiling->depth / 2.0);
  const int sharers =
      tiling->has_far_rings && !tiling->streams ? 1 : tiling->depth; // Of each move.
  return (computing + moving / sharers) * (double)work->cells / tiling->threads +
         (tiling->threads > 1 ? 4.0 : 1.0) * PASS_COST / tiling->depth;
}

int gp_sweep_best_depth(const gp_sweep *sweep, int64_t steps, int threads) {
  const workload work = workload_of(sweep);
  int best = 1;
  double least = INFINITY;
  for (int depth = 1; depth <= gp_min(steps, GP_SWEEP_MAX_DEPTH);
       depth += (int)gp_max(depth / 3, 1)) {
    const gp_tiling tiling = tiling_for(sweep, &work, depth, threads);
    const double cost = step_cost(sweep, &work, &tiling);
    if (cost > 1.5 * least ||
        (depth > 1 && ring_bytes(sweep, &work, &tiling) > 2 * cache_budget(&tiling))) {
      break;
    }
    if (cost < 0.98 * least) { // The model is too rough to go deeper for less.
      best = depth;
      least = cost;
    }
  }
  return best;
}
