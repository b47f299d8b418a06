"""An Adam step of a neural ODE: 200 steps of RK4 through a small network, fitted to 32 trajectories."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from in_tf1 import dense_layers
from problems import Data, Function, Step, Tensor, dense_weights, uniform

from . import steps

STEPS, DT = 200, 0.01
WITHOUT = ["tf-xla"]  # its automatic clusters make this loop a hundred times slower; JAX compiles the loop whole


def data() -> Data:
    start = uniform(32, 2)
    spirals = (start[:, :1] + 1j * start[:, 1:]) * np.exp((-0.1 + 2j) * DT * np.arange(1, STEPS + 1))
    return dense_weights((2, 64, 64, 2)), [start, np.stack([spirals.real, spirals.imag], -1).astype(np.float32)]


def runge_kutta(slope: Function, y: Tensor) -> Tensor:
    k1 = slope(y)
    k2 = slope(y + DT / 2 * k1)
    k3 = slope(y + DT / 2 * k2)
    k4 = slope(y + DT * k3)
    return y + DT / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def in_tf1(tf: ModuleType, params: list[Tensor], start: Tensor, trajectories: Tensor) -> Sequence[Any]:
    def body(step: Tensor, y: Tensor, error: Tensor) -> Sequence[Any]:
        y = runge_kutta(lambda y: dense_layers(tf, y, params, tf.tanh), y)
        return step + 1, y, error + tf.reduce_mean(tf.square(y - trajectories[:, step]))

    _, _, error = tf.while_loop(lambda step, *_: step < STEPS, body, (0, start, 0.0))
    return steps.tf1_adam(tf, error / STEPS)


def in_jax(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax
    import jax.numpy as jnp
    from in_jax import dense_layers

    def loss_of(params: list[Tensor], start: Tensor, trajectories: Tensor) -> Tensor:
        def body(y: Tensor, target: Tensor) -> Sequence[Any]:
            y = runge_kutta(lambda y: dense_layers(y, params, jnp.tanh), y)
            return y, jnp.mean((y - target) ** 2)

        return jax.lax.scan(body, start, trajectories.swapaxes(0, 1))[1].mean()

    return steps.jax_adam(loss_of, params, arrays)
