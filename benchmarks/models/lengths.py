"""An Adam step of a two-layer causal attention model. Each batch is padded to its own longest sentence.

The steps go through 320 pairs of batch size and length, which all hold about the same number of tokens.
"""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from problems import Data, Tensor, weights

from . import feeds, steps

LAYERS, WIDTH, HEADS, LONGEST, TOKENS, VOCABULARY, EPSILON = 2, 64, 4, 80, 1000, 500, 1e-5
DEPTH = WIDTH // HEADS
WITHOUT = ["tf-xla"]  # XLA compiles for fixed shapes, and each step has new ones


def batch(seed: int, size: int, length: int) -> tuple[np.ndarray, ...]:
    lengths = length - steps.integers(length // 2, size, seed=seed)
    lengths[0] = length
    words = steps.integers(VOCABULARY, size, length + 1, seed=seed)
    return words[:, :-1].copy(), words[:, 1:].copy(), lengths


def data() -> Data:
    """Tables of words and positions; four dense layers for each layer; the classifier."""
    shapes = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
    tables = [steps.normal(1, VOCABULARY, WIDTH), steps.normal(1, LONGEST, WIDTH, seed=1)]
    sizes = feeds.shuffled((TOKENS // length + more, length) for length in range(16, LONGEST) for more in range(-2, 3))
    batches = [batch(seed, *pair) for seed, pair in enumerate(sizes)]
    return tables + weights([*shapes * LAYERS, (WIDTH, VOCABULARY)]), feeds.in_turn(batches)


def in_tf1(tf: ModuleType, params: list[Tensor], words: Tensor, labels: Tensor, lengths: Tensor) -> Sequence[Any]:
    size, length = tf.unstack(tf.shape(words))
    present = tf.sequence_mask(lengths, length, tf.float32)
    visible = tf.matrix_band_part(tf.ones([length, length]), -1, 0) * present[:, None, None, :]

    def dense(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return tf.tensordot(x, w, 1) + b

    def normalize(x: Tensor) -> Tensor:
        mean, variance = tf.nn.moments(x, [2], keep_dims=True)
        return (x - mean) * tf.rsqrt(variance + EPSILON)

    def attention(joint: Tensor) -> Tensor:
        q, k, v = (
            tf.transpose(tf.reshape(x, [size, length, HEADS, DEPTH]), [0, 2, 1, 3]) for x in tf.split(joint, 3, axis=2)
        )
        shares = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) * DEPTH**-0.5 - 1e9 * (1 - visible))
        return tf.reshape(tf.transpose(tf.matmul(shares, v), [0, 2, 1, 3]), [size, length, WIDTH])

    x = tf.nn.embedding_lookup(params[0], words) + params[1][:length]
    for layer in steps.groups(params[2:-2], 8):
        joint, merge, widen, narrow = steps.groups(layer, 2)
        x += dense(attention(dense(normalize(x), *joint)), *merge)
        x += dense(tf.nn.relu(dense(normalize(x), *widen)), *narrow)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=dense(x, *params[-2:]))
    return steps.tf1_adam(tf, tf.reduce_sum(losses * present) / tf.reduce_sum(present))
