"""Where the constants of a program lie. The largest have blocks of their own, which all programs share."""

from collections.abc import Sequence

from tensorstream_py import ir
from tensorstream_py._src.base import margins

from .allocation import Arenas, bytes_of
from .memory import Block, Memory

MOST_SHARED = 3  # each takes one of a kernel's few buffers


class Constants:
    """`places` has the block and the offset of each value, and `sizes` the bytes of each block."""

    def __init__(self, values: Sequence[ir.Value], memory: Memory) -> None:
        self._memory = memory
        large = [value for value in values if value.attr.array.nbytes >= margins.LEAST_BYTES]
        self._shared = sorted(large, key=bytes_of, reverse=True)[:MOST_SHARED]
        self._arenas = Arenas(memory.capacity)
        self._own = {value: self._arenas.take(int(bytes_of(value))) for value in values if value not in self._shared}
        self.places = self._own | {x: (number, 0) for number, x in enumerate(self._shared, len(self._arenas.sizes))}
        self.sizes = [*self._arenas.sizes, *map(bytes_of, self._shared)]

    def blocks(self) -> list[Block]:
        blocks = list(map(self._memory.block, self._arenas.sizes))
        for value, (arena, offset) in self._own.items():
            blocks[arena].write(offset, value.constant)
        return [*blocks, *map(self._memory.constant, self._shared)]
