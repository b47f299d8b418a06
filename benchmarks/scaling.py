"""Time an Adam step of samples/navier_stokes.py on one rank and on two, each with one core, and estimate beyond.

python benchmarks/scaling.py [--evaluator numpy] [--points 40000]

It needs Linux, two free cores and the `mpi` extra. The output is Markdown.
"""

import argparse
import json
import math
import os
import runpy
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import tensorstream_py as tf
import tensorstream_py.distributed as hvd

SAMPLE = Path(__file__).parents[1] / "samples" / "navier_stokes.py"
ROUNDS, WARM_UP_STEPS = 3, 10
NETWORKS = {"InfiniBand": (2e-6, 12.5e9), "Ethernet": (50e-6, 1.25e9)}  # assumed seconds a message, and bytes a second


def work(args: argparse.Namespace) -> None:
    """One rank's part of a measurement."""
    hvd.init()
    sample = runpy.run_path(str(SAMPLE))
    share, _, feed = sample["build"](args.points, seed=0)
    train = sample["adam_step"](share)
    with tf.Session(evaluator=args.evaluator) as session:
        session.run(tf.global_variables_initializer())
        session.run(hvd.broadcast_global_variables(0))
        times = []
        for _ in range(WARM_UP_STEPS + args.steps):
            start = time.perf_counter()
            session.run(train, feed)
            times.append(time.perf_counter() - start)
        message = sum(value.nbytes for value in session.run(tf.trainable_variables()))
    if hvd.rank() == 0:
        step = statistics.median(times[WARM_UP_STEPS:])
        print(json.dumps({"step": step, "message": message, "device": session.evaluator.device.description}))


def measure(args: argparse.Namespace, ranks: int, points: int) -> dict[str, Any]:
    cores = sorted(os.sched_getaffinity(0))[:ranks]
    if len(cores) < ranks:
        sys.exit(f"This needs {ranks} cores")
    mpiexec = shutil.which("mpiexec", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    options = [f"--evaluator={args.evaluator}", f"--points={points}", f"--steps={args.steps}", "--as-rank"]
    output = subprocess.check_output(
        [mpiexec or "mpiexec", "-n", str(ranks), sys.executable, __file__, *options],
        stdin=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    return json.loads(output)


def estimate(
    ranks: int, share: float, whole: float, half: float, pair: float, message: int, network: tuple[float, float]
) -> float:
    """Seconds a step when each rank has `share` of the measured points."""
    fixed = max(2 * half - whole, 0)  # the part of a step that does not shrink with the points
    latency, bandwidth = network
    hops = math.ceil(math.log2(ranks))  # of recursive doubling, for the roll call and again for the gradients
    return fixed + (whole - fixed) * share + max(pair - half, 0) + hops * (2 * latency + message / bandwidth)


def report(args: argparse.Namespace) -> None:
    cases = [(1, args.points), (1, args.points // 2), (2, args.points)]
    rounds = [[measure(args, *case) for case in cases] for _ in range(ROUNDS)]
    whole, half, pair = steps = [statistics.median(run["step"] for run in runs) for runs in zip(*rounds)]
    message, device = rounds[0][0]["message"], rounds[0][0]["device"]

    print(f"Measured with `{args.evaluator}` on {device}, one core a rank:\n")
    print("| Ranks | Points in all | ms a step |\n|---|---|---|")
    for (ranks, points), step in zip(cases, steps):
        print(f"| {ranks} | {points:,} | {step * 1e3:.2f} |")
    print(f"\nTwo ranks are **{whole / pair:.2f}x** as fast as one. A step sends one message of {message:,} bytes.\n")

    print("**Estimated, not measured:** points a second, as a multiple of one rank's.\n")
    sizes = [f"{args.points:,} points in all", f"{args.points:,} points a rank"]
    print("| Ranks |", " | ".join(f"{size}, {name}" for size in sizes for name in NETWORKS), "|")
    print("|---" * 5 + "|")
    for ranks in (4, 16, 64, 256):
        gains = [
            ranks * share * whole / estimate(ranks, share, whole, half, pair, message, network)
            for share in (1 / ranks, 1)
            for network in NETWORKS.values()
        ]
        print(f"| {ranks} |", " | ".join(f"{gain:.1f}" for gain in gains), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", default="opencl")
    parser.add_argument("--points", type=int, default=10_000)
    parser.add_argument("--steps", type=int, default=200, help="timed in each of three rounds")
    parser.add_argument("--as-rank", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    (work if arguments.as_rank else report)(arguments)
