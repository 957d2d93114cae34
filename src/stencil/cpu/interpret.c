// Runs a stage that has no generated code: on the accumulator machine, or on a tape. Those take a
// pointer for each tap, so a line that is read beyond the ends of x is first copied and padded.
#include "stencil/cpu/tile.h"
#include "tape/run/block.h"

#include <string.h>

enum {
  CHUNK = 512, // Cells at a time.
  PADDING = 2 * GP_STENCIL_MAX_REACH,
  BUFFER_BYTES = (CHUNK + 2 * PADDING) * sizeof(double) + GP_STENCIL_LINE,
};

typedef struct interpreter {
  const gp_sweep *sweep;
  const gp_sweep_stage *stage;
  const gp_stencil_rows *job;
  gp_block_runner runner;
  void **places; // For each op.
  int *padded;   // For each line, the number of the last chunk for which it was copied.
  char *buffers; // For each line, and then for each STORE.
  int store_count, chunk;
  int64_t entry;
  gp_interval cells;
  bool is_short; // Whether the machine would run past the cells.
} interpreter;

static int count_stores(const gp_sweep_stage *stage) {
  int count = 0;
  for (int i = 0; i < stage->op_count; i++) {
    count += stage->ops[i].code == GP_STENCIL_STORE;
  }
  return count;
}

// Gives the size of the workspace, and divides it if there is a job.
static size_t divide(interpreter *at, char *workspace) {
  const gp_sweep_stage *stage = at->stage;
  at->runner = (gp_block_runner){.program = stage->tape, .scalars = stage->scalars};
  at->store_count = count_stores(stage);
  const size_t places =
      (size_t)gp_round_up(stage->op_count * (int64_t)sizeof(void *), GP_STENCIL_LINE);
  const size_t padded =
      (size_t)gp_round_up(stage->line_count * (int64_t)sizeof(int), GP_STENCIL_LINE);
  const size_t buffers = (size_t)(stage->line_count + at->store_count) * BUFFER_BYTES;
  if (at->job != NULL) {
    at->places = (void **)workspace;
    at->padded = memset(workspace + places, 0, padded);
    at->buffers = workspace + places + padded;
    at->runner.memory = at->buffers + buffers;
  }
  return places + padded + buffers +
         (stage->tape.output_count > 0 ? gp_block_runner_bytes(&at->runner) : 0);
}

size_t gp_interpreter_bytes(const gp_sweep *sweep) {
  size_t most = 0;
  for (int i = 0; i < sweep->stage_count; i++) {
    const size_t bytes = divide(&(interpreter){.stage = &sweep->stages[i]}, NULL);
    most = bytes > most ? bytes : most;
  }
  return most;
}

static char *buffer(const interpreter *at, int number) {
  return at->buffers + (size_t)number * BUFFER_BYTES + PADDING * sizeof(double);
}

static bool is_splat(const gp_sweep *sweep, int slot) {
  return slot < sweep->field_count && (sweep->splats >> slot & 1);
}

static bool has_ghosts(const interpreter *at, int slot) {
  const gp_sweep *sweep = at->sweep;
  return at->job->has_ends &&
         (slot < sweep->field_count || sweep->axes[GP_X].edges[GP_LOW].mode == GP_EDGE_PERIODIC);
}

static void copy_line(const interpreter *at, const gp_stencil_op *op, const char *row) {
  const gp_stencil_row_kernels *kernels = at->sweep->kernels;
  char *to = buffer(at, op->line);
  const int reach = gp_stencil_reach(&at->sweep->axes[GP_X]);
  const int64_t bytes = kernels->cell_bytes, count = gp_interval_size(at->cells);
  if (is_splat(at->sweep, op->slot)) {
    kernels->copy(to, 1, row, 0, count);
  } else if (has_ghosts(at, op->slot)) {
    const gp_stencil_axis axis = gp_sweep_axis_of(at->sweep, op->slot, GP_X);
    kernels->pad(to - at->cells.begin * bytes, row, &axis, gp_max(at->cells.begin - reach, -reach),
                 gp_min(at->cells.end + reach, axis.extent + reach));
  } else {
    kernels->copy(to - reach * bytes, 1, row + (at->cells.begin - reach) * bytes, 1,
                  count + 2 * reach);
  }
}

static char *place_of_tap(const interpreter *at, const gp_stencil_op *op) {
  const gp_stencil_rows *job = at->job;
  const int64_t bytes = at->sweep->kernels->cell_bytes, dx = (int64_t)op->offset[GP_X];
  char *row = job->sources[op->slot][at->entry + op->offset[GP_Z] * job->plane + op->offset[GP_Y]];
  const bool is_beyond = at->cells.begin + dx < 0 || at->cells.end + dx > job->extent;
  if (!at->is_short && !is_splat(at->sweep, op->slot) && !(is_beyond && has_ghosts(at, op->slot))) {
    return row + (at->cells.begin + dx) * bytes;
  }
  if (at->padded[op->line] != at->chunk) {
    at->padded[op->line] = at->chunk;
    copy_line(at, op, row);
  }
  return buffer(at, op->line) + dx * bytes;
}

static char *target_of(const interpreter *at, const gp_stencil_op *op) {
  return at->job->targets[op->slot][at->entry] + at->cells.begin * at->sweep->kernels->cell_bytes;
}

// The chunk's cells that the boundary on that side of x holds.
static gp_interval fixed_cells(const interpreter *at, int side) {
  const gp_stencil_axis *axis = &at->sweep->axes[GP_X];
  const int width = at->stage == at->sweep->stages ? gp_stencil_band(axis, side) : 0;
  const int64_t begin = side == GP_LOW ? 0 : axis->extent - width;
  return gp_intersect(at->cells, (gp_interval){begin, begin + width});
}

static bool has_fixed_cells(const interpreter *at) {
  return gp_interval_size(fixed_cells(at, GP_LOW)) > 0 ||
         gp_interval_size(fixed_cells(at, GP_HIGH)) > 0;
}

static void keep_fixed_cells(const interpreter *at, int output, char *results) {
  const gp_stencil_row_kernels *kernels = at->sweep->kernels;
  for (int side = GP_LOW; side <= GP_HIGH; side++) {
    const gp_interval fixed = fixed_cells(at, side);
    if (fixed.begin < fixed.end) {
      const int64_t stride = !is_splat(at->sweep, output);
      const char *from =
          at->job->sources[output][at->entry] + fixed.begin * stride * kernels->cell_bytes;
      kernels->copy(results + (fixed.begin - at->cells.begin) * kernels->cell_bytes, 1, from,
                    stride, gp_interval_size(fixed));
    }
  }
}

static void run_body(interpreter *at, const char *ahead, bool streams) {
  const gp_sweep_stage *stage = at->stage;
  const gp_stencil_row_kernels *kernels = at->sweep->kernels;
  const int64_t count = gp_interval_size(at->cells);
  if (stage->tape.output_count > 0) {
    gp_block_run(&at->runner, (const void *const *)at->places, at->places + stage->tape.input_count,
                 count);
  } else {
    kernels->compute_sums(&(gp_stencil_sums){stage->ops, stage->op_count, &stage->star, at->places,
                                             gp_max(count, kernels->lanes), ahead,
                                             at->job->ahead_step, streams});
  }
}

static void run_chunk(interpreter *at, const char *ahead) {
  const gp_sweep_stage *stage = at->stage;
  const gp_stencil_row_kernels *kernels = at->sweep->kernels;
  const int64_t count = gp_interval_size(at->cells);
  const bool is_whole = count % kernels->lanes == 0;
  const bool has_fixed = has_fixed_cells(at);
  at->is_short = count < kernels->lanes && stage->tape.output_count == 0;
  const bool is_buffered =
      at->is_short || (at->job->is_in_place && (at->store_count > 1 || !is_whole || has_fixed));
  uintptr_t misaligned = is_buffered || !is_whole || !at->job->streams;
  for (int i = 0, stores = 0; i < stage->op_count; i++) {
    const gp_stencil_op *op = &stage->ops[i];
    if (gp_stencil_reads_tap(op)) {
      at->places[i] = place_of_tap(at, op);
    } else if (op->code == GP_STENCIL_STORE && !is_buffered) {
      at->places[i] = target_of(at, op);
      misaligned |= (uintptr_t)at->places[i] % GP_STENCIL_LINE;
    } else {
      at->places[i] =
          op->code == GP_STENCIL_STORE ? buffer(at, stage->line_count + stores++) : at->buffers;
    }
  }
  run_body(at, ahead, !misaligned);
  for (int i = 0; i < stage->op_count && has_fixed; i++) {
    if (stage->ops[i].code == GP_STENCIL_STORE) {
      keep_fixed_cells(at, stage->ops[i].slot, at->places[i]);
    }
  }
  for (int i = 0; i < stage->op_count && is_buffered; i++) {
    if (stage->ops[i].code == GP_STENCIL_STORE) {
      kernels->copy(target_of(at, &stage->ops[i]), 1, at->places[i], 1, count);
    }
  }
}

// The star kernels write whole rows of the outputs, or of tiles that are no shorter than theirs.
static bool suits_star_kernel(const interpreter *at) {
  const gp_sweep_stage *stage = at->stage;
  const gp_stencil_rows *job = at->job;
  const int64_t least = GP_STAR_SHORTEST_ROW / at->sweep->kernels->cell_bytes;
  const bool spoils_fixed =
      job->is_in_place && stage->ops[stage->op_count - 1].slot != stage->ops->slot;
  bool suits = stage->star.ending != GP_STAR_OTHER && at->sweep->stage_count == 1 &&
               stage->star.reach <= at->sweep->kernels->lanes && !spoils_fixed &&
               job->end - job->begin >= least &&
               (job->end == job->extent || job->end + least <= job->extent || !job->has_ends);
  for (int i = (int)stage->star.op_count; suits && i < stage->op_count; i++) {
    suits = !gp_stencil_reads_tap(&stage->ops[i]) || !is_splat(at->sweep, stage->ops[i].slot);
  }
  return suits;
}

static void run_star_kernel(interpreter *at) {
  const gp_sweep_stage *stage = at->stage;
  const gp_stencil_op *store = &stage->ops[stage->op_count - 1];
  const gp_stencil_axis axis = gp_sweep_axis_of(at->sweep, stage->ops->slot, GP_X);
  at->sweep->kernels->compute_star(&(gp_star_rows){at->job, &stage->star, stage->op_count, axis});
  at->cells = (gp_interval){at->job->begin, at->job->end};
  const gp_stencil_rows *job = at->job;
  const int64_t stride = !is_splat(at->sweep, store->slot);
  for (int side = GP_LOW; side <= GP_HIGH; side++) {
    const gp_interval fixed = fixed_cells(at, side);
    for (int64_t z = 0; z < job->planes && fixed.begin < fixed.end; z++) {
      const int64_t first = job->first + z * job->plane;
      at->sweep->kernels->copy_columns(job->targets[store->slot] + first,
                                       job->sources[store->slot] + first, stride, job->count,
                                       fixed.begin, fixed.end);
    }
  }
}

// It waits less for the many rows of a wide star.
bool gp_star_outruns_generated_code(const gp_tile *tile, const gp_sweep_stage *stage,
                                    const gp_stencil_rows *job) {
  return stage->star.reach > 1 &&
         suits_star_kernel(&(interpreter){.sweep = tile->sweep, .stage = stage, .job = job});
}

bool gp_interpret_rows(const gp_tile *tile, const gp_sweep_stage *stage,
                       const gp_stencil_rows *job) {
  interpreter at = {.sweep = tile->sweep, .stage = stage, .job = job};
  if (suits_star_kernel(&at)) {
    run_star_kernel(&at);
    return stage->star.ending != GP_STAR_EULER;
  }
  divide(&at, tile->workspace);
  const int64_t chunk_step = CHUNK / tile->sweep->kernels->lanes * job->ahead_step;
  for (int64_t y = 0, z = 0; y < job->count; z = z + 1 < job->planes ? z + 1 : 0, y += z == 0) {
    const char *ahead = job->ahead + z * job->ahead_plane + y * job->ahead_pitch;
    at.entry = job->first + z * job->plane + y;
    for (int64_t x = job->begin; x < job->end; x += CHUNK, ahead += chunk_step) {
      at.cells = (gp_interval){x, gp_min(x + CHUNK, job->end)};
      at.chunk++;
      run_chunk(&at, ahead);
    }
  }
  return false;
}
