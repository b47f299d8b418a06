"""Solve Burgers' equation with a physics-informed network, after Raissi, Perdikaris and Karniadakis (2019).

    u_t + u u_x = (0.01 / pi) u_xx  on [-1, 1] x [0, 1],   u(x, 0) = -sin(pi x),   u(-1, t) = u(1, t) = 0

The network sees the solution at 100 initial and boundary points. Elsewhere it has only the equation.
"""

import argparse
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import scipy.io
from matplotlib.figure import Figure
from scipy.stats import qmc
from tqdm import tqdm

import tensorstream_py as tf

VISCOSITY = 0.01 / np.pi
WIDTHS = [2, *[20] * 8, 1]
INITIAL_POINTS, POINTS_ON_EACH_WALL = 50, 25

Network = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]  # from x and t to u


def make_network() -> Network:
    weights = [tf.Variable(tf.truncated_normal([m, n], stddev=np.sqrt(2 / (m + n)))) for m, n in pairwise(WIDTHS)]
    biases = [tf.Variable(tf.zeros([n])) for n in WIDTHS[1:]]

    def network(x: tf.Tensor, t: tf.Tensor) -> tf.Tensor:
        h = tf.concat([x, 2 * t - 1], 1)
        for w, b in zip(weights[:-1], biases[:-1]):
            h = tf.tanh(tf.matmul(h, w) + b)
        return tf.matmul(h, weights[-1]) + biases[-1]

    return network


def residual(network: Network, x: tf.Tensor, t: tf.Tensor) -> tf.Tensor:
    u = network(x, t)
    (u_t,) = tf.gradients(u, t)
    (u_x,) = tf.gradients(u, x)
    (u_xx,) = tf.gradients(u_x, x)
    return u_t + u * u_x - VISCOSITY * u_xx


def known_points() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns of x, t and u, evenly spaced along the initial line and the two walls."""
    line, wall = np.linspace(-1, 1, INITIAL_POINTS), np.linspace(0, 1, POINTS_ON_EACH_WALL + 1)[1:]
    x = np.concatenate([line, np.full_like(wall, -1), np.full_like(wall, 1)])
    t = np.concatenate([np.zeros_like(line), wall, wall])
    return x[:, None], t[:, None], -np.sin(np.pi * x[:, None])


def collocation_points(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns of x and t that cover the domain evenly."""
    points = qmc.Halton(2, seed=seed).random(count)
    return 2 * points[:, :1] - 1, points[:, 1:]


def cole_hopf(x: np.ndarray, t: np.ndarray) -> np.ndarray:
    """The exact solution, indexed [x, t]: a ratio of two integrals against the heat kernel, by Gauss-Hermite."""
    nodes, weights = np.polynomial.hermite.hermgauss(100)
    y = x[:, None, None] - np.sqrt(4 * VISCOSITY * t)[:, None] * nodes
    density = weights * np.exp(-np.cos(np.pi * y) / (2 * np.pi * VISCOSITY))
    return -np.sum(np.sin(np.pi * y) * density, -1) / np.sum(density, -1)


def reference_solution(path: str | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid's x and t, and the solution on it."""
    if path:
        data = scipy.io.loadmat(path)
        return data["x"].ravel(), data["t"].ravel(), data["usol"].real
    x, t = np.linspace(-1, 1, 256), np.arange(100) / 100
    return x, t, cole_hopf(x, t)


def train(session: tf.Session, loss: tf.Tensor, feed: dict[tf.Tensor, np.ndarray], iterations: int) -> None:
    """L-BFGS-B. A line search in float32 can stall on rounding, so start afresh while that still gains something."""
    options = {"maxcor": 50, "maxls": 50, "maxfun": 10 * iterations, "ftol": 0, "gtol": 0}
    optimizer = tf.contrib.opt.ScipyOptimizerInterface(loss, method="L-BFGS-B", options=options)
    with tqdm(total=iterations, unit="step") as bar:
        before = np.inf
        while bar.n < iterations and (now := session.run(loss, feed)) < 0.999 * before:
            before, options["maxiter"] = now, iterations - bar.n
            optimizer.minimize(
                session,
                feed,
                fetches=[loss],
                loss_callback=lambda value: bar.set_postfix_str(f"loss {value:.3e}", refresh=False),
                step_callback=lambda _: bar.update(),
            )


def plot(path: str, x: np.ndarray, t: np.ndarray, prediction: np.ndarray, reference: np.ndarray) -> None:
    figure = Figure(figsize=(8, 8), layout="constrained")
    panels = {"prediction": prediction, "reference": reference, "error": prediction - reference}
    for axes, (title, field) in zip(figure.subplots(3, sharex=True), panels.items()):
        limit = np.abs(field).max()
        figure.colorbar(axes.pcolormesh(t, x, field, cmap="RdBu_r", vmin=-limit, vmax=limit))
        axes.set(title=title, ylabel="x")
    axes.set_xlabel("t")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--data", metavar="FILE", help="the paper's burgers_shock.mat, instead of the exact solution")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", metavar="PATH", default="burgers.png")
    parser.add_argument("--points", type=int, default=10_000, help="at which the equation is enforced")
    parser.add_argument("--iterations", type=int, default=6000, help="of L-BFGS-B, at most")
    args = parser.parse_args()
    grid_x, grid_t, reference = reference_solution(args.data)

    tf.set_random_seed(args.seed)
    x, t, u, x_inside, t_inside = (tf.placeholder(tf.float32, [None, 1]) for _ in range(5))
    network = make_network()
    predicted = network(x, t)
    loss = tf.reduce_mean(tf.square(predicted - u)) + tf.reduce_mean(tf.square(residual(network, x_inside, t_inside)))
    feed = dict(zip([x, t, u, x_inside, t_inside], [*known_points(), *collocation_points(args.points, args.seed)]))

    with tf.Session(evaluator=args.evaluator) as session:
        print(f"evaluator: {session.evaluator.name}")
        session.run(tf.global_variables_initializer())
        train(session, loss, feed, args.iterations)
        all_x, all_t = (grid.reshape(-1, 1) for grid in np.meshgrid(grid_x, grid_t, indexing="ij"))
        prediction = session.run(predicted, {x: all_x, t: all_t}).reshape(reference.shape)

    plot(args.plot, grid_x, grid_t, prediction, reference)
    print(f"plot: {args.plot}")
    print(f"relative L2 error: {np.linalg.norm(prediction - reference) / np.linalg.norm(reference):.3e}")


if __name__ == "__main__":
    main()
