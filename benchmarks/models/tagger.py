"""An Adam step of a bidirectional LSTM that tags words. Each batch is padded to its own longest sentence."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from problems import LEARNING_RATE, Data, Tensor, uniform, weights

from . import feeds, steps

VOCABULARY, WIDTH, UNITS, TAGS, BATCH = 5000, 100, 100, 17, 20
WITHOUT = ["tf-xla"]  # XLA compiles for fixed shapes, and each step has new ones


def batch(length: int) -> tuple[np.ndarray, ...]:
    lengths = length - steps.integers(length // 2, BATCH, seed=length)
    lengths[0] = length
    return *(steps.integers(limit, BATCH, length, seed=length) for limit in (VOCABULARY, TAGS)), lengths


def data() -> Data:
    batches = list(map(batch, feeds.shuffled(range(34, 46))))
    return [uniform(VOCABULARY, WIDTH), *weights([(2 * UNITS, TAGS)])], feeds.in_turn(batches)


def in_tf1(tf: ModuleType, params: list[Tensor], words: Tensor, tags: Tensor, lengths: Tensor) -> Sequence[Any]:
    initializer = steps.seeded_initializer(tf)
    cells = [tf.nn.rnn_cell.LSTMCell(UNITS, initializer=initializer) for _ in range(2)]
    embedded = tf.nn.embedding_lookup(params[0], words)
    outputs, _ = tf.nn.bidirectional_dynamic_rnn(*cells, embedded, lengths, dtype=tf.float32)
    logits = tf.nn.xw_plus_b(tf.reshape(tf.concat(outputs, 2), [-1, 2 * UNITS]), *params[1:])
    logits = tf.reshape(logits, [-1, tf.shape(words)[1], TAGS])
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tags, logits=logits)
    loss = tf.reduce_mean(tf.boolean_mask(losses, tf.sequence_mask(lengths)))
    optimizer = tf.train.AdamOptimizer(LEARNING_RATE)
    gradients, variables = zip(*optimizer.compute_gradients(loss))
    return loss, optimizer.apply_gradients(zip(tf.clip_by_global_norm(gradients, 5)[0], variables))
