"""Running a part of a graph that needs no variable on the host, without the session's lock.

Host ops are called directly, with no stage and no copy. The ops between them are cut into independent pieces, each with
plans of its own, so that the cases that two sentences need add up and do not multiply.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...base import errors
from ...graph import Operation, Role, ShapeError, Tensor, TensorType, reports
from ...graph.nodes import ancestors
from ...graph.subgraphs import subgraphs_of
from .access import Store, current_access

Values = dict[Tensor, np.ndarray]


def as_array(x: Tensor, value: Any) -> np.ndarray:
    """What a run or a host op gave for `x`, as a plain array even if it is a scalar."""
    return np.asarray(value, x.dtype.numpy)


def taken_by(op: Operation) -> Iterator[Tensor]:
    """The inputs that must be computed for `op`."""
    for x, role in zip(op.inputs, op.definition.roles(len(op.inputs))):
        if role is not Role.SHAPE_ONLY or not x.type.is_static:
            yield x


def unless_given(ops: Iterable[Operation], given: Collection[Tensor]) -> list[Operation]:
    return [op for op in ops if not op.outputs or not all(x in given for x in op.outputs)]


def parents(op: Operation, given: Collection[Tensor]) -> list[Operation]:
    return [x.op for x in taken_by(op) if x not in given] + unless_given(op.control_inputs, given)


def constant_ops(ops: Sequence[Operation], given: Collection[Tensor]) -> set[Operation]:
    """Those of `ops`, which include their ancestors, that give the same in every run."""
    found: set[Operation] = set()
    for op in ops:
        has_effects = op.definition.host or "seed" in op.attrs or subgraphs_of(op) or op.control_inputs
        if op.outputs and not has_effects and all(x not in given and x.op in found for x in taken_by(op)):
            found.add(op)
    return found


class Call:
    """One host op."""

    def __init__(self, op: Operation, sources: Collection[Tensor] = ()) -> None:
        self.op, self.sources, self.results = op, sources, op.outputs
        self._checked_shapes: list[Any] | None = None

    def would_wait(self) -> bool:
        question = getattr(self.op.definition, "would_wait", None)
        return question is not None and question(current_access(), **self.op.attrs)

    def __call__(self, values: Values) -> None:
        op, arrays = self.op, [values[x] for x in self.op.inputs]
        try:
            if (shapes := [array.shape for array in arrays]) != self._checked_shapes:
                op.definition.output_types([TensorType(x.dtype, s) for x, s in zip(op.inputs, shapes)], op.attrs)
                self._checked_shapes = shapes
            results = op.definition.host(*arrays, **op.attrs)  # type: ignore[misc]
        except ShapeError as reason:
            raise errors.InvalidArgumentError(None, op, reports.describe_op(op, reason)) from None
        for x, result in zip(op.outputs, results, strict=True):
            values.setdefault(x, as_array(x, result))  # a feed takes precedence


class Piece:
    """Ops that a helper session compiles together. Each thread that is here at once has a helper to itself."""

    def __init__(
        self, store: Store, sources: Iterable[Tensor], results: Iterable[Tensor], targets: Iterable[Operation] = ()
    ) -> None:
        self.sources, self.results = list(sources), list(results)
        self._store, self._fetches = store, [*self.results, *targets]
        self._idle: list[Any] = []

    def would_wait(self) -> bool:
        return False

    def __call__(self, values: Values) -> None:
        try:
            helper = self._idle.pop()
        except IndexError:
            helper = self._store.new_helper()
        try:
            results = helper._run_plan(self._fetches, {x: values[x] for x in self.sources})
        finally:
            self._idle.append(helper)
        for x, result in zip(self.results, results):
            values[x] = as_array(x, result)


class HostProgram:
    """Computes `results` from the arrays of `given`. Threads may call it at once, each inside an `Access`."""

    def __init__(self, store: Store, given: Collection[Tensor], results: Sequence[Tensor]) -> None:
        self._store, self._given, self._results = store, set(given), results
        ops = ancestors((x.op for x in results if x not in self._given), lambda op: parents(op, self._given))
        constant = constant_ops(ops, self._given)
        # Nothing can be fed in the place of an op without outputs, so each piece that awaits it takes it along.
        self._inlined = constant | {op for op in ops if not op.outputs}
        self._sources: dict[Operation, set[Tensor]] = {}
        for op in ops:
            self._sources[op] = self._sources_of(taken_by(op), op.control_inputs)
        self._steps = self._cut([op for op in ops if op not in self._inlined])
        calls = [step.op for step in self._steps if isinstance(step, Call)]
        self._has_choice = sum(getattr(op.definition, "would_wait", None) is not None for op in calls) > 1
        direct = dict.fromkeys([*results, *(x for op in calls for x in op.inputs)])
        self._constant_tensors = [x for x in direct if x not in self._given and x.op in constant]
        self._constants: Values | None = None
        self.sources = {*results, *(x for step in self._steps for x in step.sources)} & self._given

    def __call__(self, given: Values) -> list[np.ndarray]:
        if self._constants is None:
            self._constants = self._evaluate_constants()
        values = self._constants | given
        for step in self._without_needless_waits(values) if self._has_choice else self._steps:
            step(values)
        return [values[x] for x in self._results]

    def _evaluate_constants(self) -> Values:
        values = {x: x.op.attrs["value"] for x in self._constant_tensors if x.operation == "const"}
        if computed := [x for x in self._constant_tensors if x not in values]:
            Piece(self._store, [], computed)(values)
        return values

    def _without_needless_waits(self, values: Values) -> Iterator[Call | Piece]:
        pending = list(self._steps)
        while pending:
            possible = self._possible(pending, values)
            step = next((step for step in possible if not step.would_wait()), pending[0])
            pending.remove(step)
            yield step

    @staticmethod
    def _possible(pending: Sequence[Call | Piece], values: Values) -> Iterator[Call | Piece]:
        for step in pending:
            if all(x in values for x in step.sources):
                yield step
                if not step.results:  # it checks something for a later step
                    return

    def _sources_of(self, inputs: Iterable[Tensor], awaited: Iterable[Operation]) -> set[Tensor]:
        """The tensors of steps, and the given ones, on which these depend."""
        sources = {x for x in inputs if x in self._given or x.op not in self._inlined}
        for op in awaited:
            sources.update(self._sources[op] if op in self._inlined else op.outputs)
        return sources

    def _cut(self, ops: Sequence[Operation]) -> list[Call | Piece]:
        """The steps in order: at each depth, counted in host ops, the pieces and then the calls."""
        depths: dict[Operation, int] = {}
        groups: dict[Operation, list[Operation]] = {}  # for each op that is no host op, those connected to it
        for op in ops:
            earlier = {x.op for x in self._sources[op] if x not in self._given}
            depths[op] = max((depths[other] + (other not in groups) for other in earlier), default=0)
            if not op.definition.host:
                groups[op] = [op]
                # The derivative of a branch or a loop must draw the same random numbers, so it joins its op.
                for other in earlier | ({op.derived_from} if op.derived_from else set()):
                    if other in groups and depths[other] == depths[op] and groups[other] is not groups[op]:
                        smaller, larger = sorted([groups[op], groups[other]], key=len)
                        larger += smaller
                        groups.update(dict.fromkeys(smaller, larger))
        shared = {x for op in ops for x in self._sources[op] if op not in groups or groups.get(x.op) is not groups[op]}
        shared = (shared | set(self._results)) - self._given
        steps: dict[tuple[int, int], list[Call | Piece]] = defaultdict(list)
        for op in ops:
            if op not in groups:
                steps[depths[op], 1 if getattr(op.definition, "goes_first", False) else 2] += self._call_of(op)
            elif op is groups[op][0]:
                made = [x for member in groups[op] for x in member.outputs if x not in self._given]
                sources = {x for member in groups[op] for x in self._sources[member]}.difference(made)
                steps[depths[op], 0].append(Piece(self._store, sources, [x for x in made if x in shared]))
        return [step for key in sorted(steps) for step in steps[key]]

    def _call_of(self, op: Operation) -> list[Call | Piece]:
        call = Call(op, self._sources[op])
        checks = [other for other in op.control_inputs if not other.outputs]
        return [Piece(self._store, self._sources_of((), checks), [], checks), call] if checks else [call]
