"""Gives each stored array an address in one of a few large buffers."""

import bisect
import collections
from collections.abc import Collection, Iterable, Mapping

from .kernel import ALIGNMENT, Stored
from .schedule import Schedule

Place = tuple[int, int]  # which buffer, and the offset in it


def bytes_of(stored: Stored) -> int:
    return stored.size * stored.dtype.itemsize


class Arenas:
    """Buffers that grow, each to at most `capacity` bytes."""

    def __init__(self, capacity: int, sizes: Iterable[int] = ()) -> None:
        self.capacity, self.sizes = capacity, list(sizes)
        self._gaps: list[tuple[int, int, int]] = []  # buffer, start and end, in order

    def take(self, size: int) -> Place:
        size = _padded(size)
        fitting = [gap for gap in self._gaps if gap[2] - gap[1] >= size]
        if fitting:
            arena, start, end = gap = min(fitting, key=lambda gap: gap[2] - gap[1])
            position = self._gaps.index(gap)
            self._gaps[position : position + 1] = [(arena, start + size, end)] if start + size < end else []
            return arena, start
        if self._gaps and (last := self._gaps[-1])[2] == self.sizes[last[0]] and last[1] + size <= self.capacity:
            self.sizes[last[0]] = self._gaps.pop()[1] + size
            return last[0], last[1]
        arena = next((arena for arena, used in enumerate(self.sizes) if used + size <= self.capacity), len(self.sizes))
        if arena == len(self.sizes):
            self.sizes.append(0)
        self.sizes[arena] += size
        return arena, self.sizes[arena] - size

    def give_back(self, place: Place, size: int) -> None:
        (arena, start), gaps = place, self._gaps
        end, position = start + _padded(size), bisect.bisect(gaps, (*place, 0))
        if position < len(gaps) and gaps[position][:2] == (arena, end):
            end = gaps.pop(position)[2]
        if position and gaps[position - 1][::2] == (arena, start):
            position -= 1
            start = gaps.pop(position)[1]
        gaps.insert(position, (arena, start, end))


def _padded(size: int) -> int:
    """An odd number of cache lines, so that arrays of one size do not all compete for the same sets of the cache."""
    return (-(-size // ALIGNMENT) | 1) * ALIGNMENT


def place_temporaries(
    schedule: Schedule,
    arenas: Arenas,
    fetched: Collection[Stored],
    elsewhere: Collection[Stored],
    room: Mapping[Stored, int],
) -> dict[Stored, Place]:
    """Places for all that kernels write, bar what is `elsewhere`. Only the `fetched` outlast their last wave."""
    born: dict[int, list[Stored]] = collections.defaultdict(list)
    last_wave: dict[Stored, int] = {}
    for number, wave in enumerate(schedule.waves):
        for kernel in wave:
            born[number] += [stored for stored in kernel.writes if stored not in elsewhere]
            last_wave |= dict.fromkeys(map(schedule.home, [*kernel.reads, *kernel.writes]), number)
    places: dict[Stored, Place] = {}
    dying: dict[int, list[Stored]] = collections.defaultdict(list)
    for number in range(len(schedule.waves)):
        for stored in sorted(born[number], key=room.__getitem__, reverse=True):
            if stored not in places:
                places[stored] = arenas.take(room[stored])
                dying[last_wave[stored]] += [] if stored in fetched else [stored]
        for stored in dying.pop(number, []):
            arenas.give_back(places[stored], room[stored])
    return places
