// The CPU's vector operations for one type, REAL.
// Needs REAL, VECTOR, LANES, LOAD_AS_F64 and TYPED. Defines TYPED(scale), axpy, dot, sum and
// squares.

GP_SPECIALIZED void TYPED(update_vector)(gp_blas_operation operation, REAL *y, const REAL *x,
                                         VECTOR factor) {
  const VECTOR ys = TYPED(gp_load)(y);
  const VECTOR result = operation == GP_BLAS_SCALE
                            ? factor * ys
                            : TYPED(gp_multiply_add)(factor, TYPED(gp_load)(x), ys);
  TYPED(gp_store)(y, result);
}

GP_SPECIALIZED void TYPED(update)(gp_blas_operation operation, const gp_update_args *args,
                                  int64_t begin, int64_t end) {
  REAL *y = args->y;
  const REAL *x = args->x;
  const VECTOR factor = TYPED(gp_splat)((REAL)args->factor);
  enum { LINE = 64 / sizeof(REAL) };
  const int64_t half = (end - begin) / (2 * LINE) * LINE;
  for (int64_t line = begin; line < begin + half; line += LINE) { // Two places at once are faster.
    GP_UNROLLED
    for (int k = 0; k < 2 * LINE; k += LANES) {
      const int64_t at = line + k / LINE * half + k % LINE;
      TYPED(update_vector)(operation, y + at, x + at, factor);
    }
  }
  int64_t i = begin + 2 * half;
  for (; i + LANES <= end; i += LANES) {
    TYPED(update_vector)(operation, y + i, x + i, factor);
  }
  for (; i < end; i++) { // Through the same vector code, so that it rounds the same way.
    REAL padded_y[LANES] = {y[i]};
    const REAL padded_x[LANES] = {x[i]};
    TYPED(update_vector)(operation, padded_y, padded_x, factor);
    y[i] = padded_y[0];
  }
}

static void TYPED(scale_range)(const void *args, int64_t begin, int64_t end) {
  TYPED(update)(GP_BLAS_SCALE, args, begin, end);
}

static void TYPED(axpy_range)(const void *args, int64_t begin, int64_t end) {
  TYPED(update)(GP_BLAS_AXPY, args, begin, end);
}

static gp_status TYPED(scale)(const void *args, int threads) {
  gp_chunked_for(threads, ((const gp_update_args *)args)->count, TYPED(scale_range), args);
  return GP_OK;
}

static gp_status TYPED(axpy)(const void *args, int threads) {
  gp_chunked_for(threads, ((const gp_update_args *)args)->count, TYPED(axpy_range), args);
  return GP_OK;
}

GP_SPECIALIZED gp_vector_f64 TYPED(accumulate)(gp_blas_operation operation, gp_vector_f64 sum,
                                               const REAL *x, const REAL *y,
                                               const gp_reduce_args *args) {
  const gp_vector_f64 xs = LOAD_AS_F64(x);
  if (operation == GP_BLAS_SUM) {
    return sum + xs;
  }
  if (operation == GP_BLAS_DOT) {
    return gp_multiply_add_f64(xs, LOAD_AS_F64(y), sum);
  }
  const gp_vector_f64 distances =
      gp_multiply_add_f64(gp_splat_f64(args->factor), xs, gp_splat_f64(-args->centre));
  return gp_multiply_add_f64(distances, distances, sum);
}

GP_SPECIALIZED double TYPED(reduce)(gp_blas_operation operation, const gp_reduce_args *args,
                                    int64_t begin, int64_t end, int sections) {
  const REAL *x = args->x;
  const REAL *y = args->y;
  const int width = CHAINS / sections * GP_LANES_F64;
  const int64_t section = (end - begin) / (CHAINS * GP_LANES_F64) * width;
  gp_vector_f64 sums[CHAINS] = {0};
  for (int64_t i = begin; i < begin + section; i += width) {
    GP_UNROLLED
    for (int chain = 0; chain < CHAINS; chain++) {
      const int64_t at = i + chain % sections * section + chain / sections * GP_LANES_F64;
      sums[chain] = TYPED(accumulate)(operation, sums[chain], x + at, y + at, args);
    }
  }
  gp_vector_f64 sum =
      ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
  int64_t i = begin + sections * section;
  for (; i + GP_LANES_F64 <= end; i += GP_LANES_F64) {
    sum = TYPED(accumulate)(operation, sum, x + i, y + i, args);
  }
  for (; i < end; i++) {
    const REAL padded_x[GP_LANES_F64] = {x[i]};
    const REAL padded_y[GP_LANES_F64] = {y[i]};
    sum[0] = TYPED(accumulate)(operation, sum, padded_x, padded_y, args)[0];
  }
  return gp_lane_sum(sum);
}

static double TYPED(dot_range)(const void *args, int64_t begin, int64_t end) {
  return ((const gp_reduce_args *)args)->count <= CACHED_COUNT
             ? TYPED(reduce)(GP_BLAS_DOT, args, begin, end, 1)
             : TYPED(reduce)(GP_BLAS_DOT, args, begin, end, STREAMS / 2);
}

static double TYPED(sum_range)(const void *args, int64_t begin, int64_t end) {
  return TYPED(reduce)(GP_BLAS_SUM, args, begin, end, STREAMS);
}

static double TYPED(squares_range)(const void *args, int64_t begin, int64_t end) {
  return TYPED(reduce)(GP_BLAS_SQUARES, args, begin, end, STREAMS);
}

static gp_status TYPED(dot)(const void *data, int threads) {
  const gp_reduce_args *args = data;
  *args->result = gp_chunked_sum(threads, args->count, TYPED(dot_range), args);
  return GP_OK;
}

static gp_status TYPED(sum)(const void *data, int threads) {
  const gp_reduce_args *args = data;
  *args->result = gp_chunked_sum(threads, args->count, TYPED(sum_range), args);
  return GP_OK;
}

static gp_status TYPED(squares)(const void *data, int threads) {
  const gp_reduce_args *args = data;
  *args->result = gp_chunked_sum(threads, args->count, TYPED(squares_range), args);
  return GP_OK;
}
