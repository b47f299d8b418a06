"""Whole loops. The body is compiled like any program, and only the table differs from one iteration to the next.

A stretch of iterations has one copy of the table for each, in which rows and stacks have moved on and the carried
values lie where the iteration before wrote them. Nothing is copied, and on a CPU many iterations share one launch.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from tensorstream_py import ir
from tensorstream_py.evaluator import Timing

from . import limits
from .allocation import Arenas, bytes_of
from .executable import Binding, Compiled, OpenClExecutable, enqueue
from .kernel import BUFFER_COUNT, OFFSET_BITS, Stored
from .launches import LAUNCH_CYCLES, Launch
from .memory import Block, Resident

TABLE_ENTRIES = 1 << 17  # of a stretch, unless one iteration has more
STRETCH_CYCLES = 200_000_000  # Ctrl-C is heard between two stretches
_TASK_ENTRIES = 5


def with_own_outputs(body: ir.Program) -> ir.Program:
    """`body` with a copy of each output that it only passes on, so that a kernel writes every one."""

    def written(output: ir.Value) -> ir.Value:
        source = output.args[0] if output.primitive is ir.Primitive.RESHAPE else output
        return output if source.args else ir.Value(ir.Primitive.MAP, (output,), "cast", output.dtype, output.shape)

    return dataclasses.replace(body, kept=tuple(map(written, body.kept)))


class CompiledLoop:
    """What the executables of one loop share, whatever their sizes."""

    def __init__(self, loop: ir.LoopProgram, body: Compiled) -> None:
        self.loop, self.body = loop, body
        home = body.schedule.home
        self.outputs = list(map(home, body.program.kept))
        homes = list(map(home, body.launches.arrays.values()))
        self.arrays = {stored: number for number, stored in enumerate(dict.fromkeys([*homes, *self.outputs]))}
        self.positions, self.holders = np.array([list(body.launches.arrays), [*map(self.arrays.get, homes)]], np.intp)

    @property
    def writes_its_outputs(self) -> bool:
        """False if the schedule has found one of them to be an input or a constant after all."""
        kernels = (kernel for wave in self.body.schedule.waves for kernel in wave)
        return {stored for kernel in kernels for stored in kernel.writes}.issuperset(self.outputs)

    def __call__(self, sizes: Sequence[int] = ()) -> "LoopExecutable":
        return LoopExecutable(self, sizes)


class _Stretch(NamedTuple):
    """The table for up to `length` iterations, without its addresses, and the launches that go with it."""

    length: int
    table: np.ndarray
    block: Block
    launches: list[tuple[int, Launch]]  # each with its first iteration


class _Moves(NamedTuple):
    """In iteration t an array is at `base + t * stride + t % 2 * swing`, except that it is at `first` in the first."""

    base: np.ndarray
    stride: np.ndarray
    swing: np.ndarray
    first: np.ndarray

    def addresses(self, start: int, end: int) -> np.ndarray:
        times = np.arange(start, end, dtype=np.int64)[:, None]
        addresses = self.base + times * self.stride + times % 2 * self.swing
        if start == 0:
            addresses[0] = self.first
        return addresses


class LoopExecutable:
    """A compiled loop at one set of sizes. Its blocks are the constants, its own results, the workspace, its inputs."""

    def __init__(self, compiled: CompiledLoop, sizes: Sequence[int]) -> None:
        self._compiled, self._body, self._sizes = compiled, compiled.body, sizes
        body, known = compiled.body, ir.Sizes(sizes)
        self._memory, self._layout = body.memory, body.placed(sizes).layout
        self._shapes = body.output_shapes(sizes)
        self._bytes = {stored: int(known.value(bytes_of(stored))) for stored in compiled.arrays}
        self._numbers, self._launches, is_brief = body.launches.fill(sizes)
        kernels = [kernel for launch in self._launches for kernel in launch.kernels]
        cycles = sum(known.value(each.cycles) or LAUNCH_CYCLES * (known.value(each.groups) > 1) for each in kernels)
        cycles = max(cycles, 1000)
        self._longest = max(1, min(TABLE_ENTRIES // len(self._numbers), STRETCH_CYCLES // cycles))
        shares_launches = body.schedule.target.is_cpu and len(self._launches) == 1
        self._per_launch = max(1, LAUNCH_CYCLES // cycles) if shares_launches else 1
        self._stretch: _Stretch | None = None
        with limits.using(self._memory):
            self._is_inline = is_brief and all(map(self._memory.driver.inline_program, body.launches.sources))
            self._functions = {
                launch[:2]: body.function(launch.source, launch.function, launch.group_size, self._is_inline)
                for launch in self._launches
            }

    def __call__(self, *inputs: np.ndarray | Resident) -> list[Resident]:
        loop, memory = self._compiled.loop, self._memory
        count = inputs[loop.carried].shape[0]
        with limits.using(memory):
            residents = [each if isinstance(each, Resident) else memory.upload(each) for each in inputs]
            stretch, (own, places) = self._stretch_for(count), self._own_places(count)
            first_own = len(self._body.layouts.constants.sizes)
            moves, holders = self._moves(residents, count, own, places, first_own)
            binding = Binding(stretch.block, stretch.table, self._layout.temporaries, [], holders)
            leases, _ = self._body.load(residents, binding, own.sizes)
            for start in range(0, count, stretch.length):
                self._run(stretch, moves.addresses(start, min(count, start + stretch.length)))

        def resident(address: int, shape: ir.Shape, output: ir.Value) -> Resident:
            lease, offset = leases[(address >> OFFSET_BITS) - first_own], address & ((1 << OFFSET_BITS) - 1)
            return Resident(lease, lease.block.serial << OFFSET_BITS | offset, shape, output.dtype)

        numbers = [self._compiled.arrays[home] for home in self._compiled.outputs]
        last, first = (moves.addresses(time, time + 1)[0, numbers].tolist() for time in (count - 1, 0))
        addresses = last[: loop.carried] + (last if loop.reverse else first)[loop.carried :]
        shapes = [*self._shapes[: loop.carried], *((count, *shape) for shape in self._shapes[loop.carried :])]
        return list(map(resident, addresses, shapes, loop.body.kept))

    def _run(self, stretch: _Stretch, addresses: np.ndarray) -> None:
        compiled, count, length = self._compiled, len(addresses), len(self._numbers)
        table = stretch.table.copy()
        table[: count * length].reshape(count, length)[:, compiled.positions] = addresses[:, compiled.holders]
        launches = [(time, launch) for time, launch in stretch.launches if time < count]
        time, last = launches[-1]
        table[last.first] = self._numbers[self._launches[-1].first] * (count - time)  # it may have fewer iterations
        stretch.block.write(0, table)
        queue: cl.CommandQueue = self._memory.inline_queue if self._is_inline else self._memory.queue
        events = []
        try:
            for _, launch in launches:
                sizes = (launch.groups * launch.group_size,), (launch.group_size,)
                events.append(enqueue(queue, self._functions[launch[:2]], np.int64(launch.first), *sizes))
        finally:
            queue.finish()
        cl.wait_for_events(events)  # only this raises for a kernel that the driver could not start

    def _stretch_for(self, count: int) -> _Stretch:
        length = min(self._longest, count)
        if self._stretch is None or self._stretch.length < length:
            pieces, launches = [np.tile(self._numbers, length)], []
            end = len(pieces[0])
            for time in range(0, length, self._per_launch):
                for launch in self._launches:
                    pieces.append(self._tasks(launch, range(time, min(length, time + self._per_launch))))
                    launches.append((time, launch._replace(first=end)))
                    end += len(pieces[-1])
            table = np.concatenate(pieces)
            self._stretch = _Stretch(length, table, self._memory.block(table.nbytes), launches)
        return self._stretch

    def _tasks(self, launch: Launch, times: range) -> np.ndarray:
        """What lists the work of a launch, when it does that of several iterations, each after the one before."""
        groups, entries = self._numbers[launch.first], self._numbers[launch.first + 1 :]
        tasks = np.tile(entries[: _TASK_ENTRIES * len(launch.kernels)].reshape(-1, _TASK_ENTRIES), (len(times), 1, 1))
        tasks[:, :, 1] += np.array(times)[:, None] * len(self._numbers)  # where its own entries begin
        tasks[:, :, 2:] += np.arange(len(times))[:, None, None] * groups  # its groups, and those that it waits for
        return np.append(groups * len(times), tasks)

    def _own_places(self, count: int) -> tuple[Arenas, dict[Stored, tuple[int, int]]]:
        """Room for a stack of each emitted value, and for two of each other one that is carried."""
        outputs, arenas = self._compiled.outputs, Arenas(self._memory.capacity)
        stacked = set(outputs[self._compiled.loop.carried :])
        rooms = {home: self._bytes[home] * (count if home in stacked else 2) for home in outputs}
        for home, room in rooms.items():
            limits.check_size("the stack of a loop", home.dtype, (room // home.dtype.itemsize,), arenas.capacity)
        return arenas, {home: arenas.take(room) for home, room in rooms.items()}

    def _moves(
        self, inputs: list[Resident], count: int, own: Arenas, places: dict[Stored, tuple[int, int]], first_own: int
    ) -> tuple[_Moves, list[int]]:
        """Where each array is in each iteration and, for each block of the inputs, the number of one that is in it."""
        compiled, loop, layout = self._compiled, self._compiled.loop, self._layout
        first_temporary = first_own + len(own.sizes)
        first_input = first_temporary + len(layout.temporaries)
        if not self._memory.confine(inputs, BUFFER_COUNT - first_input):
            with ir.Sizes(self._sizes):
                raise limits.too_much(loop.body, max(places, key=self._bytes.__getitem__), sum(own.sizes), self._memory)
        holders = {resident.lease: number for number, resident in enumerate(inputs)}
        slots = {lease: slot for slot, lease in enumerate(holders, first_input)}
        given = dict(zip(self._body.program.inputs, inputs))

        def address(stored: Any) -> int:
            if stored in places:
                first, (arena, offset) = first_own, places[stored]
            elif stored in given:
                first, arena, offset = slots[given[stored].lease], 0, given[stored].offset
            elif stored in layout.places:
                first, (arena, offset) = first_temporary - len(layout.kept), layout.places[stored]
            else:
                first, (arena, offset) = 0, self._body.layouts.constants.places[stored]
            return (first + arena) << OFFSET_BITS | offset

        base = np.array(list(map(address, compiled.arrays)), np.int64)
        stride, swing = np.zeros_like(base), np.zeros_like(base)
        parameters = self._body.program.inputs
        in_rows = {*parameters[loop.carried : loop.carried + loop.sequences], *compiled.outputs[loop.carried :]}
        for stored, number in compiled.arrays.items():
            if stored in in_rows:
                stride[number] = -self._bytes[stored] if loop.reverse else self._bytes[stored]
                base[number] += (count - 1) * self._bytes[stored] * loop.reverse
            elif stored in places:
                swing[number] = self._bytes[stored]
        first = base.copy()
        for parameter, successor in zip(parameters[: loop.carried], compiled.outputs):
            if parameter in compiled.arrays:  # it is where its successor was one iteration earlier
                number, source = compiled.arrays[parameter], compiled.arrays[successor]
                base[number] = base[source] - stride[source] + swing[source]
                stride[number], swing[number] = stride[source], -swing[source]
        return _Moves(base, stride, swing, first), list(holders.values())

    def explain(self) -> str:
        sharing = f", and up to {self._per_launch} in a launch" if self._per_launch > 1 else ""
        title = f"On the device, up to {self._longest} iterations at a time{sharing}. Each has:"
        return f"{title}\n{OpenClExecutable(self._body, self._sizes).explain()}"

    def profile(self, *inputs: np.ndarray | Resident) -> list[Timing]:
        """The times of the first iteration, multiplied by the number of iterations."""
        loop, arguments = self._compiled.loop, list(inputs)
        count = inputs[loop.carried].shape[0]
        for number in range(loop.carried, loop.carried + loop.sequences):
            sequence = inputs[number]
            with limits.using(self._memory):
                rows = sequence.read() if isinstance(sequence, Resident) else sequence
            arguments[number] = rows[-1 if loop.reverse else 0, ...]
        timings = OpenClExecutable(self._body, self._sizes).profile(*arguments)
        return [timing._replace(seconds=timing.seconds * count) for timing in timings]
