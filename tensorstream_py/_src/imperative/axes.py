"""The functions of `nd` that work along axes: reductions, products, reshaping, joining and picking."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..base.naming import named
from ..graph import Tensor
from ..networks.nn import activations
from ..ops.arrays import gathering, joining, shaping, tiling
from ..ops.math import elementwise as ops, products, reductions
from . import elementwise, indexing
from .creation import array
from .ndarray import NDArray, apply

__all__ = [
    *["argmax", "argmin", "log_softmax", "max", "mean", "min", "norm", "prod", "softmax", "sum"],
    *["batch_dot", "dot", "concat", "split", "stack", "one_hot", "pick", "slice_axis", "take"],
    *["broadcast_to", "cast", "expand_dims", "flatten", "reshape", "squeeze", "stop_gradient", "swapaxes", "transpose"],
    *["broadcast_like", "flip", "repeat", "reshape_like", "tile"],
]

Axes = int | Sequence[int] | None


def _axes(data: NDArray, axis: Axes) -> tuple[int, ...]:
    return tuple(range(data.ndim)) if axis in (None, (), []) else normalize_axis_tuple(axis, data.ndim)  # type: ignore[arg-type]


def _reduction(name: str, meaning: str, op: Callable[..., Tensor]) -> Callable[..., NDArray]:
    def function(data: NDArray, axis: Axes = None, keepdims: bool = False, exclude: bool = False) -> NDArray:
        axes = _axes(data, axis)
        if exclude and axis not in (None, (), []):
            axes = tuple(other for other in range(data.ndim) if other not in axes)
        return apply(_reduce, [data], op, axes, keepdims)

    doc = f"{meaning} along `axis`, by default every one, or with `exclude` along the others. A total has shape (1,)."
    return named(function, name, doc)


def _reduce(x: Tensor, op: Callable[..., Tensor], axes: tuple[int, ...], keepdims: bool) -> Tensor:
    return indexing.with_an_axis(op(x, axes, keepdims))


sum = _reduction("sum", "The sum", reductions.reduce_sum)
mean = _reduction("mean", "The mean", reductions.reduce_mean)
prod = _reduction("prod", "The product", reductions.reduce_prod)
max = _reduction("max", "The maximum", reductions.reduce_max)
min = _reduction("min", "The minimum", reductions.reduce_min)


def norm(data: NDArray, ord: int = 2, axis: Axes = None, keepdims: bool = False) -> NDArray:
    """The Euclidean norm along `axis`, by default of all elements. With `ord=1`, the sum of absolute values."""
    if ord not in (1, 2):
        raise ValueError(f"norm needs ord 1 or 2, but got {ord!r}")
    return sum(abs(data), axis, keepdims) if ord == 1 else elementwise.sqrt(sum(data**2, axis, keepdims))


def argmax(data: NDArray, axis: int | None = None, keepdims: bool = False) -> NDArray:
    """The position of the first maximum, in the dtype of `data`."""
    return apply(_position, [data], reductions.argmax, axis, keepdims)


def argmin(data: NDArray, axis: int | None = None, keepdims: bool = False) -> NDArray:
    """The position of the first minimum, in the dtype of `data`."""
    return apply(_position, [data], reductions.argmin, axis, keepdims)


def _position(x: Tensor, op: Callable[..., Tensor], axis: int | None, keepdims: bool) -> Tensor:
    found = op(shaping.reshape(x, [-1]), 0) if axis is None else op(x, axis)
    if keepdims:
        found = shaping.expand_dims(found, list(range(len(x.shape))) if axis is None else axis)
    return indexing.with_an_axis(ops.cast(found, x.dtype))


def softmax(data: NDArray, axis: int = -1, temperature: float | None = None, dtype: Any = None) -> NDArray:
    """`exp(data / temperature)`, scaled to sum to 1 along `axis`."""
    return apply(activations.softmax, [_logits(data, temperature, dtype)], axis)


def log_softmax(data: NDArray, axis: int = -1, temperature: float | None = None, dtype: Any = None) -> NDArray:
    """The logarithm of `softmax`, computed without overflow."""
    return apply(activations.log_softmax, [_logits(data, temperature, dtype)], axis)


def _logits(data: NDArray, temperature: float | None, dtype: Any) -> NDArray:
    data = data if dtype is None else data.astype(dtype)
    return data if temperature is None else data / temperature


def dot(lhs: NDArray, rhs: NDArray, transpose_a: bool = False, transpose_b: bool = False) -> NDArray:
    """The sum of products along the last axis of `lhs` and the first of `rhs`, or the other end if transposed."""
    return apply(_dot, [lhs, rhs], transpose_a, transpose_b)


def _dot(a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool) -> Tensor:
    a, a_free = _as_matrix(a, summed_first=transpose_a)
    b, b_free = _as_matrix(b, summed_first=not transpose_b)
    return _reshaped(products.matmul(a, b, transpose_a, transpose_b), a_free + b_free or [1])


def _as_matrix(x: Tensor, summed_first: bool) -> tuple[Tensor, list[int]]:
    """`x` with its free axes merged into one, and their sizes."""
    free = x.shape.as_list()
    summed = free.pop(0 if summed_first else -1)
    return _reshaped(x, [summed, math.prod(free)] if summed_first else [math.prod(free), summed]), free


def _reshaped(x: Tensor, shape: list[int]) -> Tensor:
    return x if x.shape.as_list() == shape else shaping.reshape(x, shape)


def batch_dot(lhs: NDArray, rhs: NDArray, transpose_a: bool = False, transpose_b: bool = False) -> NDArray:
    """The matrix product of each matrix in `lhs` with its counterpart in `rhs`."""
    return apply(products.matmul, [lhs, rhs], transpose_a, transpose_b)


# Reshaping


def reshape(data: NDArray, shape: Sequence[int], reverse: bool = False) -> NDArray:
    """The same as `data.reshape(shape)`."""
    return data.reshape(shape, reverse=reverse)


def reshape_like(lhs: NDArray, rhs: NDArray) -> NDArray:
    """The elements of `lhs` in the shape of `rhs`."""
    return apply(shaping.reshape, [lhs], rhs.shape)


def flatten(data: NDArray) -> NDArray:
    """Each row as a vector."""
    return data.reshape(0, -1)


def expand_dims(data: NDArray, axis: int) -> NDArray:
    """`data` with a new axis of size 1 at `axis`."""
    return apply(shaping.expand_dims, [data], axis)


def squeeze(data: NDArray, axis: Axes = None) -> NDArray:
    """`data` without its axes of size 1, or without those in `axis`. At least one axis remains."""
    squeezed = np.broadcast_to(0, data.shape).squeeze(axis).shape  # type: ignore[arg-type]
    return apply(shaping.reshape, [data], squeezed or (1,))


def transpose(data: NDArray, axes: Sequence[int] | None = None) -> NDArray:
    """`data` with its axes in the order `axes`, by default reversed."""
    return apply(shaping.transpose, [data], tuple(axes) if axes else None)


def swapaxes(data: NDArray, dim1: int, dim2: int) -> NDArray:
    """`data` with two of its axes exchanged."""
    axes = list(range(data.ndim))
    axes[dim1], axes[dim2] = axes[dim2], axes[dim1]
    return transpose(data, axes)


def broadcast_to(data: NDArray, shape: Sequence[int]) -> NDArray:
    """A 0 in `shape` keeps the size."""
    old = (1,) * (len(shape) - data.ndim) + data.shape
    return apply(shaping.broadcast_to, [data], tuple(size or kept for size, kept in zip(shape, old)))


def broadcast_like(lhs: NDArray, rhs: NDArray) -> NDArray:
    """`lhs`, repeated along its axes of size 1 until it has the shape of `rhs`."""
    return apply(shaping.broadcast_to, [lhs], rhs.shape)


def tile(data: NDArray, reps: int | Sequence[int]) -> NDArray:
    """The whole of `data`, `reps[i]` times along axis i. The shorter of its shape and `reps` starts with ones."""
    counts = tuple(np.atleast_1d(reps).tolist())
    data = data.reshape((1,) * (len(counts) - data.ndim) + data.shape)
    return apply(tiling.tile, [data], (1,) * (data.ndim - len(counts)) + counts)


def repeat(data: NDArray, repeats: int, axis: int | None = None) -> NDArray:
    """Each element `repeats` times in a row along `axis`, by default in the flattened array."""
    data, axis = (data.reshape(-1), 0) if axis is None else (data, normalize_axis_index(axis, data.ndim))
    before, size, after = data.shape[:axis], data.shape[axis], data.shape[axis + 1 :]
    copies = apply(shaping.broadcast_to, [expand_dims(data, axis + 1)], (*before, size, repeats, *after))
    return apply(shaping.reshape, [copies], (*before, size * repeats, *after))


def flip(data: NDArray, axis: int | Sequence[int]) -> NDArray:
    """`data` in the opposite order along `axis`."""
    return apply(tiling.reverse, [data], normalize_axis_tuple(axis, data.ndim))  # type: ignore[arg-type]


def cast(data: NDArray, dtype: Any) -> NDArray:
    """A copy of `data` in another dtype."""
    return data.astype(dtype)


def stop_gradient(data: NDArray) -> NDArray:
    """The values of `data`, through which no gradient flows."""
    return data.detach()


# Joining and picking


def concat(*data: NDArray, dim: int = 1) -> NDArray:
    """The arrays joined along their axis `dim`, which by default is the second."""
    return apply(_join, data, joining.concat, dim)


def stack(*data: NDArray, axis: int = 0) -> NDArray:
    """Arrays of one shape, joined along a new axis."""
    return apply(_join, data, joining.stack, axis)


def _join(*arguments: Any) -> Tensor:
    *pieces, op, axis = arguments
    return op(pieces, axis)


def slice_axis(data: NDArray, axis: int, begin: int, end: int | None) -> NDArray:
    """A copy of the part from `begin` up to `end` along `axis`."""
    earlier_axes = [slice(None)] * normalize_axis_index(axis, data.ndim)
    return data[*earlier_axes, begin:end].copy()


def split(data: NDArray, num_outputs: int, axis: int = 1, squeeze_axis: bool = False) -> NDArray | list[NDArray]:
    """A list of `num_outputs` equal pieces along `axis`, or the piece itself if there is one."""
    width, rest = divmod(data.shape[axis], num_outputs)
    if rest:
        raise ValueError(f"split cannot cut axis {axis} of shape {data.shape} into {num_outputs} equal pieces")
    pieces = [slice_axis(data, axis, number * width, (number + 1) * width) for number in range(num_outputs)]
    pieces = [squeeze(piece, axis) for piece in pieces] if squeeze_axis else pieces
    return pieces if num_outputs > 1 else pieces[0]


def take(a: NDArray, indices: NDArray, axis: int = 0, mode: str = "clip") -> NDArray:
    """The slices of `a` at `indices`. One that is out of range is taken to "clip", to "wrap" or to "raise"."""
    return apply(_gather, [a, array(_positions(indices, a.shape[axis], mode), dtype=np.int64)], axis)


def _positions(indices: NDArray, size: int, mode: str) -> np.ndarray:
    return np.arange(size).take(np.asarray(indices, np.int64), mode=mode)  # type: ignore[call-overload]


def _gather(x: Tensor, positions: Tensor, axis: int) -> Tensor:
    return gathering.gather(x, positions, axis=axis)


def pick(data: NDArray, index: NDArray, axis: int = -1, keepdims: bool = False, mode: str = "clip") -> NDArray:
    """One element from each line along `axis`. A position that is out of range is taken to "clip" or to "wrap"."""
    axis = normalize_axis_index(axis, data.ndim)
    key = list(np.indices((*data.shape[:axis], 1, *data.shape[axis + 1 :])))
    key[axis] = _positions(index, data.shape[axis], mode).reshape(key[axis].shape)
    picked = NDArray(indexing.index(data._expression, tuple(key)))
    return picked if keepdims else squeeze(picked, axis)


def one_hot(indices: NDArray, depth: int, on_value: float = 1, off_value: float = 0, dtype: Any = None) -> NDArray:
    """A new last axis of size `depth`, which has `on_value` at each index and `off_value` elsewhere."""
    is_on = np.asarray(indices, np.int64)[..., None] == np.arange(depth)
    return array(np.where(is_on, on_value, off_value), dtype=dtype)
