"""Where the arrays of a program lie. One layout serves all the sizes that fit its rooms, so few are ever made."""

import copy
import operator
from collections.abc import Collection, Sequence
from typing import NamedTuple

from tensorstream_py import ir

from . import limits
from .allocation import Arenas, Place, bytes_of, place_temporaries
from .constants import Constants
from .kernel import BUFFER_COUNT, Stored
from .memory import LARGE_BYTES, Memory
from .schedule import Schedule


class Layout(NamedTuple):
    room: dict[Stored, int]  # bytes, at least as many as the array has
    kept: list[int]  # the sizes of the blocks for the kept outputs
    temporaries: list[int]  # and of those in the workspace
    places: dict[Stored, Place]  # in the kept blocks, or after those in the workspace
    lent: Stored | None  # the fetch that has the last kept block to itself, so that it need not be copied out


class Layouts:
    """The constants have their places once and for all, and everything else one in each layout."""

    def __init__(self, program: ir.Program, schedule: Schedule, arrays: Sequence[Stored], memory: Memory) -> None:
        self._program, self._schedule, self._memory = program, schedule, memory
        for stored in [*arrays, *program.outputs]:
            limits.check_stored(program, stored, memory)
        written = {stored for wave in schedule.waves for kernel in wave for stored in kernel.writes}
        given = [stored for stored in arrays if stored not in written and isinstance(stored, ir.Value)]
        self.inputs = [value for value in given if not value.is_constant]  # those that kernels read
        self.constants = Constants([value for value in given if value.is_constant], memory)
        inputs = set(program.inputs)
        self._kept = list(dict.fromkeys(home for home in map(schedule.home, program.kept) if home not in inputs))
        self.kept_constants = [home for home in self._kept if isinstance(home, ir.Value) and home not in written]
        self._arrays = list(dict.fromkeys([*arrays, *self._kept]))
        self._fetched = dict.fromkeys(map(schedule.home, program.fetched))
        lendable = written.difference(self._kept) if memory.is_shared else ()
        self._lendable = [home for home in self._fetched if home in lendable]
        self._calculate_bytes = ir.calculator(map(bytes_of, self._arrays))
        self._placeless: Collection[Stored] = ()
        self._latest: Layout | None = None

    def without(self, kept: Collection[Stored]) -> "Layouts":
        """The layouts in which some kept outputs have no place, since they lie where inputs do."""
        layouts = copy.copy(self)
        layouts._kept = [stored for stored in self._kept if stored not in kept]
        layouts._placeless, layouts._latest = kept, None
        return layouts

    def fitting(self, sizes: Sequence[int]) -> Layout:
        """A layout with room for a run of `sizes`."""
        needs = self._calculate_bytes(sizes)
        if self._latest:
            rooms = self._latest.room.values()
            if all(map(operator.le, needs, rooms)):
                return self._latest
            # What has grown once will grow again.
            roomy = [room if need <= room else max(need, room + room // 2) for need, room in zip(needs, rooms)]
            if max(roomy) <= self._memory.capacity and self._fits(layout := self._laid_out(roomy), share=2):
                self._latest = layout
                return layout
        layout = self._laid_out(needs)
        if not self._fits(layout):
            with ir.Sizes(sizes):
                largest = max(self._arrays, key=layout.room.__getitem__)
                raise limits.too_much(self._program, largest, self._total(layout), self._memory)
        self._latest = layout
        return layout

    def _laid_out(self, rooms: Sequence[int]) -> Layout:
        room = dict(zip(self._arrays, rooms))
        kept, temporaries = Arenas(self._memory.capacity), Arenas(self._memory.capacity)
        kept_places = {stored: kept.take(room[stored]) for stored in self._kept}
        large = [stored for stored in self._lendable if room[stored] >= LARGE_BYTES]
        if lent := max(large, key=room.__getitem__, default=None):
            kept_places[lent] = len(kept.sizes), 0
            kept.sizes.append(room[lent])
        placed = place_temporaries(self._schedule, temporaries, self._fetched, {*kept_places, *self._placeless}, room)
        places = {stored: (len(kept.sizes) + arena, offset) for stored, (arena, offset) in placed.items()}
        return Layout(room, kept.sizes, temporaries.sizes, places | kept_places, lent)

    def _total(self, layout: Layout) -> int:
        return sum(
            [*self.constants.sizes, *layout.kept, *layout.temporaries, *map(layout.room.__getitem__, self.inputs)]
        )

    def _fits(self, layout: Layout, share: int = 1) -> bool:
        """Whether it takes at most one in `share` of the device's bytes and buffers."""
        blocks = len(self.constants.sizes) + len(layout.kept) + len(layout.temporaries)
        return self._total(layout) * share <= self._memory.total and blocks * share <= BUFFER_COUNT
