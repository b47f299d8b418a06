"""Small parts that several layers use."""

import operator
from collections.abc import Callable
from typing import Any

from .. import dtypes
from ..graph import Tensor, TensorLike, TensorShape
from ..nn.activations import as_activation, bias_add
from ..ops.branching import cond
from ..ops.elementwise import cast
from ..ops.shaping import shape
from ..sharing.layer import Layer


def functional(kind: type[Layer], public_name: str) -> Callable[..., Tensor]:
    def function(inputs: TensorLike, *args: Any, name: Any = None, reuse: Any = None, **kwargs: Any) -> Tensor:
        return kind(*args, _scope=name, _reuse=reuse, **kwargs)(inputs)

    function.__name__ = function.__qualname__ = public_name
    function.__doc__ = f"Apply a new `{kind.__name__}`, made from the other arguments, in the variable scope `name`."
    return function


class Affine(Layer):
    """A layer that applies a kernel, a bias and an activation. Subclasses list these settings in TensorFlow's order."""

    activation: Any
    use_bias: bool
    kernel_initializer: Any
    bias_initializer: Any
    kernel_regularizer: Any
    bias_regularizer: Any
    activity_regularizer: Any
    kernel_constraint: Any
    bias_constraint: Any

    def _add_weights(self, kernel_shape: list[int], outputs: int) -> None:
        self.kernel = self.add_weight(
            "kernel", kernel_shape, None, self.kernel_initializer, self.kernel_regularizer, True, self.kernel_constraint
        )
        self.bias = None
        if self.use_bias:
            self.bias = self.add_weight(
                "bias", [outputs], None, self.bias_initializer, self.bias_regularizer, True, self.bias_constraint
            )

    def _finish(self, product: Tensor, data_format: str | None = None) -> Tensor:
        outputs = product if self.bias is None else bias_add(product, self.bias, data_format)
        if (activation := as_activation(self.activation)) is not None:
            outputs = activation(outputs)
        if self.activity_regularizer is not None:
            self.add_loss(self.activity_regularizer(outputs) / cast(shape(outputs)[0], outputs.dtype))
        return outputs


def known_size(input_shape: TensorShape, axis: int, layer: str) -> int:
    size = input_shape[axis].value
    if size is None:
        raise ValueError(f"{layer} needs to know the size of axis {axis} of its input, but got shape {input_shape}")
    return size


def per_side(given: Any, rank: int, role: str) -> tuple[int, ...]:
    """A number for each spatial axis, from one for all of them."""
    numbers = tuple(map(operator.index, given if hasattr(given, "__len__") else [given] * rank))
    if len(numbers) != rank or min(numbers) < 1:
        raise ValueError(f"{role} needs a positive integer or {rank} of them, but got {given!r}")
    return numbers


def axis_letters(data_format: str, rank: int) -> str:
    """`tf.nn`'s name for a layer's data format."""
    sides = "HW"[-rank:]
    formats = {"channels_last": f"N{sides}C", "channels_first": f"NC{sides}"}
    if data_format.lower() not in formats:
        raise ValueError(f"data_format must be 'channels_last' or 'channels_first', but got {data_format!r}")
    return formats[data_format.lower()]


def by_phase(training: TensorLike, in_training: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """A `cond`, which is left out if the phase is known already."""
    if isinstance(training, Tensor):
        return cond(cast(training, dtypes.bool), in_training, otherwise)
    return in_training() if training else otherwise()
