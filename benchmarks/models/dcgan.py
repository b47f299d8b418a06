"""An Adam step of a DCGAN's generator, through its discriminator, for 32 images of 32 x 32."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from problems import Data, Tensor, uniform

from . import steps

CHANNELS = (128, 64, 32, 3)


def data() -> Data:
    return [], [uniform(32, 100)]


def in_tf1(tf: ModuleType, _: list[Tensor], noise: Tensor) -> Sequence[Any]:
    common = {"kernel_initializer": steps.seeded_initializer(tf)}
    x = tf.reshape(tf.layers.dense(noise, 16 * CHANNELS[0], **common), [-1, 4, 4, CHANNELS[0]])
    for channels in CHANNELS[1:]:
        x = tf.nn.relu(tf.layers.batch_normalization(x, training=True))
        x = tf.layers.conv2d_transpose(x, channels, 5, 2, "same", **common)
    x, trained = tf.tanh(x), tf.trainable_variables()
    for channels in reversed(CHANNELS[:-1]):
        x = tf.nn.leaky_relu(tf.layers.conv2d(x, channels, 5, 2, "same", **common))
    loss = tf.reduce_mean(tf.nn.softplus(-tf.layers.dense(tf.layers.flatten(x), 1, **common)))
    return loss, tf.train.AdamOptimizer(1e-5).minimize(loss, var_list=trained)
