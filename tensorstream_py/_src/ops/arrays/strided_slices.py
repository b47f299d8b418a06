"""NumPy-style slices."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from ... import ir
from ...graph import (
    Linearity,
    Operation,
    OpType,
    ShapeError,
    Site,
    Size,
    Tensor,
    TensorLike,
    TensorType,
    Unknown,
    convert_to_tensor,
    name_scope,
)
from ...graph.sizes import known
from ..math.elementwise import cast, maximum, minimum
from ..math.logic import select
from . import creation, shaping
from .gathering import gather_or_zero, pick
from .joining import stack

newaxis = None


class Masks(NamedTuple):
    """TensorFlow's encoding of an index: bit i of each tells what its i-th entry is."""

    begin: int = 0  # has no start
    end: int = 0  # has no stop
    ellipsis: int = 0
    new_axis: int = 0
    shrink_axis: int = 0  # is a single position


class Range(NamedTuple):
    """What a slice takes along one axis of its input, and the axis of the result that this becomes, if any."""

    start: Size
    step: Size
    count_: Size
    target: int | None
    is_whole: bool = False


def index(tensor: Tensor, key: Any, name: str | None = None) -> Tensor:
    """`tensor[key]`.

    >>> index(convert_to_tensor([[1, 2, 3]]), (..., slice(1, None), None)).shape.as_list()
    [1, 2, 1]
    """
    entries = list(key) if isinstance(key, (tuple, list)) else [key]
    with name_scope(name, "strided_slice", [tensor]) as scope:
        tensor = convert_to_tensor(tensor)
        axis = 0
        for position, entry in enumerate(entries):
            if entry is Ellipsis:
                axis = -sum(later is not None for later in entries[position + 1 :])
            elif isinstance(entry, Tensor) and entry.type.known_elements is None:
                # Gathering by a computed position needs no new plan for each position.
                rest = (*entries[:position], *entries[position + 1 :])
                return index(pick(tensor, _position(entry), axis), rest, scope)
            elif isinstance(entry, slice) and _is_computed(entry.start) and entry.step in (None, 1):
                rest = (*entries[:position], slice(None), *entries[position + 1 :])
                return index(gather_or_zero(tensor, _window(entry, shaping.shape(tensor)[axis]), axis), rest, scope)
            elif entry is not None:
                axis += 1
        return _sliced(tensor, entries, scope)


def _is_computed(bound: Any) -> bool:
    """Whether `bound` follows from more than constants and shapes."""
    return isinstance(bound, Tensor) and bound.type.elements is None


def _window(entry: slice, size: Tensor) -> Tensor:
    """The positions that `entry` takes. Gathering them needs a plan only for each length, wherever it starts."""
    size = cast(size, "int64")
    bounds = (cast(_position(bound), "int64") for bound in (entry.start, size if entry.stop is None else entry.stop))
    start, stop = (minimum(maximum(select(bound < 0, bound + size, bound), 0), size) for bound in bounds)
    return creation.range(maximum(stop - start, 0)) + start


def _position(entry: Any) -> Any:
    if isinstance(entry, Tensor):
        if entry.dtype.is_integer and entry.type.rank in (0, None):
            return entry
    elif hasattr(entry, "__index__") and not getattr(entry, "ndim", 0):
        return operator.index(entry)
    raise TypeError(
        f"Only integers, slices, ..., None and scalar integer tensors are indices, but got {entry!r}; "
        "use tf.gather or tf.boolean_mask"
    )


def _sliced(tensor: Tensor, entries: Sequence[Any], name: str) -> Tensor:
    bits = dict.fromkeys(Masks._fields, 0)
    bounds = []
    for position, entry in enumerate(entries):
        if isinstance(entry, slice):
            flags = ["begin"] * (entry.start is None) + ["end"] * (entry.stop is None)
            given = zip((entry.start, entry.stop, entry.step), (0, 0, 1))
            bounds.append([default if bound is None else _position(bound) for bound, default in given])
        elif entry is Ellipsis or entry is None:
            flags = ["new_axis" if entry is None else "ellipsis"]
            bounds.append([0, 0, 1])
        else:
            flags = ["shrink_axis"]
            bounds.append([_position(entry), _position(entry) + 1, 1])
        for flag in flags:
            bits[flag] |= 1 << position
    begin, end, strides = (_vector([bound[column] for bound in bounds]) for column in range(3))
    return STRIDED_SLICE(tensor, begin, end, strides, masks=Masks(**bits), name=name)


def _vector(bounds: list[Any]) -> TensorLike:
    if not any(isinstance(bound, Tensor) for bound in bounds):
        return bounds
    return stack([cast(bound, "int64") for bound in bounds])


def strided_slice(
    input_: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: TensorLike = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    name: str | None = None,
) -> Tensor:
    """The op behind `input_[begin:end:strides, ...]`, with one entry in each vector for each subscript.

    Bit i of a mask applies to subscript i: it leaves out its begin or its end, or makes it `...`, `None` or one index.
    """
    if strides is None:
        strides = creation.ones_like(begin) if isinstance(begin, Tensor) else [1] * len(begin)
    masks = Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return STRIDED_SLICE(input_, begin, end, strides, masks=masks, name=name)


def _resolve(shape: Sequence[Size], bounds: Sequence[Any], masks: Masks) -> tuple[list[Range], list[Size]]:
    """The range along each axis of the input, and the shape of the result."""
    if len({len(vector) for vector in bounds}) > 1:
        raise ShapeError("needs begin, end and strides of one length")
    entries = [(Masks(*(mask >> i & 1 for mask in masks)), *entry) for i, entry in enumerate(zip(*bounds))]
    spare = len(shape) - sum(not (flags.ellipsis or flags.new_axis) for flags, *_ in entries)
    ellipses = sum(flags.ellipsis for flags, *_ in entries)
    if spare < 0 or ellipses > 1:
        raise ShapeError(f"needs at most {len(shape)} indices and one ellipsis for shape {list(shape)}")
    ranges: list[Range] = []
    result: list[Size] = []
    for flags, begin, end, step in entries + [(Masks(ellipsis=1), 0, 0, 1)] * (not ellipses):
        if flags.ellipsis:
            for size in shape[len(ranges) : len(ranges) + spare]:
                ranges.append(Range(0, 1, size, len(result), is_whole=True))
                result.append(size)
        elif flags.new_axis:
            result.append(1)
        elif flags.shrink_axis:
            ranges.append(Range(_checked_position(begin, shape[len(ranges)], len(ranges)), 1, 1, None))
        else:
            limits = (None if flags.begin else begin, None if flags.end else end)
            ranges.append(_range(shape[len(ranges)], *limits, step, len(result)))
            result.append(ranges[-1].count_)
    return ranges, result


def _checked_position(position: Size, size: Size, axis: int) -> Size:
    if not known(position, size):
        return Unknown()
    if not -size <= position < size:
        raise ShapeError(f"needs an index in [{-size}, {size}) for axis {axis}, but got {position}")
    return position + size if position < 0 else position


def _range(size: Size, begin: Size | None, end: Size | None, step: Size, target: int) -> Range:
    if step == 0:
        raise ShapeError("needs strides that are not zero")
    if not ir.is_formula(begin) and begin in (None, 0) and end is None and step == 1:
        return Range(0, 1, size, target, is_whole=True)
    if not known(size, begin, end, step):
        return Range(Unknown(), step, size if (begin, end, step) == (None, None, -1) else Unknown(), target)

    def clamped(bound: int | None, default: int) -> int:
        lowest, highest = (0, size) if step > 0 else (-1, size - 1)
        return default if bound is None else min(max(bound + size if bound < 0 else bound, lowest), highest)

    start, stop = (clamped(begin, 0), clamped(end, size)) if step > 0 else (clamped(begin, size - 1), clamped(end, -1))
    count = max(0, -((start - stop) // step))
    return Range(start, step, count, target, is_whole=ir.always_equal(count, size) and step == 1)


def _resolve_types(x: TensorType, bounds: Sequence[TensorType], masks: Masks) -> tuple[list[Range], Any]:
    vectors = [vector.partial_elements for vector in bounds]
    return ([], None) if x.shape is None or None in vectors else _resolve(x.shape, vectors, masks)


def _slice_type(input: TensorType, begin: TensorType, end: TensorType, strides: TensorType, masks: Masks) -> TensorType:
    ranges, shape = _resolve_types(input, (begin, end, strides), masks)
    if input.elements is None or len(ranges) != 1 or not known(*ranges[0][:3]):
        return TensorType(input.dtype, shape)
    start, step, count = ranges[0][:3]
    return TensorType(input.dtype, shape, [input.elements[start + step * i] for i in range(count)])


def _columns(shape: Sequence[int], bounds: Sequence[Any], masks: Masks) -> list[list[Size]]:
    """The starts, the steps and the counts."""
    ranges, _ = _resolve(shape, bounds, masks)
    return [[each[column] for each in ranges] for column in range(3)]


def _lower_slice(site: Site, x: ir.Value, *bounds: Any, masks: Masks) -> ir.Value:
    return ir.reshape(ir.slice_(x, *_columns(x.shape, bounds, masks)), site.shape)


def ranges_of(op: Operation) -> list[Range]:
    """What a strided slice takes along each axis, as far as that is known."""
    return _resolve_types(op.inputs[0].type, [bound.type for bound in op.inputs[1:4]], op.attrs["masks"])[0]


def _whole_axes(sliced: Tensor, op: Operation) -> dict[int, int | None]:
    ranges, _ = _resolve_types(sliced.type, [bound.type for bound in op.inputs[1:4]], op.attrs["masks"])
    return {axis: each.target for axis, each in enumerate(ranges) if each.is_whole}


STRIDED_SLICE = OpType(
    "StridedSlice",
    _slice_type,
    _lower_slice,
    operation="index",
    static=[1, 2, 3],
    linear=Linearity.JOINT,
    keeps_axis=lambda op, index, axis: _whole_axes(op.inputs[0], op).get(axis),
    rearranges=True,
    discards=True,
)


def unslice(
    piece: Tensor, like: Tensor, begin: TensorLike, end: TensorLike, strides: TensorLike, masks: Masks
) -> Tensor:
    """The adjoint of a slice: `piece` in the place that the slice takes from `like`, and nothing elsewhere."""
    return UNSLICE(like, begin, end, strides, piece, masks=masks)


def _unslice_type(like: TensorType, *others: TensorType, masks: Masks) -> TensorType:
    return TensorType(others[-1].dtype, like.shape)


def _lower_unslice(site: Site, like: ir.Value, *others: Any, masks: Masks) -> ir.Value:
    *bounds, piece = others
    starts, steps, counts = _columns(like.shape, bounds, masks)
    return ir.pad(ir.reshape(piece, counts), starts, steps, like.shape, ir.absent((), piece.dtype))


def _axis_after_unslice(op: Operation, index: int, axis: int) -> int | None:
    return next((whole for whole, target in _whole_axes(op.inputs[0], op).items() if target == axis), None)


UNSLICE = OpType(
    "Unslice",
    _unslice_type,
    _lower_unslice,
    shape_only=[0],
    static=[1, 2, 3],
    linear=Linearity.JOINT,
    keeps_axis=_axis_after_unslice,
    rearranges=True,
)
