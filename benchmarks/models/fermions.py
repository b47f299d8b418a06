"""The local energies of 2,000 walkers, each six fermions in a plane trap, and the gradient of their mean energy.

The wave function is a determinant of orbitals from a network in which each particle sees the mean of all, as in
FermiNet. The figure is the norm of the gradient, which depends on every local energy.
"""

import functools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from problems import Data, Step, Tensor, weights

from . import steps

WALKERS, PARTICLES, SPACE, WIDTH = 2000, 6, 2, 32
COORDINATES = PARTICLES * SPACE


def data() -> Data:
    """Two layers, each with weights for a particle and for the mean, then the orbitals.

    Walkers that follow the wave function avoid its nodes, so these are the candidates where it is largest.
    """
    shapes = [(SPACE, WIDTH), (SPACE, WIDTH), (WIDTH, WIDTH), (WIDTH, WIDTH), (WIDTH, PARTICLES)]
    first, first_bias, first_mean, _, second, second_bias, second_mean, _, *last = weights(shapes)
    params = [3 * first, first_mean, 50 * first_bias, second, second_mean, second_bias, *last]
    candidates = steps.normal(1, 4 * WALKERS, COORDINATES)
    return params, [candidates[np.argsort(log_psi(np, params, candidates))[-WALKERS:]]]


def log_psi(xp: ModuleType, params: list[Tensor], x: Tensor) -> Tensor:
    """`xp` is NumPy, `jax.numpy` or PyTorch, here and below."""
    h = x.reshape(-1, PARTICLES, SPACE)
    for own, shared, bias in steps.groups(params[:-2], 3):
        h = xp.tanh(h @ own + h.mean(1)[:, None] @ shared + bias)
    return xp.linalg.slogdet(h @ params[-2] + params[-1])[1] - (x * x).sum(1) / 2


def forward_energies(xp: ModuleType, params: list[Tensor], x: Tensor) -> Tensor:
    """The local energies, by a Laplacian that is carried forward by hand. A Jacobian has the coordinates on axis 1."""

    def mix(h: Tensor, own: Tensor, shared: Tensor) -> Tensor:
        return h @ own + h.mean(-2)[..., None, :] @ shared

    h = x.reshape(-1, PARTICLES, SPACE)
    jacobian, laplacian = xp.eye(COORDINATES).reshape(1, COORDINATES, PARTICLES, SPACE), xp.zeros_like(h[:1])
    for own, shared, bias in steps.groups(params[:-2], 3):
        h, jacobian = xp.tanh(mix(h, own, shared) + bias), mix(jacobian, own, shared)
        slope = 1 - h * h
        laplacian = slope * (mix(laplacian, own, shared) - 2 * h * (jacobian * jacobian).sum(1))
        jacobian = slope[:, None] * jacobian
    inverse = xp.linalg.inv(h @ params[-2] + params[-1])
    moves = xp.einsum("wip,wcpj->wcij", inverse, jacobian @ params[-2])
    gradient = xp.einsum("wcii->wc", moves) - x
    curvature = (inverse.mT * (laplacian @ params[-2])).sum((1, 2)) - (moves * moves.mT).sum((1, 2, 3)) - COORDINATES
    return ((x * x - gradient * gradient).sum(1) - curvature) / 2


def in_tf1(tf: ModuleType, params: list[Tensor], x: Tensor) -> Sequence[Any]:
    h = tf.reshape(x, [-1, PARTICLES, SPACE])
    for own, shared, bias in steps.groups(params[:-2], 3):
        h = tf.tanh(tf.tensordot(h, own, 1) + tf.matmul(tf.reduce_mean(h, 1), shared)[:, None] + bias)
    logs = tf.linalg.slogdet(tf.tensordot(h, params[-2], 1) + params[-1])[1] - tf.reduce_sum(x * x, 1) / 2
    slope = tf.gradients(logs, x)[0]
    curvature = tf.add_n([tf.gradients(slope[:, i], x)[0][:, i] for i in range(COORDINATES)])
    energies = tf.stop_gradient((tf.reduce_sum(x * x - slope * slope, 1) - curvature) / 2)
    grads = tf.gradients(2 * tf.reduce_mean((energies - tf.reduce_mean(energies)) * logs), params)
    return tf.global_norm(grads), energies, grads


def in_jax_forward(params: list[np.ndarray], x: np.ndarray) -> Step:
    """There is no version by `jax.linearize` of the gradient, because on two cores its step never returned."""
    import jax
    import jax.numpy as jnp

    def evaluate(params: list[Tensor], x: Tensor) -> tuple[Any, ...]:
        energies = forward_energies(jnp, params, x)
        grads = jax.grad(lambda params: 2 * jnp.mean((energies - energies.mean()) * log_psi(jnp, params, x)))(params)
        return jnp.sqrt(sum(jnp.sum(grad * grad) for grad in grads)), energies, grads

    return steps.jax_evaluation(evaluate, params, x)


def in_torch(params: list[np.ndarray], x: np.ndarray, compiled: bool = False) -> Step:
    import torch

    *params, x = steps.torch_tensors([*params, x])
    params = [param.requires_grad_() for param in params]

    def surrogate() -> Tensor:
        with torch.no_grad():
            energies = forward_energies(torch, params, x)
        return 2 * ((energies - energies.mean()) * log_psi(torch, params, x)).mean()

    loss_of = torch.compile(surrogate) if compiled else surrogate
    return lambda: torch.cat([grad.ravel() for grad in torch.autograd.grad(loss_of(), params)]).norm().item()


in_torch_compiled = functools.partial(in_torch, compiled=True)
