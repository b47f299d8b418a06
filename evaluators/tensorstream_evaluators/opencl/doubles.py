"""What a float32 script needs of float64, on a device that has none.

TF1 divides integers as float64, so `step / 100` and `correct / total` are float64 whatever the script's own dtype, and
so are the counts of some metrics. The host computes such values exactly. The device keeps all the rest of the program.
"""

import collections
import dataclasses
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorstream_py import ir
from tensorstream_py._src.ir import at_sizes
from tensorstream_py.evaluator import Evaluator, Executable, Timing

FEW_ELEMENTS = 1 << 16


def appear_in(program: ir.Program) -> bool:
    return any(value.dtype == np.float64 for value in program.values)


def prevail_in(program: ir.Program) -> bool:
    """Whether the host would compute as many elements as the device, and those may be more than a few."""
    computed = [value for value in program.values if value.args]
    hosts = [value.size for value in computed if _is_hosts(value)]
    if not any(isinstance(size, ir.Varying) for size in hosts) and sum(hosts) <= FEW_ELEMENTS:
        return False
    return 2 * sum(map(ir.typical, hosts)) >= sum(ir.typical(value.size) for value in computed)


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
    executable_for: Callable[[Sequence[int]], Executable]


class Division:
    """A program that the host and a device run in turns. Called with the sizes of a run, it gives an executable."""

    def __init__(self, program: ir.Program, device: Any) -> None:
        self.program, self.device = program, device
        self._turns = _turns(program)
        self._on_device = set(program.kept)  # what had better stay there
        crossing = set(program.outputs)
        for value, turn in self._turns.items():
            crossing.update(arg for arg in value.args if self._turns.get(arg) != turn)
            self._on_device.update(value.args if _is_devices(turn) else ())
        given = collections.defaultdict(list)
        for value, turn in self._turns.items():
            if value in crossing:
                given[turn].append(value)
        self.steps = [self._step(turn, given[turn]) for turn in sorted(given, reverse=True)]

    def __call__(self, sizes: Sequence[int]) -> Executable:
        return _InTurns(self, [step.executable_for(sizes) for step in self.steps])

    def _step(self, turn: int, gives: list[ir.Value]) -> _Step:
        earlier = {value for value, its_turn in self._turns.items() if its_turn > turn}.union(self.program.inputs)
        takes = [value for value in ir.ancestors(gives, earlier) if value in earlier]
        inputs = {value: ir.input_(value.dtype, value.shape, value) for value in takes if value.args}
        kept = [value for value in gives if _is_devices(turn) and value in self._on_device]
        fetched = [value for value in gives if value not in kept]
        part = ir.rewrite(ir.Program((), tuple(fetched), tuple(kept), self.program.labels), definitions=inputs)
        part = dataclasses.replace(part, inputs=tuple(inputs.get(value, value) for value in takes))
        if _is_devices(turn):
            return _Step(takes, fetched + kept, self.device.compile_for_all_sizes(part))
        return _Step(takes, fetched, lambda sizes: _OnHost(at_sizes(part, ir.Sizes(sizes)), self.device))


class _OnHost(NamedTuple):
    program: ir.Program
    device: Evaluator

    def __call__(self, *inputs: Any) -> list[np.ndarray]:
        return ir.interpret(self.program, [_array(self.device, each) for each in inputs])

    def profile(self, *inputs: Any) -> list[Timing]:
        return []

    def explain(self) -> str:
        return f"On the host, since the device has no float64:\n{textwrap.indent(str(self.program), '  ')}"


class _InTurns(NamedTuple):
    division: Division
    executables: list[Executable]

    def __call__(self, *inputs: Any) -> list[Any]:
        known, program, device = self._run(inputs, None), self.division.program, self.division.device
        fetched = [np.array(_array(device, known[value]), order="C") for value in program.fetched]
        kept = [known[value] for value in program.kept]
        return fetched + [device.upload(each) if isinstance(each, np.ndarray) else each for each in kept]

    def _run(self, inputs: Sequence[Any], timings: list[Timing] | None) -> dict[ir.Value, Any]:
        known = dict(zip(self.division.program.inputs, inputs))
        for step, executable in zip(self.division.steps, self.executables):
            operands = [known[value] for value in step.takes]
            if timings is not None:
                timings += executable.profile(*operands)
            known.update(zip(step.gives, executable(*operands)))
        return known

    def profile(self, *inputs: Any) -> list[Timing]:
        timings: list[Timing] = []
        self._run(inputs, timings)
        return timings

    def explain(self) -> str:
        return "\n".join(executable.explain() for executable in self.executables)


def _array(device: Evaluator, given: Any) -> np.ndarray:
    return given if isinstance(given, np.ndarray) else device.download(given)


def _turns(program: ir.Program) -> dict[ir.Value, int]:
    """How many turns before the end each value is computed. As few as can be, so that the device's work stays whole."""
    turns = dict.fromkeys(program.values, 0)
    for value in reversed(program.values):
        turns[value] += _is_devices(turns[value]) == _is_hosts(value)
        for arg in value.args:
            turns[arg] = max(turns[arg], turns[value])
    # Each turn makes its own constants. The host makes those that are outputs.
    constants = [value for value in program.outputs if not value.args and value not in program.inputs]
    return {value: turn for value, turn in turns.items() if value.args} | dict.fromkeys(constants, 0)


def _is_hosts(value: ir.Value) -> bool:
    return any(each.dtype == np.float64 for each in (value, *value.args))


def _is_devices(turn: int) -> bool:
    return turn % 2 == 1
