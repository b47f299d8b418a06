"""Lookup tables. Each session fills its own when `tf.tables_initializer()` runs."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...base import dtypes, errors, logging
from ...base.text import as_bytes
from ...formats import records
from ...graph import GraphKeys, ShapeError, Tensor, TensorLike, TensorType, Unknown, convert_to_tensor, name_scope
from ...ops.arrays.creation import range as range_
from ...ops.arrays.shaping import size as size_of
from ...ops.math.elementwise import cast
from ...ops.sparse.tensor import SparseTensor
from ...runtime.resources import Access, ResourceOp
from ..batches import invalid
from ._shared import array_of, shown, to_number
from .strings import hash_bucket

Entry = tuple[Any, Any, bytes]  # a key, its value, and the line that they are from, if any


class TextFileIndex:
    """What a key or a value is taken from, if not from the column of some number."""

    WHOLE_LINE, LINE_NUMBER = -2, -1


class KeyValueTensorInitializer:
    """Fills a table with the corresponding elements of `keys` and `values`."""

    def __init__(
        self, keys: TensorLike, values: TensorLike, key_dtype: Any = None, value_dtype: Any = None, name: Any = None
    ) -> None:
        self._tensors = convert_to_tensor(keys, key_dtype, "keys"), convert_to_tensor(values, value_dtype, "values")
        self.key_dtype, self.value_dtype = (x.dtype for x in self._tensors)

    def _entries(self, keys: np.ndarray, values: np.ndarray) -> Iterator[Entry]:
        if keys.shape != values.shape:
            raise invalid(f"A table needs a value for each key, but got shapes {keys.shape} and {values.shape}")
        return zip(keys.ravel().tolist(), values.ravel().tolist(), itertools.repeat(b""))


class TextFileInitializer:
    """Fills a table with an entry for each line of a file, or for the first `vocab_size`.

    `key_index` and `value_index` are each a `TextFileIndex` or the number of a column. Empty lines at the end of the
    file do not count.
    """

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: Any = None,
    ) -> None:
        if not isinstance(filename, Tensor) and not filename:
            raise ValueError("A table needs the name of its file")
        if min(key_index, value_index) < TextFileIndex.WHOLE_LINE or (vocab_size is not None and vocab_size < 1):
            raise ValueError(f"Cannot read columns {key_index} and {value_index} of {vocab_size} lines")
        self.key_dtype, self.value_dtype = dtypes.as_dtype(key_dtype), dtypes.as_dtype(value_dtype)
        self._columns = (key_index, self.key_dtype), (value_index, self.value_dtype)
        self._size, self._delimiter = vocab_size, as_bytes(delimiter)
        path = os.fspath(filename) if isinstance(filename, os.PathLike) else filename
        self._tensors = (convert_to_tensor(path, dtypes.string, "asset_filepath"),)
        if self._tensors[0].operation == "const":  # so that a SavedModel takes the file along
            self._tensors[0].graph.add_to_collection(GraphKeys.ASSET_FILEPATHS, self._tensors[0])

    def _entries(self, path: np.ndarray) -> Iterator[Entry]:
        lines = list(itertools.islice(records.lines(path.item()), self._size))
        while lines and not lines[-1]:
            lines.pop()
        if len(lines) < (self._size or 1):
            raise invalid(f"{os.fsdecode(path.item())} has {len(lines)} entries, but needs {self._size or 'some'}")
        if padded := next((line for line in lines if line.strip() and line.endswith(b" ")), None):
            logging.warning("The entry %s%s ends in a space, which counts", shown(padded), records.place_of(padded))
        for line in lines:
            try:
                key, value = (self._field(line, *column) for column in self._columns)
            except ShapeError as reason:
                raise invalid(f"The line {shown(line)}{records.place_of(line)} {reason}") from None
            yield key, value, line

    def _field(self, line: records.Record, index: int, dtype: dtypes.DType) -> Any:
        if not line:
            raise ShapeError("is empty, which leaves it unclear what numbers the entries after it have")
        if index == TextFileIndex.LINE_NUMBER:
            return line.position - 1
        fields = [bytes(line)] if index == TextFileIndex.WHOLE_LINE else line.split(self._delimiter)
        if index >= len(fields):
            raise ShapeError(f"needs {index + 1} fields parted by {shown(self._delimiter)}, but has {len(fields)}")
        field = fields[max(index, 0)]
        return field if dtype is dtypes.string else to_number(field, dtype)


class TextFileIdTableInitializer(TextFileInitializer):
    """From each line of a file to its number."""

    def __init__(
        self,
        filename: Any,
        key_column_index: int = TextFileIndex.WHOLE_LINE,
        value_column_index: int = TextFileIndex.LINE_NUMBER,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: Any = None,
        key_dtype: Any = dtypes.string,
    ) -> None:
        super().__init__(filename, key_dtype, key_column_index, dtypes.int64, value_column_index, vocab_size, delimiter)


class TextFileStringTableInitializer(TextFileInitializer):
    """From the number of each line of a file to that line."""

    def __init__(
        self,
        filename: Any,
        key_column_index: int = TextFileIndex.LINE_NUMBER,
        value_column_index: int = TextFileIndex.WHOLE_LINE,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: Any = None,
    ) -> None:
        columns = dtypes.int64, key_column_index, dtypes.string, value_column_index
        super().__init__(filename, *columns, vocab_size, delimiter)


class StaticHashTable:
    """A table that `initializer` fills once. A key that it lacks has `default_value`."""

    _buckets = 0

    def __init__(self, initializer: Any, default_value: TensorLike, shared_name: Any = None, name: Any = None) -> None:
        self.key_dtype, self.value_dtype = initializer.key_dtype, initializer.value_dtype
        with name_scope(name, "hash_table", initializer._tensors) as scope:
            self.name, self._source = scope[:-1], initializer
            self.default_value = convert_to_tensor(default_value, self.value_dtype, "default_value")
            with self.default_value.graph.control_dependencies(None):
                self.initializer = self.init = INITIALIZE.build(*initializer._tensors, table=self, name="table_init")
        self.init.graph.add_to_collection(GraphKeys.TABLE_INITIALIZERS, self.init)

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key, in a dense or sparse tensor like `keys`."""
        if isinstance(keys, SparseTensor):
            return keys.with_values(self.lookup(keys.values, name))
        keys = convert_to_tensor(keys, preferred_dtype=self.key_dtype)
        if keys.dtype is not self.key_dtype and not (keys.dtype.is_integer and self.key_dtype.is_integer):
            raise TypeError(f"The table {self.name!r} has keys of {self.key_dtype.name}, but got {keys.dtype.name}")
        return FIND(keys, self.default_value, table=self, name=name or f"{self.name.rpartition('/')[2]}_Lookup")

    def size(self, name: str | None = None) -> Tensor:
        """The number of entries, with the buckets for unknown keys."""
        with self.init.graph.as_default():
            return SIZE(table=self, name=name)

    def export(self, name: str | None = None) -> tuple[Tensor, ...]:
        """All keys, and their values."""
        with self.init.graph.as_default():
            return tuple(EXPORT.build(table=self, name=name).outputs)


class StaticVocabularyTable(StaticHashTable):
    """A table of ids, in which an unknown key gets one of `num_oov_buckets` further ids by its hash."""

    def __init__(self, initializer: Any, num_oov_buckets: int, lookup_key_dtype: Any = None, name: Any = None) -> None:
        if num_oov_buckets < 1:
            raise ValueError(f"num_oov_buckets must be at least 1, but is {num_oov_buckets}")
        initializer = initializer or KeyValueTensorInitializer([], [], lookup_key_dtype or dtypes.string, dtypes.int64)
        if initializer.value_dtype is not dtypes.int64:
            raise TypeError(f"Ids must be int64, but are {initializer.value_dtype.name}")
        super().__init__(initializer, -1, name=name)
        self._buckets = num_oov_buckets


def _id_table(initializer: Any, buckets: int, default_value: TensorLike, name: str | None) -> StaticHashTable:
    if buckets:
        return StaticVocabularyTable(initializer, buckets, name=name or "string_to_index")
    return StaticHashTable(initializer, default_value, name=name or "string_to_index")


def index_table_from_file(
    vocabulary_file: Any = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: TensorLike = -1,
    hasher_spec: None = None,
    key_dtype: Any = dtypes.string,
    name: str | None = None,
    key_column_index: int = TextFileIndex.WHOLE_LINE,
    value_column_index: int = TextFileIndex.LINE_NUMBER,
    delimiter: str = "\t",
) -> StaticHashTable:
    """The table from each line of a file to its number."""
    columns = key_column_index, value_column_index
    initializer = TextFileIdTableInitializer(vocabulary_file, *columns, vocab_size, delimiter, key_dtype=key_dtype)
    return _id_table(initializer, num_oov_buckets, default_value, name)


def index_table_from_tensor(
    vocabulary_list: TensorLike = None,
    num_oov_buckets: int = 0,
    default_value: TensorLike = -1,
    hasher_spec: None = None,
    dtype: Any = dtypes.string,
    name: str | None = None,
    mapping: TensorLike = None,
) -> StaticHashTable:
    """The table from each element of a vector to its index."""
    keys = convert_to_tensor(mapping if vocabulary_list is None else vocabulary_list, preferred_dtype=dtype)
    return _id_table(KeyValueTensorInitializer(keys, _indices(keys)), num_oov_buckets, default_value, name)


def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: TensorLike = "UNK",
    name: str | None = None,
    key_column_index: int = TextFileIndex.LINE_NUMBER,
    value_column_index: int = TextFileIndex.WHOLE_LINE,
    delimiter: str = "\t",
) -> StaticHashTable:
    """The table from the number of each line of a file to that line."""
    lines = TextFileStringTableInitializer(vocabulary_file, key_column_index, value_column_index, vocab_size, delimiter)
    return StaticHashTable(lines, default_value, name=name or "index_to_string")


def index_to_string_table_from_tensor(
    vocabulary_list: TensorLike = None,
    default_value: TensorLike = "UNK",
    name: str | None = None,
    mapping: TensorLike = None,
) -> StaticHashTable:
    """The table from each index of a vector of strings to its element."""
    values = convert_to_tensor(mapping if vocabulary_list is None else vocabulary_list, dtypes.string)
    return StaticHashTable(
        KeyValueTensorInitializer(_indices(values), values), default_value, name=name or "index_to_string"
    )


def _indices(vector: Tensor) -> Tensor:
    return cast(range_(size_of(vector)), dtypes.int64)


def _initialize(access: Access, *arrays: np.ndarray, table: StaticHashTable) -> None:
    entries: dict[Any, Any] = {}
    for key, value, line in table._source._entries(*arrays):
        if (earlier := entries.setdefault(key, value)) is not value and earlier != value:
            message = f"The table {table.name!r} has both {earlier!r} and {value!r} for the key {key!r}"
            raise errors.FailedPreconditionError(None, None, message + records.place_of(line))
    access.state(table, list[Any])[:] = [entries]


def _entries(access: Access, table: StaticHashTable) -> dict[Any, Any]:
    filled: Sequence[dict[Any, Any]] = access.state(table, list)
    if not filled:
        message = f"The table {table.name!r} is not initialized. Run tf.tables_initializer() first."
        raise errors.FailedPreconditionError(None, None, message)
    return filled[0]


def _find(access: Access, keys: np.ndarray, default: np.ndarray, *, table: StaticHashTable) -> list[np.ndarray]:
    entries, wanted = _entries(access, table), keys.ravel().tolist()

    def id_of(key: Any) -> int:
        spelled = key if isinstance(key, bytes) else b"%d" % key
        return entries[key] if key in entries else len(entries) + hash_bucket(spelled, table._buckets)

    values = map(id_of, wanted) if table._buckets else map(entries.get, wanted, itertools.repeat(default.item()))
    return [array_of(values, table.value_dtype, keys.shape)]


def _export(access: Access, *, table: StaticHashTable) -> list[np.ndarray]:
    entries = _entries(access, table)
    return [array_of(entries, table.key_dtype), array_of(entries.values(), table.value_dtype)]


def _export_type(*, table: StaticHashTable) -> list[TensorType]:
    count = Unknown()
    return [TensorType(table.key_dtype, [count]), TensorType(table.value_dtype, [count])]


# Those that read never wait, and may follow a whole model, which must stay with the session's evaluator.
INITIALIZE = ResourceOp("InitializeTable", _initialize)
FIND = ResourceOp(
    "LookupTableFind", _find, lambda keys, default, table: TensorType(default.dtype, keys.shape), stays_in_plan=True
)
SIZE = ResourceOp(
    "LookupTableSize",
    lambda access, table: [len(_entries(access, table)) + table._buckets],
    lambda table: TensorType(dtypes.int64, ()),
    stays_in_plan=True,
)
EXPORT = ResourceOp("LookupTableExport", _export, _export_type, stays_in_plan=True)
