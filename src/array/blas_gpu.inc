// The GPU's vector operations for one type, REAL. Each thread issues a batch of loads before it
// uses any, since bandwidth is the bytes in flight divided by the latency.

GP_DEVICE GP_INLINE void TYPED(update)(const gp_update_args *args, gp_blas_operation operation) {
  enum { BATCH = 32 / sizeof(REAL) };
  REAL *y = (REAL *)args->y;
  const REAL *x = (const REAL *)args->x;
  const REAL factor = (REAL)args->factor;
  const int stride = gp_block_size_x();

  for (gp_index first = (gp_index)gp_block_x() * stride * BATCH + gp_thread_x();
       first < args->count; first += gp_global_size() * BATCH) {
    REAL xs[BATCH], ys[BATCH];
    GP_UNROLL
    for (int k = 0; k < BATCH; k++) {
      const gp_index i = first + (gp_index)k * stride;
      xs[k] = i < args->count && operation == GP_BLAS_AXPY ? x[i] : 0;
      ys[k] = i < args->count ? y[i] : 0;
    }
    GP_UNROLL
    for (int k = 0; k < BATCH; k++) {
      const gp_index i = first + (gp_index)k * stride;
      if (i < args->count) {
        y[i] = operation == GP_BLAS_AXPY ? factor * xs[k] + ys[k] : factor * ys[k];
      }
    }
  }
}

GP_DEVICE GP_INLINE void TYPED(reduce)(const gp_reduce_args *args, gp_blas_operation operation) {
  enum { BATCH = 32 / sizeof(REAL) };
  const REAL *x = (const REAL *)args->x;
  const REAL *y = (const REAL *)args->y;
  double sum = 0;

  for (gp_index first = (gp_index)gp_block_x() * GP_BLAS_THREADS * BATCH + gp_thread_x();
       first < args->count; first += gp_global_size() * BATCH) {
    REAL xs[BATCH], ys[BATCH];
    GP_UNROLL
    for (int k = 0; k < BATCH; k++) {
      const gp_index i = first + (gp_index)k * GP_BLAS_THREADS;
      xs[k] = i < args->count ? x[i] : 0;
      ys[k] = i < args->count && operation == GP_BLAS_DOT ? y[i] : 1;
    }
    GP_UNROLL
    for (int k = 0; k < BATCH; k++) {
      const double scaled = args->factor * xs[k];
      sum += operation == GP_BLAS_SQUARES ? scaled * scaled : (double)xs[k] * ys[k];
    }
  }
  sum = gp_block_sum(sum);
  if (gp_thread_x() == 0) {
    args->result[gp_block_x()] = sum;
  }
}

GP_DEFINE_KERNEL(TYPED(gp_scale), gp_update_args, 1024) {
  TYPED(update)(args, GP_BLAS_SCALE);
}

GP_DEFINE_KERNEL(TYPED(gp_axpy), gp_update_args, 1024) {
  TYPED(update)(args, GP_BLAS_AXPY);
}

GP_DEFINE_KERNEL(TYPED(gp_dot), gp_reduce_args, GP_BLAS_THREADS) {
  TYPED(reduce)(args, GP_BLAS_DOT);
}

GP_DEFINE_KERNEL(TYPED(gp_sum), gp_reduce_args, GP_BLAS_THREADS) {
  TYPED(reduce)(args, GP_BLAS_SUM);
}

GP_DEFINE_KERNEL(TYPED(gp_squares), gp_reduce_args, GP_BLAS_THREADS) {
  TYPED(reduce)(args, GP_BLAS_SQUARES);
}
