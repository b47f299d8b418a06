"""Loops. The host drives those that have effects or change their shapes, and each iteration runs a plan of its own."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ... import ir
from ...base import errors
from ...graph import Operation, Tensor, TensorType, reports
from ...graph.subgraphs import Loop
from ...graph.tensor_type import ELEMENTS_LIMIT
from . import fixed_loops
from .bodies import NeedsTheHost
from .computation import to_host
from .empty_loops import empty_stacks
from .frame import Frame
from .host import actual_shape, results_of
from .plan import Lowered, Plan, Request
from .replays import host_ops_of
from .walk import Walk


def lower(lowering: Walk, op: Operation, whole: Loop, inputs: Sequence[ir.Value]) -> list[Any]:
    """The loop's outputs, and None for those that nothing uses."""
    count, given = len(whole.carried), dict(zip(whole.parameters, inputs))
    finals = dict(zip(whole.carried, op.outputs))
    stacks = {stack: x for x, stack in zip(whole.emits, op.outputs[count:]) if stack in lowering.used}
    loop = whole.restricted([x for x in finals if finals[x] in lowering.used], list(stacks.values()))
    outputs = [*(finals[x] for x in loop.carried), *stacks]
    if not lowering.drives_all_loops:
        with contextlib.suppress(NeedsTheHost):
            lasts, stacked = fixed_loops.lower(lowering, op, loop, given)
            return list(map(dict(zip(outputs, [*lasts, *stacked])).get, op.outputs))

    variables = [x for x in loop.body.captured if x.operation == "variable" and x not in lowering.request.given]
    updated = loop.body.updated_variables()
    state = [lowering.versions.latest(v) if v in updated else lowering.read(v, op).value for v in variables]
    captured = {x: lowering.read(x, op) for x in loop.body.captured if x not in variables}
    driver = Driver(lowering.stager.plan, op, loop, captured, variables, outputs, lowering.replayed)
    kept = [*(given[x] for x in loop.carried), *(captured[x].value for x in driver.invariants), *state]
    sequences = [given[x] for x in loop.sliced]
    purpose = f"drives the loop {op.name!r}"
    shapes, new_shapes = lowering.cut(purpose, sequences, kept, driver, has_effects=True, measures=True)
    for variable, shape in zip(variables, new_shapes):
        if variable in updated and not loop.replays:
            shape = actual_shape(variable.type.shape, shape)
            lowering.versions.write(variable, ir.input_(variable.dtype.numpy, shape, (op, variable)), op)
    return results_of(op, shapes)


class Driver:
    """The action of a loop's stage. It leaves the loop's `outputs` in the frame, and answers with their shapes."""

    def __init__(
        self,
        outer: Plan,
        op: Operation,
        loop: Loop,
        captured: dict[Tensor, Lowered],
        variables: list[Tensor],
        outputs: list[Tensor],
        replayed: set[Operation],
    ) -> None:
        self._op, self._loop, self._variables, self._outputs = op, loop, variables, outputs
        self._host_ops, self._replayed = set(host_ops_of(loop.body)), replayed
        self.invariants = [x for x, (value, _) in captured.items() if not value.is_constant]
        around = {**captured}
        for number, x in enumerate(self.invariants, len(loop.parameters)):
            around[x] = Lowered(ir.input_(x.dtype.numpy, captured[x].value.shape, number), captured[x].type)
        silent = outer.request.silent or loop.replays

        def plan(fetched: Sequence[Tensor], kept: Sequence[Tensor] = ()) -> Plan:
            request = Request(around, fetched, kept, done=loop.body.awaited, silent=silent, fed=loop.parameters)
            return Plan(outer.evaluator, request, outer.trace)

        self._condition = None if loop.condition is None else plan([loop.condition])
        self._body = plan(loop.emits, loop.successors)

    def __call__(self, frame: Frame, arrays: Sequence[Any]) -> Any:
        loop, remaining = self._loop, iter(arrays)
        sequences, carried, invariants = (_take(remaining, xs) for xs in (loop.sliced, loop.carried, self.invariants))
        store = dict(zip(self._variables, remaining))
        emitted = []
        replayed = [op for op in self._host_ops if op in self._replayed or op in frame.iterations]

        def run(plan: Plan, index: int, rows: list[np.ndarray]) -> Sequence[Any]:
            inner = frame.nested(store, lent=[*arrays, *carried])
            inner.iterations = frame.iterations | {op: (*frame.iterations.get(op, ()), index) for op in replayed}
            inner.update(enumerate([*carried, *rows, *invariants]))
            return plan.run(inner, tuple([array.shape for array in [*carried, *rows]]))

        for index, rows in self._rows(sequences):
            if self._condition and not run(self._condition, index, rows)[0].all():
                break
            results = run(self._body, index, rows)
            emitted.append(results[: len(loop.emits)])
            carried = list(results[len(loop.emits) :])
        if loop.reverse:
            emitted.reverse()
        columns = [[results[number] for results in emitted] for number in range(len(loop.emits))]
        if emitted or not loop.emits:
            stacks = list(map(self._stacked, loop.emits, columns))
        else:
            arrays_of = dict(zip([*loop.carried, *self.invariants], [*carried, *invariants])) | store
            types = {x: self._type_of(x, array) for x, array in arrays_of.items()}
            types |= {x: TensorType(x.dtype, rows.shape[1:]) for x, rows in zip(loop.sliced, sequences)}
            stacks = empty_stacks(loop, types)
        outputs = dict(zip(self._outputs, [*carried, *stacks], strict=True))
        frame.update(outputs.items())
        frame.update({(self._op, variable): value for variable, value in store.items()})
        shapes = tuple(outputs[x].shape if x in outputs else None for x in self._op.outputs)
        return shapes, tuple(value.shape for value in store.values())

    def _type_of(self, x: Tensor, array: Any) -> TensorType:
        holds_sizes = x.dtype.is_integer and len(array.shape) <= 1 and sum(array.shape) <= ELEMENTS_LIMIT
        elements = to_host(self._body.evaluator, array).ravel().tolist() if holds_sizes else None
        return TensorType(x.dtype, array.shape, elements)

    def _rows(self, sequences: Sequence[np.ndarray]) -> Iterator[tuple[int, list[np.ndarray]]]:
        loop = self._loop
        if not sequences:  # only the condition ends such a loop
            yield from ((index, []) for index in itertools.count())
        order = range(len(sequences[0]))
        for index in reversed(order) if loop.reverse else order:
            rows = {x: sequence[index, ...] for x, sequence in zip(loop.sliced, sequences)}
            for x, shape in loop.cropped.items():
                rows[x] = np.asarray(rows[x][_corner(rows[shape])], order="C")
            yield index, list(rows.values())

    def _stacked(self, x: Tensor, pieces: Sequence[np.ndarray]) -> np.ndarray:
        shapes = {piece.shape for piece in pieces}
        if len(shapes) == 1:
            return np.stack(pieces)
        ranks = {len(shape) for shape in shapes}
        if x not in self._loop.padded or len(ranks) > 1:
            reason = f"needs one shape in all iterations to stack {x.name!r}, but got {sorted(shapes)}"
            raise errors.InvalidArgumentError(None, self._op, reports.describe_op(self._op, reason))
        largest = [max(sizes) for sizes in zip(*shapes)]
        stack = np.zeros((len(pieces), *largest), x.dtype.numpy)
        for index, piece in enumerate(pieces):
            stack[index][_corner(piece.shape)] = piece
        return stack


def _corner(shape: Iterable[int]) -> Any:
    """The index of the block of `shape` with which a padded array starts."""
    return (*map(slice, shape), ...)


def _take(arrays: Iterator[Any], like: Sequence[Tensor]) -> list[Any]:
    return [next(arrays) for _ in like]
