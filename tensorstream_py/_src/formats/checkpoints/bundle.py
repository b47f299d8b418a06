"""TensorFlow's checkpoints: an index that says where in the data files each tensor, or each slice of one, lies."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ...base import dtypes, errors
from .. import disk, protos
from ..crc32c import masked_crc32c
from .native import split_strings
from .reader import CheckpointReader, Entry, assembled, extents_of
from .table import Cursor, Malformed, read_table, varint, write_table

VERSION = 1


class BundleReader(CheckpointReader):
    def __init__(self, prefix: str) -> None:
        self._prefix, self.path = prefix, f"{prefix}.index"
        try:
            table = read_table(disk.read(self.path))
            self._header = self._checked_header(table.pop(b"", b""))
            self._records = {key: protos.parse(protos.BundleEntry, table[key], self.path) for key in table}
            # The keys of slices start with a zero byte.
            self.entries = {key.decode(): _entry(record) for key, record in self._records.items() if key[0]}
        except (Malformed, ValueError) as error:
            raise disk.damaged(self.path, error) from None

    def _checked_header(self, content: bytes) -> Any:
        header = protos.parse(protos.BundleHeader, content, self.path)
        if header.version.min_consumer > VERSION or header.endianness:
            cause = "it is big-endian" if header.endianness else f"it has format version {header.version.producer}"
            raise errors.UnimplementedError(None, None, f"Cannot read {self.path}: {cause}, which is unsupported")
        if header.num_shards < 1:
            raise Malformed("it has no header that counts its data files")
        return header

    def _read(self, name: str) -> np.ndarray:
        record = self._records[name.encode()]
        try:
            return self._assembled(name, record) if record.slices else self._stored(name, record)
        except (Malformed, ValueError) as error:
            raise disk.damaged(self.path, f"the entry of {name!r} is malformed: {error}") from None

    def _stored(self, name: str, record: Any) -> np.ndarray:
        dtype, shape = dtypes.as_dtype(record.dtype), _entry(record).shape
        if dtype is not dtypes.string and record.size != math.prod(shape) * dtype.size:
            raise Malformed(f"it claims {record.size} bytes for {dtype.name} {list(shape)}")
        path = self._data_path(name, record)
        with disk.reporting("read", path), open(path, "rb") as file:
            file.seek(record.offset)
            content = checked = file.read(record.size)
        if dtype is dtypes.string:
            try:
                value, checked = _strings(content, math.prod(shape))
            except Malformed as error:
                raise disk.damaged(path, f"{name!r} is damaged: {error}") from None
        else:
            value = np.frombuffer(content, dtype.numpy.newbyteorder("<")).astype(dtype.numpy)
        if masked_crc32c(checked) != record.crc32c:
            raise disk.damaged(path, f"{name!r} is damaged: the checksum does not match")
        return value.reshape(shape)

    def _data_path(self, name: str, record: Any) -> str:
        """The file that holds a record's bytes, after a check that it is long enough."""
        if not 0 <= record.shard_id < self._header.num_shards or min(record.offset, record.size) < 0:
            raise Malformed("it lies in no data file")
        path = f"{self._prefix}.data-{record.shard_id:05d}-of-{self._header.num_shards:05d}"
        with disk.reporting("read", path):
            length, end = os.path.getsize(path), record.offset + record.size
        if end > length:
            raise disk.damaged(path, f"it is truncated: {name!r} should end at byte {end}, but it has {length}")
        return path

    def _assembled(self, name: str, record: Any) -> np.ndarray:
        """A partitioned variable, from its slices."""
        shape, parts = self.entries[name].shape, {}
        for piece in record.slices:
            extents = extents_of(piece)
            part = self._records.get(_slice_key(name, extents))
            if part is None or part.dtype != record.dtype:
                raise Malformed("one of its slices is missing")
            parts[extents] = part
        lengths = {path: os.path.getsize(path) for path in (self._data_path(name, part) for part in parts.values())}
        if not math.prod(shape) <= sum(part.size for part in parts.values()) <= sum(lengths.values()):
            raise Malformed("it claims other sizes than its slices have")
        return assembled(self.entries[name], ((extents, self._stored(name, part)) for extents, part in parts.items()))


def _entry(record: Any) -> Entry:
    return Entry.checked(record.dtype, [dim.size for dim in record.shape.dim])


def _strings(content: bytes, count: int) -> tuple[np.ndarray, bytes]:
    """The strings, and the bytes that their checksum covers: there the lengths have a fixed width."""
    cursor = Cursor(content)
    lengths = [cursor.varint() for _ in range(count)]
    checksum_of_lengths = cursor.take(4)
    if sum(lengths) != cursor.remaining:
        raise Malformed(f"its strings claim {sum(lengths)} bytes where {cursor.remaining} remain")
    text = cursor.take(cursor.remaining)
    return split_strings(text, lengths), b"".join([_widened(lengths), checksum_of_lengths, text])


def _widened(lengths: Sequence[int]) -> bytes:
    return b"".join(length.to_bytes(8 if length >> 32 else 4, "little") for length in lengths)


def _slice_key(name: str, extents: Sequence[tuple[int, int]]) -> bytes:
    """The name, the rank and each start and length, in a code whose bytes sort as the numbers do."""
    rank = bytes([1, len(extents) % 256]) if extents else b"\0"
    return b"".join([b"\0", name.encode(), b"\0\1", rank, *(_ordered(number) for pair in extents for number in pair)])


def _ordered(number: int) -> bytes:
    """A number that takes n bytes starts with n ones. A negative one is the complement of its complement's code."""
    if number < 0:
        return bytes(byte ^ 0xFF for byte in _ordered(~number))
    size = number.bit_length() // 7 + 1
    return ((2**size - 1) << 7 * size | number).to_bytes(size, "big")


# Writing


def encode(prefix: str, read: Callable[[], Iterable[tuple[str, np.ndarray]]]) -> dict[str, disk.Content]:
    """The files of a checkpoint that TensorFlow reads. `read()` gives the names and values, and is called twice."""
    table = {b"": protos.BundleHeader(num_shards=1, version={"producer": VERSION}).SerializeToString()}
    offset = 0
    for name, value in read():
        content, checked = _encoded(value)
        table[name.encode()] = protos.BundleEntry(
            dtype=dtypes.as_dtype(value.dtype).as_datatype_enum,
            shape={"dim": [{"size": size} for size in value.shape]},
            offset=offset,
            size=len(content),
            crc32c=masked_crc32c(checked),
        ).SerializeToString()
        offset += len(content)
    data = (_encoded(value)[0] for _, value in read())  # again, so that only one is held at a time
    return {f"{prefix}.data-00000-of-00001": data, f"{prefix}.index": write_table(table)}


def _encoded(value: np.ndarray) -> tuple[bytes, bytes]:
    """What is stored, and what its checksum covers."""
    if value.dtype != object:
        content = value.astype(value.dtype.newbyteorder("<"), copy=False).tobytes()
        return content, content
    lengths = [len(item) for item in value.flat]
    rest = b"".join([masked_crc32c(_widened(lengths)).to_bytes(4, "little"), *value.flat])
    return b"".join(map(varint, lengths)) + rest, _widened(lengths) + rest
