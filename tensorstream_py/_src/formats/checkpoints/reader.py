"""What every format of checkpoint offers to its readers."""

import abc
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes, errors

Extents = tuple[tuple[int, int], ...]  # where a slice starts along each axis, and its length, or -1 for all of it


class Entry(NamedTuple):
    dtype: dtypes.DType | None  # None for one that we lack, of TensorFlow or of a later release
    shape: tuple[int, ...]

    @staticmethod
    def checked(dtype: str | int, sizes: list[int]) -> "Entry":
        """Raises ValueError if no array can have these sizes. Nothing is allocated."""
        try:
            shape = np.broadcast_to(np.uint64(0), tuple(sizes)).shape
        except ValueError:
            raise ValueError(f"it claims the impossible shape {sizes}") from None
        try:
            return Entry(dtypes.as_dtype(dtype), shape)
        except TypeError:
            return Entry(None, shape)


def assembled(entry: Entry, parts: Iterable[tuple[Extents, np.ndarray]]) -> np.ndarray:
    """A partitioned variable, from its slices. Raises ValueError if they do not make it up."""
    assert entry.dtype
    whole, covered = np.empty(entry.shape, entry.dtype.numpy), np.zeros(entry.shape, bool)
    for extents, value in parts:
        region = (*(slice(start, None if length < 0 else start + length) for start, length in extents), ...)
        if len(extents) != whole.ndim or whole[region].size != value.size:
            raise ValueError("a slice lies outside its shape")
        whole[region], covered[region] = value.reshape(whole[region].shape), True
    if not covered.all():
        raise ValueError("its slices do not cover it")
    return whole


def extents_of(piece: Any) -> Extents:
    """Those of a `Slice` message."""
    return tuple((extent.start, extent.length[-1] if extent.length else -1) for extent in piece.extent)


class CheckpointReader(abc.ABC):
    """An open checkpoint. A value is read, and its checksum verified, when it is asked for."""

    path: str
    entries: Mapping[str, Entry]
    random_draws: Mapping[str, int] | None = None  # how often each seeded random op has run, if that was recorded

    @abc.abstractmethod
    def _read(self, name: str) -> np.ndarray: ...

    def entry(self, name: str) -> Entry:
        if name not in self.entries:
            import difflib

            similar = difflib.get_close_matches(name, self.entries)
            hint = f" Did you mean {' or '.join(map(repr, similar))}?" if similar else ""
            raise errors.NotFoundError(None, None, f"Key {name} not found in checkpoint {self.path}.{hint}")
        return self.entries[name]

    def get_array(self, name: str) -> np.ndarray:
        if self.entry(name).dtype is None:
            raise errors.UnimplementedError(None, None, f"{name!r} in {self.path} has a dtype that is unsupported")
        return self._read(name)

    def get_tensor(self, name: str) -> np.ndarray:
        value = self.get_array(name)
        return value if value.ndim else value[()]

    def has_tensor(self, name: str) -> bool:
        return name in self.entries

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {name: list(entry.shape) for name, entry in self.entries.items()}

    def get_variable_to_dtype_map(self) -> dict[str, dtypes.DType | None]:
        return {name: entry.dtype for name, entry in self.entries.items()}

    def debug_string(self) -> bytes:
        return "".join(
            f"{name} ({dtype.name if dtype else 'unsupported'}) {list(shape)}\n"
            for name, (dtype, shape) in sorted(self.entries.items())
        ).encode()
