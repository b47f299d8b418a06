"""Statements for `WINDOWS`, which is a strided view of the padded images, and for its adjoint."""

import numpy as np

from tensorstream_py._src.ir.meaning import taps
from tensorstream_py.ir import Window, derived, is_formula

from . import elementwise
from .listing import Listing
from .views import Result, View, plain


def windows(listing: Listing, images: View, window: Window, outside: float, result: Result) -> View:
    strides, dilations, before = (list(map(plain, pair)) for pair in window)
    counts, sizes, image_size = result.shape[1:3], result.shape[3:5], images.shape[1:3]
    spans = [(n - 1) * stride + (k - 1) * gap + 1 for n, k, stride, gap in zip(counts, sizes, strides, dilations)]
    low = [derived(max, 0, margin) for margin in before]
    high = [derived(max, 0, span - margin - size) for span, margin, size in zip(spans, before, image_size)]

    innermost = 0 if result.innermost == 0 else None
    order = Result(images.shape, images.dtype, innermost).order(None if images.repeats else images.in_memory_order())
    if any(is_formula(margin) or margin for margin in low + high):
        shape = (images.shape[0], *map(sum, zip(low, image_size, high)), images.shape[3])
        padded = listing.empty(shape, images.dtype, order)
        listing.assign(padded, np.asarray(outside).astype(images.dtype))
        inside = [slice(start, start + size) for start, size in zip(low, image_size)]
        listing.assign(padded.indexed([slice(None), *inside]), images)
    else:
        padded = images if order == images.in_memory_order() else listing.rearranged(images, order)

    image, down, right, channel = padded.strides
    steps = [down * strides[0], right * strides[1], down * dilations[0], right * dilations[1]]
    shift = (low[0] - before[0]) * down + (low[1] - before[1]) * right
    return padded.restrided(result.shape, [image, *steps, channel], shift)


def overlap_add(listing: Listing, patches: View, window: Window, result: Result) -> View:
    one_tap = patches.transposed([0, 1, 2, 5])
    out = listing.empty(result.shape, result.dtype, result.order(one_tap.in_memory_order()))
    listing.assign(out, np.zeros((), result.dtype))
    patches, window = _with_fewest_taps(patches, window)
    for tap, pixels in taps(window, result.shape, patches.shape):
        source = patches.indexed(tap)
        if source.size:
            target = out.indexed(pixels)
            elementwise.apply(listing, "add", [target, source], target)
    return out


def _with_fewest_taps(patches: View, window: Window) -> tuple[View, Window]:
    """Each tap costs a call. Along an axis, windows and taps may change places if strides and dilations do."""
    order, strides, dilations = list(range(6)), list(window.strides), list(window.dilations)
    for axis in range(2):
        count, tap_count = patches.shape[1 + axis], patches.shape[3 + axis]
        if not is_formula(count) and (is_formula(tap_count) or count < tap_count):
            order[1 + axis], order[3 + axis] = 3 + axis, 1 + axis
            strides[axis], dilations[axis] = dilations[axis], strides[axis]
    return patches.transposed(order), Window(tuple(strides), tuple(dilations), window.before)
