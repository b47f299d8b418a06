"""A program as one straight-line Python function."""

import functools
import os
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorstream_py import errors, ir
from tensorstream_py.evaluator import Timing

_VIEWS = (ir.Primitive.CONSTANT, ir.Primitive.IOTA, ir.Primitive.BROADCAST, ir.Primitive.SLICE, ir.Primitive.TRANSPOSE)


class NumpyExecutable:
    def __init__(self, program: ir.Program) -> None:
        self._program = program
        self._computed = [value for value in program.values if value.primitive is not ir.Primitive.INPUT]
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        for value in [*program.outputs, *(value for value in self._computed if value.primitive not in _VIEWS)]:
            if (size := value.size * value.dtype.itemsize) > memory:
                label = program.labels.get(value, "A tensor")
                message = f"{label} of shape {list(value.shape)} needs {size} bytes, but the machine has {memory}"
                raise errors.ResourceExhaustedError(None, None, message)
        self._source = self._write()
        scope: dict[str, Any] = {"np": np, "values": self._computed}
        exec(self._source, scope)
        self._run = scope["run"]

    def _write(self) -> str:
        program = self._program
        names = {value: f"v{number}" for number, value in enumerate([*program.inputs, *self._computed])}
        last_user = {arg: value for value in self._computed for arg in value.args}
        for output in program.outputs:
            last_user.pop(output, None)
        lines = [f"def run(compute, {', '.join(names[value] for value in program.inputs)}):"]
        for number, value in enumerate(self._computed):
            lines.append(f"{names[value]} = compute(values[{number}], [{', '.join(names[a] for a in value.args)}])")
            lines += [f"del {names[arg]}" for arg in dict.fromkeys(value.args) if last_user.get(arg) is value]
        copies = [f"np.array({names[output]}, order='C')" for output in program.outputs]
        return "\n    ".join([*lines, f"return [{', '.join(copies)}]"])

    def __call__(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        return self._run(ir.compute, *inputs)

    def explain(self) -> str:
        return self._source

    def profile(self, *inputs: np.ndarray) -> list[Timing]:
        timings: list[Timing] = []
        self._run(functools.partial(self._timed, timings), *inputs)
        return timings

    def _timed(self, timings: list[Timing], value: ir.Value, args: list[np.ndarray]) -> np.ndarray:
        start = time.perf_counter()
        result = ir.compute(value, args)
        label = self._program.labels.get(value)
        timings.append(Timing(value.primitive, time.perf_counter() - start, (label,) if label else ()))
        return result
