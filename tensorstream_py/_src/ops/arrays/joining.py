"""Joining tensors and taking them apart."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

from ... import ir
from ...base import dtypes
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
from ...graph.conversion import CONVERSIONS, first_tensor
from ...graph.sizes import known, merge_shapes, normalize_axis, replaced, unknown_shape
from .._shared import ALL


def concat(values: Sequence[TensorLike], axis: TensorLike, name: str | None = "concat") -> Tensor:
    """Join tensors along an axis that they have."""
    if isinstance(values, int) and isinstance(axis, (list, tuple)):
        raise TypeError("concat takes (values, axis); the other order is that of TensorFlow before 1.0")
    pieces = list(values) if isinstance(values, (list, tuple)) else [values]
    if not pieces:
        raise ValueError("concat needs at least one tensor")
    return CONCAT(*pieces, axis, name=name or "concat")


def _axis_in(axis: TensorType, rank: int) -> int | None:
    return None if not axis.known_elements else normalize_axis(axis.known_elements[0], rank)


def _concat_type(*inputs: TensorType) -> TensorType:
    *pieces, axis = inputs
    rank = next((piece.rank for piece in pieces if piece.rank is not None), None)
    along = None if rank is None else _axis_in(axis, rank)
    if rank is None or along is None:
        return TensorType(pieces[0].dtype, unknown_shape(rank))
    shapes = [piece.with_rank(rank, "every piece to be") for piece in pieces]
    merge = functools.partial(merge_shapes, what=f"equal sizes on the axes other than {along}")
    others = list(functools.reduce(merge, [replaced(shape, along) for shape in shapes]) or ())  # type: ignore[arg-type]
    others.insert(along, sum(shape[along] for shape in shapes))
    return TensorType(pieces[0].dtype, others, _joined_elements(pieces) if along == 0 else None)


def _joined_elements(pieces: Sequence[TensorType]) -> list[Size] | None:
    if not pieces[0].dtype.is_integer or all(piece.elements is None for piece in pieces):
        return None
    if any(piece.elements is None and any(isinstance(n, ir.Varying) for n in piece.shape or ()) for piece in pieces):
        return None  # counting its elements would tie the plan to one length, as of a sentence after its first token
    parts = [piece.partial_elements for piece in pieces]
    return None if None in parts else [element for part in parts for element in part or ()]


def _lower_concat(site: Site, *inputs: Any) -> ir.Value:
    *pieces, (axis,) = inputs
    return ir.concat(pieces, normalize_axis(axis, len(site.shape)))


def _unless_joined(op: Operation, index: int, axis: int) -> int | None:
    along = _axis_in(op.inputs[-1].type, op.inputs[index].type.rank or 0)
    return None if along in (None, axis) else axis


CONCAT = OpType(
    "ConcatV2",
    _concat_type,
    _lower_concat,
    operation="concat",
    alike=slice(-1),
    static=[-1],
    linear=Linearity.JOINT,
    keeps_axis=_unless_joined,
    rearranges=True,
)


def split(
    value: TensorLike,
    num_or_size_splits: TensorLike,
    axis: TensorLike = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """Cut along `axis` into a number of equal pieces, or into pieces of the given sizes, of which one may be -1."""
    with name_scope(name, "split", [value, num_or_size_splits]) as scope:
        sizes = convert_to_tensor(num_or_size_splits)
        if sizes.type.rank == 0 and sizes.type.known_elements:
            num = sizes.type.known_elements[0]
        elif sizes.type.rank == 1 and sizes.type.is_static:
            num = sizes.shape.as_list()[0]
        if num is None or num < 1:
            raise ValueError(f"split needs to know its number of pieces, at least 1, but got {num}; pass num=")
        return list(SPLIT.build(value, sizes, axis, num_split=num, name=scope).outputs)


def _split_type(value: TensorType, sizes: TensorType, axis: TensorType, *, num_split: int) -> list[TensorType]:
    along = None if value.rank is None else _axis_in(axis, value.rank)
    if value.shape is None or along is None:
        return [TensorType(value.dtype, unknown_shape(value.rank)) for _ in range(num_split)]
    whole = value.shape[along]
    if sizes.rank == 0:
        parts = [whole // num_split] * num_split
    else:
        given = sizes.elements or [Unknown() for _ in range(num_split)]
        parts = [whole - sum(size for size in given if size != -1) if size == -1 else size for size in given]
    if known(whole, *parts) and (sum(parts) != whole or min(parts) < 0):
        wanted = f"{num_split} equal pieces" if sizes.rank == 0 else f"pieces of {list(given)}"
        raise ShapeError(f"needs axis {along} to divide into {wanted}, but it has size {whole}")
    return [TensorType(value.dtype, replaced(value.shape, along, size)) for size in parts]


def _lower_split(site: Site, value: ir.Value, sizes: Any, axis: tuple[int], num_split: int) -> list[ir.Value]:
    along = normalize_axis(axis[0], value.rank)
    counts = [shape[along] for shape in site.shapes]
    starts = itertools.accumulate(counts, initial=0)
    return [ir.slice_axis(value, along, start, count) for start, count in zip(starts, counts)]


SPLIT = OpType(
    "SplitV",
    _split_type,
    _lower_split,
    operation="split",
    static=[1, 2],
    linear=Linearity.JOINT,
    keeps_axis=_unless_joined,
    rearranges=True,
)


def stack(values: Sequence[TensorLike], axis: int = 0, name: str | None = "stack") -> Tensor:
    """Join tensors of one shape along a new axis."""
    if isinstance(values, Tensor) and axis == 0:
        return values
    if not (pieces := list(values)):
        return convert_to_tensor([], name=name)
    return STACK(*pieces, axis=int(axis), name=name or "stack")


def _stack_type(*pieces: TensorType, axis: int) -> TensorType:
    shape = functools.reduce(merge_shapes, [piece.shape for piece in pieces])
    if shape is None:
        return TensorType(pieces[0].dtype, None)
    along = normalize_axis(axis, len(shape) + 1)
    elements = _joined_elements(pieces) if along == 0 else None
    return TensorType(pieces[0].dtype, (*shape[:along], len(pieces), *shape[along:]), elements)


def _lower_stack(site: Site, *pieces: ir.Value, axis: int) -> ir.Value:
    along = axis % len(site.shape)
    return ir.concat([ir.expand(piece, [along]) for piece in pieces], along)


def _axis_after_stack(op: Operation, index: int, axis: int) -> int:
    return axis + (axis >= op.attrs["axis"] % len(op.outputs[0].shape))


STACK = OpType(
    "Pack",
    _stack_type,
    _lower_stack,
    operation="stack",
    alike=ALL,
    linear=Linearity.JOINT,
    keeps_axis=_axis_after_stack,
    rearranges=True,
)


def _pack(values: Sequence[TensorLike], dtype: dtypes.DType | None, name: str | None) -> Tensor:
    """A nested list that holds tensors, as one tensor."""
    dtype = dtype or first_tensor(values).dtype
    with name_scope(name, "packed", values) as scope:
        return stack([x if isinstance(x, Tensor) else convert_to_tensor(x, dtype) for x in values], name=scope)


CONVERSIONS[list] = _pack


def unstack(value: TensorLike, num: int | None = None, axis: int = 0, name: str | None = "unstack") -> list[Tensor]:
    """The slices of `value` along `axis`."""
    with name_scope(name, "unstack", [value]) as scope:
        value = convert_to_tensor(value)
        if num is None and value.type.rank is not None:
            num = value.shape.as_list()[normalize_axis(axis, value.type.rank)]
        if num is None:
            raise ValueError(f"unstack cannot tell the size of axis {axis} of shape {value.shape}; pass num=")
        return list(UNSTACK.build(value, num=int(num), axis=int(axis), name=scope).outputs)


def _unstack_type(value: TensorType, *, num: int, axis: int) -> list[TensorType]:
    if value.shape is None:
        return [TensorType(value.dtype, None)] * num
    along = normalize_axis(axis, len(value.shape))
    if known(value.shape[along]) and value.shape[along] != num:
        raise ShapeError(f"needs axis {along} to have size {num}, but it has {value.shape[along]}")
    if value.rank == 1 and value.elements is not None:
        return [TensorType(value.dtype, (), [element]) for element in value.elements]
    return [TensorType(value.dtype, replaced(value.shape, along))] * num


def _lower_unstack(site: Site, value: ir.Value, *, num: int, axis: int) -> list[ir.Value]:
    return [ir.reshape(ir.slice_axis(value, axis % value.rank, index, 1), site.shape) for index in range(num)]


def _axis_after_unstack(op: Operation, index: int, axis: int) -> int | None:
    along = op.attrs["axis"] % len(op.inputs[0].shape)
    return None if axis == along else axis - (axis > along)


UNSTACK = OpType(
    "Unpack",
    _unstack_type,
    _lower_unstack,
    operation="unstack",
    linear=Linearity.JOINT,
    keeps_axis=_axis_after_unstack,
    rearranges=True,
)
