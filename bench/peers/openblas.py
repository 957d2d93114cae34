"""Times OpenBLAS's own n x n product for bench/linalg.lua, and prints the seconds.

Arguments: n, "f32" or "f64", and the number of threads.
"""

import ctypes
import random
import sys
import time

ROW_MAJOR, NO_TRANSPOSE = 101, 111

n, dtype, threads = int(sys.argv[1]), sys.argv[2], int(sys.argv[3])
library = ctypes.CDLL("libopenblas.so.0")
library.openblas_set_num_threads(threads)
real, gemm = {
    "f32": (ctypes.c_float, library.cblas_sgemm),
    "f64": (ctypes.c_double, library.cblas_dgemm),
}[dtype]
row = bytes((real * n)(*(random.random() for _ in range(n))))
a, b, c = ((real * (n * n)).from_buffer_copy(row * n) for _ in range(3))
best = float("inf")
for _ in range(4):
    start = time.perf_counter()
    gemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, n, n, n, real(1), a, n, b, n, real(0), c, n)
    best = min(best, time.perf_counter() - start)
print(best)
