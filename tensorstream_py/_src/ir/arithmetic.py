"""Elementwise primitives. The simplifications here never regroup a sum or a product."""

import itertools
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from .functions import FUNCTIONS
from .generality import equal_shapes
from .layout import broadcast, concat, slice_axis
from .leaves import absent, build, full, uniform
from .meaning import compute
from .value import Literal, Primitive, Shape, Value

_BOOL = np.dtype(bool)


def apply(function: str, *operands: Any) -> Value:
    """Apply one of `FUNCTIONS` to values and Python numbers, which broadcast against each other."""
    dtype = next(operand.dtype for operand in operands if isinstance(operand, Value))
    return _map(function, _as_values(operands, dtype), _BOOL if FUNCTIONS[function].gives_bool else dtype)


Value.apply = staticmethod(apply)


def select(condition: Value, if_true: Any, if_false: Any) -> Value:
    """`if_true` where the bool `condition` holds, else `if_false`. All three broadcast, and one may be a number."""
    dtype = (if_true if isinstance(if_true, Value) else if_false).dtype
    return _map("select", [condition, *_as_values((if_true, if_false), dtype)], dtype)


def cast(x: Value, dtype: Any) -> Value:
    """`x` converted to `dtype`. The result is unspecified for a float that an integer `dtype` cannot hold."""
    return x if x.dtype == dtype else _map("cast", [x], np.dtype(dtype))


def _as_values(operands: Sequence[Any], dtype: np.dtype[Any]) -> list[Value]:
    return [operand if isinstance(operand, Value) else full((), operand, dtype) for operand in operands]


def joint_shape(shapes: Sequence[Shape]) -> Shape:
    joint = shapes[0]
    for shape in shapes[1:]:
        if shape and not equal_shapes(shape, joint):
            pairs = itertools.zip_longest(reversed(joint), reversed(shape), fillvalue=1)
            joint = tuple(b if a == 1 else a for a, b in pairs)[::-1]
    return joint


def _map(function: str, operands: Sequence[Value], dtype: np.dtype[Any]) -> Value:
    shape = joint_shape([operand.shape for operand in operands])
    args = tuple(broadcast(operand, shape) for operand in operands)
    if 0 in shape:
        return full(shape, 0, dtype)
    if (simpler := _simplified(function, args, dtype)) is not None:
        return simpler
    if all(arg.is_uniform for arg in args):
        scalar = compute(Value(Primitive.MAP, args, function, dtype, shape), [arg.attr.array for arg in args])
        return uniform(Literal(scalar, any(arg.attr.varying for arg in args)), shape)
    if all(arg.is_uniform or arg.primitive is Primitive.BROADCAST for arg in args):
        sources = [uniform(arg.attr, ()) if arg.is_uniform else arg.args[0] for arg in args]
        if not equal_shapes(joint_shape([source.shape for source in sources]), shape):
            return broadcast(_map(function, sources, dtype), shape)
    return build(Primitive.MAP, args, function, dtype, shape)


def _holds(x: Value, number: float) -> bool:
    """Whether every element of `x` is `number`, in this run and in all others."""
    return x.is_uniform and not x.attr.varying and bool(x.attr.array == number)


def _simplified(function: str, args: tuple[Value, ...], dtype: np.dtype[Any]) -> Value | None:
    x, y = args[0], args[-1]
    match function:
        case "neg" | "cast" | "mul" | "div" if x.is_absent:
            return absent(x.shape, dtype)
        case "neg" | "not" if x.is_map(function):
            return x.args[0]
        case "add" | "sub" if y.is_absent:
            return x
        case "add" | "sub" if x.is_absent:
            return y if function == "add" else -y
        case "add" if y.is_map("neg"):
            return x - y.args[0]
        case "add" if x.is_map("neg"):
            return y - x.args[0]
        case "add" if _has_gaps(x) and _has_gaps(y) and x.attr == y.attr:
            return _add_pieces(x, y)
        case "mul" if y.is_absent or _holds(x, 1):
            return y
        case "mul" | "div" | "pow" if _holds(y, 1):
            return x
        case "mul" if _holds(x, -1):
            return -y
        case "mul" if _holds(y, -1):
            return -x
        case "pow" if _holds(y, 0):
            return full(x.shape, 1, dtype)
        case "pow" if _holds(y, 2):
            return x * x
        case "pow" if _holds(y, 3):
            return (x * x) * x
        case "pow" if _holds(y, 4):
            return (x * x) * (x * x)
        case "and" if x is y or _holds(y, True) or _holds(x, False):
            return x
        case "and" if _holds(x, True) or _holds(y, False):
            return y
        case "or" if x is y or _holds(y, False) or _holds(x, True):
            return x
        case "or" if _holds(x, False) or _holds(y, True):
            return y
        case "select":
            return _simplified_select(*args)
    return None


def _simplified_select(condition: Value, if_true: Value, if_false: Value) -> Value | None:
    if if_true is if_false or _holds(condition, False):
        return if_false
    if _holds(condition, True):
        return if_true
    if condition.is_map("not"):
        return select(condition.args[0], if_false, if_true)
    if if_true.is_map("select") and if_true.args[0] is condition:
        return select(condition, if_true.args[1], if_false)
    return None


def _has_gaps(x: Value) -> bool:
    return x.primitive is Primitive.CONCAT and any(piece.is_absent for piece in x.args)


def _add_pieces(x: Value, y: Value) -> Value:
    """Add the gradients of two slices so that what neither of them touched stays absent."""
    axis, sums = x.attr, []
    left, right = deque(x.args), deque(y.args)
    while left:
        count = min(left[0].shape[axis], right[0].shape[axis])
        sums.append(_take(left, axis, count) + _take(right, axis, count))
    return concat(sums, axis)


def _take(pieces: deque[Value], axis: int, count: int) -> Value:
    """Remove and return the start of the first piece."""
    piece = pieces.popleft()
    if piece.shape[axis] == count:
        return piece
    pieces.appendleft(slice_axis(piece, axis, count, piece.shape[axis] - count))
    return slice_axis(piece, axis, 0, count)
