"""Keras' activation functions."""

from typing import Any

from ...graph import Tensor, TensorLike, convert_to_tensor
from ...networks.nn import activations as nn
from ...ops.math.elementwise import exp, minimum, sigmoid, tanh
from ...ops.math.logic import select
from ...ops.math.norms import clip_by_value
from .settings import look_up


def linear(x: TensorLike) -> TensorLike:
    """`x` itself."""
    return x


def relu(x: TensorLike, alpha: float = 0.0, max_value: float | None = None, threshold: float = 0) -> Tensor:
    """`x` above `threshold`, up to `max_value`, and `alpha * (x - threshold)` elsewhere."""
    x = convert_to_tensor(x)
    if threshold:
        y = select(x > threshold, x, alpha * (x - threshold))
    else:
        y = nn.leaky_relu(x, alpha) if alpha else nn.relu(x)
    return y if max_value is None else minimum(y, max_value)


def elu(x: TensorLike, alpha: float = 1.0) -> Tensor:
    """`x` where it is positive, and `alpha * (exp(x) - 1)` elsewhere."""
    y = nn.elu(x)
    return y if alpha == 1 else select(y > 0, y, alpha * y)


def hard_sigmoid(x: TensorLike) -> Tensor:
    """`0.2 * x + 0.5`, kept between 0 and 1."""
    return clip_by_value(0.2 * convert_to_tensor(x) + 0.5, 0.0, 1.0)


def exponential(x: TensorLike) -> Tensor:
    """`exp(x)`"""
    return exp(x)


_FUNCTIONS: list[Any] = [linear, relu, elu, hard_sigmoid, exponential, sigmoid, tanh]
_FUNCTIONS += [nn.gelu, nn.leaky_relu, nn.relu6, nn.selu, nn.softmax, nn.softplus, nn.softsign, nn.swish]


def get(identifier: Any) -> Any:
    """The activation of this name. A function stands for itself, and None for `linear`."""
    return look_up(identifier or linear, {function.__name__: function for function in _FUNCTIONS}, "activation")
