"""Sorting, the greatest elements, and searching what is sorted."""

import math
from typing import Any, NamedTuple

from ... import ir
from ...base import dtypes
from ...graph import (
    Operation,
    OpType,
    ShapeError,
    Site,
    Tensor,
    TensorLike,
    TensorType,
    Unknown,
    convert_to_tensor,
    name_scope,
    static_value,
)
from ...graph.sizes import known, merge_shapes
from .._shared import FIRST, NUMBERS
from .shaping import shape
from .transposing import swap_axes


def sort(values: TensorLike, axis: int = -1, direction: str = "ASCENDING", name: str | None = None) -> Tensor:
    """`values` sorted along `axis`, in the direction "ASCENDING" or "DESCENDING"."""
    with name_scope(name, "sort", [values]) as scope:
        return swap_axes(_sorted_last(values, axis, direction)[0], _constant_axis(axis), -1, scope)


def argsort(
    values: TensorLike, axis: int = -1, direction: str = "ASCENDING", stable: bool = False, name: str | None = None
) -> Tensor:
    """The positions along `axis` that sort `values`. The order is always stable."""
    with name_scope(name, "argsort", [values]) as scope:
        return swap_axes(_sorted_last(values, axis, direction)[1], _constant_axis(axis), -1, scope)


def _constant_axis(axis: TensorLike) -> int:
    given = static_value(axis)
    if given is None or given.ndim:
        raise ValueError(f"Expected an axis that is a constant scalar, but got {axis!r}")
    return int(given)


def _sorted_last(values: TensorLike, axis: int, direction: str) -> list[Tensor]:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"Expected a direction of ASCENDING or DESCENDING, but got {direction!r}")
    rows = swap_axes(convert_to_tensor(values), _constant_axis(axis), -1)
    return TOP_K.build(rows, shape(rows)[-1], ascending=direction == "ASCENDING").outputs


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


def top_k(input: TensorLike, k: TensorLike = 1, sorted: bool = True, name: str | None = None) -> TopK:
    """The `k` greatest elements along the last axis and their positions, always sorted. Of equals, the first leads."""
    return TopK(*TOP_K.build(input, k, ascending=False, name=name).outputs)


def _top_k_type(input: TensorType, k: TensorType, *, ascending: bool) -> list[TensorType]:
    k.with_rank(0, "k")
    (count,) = k.as_shape() or [Unknown()]
    if input.shape is not None and (not input.shape or (known(count, input.shape[-1]) and count > input.shape[-1])):
        raise ShapeError(f"needs a last axis of at least {count} elements, but got shape {list(input.shape)}")
    shape = None if input.shape is None else (*input.shape[:-1], count)
    return [TensorType(input.dtype, shape), TensorType(dtypes.int32, shape)]


def order_of(x: ir.Value, ascending: bool) -> ir.Value:
    """The stable order along the last axis."""
    return ir.argsort(x if ascending else -x if x.dtype.kind == "f" else -x - 1)  # no integer overflows so


def along_rows(x: ir.Value, positions: ir.Value) -> ir.Value:
    """The elements at `positions` along the last axis, each from its own row."""
    rows = math.prod(x.shape[:-1])
    starts = ir.reshape(ir.iota([rows], 0, positions.dtype) * x.shape[-1], (*x.shape[:-1], 1))
    return ir.gather(ir.reshape(x, [x.size]), starts + positions)


def _lower_top_k(site: Site, x: ir.Value, k: tuple[int], *, ascending: bool) -> list[ir.Value]:
    order = ir.slice_axis(order_of(x, ascending), x.rank - 1, 0, k[0])
    return [along_rows(x, order), ir.cast(order, "int32")]


def _unless_last(op: Operation, index: int, axis: int) -> int | None:
    return None if axis == len(op.inputs[index].shape) - 1 else axis


TOP_K = OpType(
    "TopKV2",
    _top_k_type,
    _lower_top_k,
    operation="top_k",
    alike=FIRST,
    kinds=NUMBERS,
    static=[1],
    keeps_axis=_unless_last,
    adds_up=True,
    discards=True,
)


def searchsorted(
    sorted_sequence: TensorLike,
    values: TensorLike,
    side: str = "left",
    out_type: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """For each of `values`, how many elements of its row of `sorted_sequence` are less, or on the right not greater."""
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted needs a side of 'left' or 'right', but got {side!r}")
    return SEARCH(sorted_sequence, values, side=side, out_type=dtypes.as_dtype(out_type), name=name)


def _search_type(sorted_sequence: TensorType, values: TensorType, *, side: str, out_type: dtypes.DType) -> TensorType:
    if 0 in (sorted_sequence.rank, values.rank):
        raise ShapeError("needs rows, but got a scalar")
    if sorted_sequence.shape and values.shape:
        merge_shapes(sorted_sequence.shape[:-1], values.shape[:-1], "the same axes before the last")
    return TensorType(out_type, values.shape)


def _lower_search(site: Site, rows: ir.Value, values: ir.Value, *, side: str, out_type: Any) -> ir.Value:
    """A binary search, which finds each count bit by bit from the top."""
    length, count = rows.shape[-1], ir.full(values.shape, 0, "int64")
    for bit in reversed(range(length.bit_length())):
        more = count + (1 << bit)
        last = along_rows(rows, more - 1)
        count = ir.select((more <= length) & (last < values if side == "left" else last <= values), more, count)
    return ir.cast(count, site.dtype)


SEARCH = OpType("SearchSorted", _search_type, _lower_search, alike=slice(2), kinds=NUMBERS, differentiable=False)
