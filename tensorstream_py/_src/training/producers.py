"""Queues that a runner fills with the rows of a tensor, epoch after epoch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base import dtypes, errors
from ..data.queues.queues import FIFOQueue, QueueBase
from ..data.seeds import Seed
from ..formats.summaries.ops import scalar
from ..graph import GraphKeys, OpType, ShapeError, Tensor, TensorLike, TensorType, convert_to_tensor, name_scope
from ..ops._shared import same_type
from ..ops.arrays.creation import range as range_
from ..ops.arrays.gathering import gather
from ..ops.arrays.shaping import shape
from ..ops.core.basics import control_dependencies, identity
from ..ops.math.elementwise import cast
from ..ops.state.updates import assign_add
from ..ops.state.variables import Variable
from ..runtime.resources import Access, ResourceOp
from .queues import QueueRunner, add_queue_runner


def limit_epochs(tensor: TensorLike, num_epochs: int | None = None, name: str | None = None) -> Any:
    """`tensor` in the first `num_epochs` runs, and then `OutOfRangeError`. The count is a local variable."""
    if num_epochs is None:
        return tensor
    if num_epochs < 1:
        raise ValueError(f"num_epochs must be at least 1, but is {num_epochs}")
    with name_scope(name, "limit_epochs", [tensor]) as scope:
        epochs = Variable(np.int64(0), False, [GraphKeys.LOCAL_VARIABLES], name="epochs")
        with control_dependencies([WITHIN_LIMIT(assign_add(epochs, 1), limit=num_epochs)]):
            return identity(tensor, name=scope)


def _within_limit(count: np.ndarray, *, limit: int) -> list[np.ndarray]:
    if count > limit:
        raise errors.OutOfRangeError(None, None, f"Reached the limit of {limit} epochs")
    return [count]


WITHIN_LIMIT = OpType("WithinLimit", same_type, host=_within_limit, differentiable=False)


def input_producer(
    input_tensor: TensorLike,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """A queue of the rows of `input_tensor`, for `num_epochs` or for ever. `shuffle` reorders each epoch."""
    with name_scope(name, "input_producer", [input_tensor]) as scope:
        rows = convert_to_tensor(input_tensor, name="input_tensor")
        row_shape = rows.shape[1:].merge_with(element_shape)
        queue = FIFOQueue(capacity, [rows.dtype], [row_shape], name=scope)
        epoch = EPOCH(rows, owner=queue, shuffle=shuffle, seed=seed, of_graph=Seed.here())
        add_queue_runner(
            QueueRunner(queue, [queue.enqueue_many([limit_epochs(epoch, num_epochs)])], cancel_op=cancel_op)
        )
        if summary_name is not None:
            summarize_fill(summary_name, queue, capacity)
        return queue


def summarize_fill(name: str, queue: QueueBase, capacity: int, reserve: int = 0) -> None:
    scalar(name, (cast(queue.size(), dtypes.float32) - reserve) / (capacity - reserve))


def _epoch_type(rows: TensorType, **attrs: Any) -> TensorType:
    if rows.shape is not None and (not rows.shape or rows.shape[0] == 0):
        raise ShapeError(f"needs at least one row to produce, but got shape {list(rows.shape)}")
    return TensorType(rows.dtype, rows.shape)


def _epoch(
    access: Access, rows: np.ndarray, *, owner: Any, shuffle: bool, seed: Any, of_graph: Seed
) -> list[np.ndarray]:
    random = access.state((EPOCH, owner), lambda: np.random.default_rng(of_graph.sequence(seed)))
    return [random.permutation(rows) if shuffle else rows]


EPOCH = ResourceOp("InputEpoch", _epoch, _epoch_type)


def string_input_producer(
    string_tensor: TensorLike,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """An `input_producer` of strings, such as the paths for a reader."""
    strings, summary = convert_to_tensor(string_tensor, dtypes.string), f"fraction_of_{capacity}_full"
    return input_producer(strings, [], num_epochs, shuffle, seed, capacity, None, summary, name, cancel_op)


def range_input_producer(
    limit: TensorLike,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    """An `input_producer` of the integers below `limit`."""
    summary = f"fraction_of_{capacity}_full"
    return input_producer(range_(limit), [], num_epochs, shuffle, seed, capacity, None, summary, name)


def slice_input_producer(
    tensor_list: Sequence[TensorLike],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """In each run, the same row of every tensor."""
    with name_scope(name, "input_producer", tensor_list):
        tensors = list(map(convert_to_tensor, tensor_list))
        if not tensors:
            raise ValueError("slice_input_producer needs at least one tensor")
        index = range_input_producer(shape(tensors[0])[0], num_epochs, shuffle, seed, capacity).dequeue()
        return [gather(x, index) for x in tensors]
