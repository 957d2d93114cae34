"""Times Tasmanian's evaluateBatch for bench/surrogate.lua: `pip install Tasmanian` provides it.

Arguments: a grid file, and points and gpuport's values there as .npy files. Prints Tasmanian's
points per second, and the largest difference between the two.
"""

import sys
import time

import numpy
import Tasmanian

grid = Tasmanian.SparseGrid()
grid.read(sys.argv[1])
points, values = numpy.load(sys.argv[2]), numpy.load(sys.argv[3])
best = float("inf")
for _ in range(3):
    start = time.perf_counter()
    results = grid.evaluateBatch(points)
    best = min(best, time.perf_counter() - start)
print(len(points) / best, numpy.abs(results - values).max())
