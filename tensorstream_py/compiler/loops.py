"""Loops. The host drives them, and each iteration runs a plan of its own."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import errors, ir
from ..evaluator import Resident
from ..graph import Operation, Tensor, TensorType, Unknown, reports
from ..graph.subgraphs import Loop, with_nested
from .frame import Frame
from .host import actual_shape, results_of
from .plan import Lowered, Plan, Request

if TYPE_CHECKING:
    from .lowering import Lowering


def lower(lowering: Lowering, op: Operation, loop: Loop, inputs: Sequence[ir.Value]) -> list[Any]:
    """The loop's outputs, and None for the stacks that nothing uses."""
    initial, sequences = inputs[: len(loop.carried)], inputs[len(loop.carried) :]
    variables = [x for x in loop.body.captured if x.operation == "variable" and x not in lowering.request.given]
    written = {inner.inputs[0] for inner in with_nested(loop.body.ops) if inner.definition.updates_variable}
    updated = [variable for variable in variables if variable in written]
    state = [lowering.versions.latest(v) if v in written else lowering.read(v, op).value for v in variables]
    captured = {x: lowering.read(x, op) for x in loop.body.captured if x not in variables}
    stacks = [index for index, x in enumerate(op.outputs[len(loop.carried) :]) if x in lowering.used]

    driver = Driver(lowering.stager.plan, op, loop, captured, variables, stacks)
    kept = [*initial, *(captured[x].value for x in driver.invariants), *state]
    shapes, new_shapes = lowering.cut(f"drives the loop {op.name!r}", sequences, kept, driver, has_effects=True)
    for variable in [] if loop.replays else updated:
        shape = new_shapes[variables.index(variable)]
        lowering.versions.write(variable, ir.input_(variable.dtype.numpy, shape, (op, variable)), op)
    return results_of(op, shapes)


class Driver:
    """The action of a loop's stage. It leaves the loop's outputs in the frame, and answers with their shapes."""

    def __init__(
        self,
        outer: Plan,
        op: Operation,
        loop: Loop,
        captured: dict[Tensor, Lowered],
        variables: list[Tensor],
        stacks: list[int],
    ) -> None:
        self._evaluator, self._trace, self._silent = outer.evaluator, outer.trace, outer.request.silent or loop.replays
        self._op, self._loop, self._captured, self._variables, self._stacks = op, loop, captured, variables, stacks
        self.invariants = [x for x, (value, _) in captured.items() if not value.is_constant]
        self._plans = functools.lru_cache(maxsize=64)(self._new_plans)

    def __call__(self, frame: Frame, arrays: Sequence[Any]) -> Any:
        loop, remaining = self._loop, iter(arrays)
        sequences, carried, invariants = (_take(remaining, xs) for xs in (loop.sliced, loop.carried, self.invariants))
        store = dict(zip(self._variables, remaining))
        emitted = []

        def run(plan: Plan) -> Sequence[Any]:
            inner = frame.nested(store)
            inner.update(enumerate([*carried, *rows, *invariants]))
            return plan.run(inner)

        for rows in self._rows(sequences):
            condition, body = self._plans(tuple(array.shape for array in [*carried, *rows]))
            if condition and not run(condition)[0]:
                break
            results = run(body)
            emitted.append(results[: len(self._stacks)])
            carried = list(results[len(self._stacks) :])
        stacks = self._stacked(emitted[::-1] if loop.reverse else emitted, carried)
        outputs = [*carried, *map(stacks.get, range(len(loop.emits)))]
        frame.update(zip(self._op.outputs, outputs))
        frame.update({(self._op, variable): value for variable, value in store.items()})
        return tuple(None if x is None else x.shape for x in outputs), tuple(x.shape for x in store.values())

    def _rows(self, sequences: Sequence[np.ndarray]) -> Iterator[list[np.ndarray]]:
        while not sequences:
            yield []
        order = range(len(sequences[0]))
        for index in reversed(order) if self._loop.reverse else order:
            yield [sequence[index, ...] for sequence in sequences]

    def _new_plans(self, shapes: tuple[ir.Shape, ...]) -> tuple[Plan | None, Plan]:
        loop, given = self._loop, dict(self._captured)
        parameters = [*loop.carried, *loop.sliced]
        for number, (x, shape) in enumerate(zip(parameters, shapes)):
            value = ir.input_(x.dtype.numpy, actual_shape(x.type.shape, shape), number)
            given[x] = Lowered(value, TensorType(x.dtype, value.shape))
        for number, x in enumerate(self.invariants, len(parameters)):
            given[x] = Lowered(ir.input_(x.dtype.numpy, given[x].value.shape, number), given[x].type)

        def plan(fetched: Sequence[Tensor], kept: Sequence[Tensor] = ()) -> Plan:
            request = Request(given, fetched, kept, done=loop.body.awaited, silent=self._silent)
            return Plan(self._evaluator, request, self._trace)

        condition = None if loop.condition is None else plan([loop.condition])
        return condition, plan([loop.emits[index] for index in self._stacks], loop.successors)

    def _stacked(self, emitted: Sequence[Sequence[np.ndarray]], carried: Sequence[Resident]) -> dict[int, np.ndarray]:
        stacks = {}
        for column, index in enumerate(self._stacks):
            pieces = [iteration[column] for iteration in emitted]
            if len(shapes := {piece.shape for piece in pieces}) > 1:
                reason = (
                    f"needs one shape in all iterations to stack or differentiate a value, but got {sorted(shapes)}"
                )
                raise errors.InvalidArgumentError(None, self._op, reports.describe_op(self._op, reason))
            x = self._loop.emits[index]
            stacks[index] = np.stack(pieces) if pieces else np.empty((0, *self._row_shape(x, carried)), x.dtype.numpy)
        return stacks

    def _row_shape(self, x: Tensor, carried: Sequence[Resident]) -> ir.Shape:
        """The shape that `x` would have had in a loop that never ran."""
        if x in self._loop.carried:
            return carried[self._loop.carried.index(x)].shape
        return tuple(0 if isinstance(size, Unknown) else size for size in x.type.shape or ())


def _take(arrays: Iterator[Any], like: Sequence[Tensor]) -> list[Any]:
    return [next(arrays) for _ in like]
