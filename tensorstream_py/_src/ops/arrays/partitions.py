"""Dealing the slices of a tensor into parts, stitching parts together, and vectors as sets."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import ir
from ...base import dtypes
from ...graph import (
    Linearity,
    OpType,
    ShapeError,
    Site,
    StaticShape,
    Tensor,
    TensorLike,
    TensorType,
    Unknown,
    convert_to_tensor,
    name_scope,
    static_value,
)
from ...graph.sizes import merge_shapes
from .._shared import ALL, demand_size, require_integers, shape_after, zero_of
from ..core.barriers import identity_n
from ..math.elementwise import as_one_dtype
from ..math.logic import equal, select
from . import creation
from .gathering import check_indices, gather_or_zero
from .nd_indexing import gather_nd
from .selection import coordinates
from .shaping import reshape, shape, size


def dynamic_partition(
    data: TensorLike, partitions: TensorLike, num_partitions: int, name: str | None = None
) -> list[Tensor]:
    """Part k holds, in order, the slices of `data` at which `partitions` is k."""
    if num_partitions < 1:
        raise ValueError(f"dynamic_partition needs at least one partition, but got {num_partitions}")
    with name_scope(name, "DynamicPartition", [data, partitions]) as scope:
        data = convert_to_tensor(data)
        members = MEMBERS.build(data, partitions, num_partitions=int(num_partitions)).outputs
        return identity_n([gather_nd(data, places) for places in members], scope)


def _members_type(data: TensorType, partitions: TensorType, *, num_partitions: int) -> list[TensorType]:
    require_integers(partitions, "partitions")
    shape_after(partitions, data)
    depth = Unknown() if partitions.rank is None else partitions.rank
    return [TensorType(dtypes.int64, [Unknown(), depth]) for _ in range(num_partitions)]


def _lower_members(site: Site, data: ir.Value, partitions: ir.Value, *, num_partitions: int) -> list[ir.Value]:
    """The coordinates of the members of each part. One stage finds the sizes of all."""
    parts = ir.reshape(check_indices(site, partitions, num_partitions), [partitions.size])
    tally = ir.scatter("add", ir.full([num_partitions], 0, np.int64), parts, ir.full(parts.shape, 1, np.int64))
    counts = site.demand_sizes(tally)
    places = coordinates(ir.argsort(parts), partitions.shape)
    return [ir.slice_axis(places, 0, *span) for span in zip(itertools.accumulate(counts, initial=0), counts)]


MEMBERS = OpType("PartitionMembers", _members_type, _lower_members, shape_only=[0], differentiable=False)


def dynamic_stitch(indices: Sequence[TensorLike], data: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """The tensor whose row `indices[k][i]` is `data[k][i]`. The last to write a row wins; other rows are zero.

    >>> dynamic_stitch([[0, 2], [1]], [[1.0, 3.0], [2.0]]).shape.as_list()
    [3]
    """
    if not isinstance(indices, (list, tuple)) or not isinstance(data, (list, tuple)):
        raise TypeError("dynamic_stitch needs a list of indices and a list of data")
    if not 0 < len(indices) == len(data):
        raise ValueError(f"dynamic_stitch needs indices for each of {len(data)} pieces, but got {len(indices)}")
    with name_scope(name, "DynamicStitch", [indices, data]) as scope:
        places = [convert_to_tensor(x, preferred_dtype=dtypes.int32) for x in indices]
        stitched = STITCH(*places, *as_one_dtype(*data), name=scope)
    given = [value for value in map(static_value, places) if value is not None]
    if stitched.type.shape is not None and len(given) == len(places):
        stitched.set_shape([max(np.max(x, initial=-1) for x in given) + 1, *stitched.shape[1:]])
    return stitched


def _stitch_type(*inputs: TensorType) -> TensorType:
    indices, data = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    row: StaticShape = None
    for places, piece in zip(indices, data):
        require_integers(places)
        if piece.dtype is not data[0].dtype:
            raise TypeError(f"needs data of one dtype, but got {data[0].dtype.name} and {piece.dtype.name}")
        row = merge_shapes(row, shape_after(places, piece), "rows of one shape in all the data")
    return TensorType(data[0].dtype, None if row is None else (Unknown(), *row))


def _lower_stitch(site: Site, *inputs: ir.Value) -> ir.Value:
    indices, data = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    places = ir.concat([ir.reshape(ir.cast(x, np.int64), [x.size]) for x in indices], 0)
    site.require(places >= 0, "needs indices that are not negative, but got {}", places)
    count = max(demand_size(site, ir.reduce("max", places)) + 1, 0)
    rows = ir.concat([ir.reshape(piece, (x.size, *site.shape[1:])) for x, piece in zip(indices, data)], 0)
    blank = ir.broadcast(ir.constant(zero_of(site.op.outputs[0].dtype)), (count, *site.shape[1:]))
    return ir.scatter("set", blank, places, rows)


STITCH = OpType("DynamicStitch", _stitch_type, _lower_stitch, linear=Linearity.JOINT, adds_up=True, discards=True)


def unless_overwritten(indices: Sequence[Tensor]) -> list[Tensor]:
    """The indices of a stitch, with -1 for each that a later one repeats."""
    starts = itertools.accumulate(map(size, indices), initial=0)
    serials = [reshape(creation.range(size(x)) + start, shape(x)) for x, start in zip(indices, starts)]
    writers = STITCH(*indices, *serials)
    return [select(equal(gather_or_zero(writers, x), own), x, -1) for x, own in zip(indices, serials)]


# How many elements these find is known only afterwards, so they run on the host, where strings are welcome too.


class Elements(NamedTuple):
    y: Tensor
    idx: Tensor


class CountedElements(NamedTuple):
    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]


class Difference(NamedTuple):
    out: Tensor
    idx: Tensor


def unique(x: TensorLike, out_idx: Any = dtypes.int32, name: str | None = None) -> Elements:
    """The distinct elements `y` of a vector in order of appearance, and the `idx` with `x == y[idx]`."""
    return Elements(*unique_with_counts(x, out_idx, name or "Unique")[:2])


def unique_with_counts(x: TensorLike, out_idx: Any = dtypes.int32, name: str | None = None) -> CountedElements:
    """The results of `unique`, and how often each distinct element occurs."""
    return CountedElements(*UNIQUE.build(x, out_idx=dtypes.as_dtype(out_idx), name=name).outputs)


def _unique_type(x: TensorType, *, out_idx: dtypes.DType) -> list[TensorType]:
    distinct = [Unknown()]
    return [TensorType(x.dtype, distinct), TensorType(out_idx, x.with_rank(1, "x")), TensorType(out_idx, distinct)]


def _unique(x: np.ndarray, *, out_idx: dtypes.DType) -> list[np.ndarray]:
    _, firsts, inverse, counts = np.unique(x, True, True, True, equal_nan=False)
    order = firsts.argsort()
    return [x[firsts[order]], order.argsort()[inverse], counts[order]]


UNIQUE = OpType("UniqueWithCounts", _unique_type, host=_unique, differentiable=False)


def setdiff1d(x: TensorLike, y: TensorLike, index_dtype: Any = dtypes.int32, name: str | None = None) -> Difference:
    """The elements of the vector `x` that `y` lacks, in order and with their repeats, and their positions."""
    return Difference(*DIFFERENCE.build(x, y, out_idx=dtypes.as_dtype(index_dtype), name=name).outputs)


def _difference_type(x: TensorType, y: TensorType, *, out_idx: dtypes.DType) -> list[TensorType]:
    if {x.rank, y.rank} - {1, None}:
        raise ShapeError("needs two vectors")
    left = [Unknown()]
    return [TensorType(x.dtype, left), TensorType(out_idx, left)]


def _difference(x: np.ndarray, y: np.ndarray, *, out_idx: dtypes.DType) -> list[np.ndarray]:
    positions = np.flatnonzero(np.isin(x, y, invert=True))
    return [x[positions], positions]


DIFFERENCE = OpType("ListDiff", _difference_type, host=_difference, alike=ALL, differentiable=False)
