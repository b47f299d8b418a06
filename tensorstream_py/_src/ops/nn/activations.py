"""The elementwise parts of a neural network, each with a formula that neither overflows nor has a false kink."""

from ... import ir
from ...graph import OpType, ShapeError, TensorType
from ...graph.sizes import merge_shapes, merge_sizes
from .._shared import ALL, FLOATS, NUMBERS, from_the_right
from ..math.elementwise import elementwise

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _excess_of_softplus(x: ir.Value) -> ir.Value:
    """softplus(x) - relu(x)"""
    return ir.apply("log1p", ir.apply("exp", -ir.apply("abs", x)))


RELU = elementwise("Relu", lambda x: ir.apply("max", x, 0), NUMBERS)
RELU6 = elementwise("Relu6", lambda x: ir.apply("min", ir.apply("max", x, 0), 6), NUMBERS)
LEAKY_RELU = elementwise("LeakyRelu", lambda x, alpha: ir.select(x > 0, x, alpha * x))
ELU = elementwise("Elu", lambda x: ir.select(x < 0, ir.apply("expm1", x), x))
SELU = elementwise("Selu", lambda x: SELU_SCALE * ir.select(x < 0, SELU_ALPHA * ir.apply("expm1", x), x))
SOFTPLUS = elementwise("Softplus", lambda x: ir.apply("max", x, 0) + _excess_of_softplus(x))
SOFTSIGN = elementwise("Softsign", lambda x: x / (1 + ir.apply("abs", x)))


def weighted(weight: ir.Value, x: ir.Value) -> ir.Value:
    """`weight * x`, where a weight of zero cancels even an infinity."""
    return ir.select(ir.apply("eq", weight, 0), 0, weight * x)


def _logistic_loss(logits: ir.Value, labels: ir.Value) -> ir.Value:
    wrong_side = ir.select(logits > 0, 1 - labels, labels)
    return weighted(wrong_side, ir.apply("abs", logits)) + _excess_of_softplus(logits)


SIGMOID_CROSS_ENTROPY = OpType(
    "SigmoidCrossEntropyWithLogits",
    lambda logits, labels: TensorType(
        logits.dtype, merge_shapes(logits.shape, labels.shape, "logits and labels of one shape")
    ),
    lambda site, logits, labels: _logistic_loss(logits, labels),
    alike=ALL,
    kinds=FLOATS,
    elementwise=True,
    keeps_axis=from_the_right,
)


def _bias_add_type(value: TensorType, bias: TensorType) -> TensorType:
    (count,) = bias.with_rank(1, "a bias")
    if value.shape is None:
        return TensorType(value.dtype, None)
    if not value.shape:
        raise ShapeError("needs a value with an axis of channels, but got a scalar")
    return TensorType(value.dtype, (*value.shape[:-1], merge_sizes(value.shape[-1], count, "a bias for each channel")))


BIAS_ADD = OpType(
    "BiasAdd",
    _bias_add_type,
    lambda site, value, bias: value + bias,
    alike=ALL,
    kinds=NUMBERS,
    elementwise=True,
    keeps_axis=from_the_right,
)
