"""Special functions as primitives, so that they fuse with their neighbours and need no float64 for float32.

Each is a series or a recurrence with as many terms as its dtype can show. The coefficients are worked out here, once.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ... import ir

ORDER_LIMIT = 12  # of the polygamma functions here
_ERFC_PIVOT = 3.75  # (x - pivot) / (x + pivot) maps the tail to an interval; Shepherd and Laframboise (1981)


def at_least_float32(function: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    @functools.wraps(function)
    def widened(x: ir.Value, *settings: Any) -> ir.Value:
        return ir.cast(function(ir.cast(x, np.promote_types(x.dtype, np.float32)), *settings), x.dtype)

    return widened


def _by_precision(x: ir.Value, single: int, double: int) -> int:
    return double if x.dtype == np.float64 else single


def _polynomial(coefficients: Sequence[float], x: Any) -> Any:
    """By Horner's rule. The constant term comes first."""
    return functools.reduce(
        lambda total, coefficient: total * x + float(coefficient), coefficients[-2::-1], float(coefficients[-1])
    )


# The error function


def _scaled_erfc(x: float) -> float:
    """`exp(x * x) * erfc(x)`, by Laplace's continued fraction where that converges quickly."""
    if x < 1:
        return math.exp(x * x) * math.erfc(x)
    denominator = x
    for k in range(400, 0, -1):
        denominator = x + k / 2 / denominator
    return 1 / (math.sqrt(math.pi) * denominator)


@functools.cache
def _erfc_coefficients(degree: int) -> list[Any]:
    def nearly_constant(t: float) -> float:
        x = _ERFC_PIVOT * (1 + t) / (1 - t)
        return (1 + 2 * x) * _scaled_erfc(x)

    fit = np.polynomial.Chebyshev.interpolate(np.vectorize(nearly_constant), degree)
    return fit.convert(kind=np.polynomial.Polynomial).coef.tolist()


@at_least_float32
def erfc(x: ir.Value) -> ir.Value:
    size = ir.apply("min", ir.apply("abs", x), 28)  # where the result has long been zero
    fit = _polynomial(_erfc_coefficients(_by_precision(x, 10, 23)), (size - _ERFC_PIVOT) / (size + _ERFC_PIVOT))
    # The exponential would magnify the rounding of a square, so its large part is one that is exact.
    coarse = ir.apply("floor", size * 64) / 64
    tail = fit / (1 + 2 * size) * ir.apply("exp", (coarse - size) * (coarse + size)) * ir.apply("exp", -coarse * coarse)
    return ir.select(size < 1 / 64, 1 - ir.apply("erf", x), ir.select(x < 0, 2 - tail, tail))


@at_least_float32
def erfinv(p: ir.Value) -> ir.Value:
    """Halley's method, from Winitzki's approximation."""
    size, steepness = ir.apply("abs", p), 0.147
    is_central = size < 0.5
    depth = -(ir.apply("log1p", -size) + ir.apply("log1p", size)) / steepness
    middle = 2 / (math.pi * steepness) - depth * (steepness / 2)
    x = ir.apply("sqrt", ir.apply("sqrt", middle * middle + depth) - middle)
    x = ir.select(is_central, math.sqrt(math.pi) / 2 * size * (1 + math.pi / 12 * size * size), x)
    for _ in range(_by_precision(p, 2, 3)):
        excess = ir.select(is_central, ir.apply("erf", x) - size, (1 - size) - erfc(x))
        newton_step = math.sqrt(math.pi) / 2 * excess * ir.apply("exp", x * x)
        x = x - newton_step / (1 + x * newton_step)
    return ir.apply("sign", p) * ir.select(ir.apply("eq", size, 1), np.inf, x)


# The gamma function


@functools.cache
def _bernoulli(n: int) -> Fraction:
    return Fraction(1) if n == 0 else -sum(math.comb(n + 1, k) * _bernoulli(k) for k in range(n)) / Fraction(n + 1)


def _power(x: Any, exponent: int) -> Any:
    return functools.reduce(lambda product, _: product * x, range(exponent - 1), x)


def _zeta(s: int, x: Any, shift: int, terms: int) -> Any:
    """The sum of `(x + k) ** -s` over all k from 0: `shift` terms, and Euler and Maclaurin's formula for the rest.

    For s = 1 it diverges, and the logarithm of `x + shift` is left for the caller to subtract.
    """
    u = 1 / (x + shift)
    factors = [_bernoulli(2 * j) * math.perm(s + 2 * j - 2, 2 * j - 1) / math.factorial(2 * j) for j in range(1, terms)]
    total = _power(u, s) * (0.5 + u * _polynomial([float(factor) for factor in factors], u * u))
    if s > 1:
        total = total + _power(u, s - 1) / (s - 1)
    for k in reversed(range(shift)):
        total = total + _power(1 / (x + k), s)
    return total


@functools.cache
def _lgamma_coefficients(count: int) -> list[float]:
    """The Taylor series of `lgamma(2 + e) / e`."""
    return [1 - np.euler_gamma, *((-1) ** k * _zeta(k, 2.0, 20, 10) / k for k in range(2, count + 1))]


@at_least_float32
def lgamma(x: ir.Value) -> ir.Value:
    """Stirling's series for large arguments. The others are brought near 2, which keeps the zeros at 1 and 2 exact."""
    size, limit = ir.apply("abs", x), _by_precision(x, 6, 10)
    whole = ir.apply("rint", size)
    offset = size - whole
    near_two = offset * _polynomial(_lgamma_coefficients(_by_precision(x, 12, 26)), offset)
    steps = functools.reduce(operator.mul, [ir.select(whole > k, offset + k, 1) for k in range(2, limit)])
    steps_up = ir.select(whole < 1, size, steps)
    log_of_steps = ir.apply("log", steps_up)
    small = (
        near_two
        - ir.select(whole < 2, ir.apply("log1p", offset), 0)
        + ir.select(whole < 1, -log_of_steps, log_of_steps)
    )

    stirling = [float(_bernoulli(2 * j) / (2 * j * (2 * j - 1))) for j in range(1, _by_precision(x, 4, 9))]
    log, u = ir.apply("log", size), 1 / size
    large = (size - 0.5) * (log - 1) + (math.log(2 * math.pi) - 1) / 2 + u * _polynomial(stirling, u * u)

    of_size = ir.select(whole <= limit, small, large)
    reflected = math.log(math.pi) - log - ir.apply("log", ir.apply("abs", ir.apply("sin", math.pi * offset))) - of_size
    return ir.select(ir.apply("eq", size, np.inf), np.inf, ir.select(x < 0, reflected, of_size))


@at_least_float32
def polygamma(x: ir.Value, order: int) -> ir.Value:
    """Derivative number `order` of the digamma function. Left of zero it follows from the value at `1 - x`."""
    is_left, sign = x < 0, (-1) ** order
    right = ir.select(is_left, 1 - x, x)
    shift = _by_precision(x, 5, 10) + order
    value = -sign * math.factorial(order) * _zeta(order + 1, right, shift, _by_precision(x, 5, 10))
    if order == 0:
        value = value + ir.apply("log", right + shift)

    derivative = np.polynomial.Polynomial([0, math.pi])  # of pi * cot(pi * x), as a polynomial in the cotangent
    for _ in range(order):
        derivative = derivative.deriv() * np.polynomial.Polynomial([-math.pi, 0, -math.pi])
    offset = x - ir.apply("rint", x)
    cotangent = ir.apply("sin", math.pi * (0.5 - ir.apply("abs", offset))) / ir.apply("sin", math.pi * offset)
    at_a_pole = np.inf if order % 2 else np.nan
    reflected = ir.select(
        ir.apply("eq", offset, 0), at_a_pole, sign * value - _polynomial(list(derivative.coef), cotangent)
    )
    return ir.select(is_left, reflected, value)
