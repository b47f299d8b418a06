"""The mode that finds the first op to make a NaN or an infinity.

Each program gets one more output, which tells whether the results of all its ops were finite. If any was not, the
run's programs are gone through again on the host, last to first, to learn which elements had a say in its results.
"""

import dataclasses
import functools
import operator
import weakref
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ... import ir
from ...graph import Graph, Operation
from ..evaluator import Evaluator, Resident
from .culprits import Call, Traced, first_culprit
from .frame import Frame
from .lowering import Lowering
from .plan import Path, Plan

enabled = False

_VIEWS = (ir.Primitive.RESHAPE, ir.Primitive.TRANSPOSE, ir.Primitive.BROADCAST)
_watched: weakref.WeakKeyDictionary[Plan, Plan] = weakref.WeakKeyDictionary()


def enable_check_numerics(stack_height_limit: int = 30, path_length_limit: int = 50) -> None:
    """From now on, fail any run in which an op makes a NaN or an infinity, and name that op and its line.

    Elements that `where` did not select, and infinities that the script itself supplied, do not count.
    """
    global enabled
    enabled = True


def disable_check_numerics() -> None:
    """Undo `enable_check_numerics`."""
    global enabled
    enabled = False


def run(plan: Plan, frame: Frame, shapes: tuple[ir.Shape, ...], graph: Graph) -> Sequence[Any]:
    """`plan.run(frame, shapes)`, with the check. The variables change only once it has passed."""
    if plan not in _watched:
        _watched[plan] = Plan(_Watcher(plan.evaluator), plan.request, _trace)
    watched: Any = _watched[plan]
    store, frame.store, calls = frame.store, {}, watched.evaluator.calls
    try:
        results = watched.run(frame, shapes)
        updates = {variable: _used(value) for variable, value in frame.store.items()}
        if not all(call.is_finite for call in calls) and (culprit := first_culprit(calls, plan.evaluator, graph)):
            raise culprit
    finally:
        calls.clear()
    store.update(updates)
    return results


def _used(array: Any) -> Resident:
    """The resident behind `array`, all of which now has a say in the run's results."""
    if not isinstance(array, Traced):
        return array
    array.matters = np.True_
    return array.resident


class _Watcher:
    """An evaluator that has another do the work, and keeps a record of each call."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.name, self.device, self.upload = evaluator.name, evaluator.device, evaluator.upload
        self.calls: list[Call] = []
        self._evaluator = evaluator

    def compile(self, program: ir.Program) -> Any:
        flagged = dataclasses.replace(program, fetched=(_all_finite(program), *program.fetched))
        return _Watched(program, self._evaluator.compile(flagged), self.calls)

    def download(self, resident: Resident) -> np.ndarray:
        return self._evaluator.download(_used(resident))


@dataclasses.dataclass
class _Watched:
    program: ir.Program
    executable: Any
    calls: list[Call]

    def __call__(self, *inputs: Any) -> list[Any]:
        is_finite, *outputs = self.executable(*map(Traced.unwrap, inputs))
        count = len(self.program.fetched)
        kept = [Traced(resident) for resident in outputs[count:]]
        self.calls.append(Call(self.program, inputs, kept, bool(is_finite)))
        return [*outputs[:count], *kept]

    def profile(self, *inputs: Any) -> Any:
        return self.executable.profile(*map(Traced.unwrap, inputs))


def _all_finite(program: ir.Program) -> ir.Value:
    """Zero times a number is zero only if the number is finite. Values of one shape share one reduction."""
    groups: dict[Hashable, dict[ir.Value, None]] = defaultdict(dict)
    for value in program.values:
        if value in program.labels and value.dtype.kind == "f" and not value.is_constant:
            while value.primitive in _VIEWS:
                value = value.args[0]
            groups[value.dtype, value.shape][value * 0] = None
    totals = [ir.reduce("add", functools.reduce(operator.add, zeros)) for zeros in groups.values()]
    return functools.reduce(operator.and_, [ir.apply("eq", total, 0) for total in totals], ir.full((), True, bool))


def _trace(plan: Plan, frame: Frame, path: Path) -> Sequence[Any]:
    lowering = _Unfolded(plan, frame, path)
    lowering.stager.labels.update({given.value: x.op.name for x, given in lowering.request.given.items()})
    return lowering.finish()


class _Unfolded(Lowering):
    """Leaves it to the program to make a NaN or an infinity that would have been folded into a constant."""

    drives_all_loops = True  # so that each iteration's values can be gone through again

    def _lower(self, op: Operation) -> None:
        super()._lower(op)
        operands = [self.lowered[x].value for x in op.inputs if x in self.lowered]
        is_given = not op.inputs or any(np.isinf(_floats(operand)).any() for operand in operands)
        for x in op.outputs:
            if x in self.lowered and x not in self.request.given:
                elements = _floats(value := self.lowered[x].value)
                if np.isnan(elements).any() or (np.isinf(elements).any() and not is_given):
                    value = ir.broadcast(_quotient(elements), value.shape)
                    self.lowered[x] = self.lowered[x]._replace(value=value)
                    self.stager.labels.setdefault(value, op.name)


def _floats(value: ir.Value) -> np.ndarray:
    return value.attr.array if value.is_constant and value.dtype.kind == "f" else np.zeros(0)


def _quotient(elements: np.ndarray) -> ir.Value:
    """`elements` as a division of finite constants, which is made directly so that nothing folds it."""
    parts = [np.nan_to_num(elements, posinf=1, neginf=-1), np.isfinite(elements)]
    args = tuple(ir.constant(np.asarray(part, elements.dtype)) for part in parts)
    return ir.Value(ir.Primitive.MAP, args, "div", elements.dtype, elements.shape)
