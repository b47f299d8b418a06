"""From a program to waves of kernels. Row tiles take the regions that suit them, and the general schedule the rest."""

import dataclasses
from collections.abc import Sequence

from tensorstream_py import ir

from . import general
from .kernel import Kernel, Region, Stored, Target

INT_ELEMENTS = 1 << 30  # with fewer, an index that steps past the end still fits a GPU's faster 32 bits


class Schedule:
    """The kernels of one wave do not depend on each other."""

    def __init__(
        self, program: ir.Program, target: Target, regions: Sequence[Region] = (), notes: Sequence[str] = ()
    ) -> None:
        if not target.is_cpu and all(value.size < INT_ELEMENTS for value in program.values):
            target = dataclasses.replace(target, index_type="int")
        self._fusion = general.Fusion(program.outputs, regions, target)
        self.target, self.notes = target, list(notes)
        self.labels = {self._fusion.home(value): label for value, label in program.labels.items()}
        self.waves: list[list[Kernel]] = []
        self._ready: dict[Stored, int] = {}  # the first wave that may read it
        for step in self._fusion.steps:
            for kernel in step.kernels if isinstance(step, Region) else general.kernels_of(step, target, self._fusion):
                for predicate, side in self._fusion.conditions_of(step):
                    kernel.run_only_if(predicate, side)
                self._add(kernel)
        self._gather_updates(program)

    def home(self, stored: Stored) -> Stored:
        """What holds the elements of `stored`."""
        return self._fusion.home(stored) if isinstance(stored, ir.Value) else stored

    def _add(self, kernel: Kernel) -> None:
        wave = max((self._ready.get(self.home(stored), 0) for stored in kernel.reads), default=0)
        if wave == len(self.waves):
            self.waves.append([])
        self.waves[wave].append(kernel)
        for stored in kernel.writes:
            self._ready[stored] = max(wave + 1, self._ready.get(stored, 0))

    def _gather_updates(self, program: ir.Program) -> None:
        """Move the maps that only write new state to the last wave, where a GPU starts all of them at once."""
        read = {self.home(stored) for wave in self.waves for kernel in wave for stored in kernel.reads}
        final = set(map(self.home, program.kept)) - read
        for wave in self.waves[:-1]:
            updates = dict.fromkeys(each for each in wave if each.name == "map" and final.issuperset(each.writes))
            wave[:] = [kernel for kernel in wave if kernel not in updates]
            self.waves[-1] += updates
