"""Sparse gradients in which an index repeats."""

import numpy as np

from .. import ir
from ..base import dtypes
from ..graph import OpType, Site, Tensor, TensorType
from ..ir.labels import labelled
from ..ops.arrays.gathering import IndexedSlices, check_indices, gather, unsorted_segment_sum
from ..ops.arrays.partitions import unique
from ..ops.arrays.shaping import size


def without_repeats(grad: IndexedSlices) -> IndexedSlices:
    """Each index once, with the sum of the rows that had it."""
    indices, places = unique(grad.indices)
    return IndexedSlices(unsorted_segment_sum(grad.values, places, size(indices)), indices, grad.dense_shape)


def with_totals(grad: IndexedSlices, variable: Tensor) -> IndexedSlices:
    """The same indices, each with the sum of all the rows that have it: to be assigned, never added.

    Unlike dropping the repeats, this leaves no size to the data, so a training step stays one stage.
    """
    leaders = LAST_OCCURRENCE(grad.indices, variable)
    totals = unsorted_segment_sum(grad.values, leaders, size(leaders))
    return IndexedSlices(gather(totals, leaders), grad.indices, grad.dense_shape)


def _lower_last_occurrence(site: Site, indices: ir.Value, table: ir.Value) -> ir.Value:
    """For each index, the last position that holds the same one."""
    indices = check_indices(site, indices, table.shape[0])
    labels, count = labelled(indices, table.shape[0])
    positions = ir.scatter("set", ir.full([count], 0, np.int32), labels, ir.iota(indices.shape, 0, np.int32))
    return ir.gather(positions, labels)


LAST_OCCURRENCE = OpType(
    "LastOccurrence",
    lambda indices, table: TensorType(dtypes.int32, indices.with_rank(1, "indices")),
    _lower_last_occurrence,
    shape_only=[1],
    differentiable=False,
)
