"""The kinds of queue, and their ops."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...base import dtypes, nest
from ...graph import (
    Operation,
    ShapeError,
    Tensor,
    TensorLike,
    TensorShape,
    TensorType,
    Unknown,
    convert_to_tensor,
    get_default_graph,
)
from ...ops._shared import zero_of
from ...runtime.resources import Access, ResourceOp, Store
from .. import batches, specs
from ..batches import Element
from ..seeds import Seed
from .contents import Contents


class QueueBase:
    """Holds up to `capacity` elements, each a tensor for every one of `dtypes`. Each session has its own contents.

    With `names`, elements go in and come out as dicts. `dequeue_many` needs `shapes`.
    """

    _pads = False
    _reserve = 0
    _default_name = "queue"

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        types = nest.flatten(dtypes)
        self._leaves = [specs.TensorSpec(*pair) for pair in zip(_shape_list(shapes, len(types)), types)]
        self.names = None if names is None else nest.flatten(names)
        if self.names is not None and len(self.names) != len(types):
            raise ValueError(f"A queue needs a name for each of its {len(types)} dtypes, but got {self.names}")
        self._capacity, self._graph = math.inf if capacity < 0 else int(capacity), get_default_graph()
        with self._graph.name_scope(name or self._default_name) as scope:
            self.name = scope[:-1]

    @property
    def dtypes(self) -> list[dtypes.DType]:
        return [leaf.dtype for leaf in self._leaves]

    @property
    def shapes(self) -> list[TensorShape]:
        return [leaf.shape for leaf in self._leaves]

    def enqueue(self, vals: Any, name: str | None = None) -> Operation:
        """An op that adds one element, and waits for room if it must."""
        return self._op(ENQUEUE, "enqueue", name, *self._components(vals), many=False)

    def enqueue_many(self, vals: Any, name: str | None = None) -> Operation:
        """An op that adds an element for each row of `vals`."""
        return self._op(ENQUEUE, "EnqueueMany", name, *self._components(vals), many=True)

    def dequeue(self, name: str | None = None) -> Any:
        """One element. A run waits for it, and raises `OutOfRangeError` if the queue is closed and empty."""
        return self._element(self._op(DEQUEUE, "Dequeue", name))

    def dequeue_many(self, n: TensorLike, name: str | None = None) -> Any:
        """`n` elements, stacked."""
        return self._element(self._op(DEQUEUE_MANY, "DequeueMany", name, n, allows_fewer=False))

    def dequeue_up_to(self, n: TensorLike, name: str | None = None) -> Any:
        """Like `dequeue_many`, but a closed queue gives what it has left."""
        return self._element(self._op(DEQUEUE_MANY, "DequeueUpTo", name, n, allows_fewer=True))

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Operation:
        """An op after which the queue takes no more. Those that wait for room go on, unless they are cancelled."""
        return self._op(CLOSE, "Close", name, cancels=cancel_pending_enqueues)

    def is_closed(self, name: str | None = None) -> Tensor:
        """Whether the queue is closed."""
        return self._op(IS_CLOSED, "Is_Closed", name).outputs[0]

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements."""
        return self._op(SIZE, "Size", name).outputs[0]

    def _op(self, definition: ResourceOp, verb: str, name: str | None, *inputs: TensorLike, **attrs: Any) -> Operation:
        with self._graph.as_default():
            return definition.build(*inputs, queue=self, name=name or f"{self.name.rpartition('/')[2]}_{verb}", **attrs)

    def _components(self, vals: Any) -> list[Tensor]:
        if isinstance(vals, Mapping) != (self.names is not None) or (self.names and set(vals) != set(self.names)):
            raise ValueError(f"The queue {self.name!r} takes {f'a dict of {self.names}' if self.names else 'no dict'}")
        if self.names:
            vals = [vals[name] for name in self.names]
        elif not isinstance(vals, (list, tuple)):
            vals = [vals]
        if len(vals) != len(self._leaves):
            raise ValueError(f"The queue {self.name!r} takes {len(self._leaves)} tensors, but got {len(vals)}")
        with self._graph.as_default():
            leaves = [
                x if isinstance(x, specs.SparseTensor) else convert_to_tensor(x, leaf.dtype)
                for x, leaf in zip(vals, self._leaves)
            ]
        return specs.described(tuple(leaves))[1]

    def _element(self, op: Operation) -> Any:
        values = specs.rebuilt(self._leaves, op.outputs)
        return dict(zip(self.names, values)) if self.names else values[0] if len(values) == 1 else values

    def _new_contents(self) -> Contents:
        return Contents(self.name, self._capacity)

    def _contents(self, owner: Access | Store) -> Contents:
        return owner.state(self, self._new_contents)


def _shape_list(shapes: Any, count: int) -> list[Any]:
    if shapes is None:
        return [None] * count
    is_one_shape = isinstance(shapes, TensorShape) or not any(
        nest.is_nested(each) or isinstance(each, TensorShape) for each in shapes
    )
    listed = [shapes] if is_one_shape and count == 1 else list(shapes)
    if len(listed) != count:
        raise ValueError(f"A queue needs a shape for each of its {count} dtypes, but got {shapes}")
    return listed


class FIFOQueue(QueueBase):
    """A queue whose elements leave in the order in which they came."""

    _default_name = "fifo_queue"


class PaddingFIFOQueue(QueueBase):
    """A `FIFOQueue` whose shapes may have None for a size. `dequeue_many` pads those to the longest with zeros."""

    _default_name, _pads = "padding_fifo_queue", True


class RandomShuffleQueue(QueueBase):
    """A queue whose elements leave in random order. Until it is closed, `min_after_dequeue` of them stay."""

    _default_name = "random_shuffle_queue"

    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        seed: int | None = None,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(capacity, dtypes, shapes, names, shared_name, name)
        if not 0 <= min_after_dequeue < self._capacity:
            raise ValueError(f"min_after_dequeue must be from 0 to below the capacity, but is {min_after_dequeue}")
        self._reserve, self._seed, self._of_graph = int(min_after_dequeue), seed, Seed.here()

    def _new_contents(self) -> Contents:
        random = np.random.default_rng(self._of_graph.sequence(self._seed))
        return Contents(self.name, self._capacity, self._reserve, random)


class StagingArea:
    """Hands tensors from one run to a later one. A `capacity` of 0 means any number; `memory_limit` has no effect."""

    def __init__(
        self,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        capacity: int = 0,
        memory_limit: int = 0,
    ) -> None:
        self._queue = queue = FIFOQueue(capacity or -1, dtypes, shapes, names, name="StagingArea")
        self.name, self.dtypes, self.shapes, self.names = queue.name, queue.dtypes, queue.shapes, queue.names
        self.capacity, self.memory_limit = capacity, memory_limit

    def put(self, values: Any, name: str | None = None) -> Operation:
        """An op that adds one element."""
        return self._queue.enqueue(values, name)

    def get(self, name: str | None = None) -> Any:
        """The oldest element, as a list or a dict. A run waits until there is one."""
        element = self._queue.dequeue(name)
        return [element] if isinstance(element, Tensor) else element

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements."""
        return self._queue.size(name)

    def clear(self, name: str | None = None) -> Operation:
        """An op that drops all elements."""
        return self._queue._op(CLEAR, "clear", name)


def _enqueue_type(*vals: TensorType, queue: QueueBase, many: bool) -> TensorType:
    for leaf, (x, *_) in specs.by_leaf(queue._leaves, vals):
        if type(leaf) is specs.TensorSpec and x.shape is not None:
            wanted = TensorShape([None]).concatenate(leaf.shape) if many else leaf.shape
            if not wanted.is_compatible_with(TensorShape(x.shape)) or (many and not x.shape):
                raise ShapeError(
                    f"needs {'rows' if many else 'a tensor'} of shape {leaf.shape}, but got {list(x.shape)}"
                )
    return TensorType(dtypes.bool, ())


def _enqueue(access: Access, *arrays: np.ndarray, queue: QueueBase, many: bool) -> None:
    element = tuple(map(batches.kept, arrays))
    queue._contents(access).put(access, specs.unstack(queue._leaves, element) if many else [element])


def _dequeue_many_type(n: TensorType, *, queue: QueueBase, allows_fewer: bool) -> list[TensorType]:
    n.with_rank(0, "a count")
    size, types = Unknown() if allows_fewer or n.known_elements is None else n.known_elements[0], []
    for leaf in queue._leaves:
        if type(leaf) is specs.TensorSpec:
            types += specs.types_of([leaf], [size])
        else:
            types += specs.types_of(specs.components_of(specs.with_batch_axis(leaf, None)))
    return types


def _dequeue_many(access: Access, n: np.ndarray, *, queue: QueueBase, allows_fewer: bool) -> Element:
    if n < 1:
        raise ShapeError(f"needs a count of at least 1, but got {n}")
    elements, batch = queue._contents(access).take(access, int(n), allows_fewer), []
    for leaf, columns in specs.by_leaf(queue._leaves, zip(*elements)):
        if queue._pads and type(leaf) is specs.TensorSpec:
            batch.append(batches.padded(columns[0], [-1] * columns[0][0].ndim, zero_of(leaf.dtype)))
        else:
            batch += specs.stack(leaf, list(zip(*columns)))
    return tuple(batch)


def _is_full(access: Access, *, queue: QueueBase, **attrs: Any) -> bool:
    return not queue._contents(access).has_room()


def _is_empty(access: Access, *, queue: QueueBase, **attrs: Any) -> bool:
    return not queue._contents(access).can_give(1)


ENQUEUE = ResourceOp("QueueEnqueue", _enqueue, _enqueue_type, gives_token=True, would_wait=_is_full)
DEQUEUE = ResourceOp(
    "QueueDequeue",
    lambda access, queue: queue._contents(access).take(access, 1)[0],
    lambda queue: specs.types_of(specs.components_of(queue._leaves)),
    would_wait=_is_empty,
)
DEQUEUE_MANY = ResourceOp("QueueDequeueMany", _dequeue_many, _dequeue_many_type, would_wait=_is_empty)
CLOSE = ResourceOp("QueueClose", lambda access, queue, cancels: queue._contents(access).close(cancels))
CLEAR = ResourceOp("StageClear", lambda access, queue: queue._contents(access).clear())
IS_CLOSED = ResourceOp(
    "QueueIsClosed",
    lambda access, queue: [queue._contents(access).is_closed],
    lambda queue: TensorType(dtypes.bool, ()),
)
SIZE = ResourceOp(
    "QueueSize", lambda access, queue: [len(queue._contents(access))], lambda queue: TensorType(dtypes.int32, ())
)
