"""Going back through a run that met a NaN or an infinity, to the op that made it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import ir
from ...base import errors
from ...graph import Graph, Operation, Tensor
from ...ir.passes.influence import influences
from ..evaluator import Evaluator, Resident
from .computation import to_host


class Traced:
    """A resident that one program of the run has left for later ones, with a mask of the elements that they use."""

    def __init__(self, resident: Resident) -> None:
        self.resident, self.shape, self.dtype = resident, resident.shape, resident.dtype
        self.matters: Any = np.False_

    @staticmethod
    def unwrap(array: Any) -> Any:
        return array.resident if isinstance(array, Traced) else array


class Call(NamedTuple):
    program: ir.Program
    inputs: Sequence[Any]
    kept: Sequence[Traced]
    is_finite: bool


def first_culprit(calls: Sequence[Call], evaluator: Evaluator, graph: Graph) -> errors.InvalidArgumentError | None:
    """The report on the first value that is not finite and has a say in the run's results."""
    start = next(number for number, call in enumerate(calls) if not call.is_finite)
    report = None
    # Each replay tells the calls before it which of their results matter. The earliest report wins.
    for call in reversed(calls[start:]):
        report = _Replay(call, evaluator, graph).report() or report
    return report


class _Replay:
    """One call again, with the elements of each value, and a mask of those that matter."""

    def __init__(self, call: Call, evaluator: Evaluator, graph: Graph) -> None:
        self._program, self._graph = call.program, graph
        inputs = dict(zip(call.program.inputs, call.inputs))
        self._arrays = arrays = {value: to_host(evaluator, Traced.unwrap(array)) for value, array in inputs.items()}
        for value in call.program.values:
            if value not in inputs:
                arrays[value] = ir.compute(value, [arrays[arg] for arg in value.args])

        self._matters = matters = {value: np.zeros(value.shape, bool) for value in arrays}
        delivered = [True] * len(call.program.fetched) + [kept.matters for kept in call.kept]
        for value, mask in zip(call.program.outputs, delivered):
            matters[value] |= mask
        for value in reversed(call.program.values):
            for arg, mask in zip(value.args, influences(value, matters[value], [arrays[arg] for arg in value.args])):
                matters[arg] |= mask
        for value, array in inputs.items():
            if isinstance(array, Traced):
                array.matters = array.matters | matters[value]

    def report(self) -> errors.InvalidArgumentError | None:
        named = [(op, value) for value in self._program.values if (op := self._op_of(value))]
        for op, value in sorted(named, key=lambda pair: pair[0].id):
            bad = self._where(np.isnan, value)
            if (infinite := self._where(np.isinf, value)).any() and self._makes_its_infinities(op, value):
                bad = bad | infinite
            if bad.any():
                return errors.InvalidArgumentError(None, op, "\n".join(self._describe(op, value, bad)))
        return None

    def _op_of(self, value: ir.Value) -> Operation | None:
        if value.primitive is ir.Primitive.INPUT and isinstance(value.attr, Tensor):
            return value.attr.op
        label = self._program.labels.get(value)
        return None if label is None or value.is_constant else self._graph.get_operation_by_name(label)

    def _where(self, test: np.ufunc, value: ir.Value) -> np.ndarray:
        return test(self._arrays[value]) & self._matters[value] if value.dtype.kind == "f" else np.array(False)

    def _operands(self, value: ir.Value) -> list[ir.Value]:
        """The leaves and the results of other ops that the op behind `value` starts from."""
        inside = ir.ancestors(value.args, leaves=self._program.labels)
        return [each for each in inside if each in self._program.labels or not each.args]

    def _makes_its_infinities(self, op: Operation, value: ir.Value) -> bool:
        if not value.args:
            return op.definition.host is not None
        return not any(self._where(np.isinf, operand).any() for operand in self._operands(value))

    def _describe(self, op: Operation, value: ir.Value, bad: np.ndarray) -> Iterator[str]:
        index = np.unravel_index(bad.argmax(), bad.shape)
        verb = "made" if op.inputs and (value.args or op.definition.host) else "holds"
        place = ""
        if bad.ndim > 0:
            place = f" at {list(map(int, index))}, and {bad.sum()} of its {bad.size} elements are not finite"
        yield f"{op.definition.operation} {op.name!r} {verb} {self._arrays[value][index]}{place}."
        for operand in self._operands(value):
            if source := self._op_of(operand):
                array = self._arrays[operand]
                if op.definition.elementwise and np.broadcast_shapes(array.shape, bad.shape) == bad.shape:
                    yield f"  {source.name!r} is {np.broadcast_to(array, bad.shape)[index]!s} there"
                else:
                    yield f"  {source.name!r} is between {array.min()!s} and {array.max()!s}"
        yield f"  built at {op.origin}"
