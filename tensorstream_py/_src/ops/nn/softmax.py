"""Softmax and its cross entropies. Only differences of logits matter, and a logit of -inf removes its class."""

from ... import ir
from ...base import dtypes
from ...graph import Operation, OpType, ShapeError, Site, TensorType
from ...graph.sizes import broadcast_shapes, merge_shapes, merge_sizes, normalize_axis, replaced
from .._shared import ALL, FIRST, FLOATS
from ..arrays.gathering import require_integers
from .activations import weighted


def _along(function: str, x: ir.Value, axis: int) -> ir.Value:
    return ir.expand(ir.reduce(function, x, [axis]), [axis])


def _shifted(logits: ir.Value, axis: int) -> ir.Value:
    """With a maximum of zero, so that exp cannot overflow; in float32 at least, so that the sum cannot either."""
    logits = ir.cast(logits, "float32") if logits.dtype.itemsize < 4 else logits
    return logits - _along("max", logits, axis)


def _softmax(logits: ir.Value, axis: int) -> ir.Value:
    odds = ir.apply("exp", _shifted(logits, axis))
    return ir.cast(odds / _along("add", odds, axis), logits.dtype)


def _surprise(logits: ir.Value, axis: int) -> ir.Value:
    """-log(softmax(logits))"""
    shifted = _shifted(logits, axis)
    return ir.cast(ir.apply("log", _along("add", ir.apply("exp", shifted), axis)) - shifted, logits.dtype)


def _softmax_type(logits: TensorType, *, axis: int) -> TensorType:
    if logits.rank is not None:
        normalize_axis(axis, logits.rank)
    return TensorType(logits.dtype, logits.shape)


def _axis_after_softmax(op: Operation, index: int, axis: int) -> int | None:
    return None if axis == op.attrs["axis"] % len(op.inputs[0].shape) else axis


SOFTMAX = OpType(
    "Softmax",
    _softmax_type,
    lambda site, logits, axis: _softmax(logits, axis % logits.rank),
    alike=ALL,
    kinds=FLOATS,
    keeps_axis=_axis_after_softmax,
)
LOG_SOFTMAX = OpType(
    "LogSoftmax",
    _softmax_type,
    lambda site, logits, axis: -_surprise(logits, axis % logits.rank),
    alike=ALL,
    kinds=FLOATS,
    keeps_axis=_axis_after_softmax,
)


def _cross_entropy_type(logits: TensorType, labels: TensorType, *, axis: int) -> TensorType:
    """The labels broadcast against the logits along all axes but that of the classes."""
    if logits.shape is None or labels.shape is None:
        given = labels.shape if logits.shape is None else logits.shape
        return TensorType(logits.dtype, given and replaced(given, normalize_axis(axis, len(given))))
    from_the_end = normalize_axis(axis, len(logits.shape)) - len(logits.shape)
    if not -from_the_end <= len(labels.shape) <= len(logits.shape):
        raise ShapeError(f"needs labels shaped like the logits, {list(logits.shape)}, but got {list(labels.shape)}")
    merge_sizes(logits.shape[from_the_end], labels.shape[from_the_end], "as many classes in logits as in labels")
    joint = broadcast_shapes([logits.shape, labels.shape]) or ()
    return TensorType(logits.dtype, replaced(joint, len(joint) + from_the_end))


def _lower_cross_entropy(site: Site, logits: ir.Value, labels: ir.Value, axis: int) -> ir.Value:
    axis %= logits.rank
    return ir.reduce("add", weighted(labels, _surprise(logits, axis)), [axis])


def _axis_after_cross_entropy(op: Operation, index: int, axis: int) -> int | None:
    rank = len(op.inputs[0].shape)
    classes, axis = op.attrs.get("axis", -1) % rank, axis + rank - len(op.inputs[index].shape)
    return None if axis == classes else axis - (axis > classes)


CROSS_ENTROPY = OpType(
    "SoftmaxCrossEntropyWithLogits",
    _cross_entropy_type,
    _lower_cross_entropy,
    alike=ALL,
    kinds=FLOATS,
    keeps_axis=_axis_after_cross_entropy,
)


def _sparse_cross_entropy_type(logits: TensorType, labels: TensorType) -> TensorType:
    require_integers(labels, "labels")
    if logits.shape == ():
        raise ShapeError("needs logits with an axis of classes, but got a scalar")
    rows = logits.shape and logits.shape[:-1]
    return TensorType(logits.dtype, merge_shapes(rows, labels.shape, "one label for each row of logits"))


def _is_label(site: Site, logits: ir.Value, labels: ir.Value) -> ir.Value:
    classes, last = logits.shape[-1], logits.rank - 1
    labels = labels if labels.dtype == "int32" else ir.cast(labels, "int64")
    site.require((labels >= 0) & (labels < classes), f"needs labels in [0, {classes}), but got {{}}", labels)
    return ir.apply("eq", ir.iota(logits.shape, last, labels.dtype), ir.expand(labels, [last]))


def _lower_sparse_cross_entropy(site: Site, logits: ir.Value, labels: ir.Value) -> ir.Value:
    last = logits.rank - 1
    return ir.reduce("add", ir.select(_is_label(site, logits, labels), _surprise(logits, last), 0), [last])


SPARSE_CROSS_ENTROPY = OpType(
    "SparseSoftmaxCrossEntropyWithLogits",
    _sparse_cross_entropy_type,
    _lower_sparse_cross_entropy,
    alike=FIRST,
    kinds=FLOATS,
    keeps_axis=_axis_after_cross_entropy,
)


def _is_label_type(logits: TensorType, labels: TensorType) -> TensorType:
    _sparse_cross_entropy_type(logits, labels)
    return TensorType(dtypes.bool, logits.shape)


# It checks the labels again, since a training step need not compute the loss itself.
IS_LABEL = OpType("IsLabel", _is_label_type, _is_label, shape_only=[0], differentiable=False)
