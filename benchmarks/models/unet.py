"""An Adam step of a U-Net of four levels, which segments 4 images of 96 x 96."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from problems import Data, Tensor, uniform

from . import steps

SIDE, CHANNELS, CLASSES = 96, (16, 32, 64, 128), 3


def data() -> Data:
    return [], [uniform(4, SIDE, SIDE, 3), steps.integers(CLASSES, 4, SIDE, SIDE)]


def in_tf1(tf: ModuleType, _: list[Tensor], x: Tensor, classes: Tensor) -> Sequence[Any]:
    common = {"padding": "same", "kernel_initializer": steps.seeded_initializer(tf)}

    def block(x: Tensor, channels: int) -> Tensor:
        for _ in range(2):
            x = tf.layers.conv2d(x, channels, 3, activation=tf.nn.relu, **common)
        return x

    skips = []
    for channels in CHANNELS[:-1]:
        skips.append(block(x, channels))
        x = tf.layers.max_pooling2d(skips[-1], 2, 2)
    x = block(x, CHANNELS[-1])
    for channels in reversed(CHANNELS[:-1]):
        x = block(tf.concat([tf.layers.conv2d_transpose(x, channels, 2, 2, **common), skips.pop()], 3), channels)
    logits = tf.layers.conv2d(x, CLASSES, 1, **common)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=classes, logits=logits)
    return steps.tf1_adam(tf, tf.reduce_mean(losses))
