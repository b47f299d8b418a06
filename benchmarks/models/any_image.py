"""A forward pass of a fully convolutional network on one image, whose height and width are new in every step."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from problems import Data, Tensor, uniform, weights

from . import feeds, steps

WITHOUT = ["tf-xla"]  # XLA compiles for fixed shapes, and each step has new ones


def data() -> Data:
    sizes = feeds.shuffled((height, 120 * 120 // height + more) for height in range(90, 150) for more in range(3))
    shapes = [(3, 3, 3, 32), (3, 3, 32, 32), (3, 3, 32, 64), (3, 3, 64, 64), (3, 3, 64, 64), (1, 1, 64, 21)]
    return weights(shapes), feeds.in_turn([[uniform(1, *size, 3)] for size in sizes])


def in_tf1(tf: ModuleType, params: list[Tensor], image: Tensor) -> Sequence[Any]:
    x, (*hidden, last) = image, steps.groups(params, 2)
    for number, (w, b) in enumerate(hidden):
        x = tf.nn.relu(tf.nn.conv2d(x, w, [1, 1, 1, 1], "SAME") + b)
        if number % 2:
            x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    scores = tf.image.resize_bilinear(tf.nn.conv2d(x, last[0], [1, 1, 1, 1], "SAME") + last[1], tf.shape(image)[1:3])
    return tf.reduce_mean(tf.reduce_max(tf.nn.softmax(scores), 3)), tf.argmax(scores, 3)
