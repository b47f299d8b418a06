"""Start-up with cold and warm caches, and how time and memory grow with the rows and with the steps.

    python benchmarks/resources.py [--with opencl numpy]

Each figure comes from a new process.
"""

import argparse
import concurrent.futures
import dataclasses
import multiprocessing
import os
import resource
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from typing import Any

import in_tf1
import problems

import tensorstream_py as tf


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def first_step(evaluator: str, name: str) -> float:
    start = time.perf_counter()
    in_tf1.make_step(tf, name, evaluator=evaluator)()
    return time.perf_counter() - start


def burgers_step(evaluator: str, rows: int) -> Callable[[], float]:
    problems.PDES["burgers"] = dataclasses.replace(problems.PDES["burgers"], points=rows)
    return in_tf1.make_step(tf, "burgers", evaluator=evaluator)


def step_time_and_peak(evaluator: str, rows: int) -> tuple[float, float]:
    times = timeit.repeat(burgers_step(evaluator, rows), number=1, repeat=max(5, 2_000_000 // rows))
    return statistics.median(times), peak_mb()


def growth_over_steps(evaluator: str) -> float:
    step = burgers_step(evaluator, 200)
    timeit.timeit(step, number=100)
    before = peak_mb()
    timeit.timeit(step, number=10_000)
    return peak_mb() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--with", dest="evaluators", nargs="+", default=["opencl", "numpy"])
    for key in [key for key in os.environ if key.startswith("OPENBLAS_")]:
        del os.environ[key]
    for evaluator in parser.parse_args().evaluators:
        print(evaluator)
        for name in problems.NAMES if evaluator.startswith("opencl") else []:
            with tempfile.TemporaryDirectory() as os.environ["TENSORSTREAM_CACHE_DIR"]:
                cold, warm = (in_new_process(first_step, evaluator, name) for _ in range(2))
            print(f"  {name:<14} first step: cold {cold:.2f} s, warm {warm:.2f} s ({warm / cold:.2f} of cold)")
        with tempfile.TemporaryDirectory() as os.environ["TENSORSTREAM_CACHE_DIR"]:
            in_new_process(first_step, evaluator, "burgers")  # so that all find warm caches
            for rows in (10_000, 100_000, 1_000_000):
                seconds, peak = in_new_process(step_time_and_peak, evaluator, rows)
                print(f"  burgers with {rows:>9,} rows: {1e3 * seconds:.2f} ms a step, peak {peak:.0f} MB")
            print(f"  peak memory grew by {in_new_process(growth_over_steps, evaluator):.1f} MB over 10,000 steps")


if __name__ == "__main__":
    main()
