"""A plan: the stages that answer one request, for one set of feed shapes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ... import ir
from ...graph import Operation, Tensor, TensorType
from ..evaluator import Evaluator
from .computation import Computation
from .frame import Frame

SUCCESSORS_LIMIT = 64


class Lowered(NamedTuple):
    value: ir.Value
    type: TensorType


@dataclass(frozen=True)
class Request:
    """What a run is given, and what it is asked for. Feed number i is `frame[i]`."""

    given: Mapping[Tensor, Lowered]
    fetched: Sequence[Tensor] = ()
    kept: Sequence[Tensor] = ()
    targets: Sequence[Operation] = ()
    done: Sequence[Operation] = ()  # control inputs that have run already
    silent: bool = False  # whether to leave out what ops only report, such as printing


class Observer(NamedTuple):
    values: Sequence[ir.Value]
    callback: Callable[..., None]  # gets the frame, then the arrays


@dataclass(eq=False)
class Stage:
    """A computation, then something that the host does with its results.

    The last stage's `action` gives the run's results. Any other's gives an answer, such as a predicate or a size,
    and what comes next is compiled separately for each answer.
    """

    computation: Computation
    observers: Sequence[Observer]  # their values are the first outputs
    carried: Sequence[ir.Value]  # the last outputs, which later stages take from the frame
    action: Callable[[Frame, Sequence[Any]], Any]
    purpose: str
    successors: dict[Hashable, Stage] | None  # None in the last stage

    def run(self, frame: Frame) -> Any:
        results = self.computation(frame)
        for values, callback in self.observers:
            callback(frame, *results[: len(values)])
            results = results[len(values) :]
        if self.carried:
            frame.update(zip(self.carried, results[-len(self.carried) :]))
            results = results[: -len(self.carried)]
        return self.action(frame, results)


@dataclass(eq=False)
class Plan:
    """A tree of stages that grows as runs take new paths through it. Most plans have one stage."""

    evaluator: Evaluator
    request: Request
    trace: Callable[[Plan, Frame, list[Hashable]], Sequence[Any]]  # finishes a run that has left the tree
    roots: dict[Hashable, Stage] = field(default_factory=dict)  # at most one, under None

    def run(self, frame: Frame) -> Sequence[Any]:
        """The fetched arrays, then the kept ones."""
        stage, answers = self.roots.get(None), []
        while stage is not None:
            if stage.successors is None:
                return stage.run(frame)
            answers.append(stage.run(frame))
            stage = stage.successors.get(answers[-1])
        return self.trace(self, frame, answers)

    def graft(self, answers: Sequence[Hashable], stage: Stage) -> None:
        """Make `stage` what follows the stages that gave `answers`."""
        siblings, path = self.roots, [None, *answers]
        for answer in path[:-1]:
            siblings = siblings[answer].successors  # type: ignore[assignment]
        if len(siblings) >= SUCCESSORS_LIMIT:
            oldest = next(iter(siblings))
            del siblings[oldest]
        siblings[path[-1]] = stage

    def latest_path(self) -> Iterator[Stage]:
        """The stages that were compiled last."""
        stages: dict[Hashable, Stage] | None = self.roots
        while stages:
            stage = next(reversed(stages.values()))
            yield stage
            stages = stage.successors
