"""Prints libigl's rate of signed distances in Mpt/s, and fails unless they agree with gpuport's.

STEM.1.npy to STEM.4.npy hold the vertices, the faces from 1, the points and gpuport's values.
"""

import sys
import time

import igl
import numpy as np

vertices, faces, points, expected = (np.load(f"{sys.argv[1]}.{k}.npy") for k in range(1, 5))
faces = faces.astype(np.int64) - 1


def timed(queries):
    start = time.perf_counter()
    values = igl.signed_distance(queries, vertices, faces, igl.SIGNED_DISTANCE_TYPE_PSEUDONORMAL)[0]
    return time.perf_counter() - start, values


build_seconds, _ = timed(points[:1])  # Each call builds its tree, which isn't counted.
seconds, values = timed(points)
np.testing.assert_allclose(values, expected, rtol=0, atol=1e-10)
print(len(points) / (seconds - build_seconds) / 1e6)
