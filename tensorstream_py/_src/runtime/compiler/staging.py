"""Cutting a run into stages wherever the host needs a value before lowering can go on."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import ir
from ...base import errors
from ...graph import Operation
from ...ir.loop import results_by_loop
from .commits import Commit
from .complex_numbers import computation_for
from .computation import program_for, takes_formulas, to_host
from .frame import Frame
from .plan import Fork, Observer, Path, Plan, Stage, with_sizes

_VIEWS = (ir.Primitive.RESHAPE, ir.Primitive.BROADCAST)
_NEW = object()
Action = Callable[[Frame, Sequence[Any]], Any]


class Check(NamedTuple):
    op: Operation
    condition: ir.Value
    culprit: ir.Value | None
    message: Callable[[Any], str]  # from the culprit's element

    def error(self, condition: np.ndarray, culprit: np.ndarray | None) -> errors.InvalidArgumentError:
        element = None if culprit is None else np.broadcast_to(culprit, condition.shape).flat[condition.argmin()]
        return errors.InvalidArgumentError(None, self.op, self.message(element))


class Stager:
    """Compiles and runs each stage as soon as lowering reaches its end.

    Lowering always starts from the top. The stages that this run has been through already only repeat their answers,
    and since equal values are one object, lowering arrives where it left off. Each new stage takes as its
    guards what lowering has asked of `sizes` since the stage before.
    """

    def __init__(self, plan: Plan, frame: Frame, path: Path) -> None:
        self.plan, self.frame = plan, frame
        self.checks: list[Check] = []
        self.observers: list[Observer] = []
        self.labels: dict[ir.Value, str] = {}
        self.folds = False
        self.sizes = ir.Sizes(frame.sizes)
        self._symbols = itertools.count(len(frame.parent.sizes) if frame.parent is not None else 0)
        self._past = iter(path.answers)  # the answers that this run had before lowering began
        self._fork, self._answer = path.fork, path.answers[-1]  # where the next new stage goes
        self._at_hand: set[ir.Value] = set()

    def fed_shapes(self) -> Sequence[ir.Shape]:
        """The shapes of the request's `fed` tensors. This is the first thing to ask."""
        return self._with_symbols(next(self._past))

    def is_at_hand(self, value: ir.Value) -> bool:
        """Whether `value` needs no computing: it is an input or a constant, or an earlier stage has kept it."""
        return value in self._at_hand or value.primitive in (ir.Primitive.INPUT, ir.Primitive.CONSTANT)

    def cut(
        self,
        purpose: str,
        fetched: Sequence[ir.Value],
        kept: Sequence[ir.Value],
        action: Action,
        live: Callable[[], Iterable[ir.Value]] | None,
        has_effects: bool = False,
        measures: bool = False,
    ) -> Any:
        """What `action` makes of the arrays of some values. `live` lists what later stages need, if any follow.

        If the action `measures`, it gives nested tuples of sizes, and what follows serves others like them.
        """
        computes = not all(map(self.is_at_hand, [*fetched, *kept]))
        observers = self._take_observers() if computes or has_effects or live is None else []
        fetched = [*(value for observer in observers for value in observer.values), *fetched]
        carried = self._worth_keeping([*fetched, *kept], live()) if live and (computes or observers) else []
        guards, answer = self.sizes.take_guards(), next(self._past, _NEW)
        if answer is _NEW:
            program = program_for(fetched, [*kept, *carried], self._at_hand, self.labels)
            computation = computation_for(self.plan.evaluator, program, self.folds, self.sizes.equals())
            if isinstance(action, Commit):
                computation.replaces = action.replacements(computation)
            fork = live and Fork(measures and takes_formulas(self.plan.evaluator))
            stage = Stage(computation, observers, carried, action, purpose, fork)
            self._fork.add(self._answer, guards, stage)
            answer = stage.run(self.frame)
            if fork:
                fork.follow(self.frame, answer)
                self._fork, self._answer, self.sizes.values = fork, answer, self.frame.sizes
        self._at_hand.update(carried)
        return self._with_symbols(answer) if measures else answer

    def _with_symbols(self, answer: Any) -> Any:
        if not takes_formulas(self.plan.evaluator):
            return answer
        return with_sizes(answer, lambda size: ir.symbol(next(self._symbols)))

    def _worth_keeping(self, outputs: Sequence[ir.Value], live: Iterable[ir.Value]) -> list[ir.Value]:
        """What this stage computes anyway and a later one would have to compute again."""
        computed = {value for value in ir.ancestors(outputs, self._at_hand) if value.primitive not in _VIEWS}
        if loops := results_by_loop(computed):  # all the results of one are computed together
            live = list(live)
            later = results_by_loop(ir.ancestors(live, computed | self._at_hand))
            computed.update(result for loop in loops for result in later.get(loop, ()))
        frontier = ir.ancestors(live, leaves=computed | self._at_hand)
        return [value for value in frontier if value in computed and value.args and not self.is_at_hand(value)]

    def _take_observers(self) -> list[Observer]:
        observers = [self._checker(self.checks)] if self.checks else []
        observers += self.observers
        self.checks, self.observers = [], []
        return observers

    def _checker(self, checks: Sequence[Check]) -> Observer:
        """One flag for each check. The culprit is looked for only after a failure, on the host."""
        flags = ir.concat([ir.reshape(ir.reduce("and", check.condition), [1]) for check in checks], 0)
        evaluator, at_hand = self.plan.evaluator, frozenset(self._at_hand)

        def verify(frame: Frame, passed: np.ndarray) -> None:
            if not passed.all():
                check = checks[int(passed.argmin())]
                program = program_for([check.condition, check.culprit or check.condition], [], at_hand, {})
                sizes = ir.Sizes(frame.sizes)
                arrays = [
                    np.array(sizes.value(leaf.attr.size), np.int64)
                    if isinstance(leaf.attr, ir.SizeTag)
                    else to_host(evaluator, frame[leaf.attr])
                    for leaf in program.inputs
                ]
                raise check.error(*ir.interpret(ir.at_sizes(program, sizes), arrays))

        return Observer([flags], verify)
