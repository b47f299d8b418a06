"""Solve Poisson's equation in 100 dimensions, with a physics-informed network.

    Laplacian(u) = f  in the unit ball,   u = 0 on its surface

The source f is the one for which u is exactly (1 - |x|^2) times a sum of three plane waves. `tf.laplacian` takes all
100 second derivatives in one forward sweep.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from tqdm import trange

import tensorstream_py as tf

DIMENSIONS, WIDTH = 100, 32
WAVE_VECTORS = np.random.default_rng(0).normal(size=(DIMENSIONS, 3))
PHASES = np.array([0.0, 1.0, 2.0])


def exact_solution(x: np.ndarray) -> np.ndarray:
    return (1 - np.sum(x * x, 1, keepdims=True)) * np.sin(x @ WAVE_VECTORS + PHASES).sum(1, keepdims=True)


def source(x: np.ndarray) -> np.ndarray:
    angles = x @ WAVE_VECTORS
    damping = 2 * DIMENSIONS + (1 - np.sum(x * x, 1, keepdims=True)) * np.sum(WAVE_VECTORS**2, 0)
    return -np.sum(damping * np.sin(angles + PHASES) + 4 * angles * np.cos(angles + PHASES), 1, keepdims=True)


def points(rng: np.random.Generator, count: int) -> np.ndarray:
    """The radius is uniform. Nearly all of the ball's volume lies at its surface, where u is known already."""
    directions = rng.normal(size=(count, DIMENSIONS))
    return rng.random((count, 1)) * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def solution(x: tf.Tensor) -> tf.Tensor:
    """A network times a factor that vanishes on the surface."""
    h = tf.layers.dense(np.sqrt(DIMENSIONS) / 3 * x, WIDTH, tf.tanh)  # the coordinates are small
    h = tf.layers.dense(h, WIDTH, tf.tanh)
    return (1 - tf.reduce_sum(x * x, 1, keepdims=True)) * tf.layers.dense(h, 1)


def plot(path: str, losses: list[float], prediction: np.ndarray, reference: np.ndarray) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.semilogy(losses)
    left.set(title="relative squared residual", xlabel="step")
    right.plot(reference, prediction, ".", markersize=3)
    right.axline((0, 0), slope=1, color="black", linewidth=0.5)
    right.set(title="u at new points", xlabel="exact", ylabel="network")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", metavar="PATH", default="poisson_100.png")
    parser.add_argument("--points", type=int, default=100, help="new ones for each step")
    parser.add_argument("--steps", type=int, default=1500)
    args = parser.parse_args()

    tf.set_random_seed(args.seed)
    rng = np.random.default_rng(args.seed)
    x, f = tf.placeholder(tf.float32, [None, DIMENSIONS]), tf.placeholder(tf.float32, [None, 1])
    u = solution(x)
    loss = tf.reduce_mean(tf.square(tf.laplacian(u, x) - f)) / tf.reduce_mean(tf.square(f))
    rate = tf.train.cosine_decay(0.01, tf.train.get_or_create_global_step(), args.steps)
    train = tf.train.AdamOptimizer(rate).minimize(loss, tf.train.get_global_step())
    unseen, losses = points(rng, 2000), []

    with tf.Session(evaluator=args.evaluator) as session:
        session.run(tf.global_variables_initializer())
        for _ in trange(args.steps, unit="step"):
            inside = points(rng, args.points)
            losses.append(session.run([loss, train], {x: inside, f: source(inside)})[0])
        prediction = session.run(u, {x: unseen})

    reference = exact_solution(unseen)
    plot(args.plot, losses, prediction, reference)
    print(f"plot: {args.plot}")
    print(f"relative L2 error: {np.linalg.norm(prediction - reference) / np.linalg.norm(reference):.3e}")


if __name__ == "__main__":
    main()
