"""An Adam step on the Allen-Cahn equation at 2,048 points, with Fourier features and four layers of 256."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from in_tf1 import dense_layers
from problems import Data, Step, Tensor, dense_weights, uniform

from . import steps

FREQUENCIES = steps.normal(2, 2, 128)


def data() -> Data:
    x, t, x0 = uniform(2048, 1), (1 + uniform(2048, 1, seed=2)) / 2, uniform(128, 1, seed=3)
    return dense_weights((256, 256, 256, 256, 256, 1)), [x, t, x0, x0**2 * np.cos(np.pi * x0)]


def residual(u: Tensor, u_t: Tensor, u_xx: Tensor) -> Tensor:
    return u_t - 1e-4 * u_xx + 5 * u**3 - 5 * u


def in_tf1(tf: ModuleType, params: list[Tensor], x: Tensor, t: Tensor, x0: Tensor, u0: Tensor) -> Sequence[Any]:
    def network(x: Tensor, t: Tensor) -> Tensor:
        angles = tf.matmul(tf.concat([x, t], 1), FREQUENCIES)
        return dense_layers(tf, tf.concat([tf.sin(angles), tf.cos(angles)], 1), params, tf.tanh)

    u = network(x, t)
    u_x, u_t = tf.gradients(u, [x, t])
    inside, start = residual(u, u_t, tf.gradients(u_x, x)[0]), network(x0, tf.zeros_like(x0)) - u0
    return steps.tf1_adam(tf, tf.reduce_mean(tf.square(inside)) + 100 * tf.reduce_mean(tf.square(start)))


def in_jax_forward(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax.numpy as jnp
    from in_jax import dense_layers

    def loss_of(params: list[Tensor], x: Tensor, t: Tensor, x0: Tensor, u0: Tensor) -> Tensor:
        def network(x: Tensor, t: Tensor) -> Tensor:
            angles = jnp.concatenate([x, t], 1) @ FREQUENCIES
            return dense_layers(jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], 1), params, jnp.tanh)

        inside = residual(*steps.jax_diffusion_terms(network, x, t))
        return jnp.mean(inside**2) + 100 * jnp.mean((network(x0, jnp.zeros_like(x0)) - u0) ** 2)

    return steps.jax_adam(loss_of, params, arrays)


def in_torch(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import torch
    from in_torch import dense_layers

    frequencies = torch.from_numpy(FREQUENCIES)

    def loss_of(params: list[Tensor], x: Tensor, t: Tensor, x0: Tensor, u0: Tensor) -> Tensor:
        def network(x: Tensor, t: Tensor) -> Tensor:
            angles = torch.cat([x, t], 1) @ frequencies
            return dense_layers(torch.cat([angles.sin(), angles.cos()], 1), params, torch.tanh)

        inside = residual(*steps.torch_diffusion_terms(network, x, t))
        return inside.square().mean() + 100 * (network(x0, torch.zeros_like(x0)) - u0).square().mean()

    return steps.torch_adam(loss_of, params, arrays)
