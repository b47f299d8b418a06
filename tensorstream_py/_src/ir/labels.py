"""Telling which indices are equal, at a cost that does not grow with the array that they index."""

import numpy as np

from .arithmetic import apply, cast
from .contraction import argsort, scan
from .generality import typical
from .indexing import gather, scatter
from .leaves import full, iota
from .value import Value

ROWS_PER_INDEX = 256  # to clear a counter for each of more rows takes longer than to sort the indices


def labelled(indices: Value, rows: int) -> tuple[Value, int]:
    """Labels that are equal where `indices` are, and a bound on the labels of those that are below `rows`."""
    if typical(rows) <= ROWS_PER_INDEX * typical(indices.size):
        return indices, rows
    order = argsort(indices)
    previous = gather(order, apply("max", iota(order.shape, 0, np.int64) - 1, 0))
    rises = cast(gather(indices, previous) < gather(indices, order), np.int32)
    return scatter("set", full(order.shape, 0, np.int32), order, scan("add", rises, 0)), indices.size
