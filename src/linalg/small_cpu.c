#include "base/integer.h"
#include "linalg/small_matrix.h"
#include "platform/parallel.h"
#include "portable/vector.h"

enum { ROW_GRAIN = 1 << 13, ENTRY_GRAIN = 1 << 11 };

#define ROOM GP_SMALL_ORDER
#define RUN 4
#define EACH(...) for (__VA_ARGS__)
#define SIZED(name) small_##name
#include "linalg/small_factors.inc"

// The dtype and the columns are set again in a copy, so that the compiler knows them.
GP_ELEMENTAL void multiply_rows(gp_small_args args, int64_t begin, int64_t end, gp_dtype dtype,
                                int columns, int n) {
  args.dtype = dtype;
  args.columns = columns;
  for (int64_t matrix = begin / args.rows; matrix * args.rows < end; matrix++) {
    const int64_t top = matrix * args.rows;
    tiny_product(&args, matrix, gp_max(begin - top, 0), gp_min(end - top, args.rows), columns, n);
  }
}

GP_ELEMENTAL void multiply_by_columns(const gp_small_args *args, int64_t begin, int64_t end,
                                      int columns) {
  if (args->dtype == GP_F64) {
    WITH_ORDER(args->order, multiply_rows, *args, begin, end, GP_F64, columns);
  } else {
    WITH_ORDER(args->order, multiply_rows, *args, begin, end, GP_F32, columns);
  }
}

// Each row of the product is a sum of the rows of b, which are padded to `width`.
GP_ELEMENTAL void combine_rows(gp_small_args args, int64_t begin, int64_t end, int width,
                               gp_dtype dtype) {
  args.dtype = dtype;
  double b[GP_PRODUCT_ORDER][GP_PRODUCT_ORDER] = {0};
  const bool is_whole = args.columns == width && args.b.across == 1;
  for (int64_t matrix = begin / args.rows; matrix * args.rows < end; matrix++) {
    for (int k = 0; k < args.order; k++) {
      const int64_t start = matrix * args.b.step + k * args.b.down;
      GP_ALWAYS_UNROLL
      for (int j = 0; is_whole && j < width; j += GP_LANES_F64) {
        gp_store_f64(b[k] + j, dtype == GP_F64
                                   ? gp_load_f64((const double *)args.b.data + start + j)
                                   : gp_load_widened((const float *)args.b.data + start + j));
      }
      for (int j = 0; !is_whole && j < args.columns; j++) {
        b[k][j] = load_entry(&args, &args.b, matrix, k, j);
      }
    }
    const int64_t top = matrix * args.rows;
    for (int64_t row = gp_max(begin - top, 0); row < gp_min(end - top, args.rows); row++) {
      gp_vector_f64 sums[GP_PRODUCT_ORDER / GP_LANES_F64] = {0};
      for (int k = 0; k < args.order; k++) {
        const gp_vector_f64 factor = gp_splat_f64(load_entry(&args, &args.a, matrix, row, k));
        GP_ALWAYS_UNROLL
        for (int j = 0; j < width / GP_LANES_F64; j++) {
          sums[j] = gp_multiply_add_f64(factor, gp_load_f64(b[k] + j * GP_LANES_F64), sums[j]);
        }
      }
      GP_ALWAYS_UNROLL
      for (int j = 0; j < width; j++) {
        if (j < args.columns) {
          store_entry(&args, matrix, row, j, sums[j / GP_LANES_F64][j % GP_LANES_F64]);
        }
      }
    }
  }
}

GP_ELEMENTAL void combine_rows_as(const gp_small_args *args, int64_t begin, int64_t end,
                                  int width) {
  args->dtype == GP_F64 ? combine_rows(*args, begin, end, width, GP_F64)
                        : combine_rows(*args, begin, end, width, GP_F32);
}

static void product_share(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const gp_small_args *args = data;
  if (args->order <= GP_TINY_ORDER && args->columns <= GP_TINY_ORDER) {
    WITH_ORDER(args->columns, multiply_by_columns, args, begin, end);
  } else if (args->columns <= GP_PRODUCT_ORDER / 2) {
    combine_rows_as(args, begin, end, GP_PRODUCT_ORDER / 2);
  } else {
    combine_rows_as(args, begin, end, GP_PRODUCT_ORDER);
  }
}

static gp_status product(const void *data, int threads) {
  const gp_small_args *args = data;
  const int64_t rows = args->count * args->rows;
  gp_parallel_for(gp_threads_for(threads, rows, ROW_GRAIN), rows, product_share, (void *)args);
  return GP_OK;
}

static gp_status share_matrices(const gp_small_args *args, int threads, gp_range_function *share) {
  const int64_t entries = args->count * args->order * args->order;
  gp_parallel_for(gp_threads_for(threads, entries, ENTRY_GRAIN), args->count, share, (void *)args);
  return GP_OK;
}

#define DEFINE_FOR_EACH_MATRIX(name, larger_body)                                                  \
  static void name##_share(void *data, int64_t begin, int64_t end, int thread) {                   \
    (void)thread;                                                                                  \
    const gp_small_args args = *(const gp_small_args *)data; /* Stores can't alias a copy. */      \
    for (int64_t matrix = begin; matrix < end; matrix++) {                                         \
      args.order <= GP_TINY_ORDER ? WITH_ORDER(args.order, tiny_##name, &args, matrix)             \
                                  : (larger_body);                                                 \
    }                                                                                              \
  }                                                                                                \
  static gp_status name(const void *args, int threads) {                                           \
    return share_matrices(args, threads, name##_share);                                            \
  }

DEFINE_FOR_EACH_MATRIX(solve, small_solve(&args, matrix, args.order))
DEFINE_FOR_EACH_MATRIX(determinant, small_determinant(&args, matrix, args.order))

// Tries the cofactors of packed 3 x 3 matrices. The loop vectorises once each entry has a row.
GP_ELEMENTAL void expand_packed(gp_small_args *args, int64_t begin, int64_t end, gp_dtype dtype) {
  enum { AT_ONCE = 32, ENTRIES = 9 };
  const int size = gp_element_size(dtype);
  union {
    double f64[ENTRIES * AT_ONCE];
    float f32[ENTRIES * AT_ONCE];
  } room;
  void *turned = &room;
  gp_small_args known = *args;
  known.dtype = dtype;
  known.a = (gp_stack){turned, 1, 3 * AT_ONCE, AT_ONCE};
  known.result_step = known.columns = 1;
  memset(args->doubts + begin, 0, (size_t)(end - begin));
  for (int64_t first = begin; first < end; first += AT_ONCE) {
    const int64_t last = gp_min(first + AT_ONCE, end);
    const char *packed = (const char *)args->a.data + first * ENTRIES * size;
    int64_t misses = last - first < AT_ONCE;
    if (misses == 0) {
      for (int entry = 0; entry < ENTRIES; entry++) {
#pragma omp simd
        for (int64_t matrix = 0; matrix < AT_ONCE; matrix++) {
          gp_store_real(turned, entry * AT_ONCE + matrix, dtype,
                        gp_load_real(packed, matrix * ENTRIES + entry, dtype));
        }
      }
      known.result = (char *)args->result + first * size;
#pragma omp simd reduction(| : misses)
      for (int64_t matrix = 0; matrix < AT_ONCE; matrix++) {
        misses |= expand_by_cofactors(&known, matrix) ? 0 : -1;
      }
    }
    if (misses != 0) {
      determinant_share(args, first, last, 0);
    }
  }
}

static void packed_determinant_share(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  gp_small_args *args = data;
  args->dtype == GP_F64 ? expand_packed(args, begin, end, GP_F64)
                        : expand_packed(args, begin, end, GP_F32);
}

static gp_status any_determinant(const void *data, int threads) {
  const gp_small_args *args = data;
  return args->order == 3 && args->a.step == 9 && args->a.down == 3 && args->a.across == 1
             ? share_matrices(args, threads, packed_determinant_share)
             : determinant(args, threads);
}

DEFINE_FOR_EACH_MATRIX(cholesky, small_cholesky(&args, matrix, args.order))
DEFINE_FOR_EACH_MATRIX(eigenpairs, (void)0)

const gp_small_kernels GP_ISA_NAME(gp_small_cpu) = {{
    &(const gp_kernel){.name = "gp_small_product", .run_host = product},
    &(const gp_kernel){.name = "gp_small_solve", .run_host = solve},
    &(const gp_kernel){.name = "gp_small_determinant", .run_host = any_determinant},
    &(const gp_kernel){.name = "gp_small_cholesky", .run_host = cholesky},
    &(const gp_kernel){.name = "gp_small_eigenpairs", .run_host = eigenpairs},
}};
