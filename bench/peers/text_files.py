"""Times NumPy for bench/files.lua: prints the seconds to read a CSV file, and to write it again.

Arguments: the file, and the format of a number.
"""

import sys
import timeit

import numpy as np

path, number = sys.argv[1:]
matrix = np.loadtxt(path, delimiter=",")
print(min(timeit.repeat(lambda: np.loadtxt(path, delimiter=","), number=1, repeat=3)))
print(timeit.timeit(lambda: np.savetxt(path, matrix, number, ","), number=1))
