"""Serialized `Example`s as tensors."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...formats import protos
from ...formats.records import place_of
from ...graph import ShapeError, Tensor, TensorLike, TensorShape, TensorType, Unknown, convert_to_tensor, name_scope
from ...ops.sparse.tensor import SparseTensor
from ..batches import padded
from ._shared import array_of, on_strings, ragged_as_sparse, shown, sparse_types

_LISTS = {dtypes.string: "bytes_list", dtypes.float32: "float_list", dtypes.int64: "int64_list"}


class FixedLenFeature(NamedTuple):
    """A feature with the elements of one `shape`. An example may lack it only if there is a default."""

    shape: Any
    dtype: Any
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of blocks of one `shape`. In a batch, `default_value` pads the shorter ones."""

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """A feature of any length, which is parsed as a `SparseTensor`."""

    dtype: Any


def parse_example(
    serialized: TensorLike, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    """A tensor for each of `features`, with a row for each of a vector of serialized `Example`s."""
    return _parse(serialized, features, {}, name or "ParseExample", message="Example", is_batch=True)[0]


def parse_single_example(
    serialized: TensorLike, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> dict[str, Any]:
    """A tensor for each of `features`, from one serialized `Example`."""
    return _parse(serialized, features, {}, name or "ParseSingleExample", message="Example", is_batch=False)[0]


def parse_single_sequence_example(
    serialized: TensorLike,
    context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None,
    example_name: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tensors of a `SequenceExample`'s context, and those of its lists, which have a row for each step."""
    name = name or "ParseSingleSequenceExample"
    return _parse(
        serialized, context_features or {}, sequence_features or {}, name, message="SequenceExample", is_batch=False
    )


class _Field(NamedTuple):
    """A feature to parse. Its values come as rows: one for each example, or for each step of a list."""

    key: str
    dtype: dtypes.DType
    shape: tuple[int, ...] | None  # None for a sparse one
    is_repeated: bool  # whether a row has any number of blocks of that shape
    is_list: bool
    may_be_missing: bool


def _parse(
    serialized: TensorLike, features: Mapping[str, Any], lists: Mapping[str, Any], name: str, **attrs: Any
) -> tuple[dict[str, Any], dict[str, Any]]:
    if not features and not lists:
        raise ValueError("Parsing needs at least one feature")
    wanted = [
        (*item, is_list) for is_list, group in [(False, features), (True, lists)] for item in sorted(group.items())
    ]
    with name_scope(name, values=[serialized]) as scope:
        fields = tuple(_field(*each) for each in wanted)
        defaults = [_default(field, feature) for field, (_, feature, _) in zip(fields, wanted)]
        outputs = iter(PARSE.build(serialized, *defaults, fields=fields, name=scope, **attrs).outputs)
    parsed: tuple[dict[str, Any], dict[str, Any]] = {}, {}
    for field in fields:
        is_sparse = field.shape is None
        parsed[field.is_list][field.key] = (
            SparseTensor(*(next(outputs) for _ in range(3))) if is_sparse else next(outputs)
        )
    return parsed


def _field(key: str, feature: Any, is_list: bool) -> _Field:
    if not isinstance(feature, (VarLenFeature, FixedLenSequenceFeature) if is_list else _FEATURES):
        raise ValueError(f"The feature {key!r} cannot be parsed as {feature!r}")
    if (dtype := dtypes.as_dtype(feature.dtype)) not in _LISTS:
        raise ValueError(f"The feature {key!r} must be string, float32 or int64, but is {dtype.name}")
    if isinstance(feature, VarLenFeature):
        return _Field(key, dtype, None, False, is_list, True)
    if not (shape := TensorShape(feature.shape)).is_fully_defined():
        raise ValueError(f"The feature {key!r} needs a known shape, but has {shape}; see FixedLenSequenceFeature")
    if isinstance(feature, FixedLenFeature):
        return _Field(key, dtype, tuple(shape.as_list()), False, False, feature.default_value is not None)
    if not is_list and not feature.allow_missing:
        raise ValueError(f"In an Example, the FixedLenSequenceFeature {key!r} needs allow_missing=True")
    return _Field(key, dtype, tuple(shape.as_list()), not is_list, is_list, feature.allow_missing)


_FEATURES = (VarLenFeature, FixedLenSequenceFeature, FixedLenFeature)


def _default(field: _Field, feature: Any) -> Tensor:
    value = getattr(feature, "default_value", None)
    if value is None:
        return convert_to_tensor(b"" if field.dtype is dtypes.string else 0, field.dtype)
    default = convert_to_tensor(value, field.dtype)
    count = 1 if field.is_repeated or field.is_list else math.prod(field.shape or ())
    if default.shape.num_elements() not in (None, count):
        raise ValueError(f"The default of {field.key!r} needs {count} elements, but has shape {default.shape}")
    return default


def _parsed_type(
    serialized: TensorType, *defaults: TensorType, fields: Sequence[_Field], message: str, is_batch: bool
) -> list[TensorType]:
    batch, types = serialized.with_rank(int(is_batch), "serialized examples"), []
    for field in fields:
        rows = (Unknown(),) if field.is_list else batch
        if field.shape is None:
            types += sparse_types(field.dtype, len(rows) + 1)
        else:
            types.append(TensorType(field.dtype, [*rows, *[Unknown()] * field.is_repeated, *field.shape]))
    return types


def _parsed(
    serialized: np.ndarray, *defaults: np.ndarray, fields: Sequence[_Field], message: str, is_batch: bool
) -> list[np.ndarray]:
    records = list(serialized.flat)
    examples, arrays = [_message(message, record) for record in records], []
    for field, default in zip(fields, defaults):
        rows = [row for pair in zip(examples, records) for row in _rows(field, default, *pair)]
        has_rows = is_batch or field.is_list
        if field.shape is None:
            indices, values, shape = ragged_as_sparse(rows, field.dtype)
            arrays += [indices, values, shape] if has_rows else [indices[:, 1:], values, shape[1:]]
        else:
            dense = _dense(field, rows, default)
            arrays.append(dense if has_rows else dense[0, ...])
    return arrays


def _message(name: str, record: bytes) -> Any:
    try:
        return getattr(protos, name).FromString(record)
    except (protos.protobuf("message").DecodeError, UnicodeDecodeError):
        raise ShapeError(f"needs a serialized {name}, but got {shown(record)}{place_of(record)}") from None


def _rows(field: _Field, default: np.ndarray, example: Any, record: bytes) -> list[Sequence[Any]]:
    if field.is_list:
        found = example.feature_lists.feature_list.get(field.key)
        features = None if found is None else found.feature
    else:
        found = (example.features if hasattr(example, "features") else example.context).feature.get(field.key)
        features = None if found is None or not found.WhichOneof("kind") else [found]
    if features is not None:
        return [_values(field, feature, record) for feature in features]
    if not field.may_be_missing:
        raise ShapeError(
            f"needs the feature {field.key!r}, which has no default, but an example lacks it{place_of(record)}"
        )
    return [] if field.is_list else [[] if field.shape is None or field.is_repeated else default.ravel().tolist()]


def _values(field: _Field, feature: Any, record: bytes) -> Sequence[Any]:
    wanted, kind = _LISTS[field.dtype], feature.WhichOneof("kind")
    if kind not in (wanted, None):
        raise ShapeError(f"needs {wanted} for the feature {field.key!r}, but got {kind}{place_of(record)}")
    values = getattr(feature, wanted).value
    if field.shape is not None:
        count = math.prod(field.shape)
        if len(values) % max(count, 1) if field.is_repeated else len(values) != count:
            amount = f"a multiple of {count}" if field.is_repeated else count
            raise ShapeError(
                f"needs {amount} values for the feature {field.key!r}, but got {len(values)}{place_of(record)}"
            )
    return values


def _dense(field: _Field, rows: Sequence[Sequence[Any]], default: np.ndarray) -> np.ndarray:
    shape = field.shape or ()
    if not field.is_repeated:
        return np.array([row[:] for row in rows], field.dtype.numpy).reshape(len(rows), *shape)
    if not rows:
        return np.empty((0, 0, *shape), field.dtype.numpy)
    return padded([array_of(row, field.dtype, (-1, *shape)) for row in rows], (-1, *shape), default.reshape(()))


PARSE = on_strings("ParseExample", _parsed_type, _parsed)
