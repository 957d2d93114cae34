"""The peers' side of bench/wide.lua. It answers each line of its input in the file that it is given.

run CODE       runs a statement, and answers 0
time CODE      answers the seconds that a statement takes, or that JAX's version does if it is faster
"""

import sys
import time
import timeit

import numpy

try:
    import jax

    jax.config.update("jax_enable_x64", True)
except ImportError:
    jax = None

WINDOW, WINDOWS, TOTAL = 0.001, 4, 0.03
# After a call this long, the libraries' threads spin for a while, on the cores that gpuport needs.
THREADED, SPIN = 1e-4, 0.1
JAX_DISPATCH = 4e-6  # No call of JAX's is quicker.


def best_time(timer, rival=float("inf")):
    if (first := timer.timeit(1)) > max(3 * rival, 2 * TOTAL):
        return first
    calls = 1
    while (seconds := timer.timeit(calls)) < WINDOW:
        calls *= 2
    windows = max(WINDOWS, int(TOTAL // seconds))
    return min(seconds, *timer.repeat(windows - 1, calls)) / calls


def compiled_by_jax(code, names):
    """The same expression as one compiled function, or None if JAX can't take it or does no work."""
    try:
        expression = compile(code, "<case>", "eval")
        used = [
            name
            for name in expression.co_names
            if isinstance(names.get(name), numpy.ndarray)
        ]
        scope = names | {"np": jax.numpy, "la": jax.numpy.linalg, "fft": jax.numpy.fft}
        arrays = [jax.numpy.array(names[name]) for name in used]
        function = jax.jit(
            lambda *values: eval(expression, scope | dict(zip(used, values)))
        )
        results = jax.tree.leaves(function(*arrays))
    except Exception:  # noqa: BLE001 (there are many ways in which it isn't NumPy)
        return None
    given = {array.unsafe_buffer_pointer() for array in arrays}
    if not arrays or not results or results[0].unsafe_buffer_pointer() in given:
        return None
    return lambda: jax.block_until_ready(function(*arrays))


def fastest_time(code, names):
    seconds = best_time(timeit.Timer(code, globals=names))
    if jax and seconds > JAX_DISPATCH and (action := compiled_by_jax(code, names)):
        return min(seconds, best_time(timeit.Timer(action), seconds))
    return seconds


names = {}
with open(sys.argv[1], "w") as answers:
    for line in sys.stdin:
        command, code = line.strip().split(" ", 1)
        if command == "run":
            exec(code, names)  # noqa: S102 (running the benchmark's statements is the job)
        answer = fastest_time(code, names) if command == "time" else 0
        time.sleep(SPIN if answer > THREADED else 0)
        print(answer, file=answers, flush=True)
