// A short program with few choices gains little from pruning. So this sweeps a patch of the grid's
// y-z plane along x, and computes what doesn't depend on x, or on x alone, once for the sweep.
// Needs cpu_blocks.inc and cpu_lines.inc. Defines plan_sweep and run_sweeps.
#include "geometry/evaluate/workers.h"
#include "platform/interrupt.h"

enum { PATCH = LEAF_CELLS, SWEEP_LENGTH = 64, MOST_SWEPT_STEPS = 64 };
enum { MOST_UNPRUNED_WORK = 1 << 25 }; // In cells times steps.

// A step that varies along x has the first bit, and one that varies in the plane the second.
typedef enum stage { ALONG_X = 1, IN_PLANE, IN_CELLS, STAGES } stage;

// The steps of the first two stages have registers of their own, after the program's.
typedef struct sweep_plan {
  const gp_grid_args *args;
  gp_program program;
  gp_instruction steps[STAGES][MOST_SWEPT_STEPS];
  int lengths[STAGES];
  bool is_spread[MOST_SWEPT_STEPS]; // By step along x: whether its value then fills the next
                                    // register.
  bool spreads_x;
  gp_sdf_workers workers;
} sweep_plan;

static stage stage_of(const stage *of_registers, gp_operand operand) {
  const unsigned kind = GP_OPERAND_KIND(operand), number = GP_OPERAND_NUMBER(operand);
  return kind == GP_OPERAND_REGISTER ? of_registers[number]
         : kind == GP_OPERAND_INPUT  ? (number == 0 ? ALONG_X : IN_PLANE)
                                     : 0;
}

// `sources` has the step that last wrote each register, numbered within its stage.
static void add_step(sweep_plan *plan, gp_instruction step, stage *stages, int *sources) {
  stage own = GP_OPERAND_KIND(step.result) == GP_OPERAND_REGISTER ? 0 : IN_CELLS;
  for (int k = 0; k < 3; k++) {
    own |= stage_of(stages, step.operands[k]);
  }
  own = own != 0 ? own : IN_PLANE;
  for (int k = 0; k < 3; k++) {
    const stage of_operand = stage_of(stages, step.operands[k]);
    const bool is_spread = own == IN_CELLS && of_operand == ALONG_X;
    if (GP_OPERAND_KIND(step.operands[k]) != GP_OPERAND_REGISTER) {
      plan->spreads_x |= is_spread;
    } else if (of_operand != IN_CELLS) {
      const int source = sources[GP_OPERAND_NUMBER(step.operands[k])];
      plan->is_spread[source] |= is_spread;
      const int number = (int)GP_OPERAND_NUMBER(plan->steps[of_operand][source].result);
      step.operands[k] = GP_OPERAND(GP_OPERAND_REGISTER, number + is_spread);
    }
  }
  if (GP_OPERAND_KIND(step.result) == GP_OPERAND_REGISTER) {
    stages[GP_OPERAND_NUMBER(step.result)] = own;
    sources[GP_OPERAND_NUMBER(step.result)] = plan->lengths[own];
  }
  if (own != IN_CELLS) {
    step.result = GP_OPERAND(GP_OPERAND_REGISTER, plan->program.register_count);
    plan->program.register_count += own == ALONG_X ? 2 : 1;
  }
  plan->steps[own][plan->lengths[own]++] = step;
}

// False if pruning would be quicker.
static bool plan_sweep(const gp_grid_args *args, const gp_program *program, sweep_plan *plan) {
  if (args->task == GP_GRID_DEPTH || gp_cell_number(&args->grid, 1, 0, 0) < PATCH / 2 ||
      program->length > MOST_SWEPT_STEPS || program->register_count > MOST_SWEPT_STEPS) {
    return false;
  }
  *plan = (sweep_plan){.args = args, .program = *program};
  stage stages[MOST_SWEPT_STEPS];
  int sources[MOST_SWEPT_STEPS];
  for (int i = 0; i < program->register_count; i++) {
    stages[i] = IN_CELLS;
  }
  bool can_prune = args->task != GP_GRID_SAMPLE, saves_costly_steps = false;
  double steps = 2;
  for (int i = 0; i < program->length; i++) {
    const gp_instruction *step = &program->instructions[i];
    if (step->op >= GP_OP_FAMILY || gp_dtype_size(step->dtype) != sizeof(real)) {
      return false;
    }
    const int before = plan->lengths[IN_CELLS];
    add_step(plan, *step, stages, sources);
    const bool is_in_cells = plan->lengths[IN_CELLS] > before;
    can_prune |= step->op == GP_OP_MIN || step->op == GP_OP_MAX || step->op == GP_OP_WHERE;
    saves_costly_steps |= !is_in_cells && is_costly(step);
    steps += !is_in_cells ? 0 : is_costly(step) ? COSTLY_STEPS : 1;
  }
  const double cells = (double)gp_cell_number(&args->grid, args->grid.cells[0], 0, 0);
  return !can_prune || (saves_costly_steps && cells * steps <= MOST_UNPRUNED_WORK);
}

static void run_stage(const sweep_plan *plan, stage chosen, gp_block_runner *runner,
                      real at[3][PATCH], real *values, int count) {
  runner->program.instructions = plan->steps[chosen];
  runner->program.length = plan->lengths[chosen];
  if (runner->program.length > 0) { // A padded pass would write over the registers' first lanes.
    gp_block_run(runner, (const void *[]){at[0], at[1], at[2]}, (void *[]){values},
                 gp_round_up(count, GP_BLOCK_UNIT));
  }
}

static void fill_patch(real *patch, real value) {
  EACH_LANE(i, PATCH) {
    patch[i] = value;
  }
}

static void spread_along_x(const sweep_plan *plan, const gp_block_runner *runner, int lane) {
  const size_t bytes = gp_block_layout_of(runner).register_bytes;
  for (int i = 0; i < plan->lengths[ALONG_X]; i++) {
    char *line = (char *)runner->memory +
                 (GP_SPARE_BLOCKS + GP_OPERAND_NUMBER(plan->steps[ALONG_X][i].result)) * bytes;
    if (plan->is_spread[i]) {
      fill_patch((real *)(line + bytes), ((const real *)line)[lane]);
    }
  }
}

// Gives how many are inside, if that is the task.
static int store_patch(const gp_grid_args *args, gp_index cell, const real *values, int count) {
  int inside = 0;
  if (args->task == GP_GRID_SAMPLE) {
    memcpy((real *)args->results + cell, values, (size_t)count * sizeof(real));
  } else if (args->task == GP_GRID_INSIDE) {
    uint8_t *flags = (uint8_t *)args->results + cell;
    EACH_LANE(i, count) {
      flags[i] = values[i] < 0;
    }
  } else {
#pragma omp simd reduction(+ : inside)
    for (int i = 0; i < count; i++) {
      inside += values[i] < 0;
    }
  }
  return inside;
}

static void place_patch(const gp_cell_grid *grid, gp_index first, real at[3][PATCH]) {
  int y = (int)(first / grid->cells[2]), z = (int)(first % grid->cells[2]);
  for (int i = 0; i < PATCH; i++) {
    at[1][i] = (real)gp_cell_centre(grid, 1, y);
    at[2][i] = (real)gp_cell_centre(grid, 2, z);
    z = z + 1 < grid->cells[2] ? z + 1 : 0;
    y += z == 0;
  }
}

static void run_sweep(const sweep_plan *plan, gp_block_runner *runner, int first_x,
                      gp_index first) {
  const gp_grid_args *args = plan->args;
  const gp_cell_grid *grid = &args->grid;
  const int length = (int)gp_min(SWEEP_LENGTH, grid->cells[0] - first_x);
  const int count = (int)gp_min(PATCH, gp_cell_number(grid, 1, 0, 0) - first);
  _Alignas(64) real at[3][PATCH], values[PATCH];
  place_patch(grid, first, at);
  EACH_LANE(i, SWEEP_LENGTH) {
    at[0][i] = (real)gp_cell_centre(grid, 0, first_x + i);
  }
  run_stage(plan, ALONG_X, runner, at, values, length);
  run_stage(plan, IN_PLANE, runner, at, values, count);
  gp_index inside = 0;
  for (int i = 0; i < length; i++) {
    const gp_index cell = gp_cell_number(grid, first_x + i, 0, 0) + first;
    spread_along_x(plan, runner, i);
    if (plan->spreads_x) {
      fill_patch(at[0], (real)gp_cell_centre(grid, 0, first_x + i));
    }
    const bool is_direct = args->task == GP_GRID_SAMPLE && count == PATCH;
    run_stage(plan, IN_CELLS, runner, at, is_direct ? (real *)args->results + cell : values, count);
    inside += is_direct ? 0 : store_patch(args, cell, values, count);
  }
  if (inside > 0) {
    __atomic_fetch_add((gp_index *)args->results, inside, __ATOMIC_RELAXED);
  }
}

static int64_t patches_of(const gp_cell_grid *grid) {
  return gp_groups(gp_cell_number(grid, 1, 0, 0), PATCH);
}

static void sweep_share(void *data, int64_t begin, int64_t end, int thread) {
  const sweep_plan *plan = data;
  const int64_t patches = patches_of(&plan->args->grid);
  for (int64_t sweep = begin; sweep < end && !gp_is_interrupted(); sweep++) {
    run_sweep(plan, &plan->workers.items[thread].blocks, (int)(sweep / patches) * SWEEP_LENGTH,
              sweep % patches * PATCH);
  }
}

static gp_status run_sweeps(sweep_plan *plan, int threads) {
  const gp_cell_grid *grid = &plan->args->grid;
  gp_status status =
      gp_sdf_workers_create(plan->args->block, &plan->program, threads, &plan->workers);
  if (status == GP_OK) {
    gp_parallel_for(threads, patches_of(grid) * gp_groups(grid->cells[0], SWEEP_LENGTH),
                    sweep_share, plan);
    status = gp_check_interrupt();
  }
  gp_sdf_workers_release(&plan->workers);
  return status;
}
