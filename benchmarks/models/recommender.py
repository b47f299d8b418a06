"""An Adagrad step of DeepFM on 1,024 clicks: 26 fields of 20,000 values each, and a bag of recent items."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from in_tf1 import dense_layers
from problems import Data, Tensor, dense_weights

from . import feeds, steps

FIELDS, VALUES, WIDTH, BATCH = 26, 20_000, 16, 1024
WITHOUT = ["tf-xla"]  # XLA compiles for fixed shapes, and each step has new ones


def batch(seed: int) -> tuple[np.ndarray, ...]:
    owners = np.repeat(np.arange(BATCH, dtype=np.int32), 1 + steps.integers(20, BATCH, seed=seed))
    fields = steps.integers(VALUES, BATCH, FIELDS, seed=seed) + np.arange(FIELDS, dtype=np.int32) * VALUES
    return (
        fields,
        steps.integers(VALUES, len(owners), seed=seed),
        owners,
        np.float32(steps.integers(2, BATCH, seed=seed)),
    )


def data() -> Data:
    tables = [
        steps.normal(0.05, rows, width)
        for rows, width in [(FIELDS * VALUES, WIDTH), (FIELDS * VALUES, 1), (VALUES, WIDTH)]
    ]
    return tables + dense_weights(((FIELDS + 1) * WIDTH, 200, 200, 1)), feeds.in_turn(list(map(batch, range(50))))


def in_tf1(
    tf: ModuleType, params: list[Tensor], fields: Tensor, items: Tensor, owners: Tensor, clicks: Tensor
) -> Sequence[Any]:
    factors, biases, bags, *layers = params
    recent = tf.sparse_segment_mean(bags, items, owners)
    vectors = tf.concat([tf.nn.embedding_lookup(factors, fields), recent[:, None]], 1)
    pairs = tf.reduce_sum(tf.square(tf.reduce_sum(vectors, 1)) - tf.reduce_sum(tf.square(vectors), 1), 1) / 2
    deep = dense_layers(tf, tf.reshape(vectors, [-1, (FIELDS + 1) * WIDTH]), layers, tf.nn.relu)[:, 0]
    logits = tf.reduce_sum(tf.nn.embedding_lookup(biases, fields), [1, 2]) + pairs + deep
    loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=clicks, logits=logits))
    return loss, tf.train.AdagradOptimizer(0.01).minimize(loss)
