"""Statements for the primitives that combine elements along axes."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorstream_py.ir import FUNCTIONS, is_formula, magnitude

from . import elementwise, routines
from .listing import Listing
from .views import Result, View

_FLOAT64 = np.dtype(np.float64)

# How many numbers may be summed in their own precision. Along memory, BLAS spreads a sum over many vector lanes;
# across it, each number is added to the one total.
_MOST_ALONG_MEMORY, _MOST_ACROSS_MEMORY = 1024, 128
_SHORT = 16  # NumPy's loops are slow over fewer elements than this
_MANY_RESULTS = 512  # enough to be worth a call for each slice of a short axis


def reduce(listing: Listing, function: str, x: View, axes: Sequence[int], result: Result) -> View:
    """The reduction, in a wider type than `x` has where accuracy needs one."""
    for axis in axes:
        if x.strides[axis] < 0:  # NumPy 2.0 skips an element when it reduces backwards into an `out`
            x = x.along(axis, slice(None, None, -1))
    kept = [axis for axis in x.axes if axis not in axes]
    outer, combined = x.in_memory_order(kept), x.in_memory_order(axes)
    order = [kept.index(axis) for axis in outer]
    count = math.prod(x.shape[axis] for axis in axes)
    rounds = x.dtype.kind == "f" and function in ("add", "mul")
    short_sum = function == "add" and x.dtype != np.float16

    if rounds and short_sum and (matrix := x.grouped(outer, combined)) and _is_summed_by_blas(matrix):
        out = listing.empty(result.shape, x.dtype, order)
        ones = listing.constant(np.ones(_MOST_ALONG_MEMORY, x.dtype)).along(0, slice(count))
        listing.emit("{}.dot({}, {})", matrix, ones, out.grouped(order))
        return out

    dtype = _FLOAT64 if rounds and not (short_sum and count <= _MOST_ACROSS_MEMORY) else x.dtype
    out = listing.empty(result.shape, dtype, order)
    if dtype == x.dtype and not is_formula(count) and 1 < count < _SHORT and magnitude(out.size) >= _MANY_RESULTS:
        _fold_slices(listing, function, x.transposed(combined + kept), len(axes), out)
        return out
    innermost = x.in_memory_order()[-1]
    is_narrow = innermost in kept and magnitude(x.shape[innermost]) < _SHORT
    if is_narrow and magnitude(count) >= _MANY_RESULTS and not x.repeats:
        x = listing.copy(x, outer + combined, dtype)
    listing.emit("{}.reduce({}, {}, {}, {})", FUNCTIONS[function].numpy, x, tuple(axes), dtype, out)
    return out


def _is_summed_by_blas(matrix: View) -> bool:
    if matrix.is_c_contiguous:
        return 1 < matrix.shape[1] <= _MOST_ALONG_MEMORY
    return matrix.transposed([1, 0]).is_c_contiguous and matrix.shape[1] <= _MOST_ACROSS_MEMORY


def _fold_slices(listing: Listing, function: str, x: View, rank: int, out: View) -> None:
    """Combine the first `rank` axes of `x` by an elementwise call for each position along them."""
    total, *others = map(x.indexed, itertools.product(*map(range, x.shape[:rank])))
    for other in others:
        elementwise.apply(listing, function, [total, other], out)
        total = out


def arg_reduce(listing: Listing, function: str, x: View, axis: int, result: Result) -> View:
    kept = [other for other in x.axes if other != axis]
    length = magnitude(x.shape[axis])
    if length < _SHORT and magnitude(math.prod(result.shape)) >= _MANY_RESULTS * length and x.shape[axis] < _SHORT:
        out = listing.empty(result.shape, result.dtype, x.transposed(kept).in_memory_order())
        listing.call(routines.first_extreme, FUNCTIONS[function].numpy, x.transposed([axis, *kept]), out)
    else:
        out = listing.empty(result.shape, result.dtype)
        listing.emit("{}.argmax({}, {})" if function == "max" else "{}.argmin({}, {})", x, axis, out)
    return out


def scan(listing: Listing, function: str, x: View, axis: int) -> View:
    dtype = accumulator(x.dtype)
    out = listing.empty(x.shape, dtype, x.in_memory_order())
    listing.emit("{}.accumulate({}, {}, {}, {})", FUNCTIONS[function].numpy, x, axis, dtype, out)
    return out


def accumulator(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which long sums and products of `dtype` are kept."""
    return _FLOAT64 if dtype.kind == "f" else dtype
