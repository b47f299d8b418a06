"""Discrete Fourier transforms over the last one to three axes. SciPy computes them on the host."""

import functools
from typing import Any, Protocol

import numpy as np

from ...base import extras
from ...base.naming import named
from ...graph import (
    Linearity,
    Operation,
    OpType,
    ShapeError,
    Tensor,
    TensorLike,
    TensorType,
    Unknown,
    convert_to_tensor,
    name_scope,
)
from .._shared import FIRST
from ..arrays import creation
from ..arrays.joining import concat, stack, unstack
from ..arrays.shaping import rank, shape
from ..arrays.slice_and_pad import slice_or_zeros
from ..arrays.tiling import roll
from ..math.complex_parts import complex_dtype
from ..math.elementwise import cast
from ..math.logic import equal, select
from ..math.reductions import reduce_prod

THREADS_FROM = 1 << 16  # elements; a smaller transform is over before other threads wake


def _transform(function: str, x: np.ndarray, axes: int, sizes: Any = None) -> np.ndarray:
    scipy_function = getattr(extras.require("scipy.fft", "scipy", "A Fourier transform"), function)
    if 0 in x.shape[-axes:]:
        raise ShapeError("needs signals that are not empty")
    return scipy_function(x, sizes, range(-axes, 0), workers=-1 if x.size >= THREADS_FROM else 1)


def _require_axes(x: TensorType, axes: int) -> None:
    if x.rank is not None and x.rank < axes:
        raise ShapeError(f"needs a rank of at least {axes}, but got {x.rank}")


def _batch_axis(op: Operation, index: int, axis: int) -> int | None:
    return axis if axis < len(op.inputs[0].shape) - op.attrs["axes"] else None


_linear = functools.partial(OpType, alike=FIRST, linear=Linearity.JOINT, keeps_axis=_batch_axis)


def _complex_type(input: TensorType, *, axes: int, inverse: bool) -> TensorType:
    _require_axes(input, axes)
    return TensorType(input.dtype, input.shape)


def _real_type(input: TensorType, *, axes: int) -> TensorType:
    _require_axes(input, axes)
    return TensorType(complex_dtype(input.dtype), input.shape and (*input.shape[:-1], input.shape[-1] // 2 + 1))


def _inverse_real_type(input: TensorType, length: TensorType, *, axes: int) -> TensorType:
    _require_axes(input, axes)
    (last,) = length.as_shape() or [Unknown()]
    return TensorType(input.dtype.real_dtype, input.shape and (*input.shape[:-1], last))


def _complex(z: np.ndarray, *, axes: int, inverse: bool) -> list[np.ndarray]:
    return [_transform("ifftn" if inverse else "fftn", z, axes)]


def _inverse_real(z: np.ndarray, length: np.ndarray, *, axes: int) -> list[np.ndarray]:
    return [_transform("irfftn", z, axes, (*z.shape[-axes:-1], length.item()))]


# None of these crops or pads. A real signal's length is given to the inverse, since two have one number of terms.
FOURIER = _linear("Fourier", _complex_type, host=_complex, kinds="c")
REAL_FOURIER = _linear("RealFourier", _real_type, host=lambda x, axes: [_transform("rfftn", x, axes)], kinds="f")
INVERSE_REAL_FOURIER = _linear("InverseRealFourier", _inverse_real_type, host=_inverse_real, kinds="c")


def point_count(signal: Tensor, axes: int) -> Tensor:
    """How many points one transform of `signal` has, as a real number."""
    return cast(reduce_prod(shape(signal)[-axes:]), signal.dtype.real_dtype)


def multiplicities(signal: Tensor) -> Tensor:
    """For each term of a real signal's transform, how many of the full transform it stands for."""
    length = shape(signal)[-1]
    terms = creation.range(length // 2 + 1)
    return cast(select(equal(terms, 0) | equal(2 * terms, length), 1, 2), signal.dtype)


class Transform(Protocol):
    def __call__(self, input: TensorLike, name: str | None = None) -> Tensor: ...


class RealTransform(Protocol):
    def __call__(self, input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor: ...


_LAST_AXES = {1: "the last axis", 2: "the last two axes", 3: "the last three axes"}


def _of_complex(public_name: str, axes: int, inverse: bool) -> Transform:
    def function(input: TensorLike, name: str | None = None) -> Tensor:
        return FOURIER(input, axes=axes, inverse=inverse, name=name or public_name.upper())

    doc = f"The {'inverse ' * inverse}Fourier transform of a complex tensor, along {_LAST_AXES[axes]}."
    return named(function, public_name, doc)


def resized(x: Tensor, sizes: list[TensorLike]) -> Tensor:
    """`x` with its last axes cropped or padded to `sizes`."""
    return slice_or_zeros(x, creation.zeros([rank(x)], "int32"), concat([shape(x)[: -len(sizes)], stack(sizes)], 0))


def _lengths(fft_length: TensorLike, axes: int) -> list[Tensor]:
    return unstack(cast(fft_length, "int32"), axes)


def _of_real(public_name: str, axes: int) -> RealTransform:
    def function(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
        with name_scope(name, public_name, [input_tensor]) as scope:
            x = convert_to_tensor(input_tensor)
            x = x if fft_length is None else resized(x, _lengths(fft_length, axes))
            return REAL_FOURIER(x, axes=axes, name=scope)

    doc = (
        f"The Fourier transform of a real tensor along {_LAST_AXES[axes]}, cropped or padded to `fft_length`. "
        "Of the last axis' n terms it keeps n // 2 + 1, whose conjugates the others are."
    )
    return named(function, public_name, doc)


def _to_real(public_name: str, axes: int) -> RealTransform:
    def function(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
        with name_scope(name, public_name, [input_tensor]) as scope:
            z = convert_to_tensor(input_tensor)
            if fft_length is None:
                length = 2 * (shape(z)[-1] - 1)
            else:
                *others, length = _lengths(fft_length, axes)
                z = resized(z, [*others, length // 2 + 1])
            return INVERSE_REAL_FOURIER(z, stack([length]), axes=axes, name=scope)

    return named(function, public_name, f"The inverse of `{public_name[1:]}`. The last length is even unless given.")


fft, fft2d, fft3d = _of_complex("fft", 1, False), _of_complex("fft2d", 2, False), _of_complex("fft3d", 3, False)
ifft, ifft2d, ifft3d = _of_complex("ifft", 1, True), _of_complex("ifft2d", 2, True), _of_complex("ifft3d", 3, True)
rfft, rfft2d, rfft3d = _of_real("rfft", 1), _of_real("rfft2d", 2), _of_real("rfft3d", 3)
irfft, irfft2d, irfft3d = _to_real("irfft", 1), _to_real("irfft2d", 2), _to_real("irfft3d", 3)


def fftshift(x: TensorLike, axes: Any = None, name: str | None = None) -> Tensor:
    """`x` rolled along `axes`, by default all, so that the zero frequency lies in the middle."""
    return _rolled_by_half(x, axes, 1, name or "fftshift")


def ifftshift(x: TensorLike, axes: Any = None, name: str | None = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _rolled_by_half(x, axes, -1, name or "ifftshift")


def _rolled_by_half(x: TensorLike, axes: Any, direction: int, name: str) -> Tensor:
    with name_scope(name, name, [x]) as scope:
        x = convert_to_tensor(x)
        listed = list(range(len(x.shape))) if axes is None else np.ravel(axes).tolist()
        return roll(x, [direction * (shape(x)[axis] // 2) for axis in listed], listed, scope)
