// The figures of bench/gpu.lua from CUDA's own runtime and cuBLAS, as "name<TAB>value<TAB>unit".
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int COUNT = 100000000;
constexpr size_t BYTES = COUNT * sizeof(double);

// Success is 0 in both libraries.
static void check(int result) {
  if (result != 0) {
    std::fprintf(stderr, "cuda_peer: a call gave error %d\n", result);
    std::exit(1);
  }
}

// As bench/support.lua measures: the best of several windows, after a warm-up.
template <typename Action> static double best_time(int calls, Action action) {
  using clock = std::chrono::steady_clock;
  double best = 1e300;
  action();
  for (int window = 0; window < 5; window++) {
    check(cudaDeviceSynchronize());
    const auto start = clock::now();
    for (int call = 0; call < calls; call++) {
      action();
    }
    check(cudaDeviceSynchronize());
    best = std::min(best, std::chrono::duration<double>(clock::now() - start).count() / calls);
  }
  return best;
}

template <typename Action>
static void report_bandwidth(const char *name, int passes, int calls, Action action) {
  std::printf("%s\t%g\tGB/s\n", name, 1e-9 * passes * BYTES / best_time(calls, action));
}

__global__ void small_axpy(double *y, const double *x, double a) {
  y[threadIdx.x] += a * x[threadIdx.x];
}

int main() {
  cudaStream_t stream;
  cublasHandle_t blas;
  double *x, *y, *pinned, sum;
  const double factor = 0.5;
  std::vector<double> pageable(COUNT, 1.0);
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cublasCreate(&blas));
  check(cublasSetStream(blas, stream));
  check(cudaMalloc(&x, BYTES));
  check(cudaMalloc(&y, BYTES));
  check(cudaMallocHost(&pinned, BYTES));

  const auto copy = [&](double *to, const double *from) {
    return [=] { check(cudaMemcpyAsync(to, from, BYTES, cudaMemcpyDefault, stream)); };
  };
  report_bandwidth("upload", 1, 1, copy(x, pageable.data()));
  report_bandwidth("download", 1, 1, copy(pageable.data(), x));
  report_bandwidth("download_pinned", 1, 1, copy(pinned, x));
  report_bandwidth("upload_pinned", 1, 1, copy(x, pinned));
  report_bandwidth("copy", 2, 20, copy(y, x));
  report_bandwidth("axpy", 3, 20, [&] { check(cublasDaxpy(blas, COUNT, &factor, x, 1, y, 1)); });
  report_bandwidth("dot", 2, 20, [&] { check(cublasDdot(blas, COUNT, x, 1, y, 1, &sum)); });

  const double launch = best_time(10000, [&] { small_axpy<<<1, 16, 0, stream>>>(y, x, factor); });
  check(cudaGetLastError());
  std::printf("launch\t%g\tus\n", 1e6 * launch);
  const double round_trip = best_time(1000, [&] { check(cublasDdot(blas, 16, x, 1, y, 1, &sum)); });
  std::printf("round_trip\t%g\tus\n", 1e6 * round_trip);
}
