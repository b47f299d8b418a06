"""Iterators: a session's place in a dataset."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base import dtypes, errors, nest
from ...graph import Operation, Tensor, TensorLike, TensorType, convert_to_tensor, get_default_graph
from ...graph.nodes import ancestors
from ...runtime.resources import Access, HostProgram, ResourceOp, Turns, as_array
from .. import specs
from ..batches import Element, invalid, kept
from .functions import Context
from .streams import Item, Stream, failed

if TYPE_CHECKING:
    from .dataset import Dataset


class Described:
    """What a dataset and an iterator tell about their elements."""

    element_spec: Any

    @property
    def output_types(self) -> Any:
        return nest.map_structure(lambda leaf: leaf.dtype, self.element_spec)

    @property
    def output_shapes(self) -> Any:
        return nest.map_structure(lambda leaf: leaf.shape, self.element_spec)

    @property
    def output_classes(self) -> Any:
        return nest.map_structure(lambda leaf: leaf.value_type, self.element_spec)


class Iterator(Described):
    """Gives the elements of a dataset, one in each run. Each session keeps its own position."""

    def __init__(self, spec: Any, one_shot: Dataset | None = None, handle: Tensor | None = None) -> None:
        if any(leaf.value_type not in (Tensor, specs.SparseTensor) for leaf in nest.flatten(spec)):
            raise TypeError("An iterator cannot give windows; use flat_map(lambda window: window.batch(size))")
        self.element_spec, self._one_shot, self._handle = spec, one_shot, handle
        self._graph = get_default_graph()
        self._name = self._graph.unique_name("Iterator")
        self._initializer: Operation | None = None

    @staticmethod
    def from_structure(
        output_types: Any, output_shapes: Any = None, shared_name: str | None = None, output_classes: Any = None
    ) -> Iterator:
        """An iterator that `make_initializer` can point at any dataset of this structure."""
        return Iterator(specs.declared(output_types, output_shapes, output_classes))

    @staticmethod
    def from_string_handle(
        string_handle: TensorLike, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> Iterator:
        """An iterator that stands for the one whose `string_handle()` is fed."""
        handle = convert_to_tensor(string_handle, dtypes.string)
        return Iterator(specs.declared(output_types, output_shapes, output_classes), handle=handle)

    @property
    def initializer(self) -> Operation:
        if self._initializer is None:
            raise ValueError("This iterator has no initializer; see make_initializable_iterator and make_initializer")
        return self._initializer

    def make_initializer(self, dataset: Dataset, name: str | None = None) -> Operation:
        """An op that makes this iterator start at the beginning of `dataset`."""
        if not _fits(self.element_spec, dataset.element_spec):
            raise TypeError(f"The iterator gives {self.element_spec}, but the dataset has {dataset.element_spec}")
        with self._graph.as_default():
            return MAKE_ITERATOR.build(*dataset._tensors, *self._handles(), iterator=self, dataset=dataset, name=name)

    def get_next(self, name: str | None = None) -> Any:
        """The tensors of the next element. After the last one, a run raises `OutOfRangeError`."""
        with self._graph.as_default():
            return specs.rebuilt(self.element_spec, GET_NEXT.build(*self._handles(), iterator=self, name=name).outputs)

    def string_handle(self, name: str | None = None) -> Tensor:
        """A string to feed to an iterator that `from_string_handle` made."""
        with self._graph.as_default():
            return TO_HANDLE(iterator=self, name=name) if self._handle is None else self._handle

    def _handles(self) -> list[Tensor]:
        return [] if self._handle is None else [self._handle]


def make_one_shot_iterator(dataset: Dataset) -> Iterator:
    """An iterator over `dataset` that needs no initializing, and so cannot depend on a placeholder."""
    for op in _ancestors(dataset):
        if op.definition.operation == "placeholder":
            raise ValueError(f"The dataset depends on the placeholder {op.name!r}; use make_initializable_iterator")
    return Iterator(dataset.element_spec, one_shot=dataset)


def make_initializable_iterator(dataset: Dataset, shared_name: str | None = None) -> Iterator:
    """An iterator over `dataset` that starts, or starts again, when its `initializer` runs."""
    iterator = Iterator(dataset.element_spec)
    iterator._initializer = iterator.make_initializer(dataset)
    return iterator


def get_single_element(dataset: Dataset) -> Any:
    """The tensors of a dataset's only element, which each run computes afresh."""
    return specs.rebuilt(dataset.element_spec, SINGLE_ELEMENT.build(*dataset._tensors, dataset=dataset).outputs)


def get_output_types(dataset_or_iterator: Described) -> Any:
    """The dtype of each component of an element."""
    return dataset_or_iterator.output_types


def get_output_shapes(dataset_or_iterator: Described) -> Any:
    """The static shape of each component of an element."""
    return dataset_or_iterator.output_shapes


def get_output_classes(dataset_or_iterator: Described) -> Any:
    """`Tensor` or `SparseTensor`, for each component of an element."""
    return dataset_or_iterator.output_classes


def _ancestors(dataset: Dataset) -> list[Operation]:
    return ancestors((x.op for x in dataset._tensors), lambda op: (x.op for x in op.inputs))


def _fits(spec: Any, other: Any) -> bool:
    try:
        return all(map(specs.TensorSpec.is_compatible_with, nest.flatten(spec), specs.leaves_like(spec, other)))
    except (TypeError, AttributeError):
        return False


class _Pass:
    """One pass through a dataset."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._turns = stream, Turns()
        self._put_back: list[Item] = []
        self._breakdown: Exception | None = None

    def take(self, access: Access) -> Element:
        with self._turns.taken(access):
            item = self._put_back.pop() if self._put_back else self._advance()
        if access.undo is not None:
            access.undo.callback(self._put_back.append, item)
        if item is None:
            raise errors.OutOfRangeError(None, None, "End of sequence")
        if failed(item):
            raise item
        return item

    def _advance(self) -> Item:
        if self._breakdown:  # the stream is finished, which must not pass for the end of the data
            raise self._breakdown
        try:
            return next(self._stream, None)
        except BaseException as error:
            interrupted = errors.FailedPreconditionError(
                None, None, "The iterator was interrupted; initialize it again"
            )
            self._breakdown = error if isinstance(error, Exception) else interrupted
            raise


class _Position:
    def __init__(self) -> None:
        self.current: _Pass | None = None
        self.starting = Turns()


def _opened(dataset: Dataset, arrays: Sequence[np.ndarray]) -> _Pass:
    return _Pass(dataset._open(Context(dict(zip(dataset._tensors, map(kept, arrays))), {})))


def _resolved(access: Access, iterator: Iterator, handles: Sequence[np.ndarray]) -> Iterator:
    """The iterator that a feedable one stands for in this run."""
    if not handles:
        return iterator
    name = handles[0].item()
    if (found := access.state(TO_HANDLE, dict).get(name)) is None:
        raise invalid(f"{name[:60]!r} is not what string_handle() gave in this session")
    if not access.state((iterator, found), lambda: _fits(iterator.element_spec, found.element_spec)):
        raise invalid(f"The handle's iterator gives {found.element_spec}, and not {iterator.element_spec}")
    return found


def _make_iterator(access: Access, *arrays: np.ndarray, iterator: Iterator, dataset: Dataset) -> None:
    iterator = _resolved(access, iterator, arrays[len(dataset._tensors) :])
    access.state(iterator, _Position).current = _opened(dataset, arrays)


def _get_next(access: Access, *handles: np.ndarray, iterator: Iterator) -> Element:
    iterator = _resolved(access, iterator, handles)
    position = access.state(iterator, _Position)
    if position.current is None and (dataset := iterator._one_shot):
        with position.starting.taken(access):
            position.current = position.current or _opened(dataset, _evaluated(access, dataset))
    if position.current is None:
        raise errors.FailedPreconditionError(None, None, "The iterator has not been initialized; run its initializer")
    return position.current.take(access)


def _evaluated(access: Access, dataset: Dataset) -> list[np.ndarray]:
    tensors = list(dataset._tensors)
    if any(op.definition.operation == "variable" for op in _ancestors(dataset)):
        return list(map(as_array, tensors, access.store.session.run(tensors)))
    return HostProgram(access.store, (), tensors)({})


def _to_handle(access: Access, *, iterator: Iterator) -> list[bytes]:
    handle = iterator._name.encode()
    access.state(TO_HANDLE, dict[bytes, Iterator])[handle] = iterator
    return [handle]


def _single_element(access: Access, *arrays: np.ndarray, dataset: Dataset) -> Element:
    whole, elements = _opened(dataset, arrays), list[Element]()
    try:
        while len(elements) < 2:
            elements.append(whole.take(access))
    except errors.OutOfRangeError:
        if elements:
            return elements[0]
    raise invalid(f"The dataset must have one element, but has {'more' if elements else 'none'}")


def _element_type(*inputs: TensorType, **attrs: Described) -> list[TensorType]:
    (source,) = attrs.values()
    return specs.types_of(specs.components_of(source.element_spec))


MAKE_ITERATOR = ResourceOp("MakeIterator", _make_iterator, goes_first=True)
GET_NEXT = ResourceOp("IteratorGetNext", _get_next, _element_type)
TO_HANDLE = ResourceOp("IteratorToStringHandle", _to_handle, lambda *, iterator: TensorType(dtypes.string, ()))
SINGLE_ELEMENT = ResourceOp("DatasetToSingleElement", _single_element, _element_type)
