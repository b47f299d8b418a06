"""Lowering the body of a loop to primitives alone, which is possible if it needs nothing of the host."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ... import ir
from ...base import errors
from ...graph import Operation, Tensor, TensorType
from ...graph.subgraphs import Loop
from ...ir.loop import dependents
from ...ir.passes.mapping import elements_computed
from .plan import Assertion, Lowered
from .staging import Action, Check
from .versions import Versions
from .walk import Walk

BRANCHES_LIMIT = 1 << 18  # elements; up to here, computing both branches of a `cond` costs less than asking which


class NeedsTheHost(Exception):
    """The loop has to be driven: its body has an effect, or a shape or a choice that changes with the iteration."""


class BodyWalk:
    """Lowers one body by a walk of its own, for which it stands in as the stager. It collects the body's tests."""

    def __init__(
        self,
        outer: Walk,
        op: Operation,
        loop: Loop,
        parameters: Mapping[Tensor, ir.Value],
        invariants: Mapping[Tensor, Lowered],
    ) -> None:
        self._outer, self._op = outer, op
        self._parameters = list(parameters.values())
        self._failure: Exception | None = None  # of a stage that ran before the loop
        self.checks: list[Check] = []
        self.observers: list[Any] = []
        self.labels, self.plan = outer.stager.labels, outer.stager.plan
        captured = [x for x in loop.body.captured if x.operation != "variable" or x in outer.request.given]
        changing = {x: Lowered(value, TensorType(x.dtype, value.shape)) for x, value in parameters.items()}
        request = replace(
            outer.request,
            given={**{x: outer.read(x, op) for x in captured}, **changing, **invariants},
            fetched=loop.body.results,
            kept=(),
            done=loop.body.awaited,
            silent=outer.request.silent or loop.replays,
        )
        versions = Versions(lambda variable: outer.read(variable, op).value)
        self._walk = outer.nested(request, self, versions, self._lowers_both_branches)

    def lower(self, results: Sequence[Tensor]) -> list[ir.Value]:
        """The values of `results` in one iteration."""
        try:
            values = self._walk.inline(results, self._op)
        except errors.InvalidArgumentError as error:
            if error is self._failure:
                raise
            raise NeedsTheHost from None  # bad shapes are an error only if the body ever runs
        shown = [value for observer in self.observers for value in observer.values if not value.is_constant]
        if not all(isinstance(each, Assertion) for each in self.observers) or any(x.dtype == object for x in shown):
            raise NeedsTheHost
        return values

    def cut(
        self,
        purpose: str,
        fetched: Sequence[ir.Value],
        kept: Sequence[ir.Value],
        action: Action,
        live: Any,
        has_effects: bool = False,
        measures: bool = False,
    ) -> Any:
        """What is the same in every iteration, a stage before the loop can find out."""
        if has_effects or self._changes([*fetched, *kept]):
            raise NeedsTheHost
        try:
            return self._outer.cut(purpose, fetched, kept, action, measures=measures)
        except errors.InvalidArgumentError as error:
            self._failure = error
            raise

    def _changes(self, values: Iterable[ir.Value]) -> bool:
        """Whether any of `values` changes as this loop runs, or one round it."""
        values, around = list(values), self._outer.stager
        if not dependents(values, self._parameters).keys().isdisjoint(values):
            return True
        return isinstance(around, BodyWalk) and around._changes(values)

    def _lowers_both_branches(self, op: Operation) -> bool:
        """Lower `op` to a selection, if it is a `cond` that may go either way in each iteration."""
        walk = self._walk
        if op.definition.operation != "cond" or not self._changes([pred := walk.read(op.inputs[0], op).value]):
            return False
        if pred.size != 1:
            raise NeedsTheHost
        pred, checks, sides = ir.reshape(pred, ()), self.checks, []
        given = [walk.read(x, op).value for x in op.inputs if x in walk.lowered]
        for branch, is_skipped in zip(op.attrs["branches"], [~pred, pred]):
            first, observed = len(checks), len(self.observers)
            sides.append(walk.inline(branch.results, op))
            checks[first:] = [check._replace(condition=check.condition | is_skipped) for check in checks[first:]]
            for number, observer in enumerate(self.observers[observed:], observed):
                if isinstance(observer, Assertion):
                    holds, *shown = observer.values
                    self.observers[number] = Assertion([holds | is_skipped, *shown], observer.callback)
        results, known = [*sides[0], *sides[1]], set(ir.ancestors(given))
        # A loop in the branch that is not taken might never end.
        has_loops = any(x.primitive is ir.Primitive.LOOP and x not in known for x in ir.ancestors(results, known))
        if has_loops or elements_computed(results, given) > BRANCHES_LIMIT:
            raise NeedsTheHost
        for output, then, otherwise in zip(op.outputs, *sides):
            if then.shape != otherwise.shape or then.dtype == object:
                raise NeedsTheHost
            walk.lowered[output] = Lowered(ir.select(pred, then, otherwise), TensorType(output.dtype, then.shape))
        return True
