"""An Adam step on Burgers' equation at those of 4,000 points that lie before a horizon, which moves at each step.

The horizons keep 800 different numbers of points.
"""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from in_tf1 import dense_layers
from problems import Data, Tensor, dense_weights, uniform

from . import feeds, steps

POINTS = 4000
WITHOUT = ["tf-xla"]  # XLA compiles for fixed shapes, and each step has new ones


def data() -> Data:
    x, x0 = uniform(POINTS, 1), uniform(100, 1, seed=3)
    t = np.float32(feeds.shuffled(range(POINTS)))[:, None] / POINTS
    horizons = [np.float32([(count - 0.5) / POINTS]) for count in feeds.shuffled(range(POINTS - 800, POINTS))]
    return dense_weights((2, 20, 20, 20, 20, 1)), [x, t, feeds.Changing(horizons), x0]


def in_tf1(tf: ModuleType, params: list[Tensor], x: Tensor, t: Tensor, horizon: Tensor, x0: Tensor) -> Sequence[Any]:
    def network(x: Tensor, t: Tensor) -> Tensor:
        return dense_layers(tf, tf.concat([x, t], 1), params, tf.tanh)

    u = network(x, t)
    u_x, u_t = tf.gradients(u, [x, t])
    inside = tf.boolean_mask(u_t + u * u_x - 0.01 / np.pi * tf.gradients(u_x, x)[0], t[:, 0] < horizon)
    start = network(x0, tf.zeros_like(x0)) + tf.sin(np.pi * x0)
    return steps.tf1_adam(tf, tf.reduce_mean(tf.square(inside)) + tf.reduce_mean(tf.square(start)))
