"""Functions that are built from others with care for their zeros, and the error and gamma functions."""

from typing import Any

import numpy as np

from ... import ir
from ...base import extras
from ...graph import OpType, Site, Tensor, TensorLike, TensorType, name_scope
from ...graph.sizes import broadcast_shapes
from .._shared import ALL, FLOATS, from_the_right
from ..nn.activations import SOFTPLUS
from . import series
from .elementwise import as_one_dtype, cos, elementwise, log, multiply, negative, reciprocal, unary
from .logic import equal, is_finite, is_nan, not_equal, select


def sec(x: TensorLike, name: str | None = None) -> Tensor:
    """`1 / cos(x)`."""
    with name_scope(name, "Sec", [x]) as scope:
        return reciprocal(cos(x), scope)


def log_sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """`log(sigmoid(x))`, without underflow."""
    with name_scope(name, "LogSigmoid", [x]) as scope:
        return negative(SOFTPLUS(negative(x)), scope)


def div_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x / y`, but zero where `y` is."""
    with name_scope(name, "div_no_nan", [x, y]) as scope:
        x, y = as_one_dtype(x, y)
        is_zero = equal(y, 0)
        return select(is_zero, 0, x / select(is_zero, 1, y), scope)


def multiply_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x * y`, but zero where `y` is, even if `x` is infinite or NaN."""
    with name_scope(name, "multiply_no_nan", [x, y]) as scope:
        x, y = as_one_dtype(x, y)
        return _times(y, x, scope)


def xlogy(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x * log(y)`, but zero where `x` is."""
    with name_scope(name, "Xlogy", [x, y]) as scope:
        x, y = as_one_dtype(x, y)
        return _times(x, log(y), scope)


def xdivy(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """`x / y`, but zero where `x` is."""
    with name_scope(name, "Xdivy", [x, y]) as scope:
        x, y = as_one_dtype(x, y)
        return select(equal(x, 0) & (equal(y, 0) | is_nan(y)), 0, x / y, scope)


def _times(weight: Tensor, x: Tensor, name: str) -> Tensor:
    """`weight * x`, where a weight of zero wins. Wherever `x` is finite, the slope by the weight stays `x`."""
    return multiply(weight, select(not_equal(weight, 0) | is_finite(x), x, 0), name)


erfc = unary("erfc", "`1 - erf(x)`, accurate for large `x`", elementwise("Erfc", series.erfc))
erfinv = unary("erfinv", "The inverse of `erf`", elementwise("Erfinv", series.erfinv))
lgamma = unary("lgamma", "The logarithm of the gamma function's absolute value", elementwise("Lgamma", series.lgamma))
digamma = unary("digamma", "The derivative of `lgamma`", elementwise("Digamma", lambda x: series.polygamma(x, 0)))


def polygamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """Derivative number `a` of `digamma` at `x`."""
    return POLYGAMMA(a, x, name=name)


def _lower_polygamma(site: Site, a: ir.Value, x: ir.Value) -> Any:
    if a.is_uniform and not a.attr.varying and a.attr.array in range(series.ORDER_LIMIT + 1):
        return ir.broadcast(series.polygamma(x, int(a.attr.array)), site.shape)
    return site.on_host(_polygamma_by_scipy, a, x)


def _polygamma_by_scipy(a: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
    special = extras.require("scipy.special", "scipy", "tf.polygamma of an order that is high or not constant")
    with np.errstate(all="ignore"):
        return [special.polygamma(a.astype(np.float64), x.astype(np.float64)).astype(x.dtype)]


POLYGAMMA = OpType(
    "Polygamma",
    lambda a, x: TensorType(x.dtype, broadcast_shapes([a.shape, x.shape])),
    _lower_polygamma,
    alike=ALL,
    kinds=FLOATS,
    elementwise=True,
    keeps_axis=from_the_right,
)
