"""A compiled program, and the work that each call of it takes."""

import copy
import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import pyopencl as cl

from tensorstream_py import ir
from tensorstream_py._src.runtime.evaluator import Write
from tensorstream_py.evaluator import Timing

from . import forks, limits, programs
from .allocation import Arenas, Place
from .kernel import BUFFER_COUNT, OFFSET_BITS, Kernel, Stored
from .launches import FIRST_BUFFER_ARGUMENT, Launch, Launches
from .layouts import Layout, Layouts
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


@dataclasses.dataclass(slots=True)
class Binding:
    """What depends on where the inputs lie. In training they alternate between two blocks, so this is made twice."""

    table: Block
    addresses: np.ndarray  # the table's, with zeros in place of its numbers
    workspace: list[int]  # sizes
    feeds: list[tuple[int, int, int]]  # the number of an input that is an array, and its place in the workspace
    holders: list[int]  # for each block of residents, the number of an input that lies in it
    numbers: np.ndarray | None = None  # those that the table holds now


class _Output(NamedTuple):
    leaf: ir.Value | None  # the input or constant that it is, if it has no place of its own
    block: int
    offset: int
    dtype: np.dtype[Any]


class _Placed(NamedTuple):
    """What depends on the layout alone."""

    layout: Layout
    fetches: list[_Output]
    keeps: list[_Output]
    lent: _Output | None  # one of the fetches
    bindings: dict[tuple[int | None, ...], Binding]


@dataclasses.dataclass(slots=True, eq=False)
class _Function:
    kernel: cl.Kernel
    first: np.int64 | None = None  # the argument that it was given last
    is_tried: bool = False  # whether `try_idly` has started it


class _Started(NamedTuple):
    function: _Function
    first: np.int64
    global_size: tuple[int]
    local_size: tuple[int]


class Compiled:
    """What the executables of one program share, whatever their sizes: the kernels, the constants and the layouts.

    A kernel's buffers are those of the constants, of the kept outputs, of the workspace, then of the residents.
    """

    def __init__(self, program: ir.Program, schedule: Schedule, memory: Memory) -> None:
        self.program, self.schedule, self.memory = program, schedule, memory
        self.launches = launches = Launches(schedule.waves, schedule.target)
        self.input_numbers = {value: number for number, value in enumerate(program.inputs)}
        homes = list(map(schedule.home, launches.arrays.values()))
        self._arrays = {home: number for number, home in enumerate(dict.fromkeys(homes))}
        self._positions = np.array([list(launches.arrays), [self._arrays[home] for home in homes]], np.intp)
        self.layouts = Layouts(program, schedule, list(self._arrays), memory)
        self.latest: _Placed | None = None
        self.overwritten: Mapping[Stored, ir.Value] = {}  # kept outputs that lie where these inputs do
        varying = {number: x.shape for number, x in enumerate(program.outputs) if any(map(ir.is_formula, x.shape))}
        self._shapes = [
            () if number in varying else tuple(map(int, x.shape)) for number, x in enumerate(program.outputs)
        ]
        self.keeps_vary = any(number >= len(program.fetched) for number in varying)
        self._varying_ranks = [(number, len(shape)) for number, shape in varying.items()]
        self._calculate_shapes = ir.calculator(size for shape in varying.values() for size in shape)
        self._functions: dict[tuple[str, str, bool], _Function] = {}
        self._arguments: list[int] = []  # the serial numbers of the blocks that the kernels were last given
        forks.register(self)
        with limits.using(memory):
            memory.driver.programs.build(launches.sources if schedule.waves else [])
            if not schedule.target.is_cpu:  # to hear at once of a group that is too large
                for kernel in (kernel for wave in schedule.waves for kernel in wave):
                    self.function(launches.sources[0], launches.name(kernel), kernel.group_size)
            self._constant_blocks = self.layouts.constants.blocks()

    def __call__(self, sizes: Sequence[int] = ()) -> "OpenClExecutable":
        return OpenClExecutable(self, sizes)

    def overwriting(self, overwritten: Mapping[Stored, ir.Value]) -> "Compiled":
        """The same kernels and constants, with some of the kept outputs where inputs lie."""
        other = copy.copy(self)
        other.overwritten, other.layouts = overwritten, self.layouts.without(overwritten)
        other.latest, other._functions, other._arguments = None, {}, []
        forks.register(other)
        return other

    def placed(self, sizes: Sequence[int]) -> _Placed:
        layout = self.layouts.fitting(sizes)
        if not self.latest or self.latest.layout is not layout:

            def output(value: ir.Value) -> _Output:
                home = self.schedule.home(value)
                home = self.overwritten.get(home, home)
                assert isinstance(home, ir.Value)
                return _Output(None if home in layout.places else home, *layout.places.get(home, (0, 0)), value.dtype)

            fetches, keeps = [*map(output, self.program.fetched)], [*map(output, self.program.kept)]
            homes = map(self.schedule.home, self.program.fetched)
            lent = next((fetch for fetch, home in zip(fetches, homes) if home is layout.lent), None)
            self.latest = _Placed(layout, fetches, keeps, lent, {})
        return self.latest

    def output_shapes(self, sizes: Sequence[int]) -> list[ir.Shape]:
        shapes, numbers = self._shapes.copy(), iter(self._calculate_shapes(sizes))
        for output, rank in self._varying_ranks:
            shapes[output] = tuple(itertools.islice(numbers, rank))
        return shapes

    def function(self, source: str, name: str, group_size: int, is_inline: bool = False) -> _Function:
        if (source, name, is_inline) not in self._functions:
            driver = self.memory.driver
            program = is_inline and driver.inline_program(source)
            kernel = programs.kernel(program or driver.programs.program(source), name)
            query = cl.kernel_work_group_info.WORK_GROUP_SIZE, driver.device
            if group_size > 1 and group_size > cast(int, kernel.get_work_group_info(*query)):
                raise GroupTooLarge
            self._arguments = []
            self._functions[source, name, is_inline] = _Function(kernel)
        return self._functions[source, name, is_inline]

    def load(
        self, inputs: Sequence[Any], binding: Binding, kept: Sequence[int], lent: _Output | None = None
    ) -> tuple[list[Lease], list[Block]]:
        """Write the feeds and set the kernels' arguments. Gives the kept blocks, then those and the workspace."""
        memory = self.memory
        workspace = memory.workspace(binding.workspace)
        for number, arena, offset in binding.feeds:
            workspace[arena].write(offset, inputs[number])
        leases = [memory.lease(size, is_passing=bool(lent and lent.block == block)) for block, size in enumerate(kept)]
        blocks = [lease.block for lease in leases] + workspace
        arguments = [binding.table, *self._constant_blocks, *blocks]
        arguments += [inputs[number].lease.block for number in binding.holders]
        functions = self._functions.values()
        before, self._arguments = self._arguments, []  # if setting one fails, the next call sets them all
        for slot, block in enumerate(arguments):
            if slot >= len(before) or block.serial != before[slot]:
                index = _argument_index(slot)
                for function in functions:
                    function.kernel.set_arg(index, block.buffer)
        # A driver may look at a buffer that has been released, so the slots that are no longer used are cleared.
        slots_in_use = len(before) if before else 1 + BUFFER_COUNT
        for slot in range(len(arguments), slots_in_use):
            for function in functions:
                function.kernel.set_arg(_argument_index(slot), None)
        self._arguments = [block.serial for block in arguments]
        return leases, blocks

    def try_idly(self, queue: cl.CommandQueue, started: _Started) -> None:
        """Launch a loaded function with nothing to compute, to hear whether the driver can start it."""
        entries, first = self.launches.idle(started.global_size[0])
        table = self.memory.block(entries.nbytes)
        table.write(0, entries)
        self._arguments = []  # so that the next `load` sets them all again
        started.function.kernel.set_arg(_argument_index(0), table.buffer)
        try:
            enqueue(queue, *started._replace(first=np.int64(first))).wait()
        finally:
            queue.finish()
            started.function.kernel.set_arg(_argument_index(0), None)

    def bind(self, inputs: Sequence[Any], placed: _Placed, sizes: Sequence[int]) -> Binding:
        layout, memory = placed.layout, self.memory
        numbers = {value: self.input_numbers[value] for value in self.layouts.inputs}
        residents = {value: inputs[number] for value, number in numbers.items() if isinstance(inputs[number], Resident)}
        workspace = Arenas(memory.capacity, layout.temporaries)
        feeds = {value: workspace.take(layout.room[value]) for value in numbers if value not in residents}
        first_kept = len(self._constant_blocks)
        first_feed = first_kept + len(layout.kept)
        first_resident = first_feed + len(workspace.sizes)
        if not memory.confine(list(residents.values()), BUFFER_COUNT - first_resident):
            total = sum([*layout.kept, *layout.temporaries, *map(layout.room.__getitem__, numbers)])
            with ir.Sizes(sizes):
                raise limits.too_much(self.program, max(numbers, key=layout.room.__getitem__), total, memory)
        holders = {resident.lease: numbers[value] for value, resident in residents.items()}
        slots = {lease: slot for slot, lease in enumerate(holders, first_resident)}

        places: dict[Stored, Place] = {value: (slots[each.lease], each.offset) for value, each in residents.items()}
        for first, group in (0, self.layouts.constants.places), (first_kept, layout.places), (first_feed, feeds):
            places |= {stored: (first + arena, offset) for stored, (arena, offset) in group.items()}
        places |= {new: places[old] for new, old in self.overwritten.items()}
        distinct = [slot << OFFSET_BITS | offset for slot, offset in map(places.__getitem__, self._arrays)]
        addresses = np.zeros(self.launches.length, np.int64)
        addresses[self._positions[0]] = np.array(distinct, np.int64)[self._positions[1]]
        fed = [(numbers[value], *place) for value, place in feeds.items()]
        binding = Binding(memory.block(addresses.nbytes), addresses, workspace.sizes, fed, list(holders.values()))
        if len(placed.bindings) >= BINDINGS_KEPT:
            placed.bindings.clear()
        placed.bindings[_addresses(inputs)] = binding
        return binding


class OpenClExecutable:
    """A compiled program at one set of sizes. Making one only fills a table. With `apart`, kernels share no launch."""

    def __init__(self, compiled: Compiled, sizes: Sequence[int], apart: bool = False) -> None:
        self._compiled, self._sizes, self._memory = compiled, sizes, compiled.memory
        self._placed = compiled.placed(sizes)
        shapes, count = compiled.output_shapes(sizes), len(compiled.program.fetched)
        self._fetched_shapes, self._kept_shapes = shapes[:count], shapes[count:]
        held = compiled.schedule.held if compiled.overwritten else ()
        self._numbers, self._launches, is_brief = compiled.launches.fill(sizes, apart, held)
        with ir.Sizes(sizes):
            self._kept_constants = {value: value.constant for value in compiled.layouts.kept_constants}
        with limits.using(self._memory):
            sources = compiled.launches.sources if self._launches and is_brief and not apart else []
            self._is_inline = bool(sources) and all(map(self._memory.driver.inline_program, sources))
            self._started = [self._prepare(launch) for launch in self._launches if launch.kernels[0] not in held]
            self._held = [self._prepare(launch) for launch in self._launches if launch.kernels[0] in held]
        self._queue = self._memory.inline_queue if self._is_inline else self._memory.queue

    def _prepare(self, launch: Launch) -> _Started:
        function = self._compiled.function(launch.source, launch.function, launch.group_size, self._is_inline)
        return _Started(function, np.int64(launch.first), (launch.groups * launch.group_size,), (launch.group_size,))

    def __call__(self, *inputs: np.ndarray | Resident) -> list[Any]:
        return self._run(inputs)[0]

    def _run(self, inputs: Sequence[Any]) -> tuple[list[Any], list[Lease]]:
        """The results, and the blocks that were leased for them."""
        memory, queue = self._memory, self._queue
        if forks.is_lost:
            raise limits.lost()
        with memory.lock:
            try:
                leases, blocks = self._load(inputs)
                try:
                    events = [enqueue(queue, *started) for started in self._started]
                    kept = self._residents(inputs, leases)  # while the device works
                finally:
                    queue.finish()
                if events:
                    cl.wait_for_events(events)  # only this raises for a kernel that the driver could not start
                return self._arrays(inputs, leases, blocks) + kept, leases
            except (cl.Error, MemoryError) as error:
                raise limits.translated(error) from error

    def begin(self, writes: list[Write], inputs: Sequence[Any]) -> list[Any]:
        """A call, but for the launches that overwrite inputs. Those are added to `writes`."""
        queue, events = self._queue, list[cl.Event]()
        with limits.using(self._memory):
            running = [started.function for started in self._started]
            for started in self._held:
                if not (started.function.is_tried or started.function in running):
                    self._load(inputs)
                    self._compiled.try_idly(queue, started)
                    started.function.is_tried = True
            results, leases = self._run(inputs)
            for function, first, *grid in self._held:
                function.first = None
                launch = itertools.starmap(cl.enqueue_nd_range_kernel, [(queue, function.kernel, *grid)])
                writes += functools.partial(function.kernel.set_arg, 1, first), functools.partial(events.extend, launch)
            writes += queue.finish, functools.partial(cl.wait_for_events, events), self._memory.reserve_workspace()
            # Until then no block that they use may be handed on, though its residents or its array be gone.
            leases += [each.lease for each in [*inputs, *results] if isinstance(each, Resident)]
            writes.append(leases.clear)
        return results

    def _load(self, inputs: Sequence[Any]) -> tuple[list[Lease], list[Block]]:
        if self._placed is not self._compiled.latest and self._compiled.keeps_vary:
            self._placed = self._compiled.placed(self._sizes)  # so that what a loop keeps alternates between two blocks
        placed = self._placed
        binding = placed.bindings.get(_addresses(inputs)) or self._compiled.bind(inputs, placed, self._sizes)
        if binding.numbers is not self._numbers:
            binding.numbers = None  # in case the write is interrupted
            binding.table.write(0, binding.addresses + self._numbers)
            binding.numbers = self._numbers
        leases, blocks = self._compiled.load(inputs, binding, placed.layout.kept, placed.lent)
        for value, array in self._kept_constants.items():
            arena, offset = placed.layout.places[value]
            blocks[arena].write(offset, array)
        return leases, blocks

    def _arrays(self, inputs: Sequence[Any], leases: list[Lease], blocks: list[Block]) -> list[Any]:
        arrays = []
        for fetch, shape in zip(self._placed.fetches, self._fetched_shapes):
            if fetch.leaf:
                arrays.append(self._given(inputs, fetch.leaf, shape))
            elif fetch is self._placed.lent:
                arrays.append(self._memory.lend(leases[fetch.block], shape, fetch.dtype))
            else:
                arrays.append(blocks[fetch.block].read(fetch.offset, shape, fetch.dtype))
        return arrays

    def _residents(self, inputs: Sequence[Any], leases: list[Lease]) -> list[Resident]:
        bases = [lease.block.serial << OFFSET_BITS for lease in leases]
        return [
            self._passed_on(inputs, leaf, shape)
            if leaf
            else Resident(leases[block], bases[block] + offset, shape, dtype)
            for (leaf, block, offset, dtype), shape in zip(self._placed.keeps, self._kept_shapes)
        ]

    def _passed_on(self, inputs: Sequence[Any], value: ir.Value, shape: ir.Shape) -> Resident:
        given = inputs[self._compiled.input_numbers[value]]
        if isinstance(given, Resident):
            return Resident(given.lease, given.address, shape, given.dtype)
        return self._memory.upload(given.reshape(shape))

    def _given(self, inputs: Sequence[Any], value: ir.Value, shape: ir.Shape) -> np.ndarray:
        """A copy of an input or a constant."""
        if value.is_uniform:
            return np.full(shape, value.attr.array)
        given = value.constant if value.is_constant else inputs[self._compiled.input_numbers[value]]
        return (given.read() if isinstance(given, Resident) else np.array(given, order="C")).reshape(shape)

    def profile(self, *inputs: np.ndarray | Resident) -> list[Timing]:
        apart, launches = OpenClExecutable(self._compiled, self._sizes, apart=True), self._compiled.launches
        with limits.using(self._memory):
            driver = self._memory.driver
            queue = cl.CommandQueue(driver.context, driver.device, cl.command_queue_properties.PROFILING_ENABLE)
            _leases, _ = apart._load(inputs)
            try:
                events = [enqueue(queue, *started) for started in apart._started]
            finally:
                queue.finish()
        return [
            Timing(launches.name(kernel), (event.profile.end - event.profile.start) * 1e-9, self._labels(kernel))
            for (kernel,), event in zip((launch.kernels for launch in apart._launches), events)
        ]

    def _labels(self, kernel: Kernel) -> tuple[str, ...]:
        labels = self._compiled.schedule.labels
        return tuple(dict.fromkeys(labels[value] for value in kernel.computes if value in labels))

    def explain(self) -> str:
        schedule, launches = self._compiled.schedule, self._compiled.launches
        running = {kernel for launch in self._launches for kernel in launch.kernels}
        waves = list(filter(None, ([kernel for kernel in wave if kernel in running] for wave in schedule.waves)))
        lines = [f"{len(running)} kernels in {len(waves)} waves and {len(self._launches)} launches"]
        lines += [f"{limits.amount(sum(self._placed.layout.temporaries))} of temporary memory", *schedule.notes]
        for number, wave in enumerate(waves):
            for kernel in wave:
                results = ", ".join(f"{x.dtype}{list(x.shape)}" for x in kernel.writes if isinstance(x, ir.Value))
                ops = [name if name.isprintable() else repr(name) for name in self._labels(kernel)]
                named = f"; for {', '.join(ops[:8])}{' and more' * (len(ops) > 8)}" if ops else ""
                size = f"{kernel.groups} groups of {kernel.group_size}"
                lines.append(f"wave {number}: {launches.name(kernel)}, {size}, writes {results or 'scratch'}{named}")
        return ir.Sizes(self._sizes).fill("\n".join([*lines, "", launches.source] if waves else lines))


def enqueue(
    queue: cl.CommandQueue, function: _Function, first: np.int64, global_size: tuple[int], local_size: tuple[int]
) -> cl.Event:
    if function.first is not first:
        function.first = None  # in case this is interrupted
        function.kernel.set_arg(1, first)
        function.first = first
    return cl.enqueue_nd_range_kernel(queue, function.kernel, global_size, local_size)
