#include "geometry/evaluate/prune.h"

#include "base/alloc.h"
#include "base/integer.h"
#include "platform/interrupt.h"
#include "tape/run/interval.h"

#include <stdlib.h>

enum { LANE_BITS = 4, TASKS_PER_THREAD = 8 };
_Static_assert(GP_INTERVAL_LANES == 1 << LANE_BITS, "a tile has a child for each lane");

// Doubles the shortest side that doesn't yet span the grid. False if all do.
static bool double_tile(const gp_cell_grid *grid, int *shifts) {
  int shortest = -1;
  for (int axis = 2; axis >= 0; axis--) {
    if (1 << shifts[axis] < grid->cells[axis] &&
        (shortest < 0 || ldexp(grid->step[axis], shifts[axis]) <
                             0.75 * ldexp(grid->step[shortest], shifts[shortest]))) {
      shortest = axis;
    }
  }
  if (shortest >= 0) {
    shifts[shortest]++;
  }
  return shortest >= 0;
}

static int64_t tiles_along(const gp_tiling *tiling, int level, int axis) {
  return gp_groups(tiling->grid.cells[axis], 1 << tiling->shifts[level][axis]);
}

static int64_t tiles_at(const gp_tiling *tiling, int level) {
  return tiles_along(tiling, level, 0) * tiles_along(tiling, level, 1) *
         tiles_along(tiling, level, 2);
}

gp_tiling gp_tiling_of(const gp_cell_grid *grid, int leaf_shift) {
  gp_tiling tiling = {.grid = *grid};
  for (int i = 0; i < leaf_shift && double_tile(grid, tiling.shifts[0]); i++) {
  }
  do {
    int *shifts = tiling.shifts[++tiling.top];
    for (int axis = 0; axis < 3; axis++) {
      shifts[axis] = tiling.shifts[tiling.top - 1][axis];
    }
    for (int i = 0; i < LANE_BITS && double_tile(grid, shifts); i++) {
    }
  } while (tiles_at(&tiling, tiling.top) > 1);
  return tiling;
}

int gp_grid_threads(const gp_sdf_block *block, const gp_cell_grid *grid, int threads) {
  const gp_program program = gp_routine_program(block, &block->value);
  const int64_t cells = gp_min(gp_cell_number(grid, grid->cells[0], 0, 0), INT32_MAX);
  return gp_threads_for(threads, cells * gp_sdf_cost(block, &program), GP_SDF_GRAIN);
}

typedef union boxes {
  gp_intervals_f32 f32[3];
  gp_intervals_f64 f64[3];
} boxes;

static void set_lane(boxes *of, gp_dtype dtype, int axis, int lane, double low, double high) {
  if (dtype == GP_F32) {
    of->f32[axis].low[lane] = (float)low;
    of->f32[axis].high[lane] = (float)high;
  } else {
    of->f64[axis].low[lane] = low;
    of->f64[axis].high[lane] = high;
  }
}

static double low_of(const boxes *of, gp_dtype dtype, int lane) {
  return dtype == GP_F32 ? of->f32[0].low[lane] : of->f64[0].low[lane];
}

static double high_of(const boxes *of, gp_dtype dtype, int lane) {
  return dtype == GP_F32 ? of->f32[0].high[lane] : of->f64[0].high[lane];
}

// A tile whose children have been bounded.
typedef struct expansion {
  int64_t path; // The lanes that lead to it from the top, for a thread to recognise it by.
  gp_program program;
  gp_tile children[GP_INTERVAL_LANES];
  gp_lanes inside, outside, undecided;
  gp_choice *choices;
  gp_instruction *child_instructions; // Of the child that is being visited.
} expansion;

typedef struct descent {
  gp_interval_runner runner;
  expansion levels[GP_MAX_TILE_LEVELS];
  void *memory;
} descent;

typedef struct pruning {
  const gp_tiling *tiling;
  const gp_tile_visitor *visitor;
  gp_program program;
  descent *descents; // One for each thread.
  bool has_choices;  // Whether a tile's program can be any shorter.
  int task_level;    // Each tile of this level is a task.
} pruning;

// The lane's low bits choose x, and its high ones z. False if the child is beyond the grid.
static bool find_child(const gp_tiling *tiling, int level, const gp_tile *parent, int lane,
                       gp_tile *child) {
  bool exists = true;
  for (int axis = 0; axis < 3; axis++) {
    const int shift = tiling->shifts[level - 1][axis], bits = tiling->shifts[level][axis] - shift;
    child->first[axis] = parent->first[axis] + ((lane & ((1 << bits) - 1)) << shift);
    child->size[axis] = (int)gp_min(1 << shift, tiling->grid.cells[axis] - child->first[axis]);
    exists = exists && child->size[axis] > 0;
    lane >>= bits;
  }
  return exists && lane == 0;
}

static void expand(const pruning *job, int thread, int level, const gp_tile *tile,
                   const gp_program *program) {
  descent *own = &job->descents[thread];
  expansion *at = &own->levels[level];
  const gp_cell_grid *grid = &job->tiling->grid;
  const gp_dtype dtype = program->dtypes[0];
  _Alignas(64) boxes inputs, bounds;
  unsigned lanes = 0, inside = 0, outside = 0;
  for (int lane = 0; lane < GP_INTERVAL_LANES; lane++) {
    const bool exists = find_child(job->tiling, level, tile, lane, &at->children[lane]);
    const gp_tile *child = &at->children[exists ? lane : 0];
    lanes |= (unsigned)exists << lane;
    for (int axis = 0; axis < 3; axis++) {
      const int first = child->first[axis], last = first + child->size[axis] - 1;
      set_lane(&inputs, dtype, axis, lane, gp_cell_centre(grid, axis, first - job->tiling->reach),
               gp_cell_centre(grid, axis, last + job->tiling->reach));
    }
  }
  at->program = *program;
  if (!job->has_choices && job->visitor->settled == NULL) {
    at->inside = at->outside = 0;
    at->undecided = (gp_lanes)lanes;
    return;
  }
  gp_interval_run(&own->runner, program, &inputs, &bounds, at->choices);
  for (int lane = 0; lane < GP_INTERVAL_LANES && job->visitor->settled != NULL; lane++) {
    inside |= (unsigned)(high_of(&bounds, dtype, lane) < 0) << lane;
    outside |= (unsigned)(low_of(&bounds, dtype, lane) >= 0) << lane;
  }
  at->inside = (gp_lanes)(lanes & inside);
  at->outside = (gp_lanes)(lanes & outside);
  at->undecided = (gp_lanes)(lanes & ~inside & ~outside);
  if (at->undecided != 0 && job->has_choices) {
    gp_choices_mark_needed(&own->runner, program, at->undecided, at->choices);
  }
}

static bool has_choices(const gp_program *program) {
  for (int i = 0; i < program->length; i++) {
    const int op = program->instructions[i].op;
    if (op == GP_OP_MIN || op == GP_OP_MAX || op == GP_OP_WHERE || op >= GP_OP_FAMILY) {
      return true;
    }
  }
  return false;
}

static gp_program shorten(const pruning *job, descent *own, int level, int lane) {
  const expansion *at = &own->levels[level];
  return !job->has_choices ? at->program
                           : gp_program_shorten(&own->runner, &at->program, at->choices, lane,
                                                at->child_instructions);
}

// Does all that one child of an expanded tile needs.
// NOLINTNEXTLINE(misc-no-recursion)
static void visit(const pruning *job, int thread, int level, int lane) {
  const gp_tile_visitor *visitor = job->visitor;
  const expansion *at = &job->descents[thread].levels[level];
  const gp_tile *tile = &at->children[lane];
  if ((at->inside | at->outside) >> lane & 1) {
    visitor->settled(visitor->data, thread, tile, at->inside >> lane & 1);
    return;
  }
  if (!(at->undecided >> lane & 1) || gp_is_interrupted() ||
      (visitor->is_unwanted != NULL && visitor->is_unwanted(visitor->data, tile))) {
    return;
  }
  const gp_program program = shorten(job, &job->descents[thread], level, lane);
  if (level == 1) {
    visitor->leaf(visitor->data, thread, tile, &program);
    return;
  }
  expand(job, thread, level - 1, tile, &program);
  for (int child = 0; child < GP_INTERVAL_LANES; child++) {
    visit(job, thread, level - 1, child);
  }
}

// A task's digits are the lanes that lead to its tile. The thread repeats only those expansions on
// the way that its last task didn't share.
static void run_task(void *data, int64_t task, int64_t end, int thread) {
  (void)end;
  const pruning *job = data;
  descent *own = &job->descents[thread];
  const int top = job->tiling->top;
  if (own->levels[top].path < 0) {
    expand(job, thread, top, &(gp_tile){0}, &job->program);
    own->levels[top].path = 0;
  }
  for (int level = top;; level--) {
    const int later_bits = LANE_BITS * (level - 1 - job->task_level);
    const int64_t path = task >> later_bits;
    const int lane = (int)(path % GP_INTERVAL_LANES);
    if (later_bits == 0 || !(own->levels[level].undecided >> lane & 1)) {
      if (task == path << later_bits) { // The first task below a settled tile reports it.
        visit(job, thread, level, lane);
      }
      return;
    }
    if (own->levels[level - 1].path != path) {
      const gp_program program = shorten(job, own, level, lane);
      expand(job, thread, level - 1, &own->levels[level].children[lane], &program);
      own->levels[level - 1].path = path;
    }
  }
}

static gp_status prepare_runner(const gp_sdf_worker *worker, const gp_program *program,
                                gp_interval_runner *runner) {
  *runner = (gp_interval_runner){.family_ops = worker->blocks.family_ops,
                                 .family_data = worker->blocks.family_data};
  return gp_interval_runner_acquire(runner, program);
}

static gp_status prepare_descent(const pruning *job, const gp_sdf_worker *worker, descent *own) {
  const size_t length = (size_t)job->program.length, levels = (size_t)job->tiling->top;
  GP_TRY(prepare_runner(worker, &job->program, &own->runner));
  own->memory = gp_realloc(NULL, levels * length, sizeof(gp_instruction) + sizeof(gp_choice));
  if (own->memory == NULL) {
    return GP_ERROR_MEMORY;
  }
  gp_instruction *instructions = own->memory;
  gp_choice *choices = (gp_choice *)(instructions + levels * length);
  for (size_t i = 0; i < levels; i++) {
    own->levels[i + 1].path = -1;
    own->levels[i + 1].child_instructions = instructions + i * length;
    own->levels[i + 1].choices = choices + i * length;
  }
  return GP_OK;
}

gp_status gp_prune(const gp_sdf_workers *workers, const gp_tiling *tiling,
                   const gp_tile_visitor *visitor) {
  const gp_sdf_block *block = workers->block;
  pruning job = {.tiling = tiling,
                 .visitor = visitor,
                 .program =
                     gp_routine_program(block, visitor->settled ? &block->sign : &block->value),
                 .task_level = tiling->top - 1};
  job.has_choices = has_choices(&job.program);
  while (job.task_level > 0 &&
         tiles_at(tiling, job.task_level) < TASKS_PER_THREAD * (int64_t)workers->count) {
    job.task_level--;
  }
  GP_TRY(GP_ALLOC(job.descents, workers->count));
  gp_status status = GP_OK;
  for (int i = 0; i < workers->count && status == GP_OK; i++) {
    status = prepare_descent(&job, &workers->items[i], &job.descents[i]);
  }
  if (status == GP_OK) {
    gp_parallel_tasks(workers->count, gp_power(GP_INTERVAL_LANES, tiling->top - job.task_level),
                      run_task, &job);
    status = gp_check_interrupt();
  }
  for (int i = 0; i < workers->count; i++) {
    gp_interval_runner_release(&job.descents[i].runner);
    free(job.descents[i].memory);
  }
  free(job.descents);
  return status;
}

gp_status gp_bound_sdf(const gp_sdf_block *block, const gp_bounds *box, double *low, double *high) {
  const gp_program program = gp_routine_program(block, &block->value);
  const gp_dtype dtype = block->dtypes[0];
  gp_sdf_workers workers;
  gp_interval_runner runner = {0};
  gp_choice *choices = NULL;
  gp_status status = gp_sdf_workers_create(block, &program, 1, &workers);
  status = status == GP_OK ? prepare_runner(workers.items, &program, &runner) : status;
  status = status == GP_OK ? GP_ALLOC(choices, program.length) : status;
  if (status == GP_OK) {
    _Alignas(64) boxes inputs, bounds;
    for (int i = 0; i < 3 * GP_INTERVAL_LANES; i++) {
      set_lane(&inputs, dtype, i % 3, i / 3, box->low[i % 3], box->high[i % 3]);
    }
    gp_interval_run(&runner, &program, &inputs, &bounds, choices);
    *low = low_of(&bounds, dtype, 0);
    *high = high_of(&bounds, dtype, 0);
  }
  free(choices);
  gp_interval_runner_release(&runner);
  gp_sdf_workers_release(&workers);
  return status;
}
