"""What the models share: initial weights, and a training step in each library."""

import functools
import itertools
import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from problems import LEARNING_RATE, Function, Step, Tensor

T = TypeVar("T")


def normal(spread: float, *shape: int, seed: int = 0) -> np.ndarray:
    values = np.random.default_rng(seed).standard_normal(shape, np.float32)
    values *= spread
    return values


def integers(limit: int, *shape: int, seed: int = 2) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, limit, shape, np.int32)


def he_normal(shapes: Sequence[tuple[int, ...]]) -> list[np.ndarray]:
    return [normal(math.sqrt(2 / math.prod(shape[:-1])), *shape, seed=seed) for seed, shape in enumerate(shapes)]


def seeded_initializer(tf: ModuleType) -> Function:
    """For variables that a layer makes by itself. It gives the same values in every library."""
    seeds = itertools.count()

    def initialize(shape: Sequence[int], dtype: Any = None, partition_info: Any = None) -> Tensor:
        sizes = [int(size) for size in shape]
        return tf.constant(normal(math.prod(sizes[:-1]) ** -0.5, *sizes, seed=next(seeds)))

    return initialize


def groups(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def tf1_step(
    tf: ModuleType, script: Function, params: list[np.ndarray], arrays: Sequence[np.ndarray], **session_options: Any
) -> Step:
    """The initial weights are fed, so that the graph holds no copy of them."""
    initial = [tf.placeholder(param.dtype, param.shape) for param in params]
    inputs = [tf.placeholder(array.dtype, [None, *array.shape[1:]]) for array in arrays]
    fetches = script(tf, [tf.Variable(value) for value in initial], *inputs)
    session = tf.Session(**session_options)
    session.run(tf.global_variables_initializer(), dict(zip(initial, params)))
    feed = dict(zip(inputs, arrays))
    return lambda: float(session.run(fetches, feed)[0])


def tf1_adam(tf: ModuleType, loss: Tensor) -> tuple[Tensor, Any]:
    return loss, tf.train.AdamOptimizer(LEARNING_RATE).minimize(loss)


def jax_step(update: Function, state: Any, arrays: Sequence[np.ndarray]) -> Step:
    """`update(state, *arrays)` gives the next state and the loss. The state is updated in place."""
    import jax

    update = jax.jit(update, donate_argnums=0)
    state, arrays = jax.tree.map(jax.numpy.array, (state, arrays))

    def step() -> float:
        nonlocal state
        state, loss = jax.block_until_ready(update(state, *arrays))
        return float(loss)

    return step


def jax_evaluation(evaluate: Function, *inputs: Any) -> Step:
    """A step that changes nothing. The first result of `evaluate(*inputs)` is the figure."""
    import jax

    evaluate, inputs = jax.jit(evaluate), jax.device_put(inputs)
    return lambda: float(jax.block_until_ready(evaluate(*inputs))[0])


def jax_adam(loss_of: Function, params: list[np.ndarray], arrays: Sequence[np.ndarray]) -> Step:
    import jax
    import jax.numpy as jnp

    def update(state: Any, *arrays: Tensor) -> tuple[Any, Tensor]:
        t, params, means, squares = state
        loss, grads = jax.value_and_grad(loss_of)(params, *arrays)
        rate = LEARNING_RATE * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        means = [0.9 * m + 0.1 * g for m, g in zip(means, grads)]
        squares = [0.999 * v + 0.001 * g * g for v, g in zip(squares, grads)]
        params = [p - rate * m / (jnp.sqrt(v) + 1e-8) for p, m, v in zip(params, means, squares)]
        return (t + 1, params, means, squares), loss

    zeros = [np.zeros_like(param) for param in params]
    return jax_step(update, (np.float32(1), params, zeros, zeros), arrays)


def torch_tensors(arrays: Sequence[np.ndarray]) -> list[Tensor]:
    import torch

    return [torch.from_numpy(array.astype(np.int64) if array.dtype.kind == "i" else array) for array in arrays]


def torch_step(loss_of: Function, optimizer: Any) -> Step:
    params = [param for group in optimizer.param_groups for param in group["params"]]

    def step() -> float:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward(inputs=params)
        optimizer.step()
        return loss.item()

    return step


def torch_adam(
    loss_of: Function, params: list[np.ndarray], arrays: Sequence[np.ndarray], compiled: bool = False
) -> Step:
    import torch

    params = [param.requires_grad_() for param in torch_tensors(params)]
    loss_of = functools.partial(torch.compile(loss_of) if compiled else loss_of, params, *torch_tensors(arrays))
    return torch_step(loss_of, torch.optim.Adam(params, LEARNING_RATE, fused=True))


def jax_diffusion_terms(network: Function, x: Tensor, t: Tensor) -> tuple[Tensor, ...]:
    """u, u_t and u_xx, in forward mode."""
    import jax

    ones = jax.numpy.ones_like(x)
    u, u_t = jax.jvp(lambda t: network(x, t), (t,), (ones,))
    _, u_xx = jax.jvp(lambda x: jax.jvp(lambda x: network(x, t), (x,), (ones,))[1], (x,), (ones,))
    return u, u_t, u_xx


def torch_diffusion_terms(network: Function, x: Tensor, t: Tensor) -> tuple[Tensor, ...]:
    """u, u_t and u_xx, in reverse mode."""
    import torch

    x, t = x.detach().requires_grad_(), t.detach().requires_grad_()
    u = network(x, t)
    u_x, u_t = torch.autograd.grad(u.sum(), (x, t), create_graph=True)
    return u, u_t, torch.autograd.grad(u_x.sum(), x, create_graph=True)[0]
