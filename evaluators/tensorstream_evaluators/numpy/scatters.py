"""Writing rows into an array where it lies."""

import contextvars
import functools
import math
from collections.abc import Callable

import numpy as np


def prepare(adds: bool, indices: np.ndarray, updates: np.ndarray, out: np.ndarray) -> Callable[[], object]:
    """A call that scatters into `out`. It runs no Python code, and warns of nothing."""
    assert out.flags.c_contiguous
    width = math.prod(updates.shape[1:])
    rows = out.reshape(-1, width)
    inside = (indices >= 0) & (indices < len(rows))
    if not inside.all():
        indices, updates = indices[inside], updates[inside]
    # With reversed strides, NumPy might assign in reverse.
    indices, updates = np.ascontiguousarray(indices, np.intp), np.ascontiguousarray(updates).reshape(-1, width)
    if not adds:
        return functools.partial(rows.__setitem__, indices, updates)
    if rows.dtype == np.float32 and width % 2 == 0:  # two for the price of one, to the same bits
        rows, updates, width = rows.view(np.complex64), updates.view(np.complex64), width // 2
    positions = indices[:, None] * width + np.arange(width)  # `add.at` is fast only in one dimension
    quiet = contextvars.Context()
    quiet.run(np.seterr, all="ignore")
    return functools.partial(quiet.run, np.add.at, rows.reshape(-1), positions.reshape(-1), updates.reshape(-1))
