"""The arguments of a transformation. Any may be a tensor, whose value is known once an iterator is initialized."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import dtypes, errors, nest
from ...graph import Tensor, TensorLike, TensorShape, convert_to_tensor, static_value
from ...ops._shared import zero_of
from ...ops.core.callbacks import as_op_error
from .. import specs
from ..batches import Element, invalid
from .functions import Context
from .streams import Stream, attempt

AUTOTUNE = -1


class Count:
    """An integer argument, which must be at least `least`. With `automatic`, `AUTOTUNE` stands for that number."""

    def __init__(self, name: str, value: TensorLike, least: int | None = None, automatic: int | None = None) -> None:
        self._name, self._least, self._automatic = name, least, automatic
        self.tensor = value if isinstance(value, Tensor) else convert_to_tensor(value, dtypes.int64, name)
        if self.tensor.dtype.numpy.kind not in "iub" or self.tensor.type.rank:
            raise TypeError(f"{name} must be one integer, but got {self.tensor.type}")

    @property
    def static(self) -> int | None:
        value = static_value(self.tensor)
        return None if value is None else int(value)

    def __call__(self, context: Context) -> int:
        value = context.values[self.tensor].item()
        if value == AUTOTUNE and self._automatic:
            return self._automatic
        if self._least is not None and value < self._least:
            raise invalid(f"{self._name} must be at least {self._least}, but is {value}")
        return int(value)


def thread_count(name: str, value: TensorLike) -> Count:
    return Count(name, value, least=1, automatic=os.cpu_count() or 1)


def padding_for(leaf: specs.TensorSpec, shape: Any, value: TensorLike) -> tuple[TensorShape, Tensor, Tensor]:
    """The static shape to which `padded_batch` pads a component, its sizes with -1 for the longest, and the padding."""
    if type(leaf) is not specs.TensorSpec:
        raise TypeError(f"padded_batch needs dense tensors, but got {leaf}")
    if isinstance(shape, Tensor) or any(isinstance(size, Tensor) for size in nest.flatten(shape)):
        sizes = convert_to_tensor(shape if isinstance(shape, Tensor) else [-1 if s is None else s for s in shape])
        static = TensorShape([None] * sizes.shape.as_list()[0])
    else:
        listed = shape.as_list() if isinstance(shape, TensorShape) else nest.flatten(shape)
        static = TensorShape([None if size is None or size == -1 else size for size in listed])
        sizes = convert_to_tensor([-1 if size is None else size for size in static.as_list()], dtypes.int64)
    if leaf.shape.ndims not in (None, static.ndims):
        raise ValueError(f"Cannot pad a tensor of shape {leaf.shape} to the shape {static}")
    try:
        padding = convert_to_tensor(zero_of(leaf.dtype) if value is None else value, leaf.dtype)
    except ValueError as error:
        raise TypeError(f"The padding must have the dtype of what it pads. {error}") from None
    if padding.type.rank:
        raise ValueError(f"The padding must be a scalar, but has shape {padding.shape}")
    return static, sizes, padding


def generated(generator: Callable[..., Any], arguments: Sequence[np.ndarray], spec: Any) -> Stream:
    """What a user's generator yields, as elements of `spec`."""
    leaves = nest.flatten(spec)

    def as_element(item: Any) -> Element:
        try:
            return tuple(map(_as_promised, leaves, specs.leaves_like(spec, item)))
        except (TypeError, ValueError, OverflowError) as error:
            raise invalid(f"The generator yielded an element that does not fit {spec}. {error}") from None

    try:
        for item in generator(*(array.copy()[()] for array in arguments)):
            yield attempt(as_element, item)
    except Exception as error:
        if isinstance(error, errors.OpError):
            raise
        raise as_op_error(error) from error


def _as_promised(leaf: specs.TensorSpec, value: Any) -> np.ndarray:
    if value is None:
        raise TypeError("It holds None")
    array = dtypes.to_bytes_array(value) if leaf.dtype is dtypes.string else np.array(value, leaf.dtype.numpy)
    if not leaf.shape.is_compatible_with(array.shape):
        raise ValueError(f"It has shape {array.shape} in the place of {leaf.shape}")
    return array
