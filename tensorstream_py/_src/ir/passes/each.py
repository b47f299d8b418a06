"""Indexing in which each member of a batch has an array and indices of its own."""

import numpy as np

from ..arithmetic import cast, select
from ..indexing import gather, scatter
from ..layout import reshape
from ..leaves import iota
from ..value import Value


def gather_each(x: Value, indices: Value) -> Value:
    """`gather(x[i], indices[i])` for each i."""
    return gather(merged(x), _into_merged(indices, x.shape[1]))


def scatter_each(mode: str, base: Value, indices: Value, updates: Value) -> Value:
    """`scatter(mode, base[i], indices[i], updates[i])` for each i."""
    places = merged(_into_merged(indices, base.shape[1]))
    return reshape(scatter(mode, merged(base), places, merged(updates)), base.shape)


def merged(x: Value) -> Value:
    """`x` with its first two axes as one."""
    return reshape(x, (x.shape[0] * x.shape[1], *x.shape[2:]))


def _into_merged(indices: Value, length: int) -> Value:
    """Each member's indices into its own `length` rows, as indices into the rows of all. Bad ones stay bad."""
    indices = cast(indices, np.int64)
    return select((indices >= 0) & (indices < length), indices + iota(indices.shape, 0, np.int64) * length, -1)
