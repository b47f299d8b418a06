"""Our op types that TensorFlow lacks or spells otherwise, in terms of simpler ones.

A rewrite takes an op's inputs and attributes. It gives the outputs, or None if the op can be written as it is.
What it builds is rewritten in turn.
"""

import math
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....base import dtypes
from ....graph import Tensor, static_value
from ....graph.sizes import known, normalize_axes, same_shape, same_size
from ....ops.arrays import creation
from ....ops.arrays.creation import ones, zeros_like
from ....ops.arrays.gathering import GATHER, gather, unsorted_segment_sum
from ....ops.arrays.joining import concat, stack
from ....ops.arrays.permutations import axes_first, inverse_permutation
from ....ops.arrays.shaping import broadcast_to, expand_dims, rank, reshape, shape, size, transpose
from ....ops.arrays.slice_and_pad import pad, slice
from ....ops.arrays.strided_slices import Masks
from ....ops.arrays.tiling import reverse as flip
from ....ops.arrays.transposing import as_matrix
from ....ops.control.loops import scan
from ....ops.math.contraction import terms_of
from ....ops.math.elementwise import cast, log, maximum
from ....ops.math.logic import equal, not_equal, select
from ....ops.math.reductions import reduce_any, reduce_sum
from ....ops.math.scans import cumsum
from .raw import raw, raw_outputs


def zero_like(x: Tensor) -> np.ndarray:
    """A scalar."""
    return np.array(b"" if x.dtype is dtypes.string else 0, x.dtype.numpy)


def as_int32(x: Tensor) -> Tensor:
    return cast(x, dtypes.int32)


def _indices(*tensors: Tensor) -> list[Tensor]:
    """In one of the two dtypes that TensorFlow indexes by."""
    dtype = dtypes.int32 if all(x.dtype is dtypes.int32 for x in tensors) else dtypes.int64
    return [cast(x, dtype) for x in tensors]


def _matmul(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor | None:
    return None if a.type.rank == b.type.rank == 2 else raw("BatchMatMulV2", a, b, adj_x=transpose_a, adj_y=transpose_b)


def _filled_like(op: str, number: int) -> Callable[..., Tensor]:
    def rewrite(x: Tensor, *, dtype: dtypes.DType | None) -> Tensor:
        return raw(op, x) if dtype in (None, x.dtype) else creation.fill(shape(x), np.array(number, dtype.numpy))

    return rewrite


# Shapes


def _expand_dims(x: Tensor, axis: Tensor) -> Tensor | None:
    if axis.shape.num_elements() == 1:
        return None
    if x.type.rank is not None and (axes := axis.type.known_elements) is not None:
        for each in normalize_axes(axes, x.type.rank + len(axes)):
            x = expand_dims(x, each)
        return x
    count = rank(x) + size(axis)
    is_old = as_int32(~reduce_any(equal(expand_dims(creation.range(count), 1), as_int32(axis) % count), 1))
    return reshape(x, gather(concat([[1], shape(x)], 0), cumsum(is_old) * is_old))


def _transpose(x: Tensor, perm: Tensor) -> Tensor | None:
    order = perm.type.known_elements
    if order and min(order) >= 0:
        return None
    if order == ():
        return raw("Transpose", x, creation.range(rank(x) - 1, -1, -1))
    return raw("Transpose", x, as_int32(perm) % maximum(rank(x), 1))


def _sum_to(x: Tensor, like: Tensor) -> Tensor:
    reduce, before, after = reduce_any if x.dtype.is_bool else reduce_sum, x.type.shape, like.type.shape
    if before is not None and after is not None:
        extra = len(before) - len(after)
        pairs = list(zip(before[extra:], after))
        if all(same_size(a, b) or known(b) for a, b in pairs):
            ones_wanted = [extra + axis for axis, (a, b) in enumerate(pairs) if b == 1 and a != 1]
            x = reduce(x, ones_wanted, keepdims=True) if ones_wanted else x
            return reduce(x, list(range(extra))) if extra else x
    _, axes = raw_outputs("BroadcastGradientArgs", [shape(x), shape(like)])
    return reshape(reduce(x, axes), shape(like))


def _split(x: Tensor, sizes: Tensor, axis: Tensor, *, num_split: int) -> Sequence[Tensor]:
    op, inputs = ("Split", [as_int32(axis), x]) if sizes.type.rank == 0 else ("SplitV", [x, sizes, as_int32(axis)])
    return raw_outputs(op, inputs, [x.dtype] * num_split, num_split=num_split)


def _untile(tiled: Tensor, multiples: Tensor, like: Tensor) -> Tensor:
    interleaved = reshape(stack([as_int32(multiples), shape(like)], 1), [-1])
    return (reduce_any if tiled.dtype.is_bool else reduce_sum)(
        reshape(tiled, interleaved), creation.range(0, size(interleaved), 2)
    )


def _line_up(condition: Tensor, x: Tensor) -> Tensor:
    return reshape(condition, concat([shape(condition), ones([rank(x) - rank(condition)], dtypes.int32)], 0))


# Picking


def _narrow(condition: Tensor, like: Tensor) -> Tensor:
    """An axis of size 1 stays so, since the result goes on to mask tensors of other sizes."""
    own, wanted = shape(condition), shape(like)
    own, wanted = own[maximum(size(own) - size(wanted), 0) :], wanted[maximum(size(wanted) - size(own), 0) :]
    return _sum_to(condition, creation.ones(select(equal(own, 1), own, wanted), bool))


def _mask_attributes(masks: Masks) -> dict[str, int]:
    return {f"{kind}_mask": bits for kind, bits in masks._asdict().items()}


def _unslice(like: Tensor, begin: Tensor, end: Tensor, strides: Tensor, piece: Tensor, *, masks: Masks) -> Tensor:
    return raw("StridedSliceGrad", *_indices(shape(like), begin, end, strides), piece, **_mask_attributes(masks))


def _slice(x: Tensor, begin: Tensor, sizes: Tensor, *, inside: bool) -> Tensor:
    if inside:
        return raw("Slice", x, *_indices(begin, sizes))
    begin, sizes = as_int32(begin), as_int32(sizes)
    return slice(pad(x, maximum(stack([-begin, begin + sizes - shape(x)], 1), 0)), maximum(begin, 0), sizes)


def _pad(x: Tensor, paddings: Tensor, filler: Tensor) -> Tensor:
    return raw("Pad", x, paddings) if static_value(filler) == 0 else raw("PadV2", x, paddings, filler)


def _gather(params: Tensor, indices: Tensor, axis: Tensor, *, outside: str, batch_dims: int = 0) -> Tensor:
    (indices,) = _indices(indices)
    if outside != "error":
        along = as_int32(axis) % rank(params)
        count = gather(shape(params, out_type=indices.dtype), along)
        if outside == "wrap":
            indices %= count
        else:  # One more slice, of zeros, takes all the indices that are out of range.
            params = pad(params, expand_dims(as_int32(equal(creation.range(rank(params)), along)), 1) * [0, 1])
            indices = select((indices >= 0) & (indices < count), indices, count)
    return raw("GatherV2", params, indices, axis, batch_dims=batch_dims)


def _ungather(grad: Tensor, like: Tensor, indices: Tensor, axis: Tensor, **attrs: Any) -> Tensor:
    """Gathering the elements' own numbers tells where each came from. They start at 1, as 0 is "nowhere"."""
    sources = GATHER(reshape(creation.range(1, size(like) + 1), shape(like)), indices, axis, **attrs) - 1
    return reshape(unsorted_segment_sum(grad, sources, size(like)), shape(like))


def _is_hot(indices: Tensor, depth: Tensor, *, axis: int) -> Tensor:
    if axis < -1:
        axis += len(indices.shape) + 1
    return raw("OneHot", *_indices(indices), as_int32(depth), True, False, axis=axis)


def _top_k(x: Tensor, k: Tensor, *, ascending: bool) -> Sequence[Tensor]:
    def mirrored(y: Tensor) -> Tensor:
        return y if not ascending else -y if y.dtype.is_floating else -1 - y

    values, indices = raw_outputs("TopKV2", [mirrored(x), as_int32(k)], sorted=True)
    return [mirrored(values), indices]


def _search_sorted(rows: Tensor, values: Tensor, *, side: str, out_type: dtypes.DType) -> Tensor:
    op = "LowerBound" if side == "left" else "UpperBound"
    return reshape(raw(op, as_matrix(rows, -1), as_matrix(values, -1), out_type=out_type), shape(values))


def _stitch(*inputs: Tensor) -> Tensor:
    half = len(inputs) // 2
    return raw("DynamicStitch", *map(as_int32, inputs[:half]), *inputs[half:])


def _members(data: Tensor, partitions: Tensor, *, num_partitions: int) -> list[Tensor]:
    return [raw("Where", equal(partitions, part)) for part in range(num_partitions)]


def _einsum(a: Tensor, b: Tensor, *, equation: str) -> Tensor:
    """Our digits label the axes that broadcast. TensorFlow has only letters, whose axes do not."""
    *terms, result = terms_of(equation)
    operands = [a, b]
    for digit in filter(str.isdigit, result):
        if all(digit in term for term in terms):
            sizes = [shape(x)[term.index(digit)] for x, term in zip(operands, terms)]
            joint = select(equal(sizes[0], 1), sizes[1], sizes[0])
            operands = [
                broadcast_to(x, select([label == digit for label in term], joint, shape(x)))
                for x, term in zip(operands, terms)
            ]
    spare = [letter for letter in string.ascii_letters if letter not in equation]
    return raw("Einsum", *operands, equation=equation.translate(dict(zip(map(ord, string.digits), spare))))


def _last_occurrence(indices: Tensor, table: Tensor) -> Tensor:
    return gather(raw("UnsortedSegmentMax", creation.range(size(indices)), indices, shape(table)[0]), indices)


def _carry(terms: Tensor, factors: Tensor, axis: Tensor, *, reverse: bool) -> Tensor:
    order = axes_first(terms, axis)
    rows = [flip(transpose(x, order), [0]) if reverse else transpose(x, order) for x in (terms, factors)]
    nothing = creation.zeros(shape(rows[0])[1:], terms.dtype)
    totals = reshape(scan(lambda total, row: total * row[1] + row[0], rows, nothing), shape(rows[0]))
    carried = concat([expand_dims(nothing, 0), totals], 0)[:-1]
    return transpose(flip(carried, [0]) if reverse else carried, inverse_permutation(order))


def _first(x: Tensor, *others: Tensor, **attrs: Any) -> Tensor:
    return x


REWRITES: dict[str, Callable[..., Any]] = {
    "Const": lambda *, value: raw("Const", value=value, dtype=dtypes.as_dtype(value.dtype)),
    "Log2": lambda x: log(x) / math.log(2),
    "Log10": lambda x: log(x) / math.log(10),
    "Cast": lambda x, *, dtype: raw("Cast", x, DstT=dtype),
    "SigmoidGrad": lambda y, dy: None if same_shape(y.type.shape, dy.type.shape) else dy * (y * (1 - y)),
    "LogicalXor": not_equal,
    "Select": select,
    "Mask": lambda condition, grad: select(condition, grad, zero_like(grad)),
    "Monomial": lambda x, power, factor: select(equal(factor, 0), zero_like(x), factor * x**power),
    "Kink": _first,
    "AsRead": _first,
    "Narrow": _narrow,
    "EnsureLike": _first,
    "UnlessEmpty": lambda statistic, batch: select(size(batch) > 0, statistic, 0),
    "MatMul": _matmul,
    "ZerosLike": _filled_like("ZerosLike", 0),
    "OnesLike": _filled_like("OnesLike", 1),
    "AbsentLike": lambda x, *, dtype: zeros_like(x),
    "ExpandDims": _expand_dims,
    "Transpose": _transpose,
    "SumTo": _sum_to,
    "SplitV": _split,
    "Untile": _untile,
    "LineUp": _line_up,
    "StridedSlice": lambda x, *bounds, masks: raw("StridedSlice", x, *_indices(*bounds), **_mask_attributes(masks)),
    "Unslice": _unslice,
    "Slice": _slice,
    "Pad": _pad,
    "GatherV2": _gather,
    "Ungather": _ungather,
    "DynamicStitch": _stitch,
    "ScatterNd": lambda rows, updates, sizes: raw("ScatterNd", cast(rows, "int64"), updates, cast(sizes, "int64")),
    "IsHot": _is_hot,
    "TopKV2": _top_k,
    "SearchSorted": _search_sorted,
    "LastOccurrence": _last_occurrence,
    "PartitionMembers": _members,
    "Einsum": _einsum,
    "Carry": _carry,
    "LoopParameter": lambda *, type: raw("Placeholder", dtype=type.dtype),
}
