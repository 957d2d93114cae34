// The baselines of the users' kernels: the same loops in plain C with OpenMP.
// Usage: kernel_loops ELEMENTS STARS. It prints the seconds of one saxpy and of one N-body pass.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { REPEATS = 9, HUGE_PAGE = 2 << 20 };

static double *new_array(long count) {
  const size_t bytes = ((size_t)count * sizeof(double) / HUGE_PAGE + 1) * HUGE_PAGE;
  double *values = aligned_alloc(HUGE_PAGE, bytes);
  if (values == NULL) {
    abort();
  }
  madvise(values, bytes, MADV_HUGEPAGE);
#pragma omp parallel for schedule(static)
  for (long i = 0; i < count; i++) {
    values[i] = (double)(i * 7 % 1009) / 1009;
  }
  return values;
}

static void saxpy(double *y, const double *x, long count) {
#pragma omp parallel for schedule(static)
  for (long i = 0; i < count; i++) {
    y[i] += 0.5 * x[i];
  }
}

static void attract(double *fields, const double *stars, long count) {
#pragma omp parallel for schedule(static)
  for (long i = 0; i < count; i++) {
    double ax = 0, ay = 0, az = 0;
    for (long j = 0; j < count; j++) {
      const double x = stars[4 * j] - stars[4 * i], y = stars[4 * j + 1] - stars[4 * i + 1];
      const double z = stars[4 * j + 2] - stars[4 * i + 2];
      const double inverse = 1 / sqrt(x * x + y * y + z * z + 0.01);
      const double pull = stars[4 * j + 3] * inverse * inverse * inverse;
      ax += pull * x;
      ay += pull * y;
      az += pull * z;
    }
    fields[4 * i] = ax;
    fields[4 * i + 1] = ay;
    fields[4 * i + 2] = az;
  }
}

static double best_time(void (*loop)(double *, const double *, long), long count, long length) {
  double *to = new_array(length), *from = new_array(length), best = INFINITY;
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    const double start = omp_get_wtime();
    loop(to, from, count);
    best = fmin(best, omp_get_wtime() - start);
  }
  free(to);
  free(from);
  return best;
}

int main(int count, char **arguments) {
  if (count != 3) {
    return EXIT_FAILURE;
  }
  const long elements = strtol(arguments[1], NULL, 10), stars = strtol(arguments[2], NULL, 10);
  printf("%g %g\n", best_time(saxpy, elements, elements), best_time(attract, stars, 4 * stars));
  return EXIT_SUCCESS;
}
