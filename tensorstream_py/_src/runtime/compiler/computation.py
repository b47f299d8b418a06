"""One call of an evaluator."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import ir
from ...graph import Operation
from ..evaluator import Evaluator, Executable, Resident
from .chains import compile_program, takes_formulas as takes_formulas
from .frame import Frame

VARIANTS_LIMIT = 32  # compilations of one program, each for the sizes that pass its guards
SIZES_LIMIT = 128  # for which a computation keeps all that it has worked out


def to_host(evaluator: Evaluator, array: np.ndarray | Resident) -> np.ndarray:
    return array.copy() if isinstance(array, np.ndarray) else evaluator.download(array)


def to_resident(evaluator: Evaluator, array: np.ndarray | Resident) -> Resident:
    if not isinstance(array, np.ndarray):
        return array
    if array.dtype.kind in "Oc":
        return array.copy()
    return evaluator.upload(array if getattr(evaluator, "uploads_views", False) else np.asarray(array, order="C"))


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


class _Variant(NamedTuple):
    guards: ir.Guards
    executable_for: Callable[[Sequence[int]], Executable]


class _Sized(NamedTuple):
    executable: Executable | None
    numbers: dict[ir.Value, np.ndarray]  # the values that depend on the sizes alone


class Computation:
    """Gives the outputs of a program from a frame. The evaluator gets only those that need computing.

    What depends on the sizes alone, such as the divisor of a mean, is worked out here, once for each set of sizes.
    The symbols in `equals` are replaced, so that the evaluator can see which axes are alike.

    With `folds`, a program that depends on random keys alone is folded like a constant. That is for small initializers,
    which run once and so would never repay a compilation.
    """

    def __init__(
        self, evaluator: Evaluator, program: ir.Program, folds: bool = False, equals: Mapping[Any, int] = {}
    ) -> None:
        self._numbers = program_for(ir.computed_from_sizes(program), (), (), {})
        self._sizes_for_numbers = ir.calculator(value.attr.size for value in self._numbers.inputs)
        if self._numbers.fetched:
            program = program_for(program.fetched, program.kept, self._numbers.fetched, program.labels)
        if equals:
            program = ir.resized(program, functools.cache(lambda size: ir.substituted(size, equals)))
            program = dataclasses.replace(program, inputs=tuple(dict.fromkeys(program.inputs)))
        self.evaluator, self.whole = evaluator, program
        fetched = [value for value in program.fetched if not _is_leaf(value)]
        kept = [value for value in program.kept if not _is_leaf(value)]
        self._only_computes = len(fetched + kept) == len(program.outputs)
        self.program = program if self._only_computes else program_for(fetched, kept, (), program.labels)
        self._tags = [value.attr for value in self.program.inputs]
        self._folds = not (fetched or kept) or (folds and all(isinstance(tag, Operation) for tag in self._tags))

        formulas = [*ir.formulas_in(self.program), *(value.attr.size for value in self._numbers.inputs)]
        symbols = [atom.args[0] for atom in ir.atoms_of(formulas) if atom.function is None]
        self._relevant = operator.itemgetter(*symbols or [slice(0)])
        self._variants: list[_Variant] = []
        self._sized: dict[Any, _Sized] = {}
        self.executable: Executable | None = None  # that of the latest call
        self.replaces: Mapping[int, int] = {}  # as for `compile_program`; a commit may set it before the first call

    def __call__(self, frame: Frame) -> Sequence[Any]:
        self.executable, numbers = self._sized.get(self._relevant(frame.sizes)) or self._prepare(frame.sizes)
        if numbers:
            frame.update(numbers.items())
        inputs = [*map(frame.__getitem__, self._tags)]
        results: Sequence[Any]
        if self.executable is None:
            results = self._fold(frame.sizes, inputs) if self.program.fetched or self.program.kept else ()
        else:
            if frame.timings is not None:
                frame.timings += self.executable.profile(*inputs)
            if self.replaces and hasattr(self.executable, "in_place") and self._may_overwrite(frame):
                results = self.executable.in_place(frame.writes, *inputs)
            else:
                results = self.executable(*inputs)
        return results if self._only_computes else self._with_leaves(results, frame)

    def _may_overwrite(self, frame: Frame) -> bool:
        return frame.holds_alone([self._tags[number] for number in self.replaces.values()], self.evaluator)

    def _prepare(self, sizes: Sequence[int]) -> _Sized:
        arrays = ir.interpret(self._numbers, [np.array(size, np.int64) for size in self._sizes_for_numbers(sizes)])
        executable = None if self._folds else self._variant(sizes).executable_for(sizes)
        if len(self._sized) >= SIZES_LIMIT:
            del self._sized[next(iter(self._sized))]
        sized = self._sized[self._relevant(sizes)] = _Sized(executable, dict(zip(self._numbers.fetched, arrays)))
        return sized

    def _variant(self, sizes: Sequence[int]) -> _Variant:
        for variant in self._variants:
            if variant.guards(sizes):
                return variant
        with ir.Sizes(sizes) as asked:
            executable_for = compile_program(self.evaluator, self.program, self.replaces)
        self._variants = [*self._variants[1 - VARIANTS_LIMIT :], _Variant(asked.take_guards(), executable_for)]
        return self._variants[-1]

    def _fold(self, sizes: Sequence[int], keys: Sequence[np.ndarray]) -> list[Any]:
        program = ir.at_sizes(self.program, ir.Sizes(sizes)) if sizes else self.program
        arrays, count = ir.interpret(program, keys), len(program.fetched)
        return arrays[:count] + [to_resident(self.evaluator, array) for array in arrays[count:]]

    def _with_leaves(self, results: Sequence[Any], frame: Frame) -> list[Any]:
        computed, outputs = iter(results), []
        for values, deliver in ((self.whole.fetched, to_host), (self.whole.kept, to_resident)):
            for value in values:
                if value.is_constant:
                    shape = tuple(map(ir.Sizes(frame.sizes).value, value.shape))
                    outputs.append(deliver(self.evaluator, np.broadcast_to(value.attr.array, shape)))
                else:
                    outputs.append(deliver(self.evaluator, frame[value.attr]) if _is_leaf(value) else next(computed))
        return outputs
