"""Repeating, reversing and rolling the elements along axes."""

import itertools
from collections.abc import Sequence

from ... import ir
from ...graph import Linearity, Operation, OpType, ShapeError, Site, Tensor, TensorLike, TensorType
from ...graph.sizes import known, merge_shapes, merge_sizes, normalize_axes, normalize_axis, unknown_shape
from .._shared import demand_size, entry, require_integers, unless_resized


def tile(input: TensorLike, multiples: TensorLike, name: str | None = None) -> Tensor:
    """Repeat `input` `multiples[i]` times along axis `i`.

    >>> tile([[1, 2]], [3, 2]).shape.as_list()
    [3, 4]
    """
    return TILE(input, multiples, name=name)


def _tile_type(input: TensorType, multiples: TensorType) -> TensorType:
    (rank,) = multiples.with_rank(1, "multiples")
    if input.rank is not None:
        rank = merge_sizes(input.rank, rank, "an entry in multiples for each axis of input")
    counts = multiples.as_shape() or unknown_shape(rank)
    if counts is None:
        return TensorType(input.dtype, None)
    return TensorType(input.dtype, [size * count for size, count in zip(input.with_rank(rank, "input"), counts)])


def _interleaved(a: Sequence[int], b: Sequence[int]) -> list[int]:
    return list(itertools.chain.from_iterable(zip(a, b)))


def _lower_tile(site: Site, x: ir.Value, multiples: tuple[int, ...]) -> ir.Value:
    spaced = ir.reshape(x, _interleaved([1] * x.rank, x.shape))
    return ir.reshape(ir.broadcast(spaced, _interleaved(multiples, x.shape)), site.shape)


TILE = OpType(
    "Tile", _tile_type, _lower_tile, static=[1], linear=Linearity.JOINT, keeps_axis=unless_resized, rearranges=True
)


def untile(tiled: Tensor, multiples: Tensor, like: Tensor) -> Tensor:
    """The adjoint of tiling `like`: the sum of the tiles, or `any` of bools."""
    return UNTILE(tiled, multiples, like)


def _lower_untile(site: Site, tiled: ir.Value, multiples: tuple[int, ...], like: ir.Value) -> ir.Value:
    tiles = ir.reshape(tiled, _interleaved(multiples, like.shape))
    return ir.reduce("or" if tiled.dtype == bool else "add", tiles, range(0, 2 * like.rank, 2))


UNTILE = OpType(
    "Untile",
    lambda tiled, multiples, like: TensorType(tiled.dtype, like.shape),
    _lower_untile,
    static=[1],
    shape_only=[2],
    linear=Linearity.JOINT,
    keeps_axis=unless_resized,
    rearranges=True,
)


def unless_listed(op: Operation, index: int, axis: int) -> int | None:
    """`keeps_axis` for an op that moves elements only along the axes that its last input lists."""
    listed = op.inputs[-1].type.known_elements
    return None if listed is None or axis in normalize_axes(listed, op.inputs[index].type.rank or 0) else axis


def checked_axes(x: TensorType, axis: TensorType) -> list[int]:
    """The distinct axes of `x` that `axis` is known to list."""
    require_integers(axis, "axes")
    return [] if x.rank is None else normalize_axes(filter(known, axis.elements or ()), x.rank)


def reverse(tensor: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Reverse the order along each of the axes that `axis` lists."""
    return REVERSE(tensor, axis, name=name)


reverse_v2 = reverse


def _reverse_type(tensor: TensorType, axis: TensorType) -> TensorType:
    axis.with_rank(1, "axis")
    axes = checked_axes(tensor, axis)
    if axes and len(axes) < len(axis.known_elements or ()):
        raise ShapeError(f"needs distinct axes, but got {list(axis.elements or ())}")
    flips_sizes = tensor.elements is not None and tensor.rank == 1 and axes
    return TensorType(tensor.dtype, tensor.shape, (tensor.elements or ())[::-1] if flips_sizes else None)


def flipped(x: ir.Value, axis: int) -> ir.Value:
    return ir.slice_axis(x, axis, x.shape[axis] - 1, x.shape[axis], -1)


def _lower_reverse(site: Site, x: ir.Value, axis: tuple[int, ...]) -> ir.Value:
    for along in normalize_axes(axis, x.rank):
        x = flipped(x, along)
    return x


REVERSE = OpType(
    "ReverseV2",
    _reverse_type,
    _lower_reverse,
    operation="reverse",
    static=[1],
    linear=Linearity.JOINT,
    keeps_axis=unless_listed,
    rearranges=True,
)


def roll(input: TensorLike, shift: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Move the elements `shift[i]` places up along `axis[i]`. Those that fall off the end come back at the start."""
    return ROLL(input, shift, axis, name=name)


def _roll_type(input: TensorType, shift: TensorType, axis: TensorType) -> TensorType:
    require_integers(shift, "shifts")
    merge_shapes(shift.shape, axis.shape, "a shift for each axis")
    checked_axes(input, axis)
    return TensorType(input.dtype, input.shape)


def _lower_roll(site: Site, x: ir.Value, shift: ir.Value, axis: tuple[int, ...]) -> ir.Value:
    for position, given in enumerate(axis if x.size else ()):
        along = normalize_axis(given, x.rank)
        size, places = x.shape[along], entry(shift, position)
        if places.is_constant:
            cut = -demand_size(site, places) % size
            x = ir.concat([ir.slice_axis(x, along, cut, size - cut), ir.slice_axis(x, along, 0, cut)], along)
        else:  # One plan then serves every shift.
            x = ir.gather(x, ir.apply("mod", ir.iota([size], 0, places.dtype) - places, size), along)
    return x


ROLL = OpType(
    "Roll", _roll_type, _lower_roll, static=[2], linear=Linearity.JOINT, keeps_axis=unless_listed, rearranges=True
)
