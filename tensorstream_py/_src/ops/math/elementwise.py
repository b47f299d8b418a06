"""Arithmetic and the functions of one number, element by element."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ... import ir
from ...base import dtypes
from ...base.naming import named
from ...graph import (
    Linearity,
    Operation,
    OpType,
    Site,
    Size,
    Tensor,
    TensorLike,
    TensorType,
    Unknown,
    convert_to_tensor,
    name_scope,
    static_value,
)
from ...graph.composites import Sparse
from ...graph.conversion import first_tensor
from ...graph.sizes import broadcast_shapes, known, merge_shapes, same_size
from .._shared import ALL, FLOATS, NUMBERS, from_the_right, if_in_range


class Unary(Protocol):
    def __call__(self, x: TensorLike, name: str | None = None) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor: ...


def elementwise(
    name: str,
    formula: str | Callable[..., ir.Value],
    kinds: str = FLOATS,
    *,
    result: dtypes.DType | None = None,
    on_sizes: Callable[..., Any] | None = None,
    check: Callable[..., None] | None = None,
    **options: Any,
) -> OpType:
    """The type of an op that broadcasts its inputs and applies `formula`, or the scalar function of that name.

    `on_sizes` does the same to sizes while the graph is built. `check(site, *values)` guards the op on integers.
    """
    compute = functools.partial(ir.apply, formula) if isinstance(formula, str) else formula

    def infer(x: TensorType, y: TensorType | None = None, **attrs: Any) -> TensorType:
        if y is None:
            sizes = list(map(on_sizes, x.elements)) if on_sizes and x.elements and x.dtype.is_integer else None
            return TensorType(result or x.dtype, x.shape, sizes and if_in_range(sizes, x.dtype))
        return TensorType(result or x.dtype, broadcast_shapes([x.shape, y.shape]), _on_sizes(on_sizes, x, y))

    def lower(site: Site, *values: ir.Value, **attrs: Any) -> ir.Value:
        if check and values[0].dtype.kind != "f" and 0 not in site.shape:
            check(site, *values)
        return compute(*values, **attrs)

    return OpType(name, infer, lower, alike=ALL, kinds=kinds, elementwise=True, keeps_axis=from_the_right, **options)


def _on_sizes(function: Callable[..., Any] | None, x: TensorType, y: TensorType) -> list[Any] | None:
    if not function or not x.elements or not y.elements or not x.dtype.is_integer or max(x.rank or 0, y.rank or 0) > 1:
        return None
    count = max(len(x.elements), len(y.elements))
    pairs = list(zip(*(z.elements * (count // len(z.elements)) for z in (x, y) if z.elements)))
    if function in (operator.floordiv, operator.mod) and any(b == 0 for _, b in pairs):
        return None
    return if_in_range([function(a, b) for a, b in pairs], x.dtype)


def unary(public_name: str, meaning: str, definition: OpType, keeps_zero: bool = False) -> Unary:
    """The public function of an op with one input. `meaning` says what it makes of one element, `x`."""

    def function(x: TensorLike, name: str | None = None) -> Tensor:
        if keeps_zero and isinstance(x, Sparse) and x.names_each_element:
            return x.with_values(definition(x.values, name=name))  # type: ignore[return-value]
        return definition(x, name=name)

    return named(function, public_name, f"{meaning}, element by element.")


def binary(public_name: str, meaning: str, definition: OpType) -> Binary:
    """Like `unary`, for an op with two inputs, `x` and `y`."""

    def function(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
        return definition(x, y, name=name)

    return named(function, public_name, f"{meaning}, element by element. The two broadcast.")


def _rounding(name: str, function: str) -> OpType:
    return elementwise(
        name, lambda x: ir.apply(function, x) if x.dtype.kind == "f" else x, NUMBERS, differentiable=False
    )


def _always(op: Operation) -> bool:
    return True


def _sigmoid(x: ir.Value) -> ir.Value:
    return 1 / (1 + ir.apply("exp", -x))


abs = unary("abs", "The absolute value", elementwise("Abs", "abs", NUMBERS), keeps_zero=True)
acos = unary("acos", "The inverse cosine", elementwise("Acos", "acos", has_vertical_points=_always))
acosh = unary("acosh", "The inverse hyperbolic cosine", elementwise("Acosh", "acosh", has_vertical_points=_always))
asin = unary("asin", "The inverse sine", elementwise("Asin", "asin", has_vertical_points=_always))
asinh = unary("asinh", "The inverse hyperbolic sine", elementwise("Asinh", "asinh"))
atan = unary("atan", "The inverse tangent", elementwise("Atan", "atan"))
atanh = unary("atanh", "The inverse hyperbolic tangent", elementwise("Atanh", "atanh"))
ceil = unary("ceil", "`x` rounded up", _rounding("Ceil", "ceil"))
cos = unary("cos", "The cosine", elementwise("Cos", "cos"))
cosh = unary("cosh", "The hyperbolic cosine", elementwise("Cosh", "cosh", grows_exponentially=_always))
erf = unary("erf", "The error function", elementwise("Erf", "erf"), keeps_zero=True)
exp = unary("exp", "e to the power `x`", elementwise("Exp", "exp", grows_exponentially=_always))
expm1 = unary("expm1", "`exp(x) - 1`, accurate near 0", elementwise("Expm1", "expm1", grows_exponentially=_always))
floor = unary("floor", "`x` rounded down", _rounding("Floor", "floor"))
log = unary("log", "The natural logarithm", elementwise("Log", "log"))
log10 = unary("log10", "The logarithm to base 10", elementwise("Log10", "log10"))
log1p = unary("log1p", "`log(1 + x)`, accurate near 0", elementwise("Log1p", "log1p"))
log2 = unary("log2", "The logarithm to base 2", elementwise("Log2", "log2"))
negative = unary(
    "negative", "`-x`", elementwise("Neg", "neg", NUMBERS, on_sizes=operator.neg, operation="negative"), keeps_zero=True
)
reciprocal = unary("reciprocal", "`1 / x`", elementwise("Reciprocal", lambda x: 1 / x))
round = rint = unary("round", "The nearest whole number, the even one at a tie", _rounding("Round", "rint"))
rsqrt = unary("rsqrt", "`1 / sqrt(x)`", elementwise("Rsqrt", lambda x: 1 / ir.apply("sqrt", x)))
sigmoid = unary("sigmoid", "`1 / (1 + exp(-x))`", elementwise("Sigmoid", _sigmoid))
sign = unary("sign", "-1, 0 or 1 by the sign of `x`", elementwise("Sign", "sign", NUMBERS), keeps_zero=True)
sin = unary("sin", "The sine", elementwise("Sin", "sin"))
sinh = unary("sinh", "The hyperbolic sine", elementwise("Sinh", "sinh", grows_exponentially=_always))
sqrt = unary("sqrt", "The square root", elementwise("Sqrt", "sqrt", has_vertical_points=_always), keeps_zero=True)
square = unary("square", "`x * x`", elementwise("Square", lambda x: x * x, NUMBERS), keeps_zero=True)
tan = unary("tan", "The tangent", elementwise("Tan", "tan"))
tanh = unary("tanh", "The hyperbolic tangent", elementwise("Tanh", "tanh"), keeps_zero=True)


def _check_divisor(site: Site, x: ir.Value, y: ir.Value) -> None:
    site.require(ir.apply("ne", y, 0), "needs a nonzero divisor for integers")


def _check_exponent(site: Site, x: ir.Value, y: ir.Value) -> None:
    site.require(y >= 0, "needs a non-negative exponent for integers, but got {}", y)


def _may_be_a_root(power: Operation) -> bool:
    """Whether the exponent is unknown or has a fraction."""
    exponent = static_value(power.inputs[1])
    return exponent is None or bool((exponent % 1).any())


def _floor_div(x: ir.Value, y: ir.Value) -> ir.Value:
    return ir.apply("floor", x / y) if x.dtype.kind == "f" else ir.apply("floor_div", x, y)


def _extreme_size(extreme: Callable[..., Size]) -> Callable[[Size, Size], Size]:
    def on_sizes(a: Size, b: Size) -> Size:
        if known(a, b):
            return ir.derived(extreme, a, b)
        return a if same_size(a, b) else Unknown()

    return on_sizes


add = binary("add", "`x + y`", elementwise("Add", "add", NUMBERS + "O", on_sizes=operator.add))
subtract = binary("subtract", "`x - y`", elementwise("Sub", "sub", NUMBERS, on_sizes=operator.sub))
multiply = binary("multiply", "`x * y`", elementwise("Mul", "mul", NUMBERS, on_sizes=operator.mul, keeps_zeros=True))
realdiv = binary("realdiv", "`x / y` for floats", elementwise("RealDiv", "div", operation="div"))
floor_div = binary(
    "floor_div",
    "`x / y` rounded down",
    elementwise(
        "FloorDiv", _floor_div, NUMBERS, on_sizes=operator.floordiv, check=_check_divisor, differentiable=False
    ),
)
mod = floormod = binary(
    "mod",
    "The remainder of `x // y`, with the sign of `y`",
    elementwise("FloorMod", "mod", NUMBERS, on_sizes=operator.mod, check=_check_divisor),
)
pow = binary(
    "pow",
    "`x ** y`",
    elementwise(
        "Pow",
        "pow",
        NUMBERS,
        check=_check_exponent,
        has_vertical_points=_may_be_a_root,
        grows_exponentially=lambda power: static_value(power.inputs[1]) is None,
    ),
)
maximum = binary(
    "maximum", "The greater of `x` and `y`", elementwise("Maximum", "max", NUMBERS, on_sizes=_extreme_size(max))
)
minimum = binary(
    "minimum", "The lesser of `x` and `y`", elementwise("Minimum", "min", NUMBERS, on_sizes=_extreme_size(min))
)
squared_difference = binary(
    "squared_difference", "`(x - y) ** 2`", elementwise("SquaredDifference", lambda x, y: (x - y) * (x - y), NUMBERS)
)


def atan2(y: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """The angle of the point (x, y)."""
    return ATAN2(y, x, name=name)


ATAN2 = elementwise("Atan2", "atan2", has_vertical_points=_always)


def sigmoid_grad(y: TensorLike, dy: TensorLike, name: str | None = None) -> Tensor:
    """`dy * y * (1 - y)`: the gradient through a sigmoid whose output is `y`."""
    return SIGMOID_GRAD(y, dy, name=name)


SIGMOID_GRAD = elementwise("SigmoidGrad", lambda y, dy: dy * (y * (1 - y)))


def monomial(x: Tensor, exponent: Tensor, factor: Tensor) -> Tensor:
    """`factor * x**exponent`, and nothing where `factor` is 0: the derivatives of `x**2` end, however small `x` is."""
    return MONOMIAL(x, exponent, factor)


def _lower_monomial(site: Site, x: ir.Value, exponent: ir.Value, factor: ir.Value) -> ir.Value:
    return ir.select(ir.apply("eq", factor, 0), ir.absent((), x.dtype), factor * ir.apply("pow", x, exponent))


MONOMIAL = OpType(
    "Monomial",
    lambda *inputs: TensorType(inputs[0].dtype, broadcast_shapes(x.shape for x in inputs)),
    _lower_monomial,
    alike=ALL,
    kinds=FLOATS,
    elementwise=True,
    keeps_axis=from_the_right,
)


def as_one_dtype(*values: TensorLike) -> list[Tensor]:
    """Tensors for `values`, where plain numbers take the dtype of the first tensor among them."""
    leader = first_tensor(values)
    dtype = (convert_to_tensor(values[0]) if leader is None else leader).dtype
    return [value if isinstance(value, Tensor) else convert_to_tensor(value, dtype) for value in values]


def floordiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Python's `//`."""
    return floor_div(x, y, name or "floordiv")


def truediv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Python 3's `/`: integers are divided as floats."""
    with name_scope(name, "truediv", [x, y]) as scope:
        x, y = as_one_dtype(x, y)
        if x.dtype.is_integer and x.dtype is y.dtype:
            wide_enough = dtypes.float64 if x.dtype.size > 2 else dtypes.float32
            x, y = cast(x, wide_enough), cast(y, wide_enough)
        return realdiv(x, y, scope)


divide = truediv


def div(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Python 2's `/`: the quotient of integers is floored."""
    with name_scope(name, "div", [x, y]) as scope:
        x, y = as_one_dtype(x, y)
        return (floordiv if x.dtype.is_integer else realdiv)(x, y, scope)


def add_n(inputs: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """The sum of tensors of one shape, from left to right."""
    if not isinstance(inputs, (list, tuple)) or not inputs:
        raise ValueError(f"add_n needs a list of at least one tensor, but got {inputs!r}")
    return ADD_N(*inputs, name=name)


def _add_n_type(*terms: TensorType) -> TensorType:
    return TensorType(terms[0].dtype, functools.reduce(merge_shapes, [term.shape for term in terms]))


ADD_N = OpType(
    "AddN",
    _add_n_type,
    lambda site, *terms: functools.reduce(operator.add, terms),
    alike=ALL,
    kinds=NUMBERS,
    elementwise=True,
    keeps_axis=from_the_right,
    keeps_zeros=True,
)


def cast(x: TensorLike, dtype: Any, name: str | None = None) -> Tensor:
    """`x` in another dtype. Floats become integers by dropping their fraction. What is sparse stays so.

    A float beyond the integer's range gives the nearest end of it, and NaN gives 0. Integers wrap.
    """
    if isinstance(x, Sparse):
        return x.with_values(cast(x.values, dtype, name))  # type: ignore[return-value]
    dtype = dtypes.as_dtype(dtype)
    with name_scope(name, "Cast", [x]) as scope:
        if isinstance(x, float) and dtype is dtypes.float64:
            x = np.float64(x)  # not by way of float32
        x = convert_to_tensor(x)
        return x if x.dtype is dtype and name is None else CAST(x, dtype=dtype, name=scope)


def _cast_type(x: TensorType, *, dtype: dtypes.DType) -> TensorType:
    if x.dtype is not dtype and dtypes.string in (x.dtype, dtype):
        raise TypeError(f"needs numbers or bools, but was asked to turn {x.dtype.name} into {dtype.name}")
    if x.elements is None or not x.dtype.is_integer or dtype not in (dtypes.int32, dtypes.int64):
        return TensorType(dtype, x.shape)
    return TensorType(dtype, x.shape, if_in_range(list(x.elements), dtype))


def _lower_cast(site: Site, x: ir.Value, *, dtype: dtypes.DType) -> ir.Value:
    """The primitive leaves open what becomes of a float that the integer cannot hold, and machines differ."""
    if x.dtype.kind != "f" or not dtype.is_integer:
        return ir.cast(x, dtype.numpy)
    x = ir.cast(x, np.promote_types(x.dtype, np.float32))
    least, most = int(dtype.min), int(dtype.max)
    top = x.dtype.type(most)
    top = np.nextafter(top, 0) if int(top) > most else top  # the largest float that it holds
    inside = ir.apply("min", ir.apply("max", ir.select(ir.apply("eq", x, x), x, 0), least), float(top))
    whole = ir.cast(inside, dtype.numpy)
    return whole if int(top) == most else ir.select(ir.apply("lt", float(top), x), most, whole)


CAST = OpType(
    "Cast",
    _cast_type,
    _lower_cast,
    linear=Linearity.JOINT,
    keeps_axis=from_the_right,
    rearranges=True,
)
