"""The checkpoints of TensorFlow 0.11 and earlier, as which many trained models were published.

A file, or each of its shards, is one table: a list of the tensors, then each slice of one as a `TensorProto`.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import disk, protos
from ..graphs import attributes
from .reader import CheckpointReader, Entry, Extents, assembled, extents_of
from .table import Malformed, read_table


class SingleFileReader(CheckpointReader):
    def __init__(self, pattern: str, shards: Sequence[str]) -> None:
        self.path = pattern
        self._slices: dict[str, list[Any]] = defaultdict(list)
        entries = {}
        for path in shards:
            try:
                table = read_table(disk.read(path))
                if b"" not in table:
                    raise Malformed("it has no list of its tensors")
                for tensor in protos.parse(protos.SavedRecord, table.pop(b""), path).contents.tensor:
                    entries[tensor.name] = Entry.checked(tensor.dtype, [dim.size for dim in tensor.shape.dim])
            except (Malformed, ValueError) as error:
                raise disk.damaged(path, error) from None
            while table:
                piece = protos.parse(protos.SavedRecord, table.popitem()[1], path).piece
                self._slices[piece.name].append(piece)
        self.entries = entries

    def _read(self, name: str) -> np.ndarray:
        entry = self.entries[name]
        parts = [self._part(entry, piece) for piece in self._slices[name]]
        try:
            if sum(value.size for _, value in parts) < math.prod(entry.shape):
                raise ValueError("some of its elements are missing")
            return assembled(entry, parts)
        except ValueError as error:
            raise disk.damaged(self.path, f"{name!r} is malformed: {error}") from None

    def _part(self, entry: Entry, piece: Any) -> tuple[Extents, np.ndarray]:
        assert entry.dtype
        elements = attributes.listed_elements(protos.parse(protos.TensorProto, piece.tensor, self.path), entry.dtype)
        return extents_of(piece.slice), elements
