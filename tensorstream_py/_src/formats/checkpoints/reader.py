"""What every format of checkpoint offers to its readers."""

import abc
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...base import dtypes, errors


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

    def get_tensor(self, name: str) -> np.ndarray:
        if self.entry(name).dtype is None:
            raise errors.UnimplementedError(None, None, f"{name!r} in {self.path} has a dtype that is unsupported")
        value = self._read(name)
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
