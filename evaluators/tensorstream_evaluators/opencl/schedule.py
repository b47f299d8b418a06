"""From a program to waves of kernels. Row tiles take the regions that suit them, and the general schedule the rest."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence

from tensorstream_py import ir

from . import general
from .general.fusion import Cluster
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
        self.held: set[Kernel] = set()  # the last wave, if it may be written over inputs
        self.overwritten: dict[Stored, ir.Value] = {}  # what that wave writes, and over which input
        self._clusters: dict[Kernel, Cluster] = {}
        self._ready: dict[Stored, int] = {}  # the first wave that may read it
        for step in self._fusion.steps:
            for kernel in step.kernels if isinstance(step, Region) else general.kernels_of(step, target, self._fusion):
                for predicate, side in self._fusion.conditions_of(step):
                    kernel.run_only_if(predicate, side)
                self._add(kernel)
                if isinstance(step, Cluster) and kernel.name == "map":
                    self._clusters[kernel] = step
        self._gather_updates(program)

    def home(self, stored: Stored) -> Stored:
        """What holds the elements of `stored`."""
        return self._fusion.home(stored) if isinstance(stored, ir.Value) else stored

    def hold_back(self, program: ir.Program, replaces: Mapping[int, int]) -> None:
        """Put the maps that can write over inputs in a last wave of their own.

        Such a map reads an input that it overwrites only at the element that it is writing, and no other map of that
        wave reads the input at all.
        """
        kernels = [kernel for wave in self.waves for kernel in wave]
        reads = {kernel: set(map(self.home, kernel.reads)) for kernel in kernels}
        read = set().union(*reads.values())
        outputs = collections.Counter(map(self.home, program.outputs))
        pairs = ((self.home(program.kept[new]), program.inputs[old]) for new, old in replaces.items())
        olds = {new: old for new, old in pairs if outputs[new] == 1 and old in read and old not in outputs}
        taken: set[Stored] = set()  # inputs that the wave writes over
        needed: set[Stored] = set()  # and all that it reads
        for kernel, cluster in self._clusters.items():
            own = {new: olds[new] for new in kernel.writes if new in olds}
            is_final = all(new in own or new not in outputs for new in kernel.writes) and read.isdisjoint(kernel.writes)
            if not (own and is_final and taken.isdisjoint(reads[kernel]) and needed.isdisjoint(own.values())):
                continue
            if self._read_out_of_step(cluster).isdisjoint(own.values()):
                self.held.add(kernel)
                self.overwritten |= own
                taken.update(own.values())
                needed |= reads[kernel]
        if self.held:
            earlier = ([kernel for kernel in wave if kernel not in self.held] for wave in self.waves)
            self.waves = [*filter(None, earlier), [kernel for kernel in kernels if kernel in self.held]]
            self.notes.append(f"in place: the last wave writes over {len(self.overwritten)} of the variables")

    def _read_out_of_step(self, cluster: Cluster) -> set[ir.Value]:
        """What an elementwise kernel loads through a view or a gather, and so at other elements than it writes."""
        fusion, loaded = self._fusion, set()
        pending = [(output, True) for output in cluster.outputs]
        seen = set(pending)
        for value, is_in_step in pending:
            if value in cluster.outputs or not fusion.is_stored(value):
                uses = {(fusion.home(arg), is_in_step and value.primitive is ir.Primitive.MAP) for arg in value.args}
                pending += uses - seen
                seen |= uses
            elif not is_in_step:
                loaded.add(value)
        return loaded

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
