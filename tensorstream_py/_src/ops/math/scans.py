"""Running sums and products, and the derivatives of products, which never divide by a factor."""

from typing import Any

from ... import ir
from ...graph import Linearity, OpType, Site, Tensor, TensorLike, TensorType
from ...graph.sizes import merge_shapes, normalize_axes, normalize_axis, replaced
from .._shared import FIRST, FLOATS, NUMBERS
from ..arrays.permutations import axes_first, inverse_permutation
from ..arrays.shaping import reshape, shape, size, transpose
from ..arrays.tiling import checked_axes, flipped, unless_listed
from ..arrays.transposing import as_matrix
from .reductions import reduce_prod


def cumsum(
    x: TensorLike, axis: TensorLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Each element plus those before it along `axis`: after it if `reverse`, and without itself if `exclusive`."""
    return CUMSUM(x, axis, exclusive=bool(exclusive), reverse=bool(reverse), name=name)


def cumprod(
    x: TensorLike, axis: TensorLike = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Each element times those before it along `axis`: after it if `reverse`, and without itself if `exclusive`."""
    return CUMPROD(x, axis, exclusive=bool(exclusive), reverse=bool(reverse), name=name)


def _scan_type(x: TensorType, axis: TensorType, **options: bool) -> TensorType:
    axis.with_rank(0, "an axis")
    checked_axes(x, axis)
    return TensorType(x.dtype, x.shape)


def _delayed(x: ir.Value, axis: int, places: int, filler: ir.Value) -> ir.Value:
    """`x` moved up along `axis`, with the scalar `filler` moving in."""
    places = min(places, x.shape[axis])
    head = ir.broadcast(filler, replaced(x.shape, axis, places))
    return ir.concat([head, ir.slice_axis(x, axis, 0, x.shape[axis] - places)], axis)


def _scan(name: str, function: str, **options: Any) -> OpType:
    def lower(site: Site, x: ir.Value, axis: tuple[int], *, exclusive: bool, reverse: bool) -> ir.Value:
        along = normalize_axis(axis[0], x.rank)
        x = flipped(x, along) if reverse else x
        if exclusive:
            x = _delayed(x, along, 1, ir.full((), ir.identity_of(function, x.dtype), x.dtype))
        x = ir.scan(function, x, along)
        return flipped(x, along) if reverse else x

    return OpType(name, _scan_type, lower, alike=FIRST, kinds=NUMBERS, static=[1], keeps_axis=unless_listed, **options)


CUMSUM = _scan("Cumsum", "add", linear=Linearity.JOINT, adds_up=True)
CUMPROD = _scan("Cumprod", "mul")


def carry(terms: Tensor, factors: Tensor, axis: Tensor, reverse: bool) -> Tensor:
    """The sum of the `terms` before each place, each times the `factors` that lie strictly between it and the place.

    The derivatives of a running product are such sums, and so are theirs in turn.
    """
    return CARRY(terms, factors, axis, reverse=reverse)


def _carry_type(terms: TensorType, factors: TensorType, axis: TensorType, *, reverse: bool) -> TensorType:
    return TensorType(terms.dtype, merge_shapes(terms.shape, factors.shape))


def _lower_carry(site: Site, terms: ir.Value, factors: ir.Value, axis: tuple[int], *, reverse: bool) -> ir.Value:
    """Each round doubles the span of terms that every place has taken in."""
    along = normalize_axis(axis[0], terms.rank)
    if reverse:
        terms, factors = flipped(terms, along), flipped(factors, along)
    nothing, length = ir.absent((), terms.dtype), terms.shape[along] - 1
    if length < 1:
        return ir.broadcast(nothing, terms.shape)
    # Place i holds what is carried to place i + 1. `factors` holds the products over spans, from place `span` on.
    totals, factors = ir.slice_axis(terms, along, 0, length), ir.slice_axis(factors, along, 1, length - 1)
    span = 1
    while span < length:
        earlier, later = (ir.slice_axis(totals, along, start, length - span) for start in (0, span))
        totals = ir.concat([ir.slice_axis(totals, along, 0, span), later + factors * earlier], along)
        if (count := length - 2 * span) > 0:
            factors = ir.slice_axis(factors, along, 0, count) * ir.slice_axis(factors, along, span, count)
        span *= 2
    totals = ir.concat([ir.broadcast(nothing, replaced(terms.shape, along, 1)), totals], along)
    return flipped(totals, along) if reverse else totals


CARRY = OpType("Carry", _carry_type, _lower_carry, alike=slice(2), kinds=FLOATS, static=[2], keeps_axis=unless_listed)


def times_the_others(weights: Tensor, x: Tensor, axes: Tensor) -> Tensor:
    """`weights` times, for each element of `x`, the product of the others that share a product along `axes`."""
    if x.type.rank is None or axes.type.known_elements is None:
        order = axes_first(x, axes)
        moved = transpose(x, order)
        others = reshape(_others_along(as_matrix(moved, size(axes)), 0), shape(moved))
        return weights * transpose(others, inverse_permutation(order))
    for axis in normalize_axes(axes.type.known_elements, x.type.rank):
        weights, x = weights * _others_along(x, axis), reduce_prod(x, axis, keepdims=True)
    return weights


def _others_along(x: Tensor, axis: int) -> Tensor:
    return cumprod(x, axis, exclusive=True) * cumprod(x, axis, exclusive=True, reverse=True)
