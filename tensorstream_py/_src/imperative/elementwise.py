"""The functions of `nd` that work element by element. All that take two arrays broadcast them."""

from collections.abc import Callable
from typing import Any

from ..base.naming import named
from ..graph import Tensor
from ..networks.nn import activations
from ..ops.math import elementwise as ops, logic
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


def _unary(name: str, meaning: str, op: Callable[..., Tensor]) -> Callable[..., NDArray]:
    def function(data: NDArray) -> NDArray:
        return apply(op, [data])

    return named(function, name, f"{meaning}, element by element.")


def _binary(name: str, meaning: str, op: Callable[..., Tensor], *constants: Any) -> Callable[..., NDArray]:
    def function(lhs: Any, rhs: Any) -> NDArray:
        return apply(op, [lhs, rhs], *constants)

    return named(function, name, f"{meaning}, element by element. The two broadcast.")


def _round_away_from_zero(x: Tensor) -> Tensor:
    size = ops.abs(x)
    whole = ops.floor(size)
    return ops.sign(x) * (whole + ops.cast(2 * (size - whole) >= 1, x.dtype))


abs = _unary("abs", "The absolute value", ops.abs)
arccos = _unary("arccos", "The inverse cosine", ops.acos)
arccosh = _unary("arccosh", "The inverse hyperbolic cosine", ops.acosh)
arcsin = _unary("arcsin", "The inverse sine", ops.asin)
arcsinh = _unary("arcsinh", "The inverse hyperbolic sine", ops.asinh)
arctan = _unary("arctan", "The inverse tangent", ops.atan)
arctanh = _unary("arctanh", "The inverse hyperbolic tangent", ops.atanh)
ceil = _unary("ceil", "`data` rounded up", ops.ceil)
cos = _unary("cos", "The cosine", ops.cos)
cosh = _unary("cosh", "The hyperbolic cosine", ops.cosh)
erf = _unary("erf", "The error function", ops.erf)
exp = _unary("exp", "e to the power `data`", ops.exp)
expm1 = _unary("expm1", "`exp(data) - 1`, accurate near 0", ops.expm1)
floor = _unary("floor", "`data` rounded down", ops.floor)
log = _unary("log", "The natural logarithm", ops.log)
log10 = _unary("log10", "The logarithm to base 10", ops.log10)
log1p = _unary("log1p", "`log(1 + data)`, accurate near 0", ops.log1p)
log2 = _unary("log2", "The logarithm to base 2", ops.log2)
negative = _unary("negative", "`-data`", ops.negative)
reciprocal = _unary("reciprocal", "`1 / data`", ops.reciprocal)
relu = _unary("relu", "`maximum(data, 0)`", activations.relu)
round = _unary("round", "The nearest whole number, away from 0 at a tie", _round_away_from_zero)
rsqrt = _unary("rsqrt", "`1 / sqrt(data)`", ops.rsqrt)
sigmoid = _unary("sigmoid", "`1 / (1 + exp(-data))`", ops.sigmoid)
sign = _unary("sign", "-1, 0 or 1 by the sign of `data`", ops.sign)
sin = _unary("sin", "The sine", ops.sin)
sinh = _unary("sinh", "The hyperbolic sine", ops.sinh)
softsign = _unary("softsign", "`data / (1 + abs(data))`", activations.softsign)
sqrt = _unary("sqrt", "The square root", ops.sqrt)
square = _unary("square", "`data * data`", ops.square)
tan = _unary("tan", "The tangent", ops.tan)
tanh = _unary("tanh", "The hyperbolic tangent", ops.tanh)

add = broadcast_add = elemwise_add = _binary("add", "`lhs + rhs`", ops.add)
subtract = broadcast_sub = elemwise_sub = _binary("subtract", "`lhs - rhs`", ops.subtract)
multiply = broadcast_mul = elemwise_mul = _binary("multiply", "`lhs * rhs`", ops.multiply)
divide = broadcast_div = elemwise_div = _binary("divide", "`lhs / rhs`", ops.truediv)
broadcast_power = power
maximum = _binary("maximum", "The greater of `lhs` and `rhs`", ops.maximum)
minimum = _binary("minimum", "The lesser of `lhs` and `rhs`", ops.minimum)
modulo = _binary("modulo", "`lhs % rhs`", ops.mod)
equal = _binary("equal", "1 where `lhs == rhs` and 0 elsewhere", as_number, logic.equal)
not_equal = _binary("not_equal", "1 where `lhs != rhs` and 0 elsewhere", as_number, logic.not_equal)
lesser = _binary("lesser", "1 where `lhs < rhs` and 0 elsewhere", as_number, logic.less)
lesser_equal = _binary("lesser_equal", "1 where `lhs <= rhs` and 0 elsewhere", as_number, logic.less_equal)
greater = _binary("greater", "1 where `lhs > rhs` and 0 elsewhere", as_number, logic.greater)
greater_equal = _binary("greater_equal", "1 where `lhs >= rhs` and 0 elsewhere", as_number, logic.greater_equal)


def clip(data: NDArray, a_min: float, a_max: float) -> NDArray:
    """`data`, with each element brought into the range from `a_min` to `a_max`."""
    return minimum(maximum(data, a_min), a_max)


def where(condition: NDArray, x: Any, y: Any) -> NDArray:
    """`x` where `condition` is not zero, and `y` elsewhere. A `condition` of one axis chooses whole rows."""
    return apply(_where, [x, y, condition])


def _where(x: Tensor, y: Tensor, condition: Tensor) -> Tensor:
    holds = ops.cast(condition, "bool")
    rank = max(len(x.shape), len(y.shape))
    chooses_rows = len(holds.shape) == 1 and rank > 1
    if chooses_rows:
        new_axes = [None] * (rank - 1)
        holds = holds[:, *new_axes]
    return logic.select(holds, x, y)
