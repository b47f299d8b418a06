"""An Adam step of a four-layer encoder, written as BERT is, that labels each of 8 x 128 tokens."""

import functools
import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from problems import Data, Function, Step, Tensor, weights

from . import steps

LAYERS, WIDTH, HEADS, LENGTH, VOCABULARY, EPSILON = 4, 256, 4, 128, 1000, 1e-5
DEPTH = WIDTH // HEADS


def data() -> Data:
    """Tables of words and positions; for each layer four dense layers and two normalizations; the classifier."""
    shapes = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
    *layers, last = steps.groups(weights([*shapes * LAYERS, (WIDTH, VOCABULARY)]), 8)
    params = [steps.normal(1, VOCABULARY, WIDTH), steps.normal(1, LENGTH, WIDTH, seed=1)]
    for layer in layers:
        params += [*layer, *(np.full(WIDTH, value, np.float32) for value in (1, 0, 1, 0))]
    return params + last, [steps.integers(VOCABULARY, 8, LENGTH, seed=seed) for seed in (1, 2)]


def encode(
    x: Tensor, params: list[Tensor], dense: Function, attention: Function, normalize: Function, gelu: Function
) -> Tensor:
    for layer in steps.groups(params[2:-2], 12):
        joint, merge, widen, narrow, first_norm, second_norm = steps.groups(layer, 2)
        x = normalize(x + dense(attention(dense(x, *joint)), *merge), *first_norm)
        x = normalize(x + dense(gelu(dense(x, *widen)), *narrow), *second_norm)
    return dense(x, *params[-2:])


def in_tf1(tf: ModuleType, params: list[Tensor], tokens: Tensor, labels: Tensor) -> Sequence[Any]:
    def attention(joint: Tensor) -> Tensor:
        q, k, v = (
            tf.transpose(tf.reshape(x, [-1, LENGTH, HEADS, DEPTH]), [0, 2, 1, 3]) for x in tf.split(joint, 3, axis=1)
        )
        shares = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) * DEPTH**-0.5)
        return tf.reshape(tf.transpose(tf.matmul(shares, v), [0, 2, 1, 3]), [-1, WIDTH])

    def normalize(x: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
        mean, variance = tf.nn.moments(x, [1], keep_dims=True)
        return tf.nn.batch_normalization(x, mean, variance, offset, scale, EPSILON)

    def gelu(x: Tensor) -> Tensor:
        return x * (0.5 * (1.0 + tf.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * tf.pow(x, 3)))))

    x = tf.reshape(tf.nn.embedding_lookup(params[0], tokens) + params[1], [-1, WIDTH])
    logits = encode(x, params, tf.nn.xw_plus_b, attention, normalize, gelu)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.reshape(labels, [-1]), logits=logits)
    return steps.tf1_adam(tf, tf.reduce_mean(losses))


def in_jax(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax
    import jax.numpy as jnp
    from in_jax import cross_entropy

    def attention(joint: Tensor) -> Tensor:
        q, k, v = (x.reshape(-1, LENGTH, HEADS, DEPTH).swapaxes(1, 2) for x in jnp.split(joint, 3, axis=1))
        return (jax.nn.softmax(q @ k.mT * DEPTH**-0.5) @ v).swapaxes(1, 2).reshape(-1, WIDTH)

    def normalize(x: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
        return jax.nn.standardize(x, epsilon=EPSILON) * scale + offset

    def loss_of(params: list[Tensor], tokens: Tensor, labels: Tensor) -> Tensor:
        x = (params[0][tokens] + params[1]).reshape(-1, WIDTH)
        logits = encode(x, params, lambda x, w, b: x @ w + b, attention, normalize, jax.nn.gelu)
        return cross_entropy(logits, labels.ravel())

    return steps.jax_adam(loss_of, params, arrays)


def in_torch(params: list[np.ndarray], *arrays: np.ndarray, compiled: bool = False) -> Step:
    import torch
    import torch.nn.functional as F

    def attention(joint: Tensor) -> Tensor:
        q, k, v = (x.transpose(1, 2) for x in joint.view(-1, LENGTH, 3, HEADS, DEPTH).unbind(2))
        return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(-1, WIDTH)

    def normalize(x: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
        return F.layer_norm(x, [WIDTH], scale, offset, EPSILON)

    def loss_of(params: list[Tensor], tokens: Tensor, labels: Tensor) -> Tensor:
        x = (F.embedding(tokens, params[0]) + params[1]).view(-1, WIDTH)
        gelu = functools.partial(F.gelu, approximate="tanh")
        logits = encode(x, params, lambda x, w, b: torch.addmm(b, x, w), attention, normalize, gelu)
        return F.cross_entropy(logits, labels.flatten())

    return steps.torch_adam(loss_of, params, arrays, compiled)


in_torch_compiled = functools.partial(in_torch, compiled=True)
