"""Time an Adam step of DeepXDE's Burgers and Kovasznay problems, here and on TensorFlow, side by side.

    python benchmarks/deepxde_steps.py --peers /path/to/python

Both interpreters need `deepxde`. The problems have the sizes of DeepXDE's own examples, and a step is one iteration of
its training loop. Each contender lives in its own process and they take turns, so that machine noise hits all alike.
All start from the same weights and points, so one whose losses differ from TensorFlow's is marked WRONG.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from typing import Any

import numpy as np

OURS, PEERS = ["opencl", "numpy"], ["tf", "tf-xla"]
CHECKED_STEPS = 3


def burgers(dde: Any) -> Any:
    def residual(points: Any, u: Any) -> Any:
        u_x, u_t = (dde.grad.jacobian(u, points, j=axis) for axis in (0, 1))
        return u_t + u * u_x - 0.01 / np.pi * dde.grad.hessian(u, points, i=0, j=0)

    domain = dde.geometry.GeometryXTime(dde.geometry.Interval(-1, 1), dde.geometry.TimeDomain(0, 0.99))
    conditions = [
        dde.icbc.DirichletBC(domain, lambda _: 0, lambda _, on_boundary: on_boundary),
        dde.icbc.IC(domain, lambda points: -np.sin(np.pi * points[:, :1]), lambda _, on_initial: on_initial),
    ]
    data = dde.data.TimePDE(domain, residual, conditions, num_domain=2540, num_boundary=80, num_initial=160)
    return dde.Model(data, dde.nn.FNN([2, 20, 20, 20, 1], "tanh", "Glorot normal"))


def kovasznay(dde: Any, reynolds: float = 20) -> Any:
    decay = reynolds / 2 - np.sqrt(reynolds**2 / 4 + 4 * np.pi**2)

    def exact(points: np.ndarray) -> np.ndarray:
        wake, angle = np.exp(decay * points[:, 0]), 2 * np.pi * points[:, 1]
        return np.stack([1 - wake * np.cos(angle), decay / (2 * np.pi) * wake * np.sin(angle), (1 - wake**2) / 2], 1)

    def residuals(points: Any, fields: Any) -> list[Any]:
        def slope(field: int, axis: int) -> Any:
            return dde.grad.jacobian(fields, points, i=field, j=axis)

        def momentum(field: int) -> Any:
            xx, yy = (dde.grad.hessian(fields, points, component=field, i=axis, j=axis) for axis in (0, 1))
            carried = fields[:, :1] * slope(field, 0) + fields[:, 1:2] * slope(field, 1)
            return carried + slope(2, field) - (xx + yy) / reynolds

        return [momentum(0), momentum(1), slope(0, 0) + slope(1, 1)]

    def condition(field: int) -> Any:
        def applies(point: np.ndarray, on_boundary: bool) -> bool:
            return on_boundary and (field < 2 or np.isclose(point[0], 1))  # the pressure is given at the outflow

        return dde.icbc.DirichletBC(domain, lambda points: exact(points)[:, [field]], applies, component=field)

    domain = dde.geometry.Rectangle([-0.5, -0.5], [1, 1.5])
    data = dde.data.PDE(domain, residuals, list(map(condition, range(3))), num_domain=2601, num_boundary=400)
    return dde.Model(data, dde.nn.FNN([2, 50, 50, 50, 50, 3], "tanh", "Glorot normal"))


PROBLEMS = {"burgers": burgers, "kovasznay": kovasznay}


def serve(problem: str, replies: Any) -> None:
    """Report the first losses, then the seconds of a step for each turn that is asked for."""
    import deepxde as dde

    np.random.seed(0)
    model = PROBLEMS[problem](dde)
    start = time.perf_counter()
    model.compile("adam", lr=1e-3)
    model.sess.run(dde.backend.tf.global_variables_initializer())
    for variable in dde.backend.tf.trainable_variables():
        sizes = variable.shape.as_list()
        variable.load(np.random.RandomState(sum(sizes)).normal(0, sizes[0] ** -0.5, sizes), model.sess)

    def step() -> None:
        model._train_step(*model.data.train_next_batch())

    step()
    first, losses = time.perf_counter() - start, []
    for _ in range(CHECKED_STEPS):
        losses.append(float(sum(model._outputs_losses(True, *model.data.train_next_batch())[1])))
        step()
    print(json.dumps({"first": first, "losses": losses}), file=replies, flush=True)
    for line in sys.stdin:
        start, count = time.perf_counter(), 0
        while time.perf_counter() - start < float(line):
            step()
            count += 1
        model.sess.run(variable)  # wait for any step that is still under way
        print((time.perf_counter() - start) / count, file=replies, flush=True)


def launch(contender: str, problem: str, peers: str) -> subprocess.Popen[str]:
    environment = dict(os.environ, TF_CPP_MIN_LOG_LEVEL="3")
    if contender in OURS:
        command = [sys.executable, "-m", "tensorstream_py", "run", "--evaluator", contender]
    else:
        command = [peers]
        environment |= {"DDE_BACKEND": "tensorflow.compat.v1", "TF_USE_LEGACY_KERAS": "1"}
    if contender == "tf-xla":
        environment["TF_XLA_FLAGS"] = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([*command, __file__, "--serve", problem], env=environment, text=True, **pipes)


def reply(worker: Any) -> Any:
    if not (line := worker.stdout.readline()):
        sys.exit(f"{' '.join(worker.args)} failed")
    return json.loads(line)


def compare(problem: str, args: argparse.Namespace) -> None:
    with contextlib.ExitStack() as stack:
        workers, reports = {}, {}
        for name in args.contenders:
            workers[name] = stack.enter_context(launch(name, problem, args.peers))
            reports[name] = reply(workers[name])
        turns: dict[str, list[float]] = {name: [] for name in workers}
        for _ in range(args.turns):
            for name, worker in workers.items():
                print(args.seconds, file=worker.stdin, flush=True)
                turns[name].append(reply(worker))
    judge = next((name for name in workers if name in PEERS), args.contenders[0])
    steps = {name: statistics.median(seconds) for name, seconds in turns.items()}
    print(f"{problem:10} {'first (s)':>10} {'step (ms)':>10} {'speed vs ' + judge:>16}")
    for name, report in reports.items():
        verdict = "" if np.allclose(report["losses"], reports[judge]["losses"], rtol=1e-3) else "  WRONG"
        print(
            f"  {name:8} {report['first']:10.2f} {1e3 * steps[name]:10.2f} {steps[judge] / steps[name]:15.1f}x{verdict}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS), help=f"some of {', '.join(PROBLEMS)}")
    parser.add_argument("--with", dest="contenders", nargs="+", choices=OURS + PEERS, default=["tf", *OURS])
    parser.add_argument("--peers", default=sys.executable, help="a Python that has TensorFlow and tf-keras")
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=1.0, help="of each turn")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        replies = sys.stdout
        with contextlib.redirect_stdout(sys.stderr):  # DeepXDE prints as it goes
            return serve(args.serve, replies)
    for problem in args.problems:
        compare(problem, args)


if __name__ == "__main__":
    main()
