"""How a cluster would spread a variable over its servers. A session has one device, so every variable stays whole."""

import math
from collections.abc import Callable
from typing import Any

from ...base import dtypes
from ...graph import TensorShape

Partitioner = Callable[..., list[int]]


def fixed_size_partitioner(num_shards: int, axis: int = 0) -> Partitioner:
    """A partitioner that asks for `num_shards` parts. Variables accept it, and stay whole."""
    return _along(axis, lambda size, row_bytes: num_shards)


def variable_axis_size_partitioner(
    max_shard_bytes: int, axis: int = 0, bytes_per_string_element: int = 16, max_shards: int | None = None
) -> Partitioner:
    """A partitioner that asks for parts of at most `max_shard_bytes`. Variables accept it, and stay whole."""

    def count(size: int, row_bytes: int) -> int:
        return min(math.ceil(size / max(1, max_shard_bytes // row_bytes)), max_shards or size)

    return _along(axis, count, bytes_per_string_element)


def min_max_variable_partitioner(
    max_partitions: int = 1, axis: int = 0, min_slice_size: int = 256 << 10, bytes_per_string_element: int = 16
) -> Partitioner:
    """A partitioner that asks for a part for each `min_slice_size` bytes. Variables accept it, and stay whole."""

    def count(size: int, row_bytes: int) -> int:
        return min(math.ceil(size * row_bytes / min_slice_size), max_partitions)

    return _along(axis, count, bytes_per_string_element)


def _along(axis: int, count: Callable[[int, int], int], string_bytes: int = 16) -> Partitioner:
    def partitioner(shape: Any, dtype: Any = dtypes.float32) -> list[int]:
        sizes: list[Any] = TensorShape(shape).as_list()
        size, dtype = sizes.pop(axis), dtypes.as_dtype(dtype)
        row_bytes = math.prod(sizes) * (string_bytes if dtype is dtypes.string else dtype.size)
        parts = [1] * (len(sizes) + 1)
        parts[axis] = max(1, min(size, count(size, max(1, row_bytes))))
        return parts

    return partitioner
