"""An Adam step of a network that solves a backward stochastic equation in 20 dimensions, over 50 unrolled steps."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from in_tf1 import dense_layers
from problems import Data, Tensor, dense_weights

from . import steps

DIMENSIONS, STEPS, PATHS = 20, 50, 256


def data() -> Data:
    return dense_weights((DIMENSIONS + 1, 64, 64, 64, 1)), [steps.normal(STEPS**-0.5, PATHS, STEPS, DIMENSIONS)]


def in_tf1(tf: ModuleType, params: list[Tensor], increments: Tensor) -> Sequence[Any]:
    def value_and_slope(time: float, x: Tensor) -> tuple[Tensor, Tensor]:
        u = dense_layers(tf, tf.concat([tf.fill([tf.shape(x)[0], 1], time), x], 1), params, tf.sin)
        return u, tf.gradients(u, x)[0]

    def inner(a: Tensor, b: Tensor) -> Tensor:
        return tf.reduce_sum(a * b, 1, keepdims=True)

    x, loss = tf.ones_like(increments[:, 0]), 0
    y, z = value_and_slope(0.0, x)
    for step in range(STEPS):
        move = 0.4 * x * increments[:, step]
        expected = y + 0.05 * (y - inner(x, z)) / STEPS + inner(z, move)
        x += move
        y, z = value_and_slope((step + 1) / STEPS, x)
        loss += tf.reduce_mean(tf.square(y - expected))
    return steps.tf1_adam(tf, loss + tf.reduce_mean(tf.square(y - inner(x, x))))
