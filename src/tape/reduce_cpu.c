// Reductions of formulas on the CPU. What is added to what depends only on the plan.
#include "runtime/integer.h"
#include "runtime/parallel.h"
#include "tape/walker.h"

enum { LANES = 16 };

#define TYPE double
#define TYPED(name) name##_f64
#include "tape/reduce_cpu.inc"

#define TYPE gp_index
#define TYPED(name) name##_i64
#include "tape/reduce_cpu.inc"

// The formula's values at a block of points.
static const gp_scalar *evaluate(gp_walker *walker, int64_t first, int count) {
  const gp_program *program = &walker->runner.program;
  const gp_instruction *only = program->instructions;
  gp_walker_read(walker, first, count);
  if (program->length == 1 && only->op == GP_OP_COPY && only->uniform == 0) {
    return walker->inputs[GP_OPERAND_NUMBER(only->operands[0])];
  }
  void *output = gp_walker_block(walker, program->input_count);
  gp_block_run(&walker->runner, walker->inputs, &output, count);
  return output;
}

// Adds `count` consecutive values, the first of which has that index.
static gp_partial add_run(const gp_reduction_plan *plan, gp_partial partial,
                          const gp_scalar *values, int count, int64_t index) {
  gp_partial run = {.index = index};
  if (plan->is_real) {
    run.value.f64 = fold_run_f64(plan->op, plan->identity.f64, &values->f64, count);
  } else {
    run.value.integer = fold_run_i64(plan->op, plan->identity.integer, &values->integer, count);
  }
  partial = gp_merge(plan, partial, run);
  if (plan->gives_index && partial.index == index) {
    while (!gp_same_value(plan, values[partial.index - index], partial.value) &&
           partial.index < index + count - 1) {
      partial.index++;
    }
  }
  return partial;
}

// Several whole rows fit in a block.
static void reduce_short_rows(gp_walker *walker, int64_t begin, int64_t end) {
  const gp_reduction_plan *plan = &walker->walk->args->reduction;
  const int length = (int)plan->length;
  for (int64_t result = begin; result < end;) {
    const int rows = (int)gp_min(walker->runner.block_size / length, end - result);
    const gp_scalar *values = evaluate(walker, result * length, rows * length);
    for (int row = 0; row < rows; row++, result++) {
      gp_store_result(plan, result,
                      add_run(plan, gp_empty_partial(plan), values + row * length, length, 0));
    }
  }
}

static void reduce_row_part(gp_walker *walker, int64_t result, int64_t part) {
  const gp_reduction_plan *plan = &walker->walk->args->reduction;
  const int64_t end = gp_min((part + 1) * plan->part_length, plan->length);
  gp_partial partial = gp_empty_partial(plan);
  for (int64_t j = part * plan->part_length; j < end; j += walker->runner.block_size) {
    const int count = (int)gp_min(walker->runner.block_size, end - j);
    partial = add_run(plan, partial, evaluate(walker, result * plan->length + j, count), count, j);
  }
  gp_store_part(plan, part, result, partial);
}

typedef struct columns {
  int count;
  gp_scalar values[GP_MAX_BLOCK];
  gp_index indices[GP_MAX_BLOCK];
} columns;

static void add_rows(const gp_reduction_plan *plan, columns *totals, const gp_scalar *values,
                     int rows, int64_t index) {
  if (plan->gives_index) {
    for (int row = 0; row < rows; row++) {
      for (int k = 0; k < totals->count; k++) {
        const gp_partial merged =
            gp_merge(plan, (gp_partial){totals->values[k], totals->indices[k]},
                     (gp_partial){*values++, index + row});
        totals->values[k] = merged.value;
        totals->indices[k] = merged.index;
      }
    }
  } else if (plan->is_real) {
    fold_rows_f64(plan->op, &totals->values->f64, &values->f64, rows, totals->count);
  } else {
    fold_rows_i64(plan->op, &totals->values->integer, &values->integer, rows, totals->count);
  }
}

static void reduce_column_part(gp_walker *walker, int64_t first_result, int64_t part) {
  const gp_reduction_plan *plan = &walker->walk->args->reduction;
  const int block_size = walker->runner.block_size;
  columns totals;
  totals.count = (int)gp_min(block_size, plan->results - first_result);
  for (int k = 0; k < totals.count; k++) {
    totals.values[k] = plan->identity;
    totals.indices[k] = plan->length;
  }
  const int64_t rows_at_once = gp_max(block_size / plan->results, 1);
  const int64_t end = gp_min((part + 1) * plan->part_length, plan->length);
  for (int64_t j = part * plan->part_length; j < end; j += rows_at_once) {
    const int rows = (int)gp_min(rows_at_once, end - j);
    add_rows(plan, &totals, evaluate(walker, j * plan->results + first_result, rows * totals.count),
             rows, j);
  }
  for (int k = 0; k < totals.count; k++) {
    gp_store_part(plan, part, first_result + k, (gp_partial){totals.values[k], totals.indices[k]});
  }
}

static int block_size_of(const gp_map_args *args) {
  gp_block_runner runner = {.program = args->program};
  gp_block_runner_bytes(&runner);
  return runner.block_size;
}

// An item is one part of one row, or of a block of columns.
static void reduce_items(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  gp_walk *walk = data;
  const gp_reduction_plan *plan = &walk->args->reduction;
  gp_walker walker;
  if (!gp_walker_open(&walker, walk, 0)) {
    return;
  }
  const int block_size = walker.runner.block_size;
  if (plan->is_by_columns) {
    const int64_t blocks = gp_groups(plan->results, block_size);
    for (int64_t item = begin; item < end; item++) {
      reduce_column_part(&walker, item % blocks * block_size, item / blocks);
    }
  } else if (plan->parts == 1 && plan->length > 0 && plan->length <= block_size) {
    reduce_short_rows(&walker, begin, end);
  } else {
    for (int64_t item = begin; item < end; item++) {
      reduce_row_part(&walker, item / plan->parts, item % plan->parts);
    }
  }
  gp_walker_close(&walker);
}

static gp_status reduce(const void *data, int threads) {
  gp_walk walk = {.args = data};
  const gp_reduction_plan *plan = &walk.args->reduction;
  const int64_t groups =
      plan->is_by_columns ? gp_groups(plan->results, block_size_of(data)) : plan->results;
  gp_parallel_for(gp_walk_threads(data, threads), groups * plan->parts, reduce_items, &walk);
  GP_TRY(gp_walk_finish(&walk));

  for (int64_t result = 0; plan->parts > 1 && result < plan->results; result++) {
    gp_partial *partials = plan->partials + result;
    for (int64_t distance = 1; distance < plan->parts; distance *= 2) {
      for (int64_t part = 0; part + distance < plan->parts; part += 2 * distance) {
        partials[part * plan->results] = gp_merge(plan, partials[part * plan->results],
                                                  partials[(part + distance) * plan->results]);
      }
    }
    gp_store_result(plan, result, *partials);
  }
  return GP_OK;
}

const gp_kernel GP_ISA_NAME(gp_reduce_cpu) = {.name = "gp_reduce_elements", .run_host = reduce};
