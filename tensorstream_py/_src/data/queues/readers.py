"""Readers, which take the names of files from a queue and give those files' records."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes, errors
from ...formats import disk, records
from ...graph import Operation, Tensor, TensorLike, TensorType, Unknown
from ...runtime.resources import Access, ResourceOp, Turns
from ..text._shared import array_of
from .queues import QueueBase

Pairs = Iterator[tuple[bytes, bytes]]


class KeyAndValue(NamedTuple):
    key: Tensor
    value: Tensor


class ReaderBase:
    """`pairs(path)` gives the key and the content of each record in a file."""

    def __init__(self, pairs: Callable[[bytes], Pairs]) -> None:
        self._pairs = pairs

    def read(self, queue: QueueBase, name: str | None = None) -> KeyAndValue:
        """The next record's key and content. When a file ends, the next is taken from `queue`."""
        return KeyAndValue(*READ.build(reader=self, queue=_of_paths(queue), name=name).outputs)

    def read_up_to(self, queue: QueueBase, num_records: TensorLike, name: str | None = None) -> KeyAndValue:
        """The keys and contents of the next `num_records`, or of fewer where a file ends."""
        return KeyAndValue(*READ_UP_TO.build(num_records, reader=self, queue=_of_paths(queue), name=name).outputs)

    def num_records_produced(self, name: str | None = None) -> Tensor:
        """How many records have been read."""
        return COUNT(reader=self, of="records", name=name)

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        """How many files have been read to their end."""
        return COUNT(reader=self, of="files", name=name)

    def reset(self, name: str | None = None) -> Operation:
        """An op that makes the reader forget its file and its counts."""
        return RESET.build(reader=self, name=name)


def _of_paths(queue: QueueBase) -> QueueBase:
    if not isinstance(queue, QueueBase) or queue.dtypes != [dtypes.string]:
        raise TypeError(f"A reader needs a queue of paths, as string_input_producer makes, but got {queue!r}")
    return queue


def _keyed(path: bytes, found: Iterator[records.Record]) -> Pairs:
    return ((b"%s:%d" % (path, record.position), record) for record in found)


class TextLineReader(ReaderBase):
    """Gives the lines of each file, after the first `skip_header_lines`."""

    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__(lambda path: _keyed(path, itertools.islice(records.lines(path), skip_header_lines, None)))


class TFRecordReader(ReaderBase):
    """Gives the records of TFRecord files."""

    def __init__(self, name: str | None = None, options: Any = None) -> None:
        compression = records.compression_of(options)
        super().__init__(lambda path: _keyed(path, records.tf_records(path, compression)))


class FixedLengthRecordReader(ReaderBase):
    """Gives the records of `record_bytes` between each file's header and footer."""

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        sizes = [int(size or 0) for size in (record_bytes, header_bytes, footer_bytes, hop_bytes)]
        if sizes[0] < 1 or min(sizes) < 0:
            raise ValueError(f"A record needs at least one byte, and no size may be negative, but got {sizes}")
        compression = records.compression_of(encoding)
        super().__init__(lambda path: _keyed(path, records.fixed_length_records(path, compression, *sizes)))


class WholeFileReader(ReaderBase):
    """Gives each file's path and content."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(lambda path: iter([(path, disk.read(path))]))


class IdentityReader(ReaderBase):
    """Gives each string of its queue as both key and content."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(lambda path: iter([(path, path)]))


class _Progress:
    def __init__(self) -> None:
        self.turns = Turns()
        self.reset()

    def reset(self) -> None:
        self.pairs: Pairs | None = None
        self.counts = {"records": 0, "files": 0}

    def take(self, access: Access, reader: ReaderBase, queue: QueueBase, count: int) -> list[tuple[bytes, bytes]]:
        taken: list[tuple[bytes, bytes]] = []
        with self.turns.taken(access):
            while not taken:
                if self.pairs is None:
                    with access.for_real():  # it is the records that a rehearsal puts back, and not their file
                        ((path,),) = queue._contents(access).take(access, 1)
                    self.pairs = reader._pairs(path.item())
                try:
                    taken.extend(itertools.islice(self.pairs, count))
                except errors.OpError as error:
                    if not taken:
                        raise
                    self.pairs = _failing(error)  # the records before the damage come first
                    break
                if len(taken) < count:
                    self.pairs = None
                    self.counts["files"] += 1
            self.counts["records"] += len(taken)
        if access.undo is not None:
            access.undo.callback(self._put_back, taken)
        return taken

    def _put_back(self, pairs: list[tuple[bytes, bytes]]) -> None:
        self.pairs = itertools.chain(pairs, self.pairs or ())
        self.counts["records"] -= len(pairs)


def _failing(error: Exception) -> Pairs:
    yield from ()
    raise error


def _read(access: Access, *, reader: ReaderBase, queue: QueueBase) -> tuple[bytes, bytes]:
    return access.state(reader, _Progress).take(access, reader, queue, 1)[0]


def _read_up_to(access: Access, count: np.ndarray, *, reader: ReaderBase, queue: QueueBase) -> list[np.ndarray]:
    pairs = access.state(reader, _Progress).take(access, reader, queue, max(int(count), 1))
    return [array_of(column, dtypes.string) for column in zip(*pairs)]


READ = ResourceOp("ReaderRead", _read, lambda **attrs: [TensorType(dtypes.string, ())] * 2)
READ_UP_TO = ResourceOp("ReaderReadUpTo", _read_up_to, lambda n, **attrs: [TensorType(dtypes.string, [Unknown()])] * 2)
COUNT = ResourceOp(
    "ReaderCount",
    lambda access, reader, of: [access.state(reader, _Progress).counts[of]],
    lambda **attrs: TensorType(dtypes.int64, ()),
)
RESET = ResourceOp("ReaderReset", lambda access, reader: access.state(reader, _Progress).reset())
