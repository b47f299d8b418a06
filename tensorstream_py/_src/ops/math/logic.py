"""Comparisons, logic and selection."""

import numpy as np

from ... import ir
from ...base import dtypes
from ...graph import OpType, Site, Tensor, TensorLike, TensorType
from ...graph.sizes import broadcast_shapes
from .._shared import FLOATS, NUMBERS, from_the_right, pass_through, same_type
from .elementwise import binary, elementwise, unary


def _test(name: str, formula: object, kinds: str) -> OpType:
    return elementwise(name, formula, kinds, result=dtypes.bool, differentiable=False)  # type: ignore[arg-type]


equal = binary("equal", "`x == y`", _test("Equal", "eq", "fiubO"))
not_equal = binary("not_equal", "`x != y`", _test("NotEqual", "ne", "fiubO"))
less = binary("less", "`x < y`", _test("Less", "lt", NUMBERS))
less_equal = binary("less_equal", "`x <= y`", _test("LessEqual", "le", NUMBERS))
greater = binary("greater", "`x > y`", _test("Greater", lambda x, y: x > y, NUMBERS))
greater_equal = binary("greater_equal", "`x >= y`", _test("GreaterEqual", lambda x, y: x >= y, NUMBERS))
logical_and = binary("logical_and", "Whether both hold", _test("LogicalAnd", "and", "b"))
logical_or = binary("logical_or", "Whether either holds", _test("LogicalOr", "or", "b"))
logical_xor = binary("logical_xor", "Whether exactly one holds", _test("LogicalXor", "ne", "b"))
logical_not = unary("logical_not", "Whether `x` is false", _test("LogicalNot", "not", "b"))
is_nan = unary("is_nan", "Whether `x` is NaN", _test("IsNan", lambda x: ir.apply("ne", x, x), FLOATS))
is_inf = unary(
    "is_inf", "Whether `x` is infinite", _test("IsInf", lambda x: ir.apply("eq", ir.apply("abs", x), np.inf), FLOATS)
)
is_finite = unary(
    "is_finite",
    "Whether `x` is neither infinite nor NaN",
    _test("IsFinite", lambda x: ir.apply("abs", x) < np.inf, FLOATS),
)


def select(condition: TensorLike, x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x` where `condition` holds and `y` elsewhere. All three broadcast."""
    return SELECT(condition, x, y, name=name)


def _select_type(condition: TensorType, x: TensorType, y: TensorType | None = None) -> TensorType:
    if condition.dtype is not dtypes.bool:
        raise TypeError(f"needs a condition of bools, but got {condition.dtype.name}")
    return TensorType(x.dtype, broadcast_shapes([x.shape, (y or x).shape, condition.shape]))


SELECT = OpType(
    "SelectV2",
    _select_type,
    lambda site, condition, x, y: ir.select(condition, x, y),
    operation="where",
    alike=slice(1, 3),
    elementwise=True,
    keeps_axis=from_the_right,
)


def mask(condition: Tensor, grad: Tensor) -> Tensor:
    """`grad` where `condition` holds, and nothing elsewhere.

    A derivative rule that returns this declares that the rest is no part of the function. The mask then travels
    with the gradient, so that an infinite slope in a branch that was not selected gives no NaN.
    """
    return MASK(condition, grad)


def _lower_mask(site: Site, condition: ir.Value, grad: ir.Value) -> ir.Value:
    if condition.is_constant and not condition.attr.varying and condition.attr.array.all():
        return ir.broadcast(grad, site.shape)  # as where several slices take all of a tensor between them
    return ir.select(condition, grad, ir.absent((), grad.dtype))


MASK = OpType("Mask", _select_type, _lower_mask, elementwise=True, keeps_axis=from_the_right, keeps_zeros=True)


def _narrow_type(condition: TensorType, like: TensorType) -> TensorType:
    if condition.shape is None or like.shape is None:
        return TensorType(dtypes.bool, None)
    pairs = zip(reversed(condition.shape), reversed(like.shape))
    return TensorType(dtypes.bool, [1 if own == 1 else size for own, size in pairs][::-1])


def _lower_narrow(site: Site, condition: ir.Value, like: ir.Value) -> ir.Value:
    padded = (1,) * (condition.rank - len(site.shape)) + site.shape
    axes = [axis for axis, size in enumerate(condition.shape) if size != padded[axis]]
    return ir.reshape(ir.reduce("or", condition, axes), site.shape)


# Whether any of a condition holds along the axes where it would broadcast its second input.
NARROW = OpType("Narrow", _narrow_type, _lower_narrow, shape_only=[1], differentiable=False)


def kink(condition: TensorLike, *tested: Tensor) -> Tensor:
    """`condition`, but connected to `tested`: a derivative by them through it is zero rather than None.

    That is how TensorFlow treats the second derivative of relu, and scripts rely on it.
    """
    return KINK(condition, *tested)


KINK = OpType("Kink", same_type, pass_through, lazy=slice(1, None), returns_input=True)
