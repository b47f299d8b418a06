"""One session's use of a device."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from tensorstream_py import errors, ir
from tensorstream_py.evaluator import Device, Executable, Scatter

from . import doubles, limits, loops, tiles
from .driver import Driver
from .executable import Compiled, GroupTooLarge
from .in_place import CompiledInPlace
from .kernel import Target
from .memory import Memory, Resident
from .scatters import Scatters
from .schedule import Schedule


class OpenClEvaluator:
    name = "opencl"
    uploads_views = True

    def __init__(self, driver: Driver, device: Device, schedule: str) -> None:
        self.device, self.driver = device, driver
        self.target = dataclasses.replace(driver.target, is_cpu=False) if schedule == "gpu" else driver.target
        self.schedule = schedule
        self.memory = Memory(driver, is_shared=driver.shares_memory and self.target.is_cpu)
        self._scatters = Scatters(self.memory, self.target)
        self.scatter_dtypes = self._scatters.dtypes

    def compile(self, program: ir.Program) -> Executable:
        return self.compile_for_all_sizes(program)(())

    def compile_for_all_sizes(self, program: ir.Program) -> Callable[[Sequence[int]], Executable]:
        return self.compile_in_place(program, {})

    def compile_in_place(
        self, program: ir.Program, replaces: Mapping[int, int]
    ) -> Callable[[Sequence[int]], Executable]:
        limits.check_values(program, self.memory)
        if not self.target.has_double and doubles.appear_in(program):
            limits.check_doubles(program, self.device)
            return doubles.Division(program, self)
        compiled = self._compile(program, self.target, replaces)
        return CompiledInPlace(compiled) if compiled.schedule.held else compiled

    def compile_loop(self, loop: ir.LoopProgram) -> Executable | None:
        compiled = self.compile_loop_for_all_sizes(loop)
        return None if compiled is None else compiled(())

    def compile_loop_for_all_sizes(self, loop: ir.LoopProgram) -> loops.CompiledLoop | None:
        """None leaves the loop to the session, which compiles its body as a program and hears what is wrong."""
        if not self.target.has_double and doubles.appear_in(loop.body):
            return None
        try:
            limits.check_values(loop.body, self.memory)
            compiled = loops.CompiledLoop(loop, self._compile(loops.with_own_outputs(loop.body), self.target))
        except (errors.UnimplementedError, errors.InternalError):
            return None
        return compiled if compiled.writes_its_outputs else None

    @contextlib.contextmanager
    def compiling_together(self) -> Iterator[None]:
        """A GPU's programs cannot wait, since only a built kernel says whether its groups are too large."""
        if not self.target.is_cpu:
            yield
            return
        with self.driver.programs.postponing() as sources:
            yield
        with limits.using(self.memory):
            self.driver.programs.build(sources)

    def _compile(self, program: ir.Program, target: Target, replaces: Mapping[int, int] = {}) -> Compiled:
        tiling = tiles.Tiling(program, [], [])
        if self.schedule != "general":
            tiling = tiles.schedule(program, target, always=self.schedule == "tiles")
        notes = [f"tiled: {region.description}" for region in tiling.regions]
        notes += [f"not tiled: {reason}" for reason in tiling.declined]
        schedule = Schedule(tiling.program, target, tiling.regions, notes)
        if replaces:
            schedule.hold_back(tiling.program, replaces)
        try:
            return Compiled(tiling.program, schedule, self.memory)
        except GroupTooLarge:
            return self._compile(program, dataclasses.replace(target, max_group_size=target.group_size // 2), replaces)

    def upload(self, array: np.ndarray) -> Resident:
        limits.check_size("an array", array.dtype, array.shape, self.memory.capacity)
        with limits.using(self.memory):
            return self.memory.upload(array)

    def download(self, resident: Resident) -> np.ndarray:
        with limits.using(self.memory):
            return resident.read()

    @staticmethod
    def address(array: Resident | np.ndarray) -> int | None:
        return getattr(array, "address", None)

    def prepare_scatters(self, scatters: Sequence[Scatter]) -> list[Callable[[], object]]:
        with limits.using(self.memory):
            return self._scatters.prepare(scatters)
