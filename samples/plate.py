"""Bend a clamped square plate: a physics-informed network for a fourth-order equation.

    w_xxxx + 2 w_xxyy + w_yyyy = q  on [0, 1] x [0, 1],   w = 0 and its slope is 0 on every edge

The load q is the one under which the deflection is exactly w = sin(pi x)^2 sin(pi y)^2.
"""

import argparse
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import qmc
from tqdm import tqdm

import tensorstream_py as tf

WIDTHS = [2, 20, 20, 20, 1]


def exact_deflection(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * x) ** 2 * np.sin(np.pi * y) ** 2


def load(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    wave_x, wave_y = np.cos(2 * np.pi * x), np.cos(2 * np.pi * y)
    return 4 * np.pi**4 * (4 * wave_x * wave_y - wave_x - wave_y)


def deflection(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """A network times a factor that vanishes to second order at the edges, so the plate is clamped by construction."""
    h = 2 * tf.concat([x, y], 1) - 1
    for m, n in pairwise(WIDTHS):
        weights = tf.Variable(tf.truncated_normal([m, n], stddev=np.sqrt(2 / (m + n))))
        output = tf.matmul(h, weights) + tf.Variable(tf.zeros([n]))
        h = tf.tanh(output)
    return tf.square(16 * x * (1 - x) * y * (1 - y)) * output


def laplacian(f: tf.Tensor, x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    f_x, f_y = tf.gradients(f, [x, y])
    return tf.gradients(f_x, x)[0] + tf.gradients(f_y, y)[0]


def plot(path: str, x: np.ndarray, y: np.ndarray, prediction: np.ndarray, reference: np.ndarray) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    panels = {"deflection": prediction, "error": prediction - reference}
    for axes, (title, field) in zip(figure.subplots(1, 2), panels.items()):
        figure.colorbar(axes.pcolormesh(x, y, field))
        axes.set(title=title, xlabel="x", ylabel="y", aspect="equal")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", metavar="PATH", default="plate.png")
    parser.add_argument("--points", type=int, default=2000)
    parser.add_argument("--iterations", type=int, default=500)
    args = parser.parse_args()

    tf.set_random_seed(args.seed)
    x, y, q = (tf.placeholder(tf.float32, [None, 1]) for _ in range(3))
    w = deflection(x, y)
    loss = tf.reduce_mean(tf.square(laplacian(laplacian(w, x, y), x, y) - q)) / tf.reduce_mean(tf.square(q))
    options = {"maxiter": args.iterations, "maxcor": 50, "ftol": 0, "gtol": 0}
    optimizer = tf.contrib.opt.ScipyOptimizerInterface(loss, options=options)
    inside = np.hsplit(qmc.Halton(2, seed=args.seed).random(args.points), 2)
    grid = np.meshgrid(*[np.linspace(0, 1, 101)] * 2)

    with tf.Session(evaluator=args.evaluator) as session, tqdm(total=args.iterations, unit="step") as bar:
        session.run(tf.global_variables_initializer())
        optimizer.minimize(
            session,
            {x: inside[0], y: inside[1], q: load(*inside)},
            fetches=[loss],
            loss_callback=lambda value: bar.set_postfix_str(f"loss {value:.3e}", refresh=False),
            step_callback=lambda _: bar.update(),
        )
        prediction = session.run(w, {x: grid[0].reshape(-1, 1), y: grid[1].reshape(-1, 1)}).reshape(grid[0].shape)

    reference = exact_deflection(*grid)
    plot(args.plot, *grid, prediction, reference)
    print(f"plot: {args.plot}")
    print(f"relative L2 error: {np.linalg.norm(prediction - reference) / np.linalg.norm(reference):.3e}")


if __name__ == "__main__":
    main()
