"""What `Session.run` is asked for and given, as flat lists of tensors and arrays."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..base import dtypes, nest
from ..graph import Graph, Operation, Tensor, building
from ..graph.composites import Composite
from ..graph.nodes import SymbolicTensorError
from ..graph.sizes import may_equal
from ..ops.control.guards import guarded


class Fetches:
    """The leaves of a structure of fetches: the tensors to compute, and the ops to run."""

    single_element_type: type[np.ndarray] | None = None  # for results of one element; the script runner sets it

    def __init__(self, graph: Graph, leaves: Sequence[Any]) -> None:
        self.tensors: list[Tensor] = []
        self.targets: list[Operation] = []
        self.pickers = [self._picker(graph, leaf) for leaf in leaves]  # each takes its leaf's value from the results

    @property
    def roots(self) -> list[Operation]:
        return [*(x.op for x in self.tensors), *self.targets]

    def _picker(self, graph: Graph, leaf: Any) -> Callable[[Sequence[np.ndarray]], Any]:
        if isinstance(leaf, Composite):
            parts = [self._picker(graph, x) for x in leaf.components()]
            leaf._fetched([None] * len(parts))  # One that has no value is refused before anything runs.
            return lambda results: leaf._fetched([part(results) for part in parts])
        element = guarded(_element(graph, leaf, "fetch"))
        if not graph.is_fetchable(element):
            raise ValueError(f"{element.name!r} has been marked as not fetchable")
        if isinstance(element, Operation):
            self.targets.append(element)
            return lambda results: None
        index = len(self.tensors)
        self.tensors.append(element)
        return lambda results: results[index] if results[index].size != 1 else _single_element(results[index])


def _single_element(array: np.ndarray) -> Any:
    if not array.ndim:
        return array[()]
    return array.view(Fetches.single_element_type) if Fetches.single_element_type else array


def _element(graph: Graph, obj: Any, verb: str) -> Any:
    try:
        return graph.as_graph_element(obj, allow_operation=verb == "fetch")
    except TypeError as error:
        raise TypeError(f"Cannot {verb} this. {error}") from None
    except (KeyError, ValueError) as error:
        raise ValueError(f"Cannot {verb} this. {error.args[0]}") from None


def fed_tensor(graph: Graph, key: Any) -> Tensor:
    tensor = _element(graph, key, "feed")
    if not graph.is_feedable(tensor):
        raise ValueError(f"{tensor.name!r} may not be fed")
    building.shortcuts(graph).give_up_around([tensor])
    return tensor


def is_compound(key: Any) -> bool:
    """Whether a key of a `feed_dict` stands for several tensors."""
    return nest.is_nested(key) or isinstance(key, Composite)


def flat_feeds(feed_dict: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    """The items of `feed_dict`, where a tuple or a composite takes one value for each of its members."""
    for key, value in feed_dict.items():
        if isinstance(key, Composite):
            yield from flat_feeds({tuple(key.components()): key._fed(value)})
        elif not nest.is_nested(key):
            yield key, value
        elif len(key) != len(value):
            raise ValueError(f"Cannot feed {len(value)} values to the {len(key)} tensors of {key!r}")
        else:
            yield from flat_feeds(dict(zip(key, value)))


def fed_array(tensor: Tensor, value: Any) -> np.ndarray:
    """`value` as a C-contiguous array of the tensor's dtype; the very same array if it is one already."""
    try:
        if tensor.dtype is dtypes.string:
            return dtypes.to_bytes_array(value)
        if value is None:
            raise TypeError("it is None")
        return np.asarray(value, tensor.type.dtype.numpy, order="C")
    except SymbolicTensorError:
        raise TypeError(f"Cannot feed a tensor to {tensor.name!r}; a feed is a number, a list or an array") from None
    except (TypeError, ValueError, OverflowError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"Cannot feed this value to {tensor.name!r}, which takes {tensor.type}: {error}") from None


def check_fed_shape(tensor: Tensor, shape: tuple[int, ...]) -> None:
    if not may_equal(tensor.type.shape, shape):
        raise ValueError(
            f"Cannot feed a value of shape {shape} to {tensor.name!r}, which has shape {tensor.shape}.\n"
            f"  built at {tensor.op.origin}"
        )
