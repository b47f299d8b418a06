"""What each op on numbers means for complex ones, in real ops on their parts.

Ops that only move elements take complex numbers as they are.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...base import dtypes
from ...graph import OP_TYPES, Tensor, TensorLike, building, convert_to_tensor, name_scope, static_value
from ..arrays.creation import ones_like, zeros_like
from ..arrays.gathering import SEGMENT_SUM
from ..arrays.nd_indexing import SCATTER_ND
from ..core.basics import stop_gradient
from ..nn.activations import BIAS_ADD
from . import elementwise as real_ops
from .complex_parts import COMPLEX, imag, real
from .contraction import CONTRACT
from .elementwise import cast
from .logic import MASK, SELECT, equal, is_finite, select
from .products import MATMUL
from .scans import CUMSUM

WHOLE_POWERS_LIMIT = 64  # the greatest exponent that becomes products


@dataclass(frozen=True)
class Parts:
    """A complex tensor, or number, while a formula works on it."""

    x: Any
    y: Any

    @staticmethod
    def of(z: Tensor) -> Parts:
        return Parts(real(z), imag(z))

    def tensor(self) -> Tensor:
        return COMPLEX(self.x, self.y)

    def __add__(self, other: Parts | float) -> Parts:
        return Parts(self.x + other.x, self.y + other.y) if isinstance(other, Parts) else Parts(self.x + other, self.y)

    def __neg__(self) -> Parts:
        return Parts(-self.x, -self.y)

    def __sub__(self, other: Parts | float) -> Parts:
        return self + -other

    def __mul__(self, other: Parts | Tensor | float) -> Parts:
        if not isinstance(other, Parts):
            return Parts(self.x * other, self.y * other)
        return Parts(self.x * other.x - self.y * other.y, self.x * other.y + self.y * other.x)

    def __truediv__(self, other: Parts) -> Parts:
        scale, (x, y) = _scaled(other)
        top, bottom = self * Parts(x, -y), x * x + y * y
        return Parts(top.x / bottom / scale, top.y / bottom / scale)

    def times_i(self) -> Parts:
        return Parts(-self.y, self.x)

    def over_i(self) -> Parts:
        return Parts(self.y, -self.x)

    def is_zero(self) -> Tensor:
        return equal(self.x, 0) & equal(self.y, 0)

    def unless(self, condition: Tensor, number: Any) -> Parts:
        """These parts, but the real `number` where `condition` holds."""
        return Parts(select(condition, number, self.x), select(condition, 0, self.y))


def _scaled(z: Parts) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """A scale, and the parts over it, whose squares neither overflow nor vanish."""
    larger = stop_gradient(real_ops.maximum(abs(z.x), abs(z.y)))
    scale = select(is_finite(larger) & (larger > 0), larger, 1)
    return scale, (z.x / scale, z.y / scale)


def _modulus(z: Parts) -> Tensor:
    scale, (x, y) = _scaled(z.unless(z.is_zero(), 1))
    return select(z.is_zero(), 0, scale * real_ops.sqrt(x * x + y * y))


class _Moduli(dict[Tensor, Parts]):
    """For each result of `abs` in a graph, the number that it was taken of."""


def _absolute(z: Parts) -> Tensor:
    modulus = _modulus(z)
    building.attachment(modulus.graph, _Moduli)[modulus] = z
    return modulus


def parts_under_abs(x: Tensor) -> Parts | None:
    """The complex number of which a script took `x` as the absolute value, if it did."""
    return building.attachment(x.graph, _Moduli).get(x.inputs[0]) if x.operation == "identity" else None


def _angle(z: Parts) -> Tensor:
    return real_ops.atan2(z.y, z.x)


def angle(input: TensorLike, name: str | None = None) -> Tensor:
    """The argument of a complex number, from -pi to pi. That of a negative real number is pi."""
    with name_scope(name, "Angle", [input]) as scope:
        z = convert_to_tensor(input)
        if not z.dtype.is_complex:
            return select(z < 0, math.pi * ones_like(z), 0, scope)
        parts = Parts.of(z)
        return select(parts.is_zero(), stop_gradient(_angle(parts)), _angle(parts.unless(parts.is_zero(), 1)), scope)


def _reciprocal(z: Parts) -> Parts:
    scale, (x, y) = _scaled(z)
    bottom = x * x + y * y
    return Parts(x / bottom / scale, -y / bottom / scale)


def _exp(z: Parts) -> Parts:
    return Parts(real_ops.cos(z.y), real_ops.sin(z.y)) * real_ops.exp(z.x)


def _expm1(z: Parts) -> Parts:
    cos_minus_one = -2 * real_ops.square(real_ops.sin(z.y / 2))
    return Parts(real_ops.expm1(z.x) * real_ops.cos(z.y) + cos_minus_one, real_ops.exp(z.x) * real_ops.sin(z.y))


def _log(z: Parts) -> Parts:
    return Parts(real_ops.log(_modulus(z)), _angle(z))


def _log1p(z: Parts) -> Parts:
    plain = _log(z + 1)
    is_small = abs(z.x) + abs(z.y) < 0.5
    return Parts(select(is_small, real_ops.log1p(z.x * (2 + z.x) + z.y * z.y) / 2, plain.x), plain.y)


def _sqrt(z: Parts) -> Parts:
    """The larger part comes from a sum that cannot cancel, and the smaller from the larger."""
    safe, is_left = z.unless(z.is_zero(), 1), z.x < 0
    larger = real_ops.sqrt(select(is_left, -safe.x, safe.x) / 2 + _modulus(safe) / 2)
    smaller = safe.y / (2 * larger)
    side = select(stop_gradient(_angle(z)) < 0, -ones_like(z.x), 1)  # -0.0 lies below the cut
    return Parts(select(is_left, side * smaller, larger), select(is_left, side * larger, smaller)).unless(
        z.is_zero(), 0
    )


def _power(base: Tensor, exponent: Tensor) -> Tensor:
    z, w, known = Parts.of(base), Parts.of(exponent), static_value(exponent)
    if known is not None and known.ndim == 0 and known.item() in range(1, WHOLE_POWERS_LIMIT + 1):
        power = z
        for bit in bin(int(known.real))[3:]:
            power = power * power * z if bit == "1" else power * power
        return power.tensor()
    power = _exp(w * _log(z.unless(z.is_zero(), 1)))
    at_zero = select(w.is_zero(), ones_like(w.x), select(w.x > 0, zeros_like(w.x), math.nan))
    return power.unless(z.is_zero(), at_zero).tensor()


def _sinh(z: Parts) -> Parts:
    return Parts(real_ops.sinh(z.x) * real_ops.cos(z.y), real_ops.cosh(z.x) * real_ops.sin(z.y))


def _cosh(z: Parts) -> Parts:
    return Parts(real_ops.cosh(z.x) * real_ops.cos(z.y), real_ops.sinh(z.x) * real_ops.sin(z.y))


def _tanh(z: Parts) -> Parts:
    """Not sinh over cosh, which overflow."""
    tanh, sin, cos = real_ops.tanh(z.x), real_ops.sin(z.y), real_ops.cos(z.y)
    bottom = cos * cos + real_ops.square(tanh * sin)
    return Parts(tanh / bottom, (1 - tanh * tanh) * sin * cos / bottom)


def _atanh(z: Parts) -> Parts:
    return (_log1p(z) - _log1p(-z)) * 0.5


def _asin(z: Parts) -> Parts:
    """Kahan's formula, which has the right side of each cut."""
    below, above = _sqrt(-z + 1), _sqrt(z + 1)
    return Parts(real_ops.atan2(z.x, (below * above).x), real_ops.asinh(below.x * above.y - below.y * above.x))


def _acosh(z: Parts) -> Parts:
    below, above = _sqrt(z - 1), _sqrt(z + 1)
    return Parts(real_ops.asinh(below.x * above.x + below.y * above.y), 2 * real_ops.atan2(below.y, above.x))


def _sign(z: Parts) -> Parts:
    return z * (1 / select(z.is_zero(), 1, _modulus(z)))


def _squared_modulus(z: Parts) -> Parts:
    return Parts(z.x * z.x + z.y * z.y, zeros_like(z.x))


def _equal(z: Parts, w: Parts) -> Tensor:
    return equal(z.x, w.x) & equal(z.y, w.y)


_FORMULAS: dict[str, Callable[..., Parts | Tensor]] = {
    "Abs": _absolute,
    "Acos": lambda z: -_asin(z) + math.pi / 2,
    "Acosh": _acosh,
    "Asin": _asin,
    "Asinh": lambda z: _asin(z.times_i()).over_i(),
    "Atan": lambda z: _atanh(z.times_i()).over_i(),
    "Atanh": _atanh,
    "Cos": lambda z: _cosh(z.times_i()),
    "Cosh": _cosh,
    "Equal": _equal,
    "Exp": _exp,
    "Expm1": _expm1,
    "Log": _log,
    "Log1p": _log1p,
    "NotEqual": lambda z, w: ~_equal(z, w),
    "RealDiv": lambda z, w: z / w,
    "Reciprocal": _reciprocal,
    "Rsqrt": lambda z: _reciprocal(_sqrt(z)),
    "Sigmoid": lambda z: _tanh(z * 0.5) * 0.5 + 0.5,
    "Sign": _sign,
    "Sin": lambda z: _sinh(z.times_i()).over_i(),
    "Sinh": _sinh,
    "Sqrt": _sqrt,
    "Square": lambda z: z * z,
    "SquaredDifference": lambda z, w: _squared_modulus(z - w),
    "Tan": lambda z: _tanh(z.times_i()).over_i(),
    "Tanh": _tanh,
}


def _by_formula(formula: Callable[..., Parts | Tensor], *inputs: Tensor) -> Tensor:
    result = formula(*map(Parts.of, inputs))
    return result.tensor() if isinstance(result, Parts) else result


def _part_by_part(op: Callable[..., Tensor], *inputs: Tensor, **attrs: Any) -> Tensor:
    """For an op that only adds, subtracts or picks."""
    return COMPLEX(*(op(*(part(z) if z.dtype.is_complex else z for z in inputs), **attrs) for part in (real, imag)))


def _as_a_product(op: Callable[..., Tensor], a: Tensor, b: Tensor, **attrs: Any) -> Tensor:
    """For an op that is linear in each of two inputs."""
    times, z, w = functools.partial(op, **attrs), Parts.of(a), Parts.of(b)
    return COMPLEX(times(z.x, w.x) - times(z.y, w.y), times(z.x, w.y) + times(z.y, w.x))


def _cast(z: Tensor, *, dtype: dtypes.DType) -> Tensor:
    """To a real dtype, the imaginary part is dropped."""
    if not dtype.is_complex:
        return ~Parts.of(z).is_zero() if dtype.is_bool else cast(real(z), dtype)
    return COMPLEX(cast(real(z), dtype.real_dtype), cast(imag(z), dtype.real_dtype))


def _product_of_all(z: Tensor, axis: Tensor, *, keep_dims: bool) -> Tensor:
    """Moduli multiply and angles add up. A zero has no angle, and so this has no derivative there."""
    parts = Parts.of(z)
    turn = OP_TYPES["Sum"](_angle(parts), axis, keep_dims=keep_dims)
    modulus = OP_TYPES["Prod"](_modulus(parts), axis, keep_dims=keep_dims)
    return (Parts(real_ops.cos(turn), real_ops.sin(turn)) * modulus).tensor()


def install() -> None:
    """Give each op type its form for complex numbers."""
    forms: dict[str, Callable[..., Tensor]] = {"Cast": _cast, "Pow": _power, "Prod": _product_of_all}
    for name, formula in _FORMULAS.items():
        forms[name] = functools.partial(_by_formula, formula)
    adding = [OP_TYPES[name] for name in ["Add", "AddN", "Mean", "Neg", "Sub", "Sum"]]
    for op in [*adding, BIAS_ADD, CUMSUM, MASK, SCATTER_ND, SEGMENT_SUM, SELECT]:
        forms[op.name] = functools.partial(_part_by_part, op)
    for op in [CONTRACT, MATMUL, OP_TYPES["Mul"]]:
        forms[op.name] = functools.partial(_as_a_product, op)
    for name, form in forms.items():
        OP_TYPES[name].on_complex = form
