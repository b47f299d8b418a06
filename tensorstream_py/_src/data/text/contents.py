"""Whole files as strings, and strings as the bytes of numbers."""

import os
import zlib
from typing import Any

import numpy as np

from ...base import dtypes
from ...formats import disk, gfile, protos, records
from ...formats.graphs.attributes import tensor_to_proto
from ...formats.graphs.tensor_protos import make_ndarray
from ...graph import GraphKeys, Operation, OpType, ShapeError, Tensor, TensorLike, TensorType, Unknown, name_scope
from ...ops._shared import ALL
from ...ops.state.variables import Variable
from ._shared import array_of, for_each_string, on_strings


def _spelled(path: Any) -> TensorLike:
    return os.fspath(path) if isinstance(path, os.PathLike) else path


def read_file(filename: TensorLike, name: str | None = None) -> Tensor:
    """The content of a file."""
    return READ_FILE(_spelled(filename), name=name)


def write_file(filename: TensorLike, contents: TensorLike, name: str | None = None) -> Operation:
    """An op that writes `contents` to a file, and makes its folder if need be."""
    return WRITE_FILE.build(_spelled(filename), contents, name=name)


def _scalars_type(*inputs: TensorType) -> TensorType:
    for x in inputs:
        x.with_rank(0, "strings")
    return TensorType(dtypes.string, ())


def _write_file(path: np.ndarray, content: np.ndarray) -> list[np.ndarray]:
    disk.replace({disk.local(path.item()): content.item()})
    return [path]


READ_FILE = on_strings("ReadFile", _scalars_type, lambda path: [disk.read(path.item())])
WRITE_FILE = on_strings("WriteFile", _scalars_type, _write_file, ALL)


def matching_files(pattern: TensorLike, name: str | None = None) -> Tensor:
    """The paths that match one or more shell patterns."""
    return MATCHING_FILES(_spelled(pattern), name=name)


def match_filenames_once(pattern: TensorLike, name: str | None = None) -> Variable:
    """A local variable that is initialized with `matching_files(pattern)`."""
    with name_scope(name, "matching_filenames", [pattern]) as scope:
        return Variable(matching_files(pattern), False, [GraphKeys.LOCAL_VARIABLES], validate_shape=False, name=scope)


MATCHING_FILES = on_strings(
    "MatchingFiles",
    lambda pattern: TensorType(dtypes.string, [Unknown()]),
    lambda patterns: [array_of(map(os.fsencode, gfile.glob(list(patterns.flat))), dtypes.string)],
)


def decode_raw(
    input_bytes: TensorLike = None,
    out_type: Any = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: TensorLike = None,
) -> Tensor:
    """The numbers that each string holds, along a new last axis. All strings must have one length."""
    if (out_type := dtypes.as_dtype(out_type)) is dtypes.string:
        raise TypeError("decode_raw gives numbers, not strings")
    strings = bytes if input_bytes is None else input_bytes
    return DECODE_RAW(strings, out_type=out_type, little_endian=little_endian, name=name)


def _decode_raw_type(bytes: TensorType, *, out_type: dtypes.DType, little_endian: bool) -> TensorType:
    return TensorType(out_type, None if bytes.shape is None else [*bytes.shape, Unknown()])


def _decode_raw(strings: np.ndarray, *, out_type: dtypes.DType, little_endian: bool) -> list[np.ndarray]:
    length = len(strings.flat[0]) if strings.size else 0
    for string in strings.flat:
        if len(string) != length or length % out_type.size:
            wanted = (
                f"of one length, but got {length} and"
                if len(string) != length
                else f"of whole {out_type.name}s, but got"
            )
            raise ShapeError(f"needs strings {wanted} {len(string)} bytes{records.place_of(string)}")
    numbers = np.frombuffer(b"".join(strings.flat), out_type.numpy.newbyteorder("<" if little_endian else ">"))
    return [numbers.astype(out_type.numpy).reshape(*strings.shape, length // out_type.size)]


DECODE_RAW = on_strings("DecodeRaw", _decode_raw_type, _decode_raw)


def decode_compressed(bytes: TensorLike, compression_type: str = "", name: str | None = None) -> Tensor:
    """Each string decompressed."""
    return DECODE_COMPRESSED(bytes, compression_type=records.compression_of(compression_type), name=name)


def _decompressed(string: bytes, compression_type: str) -> bytes:
    try:
        return zlib.decompress(string, records.WINDOW_BITS[compression_type]) if compression_type else string
    except zlib.error as error:
        raise ShapeError(f"needs {compression_type} data{records.place_of(string)}: {error}") from None


DECODE_COMPRESSED = for_each_string("DecodeCompressed", _decompressed)


def serialize_tensor(tensor: TensorLike, name: str | None = None) -> Tensor:
    """`tensor`, with its dtype and shape, as one string: a serialized `TensorProto`."""
    return SERIALIZE_TENSOR(tensor, name=name)


def parse_tensor(serialized: TensorLike, out_type: Any, name: str | None = None) -> Tensor:
    """The inverse of `serialize_tensor`. The result has no static shape."""
    return PARSE_TENSOR(serialized, out_type=dtypes.as_dtype(out_type), name=name)


def _parsed_tensor_type(serialized: TensorType, *, out_type: dtypes.DType) -> TensorType:
    serialized.with_rank(0, "a string")
    return TensorType(out_type, None)


def _parse_tensor(serialized: np.ndarray, *, out_type: dtypes.DType) -> list[np.ndarray]:
    try:
        proto = protos.TensorProto.FromString(serialized.item())
        if proto.dtype != out_type.as_datatype_enum:
            raise ValueError("it has another dtype")
        return [make_ndarray(proto)]
    except (protos.protobuf("message").DecodeError, ValueError, MemoryError) as error:
        place = records.place_of(serialized.item())
        raise ShapeError(f"needs a serialized tensor of {out_type.name}{place}, but {error}") from None


SERIALIZE_TENSOR = OpType(
    "SerializeTensor",
    lambda tensor: TensorType(dtypes.string, ()),
    host=lambda array: [tensor_to_proto(array).SerializeToString()],
    differentiable=False,
)
PARSE_TENSOR = on_strings("ParseTensor", _parsed_tensor_type, _parse_tensor)
