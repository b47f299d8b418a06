"""Statements for `DOT`: one `matmul`, on the operands as they lie in memory wherever BLAS can read them so."""

import math
from collections.abc import Sequence

import numpy as np

from tensorstream_py.ir import Contraction, magnitude

from . import elementwise
from .listing import Listing
from .views import Result, View, length_of


def dot(listing: Listing, a: View, b: View, axes: Contraction, result: Result) -> View:
    """The product, which for float16 is still in float32."""
    if a.dtype == np.float16:
        a, b = listing.cast(a, np.dtype(np.float32)), listing.cast(b, np.dtype(np.float32))
    a_free, b_free = axes.free_axes(len(a.shape), len(b.shape))
    batch = range(len(axes.a_batch))
    a_places = {axis: len(batch) + index for index, axis in enumerate(a_free)}
    b_places = {axis: len(batch) + len(a_free) + index for index, axis in enumerate(b_free)}

    # Axes may be merged in any order, so take the one that spares the larger operand a copy.
    larger, summed = (a, axes.a_summed) if magnitude(a.size) >= magnitude(b.size) else (b, axes.b_summed)
    pairs = [summed.index(axis) for axis in larger.in_memory_order(summed)]
    a_kept, b_kept = a.in_memory_order(a_free), b.in_memory_order(b_free)
    left = _matrices(listing, a, axes.a_batch, a_kept, [axes.a_summed[pair] for pair in pairs])
    right = _matrices(listing, b, axes.b_batch, b_kept, [axes.b_summed[pair] for pair in pairs])
    rows, columns = [a_places[axis] for axis in a_kept], [b_places[axis] for axis in b_kept]
    if result.innermost in rows:
        left, right, rows, columns = right, left, columns, rows

    out = listing.empty(result.shape, a.dtype, [*batch, *rows, *columns])
    product = out.grouped(*([axis] for axis in batch), rows, columns)
    assert product
    right = right.transposed([*batch, len(batch) + 1, len(batch)])
    if left.shape[-1] == 1 and a.dtype.kind != "b":  # nothing to sum, and `matmul` would not use BLAS
        elementwise.apply(listing, "mul", [left.broadcast(product.shape), right.broadcast(product.shape)], product)
    else:
        listing.call(np.matmul, left, right, product)
    return out


def _matrices(listing: Listing, x: View, batch: Sequence[int], free: list[int], summed: list[int]) -> View:
    """`x` as [*batch, free, summed]."""
    groups = [*([axis] for axis in batch), free, summed]
    matrices = x.grouped(*groups)
    if matrices is None or not _suits_blas(matrices):
        inner = x.in_memory_order(free + summed)[-1]
        order = [*batch, *summed, *free] if inner in free else [*batch, *free, *summed]
        matrices = listing.rearranged(x, order).grouped(*groups)
    assert matrices
    return matrices


def _suits_blas(matrices: View) -> bool:
    steps = [(stride, size) for stride, size in zip(matrices.strides[-2:], matrices.shape[-2:]) if size > 1]
    steps.sort(key=lambda step: length_of(step[0]))
    if len(steps) < 2:
        return all(stride > 0 for stride, _ in steps)
    return steps[0][0] == matrices.dtype.itemsize and steps[1][0] >= math.prod(steps[0])
