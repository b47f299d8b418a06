"""A compiled program: one generated Python function."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tensorstream_py import errors, ir
from tensorstream_py.evaluator import Timing

from .compiler import Compiled, compile_program
from .memory import MemoryPlan, Workspace, physical_memory
from .source import Source


class NumpyExecutable:
    """It owns no scratch memory: each run borrows one of the evaluator's `idle` workspaces."""

    def __init__(self, program: ir.Program, idle: list[Workspace]) -> None:
        self._program, self._idle = program, idle
        self._source = self._translate(timed=False)[2]
        self._functions: dict[Workspace, Callable[..., Sequence[np.ndarray]]] = {}

    def __call__(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = Workspace()
        try:
            run = self._functions.get(workspace)
            if run is None:
                run = self._functions[workspace] = self._source.bind(workspace.arena)
            return workspace.context.run(run, *inputs)
        except MemoryError as error:
            raise errors.ResourceExhaustedError(None, None, f"The run is out of memory. {self._largest}.") from error
        finally:
            self._idle.append(workspace)

    def explain(self) -> str:
        compiled, plan, source = self._translate(timed=False)
        summary = f"NumPy: {len(compiled.listing.statements)} statements, {plan.arena_bytes:,} bytes of shared scratch"
        regions = [f"Region of {note}" for note in compiled.listing.notes] or ["Every value is computed whole."]
        return "\n".join([summary, *regions, "", source.text, "", *(f"# {line}" for line in source.legend())])

    def profile(self, *inputs: np.ndarray) -> list[Timing]:
        compiled, _, source = self._translate(timed=True)
        statements, workspace = compiled.listing.statements, Workspace()
        for _ in "cold", "warm":  # the first run would mostly time the system, as it finds pages for the arena
            seconds = [0.0] * len(statements)
            workspace.context.run(source.bind(workspace.arena, clock=time.perf_counter, seconds=seconds), *inputs)
        totals: defaultdict[ir.Value, float] = defaultdict(float)
        for statement, spent in zip(statements, seconds):
            assert statement.value
            totals[statement.value] += spent
        labels = compiled.program.labels
        return [
            Timing(repr(value).strip("<>"), spent, (labels[value],) if value in labels else ())
            for value, spent in totals.items()
        ]

    def _translate(self, timed: bool) -> tuple[Compiled, MemoryPlan, Source]:
        """Only the source is kept, since the rest is several times its size and seldom asked for."""
        program = self._program
        named = [value for value in program.values if value in program.labels]
        self._refuse_too_large(program, ((value, _nbytes(value)) for value in [*named, *program.outputs]))
        compiled = compile_program(program)
        plan = MemoryPlan(compiled.listing, compiled.result.operands)
        stored = [(buffer.value, buffer.nbytes) for buffer in plan.buffers if buffer.value]
        self._refuse_too_large(compiled.program, [*stored, *((v, _nbytes(v)) for v in compiled.program.outputs)])
        return compiled, plan, Source(compiled.listing, plan, compiled.inputs, compiled.result, timed)

    def _refuse_too_large(self, program: ir.Program, needs: Iterable[tuple[ir.Value, int]]) -> None:
        value, nbytes = max(needs, key=lambda need: need[1], default=(None, 0))
        self._largest = "No tensor is large"
        if value is not None:
            label = program.labels.get(value, "An intermediate result")
            self._largest = f"{label} of type {value.dtype} and shape {list(value.shape)} needs {nbytes:,} bytes"
        if nbytes > (limit := physical_memory()):
            raise errors.ResourceExhaustedError(None, None, f"{self._largest}, but this machine has {limit:,}.")


def _nbytes(value: ir.Value) -> int:
    return int(value.size) * value.dtype.itemsize
