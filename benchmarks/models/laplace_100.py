"""An Adam step on Poisson's equation in 100 dimensions, at 128 points, with three layers of 128.

The TF1 script sums 100 second gradients. The peers carry the Laplacian forward through the layers, by hand.
"""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from in_tf1 import dense_layers
from problems import Data, Function, Step, Tensor, dense_weights, uniform

from . import steps

POINTS, DIMENSIONS = 128, 100
WITHOUT = ["tf-xla"]  # even without XLA, TensorFlow is very slow to start on this graph


def data() -> Data:
    return dense_weights((DIMENSIONS, 128, 128, 128, 1)), [uniform(POINTS, DIMENSIONS)]


def in_tf1(tf: ModuleType, params: list[Tensor], x: Tensor) -> Sequence[Any]:
    x.set_shape([POINTS, DIMENSIONS])  # spares TensorFlow thousands of ops on shapes
    slope = tf.gradients(dense_layers(tf, x, params, tf.tanh), x)[0]
    laplacian = tf.add_n([tf.gradients(slope[:, i], x)[0][:, i] for i in range(DIMENSIONS)])
    return steps.tf1_adam(tf, tf.reduce_mean(tf.square(laplacian - 1.0)))


def forward_loss(params: list[Tensor], x: Tensor, tanh: Function) -> Tensor:
    """`z` is a layer's input, `jacobian` its derivatives as [point, dimension, unit], `laplacian` its Laplacian."""
    z, jacobian, laplacian = x @ params[0] + params[1], params[0], 0.0
    for w, b in steps.groups(params[2:], 2):
        h = tanh(z)
        slope = 1 - h * h
        laplacian = (slope * (laplacian - 2 * h * (jacobian * jacobian).sum(-2))) @ w
        if w is not params[-2]:
            z, jacobian = h @ w + b, (slope[:, None] * jacobian) @ w
    return ((laplacian - 1.0) ** 2).mean()


def in_jax_forward(params: list[np.ndarray], x: np.ndarray) -> Step:
    import jax.numpy as jnp

    return steps.jax_adam(lambda params, x: forward_loss(params, x, jnp.tanh), params, [x])


def in_torch(params: list[np.ndarray], x: np.ndarray) -> Step:
    import torch

    return steps.torch_adam(lambda params, x: forward_loss(params, x, torch.tanh), params, [x])
