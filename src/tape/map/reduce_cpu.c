// Reductions of formulas on the CPU. What is added to what doesn't depend on the threads.
#include "base/integer.h"
#include "platform/chunks.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"
#include "portable/lanes.h"
#include "tape/map/walker.h"

enum {
  SECTIONS = 8, // A core reads memory two fifths faster from eight places at once than from one.
  LANES = 8,
  CACHE_SET_PERIOD = 512, // Sections this many elements apart would compete for one cache set.
  LONGEST_RUN = 32768,    // Of elements that are read in place,
  LONGEST_SEARCH = 8192,  // and of those in which an index is then looked for.
  SHORT_ROW = 8,          // Shorter ones are turned into columns, so that vectors go across them.
  NARROW = 16,            // The rows of fewer columns are put end to end,
  MAX_JOINED = 16,        // up to this many.
  MOST_ROWS = GP_MAX_BLOCK / 2,
};

#define WITH_OP(op, body, ...)                                                                     \
  ((op) == GP_OP_ADD   ? body(GP_OP_ADD, __VA_ARGS__)                                              \
   : (op) == GP_OP_MUL ? body(GP_OP_MUL, __VA_ARGS__)                                              \
   : (op) == GP_OP_MIN ? body(GP_OP_MIN, __VA_ARGS__)                                              \
                       : body(GP_OP_MAX, __VA_ARGS__))

typedef struct rectangle {
  const void *values;
  int rows, columns;
  int64_t stride, index; // `index` is that of the first row.
} rectangle;

// `indices` is NULL unless they are wanted.
typedef struct typed_loops {
  // Sets a total for each row. They lie end to end, and aren't empty.
  void (*fold_rows)(int op, const void *values, int rows, int length, gp_scalar *totals,
                    gp_index *indices);
  // Adds to a total for each column.
  void (*fold_columns)(int op, rectangle part, gp_scalar *totals, gp_index *indices);
  int (*find)(const void *values, int count, gp_scalar value);
} typed_loops;

GP_ELEMENTAL bool picks(int op) {
  return op == GP_OP_MIN || op == GP_OP_MAX;
}

GP_ELEMENTAL int64_t section_of(int count, int unit) {
  const int section = count / (SECTIONS * unit) * unit;
  return section > 0 && section % CACHE_SET_PERIOD == 0 ? section - unit : section;
}

static inline int64_t sum_bytes(const void *values, int count) {
  typedef uint16_t pairs __attribute__((vector_size(GP_VECTOR_BYTES), aligned(1), may_alias));
  enum { BEFORE_OVERFLOW = 128 * GP_VECTOR_BYTES };
  const uint8_t *bytes = values;
  unsigned total = 0;
  int done = 0;
  while (done + GP_VECTOR_BYTES <= count) {
    pairs sums = {0};
    for (const int64_t end = gp_min(done + BEFORE_OVERFLOW, count); done + GP_VECTOR_BYTES <= end;
         done += GP_VECTOR_BYTES) {
      sums += (*(const pairs *)(bytes + done) & 0xFF) + (*(const pairs *)(bytes + done) >> 8);
    }
    for (int lane = 0; lane < GP_VECTOR_BYTES / 2; lane++) {
      total += sums[lane];
    }
  }
  for (; done < count; done++) {
    total += bytes[done];
  }
  return total;
}

#define ELEMENT float
#define TOTAL double
#define FOLD gp_fold_f64
#define FIELD f64
#define TYPED(name) name##_f32
#include "tape/map/reduce_cpu.inc"

#define ELEMENT double
#define TOTAL double
#define FOLD gp_fold_f64
#define FIELD f64
#define TYPED(name) name##_f64
#include "tape/map/reduce_cpu.inc"

#define ELEMENT int32_t
#define TOTAL gp_index
#define FOLD gp_fold_i64
#define FIELD integer
#define TYPED(name) name##_i32
#include "tape/map/reduce_cpu.inc"

#define ELEMENT gp_index
#define TOTAL gp_index
#define FOLD gp_fold_i64
#define FIELD integer
#define TYPED(name) name##_i64
#include "tape/map/reduce_cpu.inc"

#define ELEMENT uint8_t
#define TOTAL gp_index
#define FOLD gp_fold_i64
#define FIELD integer
#define TYPED(name) name##_u8
#include "tape/map/reduce_cpu.inc"

static const typed_loops *const loops_of[] = {&loops_f32, &loops_f64, &loops_i32, &loops_i64,
                                              &loops_u8};

// What one thread reads values from.
typedef struct source {
  const gp_reduction_plan *plan;
  const typed_loops *loops;
  const gp_map_array *direct; // NULL if the program makes the values.
  int size;                   // Of a value.
  int longest;                // The most values that one read can give.
  gp_walker walker;
} source;

// The totals of some neighbouring results.
typedef struct totals {
  alignas(64) gp_scalar values[GP_MAX_BLOCK];
  gp_index indices[GP_MAX_BLOCK];
} totals;

static void choose_values(source *from) {
  const gp_map_args *args = from->walker.walk->args;
  const int input = args->reduction.direct_input;
  const gp_dtype dtype = args->program.dtypes[input >= 0 ? input : args->program.input_count];
  from->plan = &args->reduction;
  from->loops = loops_of[dtype];
  from->direct = input >= 0 ? &args->arrays[input] : NULL;
  from->size = gp_element_size(dtype);
  const int longest = args->reduction.gives_index ? LONGEST_SEARCH : LONGEST_RUN;
  from->longest = input >= 0 && from->direct->is_flat ? longest : from->walker.runner.block_size;
}

static const char *read_values(source *from, int64_t first, int count) {
  gp_walker *walker = &from->walker;
  if (from->direct != NULL && from->direct->is_flat) {
    return (const char *)from->direct->data + first * from->size;
  }
  gp_walker_read(walker, first, count);
  if (from->direct != NULL) {
    return walker->inputs[from->plan->direct_input];
  }
  void *output = gp_walker_block(walker, walker->runner.program.input_count);
  gp_block_run(&walker->runner, walker->inputs, &output, count);
  return output;
}

static gp_index *indices_of(const source *from, totals *found) {
  return from->plan->gives_index ? found->indices : NULL;
}

// If no value beats the identity, the first is the one.
static void begin_totals(const gp_reduction_plan *plan, totals *found, int count, int64_t index) {
  const gp_index identity = plan->identity.integer;
#pragma omp simd
  for (int k = 0; k < count; k++) {
    found->values[k].integer = identity;
    found->indices[k] = index;
  }
}

GP_ELEMENTAL void store_results_as(const gp_reduction_plan *plan, int64_t first,
                                   const totals *found, int count, gp_dtype dtype) {
  void *results = (char *)plan->result + first * gp_element_size(dtype);
#pragma omp simd
  for (int k = 0; k < count; k++) {
    if (gp_element_is_real(dtype)) {
      gp_store_real(results, k, dtype, found->values[k].f64);
    } else {
      gp_store_bits(results, k, gp_element_size(dtype), (gp_bits)found->values[k].integer);
    }
  }
}

// gp_store_part for many.
static void store_totals(const gp_reduction_plan *plan, int64_t part, int64_t first, totals *found,
                         int count) {
  if (plan->partials != NULL) {
    for (int k = 0; k < count; k++) {
      plan->partials[part * plan->results + first + k] =
          (gp_partial){found->values[k], found->indices[k]};
    }
    return;
  }
  if (plan->gives_index) {
#pragma omp simd
    for (int k = 0; k < count; k++) {
      found->values[k].integer = found->indices[k] + 1;
    }
  } else if (plan->gives_mean) {
    const double length = (double)plan->length;
#pragma omp simd
    for (int k = 0; k < count; k++) {
      found->values[k].f64 /= length;
    }
  }
  GP_WITH_DTYPE(plan->result_dtype, store_results_as, plan, first, found, count);
}

GP_ELEMENTAL void turn_rows_of(void *restrict turned, const void *restrict values, int rows,
                               int length, int size) {
#pragma omp simd
  for (int64_t row = 0; row < rows; row++) {
    GP_ALWAYS_UNROLL
    for (int64_t j = 0; j < length; j++) {
      gp_store_bits(turned, j * MOST_ROWS + row, size,
                    gp_load_bits(values, row * length + j, size));
    }
  }
}

GP_ELEMENTAL void turn_rows(void *turned, const void *values, int rows, int length, int size) {
  length == 2   ? turn_rows_of(turned, values, rows, 2, size)
  : length == 3 ? turn_rows_of(turned, values, rows, 3, size)
  : length == 4 ? turn_rows_of(turned, values, rows, 4, size)
                : turn_rows_of(turned, values, rows, length, size);
}

// The rows lie end to end, and are at most MOST_ROWS.
static void fold_whole_rows(const gp_reduction_plan *plan, const typed_loops *loops, int size,
                            const char *values, int64_t first, int rows) {
  const int length = (int)plan->length;
  totals found;
  gp_index *indices = plan->gives_index ? found.indices : NULL;
  alignas(64) gp_scalar turned[SHORT_ROW * MOST_ROWS];
  if (length < SHORT_ROW) {
    GP_WITH_SIZE(size, turn_rows, turned, values, rows, length);
    begin_totals(plan, &found, rows, 0);
    loops->fold_columns(plan->op, (rectangle){turned, length, rows, MOST_ROWS, 0}, found.values,
                        indices);
  } else {
    loops->fold_rows(plan->op, values, rows, length, found.values, indices);
  }
  store_totals(plan, 0, first, &found, rows);
}

// Several whole rows fit in one read.
static void reduce_whole_rows(source *from, int64_t begin, int64_t end) {
  const int length = (int)from->plan->length, most = (int)gp_min(from->longest / length, MOST_ROWS);
  for (int64_t first = begin; first < end; first += most) {
    const int rows = (int)gp_min(most, end - first);
    fold_whole_rows(from->plan, from->loops, from->size,
                    read_values(from, first * length, rows * length), first, rows);
  }
}

static void reduce_rows(const gp_reduction_plan *plan, gp_dtype dtype, const void *values) {
  const int size = gp_element_size(dtype);
  for (int64_t first = 0; first < plan->results; first += MOST_ROWS) {
    fold_whole_rows(plan, loops_of[dtype], size, (const char *)values + first * plan->length * size,
                    first, (int)gp_min(MOST_ROWS, plan->results - first));
  }
}

// Until the end, the partial's index is that of the run that holds its value.
static void reduce_row_part(source *from, int64_t result, int64_t part) {
  const gp_reduction_plan *plan = from->plan;
  const int64_t row = result * plan->length;
  const int64_t end = gp_min((part + 1) * plan->part_length, plan->length);
  gp_partial partial = gp_empty_partial(plan);
  for (int64_t j = part * plan->part_length; j < end && !gp_is_interrupted(); j += from->longest) {
    const int count = (int)gp_min(from->longest, end - j);
    gp_partial run = {.index = j};
    from->loops->fold_rows(plan->op, read_values(from, row + j, count), 1, count, &run.value, NULL);
    partial = gp_merge(plan, partial, run);
  }
  if (plan->gives_index && !gp_is_interrupted()) {
    const int count = (int)gp_min(from->longest, end - partial.index);
    partial.index +=
        from->loops->find(read_values(from, row + partial.index, count), count, partial.value);
  }
  gp_store_part(plan, part, result, partial);
}

// For columns that lie along memory in runs, which a stride takes from row to row.
static bool fold_columns_in_place(const source *from, rectangle part, int64_t first,
                                  totals *found) {
  const gp_map_args *args = from->walker.walk->args;
  const int64_t results = from->plan->results, run = args->extents[args->axes - 1];
  if (from->direct == NULL || args->axes == 1 || args->extents[0] != from->plan->length ||
      from->direct->strides[args->axes - 1] != 1 || run < SHORT_ROW) {
    return false;
  }
  part.stride = from->direct->strides[0];
  for (int done = 0, count = part.columns; done < count; done += part.columns) {
    part.columns = (int)gp_min(count - done, run - (first + done) % run);
    part.values = gp_walker_find(&from->walker, from->plan->direct_input,
                                 part.index * results + first + done, part.columns);
    from->loops->fold_columns(from->plan->op, part, found->values + done,
                              from->plan->gives_index ? found->indices + done : NULL);
  }
  return true;
}

// Adds rows `begin` to `end - 1`, of which each `joined` count as one.
static void fold_columns(source *from, int64_t first, int count, int64_t begin, int64_t end,
                         int joined, totals *found) {
  const gp_reduction_plan *plan = from->plan;
  const bool is_flat = from->direct != NULL && from->direct->is_flat;
  const int64_t stride = joined * plan->results;
  const int64_t most = joined * (is_flat ? LONGEST_RUN : gp_max(from->longest / stride, 1));
  for (int64_t j = begin, rows; j < end && !gp_is_interrupted(); j += rows) {
    rows = gp_min(LONGEST_RUN, end - j);
    if (joined == 1 &&
        fold_columns_in_place(from, (rectangle){NULL, (int)rows, count, 0, j}, first, found)) {
      continue;
    }
    const int together = (int)gp_min(joined, end - j);
    rows = gp_min(most, end - j) / together * together;
    const rectangle part = {read_values(from, j * plan->results + first, (int)rows * count),
                            (int)rows / together, together * count, stride, j / joined};
    from->loops->fold_columns(plan->op, part, found->values, indices_of(from, found));
  }
}

// `joined` divides the length of a part.
static void reduce_column_part(source *from, int64_t first, int64_t part) {
  const gp_reduction_plan *plan = from->plan;
  const int count = (int)gp_min(from->walker.runner.block_size, plan->results - first);
  const int64_t begin = part * plan->part_length;
  const int64_t end = gp_min(begin + plan->part_length, plan->length);
  int joined = plan->results < NARROW && end - begin >= 4 * MAX_JOINED ? MAX_JOINED : 1;
  while (joined > 1 && (joined * count > from->longest || joined * count > 8 * MAX_JOINED)) {
    joined /= 2;
  }
  totals found;
  begin_totals(plan, &found, joined * count, begin / joined);
  fold_columns(from, first, count, begin, end, joined, &found);
  for (int k = 0; k < count && joined > 1; k++) {
    gp_partial total = gp_empty_partial(plan);
    for (int row = 0, place = k; row < joined; row++, place += count) {
      total = gp_merge(plan, total,
                       (gp_partial){found.values[place], found.indices[place] * joined + row});
    }
    found.values[k] = total.value;
    found.indices[k] = total.index;
  }
  store_totals(plan, part, first, &found, count);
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
  source from;
  if (!gp_walker_open(&from.walker, walk)) {
    return;
  }
  choose_values(&from);
  const int block_size = from.walker.runner.block_size;
  if (plan->is_by_columns) {
    const int64_t blocks = gp_groups(plan->results, block_size);
    for (int64_t item = begin; item < end; item++) {
      reduce_column_part(&from, item % blocks * block_size, item / blocks);
    }
  } else if (plan->parts == 1 && plan->length > 0 && plan->length <= from.longest) {
    reduce_whole_rows(&from, begin, end);
  } else {
    for (int64_t i = begin; i < end; i++) {
      const int64_t item = walk->goes_backwards ? begin + end - 1 - i : i;
      reduce_row_part(&from, item / plan->parts, item % plan->parts);
    }
  }
  gp_walker_close(&from.walker);
}

GP_ELEMENTAL void merge_reals(int op, gp_partial *row, const gp_partial *other, int64_t count) {
#pragma omp simd
  for (int64_t k = 0; k < count; k++) {
    row[k].value.f64 = gp_fold_f64(op, row[k].value.f64, other[k].value.f64);
  }
}

static void merge_rows(const gp_reduction_plan *plan, gp_partial *row, const gp_partial *other) {
  if (plan->is_real && !plan->gives_index) {
    WITH_OP(plan->op, merge_reals, row, other, plan->results);
    return;
  }
  for (int64_t k = 0; k < plan->results; k++) {
    row[k] = gp_merge(plan, row[k], other[k]);
  }
}

static void merge_parts(const gp_reduction_plan *plan) {
  const int64_t results = plan->results;
  for (int64_t distance = 1; distance < plan->parts; distance *= 2) {
    for (int64_t part = 0; part + distance < plan->parts; part += 2 * distance) {
      gp_partial *row = plan->partials + part * results;
      merge_rows(plan, row, row + distance * results);
    }
  }
  gp_reduction_plan whole = *plan;
  whole.length *= plan->neighbours;
  for (int64_t k = 0; k < results; k += plan->neighbours) {
    gp_partial total = plan->partials[k];
    for (int next = 1; next < plan->neighbours; next++) {
      total = gp_merge(plan, total, plan->partials[k + next]);
    }
    gp_store_result(&whole, k / plan->neighbours, total);
  }
}

static gp_status finish(const gp_reduction_plan *plan) {
  GP_TRY(gp_check_interrupt());
  if (plan->partials != NULL) {
    merge_parts(plan);
  }
  return GP_OK;
}

static gp_status reduce_parts(const gp_map_args *args, int64_t begin, int64_t end) {
  gp_walk walk = {.args = args};
  reduce_items(&walk, begin, end, 0);
  return gp_walk_finish(&walk);
}

static gp_status reduce(const void *data, int threads) {
  gp_walk walk = {.args = data, .goes_backwards = gp_take_turn()};
  const gp_reduction_plan *plan = &walk.args->reduction;
  const int64_t groups =
      plan->is_by_columns ? gp_groups(plan->results, block_size_of(data)) : plan->results;
  gp_parallel_for(gp_walk_threads(data, threads), groups * plan->parts, reduce_items, &walk);
  GP_TRY(gp_walk_finish(&walk));
  return finish(plan);
}

const gp_kernel GP_ISA_NAME(gp_reduce_cpu) = {.name = "gp_reduce_elements", .run_host = reduce};
const gp_reduce_steps GP_ISA_NAME(gp_reduce_steps_cpu) = {reduce_parts, finish, reduce_rows};
