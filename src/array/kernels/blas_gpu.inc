// The GPU's vector operations for one type, REAL. Each thread issues a batch of loads before it
// uses any, since bandwidth is the bytes in flight divided by the latency.
// Needs REAL, TYPED, blas_kernels.h and block_sum.h. Defines a kernel for each operation.

typedef struct __attribute__((aligned(GP_BLAS_WORD_BYTES))) TYPED(word) {
  REAL at[GP_BLAS_WORD_BYTES / sizeof(REAL)];
} TYPED(word);

// A block takes a word for each of its threads, in whole words if both arrays are aligned.
GP_DEVICE GP_INLINE void TYPED(update)(const gp_update_args *args, gp_blas_operation operation) {
  enum { WIDTH = GP_BLAS_WORD_BYTES / sizeof(REAL) };
  const REAL factor = (REAL)args->factor;
  const int threads = gp_block_size_x(), adds = operation == GP_BLAS_AXPY;
  const bool is_aligned = ((gp_index)args->x | (gp_index)args->y) % GP_BLAS_WORD_BYTES == 0;
  for (gp_index first = (gp_index)gp_block_x() * threads * WIDTH; first < args->count;
       first += gp_global_size() * WIDTH) {
    REAL *y = (REAL *)args->y + first;
    const REAL *x = (const REAL *)args->x + first;
    const gp_index left = args->count - first;
    const bool in_words = is_aligned && left >= threads * WIDTH;
    TYPED(word) xs = {{0}}, ys = {{0}};
    if (in_words) {
      xs = adds ? ((const TYPED(word) *)x)[gp_thread_x()] : xs;
      ys = ((const TYPED(word) *)y)[gp_thread_x()];
    }
#define EACH_SINGLE(k, i)                                                                          \
  GP_UNROLL for (int k = 0, i = gp_thread_x(); k < WIDTH;                                          \
                 k++, i += threads) if (!in_words && i < left)
    EACH_SINGLE(k, i) {
      xs.at[k] = adds ? x[i] : 0;
      ys.at[k] = y[i];
    }
    GP_UNROLL
    for (int k = 0; k < WIDTH; k++) {
      ys.at[k] = !adds ? factor * ys.at[k]
                 : sizeof(REAL) == 4
                     ? (REAL)fmaf((float)factor, (float)xs.at[k], (float)ys.at[k])
                     : (REAL)fma((double)factor, (double)xs.at[k], (double)ys.at[k]);
    }
    if (in_words) {
      ((TYPED(word) *)y)[gp_thread_x()] = ys;
    }
    EACH_SINGLE(k, i) {
      y[i] = ys.at[k];
    }
#undef EACH_SINGLE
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
