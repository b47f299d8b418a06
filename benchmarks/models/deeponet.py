"""An Adam step of a physics-informed DeepONet for a diffusion-reaction equation, with a source known at 100 sensors.

Each of 5,000 rows pairs a source with a point inside the domain, and with one on its boundary.
"""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from in_tf1 import dense_layers
from problems import Data, Step, Tensor, dense_weights, uniform

from . import steps

ROWS, SENSORS, WIDTHS = 5_000, 100, (50,) * 5
BRANCH = 2 * len(WIDTHS)  # how many of the params are the branch's


def data() -> Data:
    params = dense_weights((SENSORS, *WIDTHS)) + dense_weights((2, *WIDTHS))
    x, t, edge_t, frequencies = ((1 + uniform(ROWS, 1, seed=seed)) / 2 for seed in range(4))
    sources = np.sin(8 * frequencies * np.linspace(0, 1, SENSORS, dtype=np.float32))
    return params, [sources, x, t, np.sin(8 * frequencies * x), np.round(x), edge_t]


def residual(u: Tensor, u_t: Tensor, u_xx: Tensor) -> Tensor:
    return u_t - 0.01 * u_xx - 0.01 * u**2


def in_tf1(
    tf: ModuleType,
    params: list[Tensor],
    sources: Tensor,
    x: Tensor,
    t: Tensor,
    source_at_x: Tensor,
    edge_x: Tensor,
    edge_t: Tensor,
) -> Sequence[Any]:
    branch = dense_layers(tf, sources, params[:BRANCH], tf.tanh)

    def network(x: Tensor, t: Tensor) -> Tensor:
        trunk = dense_layers(tf, tf.concat([x, t], 1), params[BRANCH:], tf.tanh)
        return tf.reduce_sum(branch * trunk, 1, keepdims=True)

    u = network(x, t)
    u_x, u_t = tf.gradients(u, [x, t])
    inside = residual(u, u_t, tf.gradients(u_x, x)[0]) - source_at_x
    return steps.tf1_adam(tf, tf.reduce_mean(tf.square(inside)) + tf.reduce_mean(tf.square(network(edge_x, edge_t))))


def in_jax_forward(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax.numpy as jnp
    from in_jax import dense_layers

    def loss_of(
        params: list[Tensor], sources: Tensor, x: Tensor, t: Tensor, source_at_x: Tensor, edge_x: Tensor, edge_t: Tensor
    ) -> Tensor:
        branch = dense_layers(sources, params[:BRANCH], jnp.tanh)

        def network(x: Tensor, t: Tensor) -> Tensor:
            return (branch * dense_layers(jnp.concatenate([x, t], 1), params[BRANCH:], jnp.tanh)).sum(1, keepdims=True)

        inside = residual(*steps.jax_diffusion_terms(network, x, t)) - source_at_x
        return jnp.mean(inside**2) + jnp.mean(network(edge_x, edge_t) ** 2)

    return steps.jax_adam(loss_of, params, arrays)


def in_torch(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import torch
    from in_torch import dense_layers

    def loss_of(
        params: list[Tensor], sources: Tensor, x: Tensor, t: Tensor, source_at_x: Tensor, edge_x: Tensor, edge_t: Tensor
    ) -> Tensor:
        branch = dense_layers(sources, params[:BRANCH], torch.tanh)

        def network(x: Tensor, t: Tensor) -> Tensor:
            return (branch * dense_layers(torch.cat([x, t], 1), params[BRANCH:], torch.tanh)).sum(1, keepdim=True)

        inside = residual(*steps.torch_diffusion_terms(network, x, t)) - source_at_x
        return inside.square().mean() + network(edge_x, edge_t).square().mean()

    return steps.torch_adam(loss_of, params, arrays)
