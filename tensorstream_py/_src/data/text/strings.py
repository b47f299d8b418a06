"""`tf.strings`. As in TensorFlow a string is bytes, and positions count bytes unless `unit` is "UTF8_CHAR"."""

import base64
import binascii
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import dtypes, extras, nest
from ...base.text import as_bytes, as_text
from ...formats.records import place_of
from ...graph import OpType, ShapeError, Tensor, TensorLike, TensorType, convert_to_tensor, static_value
from ...graph.sizes import broadcast_shapes, normalize_axes
from ...ops._shared import ALL, either, same_type
from ...ops.sparse.tensor import SparseTensor
from ._shared import array_of, for_each_string, on_strings, ragged_as_sparse, shown, sparse_types, to_number


def _decoded(string: bytes) -> str:
    return string.decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _checked_unit(unit: str) -> str:
    if unit not in ("BYTE", "UTF8_CHAR"):
        raise ValueError(f"unit must be 'BYTE' or 'UTF8_CHAR', but is {unit!r}")
    return unit


# Splitting and joining


def string_split(
    source: TensorLike,
    sep: TensorLike = None,
    skip_empty: bool = True,
    delimiter: TensorLike = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> SparseTensor:
    """The parts of each string of a vector, as a sparse row. Any byte of `sep` parts two; "" parts all bytes."""
    sep = either("sep", sep, "delimiter", delimiter)
    _require_sparse(result_type)
    return SparseTensor(*SPLIT.build(source, " " if sep is None else sep, skip_empty=skip_empty, name=name).outputs)


def split(
    input: TensorLike = None,
    sep: TensorLike = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: TensorLike = None,
    name: str | None = None,
) -> SparseTensor:
    """The parts that Python's `split` gives for each string of a vector, as a sparse row."""
    _require_sparse(result_type)
    strings, sep = either("input", input, "source", source), "" if sep is None else sep
    return SparseTensor(*SPLIT_AS_PYTHON.build(strings, sep, maxsplit=maxsplit, name=name).outputs)


def _require_sparse(result_type: str) -> None:
    if result_type != "SparseTensor":
        raise NotImplementedError(f"result_type={result_type!r} is unsupported; take the SparseTensor")


def _split_type(source: TensorType, sep: TensorType, **attrs: Any) -> list[TensorType]:
    source.with_rank(1, "strings")
    sep.with_rank(0, "a separator")
    return sparse_types(dtypes.string, 2)


def _split(strings: np.ndarray, sep: np.ndarray, *, skip_empty: bool) -> list[np.ndarray]:
    separators = sep.item()

    def parts(string: bytes) -> list[bytes]:
        if not separators or not string:
            return [string[index : index + 1] for index in range(len(string))]
        for other in separators[1:]:
            string = string.replace(bytes([other]), separators[:1])
        return [part for part in string.split(separators[:1]) if part or not skip_empty]

    return ragged_as_sparse(list(map(parts, strings)), dtypes.string)


def _split_as_python(strings: np.ndarray, sep: np.ndarray, *, maxsplit: int) -> list[np.ndarray]:
    return ragged_as_sparse([string.split(sep.item() or None, maxsplit) for string in strings], dtypes.string)


SPLIT = on_strings("StringSplit", _split_type, _split, ALL)
SPLIT_AS_PYTHON = on_strings("StringSplitV2", _split_type, _split_as_python, ALL)


def string_join(inputs: Sequence[TensorLike], separator: str = "", name: str | None = None) -> Tensor:
    """The corresponding elements of `inputs` joined."""
    return JOIN(*inputs, separator=as_bytes(separator), name=name)


def _broadcast_type(*inputs: TensorType, **attrs: Any) -> TensorType:
    return TensorType(dtypes.string, broadcast_shapes(x.shape for x in inputs))


def _join(*inputs: np.ndarray, separator: bytes) -> list[np.ndarray]:
    arrays = np.broadcast_arrays(*inputs)
    return [array_of(map(separator.join, zip(*(array.flat for array in arrays))), dtypes.string, arrays[0].shape)]


JOIN = on_strings("StringJoin", _broadcast_type, _join, ALL)


def reduce_join(
    inputs: TensorLike,
    axis: Any = None,
    keep_dims: bool | None = None,
    separator: str = "",
    name: str | None = None,
    reduction_indices: Any = None,
    keepdims: bool | None = None,
) -> Tensor:
    """The strings joined along each `axis` in turn, or all of them."""
    axis = either("axis", axis, "reduction_indices", reduction_indices)
    if axis is not None and (axis := static_value(axis)) is None:
        raise ValueError("reduce_join needs a constant axis")
    axes = None if axis is None else tuple(axis.ravel().tolist())
    keeps = bool(either("keepdims", keepdims, "keep_dims", keep_dims))
    return REDUCE_JOIN(inputs, axes=axes, keep_dims=keeps, separator=as_bytes(separator), name=name)


def _reduce_join_type(inputs: TensorType, *, axes: Any, keep_dims: bool, separator: bytes = b"") -> TensorType:
    if inputs.shape is None:
        return TensorType(dtypes.string, () if axes is None and not keep_dims else None)
    joined = range(len(inputs.shape)) if axes is None else normalize_axes(axes, len(inputs.shape))
    sizes = [1 if axis in joined else size for axis, size in enumerate(inputs.shape) if keep_dims or axis not in joined]
    return TensorType(dtypes.string, sizes)


def _reduce_join(strings: np.ndarray, *, axes: Any, keep_dims: bool, separator: bytes) -> list[np.ndarray]:
    shape: Any = _reduce_join_type(TensorType(dtypes.string, strings.shape), axes=axes, keep_dims=keep_dims).shape
    joined = list(range(strings.ndim)) if axes is None else list(axes[::-1])
    moved = np.moveaxis(strings, joined, range(-len(joined), 0))
    rows = moved.reshape(math.prod(shape), math.prod(strings.shape[axis] for axis in joined))
    return [array_of(map(separator.join, rows), dtypes.string, shape)]


REDUCE_JOIN = on_strings("ReduceJoin", _reduce_join_type, _reduce_join)


# Parts


def substr(input: TensorLike, pos: TensorLike, len: TensorLike, name: str | None = None, unit: str = "BYTE") -> Tensor:
    """Up to `len` units of each string from `pos`, which counts from the end if it is negative."""
    return SUBSTR(input, pos, len, unit=_checked_unit(unit), name=name)


def _substr(*inputs: np.ndarray, unit: str) -> list[np.ndarray]:
    def part(string: bytes, start: int, count: int) -> bytes:
        units: Any = string if unit == "BYTE" else _decoded(string)
        if not -len(units) <= start <= len(units):
            raise ShapeError(f"needs a position within {shown(string)}, but got {start}")
        units = units[start:] if count < 0 else units[start:][:count]
        return units if unit == "BYTE" else _encoded(units)

    arrays = np.broadcast_arrays(*inputs)
    return [array_of(map(part, *(array.flat for array in arrays)), dtypes.string, arrays[0].shape)]


SUBSTR = on_strings("Substr", _broadcast_type, _substr)


def length(input: TensorLike, name: str | None = None, unit: str = "BYTE") -> Tensor:
    """The length of each string."""
    return LENGTH(input, unit=_checked_unit(unit), name=name)


def string_strip(input: TensorLike, name: str | None = None) -> Tensor:
    """Each string without the white space at its ends."""
    return STRIP(input, name=name)


def lower(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    """Each string in small letters: those of ASCII only, unless `encoding` is "utf-8"."""
    return LOWER(input, encoding=encoding, name=name)


def upper(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    """Each string in capitals: those of ASCII only, unless `encoding` is "utf-8"."""
    return UPPER(input, encoding=encoding, name=name)


LENGTH = for_each_string("StringLength", lambda s, unit: len(s if unit == "BYTE" else _decoded(s)), dtypes.int32)
STRIP = for_each_string("StringStrip", bytes.strip)
LOWER = for_each_string("StringLower", lambda s, encoding: _encoded(_decoded(s).lower()) if encoding else s.lower())
UPPER = for_each_string("StringUpper", lambda s, encoding: _encoded(_decoded(s).upper()) if encoding else s.upper())


# Patterns


def regex_replace(
    input: TensorLike, pattern: TensorLike, rewrite: TensorLike, replace_global: bool = True, name: str | None = None
) -> Tensor:
    r"""Each match of `pattern`, or the first, replaced by `rewrite`, in which `\1` stands for a group."""
    return REPLACE(input, pattern, rewrite, replace_global=replace_global, name=name)


def regex_full_match(input: TensorLike, pattern: TensorLike, name: str | None = None) -> Tensor:
    """Whether all of each string matches `pattern`."""
    return FULL_MATCH(input, pattern, name=name)


def _compiled(pattern: np.ndarray) -> Any:
    """TensorFlow's patterns are RE2's, which Python's `re` would read differently, as with `[[:punct:]]`."""
    re2 = extras.require("re2", "text", "A regular expression in a graph")
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern.item(), options)
    except re2.error as error:
        raise ShapeError(f"needs a valid pattern, but got {shown(pattern.item())}: {as_text(error.args[0])}") from None


def _replace(
    strings: np.ndarray, pattern: np.ndarray, rewrite: np.ndarray, *, replace_global: bool
) -> list[np.ndarray]:
    compiled, pieces = _compiled(pattern), re.split(rb"\\(.)", rewrite.item())
    if any(escaped.isdigit() and int(escaped) > compiled.groups for escaped in pieces[1::2]):
        raise ShapeError(f"needs a rewrite with the pattern's groups, but got {shown(rewrite.item())}")

    def expanded(match: Any) -> bytes:
        filled = list(pieces)
        filled[1::2] = [(match.group(int(each)) or b"") if each.isdigit() else each for each in pieces[1::2]]
        return b"".join(filled)

    replaced = (compiled.sub(expanded, bytes(string), count=0 if replace_global else 1) for string in strings.flat)
    return [array_of(replaced, dtypes.string, strings.shape)]


def _full_match(strings: np.ndarray, pattern: np.ndarray) -> list[np.ndarray]:
    return [array_of(map(bool, map(_compiled(pattern).fullmatch, strings.flat)), dtypes.bool, strings.shape)]


REPLACE = on_strings("RegexReplace", same_type, _replace, ALL)
FULL_MATCH = on_strings("RegexFullMatch", lambda input, pattern: TensorType(dtypes.bool, input.shape), _full_match, ALL)


# Numbers


def string_to_number(string_tensor: TensorLike, out_type: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """The number that each string spells."""
    return TO_NUMBER(string_tensor, out_type=dtypes.as_dtype(out_type), name=name)


def _to_number(string: bytes, out_type: dtypes.DType) -> float:
    try:
        return to_number(string, out_type)
    except ShapeError as reason:
        raise ShapeError(f"{reason}{place_of(string)}") from None


TO_NUMBER = for_each_string("StringToNumber", _to_number)


def as_string(
    input: TensorLike,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    """Each number or bool as text, in the manner of `printf`."""
    input, fill = convert_to_tensor(input), as_text(fill)
    if fill not in ("", " ", "0", "+", "-", "#") or (scientific and shortest):
        raise ValueError("as_string needs a flag of printf as fill, and at most one of scientific and shortest")
    if not input.dtype.is_floating and (precision >= 0 or scientific or shortest):
        raise ValueError(f"precision, scientific and shortest are for floats, but got {input.dtype.name}")
    letter = "d" if not input.dtype.is_floating else "e" if scientific else "g" if shortest else "f"
    sizes = (f"{fill}{width}" if width >= 0 else "") + (f".{precision}" if precision >= 0 else "")
    return AS_STRING(input, template=f"%{sizes}{letter}".encode(), name=name)


def _as_string(array: np.ndarray, *, template: bytes) -> list[np.ndarray]:
    spell = {True: b"true", False: b"false"}.__getitem__ if array.dtype == bool else template.__mod__
    return [
        array if array.dtype == object else array_of(map(spell, array.ravel().tolist()), dtypes.string, array.shape)
    ]


AS_STRING = OpType("AsString", _broadcast_type, host=_as_string, differentiable=False)


def format(template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None) -> Tensor:
    """`template` with a tensor in the place of each `placeholder`. Long axes show `summarize` entries at each end."""
    pieces, tensors = template.split(placeholder), nest.flatten(inputs)
    if len(pieces) - 1 != len(tensors):
        raise ValueError(f"The template has {len(pieces) - 1} placeholders, but got {len(tensors)} tensors")
    return FORMAT(*tensors, pieces=tuple(pieces), summarize=summarize, name=name)


def _format(*arrays: np.ndarray, pieces: Sequence[str], summarize: int) -> list[bytes]:
    def spelled(array: np.ndarray) -> str:
        if not array.ndim and array.dtype == object:
            return _decoded(array.item())
        formatter: Any = {
            "all": lambda x: (
                f'"{_decoded(x)}"' if isinstance(x, bytes) else f"{x:g}" if array.dtype.kind == "f" else str(int(x))
            )
        }
        threshold = 0 if summarize >= 0 else array.size
        return np.array2string(array, 10**9, formatter=formatter, threshold=threshold, edgeitems=max(summarize, 0))

    return [_encoded(pieces[0] + "".join(spelled(array) + piece for array, piece in zip(arrays, pieces[1:])))]


FORMAT = OpType(
    "StringFormat", lambda *inputs, **attrs: TensorType(dtypes.string, ()), host=_format, differentiable=False
)


def string_to_hash_bucket_fast(input: TensorLike, num_buckets: int, name: str | None = None) -> Tensor:
    """The bucket of each string, which is the one that TensorFlow gives it."""
    if num_buckets < 1:
        raise ValueError(f"num_buckets must be at least 1, but is {num_buckets}")
    return HASH_BUCKET(input, num_buckets=int(num_buckets), name=name)


def hash_bucket(string: bytes, num_buckets: int) -> int:
    return extras.require("farmhash", "text", "Hashing strings").fingerprint64(string) % num_buckets


HASH_BUCKET = for_each_string("StringToHashBucketFast", hash_bucket, dtypes.int64)


# Base 64


def encode_base64(input: TensorLike, pad: bool = False, name: str | None = None) -> Tensor:
    """Each string in the base 64 that is safe in URLs."""
    return ENCODE_BASE64(input, pad=pad, name=name)


def decode_base64(input: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `encode_base64`, with or without padding."""
    return DECODE_BASE64(input, name=name)


def _decode_base64(string: bytes) -> bytes:
    try:
        return base64.b64decode(string + b"=" * (-len(string) % 4), b"-_", validate=True)
    except binascii.Error:
        raise ShapeError(f"needs base 64, but got {shown(string)}") from None


ENCODE_BASE64 = for_each_string("EncodeBase64", lambda s, pad: base64.urlsafe_b64encode(s).rstrip(b"" if pad else b"="))
DECODE_BASE64 = for_each_string("DecodeBase64", _decode_base64)
