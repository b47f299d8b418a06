"""Lay out a worker's memory. It is global scratch, since a thread's stack may be small."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from ..kernel import ALIGNMENT


class Slot(NamedTuple):
    """Arrays that live equally long form a block, so that a loop over dozens of them needs only a few pointers."""

    block: Hashable
    start: int  # of the block, in bytes
    offset: int  # within the block


class Array(NamedTuple):
    bytes: int
    first: int  # the steps between which it lives
    last: int
    kind: Hashable  # only arrays of one kind share a block


class Memory:
    """Gives each block the lowest free place, which is mostly one that was just read, and so is in the L1 cache."""

    def __init__(self, arrays: Mapping[Hashable, Array]) -> None:
        blocks = defaultdict(list)
        for key, array in arrays.items():
            blocks[array.first, array.last, array.kind].append(key)
        self.slots: dict[Hashable, Slot] = {}
        self.bytes = 0
        taken: list[tuple[int, int, int]] = []  # start, end, last step
        for block in sorted(blocks, key=lambda block: (block[0], -block[1])):
            first, last, _ = block
            taken = sorted(span for span in taken if span[2] >= first)
            size = aligned(sum(arrays[key].bytes for key in blocks[block]))
            start, offset = _lowest_gap(taken, size), 0
            for key in blocks[block]:
                self.slots[key] = Slot(block, start, offset)
                offset += arrays[key].bytes
            taken.append((start, start + size, last))
            self.bytes = max(self.bytes, start + size)

    def offset(self, key: Hashable) -> int:
        return self.slots[key].start + self.slots[key].offset

    def address(self, key: Hashable) -> str:
        return f"tile + {self.offset(key)}"


def aligned(size: int, alignment: int = 2 * ALIGNMENT) -> int:
    """The widest vector, a `long16`, takes two cache lines."""
    return -(-size // alignment) * alignment


def _lowest_gap(taken: Sequence[tuple[int, int, int]], size: int) -> int:
    free = 0
    for start, end, _ in taken:
        if start - free >= size:
            break
        free = end
    return free
