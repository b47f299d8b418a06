"""Inputs and constants, and the folding of primitives whose arguments are all constant."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .formulas import Varying, is_formula
from .meaning import compute
from .value import Literal, Primitive, Value

FOLDING_LIMIT = 1024  # elements; enough for the arithmetic on shapes, and no burden on a plan's memory


@dataclass(frozen=True)
class SizeTag:
    """The tag of an int64 input that holds a formula's value. No evaluator sees one."""

    size: int


def input_(dtype: Any, shape: Sequence[int], tag: Hashable) -> Value:
    """An array that is given when the program is called. Inputs of equal dtype, shape and `tag` are one value."""
    return Value(Primitive.INPUT, (), tag, np.dtype(dtype), tuple(shape))


def constant(array: np.ndarray, varying: bool = False) -> Value:
    """A constant that holds `array`, which must not change afterwards. `varying` is as in `Literal`."""
    if array.size == 0:
        return full(array.shape, 0, array.dtype)
    contents = array.reshape(()) if array.size == 1 else array
    return Value(Primitive.CONSTANT, (), Literal(contents, varying), array.dtype, array.shape)


def full(shape: Sequence[int], scalar: Any, dtype: Any) -> Value:
    """A constant of `shape` with `scalar` in every element. It stores the scalar only once."""
    if is_formula(scalar):
        size = input_(np.int64, (), SizeTag(scalar))
        number = size if dtype == np.int64 else Value(Primitive.MAP, (size,), "cast", np.dtype(dtype), ())
        return _repeated(number, tuple(shape))
    literal = Literal(np.asarray(scalar).astype(dtype), varying=isinstance(scalar, Varying))
    return uniform(literal, shape)


def _repeated(scalar: Value, shape: tuple[int, ...]) -> Value:
    if not shape:
        return scalar
    single = Value(Primitive.RESHAPE, (scalar,), None, scalar.dtype, (1,) * len(shape))
    return single if shape == single.shape else build(Primitive.BROADCAST, (single,), None, scalar.dtype, shape)


def absent(shape: Sequence[int], dtype: Any) -> Value:
    """Zeros that stand for no contribution at all, so that nothing is ever computed from them."""
    return uniform(Literal(np.zeros((), dtype), absent=True), shape)


def uniform(literal: Literal, shape: Sequence[int]) -> Value:
    return Value(Primitive.CONSTANT, (), literal, literal.array.dtype, tuple(shape))


def iota(shape: Sequence[int], axis: int, dtype: Any) -> Value:
    """An array of `shape` in which each element holds its own index along `axis`."""
    return build(Primitive.IOTA, (), axis, np.dtype(dtype), tuple(shape))


def build(primitive: Primitive, args: tuple[Value, ...], attr: Any, dtype: Any, shape: tuple[int, ...]) -> Value:
    """The value of a primitive, as a constant if it is empty, or small and known."""
    size = math.prod(shape)
    if size == 0:
        return full(shape, 0, dtype)
    value = Value(primitive, args, attr, dtype, shape)
    if not _foldable(value) or not all(arg.is_constant and _foldable(arg) for arg in args) or _has_formula(attr):
        return value
    elements = np.array(compute(value, [arg.constant for arg in args]))
    return constant(elements, varying=any(arg.attr.varying for arg in args))


def _has_formula(attr: Any) -> bool:
    return any(map(_has_formula, attr)) if isinstance(attr, tuple) else is_formula(attr)


def _foldable(value: Value) -> bool:
    """Folding work on a batch would make the program depend on the batch's size."""
    size = value.size
    return not isinstance(size, Varying) and size <= FOLDING_LIMIT
