"""Values of complex dtype. They are only joined, parted, moved and added, and no evaluator sees one."""

from collections.abc import Callable

import numpy as np

from .arithmetic import joint_shape
from .layout import broadcast
from .leaves import absent, build
from .value import Primitive, Value


def join(real: Value, imag: Value) -> Value:
    """The complex value with these parts, which broadcast."""
    shape, dtype = joint_shape([real.shape, imag.shape]), np.result_type(real.dtype, np.complex64)
    if real.is_absent and imag.is_absent:
        return absent(shape, dtype)
    return build(Primitive.MAP, (broadcast(real, shape), broadcast(imag, shape)), "complex", dtype, shape)


def _part(name: str, position: int) -> Callable[[Value], Value]:
    def part(z: Value) -> Value:
        dtype = np.finfo(z.dtype).dtype
        if z.is_map("complex"):
            return z.args[position]
        return absent(z.shape, dtype) if z.is_absent else build(Primitive.MAP, (z,), name, dtype, z.shape)

    return part


real, imag = _part("real", 0), _part("imag", 1)
