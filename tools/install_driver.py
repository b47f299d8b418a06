"""Where no OpenCL driver works, try each wheel that has one for the CPU, and keep the first that beats NumPy.

`make run` calls this once. A driver is loaded when OpenCL starts, so each trial is a process of its own.
"""

import importlib.metadata
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
EXTRAS = {"pocl": "PoCL's wheel", "intel": "Intel's CPU runtime (1 GB on disk)"}


def python(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def installed() -> set[str]:
    return {distribution.name for distribution in importlib.metadata.distributions()}


def step_seconds(evaluator: str) -> float:
    """The median time of a training step on an equation of the second order."""
    import numpy as np

    import tensorstream_py as tf

    x = u = tf.placeholder(tf.float32, [None, 1])
    for _ in range(4):
        u = tf.layers.dense(u, 20, tf.tanh)
    (u_xx,) = tf.gradients(tf.gradients(tf.layers.dense(u, 1), x), x)
    step = tf.train.AdamOptimizer().minimize(tf.reduce_mean((u_xx + tf.sin(x)) ** 2))
    feeds, times = {x: np.linspace(-1, 1, 5000, dtype=np.float32)[:, None]}, []
    with tf.Session(evaluator=evaluator) as session:
        session.run(tf.global_variables_initializer())
        for _ in range(40):
            start = time.perf_counter()
            session.run(step, feeds)
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def speedup() -> float:
    """OpenCL's speed as a multiple of NumPy's, or 0 if it does not work."""
    trials = [python(__file__, evaluator) for evaluator in ("opencl", "numpy")]
    if any(trial.returncode for trial in trials):
        return 0
    opencl, numpy = (float(trial.stdout) for trial in trials)
    return numpy / opencl


def is_worth_keeping(extra: str) -> bool:
    before = installed()
    python("-m", "pip", "install", "--editable", f"{ROOT}[{extra}]")
    added = installed() - before
    gain = speedup() if added else 0
    print(f"  it runs at {gain:.1f} times NumPy's speed." if gain else "  it does not work on this machine.")
    if gain <= 1 and added:
        python("-m", "pip", "uninstall", "--yes", *added)
    return gain > 1


def main() -> None:
    if python("-c", "import tensorstream_py as tf; tf.Session(evaluator='opencl')").returncode == 0:
        return
    for extra, title in EXTRAS.items():
        print(f"No OpenCL driver works. Trying {title}:", flush=True)
        if is_worth_keeping(extra):
            return
    print("So NumPy runs. `tensorstream devices` says what else to install.")


if __name__ == "__main__":
    if evaluators := sys.argv[1:]:
        print(step_seconds(*evaluators))
    else:
        main()
