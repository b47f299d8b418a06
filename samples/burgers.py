"""Solve Burgers' equation with a physics-informed network.

    u_t + u u_x = (0.01 / pi) u_xx  on [-1, 1] x [0, 1],   u(x, 0) = -sin(pi x),   u(-1, t) = u(1, t) = 0

The network sees only the equation and those conditions. The exact solution serves to report the error.

With gauss-newton or broyden, a small network in float64 meets the conditions by construction, and its points are drawn
again and again where the residual is large. lbfgs is the set-up of Raissi, Perdikaris and Karniadakis (2019).
"""

import argparse
import time
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.io
from matplotlib.figure import Figure
from scipy.stats import qmc
from tqdm import tqdm

import tensorstream_py as tf

VISCOSITY = 0.01 / np.pi
INITIAL_POINTS, POINTS_ON_EACH_WALL = 50, 25
CANDIDATES = 8  # for each point that is drawn

Network = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]  # from x and t to u
OnStep = Callable[[np.ndarray], None]  # gets all the weights, as one vector


class Recipe(NamedTuple):
    hidden_widths: list[int]
    dtype: tf.DType
    points: int
    iterations: int
    iterations_for_each_draw: int | None = None


RECIPES = {
    "gauss-newton": Recipe([11] * 7, tf.float64, points=8000, iterations=104, iterations_for_each_draw=4),
    "broyden": Recipe([20] * 3, tf.float64, points=4000, iterations=9000, iterations_for_each_draw=300),
    "lbfgs": Recipe([20] * 8, tf.float32, points=10_000, iterations=6000),
}


def make_network(recipe: Recipe) -> Network:
    shapes = list(pairwise([2, *recipe.hidden_widths, 1]))
    weights = [tf.Variable(tf.truncated_normal(shape, 0, np.sqrt(2 / sum(shape)), recipe.dtype)) for shape in shapes]
    biases = [tf.Variable(tf.zeros([width], recipe.dtype)) for _, width in shapes]

    def network(x: tf.Tensor, t: tf.Tensor) -> tf.Tensor:
        h = tf.concat([x, 2 * t - 1], 1)
        for w, b in zip(weights[:-1], biases[:-1]):
            h = tf.tanh(tf.matmul(h, w) + b)
        return tf.matmul(h, weights[-1]) + biases[-1]

    return network


def meeting_the_conditions(network: Network) -> Network:
    """The initial values, plus a change that vanishes at the start and at the walls."""
    return lambda x, t: t * (1 - x * x) * network(x, t) - tf.sin(np.pi * x)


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


def train_on_new_points(
    session: tf.Session, network: Network, name: str, recipe: Recipe, seed: int, on_step: OnStep
) -> None:
    x, t = (tf.placeholder(recipe.dtype, [None, 1]) for _ in range(2))
    misfit, random, options = residual(network, x, t), np.random.default_rng(seed), {}
    kind = (
        tf.contrib.opt.BroydenOptimizerInterface if name == "broyden" else tf.contrib.opt.GaussNewtonOptimizerInterface
    )
    optimizer = kind(tf.reduce_mean(tf.square(misfit)), options=options)
    for done in range(0, recipe.iterations, recipe.iterations_for_each_draw):
        some_x, some_t = random.uniform([[[-1]], [[0]]], 1, (2, CANDIDATES * recipe.points, 1))
        sizes = np.abs(session.run(misfit, {x: some_x, t: some_t})).ravel()
        odds = sizes + sizes.mean()
        drawn = random.choice(len(odds), recipe.points, replace=False, p=odds / odds.sum())
        options["maxiter"] = min(recipe.iterations_for_each_draw, recipe.iterations - done)
        optimizer.minimize(session, {x: some_x[drawn], t: some_t[drawn]}, step_callback=on_step)


def train_as_in_the_paper(session: tf.Session, network: Network, recipe: Recipe, seed: int, on_step: OnStep) -> None:
    """L-BFGS-B. A line search in float32 can stall on rounding, so start afresh while that still gains something."""
    x, t, u, x_inside, t_inside = (tf.placeholder(recipe.dtype, [None, 1]) for _ in range(5))
    loss = tf.reduce_mean(tf.square(network(x, t) - u)) + tf.reduce_mean(
        tf.square(residual(network, x_inside, t_inside))
    )
    feed = dict(zip([x, t, u, x_inside, t_inside], [*known_points(), *collocation_points(recipe.points, seed)]))
    options = {"maxcor": 50, "maxls": 50, "maxfun": 10 * recipe.iterations, "ftol": 0, "gtol": 0}
    optimizer = tf.contrib.opt.ScipyOptimizerInterface(loss, method="L-BFGS-B", options=options)
    done, before = 0, np.inf
    while done < recipe.iterations and (now := session.run(loss, feed)) < 0.999 * before:
        before, options["maxiter"] = now, recipe.iterations - done
        optimizer.minimize(session, feed, step_callback=on_step)
        done += optimizer.result.nit


class Progress:
    """Shows the error as training goes on, and records it. The clock stops while it is measured."""

    def __init__(self, bar: tqdm, error_at: Callable[[np.ndarray], float]) -> None:
        self._bar, self._error_at, self._start = bar, error_at, time.perf_counter()
        self.seconds: list[float] = []
        self.errors: list[float] = []

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    def __call__(self, weights: np.ndarray) -> None:
        self._bar.update()
        if self._bar.n % max(self._bar.total // 60, 1) == 0:
            self.seconds.append(self.elapsed)
            self.errors.append(self._error_at(weights))
            self._bar.set_postfix_str(f"error {self.errors[-1]:.1e}", refresh=False)
            self._start = time.perf_counter() - self.seconds[-1]


def as_feeds(weights: np.ndarray) -> dict[tf.Variable, np.ndarray]:
    """An optimizer changes the variables only at its end. Until then, feeding them shows where it is."""
    variables = tf.trainable_variables()
    pieces = np.split(weights, np.cumsum([var.shape.num_elements() for var in variables]))
    return {var: piece.reshape(var.shape.as_list()) for var, piece in zip(variables, pieces)}


def plot(path: str, x: np.ndarray, t: np.ndarray, prediction: np.ndarray, miss: np.ndarray, progress: Progress) -> None:
    figure = Figure(figsize=(8, 8), layout="constrained")
    *maps, curve = figure.subplots(3)
    for axes, (title, field) in zip(maps, {"prediction": prediction, "error": miss}.items()):
        limit = np.abs(field).max()
        figure.colorbar(axes.pcolormesh(t, x, field, cmap="RdBu_r", vmin=-limit, vmax=limit))
        axes.set(title=title, xlabel="t", ylabel="x")
    curve.semilogy(progress.seconds, progress.errors)
    curve.set(title="relative L2 error", xlabel="seconds", xlim=0)
    curve.grid(alpha=0.3)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--optimizer", choices=RECIPES, default="gauss-newton")
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--data", metavar="FILE", help="the paper's burgers_shock.mat, instead of the exact solution")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", metavar="PATH", default="burgers.png")
    parser.add_argument("--points", type=int, help="at which the equation is enforced")
    parser.add_argument("--iterations", type=int, help="of the optimizer, at most")
    args = parser.parse_args()
    changes = {name: value for name in ("points", "iterations") if (value := getattr(args, name)) is not None}
    recipe = RECIPES[args.optimizer]._replace(**changes)
    grid_x, grid_t, reference = reference_solution(args.data)

    tf.set_random_seed(args.seed)
    network = make_network(recipe) if args.optimizer == "lbfgs" else meeting_the_conditions(make_network(recipe))
    grids = np.meshgrid(grid_x, grid_t, indexing="ij")
    predicted = tf.reshape(
        network(*(tf.constant(grid.reshape(-1, 1), recipe.dtype) for grid in grids)), reference.shape
    )

    def error_of(prediction: np.ndarray) -> float:
        return np.linalg.norm(prediction - reference) / np.linalg.norm(reference)

    with tf.Session(evaluator=args.evaluator) as session:
        print(f"evaluator: {session.evaluator.name}")
        session.run(tf.global_variables_initializer())
        with tqdm(total=recipe.iterations, unit="step") as bar:
            progress = Progress(bar, lambda weights: error_of(session.run(predicted, as_feeds(weights))))
            if args.optimizer == "lbfgs":
                train_as_in_the_paper(session, network, recipe, args.seed, progress)
            else:
                train_on_new_points(session, network, args.optimizer, recipe, args.seed, progress)
        print(f"training: {progress.elapsed:.1f} s")
        prediction = session.run(predicted)

    plot(args.plot, grid_x, grid_t, prediction, prediction - reference, progress)
    print(f"plot: {args.plot}")
    print(f"relative L2 error: {error_of(prediction):.3e}")


if __name__ == "__main__":
    main()
