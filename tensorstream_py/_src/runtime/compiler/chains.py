"""Handing a program to an evaluator. One that holds loops goes in pieces: each loop, and each stretch between two."""

import contextlib
import dataclasses
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import ir
from ...base import errors
from ...ir.loop import Loop, results_by_loop
from ...ir.passes import optimize
from ...ir.passes.fusing import fuse_loops
from ...ir.passes.hoisting import carry_labels, hoist
from ..evaluator import Evaluator, Executable, Timing, Write
from .stepping import RowByRow, WhileItHolds

Compiled = Callable[[Sequence[int]], Executable]  # from the sizes of a run

_VIEWS = (ir.Primitive.RESHAPE, ir.Primitive.BROADCAST)


def takes_formulas(evaluator: Evaluator) -> bool:
    """Whether one compilation serves many sizes. Otherwise each gets a program of its own, with plain shapes."""
    # An object that forwards what it lacks to another evaluator has its own `compile` to be called.
    for kind in type(evaluator).__mro__:
        if "compile" in vars(kind) or "compile_for_all_sizes" in vars(kind):
            return "compile_for_all_sizes" in vars(kind)
    return False


def compile_program(evaluator: Any, program: ir.Program, replaces: Mapping[int, int] = {}) -> Compiled:
    """Put `program` through the passes, and have the evaluator compile it.

    `replaces` has the numbers of the kept outputs that may be written over inputs, and the numbers of those.
    """
    if _has_loops(program):
        return _compile_pieces(evaluator, hoist(fuse_loops(program)), replaces).chain_for
    if replaces:
        return evaluator.compile_in_place(optimize(program), replaces)  # type: ignore[no-any-return]
    if takes_formulas(evaluator):
        return evaluator.compile_for_all_sizes(optimize(program))  # type: ignore[no-any-return]
    executable = evaluator.compile(optimize(program))
    return lambda sizes: executable


def _compile_pieces(evaluator: Any, program: ir.Program, replaces: Mapping[int, int]) -> "_Pieces":
    """All at once if the evaluator can. After a failure they go one by one, so that each may fail or go elsewhere."""
    if takes_formulas(evaluator) and hasattr(evaluator, "compiling_together"):
        with contextlib.suppress(errors.InternalError), evaluator.compiling_together():
            return _Pieces(evaluator, program, replaces)
    return _Pieces(evaluator, program, replaces)


def _has_loops(program: ir.Program) -> bool:
    return any(value.primitive is ir.Primitive.LOOP for value in program.values)


class _Piece(NamedTuple):
    title: str
    compiled: Compiled
    inputs: Sequence[ir.Value]
    outputs: Mapping[ir.Value, int]  # the place of each among the executable's results


class _Pieces:
    """A program, cut at its loops. Each stretch computes no more than the next loop needs."""

    def __init__(self, evaluator: Evaluator, program: ir.Program, replaces: Mapping[int, int]) -> None:
        self._evaluator, self._labels = evaluator, dict(program.labels)
        # What has been taken out of a loop may need sizes as numbers, which the program did not before.
        self._size_inputs = [x for x in program.values if isinstance(x.attr, ir.SizeTag) and x not in program.inputs]
        self._calculate_sizes = ir.calculator(x.attr.size for x in self._size_inputs)
        self.program = dataclasses.replace(program, inputs=(*program.inputs, *self._size_inputs))
        self.pieces: list[_Piece] = []
        self._at_hand = set(self.program.inputs)
        for results in results_by_loop(program.values).values():
            self._add_loop(results)
        self._add_stretch("After the loops", program.fetched, program.kept, replaces)
        last_users = {value: piece for piece in self.pieces for value in piece.inputs}
        self.spent = [[value for value in set(piece.inputs) if last_users[value] is piece] for piece in self.pieces]

    def chain_for(self, sizes: Sequence[int]) -> "_Chain":
        numbers = [np.array(size, np.int64) for size in self._calculate_sizes(sizes)]
        return _Chain(self, [piece.compiled(sizes) for piece in self.pieces], numbers)

    def _add_loop(self, results: Sequence[ir.Value]) -> None:
        loop, new = Loop.needed_for(results)
        carry_labels(self._labels, new)
        if missing := [arg for arg in loop.args if arg not in self._at_hand]:
            self._add_stretch("Before a loop", (), [*dict.fromkeys([*missing, *self._worth_keeping(missing)])])
        given = [*((x, False) for x in loop.starts), *((x, True) for x in loop.emits)]
        outputs = {result: given.index((new[result.attr.value], result.attr.is_stack)) for result in results}
        names = [repr(self._labels[result]) for result in results if result in self._labels]
        compiled = _compile_loop(self._evaluator, loop, self._labels)
        self.pieces.append(_Piece(" ".join(["The loop", *names[:1]]), compiled, loop.args, outputs))
        self._at_hand.update(results)

    def _worth_keeping(self, outputs: Sequence[ir.Value]) -> list[ir.Value]:
        """What computing `outputs` gives anyway, and the rest of the program would have to compute again."""
        computed = {value for value in ir.ancestors(outputs, self._at_hand) if value.primitive not in _VIEWS}
        frontier = ir.ancestors(self.program.outputs, leaves=computed | self._at_hand | set(outputs))
        return [value for value in frontier if value in computed and value.args and value not in self._at_hand]

    def _add_stretch(
        self, title: str, fetched: Sequence[ir.Value], kept: Sequence[ir.Value], replaces: Mapping[int, int] = {}
    ) -> None:
        given = [value for value in ir.ancestors([*fetched, *kept], self._at_hand) if value in self._at_hand]
        inputs = self.program.inputs
        replaces = {new: given.index(inputs[old]) for new, old in replaces.items() if inputs[old] in given}
        compiled = compile_program(self._evaluator, _program(given, fetched, kept, self._labels), replaces)
        self.pieces.append(_Piece(title, compiled, given, {value: place for place, value in enumerate(kept)}))
        self._at_hand.update(kept)


class _Chain(NamedTuple):
    """An executable that runs those of some pieces in turn. What they hand to each other stays with the evaluator."""

    whole: _Pieces
    executables: Sequence[Executable]
    sizes: Sequence[np.ndarray]

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        return self._run(inputs, lambda executable, arrays: executable(*arrays))

    def in_place(self, writes: list[Write], *inputs: Any) -> Sequence[Any]:
        def call(executable: Any, arrays: list[Any]) -> Any:
            may_write = executable is self.executables[-1] and hasattr(executable, "in_place")
            return executable.in_place(writes, *arrays) if may_write else executable(*arrays)

        return self._run(inputs, call)

    def _run(self, inputs: Sequence[Any], call: Callable[[Executable, list[Any]], Sequence[Any]]) -> Sequence[Any]:
        arrays = dict(zip(self.whole.program.inputs, [*inputs, *self.sizes]))
        for piece, executable, spent in zip(self.whole.pieces, self.executables, self.whole.spent):
            results = call(executable, [arrays[value] for value in piece.inputs])
            for value in spent:
                del arrays[value]
            arrays.update({value: results[place] for value, place in piece.outputs.items()})
        return results

    def explain(self) -> str:
        reports = (textwrap.indent(executable.explain(), "  ") for executable in self.executables)
        return "\n".join(f"{piece.title}:\n{report}" for piece, report in zip(self.whole.pieces, reports))

    def profile(self, *inputs: Any) -> list[Timing]:
        timings: list[Timing] = []

        def timed(executable: Executable, arrays: list[Any]) -> Sequence[Any]:
            timings.extend(executable.profile(*arrays))
            return executable(*arrays)

        self._run(inputs, timed)
        return timings


def _program(
    given: Collection[ir.Value], fetched: Sequence[ir.Value], kept: Sequence[ir.Value], labels: Mapping[ir.Value, str]
) -> ir.Program:
    """The program that computes some values from the `given` ones."""
    inputs = {value: ir.input_(value.dtype, value.shape, ("given", number)) for number, value in enumerate(given)}
    new = ir.substitute([*fetched, *kept], inputs)
    return ir.Program(tuple(inputs.values()), tuple(fetched), tuple(kept), labels).rewritten(new)


def _compile_loop(evaluator: Evaluator, loop: Loop, labels: Mapping[ir.Value, str]) -> Compiled:
    """Its executables take the arguments of `loop`, and keep its last values and then its stacks."""
    given, successors = [*loop.starts, *loop.sequences, *loop.body.captured], loop.body.successors
    if loop.condition is not None:
        following = ir.substitute([loop.condition], loop.successors)[loop.condition]
        first = compile_program(evaluator, _program(given, [loop.condition], (), labels))
        step = compile_program(evaluator, _program(given, [following], successors, labels))
        return lambda sizes: WhileItHolds(evaluator, step(sizes), len(successors), first(sizes))
    layout = len(loop.starts), len(loop.sequences), loop.reverse
    body = _program(given, (), [*successors, *loop.emits], labels)
    if not _has_loops(body) and (compiled := _by_the_evaluator(evaluator, body, layout)):
        return compiled
    step = compile_program(evaluator, _program(given, loop.emits, successors, labels))
    return lambda sizes: RowByRow(evaluator, step(sizes), *layout)


def _by_the_evaluator(evaluator: Any, body: ir.Program, layout: tuple[int, int, bool]) -> Compiled | None:
    if not hasattr(evaluator, "compile_loop"):
        return None
    loop = ir.LoopProgram(optimize(body), *layout)
    if takes_formulas(evaluator):
        return evaluator.compile_loop_for_all_sizes(loop)  # type: ignore[no-any-return]
    executable = evaluator.compile_loop(loop)
    return None if executable is None else lambda sizes: executable
