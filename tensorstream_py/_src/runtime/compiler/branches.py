"""Branches. One predicate ends a stage, and the side that is taken fuses with what follows.

But each more predicate doubles the paths. So where there are many, both sides are lowered and a select joins them
again: one program then serves every path, and the evaluator skips the side that is not taken.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ... import ir
from ...base import errors
from ...graph import Operation, Tensor
from ...graph.subgraphs import Subgraph, with_nested
from .computation import takes_formulas
from .staging import Stager

MOST_PREDICATES = 2  # for which each path has stages of its own


class NeedsThePredicate(Exception):
    """A side that may not be taken has an effect, or wants a stage."""


class _Walk(Protocol):
    stager: Stager
    demanded: dict[ir.Value, np.ndarray]

    def inline(self, results: Sequence[Tensor], owner: Operation) -> list[ir.Value]: ...
    def demand(self, op: Operation, value: ir.Value) -> np.ndarray: ...
    def undoing_on_error(self) -> contextlib.AbstractContextManager[None]: ...


class _Gated(NamedTuple):
    """A derivative that is `present` where the scalar `condition` holds, and otherwise absent."""

    condition: ir.Value
    present: ir.Value


class Branches:
    def __init__(self, stager: Stager) -> None:
        self.ops: Sequence[Operation] = ()  # those of the request
        self.assumed: list[ir.Value] = []  # what holds if the sides that are now being lowered are taken
        self._stager = stager
        self._gated: dict[ir.Value, _Gated] = {}

    def lower(self, walk: _Walk, op: Operation, pred: ir.Value, then: Subgraph, otherwise: Subgraph) -> list[ir.Value]:
        if self._are_many and not pred.is_constant and pred not in walk.demanded:
            with contextlib.suppress(NeedsThePredicate, errors.OpError), walk.undoing_on_error():
                return self._joined(walk, op, ir.reshape(pred, ()), then, otherwise)
        return walk.inline((then if walk.demand(op, pred).all() else otherwise).results, op)

    def refuse_effect(self) -> None:
        """To be called before anything that only a side which is taken may do."""
        if self.assumed:
            raise NeedsThePredicate

    def unless_untaken(self, check: ir.Value) -> ir.Value:
        """`check`, made to pass if the sides that are now being lowered are not taken."""
        for condition in self.assumed:
            check = ir.select(condition, check, True)
        return check

    def keeping_absence(self, lower: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """`lower(*arguments)`, for a derivative. What flows from an untaken side alone stays absent, and never NaN."""
        gated = {
            place: self._gated[x] for place, x in enumerate(arguments) if isinstance(x, ir.Value) and x in self._gated
        }
        if not gated:
            return lower(*arguments)
        condition = next(iter(gated.values())).condition
        present = {place: each.present for place, each in gated.items() if each.condition is condition}
        checks = len(self._stager.checks)
        without = lower(*(_absent_like(x) if place in present else x for place, x in enumerate(arguments)))
        del self._stager.checks[checks:]
        if not (isinstance(without, ir.Value) and without.is_absent):
            return lower(*arguments)
        result = self.keeping_absence(lower, [present.get(place, x) for place, x in enumerate(arguments)])
        return self._select(condition, result, without)

    @functools.cached_property
    def _are_many(self) -> bool:
        predicates = {_source(op.inputs[0]) for op in with_nested(self.ops) if "branches" in op.attrs}
        return len(predicates) > MOST_PREDICATES and takes_formulas(self._stager.plan.evaluator)

    def _joined(self, walk: _Walk, op: Operation, pred: ir.Value, *sides: Subgraph) -> list[ir.Value]:
        results = []
        for condition, side in zip([pred, ~pred], sides):
            with self._assuming(condition):
                results.append(walk.inline(side.results, op))
        pairs = list(zip(*results))
        if any(a.dtype.kind in "Oc" or not ir.equal_shapes(a.shape, b.shape) for a, b in pairs):
            raise NeedsThePredicate
        return [self._select(pred, a, b) for a, b in pairs]

    def _select(self, pred: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
        value = ir.select(pred, a, b)
        if a.is_absent != b.is_absent and not value.is_constant:  # as an empty value is
            self._gated.setdefault(value, _Gated(~pred, b) if a.is_absent else _Gated(pred, a))
        return value

    @contextlib.contextmanager
    def _assuming(self, condition: ir.Value) -> Iterator[None]:
        self.assumed.append(condition)
        try:
            yield
        finally:
            self.assumed.pop()


def _absent_like(x: ir.Value) -> ir.Value:
    return ir.absent(x.shape, x.dtype)


def _source(x: Tensor) -> Tensor:
    while x.op.definition.returns_input:
        x = x.op.inputs[0]
    return x
