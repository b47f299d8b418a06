"""The gem's ops. Most are TensorFlow's under another name, with the same inputs and fewer attributes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ...graph import Tensor, constant, static_value
from ...networks import initializers
from ...networks.nn import activations
from ...ops.arrays import creation, gathering, joining, shaping, slice_and_pad
from ...ops.control.branches import cond
from ...ops.core import basics
from ...ops.math import elementwise, random, reductions, scans
from ...ops.state import updates
from ..graphs.reading.walk import CONVERTERS as OF_TENSORFLOW, keywords_of
from .files import Record, as_dtype

# TensorFlow's names, where they are not the gem's in CamelCase.
_RENAMED = {
    **{"max": "Maximum", "min": "Minimum", "mod": "FloorMod", "negate": "Neg", "where": "SelectV2"},
    **{"flow_dynamic_stitch": "DynamicStitch", "stack": "Pack", "top_k": "TopKV2", "setdiff1d": "ListDiff"},
    **{"apply_rms_prop": "ApplyRMSProp", "apply_centered_rms_prop": "ApplyCenteredRMSProp"},
    "softmax_cross_entropy_with_logits_v2": "SoftmaxCrossEntropyWithLogits",
}
_BROADCASTING = ("add", "sub", "mul", "div", "pow", "max", "min", "equal", "not_equal", "less", "greater")


def convert(record: Record, inputs: list[Any]) -> Any:
    if record.op in _OWN:
        return _OWN[record.op](record, *inputs)
    converter = OF_TENSORFLOW[_RENAMED.get(record.op) or record.op.title().replace("_", "")]
    if record.op in _BROADCASTING:  # Ruby mixes integers with floats
        dtype = next((x.dtype for x in inputs if x.dtype.is_floating), inputs[0].dtype)
        inputs = [elementwise.cast(x, dtype) for x in inputs]
    attrs = {
        key: as_dtype(value) if key.endswith("_type") else value
        for key, value in record.attrs.items()
        if key in keywords_of(converter)
    }
    return converter(*inputs, **attrs)


def _shape(record: Record, given: Sequence[Tensor]) -> Any:
    return given[0] if given else record.attrs["shape"]


def _index(record: Record, whole: Tensor | Sequence[Tensor], position: Tensor) -> Tensor:
    return whole[position] if isinstance(whole, Tensor) else whole[int(static_value(position))]  # type: ignore[arg-type]


def _case(record: Record, predicates: Tensor, result: Tensor, *choices: Tensor) -> Tensor:
    """The last choice whose predicate holds, as in the gem, else the default."""
    for number, choice in enumerate(choices):
        holds = shaping.reshape(predicates, [-1])[number]
        result = cond(holds, partial(basics.identity, choice), partial(basics.identity, result))
    return result


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda record, x, axis=None: function(x, axis, record.attrs.get("keepdims", False))


def _extreme(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda record, x, axis=0: function(x, axis, output_type=as_dtype(record.attrs.get("output_type", "int32")))


def _drawn(draw: Callable[..., Tensor], **defaults: float) -> Callable[..., Tensor]:
    def converter(record: Record, *shape: Tensor) -> Tensor:
        settings = {key: record.attrs.get(key, default) for key, default in defaults.items()}
        return draw(_shape(record, shape), dtype=record.dtype, seed=record.attrs.get("seed"), **settings)

    return converter


def _softmax_grad(record: Record, x: Tensor, grad: Tensor) -> Tensor:
    y = activations.softmax(x)
    return y * (grad - reductions.reduce_sum(grad * y, -1, keepdims=True))


def _convolving(op: str) -> Callable[..., Tensor]:
    return lambda record, *inputs: OF_TENSORFLOW[op](
        *inputs, strides=record.attrs["strides"], padding=record.attrs["padding"]
    )


# Each takes the record, then the inputs.
_OWN: dict[str, Callable[..., Any]] = {
    "const": lambda record: constant(record.attrs["value"], record.dtype),
    "placeholder": lambda record: basics.placeholder(record.dtype, record.attrs.get("shape")),
    "cast": lambda record, x: elementwise.cast(x, record.dtype),
    "index": _index,
    "case": _case,
    "flow_group": lambda record, *inputs: basics.group(*inputs),
    "assign": lambda record, variable, value: updates.assign(variable, elementwise.cast(value, variable.dtype)),
    "sum": _reduction(reductions.reduce_sum),
    "prod": _reduction(reductions.reduce_prod),
    "mean": _reduction(reductions.reduce_mean),
    "argmax": _extreme(reductions.argmax),
    "argmin": _extreme(reductions.argmin),
    "cumprod": lambda record, x: scans.cumprod(
        x, **{key: record.attrs.get(key, 0) for key in ("axis", "exclusive", "reverse")}
    ),
    "zeros": lambda record, *shape: creation.zeros(_shape(record, shape), record.dtype),
    "ones": lambda record, *shape: creation.ones(_shape(record, shape), record.dtype),
    "fill": lambda record, *inputs: creation.fill(_shape(record, inputs[:-1]), inputs[-1]),
    "eye": lambda record, rows, columns: creation.eye(rows, columns, dtype=record.dtype),
    "random_uniform": _drawn(random.random_uniform, minval=0, maxval=1),
    "random_standard_normal": _drawn(random.random_normal, mean=0, stddev=1),
    "truncated_normal": _drawn(random.truncated_normal, mean=0, stddev=1),
    "glorot_uniform": lambda record: initializers.glorot_uniform(record.attrs.get("seed"))(
        record.attrs["shape"], record.dtype
    ),
    "transpose": lambda record, x, order=None: shaping.transpose(x, order),
    "squeeze": lambda record, x: shaping.squeeze(x, record.attrs.get("axis") or None),
    "unstack": lambda record, x: joining.unstack(x, record.attrs.get("num"), record.attrs.get("axis", 0)),
    "split": lambda record, x, sizes, axis: joining.split(x, static_value(sizes).tolist(), axis),  # type: ignore[union-attr]
    "slice": lambda record, x, begin: slice_and_pad.slice(x, begin, record.attrs["size"]),
    "gather": lambda record, x, indices: gathering.gather(x, indices, axis=record.attrs.get("axis", 0)),
    "gather_grad": lambda record, grad, indices, shape: gathering.unsorted_segment_sum(grad, indices, shape[0]),
    **{
        f"conv2d{kind}": _convolving(f"Conv2D{kind.title().replace('_', '')}")
        for kind in ("", "_backprop_input", "_backprop_filter")
    },
    # These take the input of the function, where TensorFlow's take its result.
    "sigmoid_grad": lambda record, x, grad: elementwise.sigmoid_grad(elementwise.sigmoid(x), grad),
    "tanh_grad": lambda record, x: 1 - elementwise.square(elementwise.tanh(x)),
    "softmax_grad": _softmax_grad,
}
