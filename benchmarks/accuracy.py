"""The relative L2 error that each optimizer reaches in equal time, on the same network.

    python benchmarks/accuracy.py --chart docs/accuracy.png
    python benchmarks/accuracy.py burgers plate --with lbfgs gauss-newton --seconds 60 --seeds 3

The time is cut into rounds, and each draws new points, more of them where the residual is large. Building and
compiling count, and measuring the error does not.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import charts
import numpy as np
from equations import EQUATIONS, Equation

import tensorstream_py as tf

METHODS = ["adam", "soap", "lbfgs", "broyden", "gauss-newton"]
ROUNDS = 20
CANDIDATES = 8  # for each point that is drawn

Train = Callable[[tf.Session, dict[Any, Any], float, float], None]  # with a feed, the share of time gone, a deadline
Curve = list[tuple[float, float]]  # seconds, and the error then


def trainer(method: str, loss: tf.Tensor) -> Train:
    if method in ("adam", "soap"):
        rate = tf.placeholder(tf.float64, [])
        step = (tf.train.AdamOptimizer if method == "adam" else tf.train.SOAPOptimizer)(rate).minimize(loss)

        def descend(session: tf.Session, feed: dict[Any, Any], gone: float, deadline: float) -> None:
            while time.perf_counter() < deadline:
                session.run(step, {**feed, rate: 0.01 * 0.01**gone})

        return descend

    options = {"maxiter": 10**9, "ftol": 0}
    optimizer = {
        "lbfgs": lambda: tf.contrib.opt.ScipyOptimizerInterface(loss, options={**options, "gtol": 0, "maxcor": 50}),
        "broyden": lambda: tf.contrib.opt.BroydenOptimizerInterface(loss, options=options),
        "gauss-newton": lambda: tf.contrib.opt.GaussNewtonOptimizerInterface(loss, options=options),
    }[method]()

    def minimize(session: tf.Session, feed: dict[Any, Any], gone: float, deadline: float) -> None:
        def watch_the_clock(x: np.ndarray) -> None:
            if time.perf_counter() > deadline:
                raise StopIteration

        optimizer.minimize(session, feed, step_callback=watch_the_clock)

    return minimize


def draw(session: tf.Session, equation: Equation, count: int, random: np.random.Generator) -> np.ndarray:
    candidates = random.random((CANDIDATES * count, 2))
    sizes = np.abs(session.run(equation.residual, {equation.inside: candidates})).ravel()
    odds = sizes + sizes.mean()
    return random.choice(candidates, count, replace=False, p=odds / odds.sum())


def measure(name: str, method: str, seed: int, seconds: float, points: int) -> Curve:
    tf.reset_default_graph()
    tf.set_random_seed(seed)
    equation, random, curve = EQUATIONS[name](), np.random.default_rng(seed), []
    start = time.perf_counter()
    train = trainer(method, equation.loss)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        while (used := time.perf_counter() - start) < seconds:
            feed = {equation.inside: draw(session, equation, points, random)}
            train(session, feed, used / seconds, start + min(used + seconds / ROUNDS, seconds))
            paused = time.perf_counter()
            miss = session.run(equation.estimate).ravel() - equation.exact.ravel()
            curve.append((paused - start, np.linalg.norm(miss) / np.linalg.norm(equation.exact)))
            start += time.perf_counter() - paused
    return curve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(EQUATIONS), metavar="problem", help=", ".join(EQUATIONS))
    parser.add_argument("--with", dest="methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seconds", type=float, default=15, help="for each method on each problem")
    parser.add_argument("--points", type=int, default=3000)
    parser.add_argument("--seeds", type=int, default=1, help="the table has the median, and the chart the first")
    parser.add_argument("--chart", metavar="PATH", help="draw the errors against time")
    options = parser.parse_args()
    print(f"{'':12}", *(f"{method:>13}" for method in options.methods))
    curves: dict[str, dict[str, Curve]] = {name: {} for name in options.names}
    for name in options.names:
        print(f"{name:12}", end="", flush=True)
        for method in options.methods:
            runs = [measure(name, method, seed, options.seconds, options.points) for seed in range(options.seeds)]
            curves[name][method] = runs[0]
            print(f"{statistics.median(run[-1][1] for run in runs):14.1e}", end="", flush=True)
        print()
    if options.chart:
        charts.errors_against_time(curves, options.chart)


if __name__ == "__main__":
    main()
