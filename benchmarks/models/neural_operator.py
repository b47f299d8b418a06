"""An Adam step of a Fourier neural operator: four layers of 64 channels and 16 modes, 20 functions at 1,024 points."""

import functools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from in_tf1 import dense_layers
from problems import Data, Function, Step, Tensor, dense_weights, uniform, weights

from . import steps

BATCH, POINTS, WIDTH, MODES, LAYERS = 20, 1024, 64, 16, 4


def data() -> Data:
    """The lift; for each layer the real and imaginary weights of the modes, and a dense layer; the projection."""
    params = dense_weights((2, WIDTH))
    for layer, dense in enumerate(steps.groups(weights([(WIDTH, WIDTH)] * LAYERS), 2)):
        params += [*steps.normal(0.1, 2, MODES, WIDTH, WIDTH, seed=layer), *dense]
    grid = np.broadcast_to(np.arange(POINTS, dtype=np.float32) / POINTS, (BATCH, POINTS))
    angles = 2 * np.pi * (grid + uniform(BATCH, 1))
    return params + dense_weights((WIDTH, 128, 1)), [np.stack([np.sin(angles), grid], 2), np.sin(2 * angles)]


def in_tf1(tf: ModuleType, params: list[Tensor], inputs: Tensor, targets: Tensor) -> Sequence[Any]:
    x = tf.tensordot(inputs, params[0], 1) + params[1]
    for real, imaginary, w, b in steps.groups(params[2:-4], 4):
        modes = tf.signal.rfft(tf.transpose(x, [0, 2, 1]))[:, :, :MODES]
        mixed = tf.einsum("bim,mio->bom", modes, tf.complex(real, imaginary))
        x = tf.nn.relu(tf.transpose(tf.signal.irfft(mixed, [POINTS]), [0, 2, 1]) + tf.tensordot(x, w, 1) + b)
    outputs = dense_layers(tf, tf.reshape(x, [-1, WIDTH]), params[-4:], tf.nn.relu)
    return steps.tf1_adam(tf, tf.reduce_mean(tf.square(tf.reshape(outputs, [-1, POINTS]) - targets)))


def error(xp: ModuleType, relu: Function, params: list[Tensor], inputs: Tensor, targets: Tensor) -> Tensor:
    """`xp` is `jax.numpy` or PyTorch."""
    x = inputs @ params[0] + params[1]
    for real, imaginary, w, b in steps.groups(params[2:-4], 4):
        mixed = xp.einsum("bmi,mio->bmo", xp.fft.rfft(x, POINTS, 1)[:, :MODES], real + 1j * imaginary)
        x = relu(xp.fft.irfft(mixed, POINTS, 1) + x @ w + b)
    outputs = relu(x @ params[-4] + params[-3]) @ params[-2] + params[-1]
    return ((outputs[..., 0] - targets) ** 2).mean()


def in_jax(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax

    return steps.jax_adam(functools.partial(error, jax.numpy, jax.nn.relu), params, arrays)


def in_torch(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import torch

    return steps.torch_adam(functools.partial(error, torch, torch.relu), params, arrays)
