"""Primitives that only move elements."""

import math
from collections.abc import Sequence

import numpy as np

from .generality import equal_shapes, is_often_zero, same_shape
from .indexing import gather
from .leaves import build, full, iota, uniform
from .value import Primitive, Value


def reshape(x: Value, shape: Sequence[int]) -> Value:
    """The elements of `x`, in row-major order, as an array of `shape`. Every size must be given."""
    shape = tuple(shape)
    assert math.prod(shape) == x.size, (x, shape)
    if x.primitive is Primitive.RESHAPE:
        (x,) = x.args
    if same_shape(x.shape, shape):
        return x
    if x.is_uniform:
        return uniform(x.attr, shape)
    return build(Primitive.RESHAPE, (x,), None, x.dtype, shape)


def expand(x: Value, axes: Sequence[int]) -> Value:
    """Insert axes of size one, so that they are the `axes` of the result."""
    sizes = iter(x.shape)
    return reshape(x, [1 if axis in axes else next(sizes) for axis in range(x.rank + len(axes))])


def transpose(x: Value, permutation: Sequence[int]) -> Value:
    """`x` with its axes reordered: axis i of the result is axis `permutation[i]` of `x`."""
    if x.primitive is Primitive.TRANSPOSE:
        x, permutation = x.args[0], [x.attr[axis] for axis in permutation]
    shape = tuple(x.shape[axis] for axis in permutation)
    moved = [axis for axis in permutation if x.shape[axis] != 1]
    if x.is_uniform or moved == sorted(moved):
        return reshape(x, shape)
    return build(Primitive.TRANSPOSE, (x,), tuple(permutation), x.dtype, shape)


def broadcast(x: Value, shape: Sequence[int]) -> Value:
    """Repeat `x` to fill `shape`, by NumPy's rule."""
    shape = tuple(shape)
    if equal_shapes(x.shape, shape):
        return x
    if x.is_uniform:
        return uniform(x.attr, shape)
    if x.primitive is Primitive.BROADCAST:
        (x,) = x.args
    x = reshape(x, (1,) * (len(shape) - x.rank) + x.shape)
    assert all(size in (1, target) for size, target in zip(x.shape, shape, strict=True)), (x, shape)
    return x if equal_shapes(x.shape, shape) else build(Primitive.BROADCAST, (x,), None, x.dtype, shape)


def slice_(x: Value, starts: Sequence[int], steps: Sequence[int], shape: Sequence[int]) -> Value:
    """Along each axis, `shape[i]` elements from `starts[i]` on, `steps[i]` apart."""
    steps = [step if count > 1 else 1 for step, count in zip(steps, shape)]
    shape = tuple(shape)
    if same_shape(shape, x.shape) and all(step == 1 for step in steps):
        return x
    if x.is_uniform:
        return uniform(x.attr, shape)
    if math.prod(shape) == 0:
        return full(shape, 0, x.dtype)
    if x.primitive is Primitive.SLICE:
        starts = [first + start * stride for first, stride, start in zip(*x.attr, starts)]
        return slice_(x.args[0], starts, [stride * step for stride, step in zip(x.attr[1], steps)], shape)
    if x.primitive is Primitive.CONCAT and steps[x.attr] == 1:
        return _slice_pieces(x, starts, steps, shape)
    return build(Primitive.SLICE, (x,), (tuple(starts), tuple(steps)), x.dtype, shape)


def _slice_pieces(x: Value, starts: Sequence[int], steps: Sequence[int], shape: Sequence[int]) -> Value:
    """Slice a concatenation piece by piece, so that the pieces left out are never computed."""
    axis, offset, kept = x.attr, 0, []
    for piece in x.args:
        first, end = max(0, starts[axis] - offset), min(piece.shape[axis], starts[axis] + shape[axis] - offset)
        if first < end:
            kept.append(slice_(piece, _replaced(starts, axis, first), steps, _replaced(shape, axis, end - first)))
        offset += piece.shape[axis]
    return concat(kept, axis)


def slice_axis(x: Value, axis: int, start: int, count: int, step: int = 1) -> Value:
    """`count` elements of `x` along `axis`, from `start` on and `step` apart, with the other axes whole."""
    starts, steps = _replaced([0] * x.rank, axis, start), _replaced([1] * x.rank, axis, step)
    return slice_(x, starts, steps, _replaced(x.shape, axis, count))


def concat(pieces: Sequence[Value], axis: int) -> Value:
    """`pieces` joined along `axis`. They have one dtype, and agree in all other sizes."""
    first = pieces[0]
    shape = _replaced(first.shape, axis, sum(piece.shape[axis] for piece in pieces))
    flat: list[Value] = []
    for piece in pieces:
        if piece.shape[axis]:
            flat += piece.args if piece.primitive is Primitive.CONCAT and piece.attr == axis else [piece]
    if len(flat) == 1:
        return flat[0]
    if flat and all(piece.is_uniform and piece.attr == flat[0].attr for piece in flat):
        return uniform(flat[0].attr, shape)
    return build(Primitive.CONCAT, tuple(flat), axis, first.dtype, shape)


def pad(x: Value, starts: Sequence[int], steps: Sequence[int], shape: Sequence[int], filler: Value) -> Value:
    """The array of `shape` whose `slice_` at `starts` and `steps` is `x`, with the scalar `filler` elsewhere."""

    def filled(like: Value, axis: int, count: int) -> Value:
        return broadcast(filler, _replaced(like.shape, axis, count))

    if x.size == 0:
        return broadcast(filler, shape)
    for axis, (start, step, size) in enumerate(zip(starts, steps, shape)):
        count = x.shape[axis]
        if step < 0:
            x, start, step = slice_axis(x, axis, count - 1, count, -1), start + (count - 1) * step, -step
        if is_often_zero(start) or is_often_zero(size - start - (count - 1) * step - 1):
            x = _padded_by_gathering(x, axis, start, step, size, filler)
            continue
        if step > 1 and count > 1:
            column = expand(x, [axis + 1])
            spaced = concat([column, filled(column, axis + 1, step - 1)], axis + 1)
            x = slice_axis(reshape(spaced, _replaced(x.shape, axis, count * step)), axis, 0, (count - 1) * step + 1)
        if x.shape[axis] != size:
            x = concat([filled(x, axis, start), x, filled(x, axis, size - start - x.shape[axis])], axis)
    return x


def _padded_by_gathering(x: Value, axis: int, start: int, step: int, size: int, filler: Value) -> Value:
    """Pieces of a concatenation may not be empty, so margins that often are would need a plan for each pattern."""
    places, shape = iota([size], 0, np.int64) - start, _replaced(x.shape, axis, size)
    if step > 1:
        whole, rest = (Value.apply(function, places, step) for function in ("floor_div", "mod"))
        places = whole - rest * size  # those between two elements are then below zero
    padded = gather(x, places, axis)
    if filler.is_uniform and x.dtype != object and not any(filler.attr.array.tobytes()):
        return padded
    is_inside = reshape((places >= 0) & (places < x.shape[axis]), _replaced([1] * x.rank, axis, size))
    return build(
        Primitive.MAP, (broadcast(is_inside, shape), padded, broadcast(filler, shape)), "select", x.dtype, shape
    )


def _replaced(items: Sequence[int], index: int, item: int) -> tuple[int, ...]:
    return (*items[:index], item, *items[index + 1 :])
