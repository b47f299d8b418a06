"""Batches from a queue that threads fill with single examples.

In each function, an example is a list or a dict of tensors. With `enqueue_many` each of their rows is one. Those with
`join` take a list of examples and give each a thread. Those with `maybe` drop an example unless `keep_input` holds.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ..base import dtypes
from ..data import specs
from ..data.queues.queues import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from ..graph import TensorLike, convert_to_tensor, name_scope
from ..ops.arrays.selection import boolean_mask
from ..ops.control.branches import cond
from ..ops.core.basics import no_op
from ..ops.sparse.tensor import convert_to_tensor_or_sparse_tensor
from .producers import summarize_fill
from .queues import QueueRunner, add_queue_runner


def _batched(
    examples: Sequence[Any],
    name: str,
    batch_size: TensorLike,
    capacity: int,
    enqueue_many: bool,
    shapes: Any,
    allow_smaller_final_batch: bool,
    *,
    keep_input: TensorLike = True,
    num_threads: int = 1,
    dynamic_pad: bool = False,
    min_after_dequeue: int | None = None,
    seed: int | None = None,
) -> Any:
    keys = sorted(examples[0], key=str) if examples and isinstance(examples[0], Mapping) else None
    listed = [list(example) if keys is None else [example[key] for key in keys] for example in examples]
    if not listed or not listed[0]:
        raise ValueError("Batching needs at least one tensor")
    with name_scope(name, values=listed[0]) as scope:
        listed = [list(map(convert_to_tensor_or_sparse_tensor, tensors)) for tensors in listed]
        leaves = _leaves(listed, enqueue_many, shapes, dynamic_pad)
        types = [leaf.dtype for leaf in leaves]
        queue: QueueBase
        if min_after_dequeue is None:
            queue = (PaddingFIFOQueue if dynamic_pad else FIFOQueue)(capacity, types)
        else:
            queue = RandomShuffleQueue(capacity, min_after_dequeue, types, seed=seed)
        queue._leaves = leaves  # which may be sparse, unlike those that a user declares
        puts = [_put(queue, tensors, enqueue_many, keep_input) for tensors in listed]
        add_queue_runner(QueueRunner(queue, puts * num_threads))
        reserve = min_after_dequeue or 0
        over = "" if min_after_dequeue is None else f"over_{reserve}_"
        summarize_fill(f"fraction_{over}of_{capacity - reserve}_full", queue, capacity, reserve)
        batches = (queue.dequeue_up_to if allow_smaller_final_batch else queue.dequeue_many)(batch_size, name=scope)
    return batches if keys is None else dict(zip(keys, batches if len(keys) > 1 else [batches]))


def _leaves(examples: Sequence[list[Any]], enqueue_many: bool, shapes: Any, is_padded: bool) -> list[specs.TensorSpec]:
    first, *others = (specs.described(tuple(tensors))[0] for tensors in examples)
    for other in others:
        specs.common(first, other)
    leaves = [specs.without_batch_axis(leaf) if enqueue_many else leaf for leaf in first]
    if shapes is not None:
        leaves = [leaf._reshaped(leaf.shape.merge_with(shape)) for leaf, shape in zip(leaves, shapes, strict=True)]
    for leaf in leaves:
        is_known = leaf.shape.ndims is not None if is_padded else leaf.shape.is_fully_defined()
        if type(leaf) is specs.TensorSpec and not is_known:
            raise ValueError(f"Batching needs known shapes, but got {leaf.shape}; use set_shape, shapes or dynamic_pad")
    return leaves


def _put(queue: QueueBase, tensors: list[Any], enqueue_many: bool, keep_input: TensorLike) -> Any:
    put = queue.enqueue_many if enqueue_many else queue.enqueue
    if keep_input is True:
        return put(tensors)
    keep = convert_to_tensor(keep_input, dtypes.bool)
    if keep.type.rank == 1 and enqueue_many:
        return put([boolean_mask(x, keep) for x in tensors])
    return cond(keep, lambda: put(tensors), no_op)


def batch(
    tensors: Any,
    batch_size: TensorLike,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """`batch_size` examples, stacked in the order of their arrival. `dynamic_pad` pads them to the longest."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch
    return _batched([tensors], name or "batch", *common, num_threads=num_threads, dynamic_pad=dynamic_pad)


def batch_join(
    tensors_list: Sequence[Any],
    batch_size: TensorLike,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `batch`, with a thread for each example in `tensors_list`."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch
    return _batched(tensors_list, name or "batch_join", *common, dynamic_pad=dynamic_pad)


def shuffle_batch(
    tensors: Any,
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """`batch_size` examples, each drawn at random from more than `min_after_dequeue`."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch
    return _batched(
        [tensors],
        name or "shuffle_batch",
        *common,
        min_after_dequeue=min_after_dequeue,
        num_threads=num_threads,
        seed=seed,
    )


def shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `shuffle_batch`, with a thread for each example in `tensors_list`."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch
    return _batched(tensors_list, name or "shuffle_batch_join", *common, min_after_dequeue=min_after_dequeue, seed=seed)


def maybe_batch(
    tensors: Any,
    keep_input: TensorLike,
    batch_size: TensorLike,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `batch`, of the examples for which `keep_input` holds."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch
    return _batched(
        [tensors],
        name or "maybe_batch",
        *common,
        keep_input=keep_input,
        num_threads=num_threads,
        dynamic_pad=dynamic_pad,
    )


def maybe_batch_join(
    tensors_list: Sequence[Any],
    keep_input: TensorLike,
    batch_size: TensorLike,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `batch_join`, of the examples for which `keep_input` holds."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch
    return _batched(tensors_list, name or "maybe_batch_join", *common, keep_input=keep_input, dynamic_pad=dynamic_pad)


def maybe_shuffle_batch(
    tensors: Any,
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    keep_input: TensorLike,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `shuffle_batch`, of the examples for which `keep_input` holds."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch
    return _batched(
        [tensors],
        name or "maybe_shuffle_batch",
        *common,
        min_after_dequeue=min_after_dequeue,
        keep_input=keep_input,
        num_threads=num_threads,
        seed=seed,
    )


def maybe_shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: TensorLike,
    capacity: int,
    min_after_dequeue: int,
    keep_input: TensorLike,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `shuffle_batch_join`, of the examples for which `keep_input` holds."""
    common = batch_size, capacity, enqueue_many, shapes, allow_smaller_final_batch
    return _batched(
        tensors_list,
        name or "maybe_shuffle_batch_join",
        *common,
        min_after_dequeue=min_after_dequeue,
        keep_input=keep_input,
        seed=seed,
    )
