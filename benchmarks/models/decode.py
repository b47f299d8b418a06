"""Greedy generation of 80 tokens by a GPT of 11 million weights, at batch 1. The figure is their log-probability.

The TF1 script grows its cache of keys and values, as GPT-2's sampler does. The peers fill a cache of the final size.
"""

import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from problems import Data, Step, Tensor

from . import steps

LAYERS, WIDTH, HEADS, TOKENS, VOCABULARY, EPSILON = 4, 448, 7, 80, 4096, 1e-5
DEPTH = WIDTH // HEADS
WITHOUT = ["tf-xla"]  # XLA compiles for fixed shapes, and each token has new ones


def data() -> Data:
    """Tables of words and positions, then four matrices for each layer. The words' table is also the classifier."""
    shapes = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
    tables = [steps.normal(0.2, VOCABULARY, WIDTH, seed=100), steps.normal(1, TOKENS, WIDTH, seed=101)]
    return tables + steps.he_normal(shapes * LAYERS), [np.array([7], np.int32)]


def in_tf1(tf: ModuleType, params: list[Tensor], first: Tensor) -> Sequence[Any]:
    words, positions, *matrices = params

    def normalize(x: Tensor) -> Tensor:
        centred = x - tf.reduce_mean(x, -1, keepdims=True)
        return centred * tf.rsqrt(tf.reduce_mean(tf.square(centred), -1, keepdims=True) + EPSILON)

    def gelu(x: Tensor) -> Tensor:
        return 0.5 * x * (1 + tf.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * tf.pow(x, 3))))

    def body(time: Tensor, token: Tensor, total: Tensor, caches: list[list[Tensor]]) -> Sequence[Any]:
        x, grown = tf.gather(words, token) + tf.gather(positions, time), []
        for (joint, merge, widen, narrow), (keys, values) in zip(steps.groups(matrices, 4), caches):
            q, k, v = tf.unstack(tf.reshape(tf.matmul(normalize(x), joint), [3, HEADS, 1, DEPTH]))
            keys, values = tf.concat([keys, k], 1), tf.concat([values, v], 1)
            shares = tf.nn.softmax(tf.matmul(q, keys, transpose_b=True) * DEPTH**-0.5)
            x += tf.matmul(tf.reshape(tf.matmul(shares, values), [1, WIDTH]), merge)
            x += tf.matmul(gelu(tf.matmul(normalize(x), widen)), narrow)
            grown.append([keys, values])
        scores = tf.nn.log_softmax(tf.matmul(normalize(x), words, transpose_b=True))
        return [time + 1, tf.argmax(scores, 1, output_type=tf.int32), total + tf.reduce_max(scores), grown]

    scalar, cache = tf.TensorShape([]), tf.TensorShape([HEADS, None, DEPTH])
    start = [0, tf.reshape(first, [1]), 0.0, [[tf.zeros([HEADS, 0, DEPTH])] * 2] * LAYERS]
    shapes = [scalar, tf.TensorShape([1]), scalar, [[cache] * 2] * LAYERS]
    return [tf.while_loop(lambda time, *_: time < TOKENS, body, start, shapes, back_prop=False)[2]]


def in_jax(params: list[np.ndarray], first: np.ndarray) -> Step:
    import jax
    import jax.numpy as jnp

    def normalize(x: Tensor) -> Tensor:
        return jax.nn.standardize(x, epsilon=EPSILON)

    @jax.jit
    def generate(params: list[Tensor], first: Tensor) -> Tensor:
        words, positions, *matrices = params

        def body(state: Any, time: Tensor) -> Sequence[Any]:
            token, caches = state
            x, filled = words[token] + positions[time], []
            for (joint, merge, widen, narrow), (keys, values) in zip(steps.groups(matrices, 4), caches):
                q, k, v = (normalize(x) @ joint).reshape(3, HEADS, DEPTH)
                keys, values = keys.at[:, time].set(k), values.at[:, time].set(v)
                scores = jnp.einsum("hd,htd->ht", q, keys) * DEPTH**-0.5
                shares = jax.nn.softmax(scores, where=jnp.arange(TOKENS) <= time)
                x += jnp.einsum("ht,htd->hd", shares, values).ravel() @ merge
                x += jax.nn.gelu(normalize(x) @ widen) @ narrow
                filled.append((keys, values))
            scores = jax.nn.log_softmax(words @ normalize(x))
            return (scores.argmax(), filled), scores.max()

        caches = [(jnp.zeros((HEADS, TOKENS, DEPTH)),) * 2] * LAYERS
        return jax.lax.scan(body, (first[0], caches), jnp.arange(TOKENS))[1].sum()

    arguments = jax.device_put((params, first))
    return lambda: float(generate(*arguments))


def in_torch(params: list[np.ndarray], first: np.ndarray) -> Step:
    import torch
    import torch.nn.functional as F

    words, positions, *matrices = steps.torch_tensors(params)
    layers = steps.groups([w.T.contiguous() for w in matrices], 4)
    caches = torch.zeros(LAYERS, 2, 1, HEADS, TOKENS, DEPTH).unbind()

    def normalize(x: Tensor) -> Tensor:
        return F.layer_norm(x, [WIDTH], eps=EPSILON)

    @torch.inference_mode()
    def generate() -> float:
        token, total = int(first[0]), 0.0
        for time in range(TOKENS):
            x = words[token, None] + positions[time]
            for (joint, merge, widen, narrow), cache in zip(layers, caches):
                qkv = F.linear(normalize(x), joint).view(3, 1, HEADS, 1, DEPTH)
                cache[:, :, :, time : time + 1] = qkv[1:]
                mixed = F.scaled_dot_product_attention(qkv[0], *cache[:, :, :, : time + 1])
                x += F.linear(mixed.view(1, WIDTH), merge)
                x += F.linear(F.gelu(F.linear(normalize(x), widen), approximate="tanh"), narrow)
            score, token = F.linear(normalize(x), words)[0].log_softmax(0).max(0)
            token, total = token.item(), total + score.item()
        return total

    return generate
