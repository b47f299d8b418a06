"""A sparse Adagrad step on a table of 500,000 x 64: 256 examples, each a bag of 8 words, some of them common."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from problems import Data, Step, Tensor

from . import steps

ROWS, WIDTH, RATE, ACCUMULATOR = 500_000, 64, 0.5, 0.1


def data() -> Data:
    words = (ROWS ** np.random.default_rng(1).random((256, 8))).astype(np.int32)  # Zipf's law
    params = [steps.normal(0.3, ROWS, WIDTH), steps.normal(0.3, WIDTH, 10, seed=1)]
    return params, [words, steps.integers(10, 256)]


def in_tf1(tf: ModuleType, params: list[Tensor], words: Tensor, labels: Tensor) -> Sequence[Any]:
    table, w = params
    logits = tf.matmul(tf.reduce_sum(tf.nn.embedding_lookup(table, words), 1), w)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    return loss, tf.train.AdagradOptimizer(RATE, ACCUMULATOR).minimize(loss)


def in_jax(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    """JAX has no sparse gradients, so this differentiates by the gathered rows and scatters their updates."""
    import jax
    import jax.numpy as jnp
    from in_jax import cross_entropy

    def update(state: Any, words: Tensor, labels: Tensor) -> tuple[Any, Tensor]:
        table, w, table_squares, w_squares = state
        rows, places = jnp.unique(words, return_inverse=True, size=words.size, fill_value=ROWS)

        def loss_of(gathered: Tensor, w: Tensor) -> Tensor:
            return cross_entropy(gathered[places].sum(1) @ w, labels)

        loss, (by_rows, by_w) = jax.value_and_grad(loss_of, (0, 1))(table[rows], w)
        table_squares, w_squares = table_squares.at[rows].add(by_rows**2), w_squares + by_w**2
        table = table.at[rows].add(-RATE * by_rows * jax.lax.rsqrt(table_squares[rows]))
        return (table, w - RATE * by_w * jax.lax.rsqrt(w_squares), table_squares, w_squares), loss

    return steps.jax_step(update, (*params, *(np.full_like(param, ACCUMULATOR) for param in params)), arrays)


def in_torch(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import torch
    import torch.nn.functional as F

    table, w = (param.requires_grad_() for param in steps.torch_tensors(params))
    words, labels = steps.torch_tensors(arrays)

    def loss_of() -> Tensor:
        return F.cross_entropy(F.embedding_bag(words, table, mode="sum", sparse=True) @ w, labels)

    return steps.torch_step(loss_of, torch.optim.Adagrad([table, w], RATE, initial_accumulator_value=ACCUMULATOR))
