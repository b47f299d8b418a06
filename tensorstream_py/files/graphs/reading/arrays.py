"""TensorFlow's ops on arrays, in terms of our public functions."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import tensorstream_py as tf

from ....graph import OP_TYPES, OpType, Tensor, TensorType, Unknown, static_value
from ....ops.slicing import Masks, unslice
from ....ops.special import multiply_no_nan, xdivy, xlogy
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
        return tf.constant(elements, shape=shape)
    return tf.reshape(tf.concat([elements, tf.fill([missing], elements[-1, ...])], 0), shape)


def _counted(number: int) -> int:
    if not 0 <= number <= OUTPUTS_LIMIT:
        raise ValueError(f"it claims {number} outputs")
    return number


def _truncating_div(x: Tensor, y: Tensor) -> Tensor:
    quotient = abs(x) // abs(y)
    return tf.where_v2(tf.equal(x < 0, y < 0), quotient, -quotient)


def _truncating_mod(x: Tensor, y: Tensor) -> Tensor:
    return tf.where_v2(x < 0, -(-x % abs(y)), x % abs(y))


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, axis, *, keep_dims=False: function(x, axis, keep_dims)


def _scan(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, axis, *, exclusive=False, reverse=False: function(x, axis, exclusive, reverse)


def _batch_matmul(a: Tensor, b: Tensor, *, adj_x: bool = False, adj_y: bool = False) -> Tensor:
    product = tf.matmul(a, b, adj_x, adj_y)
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
    return unslice(piece, tf.zeros(shape, piece.dtype), begin, end, strides, masks)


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
    along = tf.one_hot(axis % tf.size(shapes[0]), tf.size(shapes[0]), dtype=shapes[0].dtype)
    return [before * along for before in itertools.accumulate(shapes[:-1], initial=shapes[0] * 0)]


def _mirror_pad_grad(grad: Tensor, paddings: Tensor, *, mode: str) -> Tensor:
    like = tf.zeros(tf.shape(grad) - tf.cast(tf.reduce_sum(paddings, 1), tf.int32), grad.dtype)
    return tf.gradients(tf.pad(like, paddings, mode), like, grad)[0]


def _require_zeros(*settings: Tensor) -> None:
    if any(static_value(x) != 0 for x in settings):
        raise NotImplementedError("only the main diagonal, with zeros around it, is supported")


def _diag(diagonal: Tensor, k: Tensor, rows: Tensor, columns: Tensor, filler: Tensor, *, align: str = "") -> Tensor:
    _require_zeros(k, filler)
    square = tf.matrix_diag(diagonal)
    if static_value(rows) == static_value(columns) == -1:
        return square
    more = tf.maximum(tf.stack([rows, columns]) - tf.shape(diagonal)[-1], 0)
    return tf.pad(square, tf.pad(more[:, None], [[tf.rank(diagonal) - 1, 0], [1, 0]]))


def _diag_part(x: Tensor, k: Tensor, filler: Tensor, *, align: str = "") -> Tensor:
    _require_zeros(k)
    return tf.matrix_diag_part(x)


def _set_diag(x: Tensor, diagonal: Tensor, k: Tensor, *, align: str = "") -> Tensor:
    _require_zeros(k)
    return tf.matrix_set_diag(x, diagonal)


def _stitch(*inputs: Tensor) -> Tensor:
    return tf.dynamic_stitch(inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :])


def _set_difference(a: Tensor, b: Tensor, *, set_operation: str) -> Sequence[Tensor]:
    """A sparse tensor, with which `tf.losses` asserts that weights broadcast."""
    if set_operation != "a-b" or a.shape[-1:].as_list() != [1]:
        raise NotImplementedError("DenseToDenseSetOperation is unsupported, other than a-b for sets of one element")
    rows = tf.where(tf.reduce_all(tf.not_equal(a, b), -1))
    widest = tf.minimum(tf.shape(rows, out_type=tf.int64)[:1], 1)
    dense_shape = tf.concat([tf.shape(a, out_type=tf.int64)[:-1], widest], 0)
    return [tf.pad(rows, [[0, 0], [0, 1]]), tf.gather_nd(a[..., 0], rows), dense_shape]


def _top_k(x: Tensor, k: Tensor, *, sorted: bool = True, index_type: Any = tf.int32) -> Sequence[Tensor]:
    values, indices = tf.math.top_k(x, k)
    return [values, tf.cast(indices, index_type)]


def _search(side: str) -> Callable[..., Tensor]:
    return lambda rows, values, *, out_type=tf.int32: tf.searchsorted(rows, values, side, out_type)


def _regrouping(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, *, block_size, data_format="NHWC": function(x, block_size, data_format=data_format)


CONVERTERS: dict[str, Callable[..., Any]] = {
    **{op: OP_TYPES[op] for op in _SAME.split()},
    **dict.fromkeys(["RefIdentity", "Snapshot", "DeepCopy"], tf.identity),
    "AddV2": tf.add,
    "Inv": tf.reciprocal,
    "Rint": tf.round,
    "TruncateDiv": _truncating_div,
    "Mod": _truncating_mod,
    "TruncateMod": _truncating_mod,
    "DivNoNan": tf.math.divide_no_nan,
    "MulNoNan": multiply_no_nan,
    "Xdivy": xdivy,
    "Xlogy": xlogy,
    "ClipByValue": tf.clip_by_value,
    "Select": tf.where,
    "ZerosLike": tf.zeros_like,
    "OnesLike": tf.ones_like,
    "LinSpace": tf.linspace,
    "PreventGradient": tf.stop_gradient,
    "Slice": tf.slice,
    "Pad": tf.pad,
    "Gather": tf.gather,
    "TensorScatterAdd": tf.tensor_scatter_nd_add,
    "TensorScatterSub": tf.tensor_scatter_nd_sub,
    "SegmentMax": tf.segment_max,
    "SegmentMean": tf.segment_mean,
    "SegmentMin": tf.segment_min,
    "SegmentSum": tf.segment_sum,
    "Diag": tf.diag,
    "DiagPart": tf.diag_part,
    "MatrixDiag": tf.matrix_diag,
    "MatrixDiagPart": tf.matrix_diag_part,
    "MatrixSetDiag": tf.matrix_set_diag,
    **dict.fromkeys(["MatrixDiagV2", "MatrixDiagV3"], _diag),
    **dict.fromkeys(["MatrixDiagPartV2", "MatrixDiagPartV3"], _diag_part),
    **dict.fromkeys(["MatrixSetDiagV2", "MatrixSetDiagV3"], _set_diag),
    "MatrixBandPart": tf.matrix_band_part,
    "Const": _constant,
    "Placeholder": lambda *, dtype, shape=None: tf.placeholder(dtype, shape),
    "PlaceholderV2": lambda *, dtype, shape: tf.placeholder(dtype, shape),
    "PlaceholderWithDefault": lambda x, *, shape: tf.placeholder_with_default(x, shape),
    "EnsureShape": lambda x, *, shape: tf.ensure_shape(x, shape),
    "IdentityN": lambda *inputs: inputs,
    "NoOp": lambda: [],
    "Cast": lambda x, *, DstT: tf.cast(x, DstT),
    "Div": lambda x, y: x / y if x.dtype.is_floating else _truncating_div(x, y),
    "Xlog1py": lambda x, y: multiply_no_nan(tf.log1p(y), x),
    "AccumulateNV2": lambda *terms, shape=None: tf.add_n(terms),
    # Products, reductions and scans
    "MatMul": lambda a, b, *, transpose_a=False, transpose_b=False: tf.matmul(a, b, transpose_a, transpose_b),
    **dict.fromkeys(["BatchMatMul", "BatchMatMulV2"], _batch_matmul),
    "Einsum": lambda *inputs, equation: tf.einsum(equation, *inputs),
    "All": _reduction(tf.reduce_all),
    "Any": _reduction(tf.reduce_any),
    "Max": _reduction(tf.reduce_max),
    "Mean": _reduction(tf.reduce_mean),
    "Min": _reduction(tf.reduce_min),
    "Prod": _reduction(tf.reduce_prod),
    "Sum": _reduction(tf.reduce_sum),
    "EuclideanNorm": _reduction(lambda x, axis, keep: tf.sqrt(tf.reduce_sum(tf.square(x), axis, keep))),
    "ArgMax": lambda x, axis, *, output_type=tf.int64: tf.argmax(x, axis, output_type=output_type),
    "ArgMin": lambda x, axis, *, output_type=tf.int64: tf.argmin(x, axis, output_type=output_type),
    "Cumsum": _scan(tf.cumsum),
    "Cumprod": _scan(tf.cumprod),
    "TopKV2": _top_k,
    "LowerBound": _search("left"),
    "UpperBound": _search("right"),
    # Shapes and layouts
    "Shape": lambda x, *, out_type=tf.int32: tf.shape(x, out_type=out_type),
    "ShapeN": lambda *inputs, out_type=tf.int32: tf.shape_n(inputs, out_type),
    "Size": lambda x, *, out_type=tf.int32: tf.size(x, out_type=out_type),
    "Squeeze": lambda x, *, squeeze_dims=(): tf.squeeze(x, squeeze_dims),
    "BroadcastArgs": lambda *shapes: tf.shape(functools.reduce(tf.add, map(tf.zeros, shapes)), None, shapes[0].dtype),
    "BroadcastGradientArgs": lambda *shapes: BROADCAST_AXES.build(*shapes).outputs,
    "Concat": lambda axis, *pieces: tf.concat(pieces, axis),
    "ConcatOffset": _concat_offsets,
    "Split": lambda axis, x, *, num_split: tf.split(x, _counted(num_split), axis),
    "SplitV": lambda x, sizes, axis, *, num_split: tf.split(x, sizes, axis, _counted(num_split)),
    "Pack": lambda *pieces, axis=0: tf.stack(pieces, axis),
    "Unpack": lambda x, *, num, axis=0: tf.unstack(x, _counted(num), axis),
    "PadV2": lambda x, paddings, filler: tf.pad(x, paddings, constant_values=filler),
    "MirrorPad": lambda x, paddings, *, mode: tf.pad(x, paddings, mode),
    "MirrorPadGrad": _mirror_pad_grad,
    "DepthToSpace": _regrouping(tf.depth_to_space),
    "SpaceToDepth": _regrouping(tf.space_to_depth),
    "ReverseSequence": lambda x, lengths, *, seq_dim, batch_dim=0: tf.reverse_sequence(x, lengths, seq_dim, batch_dim),
    # Picking
    "StridedSlice": _sliced(lambda masks, *inputs: tf.strided_slice(*inputs, *masks)),
    "StridedSliceGrad": _sliced(_unslice),
    "GatherV2": lambda x, indices, axis, *, batch_dims=0: tf.gather(x, indices, axis=axis, batch_dims=batch_dims),
    "OneHot": lambda indices, depth, on, off, *, axis=-1: tf.one_hot(indices, depth, on, off, axis),
    "DynamicPartition": lambda x, parts, *, num_partitions: tf.dynamic_partition(x, parts, _counted(num_partitions)),
    **dict.fromkeys(["DynamicStitch", "ParallelDynamicStitch"], _stitch),
    "Unique": lambda x, *, out_idx=tf.int32: tf.unique(x, out_idx),
    "UniqueWithCounts": lambda x, *, out_idx=tf.int32: tf.unique_with_counts(x, out_idx),
    "DenseToDenseSetOperation": _set_difference,
    "ListDiff": lambda x, y, *, out_idx=tf.int32: tf.setdiff1d(x, y, out_idx),
}
