#include "solver/algebraic/cholesky.h"

#include <math.h>
#include <stddef.h>

enum { CHAINS = 4 };

static double dot(const double *a, const double *b, int count) {
  double sums[CHAINS] = {0};
  int i = 0;
  for (; i + CHAINS <= count; i += CHAINS) {
#pragma GCC unroll 4
    for (int chain = 0; chain < CHAINS; chain++) {
      sums[chain] += a[i + chain] * b[i + chain];
    }
  }
  for (; i < count; i++) {
    sums[0] += a[i] * b[i];
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void swap(double *a, double *b) {
  const double kept = *a;
  *a = *b;
  *b = kept;
}

static void exchange(ptrdiff_t size, double *matrix, int *order, int first, int second) {
  for (int i = 0; i < size; i++) {
    swap(&matrix[first * size + i], &matrix[second * size + i]);
  }
  for (int i = 0; i < size; i++) {
    swap(&matrix[i * size + first], &matrix[i * size + second]);
  }
  const int kept = order[first];
  order[first] = order[second];
  order[second] = kept;
}

int gp_pivoted_cholesky(int size, double tolerance, double *matrix, int *order) {
  const ptrdiff_t diagonal_step = size + 1;
  for (int i = 0; i < size; i++) {
    order[i] = i;
  }
  for (int step = 0; step < size; step++) {
    int best = step;
    for (int i = step; i < size; i++) {
      best = matrix[i * diagonal_step] > matrix[best * diagonal_step] ? i : best;
    }
    if (!(matrix[best * diagonal_step] > tolerance)) {
      return step;
    }
    exchange(size, matrix, order, step, best);
    double *pivot_row = matrix + (ptrdiff_t)step * size;
    pivot_row[step] = sqrt(pivot_row[step]);
    for (int i = step + 1; i < size; i++) {
      double *row = matrix + (ptrdiff_t)i * size;
      row[step] = (row[step] - dot(row, pivot_row, step)) / pivot_row[step];
      row[i] -= row[step] * row[step];
    }
  }
  return size;
}

// Column j of the inverse is first built in row j of the upper triangle, where it is contiguous.
void gp_invert_lower_triangle(int size, int stride, double *matrix) {
  for (int j = 0; j < size; j++) {
    double *column = matrix + (ptrdiff_t)j * stride;
    column[j] = 1 / column[j];
    for (int i = j + 1; i < size; i++) {
      double *row = matrix + (ptrdiff_t)i * stride;
      column[i] = -dot(row + j, column + j, i - j) / row[i];
      row[j] = column[i];
    }
  }
}

double gp_inverse_entry(int size, int stride, const double *inverted, int row, int column) {
  const double *from_row = inverted + row;
  return dot(from_row + (ptrdiff_t)row * stride, from_row + (ptrdiff_t)column * stride, size - row);
}
