"""An Adam step through 24 unrolled steps of a finite-difference Burgers solver, each with a learned correction."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from problems import Data, Tensor, uniform, weights

from . import steps

CELLS, STEPS, BATCH, TIME_STEP, VISCOSITY = 128, 24, 16, 0.05, 0.5


def data() -> Data:
    return weights([(5, 1, 16), (5, 16, 16), (5, 16, 1)]), [
        uniform(BATCH, CELLS, 1),
        uniform(BATCH, STEPS, CELLS, 1, seed=3),
    ]


def in_tf1(tf: ModuleType, params: list[Tensor], u: Tensor, observed: Tensor) -> Sequence[Any]:
    def correction(x: Tensor) -> Tensor:
        for w, b in steps.groups(params, 2):
            x = tf.tanh(tf.nn.conv1d(tf.concat([x[:, -2:], x, x[:, :2]], 1), w, 1, "VALID") + b)
        return x

    misses = []
    for step in range(STEPS):
        left, right = tf.roll(u, 1, 1), tf.roll(u, -1, 1)
        u += TIME_STEP * (VISCOSITY * (left - 2 * u + right) - (right**2 - left**2) / 4 + correction(u))
        misses.append(tf.reduce_mean(tf.square(u - observed[:, step])))
    return steps.tf1_adam(tf, tf.add_n(misses))
