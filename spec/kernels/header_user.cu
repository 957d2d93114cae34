// A program of a user's, in the C that C++, CUDA and HIP share, which uses the installed header.
#include <gpuport/portable.h>

#include <stdio.h>

GP_HOST_DEVICE GP_INLINE double length(double x, double y) {
  return sqrt(x * x + y * y);
}

GP_KERNEL measure(double *GP_RESTRICT results, int *count, const double *sides, gp_index n) {
  GP_SHARED double first;
  if (gp_thread_x() == 0) {
    first = sides[0];
  }
  gp_barrier();
  GP_FOR (i, n) {
    gp_atomic_add(results, sides[i]);
    gp_atomic_max(results + 1, length(first, sides[1]));
    gp_atomic_add(count, (int)gp_shuffle_down(1, 1));
  }
}

GP_HOST static void print(const double *results, int count) {
  printf("%g %g %d\n", results[0], results[1], count);
}

int main(void) {
  const double sides[] = {3, 4, length(3, 4)};
  double results[] = {0, 0};
  int count = 0;
#ifdef GP_ON_GPU
  (void)sides; // The specs only compile this branch.
#else
  measure(results, &count, sides, 3);
#endif
  print(results, count);
  return 0;
}
