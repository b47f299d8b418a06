"""Model-agnostic meta-learning on sine waves, after Finn, Abbeel and Levine (2017).

Find weights from which one gradient step on ten points fits a new wave. Training differentiates through that step.
"""

import argparse
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure
from tqdm import trange

import tensorstream_py as tf

WIDTHS = [1, 40, 40, 1]
TASKS, SHOTS, INNER_RATE = 25, 10, 0.01


def waves(random: np.random.Generator, count: int, query_x: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """For each of `count` waves, points to learn from and points to be judged on: x, y, query x and query y."""
    amplitude, phase = random.uniform(0.1, 5, [count, 1, 1]), random.uniform(0, np.pi, [count, 1, 1])
    x = random.uniform(-5, 5, [count, SHOTS, 1])
    query_x = random.uniform(-5, 5, x.shape) if query_x is None else np.tile(query_x[:, None], [count, 1, 1])
    return x, amplitude * np.sin(x + phase), query_x, amplitude * np.sin(query_x + phase)


def network(weights: Sequence[tf.Tensor], x: tf.Tensor) -> tf.Tensor:
    for kernel, bias in zip(weights[:-2:2], weights[1:-2:2]):
        x = tf.nn.relu(tf.matmul(x, kernel) + bias)
    return tf.matmul(x, weights[-2]) + weights[-1]


def adapted(weights: Sequence[tf.Tensor], x: tf.Tensor, y: tf.Tensor) -> list[tf.Tensor]:
    """The weights after one step on each task. Every task gets its own copy, so that one graph serves them all."""
    copies = [tf.tile(weight[tf.newaxis], [tf.shape(x)[0], 1, 1]) for weight in weights]
    losses = tf.reduce_mean(tf.square(network(copies, x) - y), [1, 2])
    return [copy - INNER_RATE * gradient for copy, gradient in zip(copies, tf.gradients(losses, copies))]


def plot(
    path: str,
    x: np.ndarray,
    y: np.ndarray,
    query_x: np.ndarray,
    query_y: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
) -> None:
    figure = Figure(figsize=(10, 6), layout="constrained")
    for task, axes in enumerate(figure.subplots(2, 3, sharex=True, sharey=True).flat):
        axes.plot(x[task], y[task], "k^", label="points given")
        for label, curves, style in ("wave", query_y, "k"), ("before", before, ":"), ("after one step", after, "-"):
            axes.plot(query_x[task], curves[task], style, label=label)
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--plot", metavar="PATH", help="draw new waves, before and after adapting to them")
    args = parser.parse_args()
    random = np.random.default_rng(args.seed)

    tf.set_random_seed(args.seed)
    inputs = x, y, query_x, query_y = [tf.placeholder(tf.float32, [None, None, 1]) for _ in range(4)]
    weights = []
    for layer, (m, n) in enumerate(pairwise(WIDTHS)):
        weights += [tf.get_variable(f"kernel{layer}", [m, n]), tf.Variable(tf.zeros([1, n]), name=f"bias{layer}")]
    before, after = network(weights, query_x), network(adapted(weights, x, y), query_x)
    loss = tf.reduce_mean(tf.square(after - query_y))
    global_step = tf.train.create_global_step()
    step = tf.train.AdamOptimizer(tf.train.cosine_decay(5e-3, global_step, args.steps)).minimize(loss, global_step)

    with tf.Session(evaluator=args.evaluator) as session:
        session.run(tf.global_variables_initializer())
        for _ in trange(args.steps, unit="step"):
            session.run(step, dict(zip(inputs, waves(random, TASKS))))
        test = waves(random, 200, np.linspace(-5, 5, 100))
        curves = session.run([before, after], dict(zip(inputs, test)))

    if args.plot:
        plot(args.plot, *test, *curves)
    for moment, curve in zip(["before adapting", "after one step"], curves):
        print(f"mean squared error {moment}: {np.mean(np.square(curve - test[3])):.4f}")


if __name__ == "__main__":
    main()
