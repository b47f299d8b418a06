"""Refusing what a device cannot do, before it is tried and in the user's terms."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from tensorstream_py import errors, ir
from tensorstream_py.evaluator import Device

from . import doubles, forks
from .compiling import BuildError
from .kernel import Stored
from .memory import Memory

_STATUS = cl.status_code
_OUT_OF_MEMORY = (_STATUS.MEM_OBJECT_ALLOCATION_FAILURE, _STATUS.OUT_OF_HOST_MEMORY, _STATUS.INVALID_BUFFER_SIZE)


def check_doubles(program: ir.Program, device: Device) -> None:
    if (value := doubles.real_work(program)) and doubles.prevail_in(program):
        raise errors.UnimplementedError(
            None,
            None,
            f"{label(program, value)} is float64, but {device.name}, {device.description}, has no double precision "
            "(cl_khr_fp64). Use float32, another device, or evaluator='numpy'.",
        )


def check_values(program: ir.Program, memory: Memory) -> None:
    """A value that fills the device many times over is refused even if it would be fused: it would never finish."""
    unwritten = {value.args[0] for value in program.values if value.primitive is ir.Primitive.OVERLAP_ADD}
    for value in program.values:
        is_large = value.size * value.dtype.itemsize > memory.total
        if is_large and value.primitive is not ir.Primitive.WINDOWS and value not in unwritten:
            check_size(label(program, value), value.dtype, value.shape, memory.total)


def check_stored(program: ir.Program, stored: Stored, memory: Memory) -> None:
    if stored.size * stored.dtype.itemsize > memory.capacity:
        shape = stored.shape if isinstance(stored, ir.Value) else (stored.size,)
        check_size(label(program, stored), stored.dtype, shape, memory.capacity)


def check_size(name: str, dtype: np.dtype[Any], shape: Sequence[int], limit: int) -> None:
    if (size := math.prod(shape) * dtype.itemsize) > limit:
        reason = f"{name}, {dtype} {list(shape)}, needs {amount(size)}, but the device allows {amount(limit)}"
        raise errors.ResourceExhaustedError(None, None, f"{reason} for one tensor.")


def too_much(program: ir.Program, largest: Stored, size: int, memory: Memory) -> errors.ResourceExhaustedError:
    shape = list(largest.shape) if isinstance(largest, ir.Value) else [largest.size]
    return errors.ResourceExhaustedError(
        None,
        None,
        f"This run needs {amount(size)} at once, but the device has {amount(memory.total)}. The largest tensor is "
        f"{label(program, largest)}, {largest.dtype} {shape}, of {amount(largest.size * largest.dtype.itemsize)}.",
    )


def label(program: ir.Program, stored: Stored) -> str:
    """The user's name for the op that `stored` is a part of: that of the nearest value computed from it."""
    descendants = {stored}
    for value in program.values:
        if value is stored or not descendants.isdisjoint(value.args):
            if value in program.labels:
                return repr(program.labels[value])
            descendants.add(value)
    return "an intermediate result"


def amount(size: int) -> str:
    return f"{size:,} bytes ({size / 2**30:,.1f} GiB)" if size >= 2**27 else f"{size:,} bytes"


def translated(error: Exception) -> errors.OpError:
    if isinstance(error, MemoryError) or getattr(error, "code", None) in _OUT_OF_MEMORY:
        return errors.ResourceExhaustedError(None, None, f"The OpenCL device is out of memory: {error}")
    return errors.InternalError(None, None, f"The OpenCL driver failed: {error}")


def lost() -> errors.UnavailableError:
    return errors.UnavailableError(None, None, forks.EXPLANATION)


@contextlib.contextmanager
def using(memory: Memory) -> Iterator[None]:
    """A turn at the device, with its errors translated."""
    if forks.is_lost:
        raise lost()
    try:
        with memory.lock:
            yield
    except (cl.Error, BuildError, MemoryError) as error:
        raise translated(error) from error
