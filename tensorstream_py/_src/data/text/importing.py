"""TensorFlow's nodes that parse `Example`s and look up words, as converters for `import_graph_def`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...base import dtypes
from ...graph import Operation, Tensor, TensorShape, constant, get_default_graph, static_value
from . import tables
from .parsing import FixedLenFeature, FixedLenSequenceFeature, VarLenFeature, parse_example, parse_single_example


def _texts(tensors: Sequence[Tensor]) -> list[str]:
    return [text.decode() for x in tensors for text in np.asarray(static_value(x), object).flat]


def _feature(shape: TensorShape, default: Tensor) -> Any:
    given = None if default.shape.num_elements() == 0 else default
    if shape.is_fully_defined():
        return FixedLenFeature(shape, default.dtype, given)
    return FixedLenSequenceFeature(shape[1:], default.dtype, True, given)


def _parse(
    serialized: Tensor,
    *others: Tensor,
    sparse_types: Sequence[Any] = (),
    dense_shapes: Sequence[TensorShape] = (),
    sparse_keys: Sequence[str] = (),
    dense_keys: Sequence[str] = (),
    Nsparse: int = 0,
    Ndense: int = 0,
    num_sparse: int = 0,
) -> list[Tensor]:
    """The three versions of this node have their keys in attributes, in scalars or in vectors, and defaults last."""
    first_default, count = len(others) - len(dense_shapes), len(sparse_types)
    keys = [*sparse_keys, *dense_keys] or _texts(others[1:first_default])
    features = [*map(VarLenFeature, sparse_types), *map(_feature, dense_shapes, others[first_default:])]
    parse = parse_single_example if sparse_keys or dense_keys or serialized.type.rank == 0 else parse_example
    parsed = parse(serialized, dict(zip(keys, features, strict=True)))
    sparse = [getattr(parsed[key], part) for part in ("indices", "values", "dense_shape") for key in keys[:count]]
    return [*sparse, *(parsed[key] for key in keys[count:])]


@dataclass(frozen=True)
class _Table:
    """A table as one of its nodes sees it. All that have one name are equal, and so share their entries."""

    name: str
    key_dtype: Any = field(compare=False)
    value_dtype: Any = field(compare=False)
    _source: Any = field(default=None, compare=False)
    _buckets = 0


def _handle(*, key_dtype: Any, value_dtype: Any, shared_name: str = "", use_node_name_sharing: bool = False) -> Tensor:
    """A constant that describes the table."""
    return constant([shared_name or get_default_graph().get_name_scope(), key_dtype.name, value_dtype.name])


def _table(handle: Tensor, source: Any = None) -> _Table:
    name, *kinds = _texts([handle])
    key_dtype, value_dtype = map(dtypes.as_dtype, kinds)
    return _Table(name, key_dtype, value_dtype, source)


def _filled(handle: Tensor, source: Any) -> Operation:
    return tables.INITIALIZE.build(*source._tensors, table=_table(handle, source))


def _from_tensors(handle: Tensor, keys: Tensor, values: Tensor) -> Operation:
    return _filled(handle, tables.KeyValueTensorInitializer(keys, values))


def _from_file(
    handle: Tensor, path: Tensor, *, key_index: int, value_index: int, vocab_size: int = -1, delimiter: str = "\t"
) -> Operation:
    table, size = _table(handle), None if vocab_size < 0 else vocab_size
    columns = table.key_dtype, key_index, table.value_dtype, value_index
    return _filled(handle, tables.TextFileInitializer(path, *columns, size, delimiter))


_OF_TABLES: dict[str, Callable[..., Any]] = {
    "HashTable": _handle,
    "InitializeTable": _from_tensors,
    "LookupTableImport": _from_tensors,
    "InitializeTableFromTextFile": _from_file,
    "LookupTableFind": lambda handle, keys, default: tables.FIND(keys, default, table=_table(handle)),
    "LookupTableSize": lambda handle: tables.SIZE(table=_table(handle)),
}

CONVERTERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["ParseExample", "ParseExampleV2", "ParseSingleExample"], _parse),
    **{f"{op}{version}": converter for op, converter in _OF_TABLES.items() for version in ("", "V2")},
}
