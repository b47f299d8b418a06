"""What a float32 script needs of float64, on a device that has none.

TF1 divides integers as float64, so `step / 100` and `correct / total` are float64 whatever the script's own dtype. The
host computes such values, and scalars, exactly. The device keeps all the rest of the program.
"""

import collections
import dataclasses
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorstream_py import ir
from tensorstream_py.evaluator import Evaluator, Executable, Timing


def appear_in(program: ir.Program) -> bool:
    return any(value.dtype == np.float64 for value in program.values)


def real_work(program: ir.Program) -> ir.Value | None:
    """The first float64 value that is computed from an array of floats: work that the script meant for the device."""
    from_floats = set()
    for value in program.values:
        is_float_array = value.dtype.kind == "f" and value.rank > 0
        if is_float_array and (value.dtype != np.float64 or value.primitive is ir.Primitive.INPUT):
            from_floats.add(value)
        elif value.dtype == np.float64 and not from_floats.isdisjoint(value.args):
            return value
    return None


class _Step(NamedTuple):
    """Some of a program. It `takes` and `gives` values of the whole."""

    takes: list[ir.Value]
    gives: list[ir.Value]
    program: ir.Program
    executable: Executable | None  # None for the host


class Divided:
    """A program that the host and a device run in turns."""

    def __init__(self, program: ir.Program, device: Evaluator) -> None:
        self._program, self._device = program, device
        self._turns = _turns(program)
        self._on_device = set(program.kept)  # what had better stay there
        crossing = set(program.outputs)
        for value, turn in self._turns.items():
            crossing.update(arg for arg in value.args if self._turns.get(arg) != turn)
            self._on_device.update(value.args if _is_devices(turn) else ())
        given = collections.defaultdict(list)
        for value in program.values:
            if value in crossing and value in self._turns:
                given[self._turns[value]].append(value)
        self._steps = [self._step(turn, given[turn]) for turn in sorted(given, reverse=True)]
        self._leaves = [value for value in program.outputs if not value.args and value not in program.inputs]

    def _step(self, turn: int, gives: list[ir.Value]) -> _Step:
        earlier = {value for value, its_turn in self._turns.items() if its_turn > turn}.union(self._program.inputs)
        takes = [value for value in ir.ancestors(gives, earlier) if value in earlier]
        inputs = {value: ir.input_(value.dtype, value.shape, number) for number, value in enumerate(takes)}
        kept = [value for value in gives if _is_devices(turn) and value in self._on_device]
        fetched = [value for value in gives if value not in kept]
        whole = ir.Program((), tuple(fetched), tuple(kept), self._program.labels)
        program = dataclasses.replace(ir.rewrite(whole, definitions=inputs), inputs=tuple(inputs.values()))
        return _Step(takes, fetched + kept, program, self._device.compile(program) if _is_devices(turn) else None)

    def __call__(self, *inputs: Any) -> list[Any]:
        known = self._run(inputs, None)
        known |= zip(self._leaves, ir.interpret(ir.Program((), tuple(self._leaves)), []))
        fetched = [np.array(self._array(known[value]), order="C") for value in self._program.fetched]
        kept = [known[value] for value in self._program.kept]
        return fetched + [self._device.upload(each) if isinstance(each, np.ndarray) else each for each in kept]

    def _run(self, inputs: Sequence[Any], timings: list[Timing] | None) -> dict[ir.Value, Any]:
        known = dict(zip(self._program.inputs, inputs))
        for takes, gives, program, executable in self._steps:
            operands = [known[value] for value in takes]
            if executable and timings is not None:
                timings += executable.profile(*operands)
            if executable:
                known |= zip(gives, executable(*operands))
            else:
                known |= zip(gives, ir.interpret(program, list(map(self._array, operands))))
        return known

    def _array(self, array: Any) -> np.ndarray:
        return array if isinstance(array, np.ndarray) else self._device.download(array)

    def profile(self, *inputs: Any) -> list[Timing]:
        timings: list[Timing] = []
        self._run(inputs, timings)
        return timings

    def explain(self) -> str:
        return "\n".join(
            step.executable.explain()
            if step.executable
            else f"On the host, since the device has no float64:\n{textwrap.indent(str(step.program), '  ')}"
            for step in self._steps
        )


def _turns(program: ir.Program) -> dict[ir.Value, int]:
    """How many turns before the end each value is computed. As few as can be, so that the device's work stays whole."""
    turns = dict.fromkeys(program.values, 0)
    for value in reversed(program.values):
        is_hosts = any(each.dtype == np.float64 for each in (value, *value.args))
        turns[value] += _is_devices(turns[value]) == is_hosts
        for arg in value.args:
            turns[arg] = max(turns[arg], turns[value])
    return {value: turn for value, turn in turns.items() if value.args}


def _is_devices(turn: int) -> bool:
    return turn % 2 == 1
