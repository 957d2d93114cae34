// The march through a tile: which rows of which stage and level are made when.
#include "platform/parallel.h"
#include "stencil/cpu/tile.h"

static bool is_empty(const gp_block *block) {
  return block->along[GP_Z].begin >= block->along[GP_Z].end ||
         block->along[GP_Y].begin >= block->along[GP_Y].end;
}

// The output that takes the last values of the field that the body starts with, or -1.
static int trailing_output(const gp_sweep *sweep) {
  for (int k = 0; k < sweep->output_count; k++) {
    if (sweep->roles[k] == GP_ROLE_TRAILING &&
        (int)sweep->copies[k] == (int)sweep->stages->ops->slot) {
      return k;
    }
  }
  return -1;
}

// Gives the trailing output if the kernel has written that too, and else -1.
static int run_kernel(const gp_tile *tile, int level, const gp_sweep_stage *stage,
                      const gp_block *block) {
  const gp_sweep *sweep = tile->sweep;
  const gp_interval *along = block->along;
  const bool gives_outputs = stage == sweep->stages, is_last = level == tile->tiling->depth;
  gp_stencil_rows job = {
      .sources = gp_tile_tables(tile, level - 1),
      .targets = gp_tile_tables(tile, gives_outputs ? level : level - 1),
      .first = gp_tile_entry(tile, along[GP_Z].begin, along[GP_Y].begin),
      .count = gp_interval_size(along[tile->plane == 1 ? GP_Z : GP_Y]),
      .planes = tile->plane == 1 ? 1 : gp_interval_size(along[GP_Z]),
      .plane = tile->plane,
      .begin = along[GP_X].begin,
      .end = along[GP_X].end,
      .extent = sweep->axes[GP_X].extent,
      .has_ends = !gp_sweep_wraps(sweep, tile->tiling, GP_X),
      .is_in_place = gives_outputs && (is_last ? sweep->is_in_place : level > 1),
      .streams = gives_outputs && is_last && tile->tiling->streams && tile->stored == 0 &&
                 !sweep->is_in_place,
      .is_far = gp_sweep_is_far(sweep, level == 1 || is_last),
      .weights = {stage->tape.output_count > 0 ? (const void *)stage->tape.constants : stage->ops,
                  stage->scalars},
      .ahead = tile->scratch,
      .ahead_plane = 0,
      .ahead_pitch = 0,
      .ahead_step = 0,
      .trails = NULL}; // With any left out, gcc would clear the whole, slowly.
  if (tile->tiling->streams) {
    gp_tile_look_ahead(tile, level, stage, block, &job);
  }
  const int trailing = job.streams && level > 1 ? trailing_output(sweep) : -1;
  job.trails = trailing >= 0 ? job.targets[trailing] : NULL;
  if (tile->derived != 0) {
    gp_tile_derive_rows(tile, level - 1, stage, block);
  }
  bool has_trailed = false;
  if (stage->generated != NULL && !gp_star_outruns_generated_code(tile, stage, &job)) {
    stage->generated(&job);
  } else {
    has_trailed = gp_interpret_rows(tile, stage, &job);
  }
  return has_trailed ? trailing : -1;
}

static int run_stage(const gp_tile *tile, int level, const gp_sweep_stage *stage,
                     const gp_block *block) {
  const gp_interval planes = block->along[GP_Z];
  const int64_t together = tile->tiling->batch[GP_Z];
  if (is_empty(block)) {
    return -1;
  }
  if (tile->plane == 1 || gp_interval_size(planes) <= together) {
    return run_kernel(tile, level, stage, block);
  }
  gp_block part = *block;
  int written = -1;
  for (int64_t z = planes.begin; z < planes.end; z += together) {
    part.along[GP_Z] = (gp_interval){z, gp_min(z + together, planes.end)};
    written = run_kernel(tile, level, stage, &part);
  }
  return written;
}

// A stage's values run ahead of the outputs by its margin, and so start with more than a batch.
static gp_interval ahead_of(const gp_tile *tile, int level, const gp_sweep_stage *stage,
                            const gp_block *block, int axis) {
  const bool is_periodic = tile->sweep->axes[GP_X].edges[GP_LOW].mode == GP_EDGE_PERIODIC;
  if (axis == GP_X && is_periodic && !gp_sweep_wraps(tile->sweep, tile->tiling, GP_X)) {
    return tile->limits[GP_X];
  }
  const gp_interval *along = &block->along[axis];
  const int *margins = stage->margins[axis];
  const bool is_first = along->begin == gp_tile_span(tile, level, axis).begin;
  return (gp_interval){along->begin + (is_first ? -margins[GP_LOW] : margins[GP_HIGH]),
                       along->end + margins[GP_HIGH]};
}

static void take_step(const gp_tile *tile, int level, const gp_block *block) {
  const gp_sweep *sweep = tile->sweep;
  for (int i = sweep->stage_count - 1; i > 0; i--) {
    const gp_sweep_stage *stage = &sweep->stages[i];
    const gp_block ahead = {{ahead_of(tile, level, stage, block, GP_Z),
                             ahead_of(tile, level, stage, block, GP_Y),
                             ahead_of(tile, level, stage, block, GP_X)}};
    run_stage(tile, level, stage, &ahead);
  }
  const gp_block free = {{gp_free_cells(sweep, block, GP_Z), gp_free_cells(sweep, block, GP_Y),
                          gp_tile_span(tile, level, GP_X)}};
  const int written = run_stage(tile, level, sweep->stages, &free);
  gp_tile_copy_unchanged(tile, level, block, &free, written);
  if (sweep->inject.count > 0 || sweep->record.count > 0) {
    gp_tile_probe(tile, level, block);
  }
  if (tile->stored != 0 || sweep->history.data != NULL) {
    gp_tile_store(tile, level, block);
  }
}

// The batch that a level works on along an axis, while level 0 is at `front`.
static gp_interval batch_of(const gp_tile *tile, int level, int axis, int64_t front) {
  const int64_t begin = front - (int64_t)level * tile->reach[axis];
  return (gp_interval){begin, begin + tile->tiling->batch[axis]};
}

static void advance_levels(const gp_tile *tile, int64_t front_z, int64_t front_y) {
  for (int level = 0; level <= tile->tiling->depth; level++) {
    const gp_block block = {
        {gp_intersect(batch_of(tile, level, GP_Z, front_z), gp_tile_span(tile, level, GP_Z)),
         gp_intersect(batch_of(tile, level, GP_Y, front_y), gp_tile_span(tile, level, GP_Y)),
         gp_tile_span(tile, level, GP_X)}};
    if (level > 0 && !is_empty(&block)) {
      take_step(tile, level, &block);
    }
    if (tile->loaded != 0 && level < tile->tiling->depth) {
      gp_tile_load(tile, level, &block);
    }
  }
}

static void march(const gp_tile *tile) {
  const gp_tiling *tiling = tile->tiling;
  const gp_interval *own = tile->own.along;
  for (int64_t z = gp_tile_span(tile, 0, GP_Z).begin;
       batch_of(tile, tiling->depth, GP_Z, z).begin < own[GP_Z].end; z += tiling->batch[GP_Z]) {
    for (int64_t y = gp_tile_span(tile, 0, GP_Y).begin;
         batch_of(tile, tiling->depth, GP_Y, y).begin < own[GP_Y].end; y += tiling->batch[GP_Y]) {
      advance_levels(tile, z, y);
    }
  }
}

static gp_block cells_of_tile(const gp_sweep *sweep, int64_t number) {
  gp_block own;
  for (int axis = GP_X; axis >= GP_Z; axis--) {
    const int64_t tiles = gp_sweep_tiles(sweep, &sweep->tiling, axis);
    const int64_t size = sweep->tiling.tile[axis], *skipped = sweep->skipped[axis];
    const int64_t begin = skipped[GP_LOW] + number % tiles * size;
    own.along[axis] =
        (gp_interval){begin, gp_min(begin + size, sweep->axes[axis].extent - skipped[GP_HIGH])};
    number /= tiles;
  }
  return own;
}

static void sweep_tile(const gp_sweep *sweep, gp_block own, char *scratch) {
  gp_tile tile;
  gp_tile_open(&tile, sweep, &own, scratch);
  march(&tile);
}

static void sweep_tiles(void *data, int64_t begin, int64_t end, int thread) {
  const gp_sweep *sweep = data;
  for (int64_t number = begin; number < end; number++) {
    sweep_tile(sweep, cells_of_tile(sweep, number),
               sweep->scratch + (size_t)thread * sweep->tiling.thread_bytes);
  }
  sweep->kernels->fence();
}

void gp_sweep_planes(const gp_sweep *sweep, int64_t begin, int64_t end, char *scratch) {
  const gp_tiling *tiling = &sweep->tiling;
  const int64_t across = gp_sweep_tiles(sweep, tiling, GP_Y) * gp_sweep_tiles(sweep, tiling, GP_X);
  for (int64_t z = begin; z < end; z += tiling->tile[GP_Z]) {
    for (int64_t number = 0; number < across; number++) {
      gp_block own = cells_of_tile(sweep, number);
      own.along[GP_Z] = (gp_interval){z, gp_min(z + tiling->tile[GP_Z], end)};
      sweep_tile(sweep, own, scratch);
    }
  }
}

// Threads keep their own tiles of a grid that stays in their caches.
static gp_status run_sweep(const void *args, int threads) {
  const gp_sweep *sweep = args;
  const int64_t tiles = gp_sweep_tile_count(sweep, &sweep->tiling);
  (sweep->tiling.streams ? gp_parallel_tasks : gp_parallel_for)(
      (int)gp_min(threads, sweep->tiling.threads), tiles, sweep_tiles, (void *)sweep);
  return GP_OK;
}

const gp_kernel gp_sweep_kernel = {.name = "gp_stencil_sweep", .run_host = run_sweep};
