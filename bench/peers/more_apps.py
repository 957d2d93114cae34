"""The programs of bench/apps/more, in Numba. Usage: more_apps.py NAME"""

import os
import statistics
import sys
from time import perf_counter

os.environ.update(NUMBA_THREADING_LAYER="omp", OPENBLAS_NUM_THREADS="1")

import numpy as np
from numba import njit, prange

GRAVITY, CORIOLIS = 9.81, 0.01
LENGTH, TOP_SPEED, DT = 10 * np.pi, 8, 0.1
FAST = {"parallel": True, "fastmath": True, "error_model": "numpy"}


@njit
def wrap(a):
    """The fields have a layer of ghosts."""
    n = len(a) - 2
    for k in range(1, n + 1):
        a[k, 0], a[k, n + 1] = a[k, n], a[k, 1]
    for k in range(n + 2):
        a[0, k], a[n + 1, k] = a[n, k], a[1, k]


@njit(**FAST)
def top_speed(h, u, v):
    n = len(h) - 2
    tops = np.empty(n)
    for i in prange(n):
        top = 0.0
        for j in range(n):
            speed = max(abs(u[i + 1, j + 1]), abs(v[i + 1, j + 1]))
            top = max(top, speed + np.sqrt(GRAVITY * h[i + 1, j + 1]))
        tops[i] = top
    return tops.max()


@njit(inline="always")
def upwind(speed, before, after):
    return speed * (before if speed > 0 else after)


@njit(**FAST)
def continuity(out, h, u, v, dt):
    n = len(h) - 2
    for a in prange(n):
        i = a + 1
        for b in range(n):
            j = b + 1
            net = upwind(u[i, j], h[i, j], h[i + 1, j]) - upwind(u[a, j], h[a, j], h[i, j])
            net += upwind(v[i, j], h[i, j], h[i, j + 1]) - upwind(v[i, b], h[i, b], h[i, j])
            out[i, j] = h[i, j] - dt * net


@njit(inline="always")
def head(u, v, h, bed, a, b):
    i, j = a + 1, b + 1
    energy = u[i, j] ** 2 + u[a, j] ** 2 + v[i, j] ** 2 + v[i, b] ** 2
    return GRAVITY * (h[i, j] + bed[i, j]) + 0.25 * energy


@njit(inline="always")
def spin(u, v, i, j):
    return CORIOLIS + v[i + 1, j] - v[i, j] - u[i, j + 1] + u[i, j]


@njit(**FAST)
def momentum(new_u, new_v, u, v, h, bed, dt):
    n = len(h) - 2
    for a in prange(n):
        i = a + 1
        for b in range(n):
            j = b + 1
            own, here = spin(u, v, i, j), head(u, v, h, bed, a, b)
            with_v = own * (v[i, j] + v[i + 1, j]) + spin(u, v, i, b) * (v[i, b] + v[i + 1, b])
            with_u = own * (u[i, j] + u[i, j + 1]) + spin(u, v, a, j) * (u[a, j] + u[a, j + 1])
            new_u[i, j] = u[i, j] + dt * (0.25 * with_v - head(u, v, h, bed, i, b) + here)
            new_v[i, j] = v[i, j] - dt * (0.25 * with_u + head(u, v, h, bed, a, j) - here)


@njit
def flow(h, u, v, bed, steps):
    new_h, new_u, new_v = np.empty_like(h), np.empty_like(h), np.empty_like(h)
    for _ in range(steps):
        dt = 0.4 / top_speed(h, u, v)
        continuity(new_h, h, u, v, dt)
        wrap(new_h)
        momentum(new_u, new_v, u, v, new_h, bed, dt)
        wrap(new_u)
        wrap(new_v)
        h, u, v, new_h, new_u, new_v = new_h, new_u, new_v, h, u, v
    return u


def shallow(n, steps):
    y = np.arange(-1, n + 1) % n / n
    x = y[:, None]
    bed = 0.2 * np.exp(-50 * ((x - 0.7) ** 2 + (y - 0.5) ** 2))
    h = 1 - bed + 0.05 * np.exp(-100 * ((x - 0.4) ** 2 + (y - 0.4) ** 2))
    u, v = np.full_like(h, 0), np.full_like(h, 0)
    start = perf_counter()
    u = flow(h, u, v, bed, steps)
    return perf_counter() - start, np.sum(u[1:-1, 1:-1] ** 2)


@njit(inline="always")
def foot(place, n):
    low = np.floor(place)
    first = int(low) % n
    return first, first + 1 if first + 1 < n else 0, place - low


@njit(**FAST)
def drift(out, f, shifts):
    n = len(f)
    for i in prange(n):
        for j in range(n):
            a, b, weight = foot(i - shifts[j], n)
            out[i, j] = f[a, j] + weight * (f[b, j] - f[a, j])


@njit(**FAST)
def kick(out, f, shifts):
    n = len(f)
    for i in prange(n):
        for j in range(n):
            a, b, weight = foot(j - shifts[i], n)
            out[i, j] = f[i, a] + weight * (f[i, b] - f[i, a])


def vlasov(n, steps):
    dx, dv = LENGTH / n, 2 * TOP_SPEED / n
    j = np.arange(1.0, n + 1)
    v = (j - 0.5) * dv - TOP_SPEED
    streams = np.exp(-0.5 * (v - 2.4) ** 2) + np.exp(-0.5 * (v + 2.4) ** 2)
    f = (1 + 0.01 * np.cos(0.2 * dx * j[:, None])) * streams / np.sqrt(8 * np.pi)
    moved = f.copy()
    start = perf_counter()
    for _ in range(steps):
        drift(moved, f, v * (DT / dx))
        charge = 1 - dv * moved.sum(axis=1)
        field = dx * (charge.cumsum() - 0.5 * charge)
        field -= field.mean()
        kick(f, moved, field * (-DT / dv))
    return perf_counter() - start, field @ field


PROGRAMS = {
    "shallow": (shallow, (128, 3000), (1500, 60)),
    "vlasov": (vlasov, (128, 1000), (1500, 20)),
}

if __name__ == "__main__":
    name = sys.argv[1]
    solve, *sizes = PROGRAMS[name]
    for label, size in zip(("small", "large"), sizes):
        solve(*size)
        seconds, checksums = zip(*(solve(*size) for _ in range(3)))
        print(f"{name}_{label}\t{statistics.median(seconds):.4g}\ts")
        print(f"{name}_{label}_check\t{checksums[0]:.11g}\t1")
