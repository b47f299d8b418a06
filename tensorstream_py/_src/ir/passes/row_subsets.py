"""Work on some of the rows, as on `residual[200:]`, becomes work on all of them under a mask.

A slice or a gather of rows is computed whole, so it would stand between the forward pass and the backward one, and
neither could keep a block of rows in the cache. What follows one is mostly a few operations on a column or two, until
the rows are summed or their gradients are put back in place. That much is cheaper to do for every row.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arithmetic import apply, cast, select
from ..contraction import reduce
from ..formulas import Varying
from ..functions import identity_of
from ..generality import is_often_zero, typical
from ..indexing import gather, scatter
from ..layout import broadcast, pad, reshape, slice_
from ..leaves import full
from ..program import Program
from ..rewriting import rewrite
from ..value import Primitive, Value
from .axes import LEAST_STATIC_ROWS, carried

_WIDEST_ROW = 32  # elements
_MOST_SUBSETS = 32  # A program that takes its rows a few at a time would come to do all of them each time.


class _Subset(NamedTuple):
    """Some of `total` rows: those from `start` on, or those that `indices` lists."""

    total: int
    start: int = 0
    indices: Value | None = None


class _Widened(NamedTuple):
    """A value is `subset` of the rows of `whole`."""

    subset: _Subset
    whole: Value
    is_worthwhile: bool  # whether the rows were taken from something computed
    of_zeros: Value  # what the value would be if the rows that were taken held zeros


def mask_row_subsets(program: Program) -> Program:
    """A program that means the same. Values keep their old form too, for any use that needs only their own rows."""
    widened: dict[Value, _Widened] = {}
    definitions: dict[Value, Value] = {}
    subsets = 0
    for value in program.values:
        if (taken := _taken(value)) is not None:
            widened[value], subsets = taken, subsets + taken.is_worthwhile
        elif any(arg in widened for arg in value.args):
            if (whole := _continued(value, widened)) is not None:
                widened[value] = whole
            elif (masked := _ended(value, widened)) is not None:
                definitions[value] = masked
    if not definitions or subsets > _MOST_SUBSETS:
        return program
    return rewrite(program, definitions=definitions)


def _is_narrow(value: Value) -> bool:
    return value.rank > 0 and typical(math.prod(value.shape[1:])) <= _WIDEST_ROW


def _taken(value: Value) -> _Widened | None:
    """`value` as some rows of its argument, if it is a slice or a gather of them."""
    if value.primitive not in (Primitive.SLICE, Primitive.GATHER) or not _is_narrow(value):
        return None
    x = value.args[0]
    total, is_computed, zeros = x.shape[0], bool(x.args), full(value.shape, 0, value.dtype)
    if value.primitive is Primitive.GATHER:
        takes_rows = value.attr == 0 and value.args[1].rank == 1
        return _Widened(_Subset(total, indices=_uncast(value.args[1])), x, is_computed, zeros) if takes_rows else None
    starts, steps = value.attr
    if is_often_zero(starts[0]):  # putting such rows back would need the start as a number
        return None
    if steps[0] != 1 or value.shape[0] == total or (not isinstance(total, Varying) and total < LEAST_STATIC_ROWS):
        return None
    whole = slice_(x, (0, *starts[1:]), steps, (total, *value.shape[1:]))
    return _Widened(_Subset(total, starts[0]), whole, is_computed, zeros)


def _uncast(indices: Value) -> Value:
    is_widened = indices.is_map("cast") and (indices.args[0].dtype, indices.dtype) == (np.int32, np.int64)
    return indices.args[0] if is_widened else indices


def _continued(value: Value, widened: dict[Value, _Widened]) -> _Widened | None:
    """`value` for all rows, if each of its rows comes from the same row of one subset."""
    if value.primitive is Primitive.DOT or not _is_narrow(value) or value.shape[0] == 1:
        return None
    if (links := carried(value, 0)) is None or any(axis != 0 for axis in links):
        return None
    parts = [widened[arg] for arg in value.args if arg in widened]
    subset, args = parts[0].subset, []
    for arg in value.args:
        if (whole := _for_all_rows(arg, subset, widened)) is None:
            return None
        args.append(whole)
    whole = Value(value.primitive, tuple(args), value.attr, value.dtype, (subset.total, *value.shape[1:]))
    of_zeros = value.with_args(tuple(widened[arg].of_zeros if arg in widened else arg for arg in value.args))
    return _Widened(subset, whole, any(part.is_worthwhile for part in parts), of_zeros)


def _for_all_rows(x: Value, subset: _Subset, widened: dict[Value, _Widened]) -> Value | None:
    """A value that has the rows of `x` in the places of `subset`, and anything in the others."""
    shape = (subset.total, *x.shape[1:])
    if x in widened:
        return widened[x].whole if widened[x].subset == subset else None
    if x.is_uniform:
        return Value(Primitive.CONSTANT, (), x.attr, x.dtype, shape)
    if x.primitive is Primitive.BROADCAST and x.args[0].shape[0] == 1:
        return broadcast(x.args[0], shape)
    if not x.args and subset.indices is None:  # such as the values that the boundary rows should have
        return _placed(x, subset)
    return None


def _ended(value: Value, widened: dict[Value, _Widened]) -> Value | None:
    """Another form of a `value` that sums a subset of rows, or puts one back in its place."""
    if not any(arg in widened and widened[arg].is_worthwhile for arg in value.args):
        return None
    match value.primitive:
        case Primitive.REDUCE if 0 in value.attr[1] and (part := widened[value.args[0]]).subset.indices is None:
            (function, axes), inside = value.attr, _inside(part.subset, value.args[0])
            return reduce(function, select(inside, part.whole, identity_of(function, value.dtype)), axes)
        case Primitive.REDUCE if 0 in value.attr[1] and value.attr[0] == "add":
            return _sum_of_gathered(value, widened)
        case Primitive.CONCAT if value.attr == 0:
            return _joined(value, widened)
        case Primitive.SCATTER if value.attr == "add" and value.args[0].is_absent and value.args[2] in widened:
            base, indices, updates = value.args
            if widened[updates].subset == _Subset(value.shape[0], indices=_uncast(indices)):
                return _as_often_as_listed(widened[updates], base)
    return None


def _counts(subset: _Subset) -> Value:
    """How often each row is listed."""
    assert subset.indices is not None
    return scatter("add", full([subset.total], 0, np.int32), subset.indices, full(subset.indices.shape, 1, np.int32))


def _as_often_as_listed(part: _Widened, zero: Value | int) -> Value:
    counts = _as_rows_of(_counts(part.subset), part.whole)
    return select(apply("ne", counts, 0), cast(counts, part.whole.dtype) * part.whole, zero)


def _sum_of_gathered(value: Value, widened: dict[Value, _Widened]) -> Value:
    """An index that is out of range gathers zeros, and what becomes of those is a part of the sum too."""
    (x,), axes = value.args, value.attr[1]
    subset = widened[x].subset
    assert subset.indices is not None
    is_outside = apply("eq", gather(_counts(subset), subset.indices, 0), 0)
    inside, outside = _as_often_as_listed(widened[x], 0), select(_as_rows_of(is_outside, x), widened[x].of_zeros, 0)
    return reduce("add", inside, axes) + reduce("add", outside, axes)


def _as_rows_of(vector: Value, like: Value) -> Value:
    return reshape(vector, (vector.shape[0], *[1] * (like.rank - 1)))


def _joined(value: Value, widened: dict[Value, _Widened]) -> Value | None:
    result, start = None, 0
    for piece in value.args:
        subset = _Subset(value.shape[0], start)
        if (whole := _for_all_rows(piece, subset, widened)) is None:
            return None
        result = whole if result is None else select(_inside(subset, piece), whole, result)
        start += piece.shape[0]
    return result


def _inside(subset: _Subset, piece: Value) -> Value:
    """For each row, whether it is one of the run of rows that `piece` stands for."""
    return _placed(full((piece.shape[0], *[1] * (piece.rank - 1)), True, bool), subset)


def _placed(x: Value, subset: _Subset) -> Value:
    starts = (subset.start, *[0] * (x.rank - 1))
    return pad(x, starts, [1] * x.rank, (subset.total, *x.shape[1:]), full((), 0, x.dtype))
