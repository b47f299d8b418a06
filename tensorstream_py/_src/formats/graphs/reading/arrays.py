"""TensorFlow's ops on arrays, in terms of our public functions."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....autodiff import gradients
from ....base import dtypes
from ....graph import OP_TYPES, OpType, Tensor, TensorType, Unknown, constant, static_value
from ....ops.arrays import (
    creation,
    diagonals,
    gathering,
    joining,
    nd_indexing,
    partitions,
    selection,
    sequences,
    shaping,
    slice_and_pad,
    sorting,
    strided_slices,
    transposing,
)
from ....ops.arrays.strided_slices import Masks, unslice
from ....ops.core import basics
from ....ops.math import contraction, elementwise, logic, norms, products, reductions, scans, segments, special
from ....ops.math.special import multiply_no_nan, xdivy, xlogy
from .. import attributes
from ..wiring import OUTPUTS_LIMIT

_SPELLED_OUT_LIMIT = 2**16  # elements of a constant that may be made up by repeating its last

# Ours have the same inputs as TensorFlow's, and no attributes.
_SAME = (
    "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Digamma Erf Erfc Erfinv Exp Expm1 Floor Lgamma Log Log1p Neg "
    "Reciprocal Round Rsqrt Sigmoid Sign Sin Sinh Sqrt Square Tan Tanh Add AddN Atan2 FloorDiv FloorMod Maximum "
    "Minimum Mul Polygamma Pow RealDiv SquaredDifference Sub Equal Greater GreaterEqual IsFinite IsInf IsNan Less "
    "LessEqual LogicalAnd LogicalNot LogicalOr NotEqual SelectV2 BroadcastTo ConcatV2 ExpandDims Fill Identity "
    "InvertPermutation Range Rank Reshape ReverseV2 Roll StopGradient Tile Transpose Where GatherNd ScatterNd "
    "TensorScatterUpdate UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentSum"
)


def _constant(*, value: Any) -> Tensor:
    elements, shape = attributes.stored_elements(value)
    missing = math.prod(shape) - elements.size
    if elements.size == 1 or missing <= _SPELLED_OUT_LIMIT:
        return constant(elements, shape=shape)
    return shaping.reshape(joining.concat([elements, creation.fill([missing], elements[-1, ...])], 0), shape)


def _counted(number: int) -> int:
    if not 0 <= number <= OUTPUTS_LIMIT:
        raise ValueError(f"it claims {number} outputs")
    return number


def _truncating_div(x: Tensor, y: Tensor) -> Tensor:
    quotient = abs(x) // abs(y)
    return selection.where_v2(logic.equal(x < 0, y < 0), quotient, -quotient)


def _truncating_mod(x: Tensor, y: Tensor) -> Tensor:
    return selection.where_v2(x < 0, -(-x % abs(y)), x % abs(y))


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, axis, *, keep_dims=False: function(x, axis, keep_dims)


def _scan(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, axis, *, exclusive=False, reverse=False: function(x, axis, exclusive, reverse)


def _batch_matmul(a: Tensor, b: Tensor, *, adj_x: bool = False, adj_y: bool = False) -> Tensor:
    product = products.matmul(a, b, adjoint_a=adj_x, adjoint_b=adj_y)
    if a.type.rank is None or b.type.rank is None:
        product.type = TensorType(product.dtype, None)  # matmul would take them for matrices
    return product


def _sliced(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def converter(
        *inputs: Tensor,
        begin_mask: int = 0,
        end_mask: int = 0,
        ellipsis_mask: int = 0,
        new_axis_mask: int = 0,
        shrink_axis_mask: int = 0,
    ) -> Tensor:
        return function(Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask), *inputs)

    return converter


def _unslice(masks: Masks, shape: Tensor, begin: Tensor, end: Tensor, strides: Tensor, piece: Tensor) -> Tensor:
    return unslice(piece, creation.zeros(shape, piece.dtype), begin, end, strides, masks)


def _broadcast_axes_type(*shapes: TensorType) -> list[TensorType]:
    """For each of two shapes, the axes that its gradient is summed over. Summing over a size of 1 does no harm."""
    dtype, sizes = shapes[0].dtype, [shape.known_elements for shape in shapes]
    if None in sizes:
        return [TensorType(dtype, [Unknown()]) for _ in shapes]
    rank = max(len(each or ()) for each in sizes)
    padded = [(1,) * (rank - len(each or ())) + (each or ()) for each in sizes]
    axes = [[axis for axis, size in enumerate(each) if size == 1 and sizes[0] != sizes[1]] for each in padded]
    return [TensorType(dtype, [len(each)], each) for each in axes]


BROADCAST_AXES = OpType("BroadcastGradientArgs", _broadcast_axes_type, static=[0, 1], differentiable=False)


def _concat_offsets(axis: Tensor, *shapes: Tensor) -> list[Tensor]:
    along = selection.one_hot(axis % shaping.size(shapes[0]), shaping.size(shapes[0]), dtype=shapes[0].dtype)
    return [before * along for before in itertools.accumulate(shapes[:-1], initial=shapes[0] * 0)]


def _mirror_pad_grad(grad: Tensor, paddings: Tensor, *, mode: str) -> Tensor:
    like = creation.zeros(
        shaping.shape(grad) - elementwise.cast(reductions.reduce_sum(paddings, 1), dtypes.int32), grad.dtype
    )
    return gradients.gradients(slice_and_pad.pad(like, paddings, mode), like, grad)[0]


def _require_zeros(*settings: Tensor) -> None:
    if any(static_value(x) != 0 for x in settings):
        raise NotImplementedError("only the main diagonal, with zeros around it, is supported")


def _diag(diagonal: Tensor, k: Tensor, rows: Tensor, columns: Tensor, filler: Tensor, *, align: str = "") -> Tensor:
    _require_zeros(k, filler)
    square = diagonals.matrix_diag(diagonal)
    if static_value(rows) == static_value(columns) == -1:
        return square
    more = elementwise.maximum(joining.stack([rows, columns]) - shaping.shape(diagonal)[-1], 0)
    return slice_and_pad.pad(square, slice_and_pad.pad(more[:, None], [[shaping.rank(diagonal) - 1, 0], [1, 0]]))


def _diag_part(x: Tensor, k: Tensor, filler: Tensor, *, align: str = "") -> Tensor:
    _require_zeros(k)
    return diagonals.matrix_diag_part(x)


def _set_diag(x: Tensor, diagonal: Tensor, k: Tensor, *, align: str = "") -> Tensor:
    _require_zeros(k)
    return diagonals.matrix_set_diag(x, diagonal)


def _stitch(*inputs: Tensor) -> Tensor:
    return partitions.dynamic_stitch(inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :])


def _set_difference(a: Tensor, b: Tensor, *, set_operation: str) -> Sequence[Tensor]:
    """A sparse tensor, with which `tf.losses` asserts that weights broadcast."""
    if set_operation != "a-b" or a.shape[-1:].as_list() != [1]:
        raise NotImplementedError("DenseToDenseSetOperation is unsupported, other than a-b for sets of one element")
    rows = selection.where(reductions.reduce_all(logic.not_equal(a, b), -1))
    widest = elementwise.minimum(shaping.shape(rows, out_type=dtypes.int64)[:1], 1)
    dense_shape = joining.concat([shaping.shape(a, out_type=dtypes.int64)[:-1], widest], 0)
    return [slice_and_pad.pad(rows, [[0, 0], [0, 1]]), nd_indexing.gather_nd(a[..., 0], rows), dense_shape]


def _sparse_to_dense(indices: Tensor, sizes: Tensor, values: Tensor, default: Tensor) -> Tensor:
    rows = shaping.reshape(indices, [-1, shaping.size(sizes)])
    values = shaping.broadcast_to(values, shaping.shape(rows)[:1])
    return nd_indexing.tensor_scatter_nd_update(creation.fill(sizes, default), rows, values)


def _reverse_by_flags(x: Tensor, flags: Tensor) -> Tensor:
    """Before version 1.0, `reverse` took a bool for each axis."""
    return OP_TYPES["ReverseV2"](x, np.flatnonzero(np.asarray(static_value(flags))).astype(np.int32))


def _top_k(x: Tensor, k: Tensor, *, sorted: bool = True, index_type: Any = dtypes.int32) -> Sequence[Tensor]:
    values, indices = sorting.top_k(x, k)
    return [values, elementwise.cast(indices, index_type)]


def _search(side: str) -> Callable[..., Tensor]:
    return lambda rows, values, *, out_type=dtypes.int32: sorting.searchsorted(rows, values, side, out_type)


def _regrouping(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, *, block_size, data_format="NHWC": function(x, block_size, data_format=data_format)


CONVERTERS: dict[str, Callable[..., Any]] = {
    **{op: OP_TYPES[op] for op in _SAME.split()},
    **dict.fromkeys(["RefIdentity", "Snapshot", "DeepCopy"], basics.identity),
    "AddV2": elementwise.add,
    "Inv": elementwise.reciprocal,
    "Rint": elementwise.round,
    "TruncateDiv": _truncating_div,
    "Mod": _truncating_mod,
    "TruncateMod": _truncating_mod,
    "DivNoNan": special.div_no_nan,
    "MulNoNan": multiply_no_nan,
    "Xdivy": xdivy,
    "Xlogy": xlogy,
    "ClipByValue": norms.clip_by_value,
    "Select": selection.where,
    "ZerosLike": creation.zeros_like,
    "OnesLike": creation.ones_like,
    "LinSpace": creation.linspace,
    "PreventGradient": basics.stop_gradient,
    "Slice": slice_and_pad.slice,
    "Pad": slice_and_pad.pad,
    "Gather": gathering.gather,
    "TensorScatterAdd": nd_indexing.tensor_scatter_nd_add,
    "TensorScatterSub": nd_indexing.tensor_scatter_nd_sub,
    "SegmentMax": segments.segment_max,
    "SegmentMean": segments.segment_mean,
    "SegmentMin": segments.segment_min,
    "SegmentSum": segments.segment_sum,
    "Diag": diagonals.diag,
    "DiagPart": diagonals.diag_part,
    "MatrixDiag": diagonals.matrix_diag,
    "MatrixDiagPart": diagonals.matrix_diag_part,
    "MatrixSetDiag": diagonals.matrix_set_diag,
    **dict.fromkeys(["MatrixDiagV2", "MatrixDiagV3"], _diag),
    **dict.fromkeys(["MatrixDiagPartV2", "MatrixDiagPartV3"], _diag_part),
    **dict.fromkeys(["MatrixSetDiagV2", "MatrixSetDiagV3"], _set_diag),
    "MatrixBandPart": diagonals.matrix_band_part,
    "BatchMatrixDiag": diagonals.matrix_diag,
    "BatchMatrixDiagPart": diagonals.matrix_diag_part,
    "BatchMatrixSetDiag": diagonals.matrix_set_diag,
    "BatchMatrixBandPart": diagonals.matrix_band_part,
    "Const": _constant,
    "Placeholder": lambda *, dtype, shape=None: basics.placeholder(dtype, shape),
    "PlaceholderV2": lambda *, dtype, shape: basics.placeholder(dtype, shape),
    "PlaceholderWithDefault": lambda x, *, shape: basics.placeholder_with_default(x, shape),
    "EnsureShape": lambda x, *, shape: basics.ensure_shape(x, shape),
    "IdentityN": lambda *inputs: inputs,
    "NoOp": lambda: [],
    "Cast": lambda x, *, DstT: elementwise.cast(x, DstT),
    "Div": lambda x, y: x / y if x.dtype.is_floating else _truncating_div(x, y),
    "Xlog1py": lambda x, y: multiply_no_nan(elementwise.log1p(y), x),
    "AccumulateNV2": lambda *terms, shape=None: elementwise.add_n(terms),
    # Products, reductions and scans
    "MatMul": lambda a, b, *, transpose_a=False, transpose_b=False: products.matmul(a, b, transpose_a, transpose_b),
    **dict.fromkeys(["BatchMatMul", "BatchMatMulV2"], _batch_matmul),
    "Einsum": lambda *inputs, equation: contraction.einsum(equation, *inputs),
    "All": _reduction(reductions.reduce_all),
    "Any": _reduction(reductions.reduce_any),
    "Max": _reduction(reductions.reduce_max),
    "Mean": _reduction(reductions.reduce_mean),
    "Min": _reduction(reductions.reduce_min),
    "Prod": _reduction(reductions.reduce_prod),
    "Sum": _reduction(reductions.reduce_sum),
    "EuclideanNorm": _reduction(
        lambda x, axis, keep: elementwise.sqrt(reductions.reduce_sum(elementwise.square(x), axis, keep))
    ),
    "ArgMax": lambda x, axis, *, output_type=dtypes.int64: reductions.argmax(x, axis, output_type=output_type),
    "ArgMin": lambda x, axis, *, output_type=dtypes.int64: reductions.argmin(x, axis, output_type=output_type),
    "Cumsum": _scan(scans.cumsum),
    "Cumprod": _scan(scans.cumprod),
    "TopK": lambda x, *, k, sorted=True: sorting.top_k(x, k),
    "TopKV2": _top_k,
    "LowerBound": _search("left"),
    "UpperBound": _search("right"),
    # Shapes and layouts
    "Shape": lambda x, *, out_type=dtypes.int32: shaping.shape(x, out_type=out_type),
    "ShapeN": lambda *inputs, out_type=dtypes.int32: shaping.shape_n(inputs, out_type),
    "Size": lambda x, *, out_type=dtypes.int32: shaping.size(x, out_type=out_type),
    "Squeeze": lambda x, *, squeeze_dims=(): shaping.squeeze(x, squeeze_dims),
    "BroadcastArgs": lambda *shapes: shaping.shape(
        functools.reduce(elementwise.add, map(creation.zeros, shapes)), None, shapes[0].dtype
    ),
    "BroadcastGradientArgs": lambda *shapes: BROADCAST_AXES.build(*shapes).outputs,
    "Concat": lambda axis, *pieces: joining.concat(pieces, axis),
    "ConcatOffset": _concat_offsets,
    "Split": lambda axis, x, *, num_split: joining.split(x, _counted(num_split), axis),
    "SplitV": lambda x, sizes, axis, *, num_split: joining.split(x, sizes, axis, _counted(num_split)),
    "Pack": lambda *pieces, axis=0: joining.stack(pieces, axis),
    "Unpack": lambda x, *, num, axis=0: joining.unstack(x, _counted(num), axis),
    "PadV2": lambda x, paddings, filler: slice_and_pad.pad(x, paddings, constant_values=filler),
    "MirrorPad": lambda x, paddings, *, mode: slice_and_pad.pad(x, paddings, mode),
    "MirrorPadGrad": _mirror_pad_grad,
    "DepthToSpace": _regrouping(transposing.depth_to_space),
    "SpaceToDepth": _regrouping(transposing.space_to_depth),
    "ReverseSequence": lambda x, lengths, *, seq_dim, batch_dim=0: sequences.reverse_sequence(
        x, lengths, seq_dim, batch_dim
    ),
    # Picking
    "StridedSlice": _sliced(lambda masks, *inputs: strided_slices.strided_slice(*inputs, *masks)),
    "StridedSliceGrad": _sliced(_unslice),
    "GatherV2": lambda x, indices, axis, *, batch_dims=0: gathering.gather(
        x, indices, axis=axis, batch_dims=batch_dims
    ),
    "OneHot": lambda indices, depth, on, off, *, axis=-1: selection.one_hot(indices, depth, on, off, axis),
    "DynamicPartition": lambda x, parts, *, num_partitions: partitions.dynamic_partition(
        x, parts, _counted(num_partitions)
    ),
    **dict.fromkeys(["DynamicStitch", "ParallelDynamicStitch"], _stitch),
    "Unique": lambda x, *, out_idx=dtypes.int32: partitions.unique(x, out_idx),
    "UniqueWithCounts": lambda x, *, out_idx=dtypes.int32: partitions.unique_with_counts(x, out_idx),
    "SparseToDense": _sparse_to_dense,
    "Reverse": _reverse_by_flags,
    "DenseToDenseSetOperation": _set_difference,
    "ListDiff": lambda x, y, *, out_idx=dtypes.int32: partitions.setdiff1d(x, y, out_idx),
}
