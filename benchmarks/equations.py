"""Six problems with known solutions, as scripts state them, for `accuracy.py`. All are in float64."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.integrate

import tensorstream_py as tf

PI = np.pi
Field = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


class Equation(NamedTuple):
    loss: tf.Tensor
    inside: tf.Tensor  # the placeholder for points at which the equation is enforced, in the unit square
    residual: tf.Tensor  # at those
    estimate: tf.Tensor  # of `exact`
    exact: np.ndarray


def network(*widths: int, gain: float = 1) -> Field:
    """For two columns that lie between -1 and 1."""
    shapes = list(pairwise([2, *widths]))
    weights = [tf.Variable(tf.truncated_normal(shape, 0, np.sqrt(2 / sum(shape)), tf.float64)) for shape in shapes]
    biases = [tf.Variable(tf.zeros([width], tf.float64)) for width in widths]

    def apply(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        h = gain * tf.concat([x, y], 1)
        for w, b in zip(weights[:-1], biases):
            h = tf.tanh(h @ w + b)
        return h @ weights[-1] + biases[-1]

    return apply


def d(u: tf.Tensor, *xs: tf.Tensor) -> tf.Tensor:
    for x in xs:
        (u,) = tf.gradients(u, x)
    return u


def mean_square(*residuals: tf.Tensor) -> tf.Tensor:
    return tf.add_n([tf.reduce_mean(tf.square(residual)) for residual in residuals])


def inside(x_range: tuple[float, float], y_range: tuple[float, float]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    points = tf.placeholder(tf.float64, [None, 2])
    x, y = (low + (high - low) * points[:, i : i + 1] for i, (low, high) in enumerate([x_range, y_range]))
    return points, x, y


def grid(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    return [each.reshape(-1, 1) for each in np.meshgrid(x, y, indexing="ij")]


def border(x_range: tuple[float, float], y_range: tuple[float, float], count: int = 100) -> list[np.ndarray]:
    sides = [
        grid(np.linspace(*x_range, count), np.array(y_range)),
        grid(np.array(x_range), np.linspace(*y_range, count)),
    ]
    return [np.concatenate(columns) for columns in zip(*sides)]


def constants(arrays: list[np.ndarray]) -> list[tf.Tensor]:
    return list(map(tf.constant, arrays))


def burgers() -> Equation:
    net, viscosity = network(*[10] * 6, 1), 0.01 / PI

    def solution(x: tf.Tensor, t: tf.Tensor) -> tf.Tensor:
        return t * (1 - x * x) * net(x, 2 * t - 1) - tf.sin(PI * x)

    points, x, t = inside((-1, 1), (0, 1))
    u = solution(x, t)
    residual = d(u, t) + u * d(u, x) - viscosity * d(u, x, x)
    test_x, test_t = test = grid(np.linspace(-1, 1, 256), np.arange(100) / 100)
    nodes, weights = np.polynomial.hermite.hermgauss(100)  # for Cole and Hopf's integrals
    y = test_x - np.sqrt(4 * viscosity * test_t) * nodes
    density = weights * np.exp(-np.cos(PI * y) / (2 * PI * viscosity))
    exact = -np.sum(np.sin(PI * y) * density, 1) / np.sum(density, 1)
    return Equation(mean_square(residual), points, residual, solution(*constants(test)), exact)


def helmholtz() -> Equation:
    net, square = network(20, 20, 20, 1, gain=3), ((-1, 1), (-1, 1))
    points, x, y = inside(*square)
    u = net(x, y)
    residual = (d(u, x, x) + d(u, y, y) + u) / (17 * PI**2 - 1) + tf.sin(PI * x) * tf.sin(4 * PI * y)
    test = grid(np.linspace(-1, 1, 101), np.linspace(-1, 1, 101))
    loss = mean_square(residual, net(*constants(border(*square))))
    return Equation(loss, points, residual, net(*constants(test)), np.sin(PI * test[0]) * np.sin(4 * PI * test[1]))


def kovasznay() -> Equation:
    net, box, reynolds = network(16, 16, 16, 3), ((-0.5, 1), (-0.5, 1.5)), 20
    decay = reynolds / 2 - np.sqrt(reynolds**2 / 4 + 4 * PI**2)

    def flow(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return net((4 * x - 1) / 3, y - 0.5)

    def exact_velocity(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        wake = np.exp(decay * x)
        return np.hstack([1 - wake * np.cos(2 * PI * y), decay / (2 * PI) * wake * np.sin(2 * PI * y)])

    points, x, y = inside(*box)
    u, v, p = tf.split(flow(x, y), 3, 1)
    momenta = [u * d(w, x) + v * d(w, y) + d(p, z) - (d(w, x, x) + d(w, y, y)) / reynolds for w, z in [(u, x), (v, y)]]
    walls, test = border(*box), grid(*(np.linspace(*side, 101) for side in box))
    loss = mean_square(*momenta, d(u, x) + d(v, y), flow(*constants(walls))[:, :2] - exact_velocity(*walls))
    return Equation(loss, points, momenta[0], flow(*constants(test))[:, :2], exact_velocity(*test))


def plate() -> Equation:
    """Simply supported, under a load of one half wave each way."""
    net, square = network(16, 16, 16, 1), ((0, 1), (0, 1))

    def deflection(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return net(2 * x - 1, 2 * y - 1)

    def laplacian(w: tf.Tensor, x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return (d(w, x, x) + d(w, y, y)) / (2 * PI**2)

    points, x, y = inside(*square)
    residual = laplacian(laplacian(deflection(x, y), x, y), x, y) - tf.sin(PI * x) * tf.sin(PI * y)
    edge, test = constants(border(*square)), grid(np.linspace(0, 1, 101), np.linspace(0, 1, 101))
    at_the_edge = deflection(*edge)
    loss = mean_square(residual, at_the_edge, laplacian(at_the_edge, *edge))
    return Equation(loss, points, residual, deflection(*constants(test)), np.sin(PI * test[0]) * np.sin(PI * test[1]))


def allen_cahn() -> Equation:
    net, diffusion = network(*[12] * 5, 1), 0.001

    def solution(x: tf.Tensor, t: tf.Tensor) -> tf.Tensor:
        return x * x * tf.cos(PI * x) + t * (1 - x * x) * net(x, 2 * t - 1)

    points, x, t = inside((-1, 1), (0, 1))
    u = solution(x, t)
    residual = d(u, t) - diffusion * d(u, x, x) - 5 * (u - u**3)
    nodes, times, exact = _allen_cahn_by_collocation(diffusion)
    return Equation(mean_square(residual), points, residual, solution(*constants(grid(nodes, times))), exact)


def _allen_cahn_by_collocation(diffusion: float, count: int = 400) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Chebyshev's points, some times, and the solution at those."""
    nodes, times = np.cos(PI * np.arange(count + 1) / count), np.linspace(0, 1, 51)
    signs = (-1.0) ** np.arange(count + 1) * np.where(np.abs(nodes) == 1, 2, 1)
    first = np.outer(signs, 1 / signs) / (nodes[:, None] - nodes + np.eye(count + 1))
    first -= np.diag(first.sum(1))
    second = diffusion * (first @ first)[1:-1, 1:-1]  # of u + 1, which is zero at the walls
    x = nodes[1:-1]
    solved = scipy.integrate.solve_ivp(
        lambda t, u: second @ (u + 1) + 5 * (u - u**3),
        (0, 1),
        x * x * np.cos(PI * x),
        "BDF",
        times,
        jac=lambda t, u: second + np.diag(5 - 15 * u * u),
        rtol=1e-11,
        atol=1e-12,
    )
    return x, times, solved.y


def inverse() -> Equation:
    """The speed and the diffusion of a wave, from 200 exact measurements."""
    net, true = network(16, 16, 16, 1), np.array([0.7, 0.1])
    coefficients = tf.Variable(np.array([0.0, 1.0]))
    points, x, t = inside((-1, 1), (0, 1))
    u = net(x, 2 * t - 1)
    residual = d(u, t) + coefficients[0] * d(u, x) - coefficients[1] * d(u, x, x)
    where, when = np.random.default_rng(0).uniform([[[-1]], [[0]]], 1, (2, 200, 1))
    measured = np.exp(-true[1] * PI**2 * when) * np.sin(PI * (where - true[0] * when))
    loss = mean_square(residual, net(*constants([where, 2 * when - 1])) - measured)
    return Equation(loss, points, residual, coefficients, true)


EQUATIONS = {each.__name__: each for each in (burgers, helmholtz, kovasznay, plate, allen_cahn, inverse)}
