"""Lines of CSV as columns."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base import dtypes, errors
from ...base.text import as_bytes
from ...formats import records
from ...graph import ShapeError, Tensor, TensorLike, TensorType, convert_to_tensor, name_scope
from ...graph.sizes import known
from ._shared import array_of, on_strings, shown, to_number

_OTHER_DELIMITERS = (b",", b";", b"\t", b"|")


def decode_csv(
    records: TensorLike,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    name: str | None = None,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
) -> list[Tensor]:
    """A tensor for each column of some lines. A default gives its column's dtype; an empty one makes it required."""
    with name_scope(name, "DecodeCSV", [records]) as scope:
        columns, defaults = Columns.of(record_defaults, field_delim, use_quote_delim, na_value, select_cols)
        return DECODE_CSV.build(records, *defaults, columns=columns, name=scope).outputs


@dataclass(frozen=True)
class Columns:
    """How lines are cut into fields, and which of those are wanted."""

    delimiter: bytes
    has_quotes: bool
    missing: bytes
    selected: tuple[int, ...] | None

    @staticmethod
    def of(
        record_defaults: Sequence[Any], delimiter: str, has_quotes: bool, missing: str, selected: Sequence[int] | None
    ) -> tuple[Columns, list[Tensor]]:
        """The columns, and the tensor of each one's default."""
        defaults = [
            convert_to_tensor([], each) if isinstance(each, dtypes.DType) else convert_to_tensor(each)
            for each in record_defaults
        ]
        if len(as_bytes(delimiter)) != 1:
            raise ValueError(f"field_delim must be one byte, but is {delimiter!r}")
        if selected is not None:
            selected = tuple(selected)
            if len(selected) != len(defaults) or list(selected) != sorted(set(selected)) or min(selected) < 0:
                raise ValueError(f"select_cols needs a rising number for each default, but is {list(selected)}")
        return Columns(as_bytes(delimiter), has_quotes, as_bytes(missing), selected), defaults

    def rows(self, lines: Iterator[records.Record]) -> Iterator[bytes]:
        """The lines, with those that share a quoted field joined."""
        for line in lines:
            parts = [line]
            is_open = self.has_quotes and line.count(b'"') % 2 and self._ends_within_quotes(line)
            while is_open and (more := next(lines, None)) is not None:
                parts.append(more)
                is_open = not more.count(b'"') % 2
            yield records.placed(b"\n".join(parts), line.path, line.unit, line.position) if parts[1:] else line

    def _ends_within_quotes(self, line: bytes) -> bool:
        """An odd quote may also be one inside a plain field, as in 5" disk."""
        try:
            self._fields(line)
        except ShapeError:
            return True
        return False

    def parse(self, lines: np.ndarray, defaults: Sequence[np.ndarray]) -> list[np.ndarray]:
        kinds, rows = [dtypes.as_dtype(default.dtype) for default in defaults], []
        for line in lines.flat:
            try:
                fields = self._wanted(self._fields(line), len(defaults), line)
                rows.append(list(map(self._value, fields, defaults, kinds, self.selected or range(len(fields)))))
            except ShapeError as reason:
                message = f"The CSV line {shown(line)}{records.place_of(line)} {reason}"
                raise errors.InvalidArgumentError(None, None, message) from None
        return [array_of((row[number] for row in rows), kind, lines.shape) for number, kind in enumerate(kinds)]

    def _fields(self, line: bytes) -> list[bytes]:
        if not self.has_quotes or b'"' not in line:
            return line.rstrip(b"\r\n").split(self.delimiter)
        try:  # Latin-1 gives each byte a character of its own
            fields = next(csv.reader([line.decode("latin-1")], delimiter=self.delimiter.decode("latin-1"), strict=True))
        except csv.Error as error:
            raise ShapeError(f"needs each quoted field to end in a quote: {error}") from None
        return [field.encode("latin-1") for field in fields]

    def _wanted(self, fields: list[bytes], count: int, line: bytes) -> list[bytes]:
        if self.selected is None and len(fields) == count:
            return fields
        if self.selected and self.selected[-1] < len(fields):
            return [fields[number] for number in self.selected]
        wanted = f"at least {self.selected[-1] + 1}" if self.selected else count
        likely = [each for each in _OTHER_DELIMITERS if each != self.delimiter and line.count(each) == count - 1 > 0]
        advice = f"; is field_delim {likely[0].decode()!r}?" if likely else ""
        raise ShapeError(f"needs {wanted} fields, but has {len(fields)}{advice}")

    def _value(self, field: bytes, default: np.ndarray, dtype: dtypes.DType, number: int) -> Any:
        if not field or field == self.missing:
            if not default.size:
                raise ShapeError(f"needs a value in field {number}, which has no default")
            return default.item()
        try:
            return field if dtype is dtypes.string else to_number(field, dtype)
        except ShapeError as reason:
            raise ShapeError(f"{reason} in field {number}") from None


def _columns_type(records: TensorType, *defaults: TensorType, columns: Columns) -> list[TensorType]:
    for default in defaults:
        if any(known(size) and size > 1 for size in default.shape or ()):
            raise ShapeError(f"needs at most one default for each column, but got {default}")
    return [TensorType(default.dtype, records.shape) for default in defaults]


DECODE_CSV = on_strings("DecodeCSV", _columns_type, lambda lines, *defaults, columns: columns.parse(lines, defaults))
