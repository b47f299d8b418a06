"""Large arrays that a device which shares the host's memory can read where they lie."""

from typing import Any

import numpy as np

LEAST_BYTES = 1 << 20
ALIGNMENT = 128
MARGIN = 256  # bytes after the last element, which a vector that starts there may read


def copy_with_margin(array: np.ndarray, dtype: np.dtype[Any]) -> np.ndarray:
    """A copy in C order. A large one is aligned, and has a margin."""
    nbytes = array.size * dtype.itemsize
    if nbytes < LEAST_BYTES:
        return np.array(array, dtype, order="C")
    memory = np.empty(ALIGNMENT + nbytes + MARGIN, np.uint8)
    copy: np.ndarray = np.ndarray(array.shape, dtype, memory, -memory.ctypes.data % ALIGNMENT)
    copy[...] = array
    return copy


def bytes_with_margin(array: np.ndarray) -> np.ndarray | None:
    """The memory of `array` and of its margin, if it is aligned and has one."""
    memory = array.base
    if not isinstance(memory, np.ndarray) or memory.dtype != np.uint8 or memory.strides != (1,):
        return None
    start, length = array.ctypes.data - memory.ctypes.data, array.nbytes + MARGIN
    is_fit = array.flags.c_contiguous and memory.flags.writeable and array.ctypes.data % ALIGNMENT == 0
    return memory[start : start + length] if is_fit and start + length <= len(memory) else None
