"""Time float32 matrix products: the OpenCL evaluator, CLBlast on the same device, and NumPy's SGEMM.

    python benchmarks/matmul.py [--evaluator opencl:1]

CLBlast is left out unless `pyclblast` is installed. Operands and results stay on the device.
"""

import argparse
import importlib.util
import os
import statistics
import time
from collections.abc import Callable

import numpy as np

from tensorstream_py import ir
from tensorstream_py._src.runtime.evaluator import choose
from tensorstream_py.evaluator import Evaluator

# Rows, terms and columns. Each is timed as a layer uses it: forward, and for the gradients of its input and weights.
SIZES = [(128, 256, 256), (128, 784, 256), (50, 3136, 1024), (10_000, 100, 100), (1000, 1000, 1000), (2048, 2048, 2048)]
FORMS = {"A B": (False, False), "A B'": (False, True), "A' B": (True, False)}

Call = Callable[[], object]


def ours(evaluator: Evaluator, a: np.ndarray, b: np.ndarray, turns_a: bool, turns_b: bool) -> Call:
    x, y = ir.input_(a.dtype, a.shape, "a"), ir.input_(b.dtype, b.shape, "b")
    product = ir.dot(x, y, ir.Contraction((0 if turns_a else 1,), (1 if turns_b else 0,)))
    executable = evaluator.compile(ir.Program((x, y), (), (product,)))
    residents = evaluator.upload(a), evaluator.upload(b)
    return lambda: executable(*residents)


def clblast(evaluator: Evaluator, a: np.ndarray, b: np.ndarray, turns_a: bool, turns_b: bool) -> Call:
    import pyclblast
    import pyopencl
    from pyopencl import array

    queue = pyopencl.CommandQueue(pyopencl.Context([evaluator.driver.device]))
    (rows, terms), columns = a.shape[:: -1 if turns_a else 1], b.shape[0 if turns_b else 1]
    arrays = [array.to_device(queue, x) for x in (a, b, np.zeros((rows, columns), a.dtype))]
    options = {"a_ld": a.shape[1], "b_ld": b.shape[1], "c_ld": columns, "a_transp": turns_a, "b_transp": turns_b}
    return lambda: pyclblast.gemm(queue, rows, columns, terms, *arrays, **options).wait()


def sgemm(evaluator: Evaluator, a: np.ndarray, b: np.ndarray, turns_a: bool, turns_b: bool) -> Call:
    a, b = a.T if turns_a else a, b.T if turns_b else b
    out = a @ b
    return lambda: np.matmul(a, b, out=out)


def median_seconds(call: Call) -> float:
    call()
    time.sleep(0.2)  # for the spinning threads of the contender before
    times: list[float] = []
    while sum(times) < 0.3 or len(times) < 3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", default="opencl")
    contenders = [ours, sgemm, *([clblast] if importlib.util.find_spec("pyclblast") else [])]
    os.environ["POCL_WORK_GROUP_SPECIALIZATION"] = "1"  # PoCL's default, which CLBlast's kernels gain by
    evaluator, rng = choose(parser.parse_args().evaluator), np.random.default_rng(0)
    print(f"GFLOP/s on {evaluator.device.description}")
    print(f"{'rows x terms x columns':<30}", *(f"{contender.__name__:>8}" for contender in contenders))
    for rows, terms, columns in SIZES:
        for form, (turns_a, turns_b) in FORMS.items():
            a = rng.standard_normal((terms, rows) if turns_a else (rows, terms), np.float32)
            b = rng.standard_normal((columns, terms) if turns_b else (terms, columns), np.float32)
            times = [median_seconds(contender(evaluator, a, b, turns_a, turns_b)) for contender in contenders]
            rates = (f"{2e-9 * rows * terms * columns / seconds:8.0f}" for seconds in times)
            print(f"{f'{rows} x {terms} x {columns}':<24}{form:<6}", *rates, flush=True)


if __name__ == "__main__":
    main()
