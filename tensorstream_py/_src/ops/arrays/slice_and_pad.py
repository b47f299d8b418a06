"""Cutting a block out of a tensor, and putting a border around one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ir
from ...graph import (
    Linearity,
    OpType,
    ShapeError,
    Site,
    Size,
    Tensor,
    TensorLike,
    TensorType,
    convert_to_tensor,
    name_scope,
)
from ...graph.sizes import known, merge_sizes, replaced, unknown_shape
from ...ir.formulas import bounds_of
from ...ir.generality import is_often_zero
from .._shared import demand_size, entry, require_integers, unless_resized, zero_of
from ..core.basics import identity
from ..core.debugging import checked
from ..math.elementwise import maximum, minimum
from .creation import range as count_to
from .gathering import gather_or_zero
from .joining import concat
from .shaping import reshape, shape
from .tiling import reverse

_INPUT_AND_FILLER = slice(0, 3, 2)


def slice(input_: TensorLike, begin: TensorLike, size: TensorLike, name: str | None = None) -> Tensor:
    """Along axis i, `size[i]` elements from `begin[i]` on, or all the rest for a size of -1.

    >>> slice([[1, 2, 3], [4, 5, 6]], [0, 1], [1, -1]).shape.as_list()
    [1, 2]
    """
    return SLICE(input_, begin, size, inside=True, name=name)


def slice_or_zeros(x: Tensor, begin: Tensor, size: Tensor) -> Tensor:
    """A block that reaches beyond `x`, with nothing there. From `-begin`, it is the adjoint of a slice."""
    return SLICE(x, begin, size, inside=False)


def _slice_type(input: TensorType, begin: TensorType, size: TensorType, *, inside: bool) -> TensorType:
    require_integers(begin, "starts")
    require_integers(size, "sizes")
    (starts,), (counts,) = begin.with_rank(1, "begin"), size.with_rank(1, "size")
    rank = merge_sizes(starts, counts, "begin and size of one length")
    if input.rank is not None:
        rank = merge_sizes(input.rank, rank, "an entry in begin and size for each axis of input")
    if not known(rank):
        return TensorType(input.dtype, None)
    columns = (given or unknown_shape(rank) or () for given in (input.shape, begin.elements, size.elements))
    sizes = []
    for whole, start, count in zip(*columns):
        sizes.append(whole - start if count == -1 else count)
        if inside and any(known(number) and number < 0 for number in (start, sizes[-1], whole - start - sizes[-1])):
            raise ShapeError(f"needs a block inside axis {len(sizes) - 1} of size {whole}, but got {count} at {start}")
    first = begin.known_elements if inside and input.elements and rank == 1 and known(*sizes) else None
    return TensorType(input.dtype, sizes, first and (input.elements or ())[first[0] : first[0] + sizes[0]])


def _lower_slice(site: Site, x: ir.Value, begin: ir.Value, size: Any, *, inside: bool) -> ir.Value:
    for axis, (whole, count) in enumerate(zip(x.shape, site.shape)):
        start = entry(begin, axis)
        if not known(count):
            count = max(whole - demand_size(site, start), 0)
        first = ir.size_in(start)
        if inside and (first is None or not 0 <= first <= whole - count):
            reason = f"needs a block inside axis {axis} of size {whole}, but got {count} at {{}}"
            site.require((start >= 0) & (start <= whole - count), reason, start)
        if first is not None:
            x = _shifted(x, axis, first, count)
        else:  # One plan then serves every start.
            x = ir.gather(x, ir.iota([count], 0, start.dtype) + start, axis)
    return x


def _shifted(x: ir.Value, axis: int, start: int, count: int) -> ir.Value:
    if is_often_zero(start) and bounds_of(start)[0] < 0:
        return ir.gather(x, ir.iota([count], 0, np.int64) + start, axis)
    first, end = (ir.lesser(max(bound, 0), x.shape[axis]) for bound in (start, start + count))
    piece = ir.slice_axis(x, axis, first, count if ir.always_equal(end - first, count) else end - first)
    starts = replaced([0] * x.rank, axis, first - start)
    return ir.pad(piece, starts, [1] * x.rank, replaced(x.shape, axis, count), ir.absent((), x.dtype))


SLICE = OpType(
    "Slice",
    _slice_type,
    _lower_slice,
    static=[2],
    linear=Linearity.JOINT,
    keeps_axis=unless_resized,
    rearranges=True,
    discards=True,
)


def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: TensorLike = 0,
) -> Tensor:
    """Put `paddings[i][0]` elements before axis i and `paddings[i][1]` after it.

    They are `constant_values`, or a mirror image that leaves out the edge (REFLECT) or repeats it (SYMMETRIC).

    >>> pad([[1, 2, 3]], [[0, 0], [2, 1]], "REFLECT").shape.as_list()
    [1, 6]
    """
    mode = mode.upper()
    if mode not in ("CONSTANT", "REFLECT", "SYMMETRIC"):
        raise ValueError(f"pad needs a mode of CONSTANT, REFLECT or SYMMETRIC, but got {mode!r}")
    is_zero = isinstance(constant_values, (int, float)) and constant_values == 0
    default_name = "MirrorPad" if mode != "CONSTANT" else "Pad" if is_zero else "PadV2"
    with name_scope(name, default_name, [tensor, paddings]) as scope:
        tensor = convert_to_tensor(tensor)
        if mode == "CONSTANT":
            return PAD(tensor, paddings, zero_of(tensor.dtype) if is_zero else constant_values, name=scope)
        return identity(_mirrored(tensor, convert_to_tensor(paddings), skip=int(mode == "REFLECT")), scope)


def _pad_type(tensor: TensorType, paddings: TensorType, constant_values: TensorType) -> TensorType:
    constant_values.with_rank(0, "constant_values")
    return TensorType(tensor.dtype, _padded_shape(tensor, paddings))


def _padded_shape(tensor: TensorType, paddings: TensorType) -> Sequence[Size] | None:
    require_integers(paddings, "paddings")
    rank, pair = paddings.with_rank(2, "paddings")
    merge_sizes(2, pair, "two paddings for each axis")
    if tensor.rank is not None:
        rank = merge_sizes(tensor.rank, rank, "a row of paddings for each axis of tensor")
    if not known(rank):
        return None
    amounts = paddings.elements or unknown_shape(2 * rank) or ()
    if any(known(amount) and amount < 0 for amount in amounts):
        raise ShapeError(f"needs paddings that are not negative, but got {list(amounts)}")
    sizes = tensor.with_rank(rank, "tensor")
    return [size + before + after for size, before, after in zip(sizes, amounts[::2], amounts[1::2])]


PAD = OpType(
    "Pad",
    _pad_type,
    lambda site, x, paddings, filler: ir.pad(x, paddings[::2], [1] * x.rank, site.shape, filler),
    alike=_INPUT_AND_FILLER,
    static=[1],
    linear=Linearity.JOINT,
    keeps_axis=unless_resized,
    rearranges=True,
)


def _mirrored(x: Tensor, paddings: Tensor, skip: int) -> Tensor:
    sizes = _padded_shape(x.type, paddings.type)
    if sizes is None:
        raise ValueError("pad needs to know the rank of a tensor to mirror it; use set_shape")
    amounts = paddings.type.elements or unknown_shape(2 * len(sizes)) or ()
    for axis in range(len(sizes)):
        pair = amounts[2 * axis : 2 * axis + 2]
        if not known(*pair):
            flat = reshape(paddings, [-1])  # the entries of a vector stay sizes, which lowering knows without a stage
            x = _mirrored_by_gathering(x, axis, flat[2 * axis], flat[2 * axis + 1], skip)
        elif pair != (0, 0):
            before, after = pair
            end = shape(x, out_type=paddings.dtype)[axis] - skip
            head, tail = (_strip(x, len(sizes), axis, *span) for span in ((skip, before), (end - after, after)))
            x = concat([reverse(head, [axis]), x, reverse(tail, [axis])], axis)
    return x


def _mirrored_by_gathering(x: Tensor, axis: int, before: Tensor, after: Tensor, skip: int) -> Tensor:
    """Computed margins are empty in some runs, and joining strips would need a plan for each pattern."""
    size = shape(x, out_type=before.dtype)[axis]
    fits = (minimum(before, after) >= 0) & (maximum(before, after) <= maximum(size - skip, 0))
    x = checked(x, fits, f"needs paddings from 0 up to the size of axis {axis}{' less one' * skip}")
    places = count_to(maximum(before + size + after, 0)) - before
    places = maximum(places, skip - 1 - places)
    return gather_or_zero(x, minimum(places, 2 * size - 1 - skip - places), axis)


def _strip(x: Tensor, rank: int, axis: int, start: TensorLike, count: TensorLike) -> Tensor:
    return slice(x, replaced([0] * rank, axis, start), replaced([-1] * rank, axis, count))
