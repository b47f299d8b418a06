"""Datasets that read files. A file that cannot be read gives one failure, and the next file follows."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...formats import records
from ...graph import Tensor, TensorLike, convert_to_tensor
from .. import specs
from ..batches import invalid
from ..text.csv import Columns
from . import streams
from .arguments import Count
from .dataset import Dataset, as_paths
from .functions import Context
from .streams import Stream

_STRING = specs.TensorSpec((), dtypes.string)


class _FileDataset(Dataset):
    """The elements that `read(context, path, compression)` gives for each file."""

    def __init__(
        self,
        filenames: Any,
        compression_type: TensorLike,
        read: Callable[[Context, bytes, str], Stream],
        tensors: Iterable[Tensor] = (),
        spec: Any = _STRING,
        at_once: TensorLike = None,
    ) -> None:
        if not isinstance(filenames, Dataset):
            filenames = Dataset.from_tensors(as_paths(filenames))
        if filenames.output_types is not dtypes.string:
            raise TypeError(f"The names of files must be strings, but got {filenames.element_spec}")
        if not isinstance(compression_type, Tensor):
            compression_type = convert_to_tensor(records.compression_of(compression_type))
        cycle = Count("num_parallel_reads", 1 if at_once is None else at_once, least=1, automatic=1)

        def open(context: Context) -> Stream:
            paths = streams.flattened(filenames._open(context), lambda element: element[0].flat)
            compression = records.compression_of(context.values[compression_type].item())
            return streams.interleaved(paths, lambda path: read(context, path, compression), cycle(context), 1)

        super().__init__(spec, [*filenames._tensors, compression_type, cycle.tensor, *tensors], open)


def _as_elements(contents: Iterator[bytes]) -> Stream:
    return ((np.array(content, object),) for content in contents)


class TextLineDataset(_FileDataset):
    """The lines of some files, without their ends."""

    def __init__(
        self, filenames: Any, compression_type: Any = None, buffer_size: Any = None, num_parallel_reads: Any = None
    ) -> None:
        def read(context: Context, path: bytes, compression: str) -> Stream:
            return _as_elements(records.lines(path, compression))

        super().__init__(filenames, compression_type, read, at_once=num_parallel_reads)


class TFRecordDataset(_FileDataset):
    """The records of some TFRecord files. With `num_parallel_reads`, that many files take turns."""

    def __init__(
        self, filenames: Any, compression_type: Any = None, buffer_size: Any = None, num_parallel_reads: Any = None
    ) -> None:
        def read(context: Context, path: bytes, compression: str) -> Stream:
            return _as_elements(records.tf_records(path, compression))

        super().__init__(filenames, compression_type, read, at_once=num_parallel_reads)


class FixedLengthRecordDataset(_FileDataset):
    """The records of `record_bytes` that some files hold between their headers and footers."""

    def __init__(
        self,
        filenames: Any,
        record_bytes: TensorLike,
        header_bytes: TensorLike = None,
        footer_bytes: TensorLike = None,
        buffer_size: Any = None,
        compression_type: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        margins = {"header_bytes": header_bytes, "footer_bytes": footer_bytes}
        sizes = [Count("record_bytes", record_bytes, least=1)]
        sizes += [Count(name, 0 if size is None else size, least=0) for name, size in margins.items()]

        def read(context: Context, path: bytes, compression: str) -> Stream:
            return _as_elements(records.fixed_length_records(path, compression, *(size(context) for size in sizes)))

        tensors = [size.tensor for size in sizes]
        super().__init__(filenames, compression_type, read, tensors, at_once=num_parallel_reads)


class CsvDataset(_FileDataset):
    """A tuple of scalars for each row of some CSV files. The arguments are those of `decode_csv`.

    A quoted field may span lines. Empty lines are passed over, unless there is only one column.
    """

    def __init__(
        self,
        filenames: Any,
        record_defaults: Sequence[Any],
        compression_type: Any = None,
        buffer_size: Any = None,
        header: bool = False,
        field_delim: str = ",",
        use_quote_delim: bool = True,
        na_value: str = "",
        select_cols: Sequence[int] | None = None,
    ) -> None:
        columns, defaults = Columns.of(record_defaults, field_delim, use_quote_delim, na_value, select_cols)

        def read(context: Context, path: bytes, compression: str) -> Stream:
            given = [context.values[x] for x in defaults]
            rows = columns.rows(records.lines(path, compression))
            if header and next(rows, None) is None:
                raise invalid(f"{path.decode(errors='replace')} is empty, so it has no header")
            rows = itertools.filterfalse(lambda row: len(given) > 1 and not row.strip(), rows)
            return streams.mapped(rows, lambda row: tuple(columns.parse(np.array(row, object), given)))

        spec = tuple(specs.TensorSpec((), x.dtype) for x in defaults)
        super().__init__(filenames, compression_type, read, defaults, spec)
