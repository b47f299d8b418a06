"""Files of records: TFRecords, lines, and records of one length. Each may be compressed."""

from __future__ import annotations

import codecs
import contextlib
import gzip
import io
import os
import stat
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

from ..base import errors, text
from . import disk
from .crc32c import masked_crc32c

_HEADER, _FOOTER = struct.Struct("<QI"), struct.Struct("<I")
WINDOW_BITS = {"GZIP": 31, "ZLIB": 15}
_GREATEST_EXPANSION = 1032  # of deflated data
_PIECE_SIZE = 1 << 24


class Record(bytes):
    """Bytes that know where they were read, so that an op which cannot parse them can say so."""

    path: str
    unit: str  # "line", "byte" or "record"
    position: int


def placed(content: bytes, path: str, unit: str, position: int) -> Record:
    record = Record(content)
    record.path, record.unit, record.position = path, unit, position
    return record


def place_of(content: bytes) -> str:
    """Words to add to a complaint about `content`, if it came straight from a file."""
    return f" ({content.path}, {content.unit} {content.position})" if isinstance(content, Record) else ""


class TFRecordCompressionType:
    """How a file of records is compressed."""

    NONE, ZLIB, GZIP = range(3)


class TFRecordOptions:
    """The compression of a file of records. Of the tuning options, only `compression_level` has an effect."""

    def __init__(self, compression_type: Any = None, compression_level: int | None = None, **tuning: Any) -> None:
        compression_of(compression_type)
        self.compression_type, self.compression_level = compression_type, compression_level

    @staticmethod
    def get_compression_type_string(options: Any) -> str:
        """One of "", "ZLIB" and "GZIP"."""
        return compression_of(options)


def compression_of(options: Any) -> str:
    kind: Any = getattr(options, "compression_type", options) or ""
    kind = {1: "ZLIB", 2: "GZIP"}.get(kind) or text.as_str_any(kind)
    if kind not in ("", *WINDOW_BITS):
        raise ValueError(f"The compression must be '', 'ZLIB' or 'GZIP', but is {kind!r}")
    return kind


class _Inflated(io.RawIOBase):
    """A zlib stream as a file. The standard library has that only for gzip."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._inflater = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(io.DEFAULT_BUFFER_SIZE)
            if content := self._inflater.decompress(packed, len(buffer)):
                buffer[: len(content)] = content
                return len(content)
            if not packed and not self._inflater.eof:
                raise EOFError("it ends too early")
        return 0


@contextlib.contextmanager
def _opened(path: str, compression: str) -> Iterator[tuple[Any, float]]:
    """The file's content as a stream, and the most bytes that it can hold."""
    with disk.reporting("read", path), open(path, "rb") as file:
        status = os.fstat(file.fileno())
        size = status.st_size if stat.S_ISREG(status.st_mode) else float("inf")
        try:
            if not compression:
                yield file, size
            else:
                unpacked = gzip.GzipFile(fileobj=file) if compression == "GZIP" else io.BufferedReader(_Inflated(file))
                yield unpacked, size * _GREATEST_EXPANSION
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise disk.damaged(path, f"its {compression} data is damaged before byte {file.tell()}: {error}") from None


def _read(file: IO[bytes], size: int) -> bytes:
    """Up to `size` bytes. Memory is taken only as they arrive, since a file may claim more than it has."""
    pieces = []
    while size and (piece := file.read(min(size, _PIECE_SIZE))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def tf_records(path: disk.PathLike, compression: str = "", kind: str = "a TFRecord file") -> Iterator[Record]:
    """Each record is a length and the content, both with checksums. Those before any damage are given."""
    path, offset = disk.local(path), 0
    with _opened(path, compression) as (file, capacity):
        while header := file.read(_HEADER.size):
            where = f"the record at byte {offset}"
            if len(header) < _HEADER.size:
                raise disk.damaged(path, f"{where} is truncated")
            length, checksum = _HEADER.unpack(header)
            if masked_crc32c(header[:8]) != checksum:
                guess = "the file needs the compression 'GZIP'" if header[:2] == b"\x1f\x8b" else f"this is not {kind}"
                raise disk.damaged(path, f"{where} is damaged, or {guess}")
            end = offset + _HEADER.size + length + _FOOTER.size
            if end > capacity or len(content := _read(file, length)) < length:
                raise disk.damaged(path, f"{where} is truncated: it claims {length} bytes")
            if _FOOTER.pack(masked_crc32c(content)) != file.read(_FOOTER.size):
                raise disk.damaged(path, f"{where} is damaged: the checksum does not match")
            yield placed(content, path, "byte", offset)
            offset = end


def tf_record_iterator(path: disk.PathLike, options: Any = None) -> Iterator[bytes]:
    """The records in a TFRecord file. Where it is damaged, this gives those before that place, then raises."""
    yield from map(bytes, tf_records(path, compression_of(options)))


class TFRecordWriter:
    """Writes a TFRecord file. `options` is a `TFRecordOptions`, or a compression."""

    def __init__(self, path: disk.PathLike, options: Any = None) -> None:
        self._file: IO[bytes] | None = None
        self._path, compression = disk.local(path), compression_of(options)
        level = getattr(options, "compression_level", None)
        level = zlib.Z_DEFAULT_COMPRESSION if level is None else level
        self._deflater = zlib.compressobj(level, wbits=WINDOW_BITS[compression]) if compression else None
        with disk.reporting("write", self._path):
            self._file = open(self._path, "wb")  # noqa: SIM115 (close() closes it)

    def write(self, record: bytes | str) -> None:
        """Append one record."""
        content = text.as_bytes(record)
        length = struct.pack("<Q", len(content))
        framed = b"".join([length, _FOOTER.pack(masked_crc32c(length)), content, _FOOTER.pack(masked_crc32c(content))])
        with self._writing() as file:
            file.write(self._deflater.compress(framed) if self._deflater else framed)

    def flush(self) -> None:
        """Hand all that was written to the operating system."""
        with self._writing() as file:
            file.write(self._deflater.flush(zlib.Z_SYNC_FLUSH) if self._deflater else b"")
            file.flush()

    def close(self) -> None:
        """Finish the file."""
        if self._file is not None:
            with self._writing() as file, file:
                self._file = None
                file.write(self._deflater.flush() if self._deflater else b"")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[IO[bytes]]:
        if self._file is None:
            raise errors.FailedPreconditionError(None, None, f"The writer of {self._path} is closed")
        with disk.reporting("write", self._path):
            yield self._file

    def __enter__(self) -> TFRecordWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    __del__ = close  # many scripts never close their writer


def lines(path: disk.PathLike, compression: str = "") -> Iterator[Record]:
    """The lines of a file as an editor saves it, without their ends or a byte order mark."""
    path = disk.local(path)
    with _opened(path, compression) as (file, _):
        try:
            for number, line in enumerate(_split(file), 1):
                yield placed(line, path, "line", number)
        except UnicodeError as error:
            raise disk.damaged(path, f"it starts as UTF-16, but {error}") from None


def _split(file: Any) -> Iterable[bytes]:
    if file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        file = map(str.encode, io.TextIOWrapper(file, "utf-16", newline="\n"))
    first = next(file, b"").removeprefix(codecs.BOM_UTF8)
    # A lone CR ends a line only in a file without LF. Elsewhere a stray one would put two corpora out of step.
    yield from [first.rstrip(b"\r\n")] if first.endswith(b"\n") else first.splitlines()
    for line in file:
        yield line.rstrip(b"\r\n")


def fixed_length_records(
    path: disk.PathLike, compression: str, length: int, header: int, footer: int, hop: int = 0
) -> Iterator[Record]:
    """Records of `length` bytes between a header and a footer. With `hop`, each starts so far after the last."""
    path, number = disk.local(path), 0
    with _opened(path, compression) as (file, _):
        _read(file, header)
        ahead = _read(file, length + footer)
        while len(ahead) == length + footer:
            yield placed(ahead[:length], path, "record", number)
            ahead, number = (ahead + _read(file, hop or length))[hop or length :], number + 1
        if len(ahead) > footer and not hop:
            raise disk.damaged(path, f"record {number} is truncated: it has {len(ahead) - footer} of {length} bytes")
