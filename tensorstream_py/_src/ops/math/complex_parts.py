"""Complex numbers from their parts, and back.

These three op types are all that differentiation has to know of complex numbers. `complex_arithmetic.py` writes every
other op on them as real ops between the three. So the gradient of a real L by z = x + iy is dL/dx + i dL/dy, which is
TensorFlow's convention.
"""

import functools
from typing import Any

from ...base import dtypes
from ...graph import OP_TYPES, Linearity, OpType, Tensor, TensorLike, TensorType, convert_to_tensor, name_scope
from ...graph.sizes import broadcast_shapes
from ...ir import complex_values
from .._shared import ALL, FLOATS, from_the_right

_COMPLEX_DTYPES = {dtypes.float32: dtypes.complex64, dtypes.float64: dtypes.complex128}
_linear = functools.partial(OpType, alike=ALL, linear=Linearity.JOINT, keeps_axis=from_the_right)


def complex_dtype(real_dtype: dtypes.DType) -> dtypes.DType:
    if real_dtype not in _COMPLEX_DTYPES:
        raise TypeError(f"needs parts of float32 or float64, but got {real_dtype.name}")
    return _COMPLEX_DTYPES[real_dtype]


def complex(real: TensorLike, imag: TensorLike, name: str | None = None) -> Tensor:
    """`real + 1j * imag`. The two broadcast."""
    return COMPLEX(real, imag, name=name)


def _complex_type(real: TensorType, imag: TensorType) -> TensorType:
    return TensorType(complex_dtype(real.dtype), broadcast_shapes([real.shape, imag.shape]))


COMPLEX = _linear("Complex", _complex_type, lambda site, real, imag: complex_values.join(real, imag), kinds=FLOATS)


def _part(name: str, lower: Any) -> OpType:
    return _linear(name, lambda z: TensorType(z.dtype.real_dtype, z.shape), lambda site, z: lower(z), kinds="c")


REAL, IMAG = _part("Real", complex_values.real), _part("Imag", complex_values.imag)


def real(input: TensorLike, name: str | None = None) -> Tensor:
    """The real part. Any other number is its own."""
    z = convert_to_tensor(input)
    return REAL(z, name=name) if z.dtype.is_complex else z


def imag(input: TensorLike, name: str | None = None) -> Tensor:
    """The imaginary part, which is zero unless `input` is complex."""
    z = convert_to_tensor(input)
    return IMAG(z, name=name) if z.dtype.is_complex else OP_TYPES["ZerosLike"](z, dtype=None, name=name)


def conj(x: TensorLike, name: str | None = None) -> Tensor:
    """The complex conjugate. Any other number is its own."""
    z = convert_to_tensor(x)
    if not z.dtype.is_complex:
        return z
    with name_scope(name, "Conj", [z]) as scope:
        return COMPLEX(REAL(z), -IMAG(z), name=scope)


def times_real(z: Tensor, factor: Tensor) -> Tensor:
    """Half the work of a product with `factor` as a complex number."""
    return COMPLEX(REAL(z) * factor, IMAG(z) * factor)
