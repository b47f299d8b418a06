"""Layers that combine a list of tensors."""

import functools
import operator
import string
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from ...base import dtypes
from ...base.naming import named
from ...graph import Tensor
from ...ops.arrays.creation import ones_like
from ...ops.arrays.joining import concat
from ...ops.arrays.shaping import expand_dims
from ...ops.math import elementwise
from ...ops.math.contraction import einsum
from ...ops.math.norms import l2_normalize
from .layer import Layer


class _Merge(Layer):
    _combine: ClassVar[Any]  # a function of two tensors
    _takes_a_pair = False

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        if not isinstance(inputs, (list, tuple)) or len(inputs) < 2 or (self._takes_a_pair and len(inputs) > 2):
            count = "two" if self._takes_a_pair else "two or more"
            raise ValueError(f"Layer {self.name!r} needs a list of {count} tensors, but got {inputs!r}")
        return self._merged(inputs)

    def _merged(self, inputs: Sequence[Tensor]) -> Tensor:
        """Examples line up, so a tensor of lower rank gains its axes after the batch's."""
        rank = max(x.shape.ndims or 0 for x in inputs)
        missing = [rank - (x.shape.ndims or rank) for x in inputs]
        aligned = [x[(slice(None), *[None] * count)] if count else x for x, count in zip(inputs, missing)]
        return functools.reduce(type(self)._combine, aligned)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor | None:
        masks = [each for each in mask or () if each is not None]
        return functools.reduce(operator.and_, masks) if masks else None


class Add(_Merge):
    """The sum of the inputs."""

    _combine = elementwise.add


class Subtract(_Merge):
    """The first input less the second."""

    _combine, _takes_a_pair = elementwise.subtract, True


class Multiply(_Merge):
    """The product of the inputs, element by element."""

    _combine = elementwise.multiply


class Maximum(_Merge):
    """The largest of the inputs, element by element."""

    _combine = elementwise.maximum


class Minimum(_Merge):
    """The smallest of the inputs, element by element."""

    _combine = elementwise.minimum


class Average(Add):
    """The mean of the inputs."""

    def _merged(self, inputs: Sequence[Tensor]) -> Tensor:
        return super()._merged(inputs) / len(inputs)


class Concatenate(_Merge):
    """The inputs, joined along `axis`."""

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def _merged(self, inputs: Sequence[Tensor]) -> Tensor:
        return concat(list(inputs), self.axis)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Tensor | None:
        if mask is None or self.axis in (-1, len(inputs[0].shape) - 1):
            return super().compute_mask(inputs, mask)
        whole = [ones_like(x[..., 0], dtypes.bool) if each is None else each for x, each in zip(inputs, mask)]
        return concat(whole, self.axis % len(inputs[0].shape))


class Dot(_Merge):
    """For each example, the product of two inputs summed along one axis of each. With `normalize`, the cosine."""

    _takes_a_pair = True

    def __init__(self, axes: Any, normalize: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axes, self.normalize = axes, normalize

    def _merged(self, inputs: Sequence[Tensor]) -> Tensor:
        axes = (self.axes, self.axes) if isinstance(self.axes, int) else self.axes
        x, y = map(l2_normalize, inputs, axes) if self.normalize else inputs
        return batch_dot(x, y, axes)

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        return None


def batch_dot(x: Tensor, y: Tensor, axes: Any = None) -> Tensor:
    """For each example, the product summed along one axis of each: by default, as a matrix product is."""
    axes = (-1, max(len(y.shape) - 2, 1)) if axes is None else (axes, axes) if isinstance(axes, int) else axes
    free = iter(string.ascii_lowercase)
    left, right = (
        "B" + "".join("S" if i == axis % len(each.shape) else next(free) for i in range(1, len(each.shape)))
        for each, axis in zip((x, y), axes)
    )
    product = einsum(f"{left},{right}->{(left + right[1:]).replace('S', '')}", x, y)
    return expand_dims(product, 1) if len(product.shape) == 1 else product


def _function(kind: type[_Merge]) -> Callable[..., Tensor]:
    def function(inputs: Sequence[Tensor], *args: Any, **kwargs: Any) -> Tensor:
        return kind(*args, **kwargs)(inputs)

    return named(function, kind.__name__.lower(), f"Apply a new `{kind.__name__}`, made from the other arguments.")


add, subtract, multiply, average = map(_function, (Add, Subtract, Multiply, Average))
maximum, minimum, concatenate, dot = map(_function, (Maximum, Minimum, Concatenate, Dot))
