#include "base/alloc.h"
#include "base/integer.h"
#include "linalg/matmul_kernels.h"
#include "platform/chunks.h"
#include "platform/parallel.h"
#include "portable/vector.h"

#include <stdlib.h>

// The sums fill the registers, a panel of b the first cache, and a block of a the second. Only
// DEPTH affects the order of a sum, so the result doesn't depend on how tasks are cut.
enum {
  ROWS = GP_VECTOR_BYTES == 64 ? 12 : 6,
  VECTORS = 2,
  DEPTH = 256,
  BLOCK_ROWS = 96,
  TASK_COLUMNS = 768,
  MAX_TASK_ROWS = 768,
  MATRIX_GRAIN = 1 << 17, // Multiply-adds that pay for a thread.
  VECTOR_GRAIN = 1 << 14,
  CHAINS = 4,   // Independent sums, which hide the latency of an add.
  STRIP = 1024, // Of the product with a vector, when the matrix is walked by columns.
};

typedef struct product {
  const gp_matmul_args *args;
  int64_t task_rows, tasks_across;
  int64_t a_size, b_size; // The elements of a thread's packed blocks.
  void *panels;
} product;

static gp_status run_tasks(const gp_matmul_args *args, int threads, gp_range_function *run) {
  threads = gp_threads_for(threads, args->m * args->n, MATRIX_GRAIN / args->k + 1);
  const int64_t depth = gp_min(DEPTH, args->k);
  product work = {.args = args, .tasks_across = gp_groups(args->n, TASK_COLUMNS)};
  const int64_t tasks = gp_round_up(gp_groups(args->m, MAX_TASK_ROWS) * work.tasks_across, threads);
  work.task_rows = gp_round_up(gp_groups(args->m, gp_groups(tasks, work.tasks_across)), ROWS);
  work.a_size = gp_round_up(gp_min(BLOCK_ROWS, work.task_rows) * depth, GP_CACHE_LINE);
  work.b_size = gp_round_up(gp_min(TASK_COLUMNS, args->n), GP_CACHE_LINE) * depth;
  char *memory = gp_alloc((size_t)(threads * (work.a_size + work.b_size) + GP_CACHE_LINE),
                          gp_dtype_size(args->dtype));
  if (memory == NULL) {
    return GP_ERROR_MEMORY;
  }
  work.panels = memory + -(uintptr_t)memory % GP_CACHE_LINE;
  gp_parallel_tasks(threads, gp_groups(args->m, work.task_rows) * work.tasks_across, run, &work);
  free(memory);
  return GP_OK;
}

#define REAL float
#define VECTOR gp_vector_f32
#define LANES GP_LANES_F32
#define TYPED(name) name##_f32
#include "linalg/matmul_cpu.inc"
#undef REAL
#undef VECTOR
#undef LANES
#undef TYPED

#define REAL double
#define VECTOR gp_vector_f64
#define LANES GP_LANES_F64
#define TYPED(name) name##_f64
#include "linalg/matmul_cpu.inc"

GP_SPECIALIZED gp_vector_f64 load(const void *data, int64_t at, gp_dtype dtype) {
  return dtype == GP_F64 ? gp_load_f64((const double *)data + at)
                         : gp_load_widened((const float *)data + at);
}

// `count` rows that lie along memory, which share the loads of the vector.
GP_SPECIALIZED void dot_rows(const gp_matmul_args *args, int64_t first, int count, gp_dtype dtype) {
  gp_vector_f64 sums[CHAINS] = {0};
  int64_t k = 0;
  for (; k + LANES <= args->k; k += LANES) {
    const gp_vector_f64 x = load(args->b.data, k, dtype);
    GP_UNROLLED
    for (int i = 0; i < count; i++) {
      const gp_vector_f64 row = load(args->a.data, (first + i) * args->a.outer + k, dtype);
      sums[i] = gp_multiply_add_f64(row, x, sums[i]);
    }
  }
  GP_UNROLLED
  for (int i = 0; i < count; i++) {
    double sum = gp_lane_sum(sums[i]);
    for (int64_t rest = k; rest < args->k; rest++) {
      sum += gp_load_real(args->a.data, (first + i) * args->a.outer + rest, dtype) *
             gp_load_real(args->b.data, rest, dtype);
    }
    gp_store_real(args->c, first + i, dtype, sum);
  }
}

// Adds `count` columns that lie along memory to a strip of `rows` sums.
GP_SPECIALIZED void add_columns(const gp_matmul_args *args, int64_t first, int64_t rows,
                                int64_t column, int count, gp_dtype dtype, double *sums) {
  const int64_t corner = first + column * args->a.inner;
  double x[CHAINS];
  for (int j = 0; j < count; j++) {
    x[j] = gp_load_real(args->b.data, column + j, dtype);
  }
  int64_t i = 0;
  for (; i + LANES <= rows; i += LANES) {
    gp_vector_f64 sum = gp_load_f64(sums + i);
    GP_UNROLLED
    for (int j = 0; j < count; j++) {
      const gp_vector_f64 values = load(args->a.data, corner + j * args->a.inner + i, dtype);
      sum = gp_multiply_add_f64(gp_splat_f64(x[j]), values, sum);
    }
    gp_store_f64(sums + i, sum);
  }
  for (; i < rows; i++) {
    for (int j = 0; j < count; j++) {
      sums[i] += x[j] * gp_load_real(args->a.data, corner + j * args->a.inner + i, dtype);
    }
  }
}

GP_SPECIALIZED void times_vector(const gp_matmul_args *args, int64_t begin, int64_t end,
                                 gp_dtype dtype) {
  if (args->a.inner == 1) {
    for (; begin + CHAINS <= end; begin += CHAINS) {
      dot_rows(args, begin, CHAINS, dtype);
    }
    for (; begin < end; begin++) {
      dot_rows(args, begin, 1, dtype);
    }
  }
  for (; begin < end; begin += STRIP) {
    const int64_t rows = gp_min(STRIP, end - begin);
    double sums[STRIP];
    memset(sums, 0, (size_t)rows * sizeof *sums);
    int64_t column = 0;
    for (; column + CHAINS <= args->k; column += CHAINS) {
      add_columns(args, begin, rows, column, CHAINS, dtype, sums);
    }
    for (; column < args->k; column++) {
      add_columns(args, begin, rows, column, 1, dtype, sums);
    }
    for (int64_t i = 0; i < rows; i++) {
      gp_store_real(args->c, begin + i, dtype, sums[i]);
    }
  }
}

typedef struct vector_product {
  gp_matmul_args args;
  bool goes_backwards; // See gp_take_turn.
} vector_product;

// Threads get whole vectors of rows, so that a row is rounded the same way whoever has it.
static void vector_share(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const vector_product work = *(const vector_product *)data; // Stores can't alias a copy.
  const int64_t band = work.goes_backwards ? gp_groups(VECTOR_GRAIN, work.args.k) : end - begin;
  for (; end > begin; end -= band) {
    const int64_t first = gp_max(begin, end - band) * LANES,
                  last = gp_min(end * LANES, work.args.m);
    if (work.args.dtype == GP_F32) {
      times_vector(&work.args, first, last, GP_F32);
    } else {
      times_vector(&work.args, first, last, GP_F64);
    }
  }
}

static gp_status multiply_vector(const void *data, int threads) {
  const gp_matmul_args *args = data;
  vector_product work = {*args, args->a.inner == 1 && gp_take_turn()};
  gp_parallel_for(gp_threads_for(threads, args->m * args->k, VECTOR_GRAIN),
                  gp_groups(args->m, LANES), vector_share, &work);
  return GP_OK;
}

// A tiny product with a long inner axis, such as the moments of points, is summed in fixed parts.
enum { SLIM_PARTS = 64, SLIM_GRAIN = 4096 };

typedef struct slim_product {
  const gp_matmul_args *args;
  int64_t part_length;
  double sums[SLIM_PARTS][GP_SLIM_ORDER][GP_SLIM_ORDER];
} slim_product;

GP_ELEMENTAL void sum_slim_part(slim_product *work, int64_t part, gp_dtype dtype) {
  typedef double row __attribute__((vector_size(GP_SLIM_ORDER * sizeof(double))));
  const gp_matmul_args args = *work->args;
  int64_t in_a[GP_SLIM_ORDER], in_b[GP_SLIM_ORDER]; // The spare ones repeat the last.
  for (int i = 0; i < GP_SLIM_ORDER; i++) {
    in_a[i] = gp_min(i, args.m - 1) * args.a.outer;
    in_b[i] = gp_min(i, args.n - 1) * args.b.outer;
  }
  row sums[GP_SLIM_ORDER] = {0};
  const int64_t end = gp_min((part + 1) * work->part_length, args.k);
  for (int64_t k = part * work->part_length; k < end; k++) {
#define OF_B(j) gp_load_real(args.b.data, k *args.b.inner + in_b[j], dtype)
    const row b = {OF_B(0), OF_B(1), OF_B(2), OF_B(3)};
#undef OF_B
    GP_ALWAYS_UNROLL
    for (int i = 0; i < GP_SLIM_ORDER; i++) {
      sums[i] += gp_load_real(args.a.data, k * args.a.inner + in_a[i], dtype) * b;
    }
  }
  GP_ALWAYS_UNROLL
  for (int i = 0; i < GP_SLIM_ORDER; i++) {
    const row sum = sums[i];
    memcpy(work->sums[part][i], &sum, sizeof sum);
  }
}

static void slim_share(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  slim_product *work = data;
  for (int64_t part = begin; part < end; part++) {
    work->args->dtype == GP_F32 ? sum_slim_part(work, part, GP_F32)
                                : sum_slim_part(work, part, GP_F64);
  }
}

static gp_status multiply_slim(const void *data, int threads) {
  slim_product work; // Large, and so not zeroed.
  const gp_matmul_args *args = work.args = data;
  work.part_length = gp_max(gp_groups(args->k, SLIM_PARTS), SLIM_GRAIN);
  const int64_t parts = gp_groups(args->k, work.part_length);
  gp_parallel_for(threads, parts, slim_share, &work);
  for (int64_t entry = 0; entry < args->m * args->n; entry++) {
    double sum = 0;
    for (int64_t part = 0; part < parts; part++) {
      sum += work.sums[part][entry / args->n][entry % args->n];
    }
    gp_store_real(args->c, entry, args->dtype, sum);
  }
  return GP_OK;
}

const gp_matmul_kernels GP_ISA_NAME(gp_matmul_cpu) = {
    {&(const gp_kernel){.name = "gp_matmul_f32", .run_host = multiply_f32},
     &(const gp_kernel){.name = "gp_matmul_f64", .run_host = multiply_f64}},
    &(const gp_kernel){.name = "gp_matvec", .run_host = multiply_vector},
    &(const gp_kernel){.name = "gp_matmul_slim", .run_host = multiply_slim},
};
