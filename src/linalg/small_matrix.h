// The work on one tiny matrix of a batch, in kernels on any device.
#ifndef GP_LINALG_SMALL_MATRIX_H
#define GP_LINALG_SMALL_MATRIX_H

#include "linalg/small_kernels.h"

#ifndef GP_ON_GPU
#include <math.h>
#endif

// Calls `body(..., order)` with a tiny order as a constant.
#define WITH_ORDER(order, body, ...)                                                               \
  ((order) == 1   ? body(__VA_ARGS__, 1)                                                           \
   : (order) == 2 ? body(__VA_ARGS__, 2)                                                           \
   : (order) == 3 ? body(__VA_ARGS__, 3)                                                           \
                  : body(__VA_ARGS__, 4))

GP_ELEMENTAL double load_entry(const gp_small_args *args, const gp_stack *stack, gp_index matrix,
                               gp_index row, int column) {
  const gp_index at = matrix * stack->step + row * stack->down + column * stack->across;
  return args->dtype == GP_F64 ? ((const double *)stack->data)[at]
                               : ((const float *)stack->data)[at];
}

GP_ELEMENTAL void store_entry(const gp_small_args *args, gp_index matrix, gp_index row, int column,
                              double value) {
  gp_store_real(args->result, matrix * args->result_step + row * args->columns + column,
                args->dtype, value);
}

GP_ELEMENTAL double larger(double a, double b) {
  return b > a ? b : a;
}

GP_ELEMENTAL void swap(double *a, double *b) {
  const double first = *a;
  *a = *b;
  *b = first;
}

GP_ELEMENTAL int exponent_of(double magnitude) {
  return (int)(gp_bits_of_real(magnitude) >> 52) - 1023;
}

// The power of two that brings a magnitude near 1. Multiplying by it costs no rounding.
GP_ELEMENTAL double inverse_binade(double magnitude) {
  const int exponent = exponent_of(magnitude);
  return gp_real_of_bits((gp_bits)(1023 - (exponent < 1022 ? exponent : 1022)) << 52);
}

// Stores the determinant of a 3 x 3 matrix, unless its terms cancel or leave the range of f64.
GP_ELEMENTAL bool expand_by_cofactors(const gp_small_args *args, gp_index matrix) {
  double sum = 0, sizes = 0, top = 0;
  GP_ALWAYS_UNROLL
  for (int j = 0; j < 3; j++) {
    const int next = (j + 1) % 3, last = (j + 2) % 3;
    const double entry = load_entry(args, &args->a, matrix, 0, j);
    const double plus =
        load_entry(args, &args->a, matrix, 1, next) * load_entry(args, &args->a, matrix, 2, last);
    const double minus =
        load_entry(args, &args->a, matrix, 1, last) * load_entry(args, &args->a, matrix, 2, next);
    sum += entry * (plus - minus);
    sizes += fabs(entry) * (fabs(plus) + fabs(minus));
    top += fabs(entry);
  }
  store_entry(args, matrix, 0, 0, sum);
  return (32 * fabs(sum) > sizes) & (sizes > 1e-100) & (sizes < 1e300) & (top < 1e100);
}

#define ROOM GP_TINY_ORDER
#define RUN 1
#define EACH(...) GP_ALWAYS_UNROLL for (__VA_ARGS__)
#define SIZED(name) tiny_##name
#include "linalg/small_factors.inc"

// The rows of one product from `first` to before `end`.
GP_ELEMENTAL void tiny_product(const gp_small_args *args, gp_index matrix, gp_index first,
                               gp_index end, int columns, int n) {
  double b[ROOM][ROOM];
  EACH(int k = 0; k < n; k++) {
    EACH(int j = 0; j < columns; j++) {
      b[k][j] = load_entry(args, &args->b, matrix, k, j);
    }
  }
  for (gp_index row = first; row < end; row++) {
    double a[ROOM];
    EACH(int k = 0; k < n; k++) {
      a[k] = load_entry(args, &args->a, matrix, row, k);
    }
    EACH(int j = 0; j < columns; j++) {
      double sum = a[0] * b[0][j];
      EACH(int k = 1; k < n; k++) {
        sum += a[k] * b[k][j];
      }
      store_entry(args, matrix, row, j, sum);
    }
  }
}

GP_ELEMENTAL void rotate(double *x, double *y, double cosine, double sine) {
  const double first = *x;
  *x = cosine * first - sine * *y;
  *y = sine * first + cosine * *y;
}

// Jacobi's rotation, which clears the entries at (p, q) and (q, p).
GP_ELEMENTAL void annihilate(double a[ROOM][ROOM], double vectors[ROOM][ROOM], int p, int q,
                             int n) {
  const double gap = a[q][q] - a[p][p], twice = 2 * a[p][q];
  const double tangent = twice / (gap + copysign(sqrt(gap * gap + twice * twice), gap));
  const double cosine = 1 / sqrt(1 + tangent * tangent), sine = tangent * cosine;
  a[p][p] -= tangent * a[p][q];
  a[q][q] += tangent * a[p][q];
  a[p][q] = a[q][p] = 0;
  EACH(int i = 0; i < n; i++) {
    rotate(&vectors[i][p], &vectors[i][q], cosine, sine);
    if (i != p && i != q) {
      rotate(&a[i][p], &a[i][q], cosine, sine);
      a[p][i] = a[i][p];
      a[q][i] = a[i][q];
    }
  }
}

// For a matrix of a size near 1. Gives whether it has become diagonal.
GP_ELEMENTAL bool diagonalize(double a[ROOM][ROOM], double vectors[ROOM][ROOM], int n) {
  bool has_turned = true;
  for (int sweep = 0; sweep < 30 && has_turned; sweep++) {
    has_turned = false;
    EACH(int p = 0; p < n; p++) {
      EACH(int q = p + 1; q < n; q++) {
        if (fabs(a[p][q]) >
            1e-18 * (fabs(a[p][p]) < fabs(a[q][q]) ? fabs(a[p][p]) : fabs(a[q][q])) + 1e-150) {
          annihilate(a, vectors, p, q, n);
          has_turned = true;
        }
      }
    }
  }
  return !has_turned;
}

GP_ELEMENTAL void sort_eigenpairs(double a[ROOM][ROOM], double vectors[ROOM][ROOM], int n) {
  EACH(int p = 0; p < n; p++) {
    EACH(int q = p + 1; q < n; q++) {
      if (a[q][q] < a[p][p]) {
        swap(&a[p][p], &a[q][q]);
        EACH(int i = 0; i < n; i++) {
          swap(&vectors[i][p], &vectors[i][q]);
        }
      }
    }
  }
}

GP_ELEMENTAL void tiny_eigenpairs(const gp_small_args *args, gp_index matrix, int n) {
  double a[ROOM][ROOM], vectors[ROOM][ROOM], most = 0, asymmetry = 0;
  EACH(int i = 0; i < n; i++) {
    EACH(int j = 0; j <= i; j++) {
      a[i][j] = load_entry(args, &args->a, matrix, i, j);
      asymmetry += fabs(a[i][j] - load_entry(args, &args->a, matrix, j, i));
      most = larger(most, fabs(a[i][j]));
    }
  }
  const double scale = inverse_binade(most), unscale = 1 / scale;
  EACH(int i = 0; i < n; i++) {
    EACH(int j = 0; j <= i; j++) {
      a[j][i] = a[i][j] = a[i][j] * scale;
      vectors[j][i] = vectors[i][j] = i == j;
    }
  }
  args->doubts[matrix] =
      !(asymmetry <= args->limit * most && most - most == 0 && diagonalize(a, vectors, n));
  sort_eigenpairs(a, vectors, n);
  EACH(int i = 0; i < n; i++) {
    gp_store_real(args->values, matrix * n + i, args->dtype, a[i][i] * unscale);
    EACH(int j = 0; j < n; j++) {
      if (args->result) {
        store_entry(args, matrix, i, j, vectors[i][j]);
      }
    }
  }
}

#undef ROOM
#undef RUN
#undef EACH
#undef SIZED

#endif
