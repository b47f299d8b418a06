"""One call of an evaluator."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ... import ir
from ...graph import Operation
from ...ir.passes import optimize
from ..evaluator import Evaluator, Executable, Resident
from .frame import Frame


def to_host(evaluator: Evaluator, array: np.ndarray | Resident) -> np.ndarray:
    return array.copy() if isinstance(array, np.ndarray) else evaluator.download(array)


def to_resident(evaluator: Evaluator, array: np.ndarray | Resident) -> Resident:
    if not isinstance(array, np.ndarray):
        return array
    return array.copy() if array.dtype.kind in "Oc" else evaluator.upload(np.asarray(array, order="C"))


def program_for(
    fetched: Sequence[ir.Value], kept: Sequence[ir.Value], at_hand: Collection[ir.Value], labels: Mapping[ir.Value, str]
) -> ir.Program:
    """The program for some values, which takes those that earlier stages left `at_hand` as inputs."""
    program = ir.Program((), tuple(fetched), tuple(kept), labels)
    if at_hand:
        inputs = {value: ir.input_(value.dtype, value.shape, tag=value) for value in at_hand}
        program = ir.rewrite(program, definitions=inputs)
    leaves = [value for value in program.values if value.primitive is ir.Primitive.INPUT]
    return dataclasses.replace(program, inputs=tuple(leaves))


def _is_leaf(value: ir.Value) -> bool:
    return value.primitive in (ir.Primitive.INPUT, ir.Primitive.CONSTANT)


class Computation:
    """Gives the outputs of a program from a frame. The evaluator gets only those that need computing.

    With `folds`, a program that depends on random keys alone is folded like a constant. That is for initializers,
    which run once and so would never repay a compilation.
    """

    def __init__(self, evaluator: Evaluator, program: ir.Program, folds: bool = False) -> None:
        self.evaluator, self.whole = evaluator, program
        fetched = [value for value in program.fetched if not _is_leaf(value)]
        kept = [value for value in program.kept if not _is_leaf(value)]
        self._only_computes = len(fetched + kept) == len(program.outputs)
        self.program = program if self._only_computes else program_for(fetched, kept, (), program.labels)
        self._tags = [value.attr for value in self.program.inputs]
        folds = folds and all(isinstance(tag, Operation) for tag in self._tags)
        self.executable: Executable | None = None
        if (fetched or kept) and not folds:
            self.executable = evaluator.compile(optimize(self.program))
        self._call: Callable[..., Sequence[Any]] = self.executable or self._fold

    def __call__(self, frame: Frame) -> Sequence[Any]:
        if frame.timings is not None and self.executable:
            frame.timings += self.executable.profile(*map(frame.__getitem__, self._tags))
        results = self._call(*map(frame.__getitem__, self._tags))
        return results if self._only_computes else self._with_leaves(results, frame)

    def _fold(self, *keys: np.ndarray) -> list[Any]:
        arrays, count = ir.interpret(self.program, keys), len(self.program.fetched)
        return arrays[:count] + [to_resident(self.evaluator, array) for array in arrays[count:]]

    def _with_leaves(self, results: Sequence[Any], frame: Frame) -> list[Any]:
        computed, outputs = iter(results), []
        for values, deliver in ((self.whole.fetched, to_host), (self.whole.kept, to_resident)):
            for value in values:
                if _is_leaf(value):
                    outputs.append(deliver(self.evaluator, value.constant if value.is_constant else frame[value.attr]))
                else:
                    outputs.append(next(computed))
        return outputs
