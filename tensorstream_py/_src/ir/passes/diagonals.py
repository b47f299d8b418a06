"""Batches in which member i is zero outside row i, as the sweeps of a Jacobian are where rows are independent.

All N members then fit in one array of a member's shape, and one backward pass serves them all. Where that pass would
sum over the rows, as a weight's gradient does, the terms of the sum are the members. An op that mixes the rows gets
the dense batch, so nothing has to be proved beforehand.
"""

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import apply, cast, select
from ..contraction import dot, reduce
from ..layout import broadcast, expand, pad, slice_axis, transpose
from ..leaves import absent, full, iota, uniform
from ..value import Contraction, Primitive, Value
from .axes import Links, carried, combined
from .each import scatter_each

_VIEWS = (Primitive.BROADCAST, Primitive.RESHAPE, Primitive.TRANSPOSE)


class Diagonal(NamedTuple):
    """Member `start + j` has slice j of `packed` along `axis`, and zeros elsewhere.

    The other members are all zero, and a slice that belongs to no member means nothing.
    """

    packed: Value
    axis: int
    start: int = 0

    def dense(self, count: int) -> Value:
        """All `count` members, along a new first axis."""
        shape = (count, *self.packed.shape)
        is_own = apply("eq", iota(shape, 0, np.int64), iota(shape, self.axis + 1, np.int64) + self.start)
        return select(is_own, self.packed, _nothing(self.packed))

    def among(self, members: Value, count: int) -> Value:
        """`members`, which has one row for each slice, as the rows of the `count` members."""
        first, end = max(0, -self.start), min(members.shape[0], count - self.start)
        members = slice_axis(members, 0, first, max(0, end - first))
        starts = (self.start + first, *[0] * (members.rank - 1))
        return pad(members, starts, [1] * members.rank, (count, *members.shape[1:]), _nothing(members))


Form = Value | Diagonal | None  # of an argument: a dense batch, a diagonal one, or shared by all members


def through(value: Value, forms: Sequence[Form], count: int) -> Form:
    """The batch of `value` from the `forms` of its arguments, or None if it takes their dense batches."""
    if value.is_map("eq"):
        return _picker(value, forms)
    given = [form for form in forms if isinstance(form, Diagonal)]
    if not given or any(isinstance(form, Value) for form in forms) or not _keeps_zeros(value, forms):
        return None
    first = given[0]
    if value.primitive is Primitive.CONCAT and value.attr == first.axis:
        return _joined(value, forms)
    if any(other.start != first.start for other in given):
        return None
    args = tuple(form.packed if isinstance(form, Diagonal) else arg for arg, form in zip(value.args, forms))
    if value.primitive is Primitive.SLICE and value.attr[1][first.axis] == 1:
        return Diagonal(_on_packed(value, args), first.axis, first.start + value.attr[0][first.axis])
    for axis in range(value.rank):
        links = _carried(value, axis)
        if links and all(link == form.axis for link, form in zip(links, forms) if isinstance(form, Diagonal)):
            return Diagonal(_on_packed(value, args), axis, first.start)
    # A mask that keeps a NaN out of a weight's gradient makes both operands of its product diagonal.
    is_one_sum = len(given) == 1 or tuple(form.axis for form in given) in combined(value)
    members = _unsummed(value, args, forms.index(first), first.axis) if is_one_sum else None
    return None if members is None else first.among(members, count)


def without_dense_masks(value: Value, forms: Mapping[Value, Form]) -> tuple[Value, list[Form]]:
    """`value` and the forms of its arguments, where a masked one that only meets a diagonal gives way to that part.

    A mask may hold off the diagonal too, as when one column of a gradient is masked and another is not.
    """
    given = [forms.get(arg) for arg in value.args]
    dense = [index for index, form in enumerate(given) if isinstance(form, Value)]
    diagonal = next((form for form in given if isinstance(form, Diagonal)), None)
    if diagonal is None or len(dense) != 1:
        return value, given
    (index,) = dense
    axis: int | None = diagonal.axis
    if value.primitive is Primitive.DOT:
        axis = next((pair[index] for pair in combined(value) if pair[1 - index] == axis), None)
    elif not (value.is_map("mul") or value.is_map("and") or (value.is_map("select") and index == 0)):
        return value, given
    part = None if axis is None else _on_the_diagonal(value.args[index], axis, diagonal.start, forms)
    if part is None:
        return value, given
    given[index] = None
    return value.with_args((*value.args[:index], part, *value.args[index + 1 :])), given


def _on_the_diagonal(root: Value, root_axis: int, start: int, forms: Mapping[Value, Form]) -> Value | None:
    """For each slice of a mask, or of a masked value, what its own member has there. None if that takes real work."""

    @functools.cache
    def own(value: Value, axis: int | None) -> Value | None:
        form = forms.get(value)
        if form is None:
            return value
        if isinstance(form, Diagonal):
            return form.packed if (form.axis, form.start) == (axis, start) else None
        is_masking = value.dtype == bool or value.is_map("select") or value.primitive in _VIEWS
        links = _carried(value, axis) if is_masking and value.args and axis is not None else None
        args = [own(arg, link) for arg, link in zip(value.args, links or ())]
        return _on_packed(value, tuple(args)) if args and None not in args else None  # type: ignore[arg-type]

    return own(root, root_axis)


def _carried(value: Value, axis: int) -> Links | None:
    """Two placeholders that are fed as many rows have two symbols for that one size, so this run has to be asked."""
    return carried(value, axis, operator.eq)


def mapped(value: Value, args: Sequence[Value]) -> Value:
    """The function of the `MAP` `value`, applied to `args` of any shape."""
    if value.attr == "cast":
        return cast(args[0], value.dtype)
    return select(*args) if value.attr == "select" else apply(value.attr, *args)


def _on_packed(value: Value, args: tuple[Value, ...]) -> Value:
    """`value.with_args(args)`, simplified so that the mask which picks the diagonal vanishes."""
    if value.primitive in (*_VIEWS, Primitive.SLICE) and args[0].is_uniform:
        return uniform(args[0].attr, value.shape)
    return mapped(value, args) if value.primitive is Primitive.MAP else value.with_args(args)


def _nothing(like: Value) -> Value:
    return absent((), like.dtype) if like.dtype.kind == "f" else full((), 0, like.dtype)


def _picker(value: Value, forms: Sequence[Form]) -> Diagonal | None:
    """Where a diagonal begins: positions along an axis, compared with the number of the member."""
    for positions, shared, number in zip(value.args, forms, forms[::-1]):
        if shared is None and isinstance(number, Value) and _counted_axis(number) == 0:
            axis = _counted_axis(positions)
            if axis is not None:
                return Diagonal(full(value.shape, True, bool), axis)
    return None


def _counted_axis(value: Value) -> int | None:
    """The axis whose index each element of `value` holds, if there is one."""
    if value.dtype not in (np.int32, np.int64):
        return None
    if value.primitive is Primitive.IOTA:
        return int(value.attr)
    if value.primitive in _VIEWS and (inner := _counted_axis(value.args[0])) is not None:
        return next((axis for axis in range(value.rank) if _carried(value, axis) == (inner,)), None)
    if value.is_constant and not value.is_uniform and not value.attr.varying:
        indices = np.indices(value.shape, sparse=True)
        return next((axis for axis, index in enumerate(indices) if (value.constant == index).all()), None)
    return None


def _keeps_zeros(value: Value, forms: Sequence[Form]) -> bool:
    """Whether `value` is zero wherever its diagonal arguments are."""
    zero = [isinstance(form, Diagonal) or arg.is_zero for arg, form in zip(value.args, forms)]
    match value.primitive:
        case Primitive.MAP if value.attr == "select":
            return zero[2] and (zero[0] or zero[1])
        case Primitive.MAP if value.attr == "div":
            return zero[0] and not zero[1]
        case Primitive.MAP:
            return value.attr in ("mul", "and") or (value.attr in ("add", "sub", "or", "neg", "cast") and all(zero))
        case Primitive.REDUCE | Primitive.SCAN:
            return value.attr[0] in ("add", "or")
        case Primitive.WINDOWS:
            return bool(value.attr[1] == 0)
        case Primitive.GATHER:
            return forms[1] is None
        case Primitive.SCATTER:
            return value.attr == "add" and value.args[0].is_zero and forms[1] is None
        case Primitive.CONCAT:
            return all(zero)
    return value.primitive in (*_VIEWS, Primitive.SLICE, Primitive.DOT, Primitive.OVERLAP_ADD)


def _joined(value: Value, forms: Sequence[Form]) -> Diagonal | None:
    """Pieces side by side along the diagonal's axis, which must all lie on one diagonal."""
    starts: set[Any] = set()
    pieces, offset = [], 0
    for arg, form in zip(value.args, forms):
        if isinstance(form, Diagonal):
            starts.add(form.start - offset if form.axis == value.attr else None)
        pieces.append(form.packed if isinstance(form, Diagonal) else arg)
        offset += arg.shape[value.attr]
    start = starts.pop()
    if starts or start is None:
        return None
    return Diagonal(value.with_args(tuple(pieces)), value.attr, start)


def _unsummed(value: Value, args: Sequence[Value], index: int, axis: int) -> Value | None:
    """The terms of `value`, if it sums along `axis` of argument `index`. They lie along a new first axis."""
    x, length = args[index], args[index].shape[axis]
    if value.primitive is Primitive.REDUCE and axis in value.attr[1]:
        x = transpose(x, [axis, *range(axis), *range(axis + 1, x.rank)])
        return reduce(value.attr[0], x, [other + (other < axis) for other in value.attr[1] if other != axis])
    if value.primitive is Primitive.DOT and axis in value.attr[index]:
        a_summed, b_summed, a_batch, b_batch = map(list, value.attr)
        pair = value.attr[index].index(axis)
        a_batch, b_batch = [a_summed.pop(pair), *a_batch], [b_summed.pop(pair), *b_batch]
        axes = Contraction(*map(tuple, (a_summed, b_summed, a_batch, b_batch)))
        return dot(args[0], args[1], axes) if a_summed else _outer(args[0], args[1], axes)
    if value.primitive is Primitive.SCATTER and axis == 0:
        base = broadcast(args[0], (length, *value.shape))
        return scatter_each("add", base, expand(args[1], [1]), expand(x, [1]))
    return None


def _outer(a: Value, b: Value, axes: Contraction) -> Value:
    """A dot that sums nothing, as a product that fuses with its neighbours."""
    a_free, b_free = axes.free_axes(a.rank, b.rank)
    a = expand(transpose(a, axes.a_batch + a_free), range(a.rank, a.rank + len(b_free)))
    b = expand(transpose(b, axes.b_batch + b_free), range(len(axes.b_batch), len(axes.b_batch) + len(a_free)))
    return a * b
