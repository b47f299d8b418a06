"""An Adam step of Kim's sentence classifier, on 64 sentences of 56 words. Its filters span the trained embedding."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from in_tf1 import cross_entropy
from problems import Data, Tensor, labels, uniform, weights

from . import steps

VOCABULARY, WIDTH, LENGTH, HEIGHTS, FILTERS, BATCH = 10_000, 128, 56, (3, 4, 5), 128, 64


def data() -> Data:
    shapes = [*((height, WIDTH, 1, FILTERS) for height in HEIGHTS), (len(HEIGHTS) * FILTERS, 10)]
    return [uniform(VOCABULARY, WIDTH), *weights(shapes)], [steps.integers(VOCABULARY, BATCH, LENGTH), labels(BATCH)]


def in_tf1(tf: ModuleType, params: list[Tensor], words: Tensor, labels: Tensor) -> Sequence[Any]:
    sentences, pooled = tf.expand_dims(tf.nn.embedding_lookup(params[0], words), -1), []
    for height, (w, b) in zip(HEIGHTS, steps.groups(params[1:-2], 2)):
        features = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(sentences, w, [1, 1, 1, 1], "VALID"), b))
        pooled.append(tf.nn.max_pool(features, [1, LENGTH - height + 1, 1, 1], [1, 1, 1, 1], "VALID"))
    features = tf.reshape(tf.concat(pooled, 3), [-1, len(HEIGHTS) * FILTERS])
    return steps.tf1_adam(tf, cross_entropy(tf, tf.nn.xw_plus_b(features, *params[-2:]), labels))
