"""Gives scratch buffers their places, reusing memory as soon as nothing will read it again."""

import contextvars
import os
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tensorstream_py.ir import always_equal, is_formula

from .listing import Listing, Statement
from .views import Buffer, View

ARENA_BYTES = 128 << 20
_ALIGNMENT = 64
_UFUNC_BUFFER = 256  # elements; NumPy copies shorter runs than this to a buffer, which for long ones only wastes time


class Workspace:
    """What one run has to itself, and the next takes over: an arena of scratch memory, and settings for NumPy.

    The arena never moves, so views of it are made once. The system backs only the pages that are touched.
    """

    def __init__(self) -> None:
        memory = np.empty(ARENA_BYTES + _ALIGNMENT, np.uint8)
        self.arena = memory[-memory.ctypes.data % _ALIGNMENT :]
        self.context = contextvars.Context()
        self.context.run(np.seterr, all="ignore")
        self.context.run(np.setbufsize, _UFUNC_BUFFER)


def physical_memory() -> int:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError):  # Windows, where an allocation fails at once
        return 1 << 47


class MemoryPlan:
    """Each scratch buffer has an address in the arena, or else is allocated by the run, as the results are."""

    def __init__(self, listing: Listing, results: Sequence[object]) -> None:
        self.addresses: dict[Buffer, int] = {}
        self.owners: dict[Buffer, Buffer] = {}  # of the others: whose allocation each lies in
        self.allocations: defaultdict[int, list[Buffer]] = defaultdict(list)  # before each statement
        self.releases: defaultdict[int, list[Buffer]] = defaultdict(list)  # after each statement
        self.arena_bytes = 0
        self._vacant: defaultdict[int, list[int]] = defaultdict(list)  # by size; the last is likeliest in cache

        first, last = _lifetimes(listing, results)
        self._sizes = {buffer: _size_class(listing.room_for(buffer)) for buffer in first}
        self.buffers = list(first)
        births, deaths = defaultdict(list), defaultdict(list)
        for buffer in first:
            births[first[buffer]].append(buffer)
            deaths[last[buffer]].append(buffer)
        # A step is three to a statement, so that a loop's own buffers begin before its first and end after its last.
        for step in sorted({*births, *deaths}):
            index, phase = divmod(step, 3)
            for buffer in births[step]:
                donor = phase == 1 and _donor(listing.statements[index], buffer, deaths[step])
                if donor:
                    deaths[step].remove(donor)
                    self._inherit(buffer, donor)
                else:
                    self._place(buffer, step)
            for buffer in deaths[step]:
                self._release(buffer, step)

    def _place(self, buffer: Buffer, step: int) -> None:
        size = self._sizes[buffer]
        if not buffer.returned and self._vacant[size]:
            self.addresses[buffer] = self._vacant[size].pop()
        elif not buffer.returned and self.arena_bytes + size <= ARENA_BYTES:
            self.addresses[buffer] = self.arena_bytes
            self.arena_bytes += size
        else:
            self.owners[buffer] = buffer
            self.allocations[step].append(buffer)

    def _inherit(self, buffer: Buffer, donor: Buffer) -> None:
        if donor in self.addresses:
            self.addresses[buffer] = self.addresses[donor]
        else:
            self.owners[buffer] = self.owners[donor]

    def _release(self, buffer: Buffer, step: int) -> None:
        if buffer in self.addresses:
            self._vacant[self._sizes[buffer]].append(self.addresses[buffer])
        elif not buffer.returned:
            self.releases[step].append(self.owners[buffer])


def before(index: int) -> int:
    """The step outside the loop that starts with statement `index`."""
    return 3 * index


def at(index: int) -> int:
    return 3 * index + 1


def after(index: int) -> int:
    """The step outside the loop that ends with statement `index`."""
    return 3 * index + 2


def _lifetimes(listing: Listing, results: Sequence[object]) -> tuple[dict[Buffer, int], dict[Buffer, int]]:
    """The first and last step of each buffer. One that a loop shares with its outside lasts through all its turns."""
    first: dict[Buffer, int] = {}
    last: dict[Buffer, int] = {}
    for index, operands in enumerate([*(statement.operands for statement in listing.statements), results]):
        for operand in operands:
            if isinstance(operand, View) and (buffer := operand.buffer).contents is None and not buffer.is_input:
                first.setdefault(buffer, index)
                last[buffer] = index
    loop_of = {index: loop.statements for loop in listing.loops for index in loop.statements}
    for buffer, start in first.items():
        end = last[buffer]
        opening, closing = loop_of.get(start), loop_of.get(end)
        first[buffer] = before(opening[0]) if opening and opening != closing else at(start)
        last[buffer] = after(closing[-1]) if closing and opening != closing else at(end)
    return first, last


def _donor(statement: Statement, buffer: Buffer, dying: list[Buffer]) -> Buffer | None:
    """A buffer that `statement` reads for the last time, and can overwrite as it goes."""
    if not statement.elementwise or buffer.returned:
        return None
    *operands, out = statement.operands
    for donor in dying:
        if donor is not buffer and always_equal(donor.nbytes, buffer.nbytes) and not donor.returned:
            readers = [operand for operand in operands if isinstance(operand, View) and operand.buffer is donor]
            if all(out.buffer is buffer and reader.lies_like(out) for reader in readers):
                return donor
    return None


def _size_class(nbytes: int) -> int:
    """Round up to three significant bits, so that buffers of about one size share their places."""
    unit = _ALIGNMENT if is_formula(nbytes) else max(_ALIGNMENT, 1 << max(0, nbytes.bit_length() - 3))
    return nbytes + -nbytes % unit
