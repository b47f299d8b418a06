"""How much of a Gauss-Newton iteration is spent in BLAS and LAPACK, and at what rate.

    python benchmarks/gauss_newton.py [--calls 7]

The rates are shares of DGEMM's, which is timed after each call of `minimize`. The figures are medians over the calls.
"""

import argparse
import collections
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

import tensorstream_py as tf

NETWORKS = [(7, 11), (6, 16), (8, 20)]  # layers and their width: the first is samples/burgers.py's, the last Raissi's
POINTS = 8000
ITERATIONS = 4  # in a call of `minimize`, as in the sample
DGEMM_SIDE = 2000

# For each routine: where it is, and its operations given the matrix among its arguments.
ROUTINES = {
    "dsyrk": (blas, lambda a: a.size * len(a)),
    "dgemv": (blas, lambda a: 2 * a.size),
    "dtrsv": (blas, lambda a: a.size),
    "dpotrf": (lapack, lambda a: len(a) ** 3 / 3),
}
seconds: dict[str, float] = collections.defaultdict(float)
operations: dict[str, float] = collections.defaultdict(float)


def timed(name: str, routine: Callable[..., Any], count: Callable[[np.ndarray], float]) -> Callable[..., Any]:
    def call(*args: Any, **options: Any) -> Any:
        start = time.perf_counter()
        result = routine(*args, **options)
        seconds[name] += time.perf_counter() - start
        operations[name] += count(next(arg for arg in args if np.ndim(arg) == 2))
        return result

    return call


def dgemm_rate() -> float:
    matrix = np.ones((DGEMM_SIDE, DGEMM_SIDE), order="F")
    start = time.perf_counter()
    blas.dgemm(1.0, matrix, matrix)
    return 2 * DGEMM_SIDE**3 / (time.perf_counter() - start)


def burgers_loss(x: tf.Tensor, t: tf.Tensor, layers: int, width: int) -> tf.Tensor:
    h = tf.concat([x, 2 * t - 1], 1)
    for _ in range(layers):
        h = tf.layers.dense(h, width, tf.tanh)
    u = t * (1 - x * x) * tf.layers.dense(h, 1) - tf.sin(np.pi * x)
    u_x, u_t = tf.gradients(u, [x, t])
    return tf.reduce_mean(tf.square(u_t + u * u_x - 0.01 / np.pi * tf.gradients(u_x, x)[0]))


def measure(layers: int, width: int, calls: int) -> list[float]:
    tf.reset_default_graph()
    tf.set_random_seed(0)
    x, t = (tf.placeholder(tf.float64, [None, 1]) for _ in range(2))
    loss = burgers_loss(x, t, layers, width)
    optimizer = tf.contrib.opt.GaussNewtonOptimizerInterface(loss, options={"maxiter": ITERATIONS})
    feed = dict(zip([x, t], np.random.default_rng(0).uniform([[[-1]], [[0]]], 1, (2, POINTS, 1))))
    rows = []
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(calls):
            seconds.clear()
            operations.clear()
            start = time.perf_counter()
            optimizer.minimize(session, feed)
            whole = time.perf_counter() - start
            in_blas, peak = sum(seconds.values()), dgemm_rate()
            rates = operations["dsyrk"] / seconds["dsyrk"], sum(operations.values()) / in_blas
            rows.append(
                [1e3 * whole / optimizer.result.nit, in_blas / whole, *(rate / peak for rate in rates), peak / 1e9]
            )
    return [len(optimizer.result.x), *map(statistics.median, zip(*rows))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--calls", type=int, default=7)
    options = parser.parse_args()
    for name, (module, count) in ROUTINES.items():
        setattr(module, name, timed(name, getattr(module, name), count))
    for layers, width in NETWORKS:
        figures = measure(layers, width, options.calls)
        line = "{:5,} weights: {:5.0f} ms, {:.0%} in BLAS; DSYRK at {:.0%} and all at {:.0%} of DGEMM's {:.0f} GFLOP/s"
        print(line.format(*figures), flush=True)


if __name__ == "__main__":
    main()
