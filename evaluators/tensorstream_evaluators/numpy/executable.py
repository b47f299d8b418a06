"""A compiled program: one generated Python function."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorstream_py import errors, ir
from tensorstream_py.evaluator import Timing

from .compiler import Compiled, compile_program
from .memory import MemoryPlan, Workspace, physical_memory
from .source import Source


class Translated:
    """What the executables of one program share, whatever their sizes. Only the source is kept of the translation."""

    def __init__(self, program: ir.Program, idle: list[Workspace]) -> None:
        self.program, self.idle = program, idle
        self._source = _translate(program, timed=False).source
        self._scopes: dict[Workspace, dict[str, Any]] = {}

    def __call__(self, sizes: Sequence[int] = ()) -> "NumpyExecutable":
        return NumpyExecutable(self, sizes)

    def function(self, workspace: Workspace, sizes: Sequence[int]) -> Callable[..., Sequence[np.ndarray]]:
        if workspace not in self._scopes:
            self._scopes[workspace] = self._source.scope(workspace.arena)
        return self._source.bind(self._scopes[workspace], sizes)


class NumpyExecutable:
    """It owns no scratch memory: each run borrows one of the evaluator's idle workspaces."""

    def __init__(self, translated: Translated, sizes: Sequence[int]) -> None:
        self._translated, self._sizes, self._idle = translated, sizes, translated.idle
        self._functions: dict[Workspace, Callable[..., Sequence[np.ndarray]]] = {}

    def __call__(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = Workspace()
        try:
            run = self._functions.get(workspace)
            if run is None:
                run = self._functions[workspace] = self._translated.function(workspace, self._sizes)
            return workspace.context.run(run, *inputs)
        except MemoryError as error:
            with ir.Sizes(self._sizes):
                largest = _largest(self._translated.program, _needs(self._translated.program))
                raise errors.ResourceExhaustedError(None, None, f"The run is out of memory. {largest}.") from error
        finally:
            self._idle.append(workspace)

    def explain(self) -> str:
        with ir.Sizes(self._sizes) as sizes:
            compiled, plan, source = _translate(self._translated.program, timed=False)
        scratch = sizes.value(plan.arena_bytes)
        summary = f"NumPy: {len(compiled.listing.statements)} statements, {scratch:,} bytes of shared scratch"
        regions = [f"Region of {note}" for note in compiled.listing.notes] or ["Every value is computed whole."]
        return sizes.fill(
            "\n".join([summary, *regions, "", source.text, "", *(f"# {line}" for line in source.legend())])
        )

    def profile(self, *inputs: np.ndarray) -> list[Timing]:
        with ir.Sizes(self._sizes) as sizes:
            compiled, _, source = _translate(self._translated.program, timed=True)
        statements, workspace = compiled.listing.statements, Workspace()
        for _ in "cold", "warm":  # the first run would mostly time the system, as it finds pages for the arena
            seconds = [0.0] * len(statements)
            scope = source.scope(workspace.arena, clock=time.perf_counter, seconds=seconds)
            workspace.context.run(source.bind(scope, self._sizes), *inputs)
        totals: defaultdict[ir.Value, float] = defaultdict(float)
        for statement, spent in zip(statements, seconds):
            assert statement.value
            totals[statement.value] += spent
        labels = compiled.program.labels
        return [
            Timing(sizes.fill(repr(value).strip("<>")), spent, (labels[value],) if value in labels else ())
            for value, spent in totals.items()
        ]


class _Translation(NamedTuple):
    compiled: Compiled
    plan: MemoryPlan
    source: Source


def _translate(program: ir.Program, timed: bool) -> _Translation:
    _refuse_too_large(program, _needs(program))
    compiled = compile_program(program)
    plan = MemoryPlan(compiled.listing, compiled.result.operands)
    stored = [(buffer.value, buffer.nbytes) for buffer in plan.buffers if buffer.value]
    _refuse_too_large(compiled.program, stored)
    return _Translation(compiled, plan, Source(compiled.listing, plan, compiled.inputs, compiled.result, timed))


def _needs(program: ir.Program) -> list[tuple[ir.Value, int]]:
    """The bytes of the values that the user has named or asked for."""
    named = [value for value in program.values if value in program.labels]
    return [(value, value.size * value.dtype.itemsize) for value in [*named, *program.outputs]]


def _refuse_too_large(program: ir.Program, needs: Sequence[tuple[ir.Value, int]]) -> None:
    limit = physical_memory()
    if any(nbytes > limit for _, nbytes in needs):
        raise errors.ResourceExhaustedError(None, None, f"{_largest(program, needs)}, but this machine has {limit:,}.")


def _largest(program: ir.Program, needs: Sequence[tuple[ir.Value, int]]) -> str:
    value, nbytes = max(needs, key=lambda need: need[1])
    label = program.labels.get(value, "An intermediate result")
    return f"{label} of type {value.dtype} and shape {list(value.shape)} needs {nbytes:,} bytes"
