"""A compiled program, and the work that each call of it takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import pyopencl as cl

from tensorstream_py import ir
from tensorstream_py.evaluator import Timing

from . import forks, limits, programs
from .allocation import Arenas, Place, bytes_of, place_temporaries
from .kernel import BUFFER_COUNT, OFFSET_BITS, Kernel, Stored
from .launches import FIRST_BUFFER_ARGUMENT, Launch, Launches
from .memory import Block, Lease, Memory, Resident
from .schedule import Schedule

BINDINGS_KEPT = 8


def _argument_index(slot: int) -> int:
    """Which of a kernel's arguments takes a block. Slot 0 holds the table, and the others hold the buffers."""
    return 0 if slot == 0 else FIRST_BUFFER_ARGUMENT + slot - 1


def _addresses(inputs: Sequence[Any]) -> tuple[Any, ...]:
    """Where each resident lies, and None for each array."""
    return tuple([getattr(each, "address", None) for each in inputs])


class GroupTooLarge(Exception):
    """A kernel needs so many registers that the device cannot run as many work-items together as it otherwise does."""


class _Binding(NamedTuple):
    """What depends on where the inputs lie. In training they alternate between two blocks, so this is made twice."""

    table: Block
    workspace: list[int]  # sizes
    feeds: list[tuple[int, int, int]]  # the number of an input that is an array, and its place in the workspace
    holders: list[int]  # for each block of residents, the number of an input that lies in it


class _Output(NamedTuple):
    leaf: ir.Value | None  # the input or constant that it is, if it has no place of its own
    block: int
    offset: int
    shape: ir.Shape
    dtype: np.dtype[Any]


class _Started(NamedTuple):
    kernel: cl.Kernel
    global_size: tuple[int]
    local_size: tuple[int]


class OpenClExecutable:
    """A kernel's buffers are those of the constants, of the kept outputs, of the workspace, then of the residents."""

    def __init__(self, program: ir.Program, schedule: Schedule, memory: Memory) -> None:
        self._program, self._schedule, self._memory = program, schedule, memory
        self._launches = Launches(schedule.waves, schedule.idle, schedule.target)
        self._input_numbers = {value: number for number, value in enumerate(program.inputs)}
        self._entries = [entry if isinstance(entry, int) else schedule.home(entry) for entry in self._launches.table]
        self._bindings: dict[tuple[int | None, ...], _Binding] = {}
        self._arguments: list[int] = []  # the serial numbers of the blocks that the kernels were last given
        self._allocate()
        forks.register(self)
        with limits.using(memory):
            sources = self._launches.sources if schedule.waves else []
            memory.driver.programs.build(sources)
            is_inline = bool(sources) and self._launches.is_brief and all(map(memory.driver.inline_program, sources))
            self._queue = memory.inline_queue if is_inline else memory.queue
            self._started = [self._prepare(launch, is_inline) for launch in self._launches.together]
            self._constant_blocks = [memory.block(size) for size in self._constants.sizes]
            for value, (arena, offset) in self._constant_places.items():
                self._constant_blocks[arena].write(offset, value.constant)

    def _allocate(self) -> None:
        program, memory, home = self._program, self._memory, self._schedule.home
        used = dict.fromkeys(entry for entry in self._entries if not isinstance(entry, int))
        written = {stored for wave in self._schedule.waves for kernel in wave for stored in kernel.writes}
        for stored in [*used, *program.outputs]:
            limits.check_stored(program, stored, memory)
        self._constants, self._kept, self._temporaries = (Arenas(memory.capacity) for _ in range(3))
        given = [stored for stored in used if stored not in written and isinstance(stored, ir.Value)]
        self._read_inputs = [value for value in given if not value.is_constant]
        self._constant_places = {value: self._constants.take(bytes_of(value)) for value in given if value.is_constant}
        kept = dict.fromkeys(home(value) for value in program.kept if home(value) not in self._input_numbers)
        self._kept_places = {stored: self._kept.take(bytes_of(stored)) for stored in kept}
        fetched = set(map(home, program.fetched))
        self._places = place_temporaries(self._schedule, self._temporaries, fetched, self._kept_places)

        sizes = [*self._constants.sizes, *self._kept.sizes, *self._temporaries.sizes]
        total = sum(sizes) + sum(map(bytes_of, self._read_inputs))
        if total > memory.total or len(sizes) > BUFFER_COUNT:
            raise limits.too_much(program, max([*used, *kept], key=bytes_of), total, memory)

        # An output is an input, a constant, or in a block: one of the kept ones, or after those of the workspace.
        self._kept_constants = [
            (*place, stored.constant)
            for stored, place in self._kept_places.items()
            if isinstance(stored, ir.Value) and stored not in written
        ]
        places = {stored: (len(self._kept.sizes) + arena, offset) for stored, (arena, offset) in self._places.items()}
        self._places = places | self._kept_places
        self._fetches, self._keeps = list(map(self._output, program.fetched)), list(map(self._output, program.kept))

    def _output(self, value: ir.Value) -> _Output:
        home = self._schedule.home(value)
        assert isinstance(home, ir.Value)
        block, offset = self._places.get(home, (0, 0))
        return _Output(None if home in self._places else home, block, offset, tuple(map(int, value.shape)), value.dtype)

    def _prepare(self, launch: Launch, is_inline: bool = False) -> _Started:
        driver = self._memory.driver
        program = is_inline and driver.inline_program(launch.source)
        kernel = programs.kernel(program or driver.programs.program(launch.source), launch.function)
        query = cl.kernel_work_group_info.WORK_GROUP_SIZE, driver.device
        if launch.group_size > 1 and launch.group_size > cast(int, kernel.get_work_group_info(*query)):
            raise GroupTooLarge
        kernel.set_arg(1, np.int64(launch.first))
        for slot in range(BUFFER_COUNT):
            kernel.set_arg(FIRST_BUFFER_ARGUMENT + slot, None)
        return _Started(kernel, (launch.groups * launch.group_size,), (launch.group_size,))

    def __call__(self, *inputs: np.ndarray | Resident) -> list[Any]:
        queue = self._queue
        if forks.is_lost:
            raise limits.lost()
        with self._memory.lock:
            try:
                leases, blocks = self._load(inputs, self._started)
                try:
                    for started in self._started:
                        cl.enqueue_nd_range_kernel(queue, *started)
                    kept = self._residents(inputs, leases)  # while the device works
                finally:
                    queue.finish()
                return [
                    self._given(inputs, leaf).reshape(shape) if leaf else blocks[block].read(offset, shape, dtype)
                    for leaf, block, offset, shape, dtype in self._fetches
                ] + kept
            except (cl.Error, MemoryError) as error:
                raise limits.translated(error) from error

    def _load(self, inputs: Sequence[Any], started: list[_Started]) -> tuple[list[Lease], list[Block]]:
        """Write the feeds and set the kernels' arguments. Gives the kept blocks, then those and the workspace."""
        memory = self._memory
        binding = self._bindings.get(_addresses(inputs)) or self._bind(inputs)
        workspace = memory.workspace(binding.workspace)
        for number, arena, offset in binding.feeds:
            workspace[arena].write(offset, inputs[number])
        leases = list(map(memory.lease, self._kept.sizes))
        for arena, offset, array in self._kept_constants:
            leases[arena].block.write(offset, array)
        blocks = [lease.block for lease in leases] + workspace
        arguments = [binding.table, *self._constant_blocks, *blocks]
        arguments += [inputs[number].lease.block for number in binding.holders]
        before, self._arguments = self._arguments, []  # if setting one fails, the next call sets them all
        for slot, block in enumerate(arguments):
            if slot >= len(before) or block.serial != before[slot]:
                index = _argument_index(slot)
                for kernel, _, _ in started:
                    kernel.set_arg(index, block.buffer)
        # A driver may look at a buffer that has been released, so the slots that are no longer used are cleared.
        slots_in_use = len(before) if before else 1 + BUFFER_COUNT
        for slot in range(len(arguments), slots_in_use):
            for kernel, _, _ in started:
                kernel.set_arg(_argument_index(slot), None)
        self._arguments = [block.serial for block in arguments]
        return leases, blocks

    def _bind(self, inputs: Sequence[Any]) -> _Binding:
        numbers = {value: self._input_numbers[value] for value in self._read_inputs}
        residents = {value: inputs[number] for value, number in numbers.items() if isinstance(inputs[number], Resident)}
        workspace = Arenas(self._memory.capacity, self._temporaries.sizes)
        feeds = {value: workspace.take(bytes_of(value)) for value in numbers if value not in residents}
        first_kept = len(self._constant_blocks)
        first_feed = first_kept + len(self._kept.sizes)
        first_resident = first_feed + len(workspace.sizes)
        if not self._memory.confine(list(residents.values()), BUFFER_COUNT - first_resident):
            total = sum([*self._kept.sizes, *self._temporaries.sizes, *map(bytes_of, numbers)])
            raise limits.too_much(self._program, max(numbers, key=bytes_of), total, self._memory)
        holders = {resident.lease: numbers[value] for value, resident in residents.items()}
        slots = {lease: slot for slot, lease in enumerate(holders, first_resident)}

        places: dict[Stored, Place] = {value: (slots[each.lease], each.offset) for value, each in residents.items()}
        for first, group in (0, self._constant_places), (first_kept, self._places), (first_feed, feeds):
            places |= {stored: (first + arena, offset) for stored, (arena, offset) in group.items()}
        addresses = {stored: slot << OFFSET_BITS | offset for stored, (slot, offset) in places.items()}
        table = np.array([entry if isinstance(entry, int) else addresses[entry] for entry in self._entries], np.int64)
        fed = [(numbers[value], *place) for value, place in feeds.items()]
        binding = _Binding(self._memory.block(table.nbytes), workspace.sizes, fed, list(holders.values()))
        binding.table.write(0, table)
        if len(self._bindings) >= BINDINGS_KEPT:
            self._bindings.clear()
        self._bindings[_addresses(inputs)] = binding
        return binding

    def _residents(self, inputs: Sequence[Any], leases: list[Lease]) -> list[Resident]:
        bases = [lease.block.serial << OFFSET_BITS for lease in leases]
        return [
            self._passed_on(inputs, leaf, shape)
            if leaf
            else Resident(leases[block], bases[block] + offset, shape, dtype)
            for leaf, block, offset, shape, dtype in self._keeps
        ]

    def _passed_on(self, inputs: Sequence[Any], value: ir.Value, shape: ir.Shape) -> Resident:
        given = inputs[self._input_numbers[value]]
        if isinstance(given, Resident):
            return Resident(given.lease, given.address, shape, given.dtype)
        return self._memory.upload(given.reshape(shape))

    def _given(self, inputs: Sequence[Any], value: ir.Value) -> np.ndarray:
        """A copy of an input or a constant."""
        given = value.constant if value.is_constant else inputs[self._input_numbers[value]]
        return given.read() if isinstance(given, Resident) else np.array(given, order="C")

    def profile(self, *inputs: np.ndarray | Resident) -> list[Timing]:
        launches = self._launches
        with limits.using(self._memory):
            driver = self._memory.driver
            queue = cl.CommandQueue(driver.context, driver.device, cl.command_queue_properties.PROFILING_ENABLE)
            started, self._arguments = [self._prepare(launch) for launch in launches.apart], []
            _leases, _ = self._load(inputs, started)
            self._arguments = []
            try:
                events = [cl.enqueue_nd_range_kernel(queue, *each) for each in started]
            finally:
                queue.finish()
        return [
            Timing(launches.name(kernel), (event.profile.end - event.profile.start) * 1e-9, self._labels(kernel))
            for (kernel,), event in zip((launch.kernels for launch in launches.apart), events)
        ]

    def _labels(self, kernel: Kernel) -> tuple[str, ...]:
        labels = self._schedule.labels
        return tuple(dict.fromkeys(labels[value] for value in kernel.computes if value in labels))

    def explain(self) -> str:
        waves, launches = self._schedule.waves, self._launches
        lines = [f"{sum(map(len, waves))} kernels in {len(waves)} waves and {len(launches.together)} launches"]
        lines += [f"{limits.amount(sum(self._temporaries.sizes))} of temporary memory", *self._schedule.notes]
        for number, wave in enumerate(waves):
            for kernel in wave:
                results = ", ".join(f"{x.dtype}{list(x.shape)}" for x in kernel.writes if isinstance(x, ir.Value))
                ops = [name if name.isprintable() else repr(name) for name in self._labels(kernel)]
                named = f"; for {', '.join(ops[:8])}{' and more' * (len(ops) > 8)}" if ops else ""
                size = f"{kernel.groups} groups of {kernel.group_size}"
                lines.append(f"wave {number}: {launches.name(kernel)}, {size}, writes {results or 'scratch'}{named}")
        return "\n".join([*lines, "", launches.source] if waves else lines)
