"""Small parts that several layers use."""

import copy
import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from ...base import dtypes
from ...base.naming import named
from ...graph import Graph, Tensor, TensorLike, TensorShape
from ...graph.tensor_shape import dimension_value
from ...ops.arrays.shaping import shape
from ...ops.control.branches import cond
from ...ops.core.basics import placeholder
from ...ops.math.elementwise import cast
from ...ops.state.variables import Variable
from ..nn.activations import as_activation, bias_add
from ..sharing.layer import Layer


@dataclass(eq=False, repr=False, kw_only=True)
class Configured(Layer):
    """A layer whose arguments are its fields. Subclasses list them in TensorFlow's order, `name` included."""

    dtype: Any = None
    _reuse: Any = None
    _scope: Any = None

    def __post_init__(self) -> None:
        super().__init__(self.trainable, self.name, self.dtype, _reuse=self._reuse, _scope=self._scope)

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        """The shape of the output for an input of `input_shape`, found by building a like layer in another graph."""
        with Graph().as_default():
            twin = copy.copy(self)
            twin.__post_init__()
            twin._scope = twin._reuse = None
            return twin(placeholder(self.dtype or dtypes.float32, input_shape)).shape

    def _add_as(self, role: str, name: str, shape: list[int]) -> Variable:
        """A weight with the layer's `<role>_initializer`, `<role>_regularizer` and `<role>_constraint`."""
        settings = {key: getattr(self, f"{role}_{key}") for key in ("initializer", "regularizer", "constraint")}
        return self.add_weight(name, shape, **settings)


def functional(kind: type[Configured], public_name: str, last: str = "reuse") -> Callable[..., Tensor]:
    """The function that makes a layer and calls it once.

    It takes the inputs, then the layer's arguments, with those named in `last` at the end.
    """
    own = {"inputs": Parameter.empty, "reuse": None, "training": False}
    parameters = {name: Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=own[name]) for name in own}
    settings = {name: each for name, each in inspect.signature(kind).parameters.items() if not name.startswith("_")}
    parameters |= settings
    order = ["inputs", *(name for name in settings if name not in last.split()), *last.split()]
    signature = inspect.Signature(sorted((parameters[name] for name in order), key=lambda each: each.kind))

    def function(*args: Any, **kwargs: Any) -> Tensor:
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"layers.{public_name}: {error}") from None
        inputs, scope, reuse = given.pop("inputs"), given.pop("name", None), given.pop("reuse", None)
        phase = {"training": given.pop("training")} if "training" in given else {}
        return kind(**given, _scope=scope, _reuse=reuse)(inputs, **phase)

    vars(function)["__signature__"] = signature
    return named(
        function,
        public_name,
        f"Apply a new `{kind.__name__}`, made from the other arguments, in the variable scope `name`.",
    )


class Affine(Configured):
    """A layer that applies a kernel, a bias and an activation."""

    activation: Any
    use_bias: bool
    activity_regularizer: Any

    def _add_weights(self, kernel_shape: list[int], outputs: int) -> None:
        self.kernel = self._add_as("kernel", "kernel", kernel_shape)
        self._add_bias(outputs)

    def _add_bias(self, outputs: int) -> None:
        self.bias = self._add_as("bias", "bias", [outputs]) if self.use_bias else None

    def _finish(self, product: Tensor, data_format: str | None = None) -> Tensor:
        outputs = product if self.bias is None else bias_add(product, self.bias, data_format)
        if (activation := as_activation(self.activation)) is not None:
            outputs = activation(outputs)
        if self.activity_regularizer is not None:
            self.add_loss(self.activity_regularizer(outputs) / cast(shape(outputs)[0], outputs.dtype))
        return outputs


def known_size(input_shape: TensorShape, axis: int, layer: str) -> int:
    size = dimension_value(input_shape[axis])
    if size is None:
        raise ValueError(f"{layer} needs to know the size of axis {axis} of its input, but got shape {input_shape}")
    return size


def per_side(given: Any, rank: int, role: str) -> tuple[int, ...]:
    """A number for each spatial axis, from one for all of them."""
    numbers = tuple(map(operator.index, given if hasattr(given, "__len__") else [given] * rank))
    if len(numbers) != rank or min(numbers) < 1:
        raise ValueError(f"{role} needs a positive integer or {rank} of them, but got {given!r}")
    return numbers


def axis_letters(data_format: str | None, rank: int) -> str:
    """`tf.nn`'s name for a layer's data format."""
    sides, data_format = "DHW"[-rank:], data_format or "channels_last"
    formats = {"channels_last": f"N{sides}C", "channels_first": f"NC{sides}"}
    if data_format.lower() not in formats:
        raise ValueError(f"data_format must be 'channels_last' or 'channels_first', but got {data_format!r}")
    return formats[data_format.lower()]


def by_phase(training: TensorLike, in_training: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """A `cond`, which is left out if the phase is known already."""
    if isinstance(training, Tensor):
        return cond(cast(training, dtypes.bool), in_training, otherwise)
    return in_training() if training else otherwise()
