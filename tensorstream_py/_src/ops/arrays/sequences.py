"""Repeating and reversing along one axis, and grids."""

from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope, static_value
from ...graph.sizes import normalize_axis, replaced
from .._shared import either
from ..core.debugging import checked
from ..math.elementwise import cast
from ..math.logic import select
from ..math.reductions import reduce_sum
from ..math.scans import cumsum
from . import creation
from .gathering import gather, gather_or_zero
from .joining import unstack
from .shaping import broadcast_to, expand_dims, reshape, shape, size
from .sorting import searchsorted
from .tiling import tile
from .transposing import swap_axes


def repeat(input: TensorLike, repeats: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """Each slice along `axis`, or without one each element, as many times as `repeats` says for it or for all.

    >>> repeat([[1, 2], [3, 4]], [2, 3], axis=0).shape.as_list()
    [5, 2]
    """
    with name_scope(name, "Repeat", [input, repeats]) as scope:
        x, counts = reshape(input, [-1]) if axis is None else convert_to_tensor(input), cast(repeats, "int32")
        if x.type.rank is None:
            raise ValueError("repeat needs an input of known rank, or no axis; use set_shape")
        along, sizes = normalize_axis(axis or 0, x.type.rank), unstack(shape(x))
        if counts.type.shape in ((), (1,)):
            count = reshape(counts, [])
            copies = tile(expand_dims(x, along + 1), replaced([1] * x.type.rank, along, 1, count))
            return reshape(copies, replaced(sizes, along, sizes[along] * count), scope)
        given = static_value(counts)
        counts = broadcast_to(checked(counts, counts >= 0, "needs repeats that are not negative"), [sizes[along]])
        places = creation.range(reduce_sum(counts) if given is None else given.sum())
        return gather_or_zero(x, searchsorted(cumsum(counts), cast(places, "int32"), "right"), along, scope)


def reverse_sequence(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
    seq_dim: int | None = None,
    batch_dim: int | None = None,
) -> Tensor:
    """In slice i along `batch_axis`, reverse the first `seq_lengths[i]` elements along `seq_axis`."""
    along = either("seq_axis", seq_axis, "seq_dim", seq_dim)
    across = either("batch_axis", batch_axis, "batch_dim", batch_dim) or 0
    if along is None or along == across or min(along, across) < 0:
        raise ValueError(f"reverse_sequence needs two different axes, not negative, but got {along} and {across}")
    with name_scope(name, "ReverseSequence", [input, seq_lengths]) as scope:
        x, along = swap_axes(convert_to_tensor(input), 0, across), along or across
        lengths, steps = expand_dims(cast(seq_lengths, "int32"), 1), creation.range(shape(x)[along])
        sources = select(steps < lengths, lengths - 1 - steps, steps)
        return swap_axes(gather(x, sources, axis=along, batch_dims=1), 0, across, scope)


def meshgrid(*args: TensorLike, indexing: str = "xy", name: str | None = "meshgrid") -> list[Tensor]:
    """For each vector, its coordinate at every point of the grid. With "xy", the first two axes change places."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid needs an indexing of 'xy' or 'ij', but got {indexing!r}")
    with name_scope(name, "meshgrid", args):
        vectors, axes = [convert_to_tensor(x) for x in args], list(range(len(args)))
        if indexing == "xy":
            axes[:2] = reversed(axes[:2])
        sizes = [size(vectors[axis]) for axis in axes]
        lines = (reshape(x, replaced([1] * len(axes), axis, sizes[axis])) for x, axis in zip(vectors, axes))
        return [broadcast_to(line, sizes) for line in lines]
