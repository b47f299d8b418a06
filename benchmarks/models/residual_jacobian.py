"""The Jacobian of 4,000 residuals of Burgers' equation by the weights of five layers of 12.

Gauss-Newton and neural tangent kernels need it. All of it is computed; the figure is the sum of squares of some rows.
"""

import functools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from in_tf1 import dense_layers
from problems import Data, Function, Step, Tensor, dense_weights, uniform

from . import steps

POINTS, VISCOSITY, EVERY = 4000, 0.01 / np.pi, 499
WITHOUT = ["tf", "tf-xla"]  # TensorFlow sweeps all the rows for each residual, which takes gigabytes


def data() -> Data:
    return dense_weights((2, *[12] * 5, 1)), [uniform(POINTS, 1), uniform(POINTS, 1, seed=2)]


def forward_residual(xp: ModuleType, params: list[Tensor], x: Tensor, t: Tensor) -> Tensor:
    """At one point, with u_x and `rest`, which is u_t - VISCOSITY * u_xx, carried forward by hand."""
    (z_x, rest), bias = params[:2]
    z = x * z_x + t * rest + bias
    for w, b in steps.groups(params[2:], 2):
        h = xp.tanh(z)
        slope = 1 - h * h
        z, z_x, rest = xp.stack([h, slope * z_x, slope * (rest + 2 * VISCOSITY * h * z_x * z_x)]) @ w
        z = z + b
    return (rest + z * z_x)[0]


def with_figure(blocks: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    return sum((block[::EVERY] ** 2).sum() for block in blocks), blocks


def in_tf1(tf: ModuleType, params: list[Tensor], x: Tensor, t: Tensor) -> Sequence[Any]:
    u = dense_layers(tf, tf.concat([x, t], 1), params, tf.tanh)
    u_x, u_t = tf.gradients(u, [x, t])
    blocks = tf.jacobian((u_t + u * u_x - VISCOSITY * tf.gradients(u_x, x)[0])[:, 0], params)
    return tf.add_n([tf.reduce_sum(tf.square(block[::EVERY])) for block in blocks]), blocks


def jax_jacobian_step(residual: Function, params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax

    jacobian = jax.vmap(jax.grad(residual), (None, 0, 0))
    return steps.jax_evaluation(lambda *inputs: with_figure(jacobian(*inputs)), params, *arrays)


def in_jax(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax
    import jax.numpy as jnp
    from in_jax import dense_layers

    def network(params: list[Tensor], x: Tensor, t: Tensor) -> Tensor:
        return dense_layers(jnp.concatenate([x, t]), params, jnp.tanh)[0]

    def residual(params: list[Tensor], x: Tensor, t: Tensor) -> Tensor:
        u, (u_x, u_t) = jax.value_and_grad(network, (1, 2))(params, x, t)
        u_xx = jax.grad(lambda x: jax.grad(network, 1)(params, x, t)[0])(x)
        return (u_t + u * u_x - VISCOSITY * u_xx)[0]

    return jax_jacobian_step(residual, params, *arrays)


def in_jax_forward(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax.numpy as jnp

    return jax_jacobian_step(functools.partial(forward_residual, jnp), params, *arrays)


def in_torch(params: list[np.ndarray], *arrays: np.ndarray, compiled: bool = False) -> Step:
    import torch

    jacobian = torch.func.vmap(torch.func.grad(functools.partial(forward_residual, torch)), (None, 0, 0))
    jacobian = torch.compile(jacobian) if compiled else jacobian
    params, arrays = steps.torch_tensors(params), steps.torch_tensors(arrays)
    return lambda: with_figure(jacobian(params, *arrays))[0].item()


in_torch_compiled = functools.partial(in_torch, compiled=True)
