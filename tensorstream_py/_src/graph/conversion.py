"""Turning what a script passes into tensors of the right graph."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from ..base import dtypes, nest
from .graph import Graph, get_default_graph
from .nodes import OP_TYPES, Operation, SymbolicTensorError, Tensor
from .sizes import ShapeError, known
from .tensor_shape import TensorShape

TensorLike: TypeAlias = Any

# Makers of tensors, by the type of their source: `convert(value, dtype, name)`. The ops that they need fill this in.
CONVERSIONS: dict[type, Callable[..., Tensor]] = {}
_REGISTERED: dict[type, Callable[..., Tensor]] = {}  # those of users, which hold for subclasses too


def convert_to_tensor(
    value: TensorLike, dtype: Any = None, name: str | None = None, preferred_dtype: Any = None, dtype_hint: Any = None
) -> Tensor:
    """`value` as a tensor, which must have `dtype` if that is given."""
    dtype = None if dtype is None else dtypes.as_dtype(dtype)
    if not isinstance(value, Tensor):
        preferred_dtype = preferred_dtype if dtype_hint is None else dtype_hint
        if dtype is None and preferred_dtype is not None:
            with contextlib.suppress(TypeError):
                return convert_to_tensor(value, preferred_dtype, name)
        value = _converter(value)(value, dtype, name)
    if dtype is not None and value.dtype is not dtype:
        raise ValueError(f"Expected {dtype.name}, but {value.name!r} is {value.dtype.name}; use tf.cast")
    return value


def _converter(value: Any) -> Callable[..., Tensor]:
    if isinstance(value, (list, tuple)):
        return CONVERSIONS[list] if first_tensor([value]) is not None else _as_constant
    registered = (convert for kind, convert in _REGISTERED.items() if isinstance(value, kind))
    return CONVERSIONS.get(type(value)) or next(registered, _as_constant)


def _as_constant(value: Any, dtype: dtypes.DType | None, name: str | None) -> Tensor:
    return constant(value, dtype, name=name)


def constant(
    value: Any, dtype: Any = None, shape: Any = None, name: str | None = "Const", verify_shape: bool = False
) -> Tensor:
    """A tensor that holds a copy of `value`. With `shape`, the last element repeats to fill it.

    >>> constant([1, 2], "float", [2, 2])
    <tf.Tensor 'Const:0' shape=(2, 2) dtype=float32>
    """
    if value is None:
        raise ValueError("Cannot make a tensor from None; was it the gradient of something unconnected?")
    dtype = None if dtype is None else dtypes.as_dtype(dtype)
    if isinstance(value, nest.Expandable):
        raise TypeError(f"Expected a dense tensor or values, but got {value!r}")
    if isinstance(value, TensorShape):
        if not value.is_fully_defined():
            raise ValueError(f"Cannot make a tensor from the partly unknown shape {value}; use tf.shape")
        value, dtype = value.as_list(), dtype or dtypes.int32
    try:
        array = dtypes.to_array(value, dtype)
    except SymbolicTensorError:
        raise TypeError("A constant needs values, not tensors; use tf.convert_to_tensor or tf.stack") from None
    if shape is not None:
        array = _filled(array, tuple(TensorShape(shape).as_list()), verify_shape)
    array.setflags(write=False)
    return OP_TYPES["Const"](value=array, name=name)


def _filled(array: np.ndarray, shape: tuple[int, ...], exactly: bool) -> np.ndarray:
    missing = math.prod(shape) - array.size
    if (exactly and array.shape != shape) or (missing < 0 and array.size > 1):
        error = TypeError if exactly else ValueError
        raise error(f"Cannot make a constant of shape {list(shape)} from values of shape {list(array.shape)}")
    if array.size == 1:
        return np.broadcast_to(array.reshape(()), shape)
    return np.pad(array.ravel(), (0, missing), "edge" if array.size else "constant").reshape(shape)


def static_value(tensor: TensorLike) -> np.ndarray | None:
    """The value of `tensor` if it is known without running anything."""
    if not isinstance(tensor, Tensor):
        return None if first_tensor([tensor]) is not None else np.asarray(tensor)
    if tensor.operation == "const":
        return tensor.op.attrs["value"]
    elements = tensor.type.known_elements
    return None if elements is None else np.array(elements, tensor.dtype.numpy).reshape(tensor.type.shape or ())


def get_static_value(tensor: TensorLike, partial: bool = False) -> Any:
    """The value of `tensor` if it is known without running anything, else None. What is no tensor is given back.

    With `partial`, a vector of sizes has None for those that are unknown.
    """
    if not isinstance(tensor, Tensor):
        return tensor
    if (
        tensor.operation in ("identity", "stop_gradient", "cast")
        and (value := get_static_value(tensor.inputs[0])) is not None
    ):
        return np.asarray(value).astype(tensor.dtype.numpy)[()]
    if (value := static_value(tensor)) is not None:
        return value.copy()[()]
    if not partial or tensor.type.elements is None:
        return None
    return np.array([size if known(size) else None for size in tensor.type.elements]).reshape(tensor.type.shape or ())


def register_tensor_conversion_function(
    base_type: Any, conversion_func: Callable[..., Tensor], priority: int = 100
) -> None:
    """Let ops take instances of `base_type`, as `conversion_func(value, dtype=, name=, as_ref=)` makes them tensors."""
    for kind in base_type if isinstance(base_type, tuple) else [base_type]:
        _REGISTERED[kind] = lambda value, dtype, name: conversion_func(value, dtype=dtype, name=name, as_ref=False)


def first_tensor(values: Iterable[Any]) -> Any:
    """The first thing that belongs to a graph among `values` and the lists within them."""
    for value in values:
        if isinstance(value, (list, tuple)):
            value = first_tensor(value)
        if isinstance(value, (Tensor, Operation, nest.Expandable)) or type(value) in CONVERSIONS:
            return value
    return None


def graph_of(values: Iterable[Any]) -> Graph:
    member = first_tensor(values)
    return get_default_graph() if member is None else member.graph


@contextlib.contextmanager
def name_scope(name: str | None, default_name: str | None = None, values: Iterable[Any] | None = None) -> Iterator[str]:
    """Build under a prefix, in the graph of `values`. Passing what this yields as `name=` names an op after it."""
    with (
        graph_of(values or ()).as_default() as graph,
        graph.name_scope(default_name if name is None else name) as scope,
    ):
        try:
            yield scope
        except ShapeError as reason:  # from a function that checks its arguments before it builds any op
            raise ValueError(f"{scope[:-1]!r} {reason}.") from None
