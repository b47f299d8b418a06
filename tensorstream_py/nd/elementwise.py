"""The functions of `nd` that work element by element. All that take two arrays broadcast them."""

from collections.abc import Callable
from typing import Any

from ..graph import Tensor
from ..nn import activations
from ..ops import elementwise as ops
from ..ops import logic
from .ndarray import NDArray, apply, as_number, power

__all__ = [
    *["abs", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctanh", "ceil", "clip", "cos", "cosh", "erf"],
    *["exp", "expm1", "floor", "log", "log10", "log1p", "log2", "negative", "reciprocal", "relu", "round", "rsqrt"],
    *["sigmoid", "sign", "sin", "sinh", "softsign", "sqrt", "square", "tan", "tanh"],
    *["add", "divide", "maximum", "minimum", "modulo", "multiply", "power", "subtract", "where"],
    *["equal", "greater", "greater_equal", "lesser", "lesser_equal", "not_equal"],
    *["broadcast_add", "broadcast_div", "broadcast_mul", "broadcast_power", "broadcast_sub"],
    *["elemwise_add", "elemwise_div", "elemwise_mul", "elemwise_sub"],
]


def _unary(op: Callable[..., Tensor]) -> Callable[..., NDArray]:
    def function(data: NDArray) -> NDArray:
        return apply(op, [data])

    return function


def _binary(op: Callable[..., Tensor], *constants: Any) -> Callable[..., NDArray]:
    def function(lhs: Any, rhs: Any) -> NDArray:
        return apply(op, [lhs, rhs], *constants)

    return function


def _round_away_from_zero(x: Tensor) -> Tensor:
    size = ops.abs(x)
    whole = ops.floor(size)
    return ops.sign(x) * (whole + ops.cast(2 * (size - whole) >= 1, x.dtype))


abs, negative, sign, reciprocal = map(_unary, [ops.abs, ops.negative, ops.sign, ops.reciprocal])
ceil, floor, round = map(_unary, [ops.ceil, ops.floor, _round_away_from_zero])
square, sqrt, rsqrt = map(_unary, [ops.square, ops.sqrt, ops.rsqrt])
exp, expm1, erf = map(_unary, [ops.exp, ops.expm1, ops.erf])
log, log1p, log2, log10 = map(_unary, [ops.log, ops.log1p, ops.log2, ops.log10])
sin, cos, tan = map(_unary, [ops.sin, ops.cos, ops.tan])
sinh, cosh, tanh = map(_unary, [ops.sinh, ops.cosh, ops.tanh])
arcsin, arccos, arctan = map(_unary, [ops.asin, ops.acos, ops.atan])
arcsinh, arccosh, arctanh = map(_unary, [ops.asinh, ops.acosh, ops.atanh])
relu, sigmoid, softsign = map(_unary, [activations.relu, ops.sigmoid, activations.softsign])

add = broadcast_add = elemwise_add = _binary(ops.add)
subtract = broadcast_sub = elemwise_sub = _binary(ops.subtract)
multiply = broadcast_mul = elemwise_mul = _binary(ops.multiply)
divide = broadcast_div = elemwise_div = _binary(ops.truediv)
broadcast_power = power
maximum, minimum, modulo = map(_binary, [ops.maximum, ops.minimum, ops.mod])
equal, not_equal = _binary(as_number, logic.equal), _binary(as_number, logic.not_equal)
lesser, lesser_equal = _binary(as_number, logic.less), _binary(as_number, logic.less_equal)
greater, greater_equal = _binary(as_number, logic.greater), _binary(as_number, logic.greater_equal)


def clip(data: NDArray, a_min: float, a_max: float) -> NDArray:
    return minimum(maximum(data, a_min), a_max)


def where(condition: NDArray, x: Any, y: Any) -> NDArray:
    """`x` where `condition` is not zero, and `y` elsewhere. A `condition` of one axis chooses whole rows."""
    return apply(_where, [x, y, condition])


def _where(x: Tensor, y: Tensor, condition: Tensor) -> Tensor:
    holds = ops.cast(condition, "bool")
    rank = max(len(x.shape), len(y.shape))
    return logic.select(holds[:, *[None] * (rank - 1)] if len(holds.shape) == 1 < rank else holds, x, y)
