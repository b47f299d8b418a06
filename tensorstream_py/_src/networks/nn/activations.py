"""Activation functions, biases and dropout."""

import math
import numbers
from collections.abc import Callable
from typing import Any

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops._shared import either
from ...ops.arrays.creation import ones, ones_like
from ...ops.arrays.joining import concat
from ...ops.arrays.shaping import rank, reshape, shape
from ...ops.core.basics import ensure_shape
from ...ops.math.elementwise import add, as_one_dtype, cast, erf, multiply, sigmoid, tanh
from ...ops.math.logic import select
from ...ops.math.products import matmul
from ...ops.math.random import random_uniform
from ...ops.nn import activations
from ...ops.nn.softmax import LOG_SOFTMAX, SOFTMAX


def relu(features: TensorLike, name: str | None = None) -> Tensor:
    """`max(features, 0)`. The slope at 0 is 0."""
    return activations.RELU(features, name=name)


def relu6(features: TensorLike, name: str | None = None) -> Tensor:
    """`min(max(features, 0), 6)`"""
    return activations.RELU6(features, name=name)


def leaky_relu(features: TensorLike, alpha: TensorLike = 0.2, name: str | None = None) -> Tensor:
    """`features` where they are positive, and `alpha` times them elsewhere."""
    with name_scope(name, "LeakyRelu", [features, alpha]) as scope:
        x = convert_to_tensor(features)
        x = cast(x, dtypes.float32) if x.dtype.is_integer else x
        if isinstance(alpha, numbers.Real):
            return activations.LEAKY_RELU(x, alpha=float(alpha), name=scope)
        return select(x > 0, x, x * alpha, scope)


def crelu(features: TensorLike, name: str | None = None, axis: int = -1) -> Tensor:
    """The positive and the negative parts, joined along `axis`."""
    with name_scope(name, "CRelu", [features]):
        x = convert_to_tensor(features)
        return relu(concat([x, -x], axis))


def elu(features: TensorLike, name: str | None = None) -> Tensor:
    """`exp(features) - 1` where they are negative, and `features` elsewhere."""
    return activations.ELU(features, name=name)


def selu(features: TensorLike, name: str | None = None) -> Tensor:
    """An `elu` that is scaled to keep a mean of 0 and a variance of 1."""
    return activations.SELU(features, name=name)


def softplus(features: TensorLike, name: str | None = None) -> Tensor:
    """`log(1 + exp(features))`"""
    return activations.SOFTPLUS(features, name=name)


def softsign(features: TensorLike, name: str | None = None) -> Tensor:
    """`features / (1 + abs(features))`"""
    return activations.SOFTSIGN(features, name=name)


def swish(features: TensorLike, beta: TensorLike = None, name: str | None = None) -> Tensor:
    """`features * sigmoid(beta * features)`"""
    with name_scope(name, "swish", [features, beta]) as scope:
        x = convert_to_tensor(features)
        return multiply(x, sigmoid(x if beta is None else x * beta), scope)


silu = swish


def gelu(features: TensorLike, approximate: bool = False, name: str | None = None) -> Tensor:
    """`features` times the normal distribution function of them."""
    with name_scope(name, "Gelu", [features]) as scope:
        x = convert_to_tensor(features)
        odd = tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)) if approximate else erf(math.sqrt(0.5) * x)
        return multiply(0.5 * x, 1 + odd, scope)


def as_activation(activation: Any) -> Callable[..., Tensor] | None:
    """What a layer was given: a function, the name of one, or None."""
    if not isinstance(activation, str):
        return activation
    functions: list[Any] = [elu, gelu, leaky_relu, relu, relu6, selu, sigmoid, softmax, softplus, softsign, swish, tanh]
    named: dict[str, Any] = {"linear": None, **{function.__name__: function for function in functions}}
    if activation not in named:
        raise ValueError(f"There is no activation named {activation!r}; choose from {', '.join(named)}")
    return named[activation]


def softmax(logits: TensorLike, axis: int | None = None, name: str | None = None, dim: int | None = None) -> Tensor:
    """`exp(logits)`, scaled to sum to one along `axis`, by default the last."""
    return SOFTMAX(logits, axis=class_axis(axis, dim), name=name)


def log_softmax(logits: TensorLike, axis: int | None = None, name: str | None = None, dim: int | None = None) -> Tensor:
    """`log(softmax(logits))`, which is finite even where the probability underflows."""
    return LOG_SOFTMAX(logits, axis=class_axis(axis, dim), name=name)


def class_axis(axis: int | None, dim: int | None) -> int:
    axis = either("axis", axis, "dim", dim)
    return -1 if axis is None else int(axis)


def bias_add(value: TensorLike, bias: TensorLike, data_format: str | None = None, name: str | None = None) -> Tensor:
    """Add one number to each channel. Those are along the last axis, or along axis 1 for a format like "NCHW"."""
    if data_format is None or (data_format.startswith("N") and data_format.endswith("C")):
        return activations.BIAS_ADD(value, bias, name=name)
    if not data_format.startswith("NC"):
        raise ValueError(f"bias_add needs a data_format like 'NHWC' or 'NCHW', but got {data_format!r}")
    with name_scope(name, "BiasAdd", [value, bias]) as scope:
        value, bias = as_one_dtype(value, bias)
        known_rank = value.shape.with_rank_at_least(2).ndims
        pixel = ones([rank(value) - 2], dtypes.int32) if known_rank is None else [1] * (known_rank - 2)
        column = concat([shape(value)[1:2], convert_to_tensor(pixel, dtypes.int32)], 0)
        return add(value, reshape(ensure_shape(bias, [value.shape[1]]), column), scope)


def xw_plus_b(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None) -> Tensor:
    """`x @ weights + biases`."""
    with name_scope(name, "xw_plus_b", [x, weights, biases]) as scope:
        return bias_add(matmul(x, weights), biases, name=scope)


def relu_layer(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None) -> Tensor:
    """`relu(x @ weights + biases)`."""
    with name_scope(name, "relu_layer", [x, weights, biases]) as scope:
        return relu(bias_add(matmul(x, weights), biases), scope)


def dropout(
    x: TensorLike,
    keep_prob: TensorLike = None,
    noise_shape: TensorLike = None,
    seed: int | None = None,
    name: str | None = None,
    rate: TensorLike = None,
) -> Tensor:
    """Zero each element with probability `rate`, or `1 - keep_prob`, and scale the rest to keep the mean.

    Along an axis where `noise_shape` has a 1, elements are kept or dropped together.
    """
    if either("rate", rate, "keep_prob", keep_prob) is None:
        raise ValueError("dropout needs a rate or a keep_prob")
    keep = keep_prob if rate is None else 1 - rate
    if isinstance(keep, numbers.Real) and not 0 < float(keep) <= 1:
        raise ValueError(f"dropout needs a keep_prob in (0, 1] or a rate in [0, 1), but would keep {keep}")
    with name_scope(name, "dropout", [x, keep]) as scope:
        x = convert_to_tensor(x, name="x")
        if not x.dtype.is_floating:
            raise ValueError(f"dropout needs floats, since it scales them, but got {x.dtype.name}")
        if isinstance(keep, numbers.Real) and keep == 1:
            return x
        keep = ensure_shape(convert_to_tensor(keep, x.dtype), [])
        kept = random_uniform(_noise_shape(x, noise_shape), dtype=x.dtype, seed=seed) < keep
        dropped = select(kept, x * (ones_like(keep) / keep), convert_to_tensor(0, x.dtype), scope)
        dropped.set_shape(x.shape)
        return dropped


def _noise_shape(x: Tensor, noise_shape: TensorLike) -> TensorLike:
    if noise_shape is None or isinstance(noise_shape, Tensor):
        return shape(x) if noise_shape is None else noise_shape
    sizes = [getattr(size, "value", size) if not isinstance(size, Tensor) else size for size in noise_shape]
    return [shape(x)[axis] if size is None else size for axis, size in enumerate(sizes, -len(sizes))]
