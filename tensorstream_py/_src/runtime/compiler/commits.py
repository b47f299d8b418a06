"""The end of a run, when the variables get their new values: all of them, or none.

A large variable of which only some rows change is not computed anew. The last stage gives the rows, and they are
written over the old ones here, when nothing is left that could fail. Likewise an evaluator may hold back the
elementwise end of a dense update, which is then run here, over the old values.
"""

import collections
import functools
import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ... import ir
from ...graph import Tensor
from ..evaluator import Resident, Scatter, Write
from .computation import Computation
from .frame import Frame

LEAST_BYTES = 1 << 18  # a smaller variable is copied sooner than a write can be set up
LEAST_DENSE_BYTES = 1 << 14  # of a variable; smaller ones are often copies of each other, and save nothing
LEAST_DENSE_TOTAL = 8 << 20  # bytes of all the variables of a dense step; fewer are not worth one more launch

_HANDLES_RESIDENTS = {"compile", "compile_for_all_sizes", "upload", "download"}


class Commit:
    """The action of a last stage that gives `count` results, then `operands`, from which it makes the `updates`."""

    def __init__(
        self, evaluator: Any, count: int, updates: Mapping[Tensor, ir.Value], is_at_hand: Callable[[ir.Value], bool]
    ) -> None:
        self._evaluator, self._count = evaluator, count
        self._replaced: list[Tensor] = []
        self._modes: dict[Tensor, list[str]] = {}  # of the scatters into each variable that is updated in place
        wholes, rows = [], []
        dtypes = evaluator.scatter_dtypes if _offers(evaluator, "prepare_scatters") else ()
        for variable, value in updates.items():
            is_worth_it = value.dtype in dtypes and _typical_bytes(value) >= LEAST_BYTES
            scatters = _scatters_into(variable, value, is_at_hand) if is_worth_it else None
            if scatters is None:
                self._replaced.append(variable)
                wholes.append(value)
            else:
                self._modes[variable] = [scatter.attr for scatter in scatters]
                rows += [x for scatter in scatters for x in (ir.cast(scatter.args[1], np.int64), scatter.args[2])]
        self.operands = [*wholes, *rows]

    @property
    def purpose(self) -> str:
        names = ", ".join(repr(variable.op.name) for variable in self._modes)
        return f"gives the results, and updates rows of {names} in place" if names else "gives the results"

    def replacements(self, computation: Computation) -> dict[int, int]:
        """The kept outputs of the last stage's program that may be written over its inputs, and those, by number."""
        if not self._replaced or not _offers(self._evaluator, "compile_in_place"):
            return {}
        program, kept = computation.program, computation.whole.kept
        inputs = {value.attr: number for number, value in enumerate(program.inputs) if value not in kept}
        outputs = {value: number for number, value in enumerate(program.kept)}
        if inputs.keys().isdisjoint(self._replaced):
            return {}
        counts = collections.Counter(kept)
        replaces = {
            outputs[value]: inputs[variable]
            for variable, value in zip(self._replaced, kept[-len(self.operands) :])
            if variable in inputs and value in outputs and counts[value] == 1
            if _may_replace(value, program.inputs[inputs[variable]])
        }
        return replaces if sum(_typical_bytes(program.kept[new]) for new in replaces) >= LEAST_DENSE_TOTAL else {}

    def __call__(self, frame: Frame, outputs: Sequence[Any]) -> Sequence[Any]:
        updates = zip(self._replaced, outputs[self._count :])
        if self._modes:
            self._with_scatters(frame, outputs)
        elif frame.writes:
            _without_interruption([*frame.writes, functools.partial(frame.store.update, updates)])
        else:
            frame.store.update(updates)
        return outputs[: self._count]

    def _with_scatters(self, frame: Frame, outputs: Sequence[Any]) -> None:
        evaluator, scattered = self._evaluator, {variable: frame[variable] for variable in self._modes}
        replaced = dict(zip(self._replaced, outputs[self._count :]))
        rows = outputs[self._count + len(replaced) :]
        after = frame.store | replaced | scattered
        holders = collections.Counter(
            map(evaluator.address, itertools.chain(after.values(), outputs[: self._count], rows, frame.lent))
        )
        for variable, resident in scattered.items():
            if holders[evaluator.address(resident)] > 1:
                holders[evaluator.address(resident)] -= 1
                scattered[variable] = _copy(evaluator, resident)
        targets = [(mode, scattered[variable]) for variable, modes in self._modes.items() for mode in modes]
        scatters = [Scatter(*target, *operands) for target, *operands in zip(targets, rows[::2], rows[1::2])]
        steps = evaluator.prepare_scatters(scatters) if scatters else []
        # The dense writes come first, since they may read a table as it was.
        _without_interruption([*frame.writes, *steps, functools.partial(frame.store.update, replaced | scattered)])


def _offers(evaluator: Any, method: str) -> bool:
    """A wrapper or a subclass that sees residents, and knows nothing of `method`, relies on their never changing."""
    for kind in type(evaluator).__mro__:
        if method in vars(kind) or _HANDLES_RESIDENTS & vars(kind).keys():
            return method in vars(kind)
    return False


def _typical_bytes(value: ir.Value) -> int:
    return ir.typical(value.size) * value.dtype.itemsize


def _may_replace(new: ir.Value, old: ir.Value) -> bool:
    is_alike = new.dtype == old.dtype and ir.same_shape(new.shape, old.shape)
    return is_alike and new.dtype.kind == "f" and _typical_bytes(new) >= LEAST_DENSE_BYTES


def _scatters_into(variable: Tensor, value: ir.Value, is_at_hand: Callable[[ir.Value], bool]) -> list[ir.Value] | None:
    """The scatters, first to last, that make `value` of what `variable` was before the run, if nothing else does."""
    scatters = []
    while value.primitive in (ir.Primitive.SCATTER, ir.Primitive.RESHAPE) and not is_at_hand(value):
        if value.primitive is ir.Primitive.SCATTER:
            scatters.append(value)
        value = value.args[0]
    return scatters[::-1] if value.primitive is ir.Primitive.INPUT and value.attr is variable else None


def _copy(evaluator: Any, resident: Resident) -> Resident:
    return evaluator.upload(resident if isinstance(resident, np.ndarray) else evaluator.download(resident))


def _without_interruption(steps: Sequence[Write]) -> None:
    """Python handles a signal only between its own instructions, and none is run from the first step to the last."""
    collections.deque(map(operator.call, steps), maxlen=0)
