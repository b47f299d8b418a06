"""The maximum and the mean of each window, and the ops that their derivatives are made of. Padding never counts."""

import math
from typing import Any

import numpy as np

from ... import ir
from ...graph import Linearity, OpType, Site, TensorType
from .._shared import ALL, FLOATS, NUMBERS
from .windows import Sliding, batch_axis

Sizes = tuple[int, ...]
_TAPS = (3, 4)  # the axes within a window


def _pooled_type(images: TensorType, *others: TensorType, ksize: Sizes, **attrs: Any) -> TensorType:
    sliding, shape = Sliding(**attrs), images.with_rank(4, "an input")
    channels = sliding.channels_last(shape)[3]
    return TensorType(images.dtype, sliding.result_shape(shape, sliding.spatial(ksize), channels))


def _unpooled_type(images: TensorType, grad: TensorType, **attrs: Any) -> TensorType:
    return TensorType(grad.dtype, images.with_rank(4, "an input"))


def _pooling(name: str, infer: Any, lower: Any, kinds: str = FLOATS, **options: Any) -> OpType:
    """`lower(sliding, taps, *values)`"""

    def lower_op(site: Site, *values: ir.Value, ksize: Sizes, **attrs: Any) -> ir.Value:
        sliding = Sliding(**attrs)
        return lower(sliding, sliding.spatial(ksize), *values)

    return OpType(name, infer, lower_op, alike=ALL, kinds=kinds, keeps_axis=batch_axis, **options)


def _candidates(sliding: Sliding, taps: Sizes, images: ir.Value) -> ir.Value:
    return sliding.windows(images, taps, ir.identity_of("max", images.dtype).item())


def _is_winner(sliding: Sliding, taps: Sizes, images: ir.Value) -> ir.Value:
    """Marks the first maximum in each window."""
    windows = _candidates(sliding, taps, images)
    flat = ir.reshape(windows, (*windows.shape[:3], math.prod(taps), windows.shape[5]))
    winners = ir.expand(ir.arg_reduce("max", flat, 3), [3])
    return ir.reshape(ir.apply("eq", ir.iota(flat.shape, 3, winners.dtype), winners), windows.shape)


def _max_pool(sliding: Sliding, taps: Sizes, images: ir.Value) -> ir.Value:
    return sliding.written(ir.reduce("max", _candidates(sliding, taps, images), _TAPS))


def _give_to_winners(sliding: Sliding, taps: Sizes, images: ir.Value, grad: ir.Value) -> ir.Value:
    windows = ir.select(_is_winner(sliding, taps, images), ir.expand(sliding.read(grad), _TAPS), 0)
    return sliding.overlap_add(windows, images.shape)


def _take_from_winners(sliding: Sliding, taps: Sizes, images: ir.Value, grad: ir.Value) -> ir.Value:
    windows = ir.select(_is_winner(sliding, taps, images), sliding.windows(grad, taps), 0)
    return sliding.written(ir.reduce("add", windows, _TAPS))


MAX_POOL = _pooling("MaxPool", _pooled_type, _max_pool, NUMBERS)
MAX_POOL_GRAD = _pooling("MaxPoolGrad", _unpooled_type, _give_to_winners)
MAX_POOL_GRAD_GRAD = _pooling("MaxPoolGradGrad", _pooled_type, _take_from_winners)


def _pixels_per_window(sliding: Sliding, taps: Sizes, images: ir.Value) -> ir.Value:
    """[rows of windows, columns of windows, 1]"""
    window, counts = sliding.window(images.shape, taps), sliding.spatial(sliding.result_shape(images.shape, taps, 1))
    geometry = list(zip(sliding.spatial(images.shape), counts, taps, window.strides, window.before))
    if any(ir.is_formula(size) for size, *_ in geometry):
        if sliding.padding == "VALID":
            return ir.full((), math.prod(taps), images.dtype)
        ones = ir.full((1, *sliding.spatial(images.shape), 1), 1, images.dtype)
        return ir.reshape(ir.reduce("add", ir.windows(ones, window, counts, taps), _TAPS), (*counts, 1))
    sides = []
    for size, count, length, stride, before in geometry:
        starts = np.arange(count) * stride - before
        sides.append(np.minimum(starts + length, size) - np.maximum(starts, 0))
    pixels = np.outer(*sides).astype(images.dtype)[..., None]
    return ir.full((), math.prod(taps), images.dtype) if (pixels == math.prod(taps)).all() else ir.constant(pixels)


def _avg_pool(sliding: Sliding, taps: Sizes, images: ir.Value) -> ir.Value:
    totals = ir.reduce("add", sliding.windows(images, taps), _TAPS)
    return sliding.written(totals / _pixels_per_window(sliding, taps, images))


def _share_out(sliding: Sliding, taps: Sizes, images: ir.Value, grad: ir.Value) -> ir.Value:
    shares = sliding.read(grad) / _pixels_per_window(sliding, taps, images)
    windows = ir.broadcast(ir.expand(shares, _TAPS), (*shares.shape[:3], *taps, shares.shape[3]))
    return sliding.overlap_add(windows, images.shape)


AVG_POOL = _pooling("AvgPool", _pooled_type, _avg_pool, linear=Linearity.JOINT)
AVG_POOL_GRAD = _pooling("AvgPoolGrad", _unpooled_type, _share_out, shape_only=[0], linear=Linearity.JOINT)
