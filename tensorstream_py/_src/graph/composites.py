"""Values that are made of several tensors. Feeds, fetches, branches and loops carry them part by part."""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

from ..base import nest
from ..base.dtypes import DType
from .conversion import convert_to_tensor
from .graph import Graph
from .nodes import Operation, Tensor
from .tensor_shape import TensorShape


class Alternatives(NamedTuple):
    """Two values as lists of tensors that line up, and the way back from either list."""

    first: Sequence[Tensor]
    second: Sequence[Tensor]
    rebuild: Callable[[Sequence[Tensor]], Any]


class Composite(nest.Expandable):
    """A value that stands for its `components`. It is a leaf of a structure, unless that is expanded."""

    @property
    def graph(self) -> Graph:
        """The graph of the components."""
        return self.components()[0].graph

    def map_components(self, function: Callable[[Tensor], Tensor]) -> Self:
        """The like value of `function` of each component."""
        return self.from_components([function(x) for x in self.components()])

    def consumers(self) -> list[Operation]:
        """The ops that take one of the components as an input."""
        return list(dict.fromkeys(op for x in self.components() for op in x.consumers()))

    @abc.abstractmethod
    def _invariants(self, declared: TensorShape | None) -> Sequence[TensorShape]:
        """The shape that each component keeps in a loop, whose `shape_invariants` may have `declared` one."""

    def _in_like_form(self, other: Any) -> Self:
        """`other`, with components that line up with these. Raises `ValueError` if it cannot have such."""
        if type(other) is not type(self):
            raise ValueError(f"Expected another {type(self).__name__}, but got {other!r}")
        return other

    def _or_else(self, other: Any) -> Alternatives:
        """What the branches of a `cond` must give, if one returns this and the other `other`."""
        return Alternatives(self.components(), self._in_like_form(other).components(), self.from_components)

    def _fetched(self, arrays: Sequence[Any]) -> Any:
        """What `Session.run` gives for this, from the arrays of the components."""
        raise TypeError(f"Cannot fetch a {type(self).__name__}; fetch a tensor that is read from it")

    def _fed(self, value: Any) -> Sequence[Any]:
        """What each component is fed, when this is fed `value`."""
        raise TypeError(f"Cannot feed a {type(self).__name__}")


class Sparse(Composite):
    """`values` at `indices`, in a tensor of `dense_shape` that is zero elsewhere."""

    values: Tensor
    indices: Tensor
    dense_shape: Any
    names_each_element = False  # whether a value is the element itself, rather than one of the terms that add up to it

    @abc.abstractmethod
    def with_values(self, new_values: Tensor) -> Self:
        """Other values at the same indices."""

    @abc.abstractmethod
    def _outline(self) -> Tensor:
        """A dense tensor of the same shape, for ops that use no more than that, so that it is never computed."""

    @property
    def dtype(self) -> DType:
        """The dtype of the values."""
        return self.values.dtype

    @property
    def op(self) -> Operation:
        """The op that gives the values."""
        return self.values.op


def outline(x: Any) -> Any:
    """What has the shape of `x`, without making it dense."""
    return x._outline() if isinstance(x, Sparse) else x


def as_value(x: Any) -> Tensor | Composite:
    """`x` as a tensor, unless it is a composite."""
    return x if isinstance(x, Composite) else convert_to_tensor(x)
