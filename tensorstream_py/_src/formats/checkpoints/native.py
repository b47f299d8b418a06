"""Our checkpoints: one safetensors file, whose metadata holds a version and a manifest with checksums.

docs/files.md describes the format. Every release must read what every earlier one wrote.
"""

import json
import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...base import dtypes, errors, extras
from .. import disk
from .reader import CheckpointReader, Entry

SUFFIX = ".safetensors"
KIND = "tensorstream_py checkpoint"
VERSION = 1

_LENGTH = np.dtype("<u8")  # of a string


def encode(
    read: Callable[[], Iterable[tuple[str, np.ndarray]]], random_draws: Mapping[str, int]
) -> Iterator[bytes | memoryview]:
    """The file, piece by piece. The safetensors library would need all the values at once.

    `read()` gives the names and values, widest dtype first so that each is aligned. It is called twice, because the
    header holds their checksums.
    """
    yield _header(read(), random_draws)
    for _, value in read():
        yield _stored(value).reshape(-1).data
        del value  # before the next is read


def _header(values: Iterable[tuple[str, np.ndarray]], random_draws: Mapping[str, int]) -> bytes:
    header: dict[str, Any] = {}
    variables, end = {}, 0
    for name, value in values:
        if name == "__metadata__":
            raise ValueError(f"No variable can be saved as {name!r}; give the Saver a dict with another name for it")
        stored = _stored(value)
        variables[name] = {"dtype": dtypes.as_dtype(value.dtype).name, "shape": value.shape, "crc32": _checksum(stored)}
        kind, start, end = _safetensors_name(dtypes.as_dtype(stored.dtype)), end, end + stored.nbytes
        header[name] = {"dtype": kind, "shape": stored.shape, "data_offsets": [start, end]}
        del value, stored
    manifest = json.dumps({"variables": variables, "random_draws": random_draws}, sort_keys=True)
    header["__metadata__"] = {
        "kind": KIND,
        "format_version": str(VERSION),
        "manifest": manifest,
        "manifest_crc32": str(zlib.crc32(manifest.encode())),
    }
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text


def _stored(value: np.ndarray) -> np.ndarray:
    """Safetensors has no strings, so they become bytes: all the lengths, then all the contents.

    Complex numbers gain a last axis, for their two parts.
    """
    if value.dtype == object:
        lengths = np.array([len(item) for item in value.flat], _LENGTH)
        return np.frombuffer(b"".join([lengths.tobytes(), *value.flat]), np.uint8)
    stored = np.asarray(value, value.dtype.newbyteorder("<"), order="C")
    return stored[..., None].view(stored.real.dtype) if stored.dtype.kind == "c" else stored


def _checksum(stored: np.ndarray) -> int:
    return zlib.crc32(stored.reshape(-1).data)


class NativeReader(CheckpointReader):
    def __init__(self, prefix: str) -> None:
        self.path = prefix + SUFFIX
        safetensors = extras.require("safetensors", "files", "Reading a checkpoint")
        try:
            with disk.reporting("read", self.path), open(self.path, "rb"):  # for the errors that safetensors blurs
                self._file = safetensors.safe_open(self.path, framework="numpy")  # checks every size in the header
        except safetensors.SafetensorError as error:
            raise disk.damaged(self.path, f"it is truncated, damaged or not a safetensors file ({error})") from None
        try:
            manifest = json.loads(self._manifest(self._file.metadata() or {}))
            self._variables = manifest["variables"]
            self.entries = {name: _entry(**fields) for name, fields in self._variables.items()}
            self.random_draws = {name: int(count) for name, count in manifest["random_draws"].items()}
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
            raise disk.damaged(self.path, f"its manifest is malformed ({error!r})") from None
        if set(self.entries) != set(self._file.keys()):
            raise disk.damaged(self.path, "its tensors are not those that its manifest lists")

    def _manifest(self, metadata: Mapping[str, str]) -> str:
        if metadata.get("kind") != KIND:
            raise disk.damaged(self.path, "it is a safetensors file, but not a checkpoint that a Saver wrote")
        if (version := int(metadata["format_version"])) > VERSION:
            message = (
                f"Cannot read {self.path}: it has format version {version}, and this release reads up to {VERSION}"
            )
            raise errors.UnimplementedError(None, None, f"{message}. Upgrade tensorstream_py.")
        if version < 1 or str(zlib.crc32(metadata["manifest"].encode())) != metadata["manifest_crc32"]:
            raise disk.damaged(self.path, "its header is damaged: the checksum does not match")
        return metadata["manifest"]

    def _read(self, name: str) -> np.ndarray:
        dtype, shape = self.entries[name]
        assert dtype is not None  # only TensorFlow writes dtypes that we lack
        view = self._file.get_slice(name)
        found = (view.get_dtype(), tuple(view.get_shape()))
        if dtype is dtypes.string:
            expected: Any = ("U8", found[1][:1] or None)
        else:
            expected = (_safetensors_name(dtype.real_dtype), (*shape, 2) if dtype.is_complex else shape)
        if found != expected:
            raise disk.damaged(self.path, f"the dtype or shape of {name!r} is not what its manifest says")
        stored = self._file.get_tensor(name)
        if _checksum(stored) != self._variables[name]["crc32"]:
            raise disk.damaged(self.path, f"{name!r} is damaged: the checksum does not match")
        if dtype.is_complex:
            return stored.view(dtype.numpy).reshape(shape)
        return self._strings(name, stored.tobytes(), shape) if dtype is dtypes.string else stored

    def _strings(self, name: str, content: bytes, shape: tuple[int, ...]) -> np.ndarray:
        count = math.prod(shape)
        start = count * _LENGTH.itemsize
        lengths = np.frombuffer(content, _LENGTH, count).tolist() if start <= len(content) else []
        if start + sum(lengths) != len(content):
            raise disk.damaged(self.path, f"the strings of {name!r} claim other sizes than they have")
        return split_strings(content[start:], lengths).reshape(shape)


def split_strings(content: bytes, lengths: list[int]) -> np.ndarray:
    strings, start = np.empty(len(lengths), object), 0
    for index, length in enumerate(lengths):
        strings[index] = content[start : start + length]
        start += length
    return strings


def _entry(dtype: str, shape: list[int], crc32: int, **later_additions: Any) -> Entry:
    return Entry.checked(dtype, shape)


def _safetensors_name(dtype: Any) -> str:
    return "BOOL" if dtype.is_bool else f"{dtype.numpy.kind.upper()}{8 * dtype.size}"
