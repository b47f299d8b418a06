"""MobileNet v1 on one image of 224 x 224, as it is deployed: frozen, with batch normalization folded into biases."""

import functools
import itertools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from problems import Data, Step, Tensor, uniform

from . import steps

CHANNELS = [32, 64, 128, 128, 256, 256, *[512] * 6, 1024, 1024]
STRIDES = [1, 2, 1, 2, 1, 2, 1, 1, 1, 1, 1, 2, 1]
WITHOUT = ["tf-xla"]  # XLA's convolutions are measured through JAX


def data() -> Data:
    return [], [uniform(1, 224, 224, 3)]


def frozen() -> tuple[Any, ...]:
    """The first convolution, a depthwise and a pointwise one for each block, and the classifier, with their biases."""
    shapes = [(3, 3, 3, 32)]
    for before, after in itertools.pairwise(CHANNELS):
        shapes += [(3, 3, 1, before), (1, 1, before, after)]
    layers = [(w, steps.normal(0.1, w.shape[-1])) for w in steps.he_normal([*shapes, (1024, 1000)])]
    return layers[0], steps.groups(layers[1:-1], 2), layers[-1]


def in_tf1(tf: ModuleType, _: list[Tensor], image: Tensor) -> Sequence[Any]:
    (w, b), blocks, last = frozen()
    x = tf.nn.relu6(tf.nn.bias_add(tf.nn.conv2d(image, w, [1, 2, 2, 1], "SAME"), b))
    for ((depthwise, depth_bias), (w, b)), stride in zip(blocks, STRIDES):
        x = tf.nn.depthwise_conv2d(x, depthwise.reshape(3, 3, -1, 1), [1, stride, stride, 1], "SAME")
        x = tf.nn.relu6(tf.nn.bias_add(x, depth_bias))
        x = tf.nn.relu6(tf.nn.bias_add(tf.nn.conv2d(x, w, [1, 1, 1, 1], "SAME"), b))
    return [tf.reduce_max(tf.nn.softmax(tf.nn.xw_plus_b(tf.reduce_mean(x, [1, 2]), *last)))]


def in_jax(_: list[np.ndarray], image: np.ndarray) -> Step:
    import jax

    def conv(x: Tensor, w: Tensor, b: Tensor, stride: int) -> Tensor:
        layout, groups = ("NHWC", "HWIO", "NHWC"), x.shape[-1] // w.shape[2]
        x = jax.lax.conv_general_dilated(x, w, (stride,) * 2, "SAME", None, None, layout, groups)
        return jax.nn.relu6(x + b)

    @jax.jit
    def confidence(first: Sequence[Any], blocks: Sequence[Any], last: Sequence[Any], image: Tensor) -> Tensor:
        x = conv(image, *first, 2)
        for (depthwise, (w, b)), stride in zip(blocks, STRIDES):
            x = jax.nn.relu6(conv(x, *depthwise, stride) @ w[0, 0] + b)
        return jax.nn.softmax(x.mean((1, 2)) @ last[0] + last[1]).max()

    arguments = jax.device_put((*frozen(), image))
    return lambda: float(confidence(*arguments))


def in_torch(_: list[np.ndarray], image: np.ndarray, compiled: bool = False) -> Step:
    """On a mirrored image with mirrored filters, PyTorch's own padding at stride 2 equals TensorFlow's."""
    import torch

    def conv(layer: Sequence[np.ndarray], stride: int, depthwise: bool = False) -> list[torch.nn.Module]:
        w, b = steps.torch_tensors(layer)
        size, _, inputs, outputs = w.shape
        groups = outputs if depthwise else 1
        module = torch.nn.Conv2d(inputs * groups, outputs, size, stride, size // 2, groups=groups)
        module.load_state_dict({"weight": w.flip(0, 1).permute(3, 2, 0, 1), "bias": b})
        return [module, torch.nn.ReLU6(inplace=True)]

    first, blocks, last = frozen()
    layers = conv(first, 2)
    for (depthwise, pointwise), stride in zip(blocks, STRIDES):
        layers += conv(depthwise, stride, depthwise=True) + conv(pointwise, 1)
    classifier = torch.nn.Linear(1024, 1000)
    classifier.load_state_dict({"weight": torch.from_numpy(last[0].T), "bias": torch.from_numpy(last[1])})
    network = torch.nn.Sequential(*layers, torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), classifier)
    network = network.eval().to(memory_format=torch.channels_last)
    network = torch.compile(network, options={"freezing": True}) if compiled else network
    image = torch.from_numpy(image).flip(1, 2).permute(0, 3, 1, 2)
    return torch.no_grad()(lambda: network(image).softmax(1).max().item())


in_torch_compiled = functools.partial(in_torch, compiled=True)
