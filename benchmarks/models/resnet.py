"""ResNet-20 on 32 images of CIFAR's size: a momentum step, with batch normalization and its moving averages."""

import functools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from problems import Data, Function, Step, Tensor, labels, uniform

from . import steps

BLOCKS = [(16, 1)] * 3 + [(32, 2), (32, 1), (32, 1)] + [(64, 2), (64, 1), (64, 1)]  # channels and stride
RATE, MOMENTUM, DECAY, EPSILON = 0.01, 0.9, 0.9, 1e-5
WITHOUT = ["tf-xla"]  # XLA's convolutions are measured through JAX


def data() -> Data:
    shapes = [(3, 3, 3, 16)]
    for channels, stride in BLOCKS:
        shapes += [(3, 3, channels // stride, channels), (3, 3, channels, channels)]
        shapes += [(1, 1, channels // stride, channels)] if stride > 1 else []
    return steps.he_normal([*shapes, (64, 10)]), [uniform(32, 32, 32, 3), labels(32)]


def features(x: Tensor, layer: Function, relu: Function) -> Tensor:
    """`layer(x, stride)` is the next convolution, with its batch normalization."""
    x = relu(layer(x, 1))
    for _, stride in BLOCKS:
        y = layer(relu(layer(x, stride)), 1)
        x = relu(y + (layer(x, stride) if stride > 1 else x))
    return x


def in_tf1(tf: ModuleType, params: list[Tensor], images: Tensor, labels: Tensor) -> Sequence[Any]:
    filters = iter(params)

    def layer(x: Tensor, stride: int) -> Tensor:
        w = next(filters)
        if stride > 1 and w.shape[0] == 3:
            x = tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])
        x = tf.nn.conv2d(x, w, [1, stride, stride, 1], "SAME" if stride == 1 else "VALID")
        return tf.layers.batch_normalization(x, momentum=DECAY, epsilon=EPSILON, training=True, fused=True)

    logits = tf.matmul(tf.reduce_mean(features(images, layer, tf.nn.relu), [1, 2]), params[-1])
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        return loss, tf.train.MomentumOptimizer(RATE, MOMENTUM).minimize(loss)


def in_jax(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax
    import jax.numpy as jnp
    from in_jax import cross_entropy

    def loss_of(params: list[Tensor], images: Tensor, labels: Tensor) -> tuple[Tensor, list[Tensor]]:
        layers, moments = zip(*params[:-1]), []

        def layer(x: Tensor, stride: int) -> Tensor:
            w, scale, offset = next(layers)
            padding = [(len(w) // 2,) * 2] * 2
            x = jax.lax.conv_general_dilated(x, w, (stride,) * 2, padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))
            mean = x.mean((0, 1, 2))
            variance = (x * x).mean((0, 1, 2)) - mean * mean
            moments.append(jnp.stack([mean, variance]))
            return (x - mean) * (scale * jax.lax.rsqrt(variance + EPSILON)) + offset

        return cross_entropy(features(images, layer, jax.nn.relu).mean((1, 2)) @ params[-1], labels), moments

    def update(state: Any, *arrays: Tensor) -> tuple[Any, Tensor]:
        params, velocities, averages = state
        (loss, moments), grads = jax.value_and_grad(loss_of, has_aux=True)(params, *arrays)
        velocities = jax.tree.map(lambda v, g: MOMENTUM * v + g, velocities, grads)
        averages = jax.tree.map(lambda a, m: DECAY * a + (1 - DECAY) * m, averages, moments)
        return (jax.tree.map(lambda p, v: p - RATE * v, params, velocities), velocities, averages), loss

    ones, zeros = ([np.full(w.shape[-1], value, np.float32) for w in params[:-1]] for value in (1, 0))
    params = [params[:-1], ones, zeros, params[-1]]
    averages = [np.stack(pair) for pair in zip(zeros, ones)]
    return steps.jax_step(update, (params, jax.tree.map(np.zeros_like, params), averages), arrays)


def in_torch(params: list[np.ndarray], *arrays: np.ndarray, compiled: bool = False) -> Step:
    import torch
    import torch.nn.functional as F

    *filters, last = steps.torch_tensors(params)
    filters = [w.permute(3, 2, 0, 1).clone(memory_format=torch.channels_last).requires_grad_() for w in filters]
    norms = torch.nn.ModuleList(torch.nn.BatchNorm2d(len(w), EPSILON, 1 - DECAY) for w in filters)
    images, labels = steps.torch_tensors(arrays)

    def loss_of() -> Tensor:
        layers = iter(zip(filters, norms))

        def layer(x: Tensor, stride: int) -> Tensor:
            w, norm = next(layers)
            return norm(F.conv2d(x, w, stride=stride, padding=w.shape[-1] // 2))

        return F.cross_entropy(features(images.permute(0, 3, 1, 2), layer, F.relu_).mean((2, 3)) @ last, labels)

    optimizer = torch.optim.SGD([*filters, *norms.parameters(), last.requires_grad_()], RATE, MOMENTUM, fused=True)
    return steps.torch_step(torch.compile(loss_of) if compiled else loss_of, optimizer)


in_torch_compiled = functools.partial(in_torch, compiled=True)
