"""An Adam step of second-order MAML on sine waves: 25 tasks of 10 shots, each adapted by three inner steps."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from in_tf1 import dense_layers
from problems import Data, Step, Tensor, dense_weights, uniform

from . import steps

TASKS, SHOTS, INNER_STEPS, INNER_RATE = 25, 10, 3, 0.01


def data() -> Data:
    amplitudes, phases = 2.5 + 2.4 * uniform(TASKS, 1, 1, seed=3), np.pi * uniform(TASKS, 1, 1, seed=4)
    support, query = (5 * uniform(TASKS, SHOTS, 1, seed=seed) for seed in (1, 2))
    arrays = [support, amplitudes * np.sin(support - phases), query, amplitudes * np.sin(query - phases)]
    return dense_weights((1, 40, 40, 1)), arrays


def in_tf1(tf: ModuleType, params: list[Tensor], *tasks: Tensor) -> Sequence[Any]:
    def error(params: list[Tensor], x: Tensor, y: Tensor) -> Tensor:
        return tf.reduce_mean(tf.square(dense_layers(tf, x, params, tf.nn.relu) - y))

    def adapted_error(task: Sequence[Tensor]) -> Tensor:
        fast = params
        for _ in range(INNER_STEPS):
            fast = [p - INNER_RATE * g for p, g in zip(fast, tf.gradients(error(fast, *task[:2]), fast))]
        return error(fast, *task[2:])

    errors = tf.map_fn(adapted_error, tasks, dtype=tf.float32, parallel_iterations=TASKS)
    return steps.tf1_adam(tf, tf.reduce_mean(errors))


def in_jax(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax
    import jax.numpy as jnp
    from in_jax import dense_layers

    def error(params: list[Tensor], x: Tensor, y: Tensor) -> Tensor:
        return jnp.mean((dense_layers(x, params, jax.nn.relu) - y) ** 2)

    def adapted_error(fast: list[Tensor], task: Sequence[Tensor]) -> Tensor:
        for _ in range(INNER_STEPS):
            fast = [p - INNER_RATE * g for p, g in zip(fast, jax.grad(error)(fast, *task[:2]))]
        return error(fast, *task[2:])

    return steps.jax_adam(
        lambda params, *tasks: jax.vmap(adapted_error, (None, 0))(params, tasks).mean(), params, arrays
    )
