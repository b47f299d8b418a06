"""Those of our ops of linear algebra and Fourier transforms that TensorFlow has in another form."""

from collections.abc import Callable
from typing import Any

from ....graph import Tensor
from ....ops.arrays.creation import ones, zeros_like
from ....ops.arrays.joining import concat
from ....ops.arrays.shaping import expand_dims, shape
from ....ops.linalg.determinants import det
from ....ops.linalg.factorizations import svd
from ....ops.linalg.systems import inv
from ....ops.math.complex_parts import complex_dtype, conj, real
from ....ops.math.elementwise import cast
from ....ops.math.logic import select
from ....ops.math.products import matmul
from ....ops.math.special import div_no_nan
from .raw import raw

_SUFFIXES = {1: "", 2: "2D", 3: "3D"}


def _pseudo_inverse(a: Tensor, rcond: Tensor) -> Tensor:
    s, u, v = svd(a)
    kept = select(s > expand_dims(real(rcond), -1) * s[..., :1], s, 0)
    return matmul(v * cast(expand_dims(div_no_nan(1, kept), -2), a.dtype), u, adjoint_b=True)


def _real_fourier(x: Tensor, *, axes: int) -> Tensor:
    return raw(f"RFFT{_SUFFIXES[axes]}", x, shape(x)[-axes:], Tcomplex=complex_dtype(x.dtype))


def _inverse_real_fourier(z: Tensor, length: Tensor, *, axes: int) -> Tensor:
    return raw(f"IRFFT{_SUFFIXES[axes]}", z, concat([shape(z)[-axes:-1], length], 0), Treal=z.dtype.real_dtype)


REWRITES: dict[str, Callable[..., Any]] = {
    # Like TensorFlow's own derivatives of a determinant, these two fail the run at a singular matrix.
    "Cofactors": lambda a: conj(det(a))[..., None, None] * inv(a, adjoint=True),
    "RegularNeighbours": lambda a: [zeros_like(a)[None], ones([1], a.dtype)],
    "PseudoInverse": _pseudo_inverse,
    "Fourier": lambda z, axes, inverse: raw(f"{'IFFT' if inverse else 'FFT'}{_SUFFIXES[axes]}", z),
    "RealFourier": _real_fourier,
    "InverseRealFourier": _inverse_real_fourier,
}
