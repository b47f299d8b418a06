"""New arrays. Unless another dtype is asked for they are float32, as in MXNet. `ctx` places nothing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..base import dtypes
from ..graph import Tensor
from ..ops.arrays import creation
from .expressions import known, state
from .ndarray import NDArray, apply


def array(source_array: Any, ctx: Any = None, dtype: Any = None) -> NDArray:
    """A copy of `source_array`, with at least one axis. Only an NDArray keeps its own dtype, and its history."""
    if dtype is None:
        dtype = source_array.dtype if isinstance(source_array, NDArray) else np.float32
    dtype = dtypes.as_dtype(dtype if isinstance(dtype, dtypes.DType) else np.dtype(dtype))
    if dtype is dtypes.string or source_array is None:
        raise TypeError(f"An NDArray holds numbers, but got {source_array!r} as {dtype.name}")
    if isinstance(source_array, NDArray):
        return source_array.astype(dtype.numpy)
    return NDArray(known(np.array(source_array, dtype.numpy, order="C", ndmin=1)))


def full(shape: Any, val: Any, ctx: Any = None, dtype: Any = None) -> NDArray:
    """An array whose every element is `val`."""
    return array(np.broadcast_to(val, shape), dtype=dtype)


def zeros(shape: Any, ctx: Any = None, dtype: Any = None) -> NDArray:
    """An array of zeros."""
    return full(shape, 0, dtype=dtype)


def ones(shape: Any, ctx: Any = None, dtype: Any = None) -> NDArray:
    """An array of ones."""
    return full(shape, 1, dtype=dtype)


def zeros_like(data: NDArray) -> NDArray:
    """Zeros in the shape and dtype of `data`."""
    return _filled_like(data, creation.zeros_like, 0)


def ones_like(data: NDArray) -> NDArray:
    """Ones in the shape and dtype of `data`."""
    return _filled_like(data, creation.ones_like, 1)


def _filled_like(data: NDArray, op: Callable[..., Tensor], number: int) -> NDArray:
    """What is recorded has a gradient, of zero. Anything else needs no graph."""
    is_recorded = state.recording and isinstance(data, NDArray) and data._contents.is_tracked
    return apply(op, [data]) if is_recorded else full(data.shape, number, dtype=data.dtype)


def arange(
    start: float, stop: float | None = None, step: float = 1, repeat: int = 1, ctx: Any = None, dtype: Any = None
) -> NDArray:
    """The numbers from `start` up to `stop` in steps of `step`, each `repeat` times. One bound alone is `stop`."""
    start, stop = (0, start) if stop is None else (start, stop)
    return array(np.arange(start, stop, step).repeat(repeat), dtype=dtype)


def linspace(start: float, stop: float, num: int, endpoint: bool = True, ctx: Any = None, dtype: Any = None) -> NDArray:
    """`num` evenly spaced numbers from `start` to `stop`, which is the last of them if `endpoint` is set."""
    return array(np.linspace(start, stop, num, endpoint), dtype=dtype)


def eye(N: int, M: int = 0, k: int = 0, ctx: Any = None, dtype: Any = None) -> NDArray:
    """A matrix of `N` rows and `M` columns, square by default, with ones on the `k`th diagonal above the main one."""
    return array(np.eye(N, M or N, k), dtype=dtype)
