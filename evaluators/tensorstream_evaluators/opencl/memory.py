"""The memory of one session on its device. Every use of it is over before the lock is released."""

import collections
import contextlib
import functools
import itertools
import math
import mmap
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from tensorstream_py import ir
from tensorstream_py._src.base import margins
from tensorstream_py._src.base.weak import WeakValues

from . import forks
from .allocation import Arenas
from .driver import Driver, aligned_bytes
from .kernel import OFFSET_BITS

SLACK = margins.MARGIN  # bytes after every buffer, for a vector that starts at the last element
SPARE_BLOCKS = 8
LARGE_BYTES = 4 << 20
RETURNING_LOANS = 2  # the latest; the blocks of older ones go to the system, or a list of results would never be freed
SETTLED_BLOCKS = 3  # a variable and Adam's two slots may each stay in their own

_serials = itertools.count(1)


def _own_pages(size: int) -> np.ndarray:
    """Host memory that goes back to the system when it is dropped, where `malloc` would keep up to 32 MiB at a time."""
    try:
        pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(str(error)) from error
    if size >= LARGE_BYTES:  # as NumPy does for its arrays, on systems that have such pages
        with contextlib.suppress(AttributeError, OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, np.uint8)


class Block:
    """A buffer. If the device shares the host's memory, NumPy reads and writes it in place."""

    __slots__ = ("__weakref__", "buffer", "host", "queue", "serial", "size")

    def __init__(self, queue: cl.CommandQueue, size: int, is_shared: bool, host: np.ndarray | None = None) -> None:
        self.queue, self.size, self.serial = queue, size, next(_serials)
        self.host = aligned_bytes(size + SLACK) if is_shared and host is None else host
        flags = cl.mem_flags.READ_WRITE | (cl.mem_flags.USE_HOST_PTR if is_shared else 0)
        self.buffer = cl.Buffer(queue.context, flags, size + SLACK, self.host)
        forks.register(self)

    def write(self, offset: int, array: np.ndarray) -> None:
        if self.host is not None:
            np.ndarray(array.shape, array.dtype, self.host, offset)[...] = array
        elif array.size:
            cl.enqueue_copy(self.queue, self.buffer, np.ascontiguousarray(array), dst_offset=offset)

    def read(self, offset: int, shape: Sequence[int], dtype: np.dtype[Any]) -> np.ndarray:
        if self.host is not None:
            return np.ndarray(shape, dtype, self.host, offset).copy()
        array = np.empty(shape, dtype)
        if array.size:
            cl.enqueue_copy(self.queue, array.reshape(-1), self.buffer, src_offset=offset)
        return array


class Lease:
    """Holds a block for the residents in it. When the last of them is gone, `Memory` hands the block on."""

    __slots__ = ("__weakref__", "block", "is_settled")

    def __init__(self, block: Block) -> None:
        self.block = block
        self.is_settled = False  # whether steps update it in place, so that it is here to stay


class _Loan:
    """The base of an array that lies in a leased block."""

    def __init__(self, lease: Lease, array: np.ndarray) -> None:
        self._lease, self.__array_interface__ = lease, array.__array_interface__


class Resident:
    """An array on the device. Only a commit changes its elements, and `Memory` may move them."""

    __slots__ = ("address", "dtype", "lease", "shape")

    def __init__(self, lease: Lease, address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.lease, self.shape, self.dtype = lease, shape, dtype
        self.address = address  # the block's serial number, above the offset

    @property
    def offset(self) -> int:
        return self.address & ((1 << OFFSET_BITS) - 1)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def read(self) -> np.ndarray:
        return self.lease.block.read(self.offset, self.shape, self.dtype)


class Memory:
    def __init__(self, driver: Driver, is_shared: bool) -> None:
        self.driver, self.lock = driver, threading.RLock()
        self.queue = cl.CommandQueue(driver.context, driver.device)
        self.inline_queue = cl.CommandQueue(driver.context, driver.inline) if driver.inline else self.queue
        self.capacity = driver.device.max_mem_alloc_size - 2 * SLACK  # of one block
        self.total = driver.device.global_mem_size
        self.is_shared = is_shared
        self._workspace: list[Block] = []
        self._leased: dict[weakref.ref[Lease], Block] = {}
        self._ended: collections.deque[weakref.ref[Lease]] = collections.deque()
        self._loans: collections.deque[weakref.ref[Lease]] = collections.deque()
        self._spare: list[Block] = []
        self._large_sizes: collections.Counter[int] = collections.Counter()  # how often each had no spare block
        self._constants: WeakValues[Block] = WeakValues()
        forks.register(self)

    def block(self, size: int) -> Block:
        return Block(self.queue, size, self.is_shared)

    def constant(self, value: ir.Value) -> Block:
        """A block for `value` alone, which all programs share. If it can be, it is the graph's own array."""
        block = self._constants.get(value.attr)
        if block is None:
            array = value.attr.array
            host = margins.bytes_with_margin(array) if self.is_shared else None
            block = Block(self.queue, array.nbytes, self.is_shared, host)
            if host is None:
                block.write(0, array)
            self._constants.put(value.attr, block)
        return block

    def _passing_block(self, size: int) -> Block:
        """A block for an array that may soon be gone from it, as a result or a variable's first value is."""
        host = _own_pages(size + SLACK) if self.is_shared and size >= margins.LEAST_BYTES else None
        return Block(self.queue, size, self.is_shared, host)

    def lease(self, size: int, is_passing: bool = False) -> Lease:
        lease = Lease(self._spare_block(size) or (self._passing_block(size) if is_passing else self.block(size)))
        # The callback is no Python code, as a `__del__` would be, so no Ctrl-C can be raised and lost in it.
        self._leased[weakref.ref(lease, self._ended.append)] = lease.block
        return lease

    def lend(self, lease: Lease, shape: Sequence[int], dtype: np.dtype[Any]) -> np.ndarray:
        """The array at the start of a shared block. One that fills at least half of it is no copy, and holds it."""
        array = np.ndarray(shape, dtype, lease.block.host)
        if 2 * array.nbytes < lease.block.size:
            return array.copy()
        self._loans.append(weakref.ref(lease))
        if len(self._loans) > RETURNING_LOANS and (oldest := self._loans.popleft()()):
            del self._leased[weakref.ref(oldest)]
        return np.asarray(_Loan(lease, array))

    def _spare_block(self, size: int) -> Block | None:
        spare = self._spare_blocks()
        for position in range(len(spare) - 1, -1, -1):
            if spare[position].size == size:
                return spare.pop(position)
        if size >= LARGE_BYTES:  # a size that was wanted only once, as by an initializer, is not worth its memory
            self._large_sizes[size] += 1
            spare[:] = [block for block in spare if self._large_sizes[block.size] != 1]
        del spare[:-SPARE_BLOCKS]
        return None

    def _spare_blocks(self) -> list[Block]:
        while self._ended:
            self._spare.append(self._leased.pop(self._ended.popleft()))
        return self._spare

    def workspace(self, sizes: Sequence[int]) -> list[Block]:
        """Blocks for one run. All programs share them, so many plans cost no more than the largest."""
        blocks = self._workspace
        for number, size in enumerate(sizes):
            if number == len(blocks) or blocks[number].size < size:
                self.drop_spares()
                blocks[number : number + 1] = [self.block(size)]
        return blocks[: len(sizes)]

    def reserve_workspace(self) -> Callable[[], object]:
        """Keep what is in the workspace from other runs. Gives a call, without Python code, that puts it back."""
        blocks = self._workspace.copy()
        self._workspace.clear()
        return functools.partial(self._workspace.__setitem__, slice(None), blocks)

    def drop_spares(self) -> None:
        self._spare_blocks().clear()

    def upload(self, array: np.ndarray) -> Resident:
        lease = self.lease(array.nbytes, is_passing=True)
        lease.block.write(0, array)
        return Resident(lease, lease.block.serial << OFFSET_BITS, array.shape, array.dtype)

    def confine(self, residents: Sequence[Resident], limit: int) -> bool:
        """See to it that `residents` lie in at most `limit` blocks, if need be by moving those in the smallest."""
        leases = list({resident.lease: None for resident in residents})
        leases.sort(key=lambda lease: (not lease.is_settled, -lease.block.size))
        if len(leases) > limit > 0:
            del leases[limit // 2 :]
            self._pack([resident for resident in residents if resident.lease not in leases])
        return len({resident.lease for resident in residents}) <= limit

    def settle(self, residents: Sequence[Resident]) -> None:
        """Bring together what will be updated in place, or it would use up a kernel's buffers in every step."""
        leases = {resident.lease for resident in residents}
        if all(lease.is_settled for lease in leases):
            return
        if len(leases) > SETTLED_BLOCKS:
            del leases  # so that each block goes as soon as it is empty
            self._pack(residents)
        for resident in residents:
            resident.lease.is_settled = True

    def _pack(self, residents: Sequence[Resident]) -> None:
        arenas = Arenas(self.capacity)
        places = [arenas.take(resident.nbytes) for resident in residents]
        lease_of = functools.cache(lambda arena: self.lease(arenas.sizes[arena]))
        for resident, (arena, offset) in zip(residents, places):
            self._move(resident, lease_of(arena), offset)
            if resident.nbytes >= margins.LEAST_BYTES:  # so that not all of them exist twice at once
                self.drop_spares()

    def _move(self, resident: Resident, lease: Lease, offset: int) -> None:
        ends = lease.block.buffer, resident.lease.block.buffer
        try:
            cl.enqueue_copy(
                self.queue, *ends, byte_count=resident.nbytes, src_offset=resident.offset, dst_offset=offset
            )
        finally:
            self.queue.finish()
        resident.lease, resident.address = lease, lease.block.serial << OFFSET_BITS | offset
