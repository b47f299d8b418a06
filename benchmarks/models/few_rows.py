"""A forward pass of a dense network of 7 million weights, as a server takes it: on a new batch of 2 to 16 rows."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from in_tf1 import dense_layers
from problems import Data, Tensor, dense_weights, uniform

from . import feeds

WITHOUT = ["tf-xla"]  # XLA compiles for fixed shapes, and each step has new ones


def data() -> Data:
    batches = [[uniform(rows, 1024)] for rows in feeds.shuffled(range(2, 17))]
    return dense_weights((1024, 2048, 2048, 500)), feeds.in_turn(batches)


def in_tf1(tf: ModuleType, params: list[Tensor], x: Tensor) -> Sequence[Any]:
    return [tf.reduce_max(tf.nn.softmax(dense_layers(tf, x, params, tf.nn.relu)))]
