"""The fused expression of bench/arrays.lua through cupy.fuse and torch.compile.

Usage: fused_gpu.py ELEMENTS. It prints a name and the seconds for each library that finds a GPU.
"""

import importlib.util
import sys
import time

COUNT = int(sys.argv[1])


def report(name, action, synchronize):
    best = float("inf")
    for _ in range(6):  # The first window compiles.
        synchronize()
        start = time.perf_counter()
        for _ in range(20):
            action()
        synchronize()
        best = min(best, (time.perf_counter() - start) / 20)
    print(name, best)


def time_cupy():
    import cupy

    if not cupy.is_available():
        return
    x, z = cupy.random.uniform(-2, 2, COUNT), cupy.random.uniform(-3, 3, COUNT)
    fused = cupy.fuse(lambda a, x, z: a * x + cupy.sin(z) * cupy.exp(-x * x))
    report("cupy.fuse", lambda: fused(1.5, x, z), cupy.cuda.Device().synchronize)


def time_torch():
    import torch

    if not torch.cuda.is_available():
        return
    x = torch.empty(COUNT, dtype=torch.float64, device="cuda").uniform_(-2, 2)
    z = torch.empty_like(x).uniform_(-3, 3)
    fused = torch.compile(lambda a, x, z: a * x + torch.sin(z) * torch.exp(-x * x))
    report("torch.compile", lambda: fused(1.5, x, z), torch.cuda.synchronize)


for module, timer in (("cupy", time_cupy), ("torch", time_torch)):
    if importlib.util.find_spec(module):
        timer()
