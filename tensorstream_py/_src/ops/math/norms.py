"""Norms, clipping, and other summaries of many elements. Each keeps finite derivatives where the input is zero."""

import math
from collections.abc import Sequence
from typing import Any

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...graph.conversion import first_tensor
from .._shared import either, zero_of
from ..arrays.gathering import IndexedSlices
from ..arrays.shaping import expand_dims, reshape, size, squeeze, transpose
from ..core.basics import identity, stop_gradient
from ..linalg.factorizations import svd
from ..nn.statistics import widened
from .complex_parts import imag, real
from .elementwise import abs, add, add_n, cast, exp, log, maximum, minimum, multiply, rsqrt, sqrt, square
from .logic import equal, is_finite, not_equal, select
from .reductions import reduce_max, reduce_mean, reduce_sum


def _root(total: Tensor, degree: float = 2, name: str | None = None) -> Tensor:
    """The root of a sum of powers. At zero its slope would be infinite, and is taken as zero."""
    is_zero = equal(total, 0)
    positive = select(is_zero, 1, total)
    return select(is_zero, 0, sqrt(positive) if degree == 2 else positive ** (1 / degree), name)


def norm(
    tensor: TensorLike,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The norm of all elements as one vector, of the vectors along one axis, or of the matrices in a pair of axes."""
    keep = bool(either("keepdims", keepdims, "keep_dims", keep_dims))
    axes = None if axis is None else list(axis) if isinstance(axis, (list, tuple)) else [axis]
    of_matrices = axes is not None and len(axes) == 2
    _check_norm(ord, axes, of_matrices)
    with name_scope(name, "norm", [tensor]):
        tensor = convert_to_tensor(tensor)
        x = widened(tensor)
        if axes and of_matrices and ord == 2:
            result = _spectral_norm(x, axes)
        elif ord in ("euclidean", "fro", 2):
            squares = square(real(x)) + square(imag(x)) if x.dtype.is_complex else square(x)
            result = _root(reduce_sum(squares, axes, keepdims=True))
        elif axes and of_matrices:
            summed, greatest = axes if ord == 1 else axes[::-1]
            result = reduce_max(reduce_sum(abs(x), summed, keepdims=True), greatest, keepdims=True)
        elif ord in (1, math.inf):
            result = (reduce_sum if ord == 1 else reduce_max)(abs(x), axes, keepdims=True)
        else:
            magnitudes = x if ord % 2 == 0 and not x.dtype.is_complex else abs(x)  # an even power is smooth at zero
            result = _root(reduce_sum(magnitudes**ord, axes, keepdims=True), ord)
        result = cast(result, tensor.dtype)
        return result if keep else reshape(result, [], "Squeeze") if axes is None else squeeze(result, axes)


def _spectral_norm(x: Tensor, axes: list[int]) -> Tensor:
    """The greatest singular value, with axes of size one in the place of `axes`."""
    pair = [axis % len(x.shape) for axis in axes]
    matrices = transpose(x, [axis for axis in range(len(x.shape)) if axis not in pair] + pair)
    return expand_dims(svd(matrices, compute_uv=False)[..., 0], sorted(pair))


def _check_norm(ord: Any, axes: list[int] | None, of_matrices: bool) -> None:
    if axes is not None and (len(axes) not in (1, 2) or len(set(axes)) < len(axes)):
        raise ValueError(f"norm needs one axis or two different ones, but got {axes}")
    if of_matrices and ord not in ("euclidean", "fro", 1, 2, math.inf):
        raise ValueError(f"A matrix norm needs an ord of 'euclidean', 'fro', 1, 2 or inf, but got {ord!r}")
    if not of_matrices and ord != "euclidean" and (isinstance(ord, str) or not ord > 0):
        raise ValueError(f"A vector norm needs an ord that is 'euclidean' or positive, but got {ord!r}")


def l2_normalize(
    x: TensorLike, axis: TensorLike = None, epsilon: float = 1e-12, name: str | None = None, dim: TensorLike = None
) -> Tensor:
    """`x` over its length along `axis`, or over `sqrt(epsilon)` where that is more."""
    with name_scope(name, "l2_normalize", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        if x.dtype is dtypes.float16:
            return cast(l2_normalize(widened(x), axis, epsilon, dim=dim), x.dtype, scope)
        total = reduce_sum(square(x), either("axis", axis, "dim", dim), keepdims=True)
        return multiply(x, rsqrt(maximum(total, epsilon)), scope)


def _dense_part(t: TensorLike) -> Tensor:
    return convert_to_tensor(t.values if isinstance(t, IndexedSlices) else t)


def _like(t: TensorLike, values: Tensor) -> Any:
    """`values` in the place of the dense part of `t`."""
    return IndexedSlices(values, t.indices, t.dense_shape) if isinstance(t, IndexedSlices) else values


def clip_by_value(
    t: TensorLike, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> Any:
    """`t`, brought inside the bounds. An element on a bound counts as inside, and keeps its gradient."""
    with name_scope(name, "clip_by_value", [t, clip_value_min, clip_value_max]) as scope:
        values = _dense_part(t)
        clipped = maximum(minimum(values, clip_value_max), clip_value_min, scope)
        if not clipped.shape.is_compatible_with(values.shape):
            raise ValueError(f"clip_by_value needs bounds that broadcast to {values.shape}, but got {clipped.shape}")
        return _like(t, clipped)


def clip_by_norm(t: TensorLike, clip_norm: TensorLike, axes: TensorLike = None, name: str | None = None) -> Any:
    """`t`, scaled down where its length along `axes` exceeds `clip_norm`."""
    with name_scope(name, "clip_by_norm", [t, clip_norm]) as scope:
        values = _dense_part(t)
        if values.dtype is dtypes.float16:
            return _like(
                t, cast(clip_by_norm(widened(values), cast(clip_norm, dtypes.float32), axes), values.dtype, scope)
            )
        length = _root(reduce_sum(square(values), axes, keepdims=True))
        return _like(t, identity(values * clip_norm / maximum(length, clip_norm), scope))


def clip_by_average_norm(t: TensorLike, clip_norm: TensorLike, name: str | None = None) -> Tensor:
    """`t`, scaled down if its length over its number of elements exceeds `clip_norm`."""
    with name_scope(name, "clip_by_average_norm", [t, clip_norm]) as scope:
        t = convert_to_tensor(t)
        return clip_by_norm(t, cast(size(t), t.dtype) * clip_norm, name=scope)


def _wide_global_norm(t_list: Sequence[TensorLike], name: str | None) -> tuple[Tensor, dtypes.DType]:
    """The global norm in a dtype that holds it, and the dtype of the tensors."""
    if isinstance(t_list, str) or not isinstance(t_list, Sequence):
        raise TypeError(f"Expected a list of tensors, but got {t_list!r}")
    with name_scope(name, "global_norm", t_list):
        parts = [_dense_part(t) for t in t_list if t is not None]
        length = _root(add_n([reduce_sum(square(widened(x))) for x in parts] or [0.0]), name="global_norm")
        return length, dtypes.float16 if parts and all(x.dtype is dtypes.float16 for x in parts) else length.dtype


def global_norm(t_list: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """The length of all the tensors as one vector. Entries that are None are left out."""
    return cast(*_wide_global_norm(t_list, name))


def clip_by_global_norm(
    t_list: Sequence[TensorLike], clip_norm: TensorLike, use_norm: TensorLike = None, name: str | None = None
) -> tuple[list[Any], Tensor]:
    """The tensors, all scaled by one factor so that their global norm is at most `clip_norm`; and that norm before.

    If the norm is infinite or NaN, every element is NaN.
    """
    length, dtype = _wide_global_norm(t_list, name) if use_norm is None else (use_norm, None)
    with name_scope(name, "clip_by_global_norm", t_list):
        given = widened(convert_to_tensor(length, preferred_dtype=getattr(first_tensor(t_list), "dtype", None)))
        limit = widened(clip_norm) if isinstance(clip_norm, Tensor) else clip_norm
        scale = limit / maximum(given, limit) + (given - given)  # the last term is NaN for an infinite norm

        def scaled(t: TensorLike) -> Any:
            values = _dense_part(t)
            return _like(t, cast(widened(values) * scale, values.dtype))

        return [None if t is None else scaled(t) for t in t_list], length if dtype is None else cast(length, dtype)


def reduce_logsumexp(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """`log(reduce_sum(exp(input_tensor)))`, without overflow."""
    axis = either("axis", axis, "reduction_indices", reduction_indices)
    keep = either("keepdims", keepdims, "keep_dims", keep_dims)
    with name_scope(name, "ReduceLogSumExp", [input_tensor]) as scope:
        x = convert_to_tensor(input_tensor)
        greatest = reduce_max(stop_gradient(x), axis, keepdims=True)
        shift = select(is_finite(greatest), greatest, 0)
        result = cast(log(reduce_sum(exp(widened(x - shift)), axis, keep)), x.dtype)
        return add(result, reduce_sum(shift, axis, keep), scope)  # a sum of one term, which only drops the axes


def reduce_variance(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean squared distance from the mean."""
    with name_scope(name, "reduce_variance", [input_tensor]):
        x = convert_to_tensor(input_tensor)
        if not x.dtype.is_floating:
            raise TypeError(f"reduce_variance needs floats, but got {x.dtype.name}")
        wide = widened(x)
        return cast(reduce_mean(square(wide - reduce_mean(wide, axis, keepdims=True)), axis, keepdims), x.dtype)


def reduce_std(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The square root of `reduce_variance` along `axis`, by default along every axis."""
    with name_scope(name, "reduce_std", [input_tensor]) as scope:
        x = convert_to_tensor(input_tensor)
        if x.dtype is dtypes.float16:
            return cast(reduce_std(widened(x), axis, keepdims), x.dtype, scope)
        return _root(reduce_variance(x, axis, keepdims), name=scope)


def count_nonzero(
    input_tensor: TensorLike = None,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
    input: TensorLike = None,
) -> Tensor:
    """How many elements are not zero, False or the empty string."""
    given = either("input", input, "input_tensor", input_tensor)
    with name_scope(name, "count_nonzero", [given]):
        x = convert_to_tensor(given)
        flags = cast(not_equal(x, zero_of(x.dtype)), dtypes.int64)
        return cast(reduce_sum(flags, axis, keepdims, None, reduction_indices, keep_dims), dtype)
