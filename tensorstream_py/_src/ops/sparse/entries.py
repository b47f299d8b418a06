"""Putting the entries of a sparse tensor in order, and finding those that share a place."""

from typing import NamedTuple

from ...base import dtypes
from ...graph import Tensor
from ..arrays import creation
from ..arrays.gathering import gather_or_zero, unsorted_segment_sum
from ..arrays.joining import concat
from ..arrays.selection import boolean_mask
from ..arrays.shaping import expand_dims, size
from ..arrays.sorting import argsort
from ..math.elementwise import cast, maximum
from ..math.logic import not_equal
from ..math.scans import cumsum
from .tensor import SparseTensor, positions, strides_of


class Groups(NamedTuple):
    """The entries that share a position, numbered in the order of the positions."""

    numbers: Tensor  # of each entry's group
    positions: Tensor  # of each group


def grouped(places: Tensor) -> Groups:
    order = argsort(places, stable=True)
    ascending = gather_or_zero(places, order)
    is_first = not_equal(ascending, concat([creation.fill([1], cast(-1, places.dtype)), ascending], 0)[:-1])
    numbers = unsorted_segment_sum(cumsum(cast(is_first, dtypes.int32)) - 1, order, size(places))
    return Groups(numbers, boolean_mask(ascending, is_first))


def coordinates(places: Tensor, dense_shape: Tensor) -> Tensor:
    """The indices of the elements that are at `places` in row order."""
    sizes = maximum(dense_shape, 1)
    return expand_dims(places, 1) // strides_of(sizes) % sizes


def picked(x: SparseTensor, numbers: Tensor) -> SparseTensor:
    """The entries of `x` with these `numbers`."""
    return x._with_entries(gather_or_zero(x.indices, numbers), gather_or_zero(x.values, numbers))


def ordered(x: SparseTensor) -> SparseTensor:
    return picked(x, argsort(positions(x), stable=True))
