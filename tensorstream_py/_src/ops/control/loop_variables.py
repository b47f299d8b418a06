"""What a loop's body takes and returns: tensors, and composites, which travel as their components."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

from ...base import nest
from ...graph import Tensor, TensorShape, TensorType, building, convert_to_tensor
from ...graph.composites import Composite
from ...graph.sizes import may_equal
from ..core.basics import ensure_shape
from .branches import as_result
from .loop_op import Carry, as_emitted, end_to_end, parameter, unrelated
from .tensor_arrays import TensorArray, Write


class LoopVariable:
    """One of `loop_vars`. The body gets `inside`, and `close` is told what it returned in its place."""

    def __init__(self, first: Tensor | Composite, declared: TensorShape | None) -> None:
        self._first = first
        if isinstance(first, Composite):
            invariants = first._invariants(declared)
        else:
            invariants = [first.shape if declared is None else declared]
        self._parameters = list(map(_parameter, _parts(first), invariants))
        self.inside = nest.pack_sequence_as(first, self._parameters, expand_composites=True)
        self.successor = self.inside
        self.carries: list[Carry] = []
        self.emits: list[Tensor] = []

    def close(self, returned: Any) -> None:
        if isinstance(self.inside, Composite):
            self.successor = self.inside._in_like_form(returned)
        elif hasattr(returned, "graph"):
            self.successor = as_result(returned, self.inside)
        else:
            self.successor = convert_to_tensor(returned, self.inside.dtype)
        self.carries = list(map(_carry, _parts(self._first), self._parameters, _parts(self.successor)))

    def needs(self) -> list[Tensor]:
        """What each iteration must compute for this variable, at the least."""
        return [carry.successor for carry in self.carries]

    def settle(self, used: Container[Tensor]) -> None:
        """Decide how the value travels, now that it is known which tensors the rest of the body uses."""

    def last(self, finals: Iterator[Tensor], stacks: Iterator[Tensor]) -> Any:
        """The value after the loop, from the next of its outputs for `carries` and `emits`."""
        parts = [next(finals) for _ in self.carries]
        if not isinstance(self._first, Composite):
            return parts[0]
        # A component that never changes keeps what is known of it, such as the elements of a dense shape.
        triples = zip(self.carries, _parts(self._first), parts)
        return self.successor.from_components([first if c.is_constant else part for c, first, part in triples])


class ArrayVariable(LoopVariable):
    """A `TensorArray`. If the body only writes to it, the loop emits the writes rather than carry the elements."""

    _first: TensorArray

    def close(self, returned: Any) -> None:
        self.successor = self.inside._in_like_form(returned)
        if writes := self.successor._writes_since(self.inside):
            indices, values, shapes = self.inside._as_one(writes)
            self.emits = [as_emitted(indices), values, shapes]
        # The derivative stacks each iteration's rows, so even the first need their rank.
        firsts = self._first._with_rank().components()
        self.carries = list(map(_carry, firsts, self._parameters, self.successor.components()))

    def needs(self) -> list[Tensor]:
        return [self.carries[0].successor, *self.emits] if self.emits else super().needs()

    def settle(self, used: Container[Tensor]) -> None:
        size, *elements = self.carries
        if any(carry.parameter in used for carry in elements):
            self.emits = []
        elif self.emits:
            self.carries = [size]

    def last(self, finals: Iterator[Tensor], stacks: Iterator[Tensor]) -> Any:
        if not self.emits:
            return super().last(finals, stacks)
        next(finals)  # the size, which follows from the writes too
        return self._first._after(Write(*end_to_end(self.emits[0], [next(stacks) for _ in self.emits])))


def loop_variable(first: Tensor | Composite, declared: TensorShape | None) -> LoopVariable:
    return (ArrayVariable if isinstance(first, TensorArray) else LoopVariable)(first, declared)


def _parts(value: Tensor | Composite) -> Sequence[Tensor]:
    return nest.flatten(value, expand_composites=True)


def _parameter(initial: Tensor, invariant: TensorShape) -> Tensor:
    if not may_equal(initial.type.shape, building.static_shape(invariant)):
        raise ValueError(f"{initial.name!r} has shape {initial.shape}, which its invariant {invariant} does not allow")
    return parameter(TensorType(initial.dtype, unrelated(building.static_shape(invariant))))


def _carry(first: Tensor, x: Tensor, successor: Tensor) -> Carry:
    if successor.dtype is not x.dtype:
        raise ValueError(f"{first.name!r} enters the loop as {x.dtype.name}, but becomes {successor.dtype.name}")
    if not may_equal(x.type.shape, successor.type.shape):
        raise ValueError(
            f"{first.name!r} enters the loop with shape {x.shape}, but has shape {successor.shape} after one "
            "iteration. To let it change, give while_loop a less specific shape in shape_invariants."
        )
    return Carry(_kept_to(first, x.shape), x, x if successor is x else _kept_to(successor, x.shape))


def _kept_to(x: Tensor, invariant: TensorShape) -> Tensor:
    """`x`, with a check while running of whatever its static shape leaves open."""
    return x if x.type.is_static or invariant.ndims is None else ensure_shape(x, invariant)
