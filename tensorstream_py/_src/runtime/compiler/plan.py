"""A plan: the stages that answer one request, whatever the sizes of its feeds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ... import ir
from ...graph import Operation, Tensor, TensorType
from ..evaluator import Evaluator
from .computation import Computation, takes_formulas
from .frame import Frame

CASES_LIMIT = 64  # stages at one fork
ROUTES_LIMIT = 1024  # answers whose stage a fork remembers


class Lowered(NamedTuple):
    value: ir.Value
    type: TensorType


@dataclass(frozen=True)
class Request:
    """What a run is given, and what it is asked for. The array of `fed[i]` is `frame[i]`."""

    given: Mapping[Tensor, Lowered]
    fetched: Sequence[Tensor] = ()
    kept: Sequence[Tensor] = ()
    targets: Sequence[Operation] = ()
    done: Sequence[Operation] = ()  # control inputs that have run already
    silent: bool = False  # whether to leave out what ops only report, such as printing
    fed: Sequence[Tensor] = ()  # given too, in shapes that each run brings


class Observer(NamedTuple):
    values: Sequence[ir.Value]
    callback: Callable[..., None]  # gets the frame, then the arrays


class Assertion(Observer):
    """An observer that does nothing if all of its first value holds."""


@dataclass(eq=False)
class Stage:
    """A computation, then something that the host does with its results.

    The last stage's `action` gives the run's results. Any other's gives an answer, such as a predicate or a size,
    which picks the next stage.
    """

    computation: Computation
    observers: Sequence[Observer]  # their values are the first outputs
    carried: Sequence[ir.Value]  # the last outputs, which later stages take from the frame
    action: Callable[[Frame, Sequence[Any]], Any]
    purpose: str
    successors: Fork | None  # None in the last stage

    def run(self, frame: Frame) -> Any:
        results = self.computation(frame)
        if frame.sizes and (self.observers or self.successors):
            with ir.Sizes(frame.sizes):  # for the formulas that the host's part has kept, as in its messages
                return self._on_the_host(frame, results)
        return self._on_the_host(frame, results)

    def _on_the_host(self, frame: Frame, results: Sequence[Any]) -> Any:
        for values, callback in self.observers:
            callback(frame, *results[: len(values)])
            results = results[len(values) :]
        if self.carried:
            frame.update(zip(self.carried, results[-len(self.carried) :]))
            results = results[: -len(self.carried)]
        return self.action(frame, results)


class _Case(NamedTuple):
    outline: Hashable
    guards: ir.Guards
    stage: Stage


class Fork:
    """The stages that may follow an answer.

    If the fork `measures`, an answer is nested tuples of numbers. Those from 2 up join the run's sizes, and a stage
    serves all the answers that have its outline and pass its guards. Any other answer has a stage to itself.
    """

    def __init__(self, measures: bool, limit: int = CASES_LIMIT) -> None:
        self._measures, self._limit = measures, limit
        self._cases: list[_Case] = []
        self._routes: dict[Hashable, tuple[Stage, tuple[int, ...]]] = {}

    def follow(self, frame: Frame, answer: Hashable) -> Stage | None:
        """Add the sizes in `answer` to those of `frame`, and give the next stage if there is one yet."""
        key = frame.sizes, answer
        if route := self._routes.get(key):
            stage, frame.sizes = route
            return stage
        found: list[int] = []
        outline = self._outline(answer, found)
        frame.sizes = sizes = (*frame.sizes, *found)
        for case in self._cases:
            if case.outline == outline and case.guards(sizes):
                if len(self._routes) >= ROUTES_LIMIT:
                    self._routes.clear()
                self._routes[key] = case.stage, sizes
                return case.stage
        return None

    def add(self, answer: Hashable, guards: ir.Guards, stage: Stage) -> None:
        if len(self._cases) >= self._limit:
            del self._cases[0]
            self._routes.clear()
        self._cases.append(_Case(self._outline(answer, []), guards, stage))

    def _outline(self, answer: Any, found: list[int]) -> Hashable:
        """`answer` with a gap for each of its sizes, which are added to `found`."""

        def gap(size: int) -> Any:
            found.append(size)
            return ...

        return with_sizes(answer, gap) if self._measures else answer

    @property
    def latest(self) -> Stage | None:
        return self._cases[-1].stage if self._cases else None


def with_sizes(answer: Any, replace: Callable[[int], Any]) -> Any:
    """A measured `answer` with what `replace` gives for each number that can be a symbol."""
    if isinstance(answer, tuple):
        return tuple([with_sizes(item, replace) for item in answer])
    return answer if answer is None or answer < ir.LEAST_SYMBOL else replace(answer)


class Path(NamedTuple):
    """How far a run got: the shapes of its feeds and the answers of its stages, and the fork with no stage for them."""

    answers: list[Hashable]
    fork: Fork


class Plan:
    """A tree of stages that grows as runs take new paths through it. Most plans have one stage."""

    def __init__(
        self,
        evaluator: Evaluator,
        request: Request,
        trace: Callable[[Plan, Frame, Path], Sequence[Any]],  # finishes a run that has left the tree
        limit: int = CASES_LIMIT,
    ) -> None:
        self.evaluator, self.request, self.trace = evaluator, request, trace
        self._root = Fork(takes_formulas(evaluator), limit)

    def run(self, frame: Frame, shapes: tuple[ir.Shape, ...] = ()) -> Sequence[Any]:
        """The fetched arrays, then the kept ones, when the request's `fed` tensors have `shapes`."""
        fork = self._root
        answers: list[Hashable] = [shapes]
        while stage := fork.follow(frame, answers[-1]):
            if stage.successors is None:
                return stage.run(frame)
            answers.append(stage.run(frame))
            fork = stage.successors
        return self.trace(self, frame, Path(answers, fork))

    def latest_path(self) -> Iterator[Stage]:
        """The stages that were compiled last."""
        stage = self._root.latest
        while stage:
            yield stage
            stage = stage.successors.latest if stage.successors else None
