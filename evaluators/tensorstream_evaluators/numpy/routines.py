"""What generated code calls where no one NumPy function does the job. Each writes to its last argument."""

from collections.abc import Callable

import numpy as np

from . import scatters

LEAST_PACKED_SORT = 1024  # elements


def store(function: Callable[..., np.ndarray], *arrays: np.ndarray) -> None:
    arrays[-1][...] = function(*arrays[:-1])


def count_from(start: int, out: np.ndarray) -> None:
    out[...] = np.arange(start, start + len(out))


def argsort(x: np.ndarray, out: np.ndarray) -> None:
    """NumPy's unstable sort is several times as fast, and a key with its index in the low bits has no ties."""
    if x.dtype not in (np.float32, np.int32) or x.size < LEAST_PACKED_SORT or not 16 <= x.shape[-1] < 1 << 32:
        out[...] = x.argsort(kind="stable")
        return
    if x.dtype == np.float32:  # The bits of a float are its sign, and then a size that ascends with it.
        size, sign = np.abs(x).view(np.int32), x.view(np.int32) >> 31
        x = np.where(np.isnan(x), np.iinfo(np.int32).max, (size ^ sign) - sign)
    np.left_shift(x, 32, out=out, dtype=np.int64)
    out |= np.arange(x.shape[-1])
    out.sort()
    out &= 0xFFFFFFFF


def first_extreme(function: np.ufunc, x: np.ndarray, out: np.ndarray) -> None:
    """Like `argmax` or `argmin` along a short first axis, but in passes over whole slices."""
    extreme = function.reduce(x)
    missed, count = np.ones_like(extreme, bool), np.zeros_like(extreme, np.uint8)
    has_nan = x.dtype.kind == "f" and np.isnan(extreme).any()
    for candidate in x[:-1]:
        missed &= candidate != extreme
        if has_nan:
            missed &= candidate == candidate
        count += missed.view(np.uint8)
    out[...] = count


def gather(x: np.ndarray, indices: np.ndarray, axis: int, out: np.ndarray) -> None:
    if x.flags.c_contiguous:
        x.take(indices.astype(np.intp, copy=False), axis, out, "clip")
    else:  # `take` would first copy all of x
        out[...] = x[(slice(None),) * axis + (indices.astype(np.intp).clip(0, x.shape[axis] - 1),)]
    outside = (indices < 0) | (indices >= x.shape[axis])
    if outside.any():
        out[(slice(None),) * axis + (outside,)] = 0


def scatter(adds: bool, indices: np.ndarray, updates: np.ndarray, out: np.ndarray) -> None:
    """`out` is C-contiguous, and holds the base."""
    scatters.prepare(adds, indices, updates, out)()
