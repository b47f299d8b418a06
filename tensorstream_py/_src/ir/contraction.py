"""Primitives that combine the elements along an axis."""

from collections.abc import Iterable

import numpy as np

from .functions import identity_of
from .layout import reshape
from .leaves import absent, build, full
from .value import Contraction, Primitive, Value

_INDEX = np.dtype(np.int64)


def reduce(function: str, x: Value, axes: Iterable[int] | None = None) -> Value:
    """Combine `x` along `axes`, by default all of them, with "add", "mul", "max", "min", "and" or "or".

    The axes vanish. An evaluator may combine the elements in any order, as long as it is the same in every run.
    """
    axes = tuple(sorted(range(x.rank) if axes is None else axes))
    shape = tuple(size for axis, size in enumerate(x.shape) if axis not in axes)
    if x.is_absent and function == "add":
        return absent(shape, x.dtype)
    if x.size == 0:
        return full(shape, identity_of(function, x.dtype), x.dtype)
    if all(x.shape[axis] == 1 for axis in axes):
        return reshape(x, shape)
    if x.primitive is Primitive.DOT and function == "add" and axes == tuple(range(len(x.attr.a_batch))):
        a_summed, b_summed, a_batch, b_batch = x.attr  # the gradient of a weight that a batch of matrices shares
        return dot(x.args[0], x.args[1], Contraction(a_batch + a_summed, b_batch + b_summed))
    if x.is_uniform and function not in ("add", "mul"):
        return Value(Primitive.CONSTANT, (), x.attr, x.dtype, shape)
    return build(Primitive.REDUCE, (x,), (function, axes), x.dtype, shape)


def arg_reduce(function: str, x: Value, axis: int) -> Value:
    """The int64 index along `axis` of the first "max" or "min" of `x`, or of the first NaN if there is one."""
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    if x.shape[axis] <= 1:
        return full(shape, 0, _INDEX)
    return build(Primitive.ARG_REDUCE, (x,), (function, axis), _INDEX, shape)


def scan(function: str, x: Value, axis: int) -> Value:
    """The running sums ("add") or products ("mul") of `x` along `axis`. Each includes its own element."""
    if x.shape[axis] <= 1 or x.is_absent:
        return x
    return build(Primitive.SCAN, (x,), (function, axis), x.dtype, x.shape)


def argsort(x: Value) -> Value:
    """The int64 indices that sort the last axis of `x` upwards. Ties keep their order, and NaN comes last."""
    return build(Primitive.ARGSORT, (x,), None, _INDEX, x.shape)


def dot(a: Value, b: Value, axes: Contraction) -> Value:
    """Sums of products over the axes that `axes` pairs up. The result has the batch axes, the rest of a, then of b."""
    a_free, b_free = axes.free_axes(a.rank, b.rank)
    shape = (*(a.shape[axis] for axis in axes.a_batch + a_free), *(b.shape[axis] for axis in b_free))
    if a.is_absent or b.is_absent:
        return absent(shape, a.dtype)
    if a.size == 0 or b.size == 0:
        return full(shape, 0, a.dtype)
    a, a_batch, a_summed = _untransposed(a, axes.a_batch, a_free, axes.a_summed)
    b, b_batch, b_summed = _untransposed(b, axes.b_batch, b_free, axes.b_summed)
    return build(Primitive.DOT, (a, b), Contraction(a_summed, b_summed, a_batch, b_batch), a.dtype, shape)


def _untransposed(
    x: Value, batch: tuple[int, ...], free: tuple[int, ...], summed: tuple[int, ...]
) -> tuple[Value, tuple[int, ...], tuple[int, ...]]:
    """Let a dot read through a transpose that keeps the free axes in order."""
    if x.primitive is not Primitive.TRANSPOSE or sorted(free, key=x.attr.__getitem__) != list(free):
        return x, batch, summed
    return x.args[0], tuple(x.attr[axis] for axis in batch), tuple(x.attr[axis] for axis in summed)
