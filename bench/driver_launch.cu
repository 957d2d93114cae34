// The baseline of a launch on a GPU: the driver's own call, of a kernel that does nothing.
// Build it with nvcc and -lcuda, or with hipcc -x hip. It prints the seconds of one launch.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define RUNTIME(name) hip##name
#else
#include <cuda.h>
#define RUNTIME(name) cuda##name
#endif

enum { CALLS = 10000, WINDOWS = 5 };

__global__ void nothing(double *y, const double *x, double a, long n) {}

static void check(int result) {
  if (result != 0) {
    fprintf(stderr, "a driver call failed with %d\n", result);
    exit(EXIT_FAILURE);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(void) {
  RUNTIME(Stream_t) stream;
  check(RUNTIME(StreamCreateWithFlags)(&stream, RUNTIME(StreamNonBlocking)));
  double *array = NULL, factor = 0.5, best = 1;
  long count = 16;
  void *arguments[] = {&array, &array, &factor, &count};
#ifndef __HIPCC__
  CUfunction function;
  check(cudaGetFuncBySymbol(&function, (const void *)nothing));
#endif
  for (int window = 0; window < WINDOWS; window++) {
    const double start = now();
    for (int call = 0; call < CALLS; call++) {
#ifdef __HIPCC__
      check(hipLaunchKernel((const void *)nothing, dim3(1), dim3(256), arguments, 0, stream));
#else
      check(cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, stream, arguments, NULL));
#endif
    }
    check(RUNTIME(StreamSynchronize)(stream));
    const double seconds = (now() - start) / CALLS;
    best = seconds < best ? seconds : best;
  }
  printf("%g\n", best);
}
