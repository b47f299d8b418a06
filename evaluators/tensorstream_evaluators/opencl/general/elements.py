"""The code for one element of a value, or one vector of them, with all that is fused into it.

An element is named by its offset in C order, so maps and reshapes need no index arithmetic. A vector at the end of a
row reads past it, into other data or into the slack that every buffer has, and those lanes are never stored.
"""

import functools
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from tensorstream_py import ir
from tensorstream_py.ir import Primitive

from .. import scalars
from ..kernel import Stored, Target
from .fusion import Fusion
from .loops import LanesDiverge, Loops, Register, Vectors
from .offsets import Offset, View, is_one, strides_of, view_of, weighted

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)
_CHEAP = {"add", "sub", "mul", "neg", "abs", "max", "min", "eq", "ne", "lt", "le", "and", "or", "not", "select", "cast"}


class Elements(Loops):
    """Writes a kernel that loads the stored values, except for `own`, and computes the others."""

    longest_unrolled = 9  # as in a pooling window, whose index arithmetic then folds away

    def __init__(self, name: str, target: Target, fusion: Fusion, own: Collection[ir.Value] = ()) -> None:
        super().__init__(name, target)
        self._fusion, self._own = fusion, own
        self.cycles = 2  # roughly, for all the elements asked for so far

    def vectors(self, size: int, values: Iterable[ir.Value], runs: Iterable[int] = ()) -> Vectors:
        """How to cover `size` consecutive elements of `values` with vectors that load well."""
        runs, width = list(runs), self.target.width(_INT32)
        pending, seen = list(values), set()
        while pending:
            value = self._fusion.home(pending.pop())
            if value in seen:
                continue
            seen.add(value)
            if value.dtype == np.float64:
                width = self.target.width(value.dtype)
            if value.is_uniform or self._is_loaded(value):
                continue
            if value.primitive is Primitive.MAP:
                pending += value.args
            elif value.primitive is Primitive.GATHER:
                runs.append(math.prod(value.args[0].shape[value.attr + 1 :]))
            else:
                view = view_of(value)
                runs += (view.sizes if view else value.shape)[-1:]
        return Vectors.covering(size, runs, width)

    def at(self, value: ir.Value, offset: Offset) -> Register:
        value = self._fusion.home(value)
        key = (value, None if value.is_uniform else offset)
        if key not in self.known:
            register = self.together_or_by_lanes(value.dtype, offset, functools.partial(self._compute, value))
            self.known[key] = register
        return self.known[key]

    def together_or_by_lanes(self, dtype: np.dtype, offset: Offset, element: Callable[[Offset], Register]) -> Register:
        try:
            return element(offset)
        except LanesDiverge:
            return self._by_lanes(dtype, offset, element)

    def load(self, stored: Stored, offset: Offset) -> Register:
        if offset.lane_term and offset.lane_term[1] != 1:
            return self._by_lanes(stored.dtype, offset, lambda single: self.load(stored, single))
        self.cycles += 2
        pointer, dtype, width = self.kernel.read(stored), stored.dtype, offset.width
        return self.register(scalars.load(pointer, self.text(offset), dtype, width, self.kernel.helpers), dtype, width)

    def store(self, offset: Offset, registers: Mapping[Any, Register], view: View | None = None) -> None:
        """Write the live lanes of each register at `offset` of its array, or of a view of that."""
        width, helpers = offset.width, self.kernel.helpers
        self.cycles += 2 * len(registers)
        writes = [(self.kernel.write(stored), x.widened(width), stored.dtype) for stored, x in registers.items()]
        try:
            place = self.through(view, offset) if view else offset
        except LanesDiverge:
            assert view
            for pointer, vector, dtype in writes:
                lanes = self._lane_array(vector, dtype, width)
                with self.each_lane(offset) as (lane, single):
                    element = f"{'-' * (dtype.kind == 'b')}{lanes}.lanes[{lane}]"
                    self.line(scalars.store(pointer, self.text(self.through(view, single)), element, dtype, 1, helpers))
            return
        index, stride = self.text(place), place.lane_term[1] if place.lane_term else 1

        def write_whole() -> None:
            for pointer, vector, dtype in writes:
                self.line(scalars.store(pointer, index, vector, dtype, width, helpers))

        def write_lanes() -> None:
            for pointer, vector, dtype in writes:
                arguments = f"{pointer} + ({index})", self.number(stride), self.live_lanes or str(width)
                self.line(scalars.store_lanes(*arguments, vector, dtype, width, helpers))

        if stride != 1:
            write_lanes()
        elif width == 1 or not self.live_lanes:
            write_whole()
        else:
            with self.block(f"if ({self.live_lanes} == {width})"):
                write_whole()
            with self.block("else"):
                write_lanes()

    def apply(self, function: str, *operands: Register) -> Register:
        dtype, width = operands[-1].dtype, max(operand.width for operand in operands)
        texts = [operand.widened(width) for operand in operands]
        result = np.dtype(bool) if ir.FUNCTIONS[function].gives_bool else dtype
        self.cycles += 1 if function in _CHEAP else 16
        return self.register(scalars.apply(function, texts, dtype, width, self.kernel.helpers), result, width)

    def cast(self, x: Register, dtype: np.dtype) -> Register:
        if x.dtype == dtype:
            return x
        return self.register(scalars.cast(x.text, x.dtype, dtype, x.width, self.kernel.helpers), dtype, x.width)

    def literal(self, scalar: object, dtype: np.dtype) -> Register:
        return Register(scalars.literal(scalar, dtype), dtype)

    def variable(self, first: Register, width: int) -> Register:
        """A register to `assign` to."""
        return self.register(first.widened(width), first.dtype, width)

    def assign(self, variable: Register, new: Register) -> None:
        self.line(f"{variable.text} = {new.widened(variable.width)};")

    def _is_loaded(self, value: ir.Value) -> bool:
        return self._fusion.is_stored(value) and value not in self._own

    def _compute(self, value: ir.Value, offset: Offset) -> Register:
        if value.is_uniform:
            # The compiler gains nothing from knowing a float or a seed, but it divides well by a known integer.
            is_data = value.dtype.kind == "f" or (value.dtype == np.uint64 and value.attr.array > 64)
            return Register(self.kernel.uniform(value, as_argument=bool(is_data)), value.dtype)
        if self._is_loaded(value):
            return self.load(value, offset)
        self.kernel.computes.append(value)
        if value.primitive is Primitive.MAP:
            operands = [self.at(arg, offset) for arg in value.args]
            return self.cast(operands[0], value.dtype) if value.attr == "cast" else self.apply(value.attr, *operands)
        if view := view_of(value):
            source = self.through(view, offset)
            return self.at(value.args[0], source) if value.args else self.cast(self._index(source), value.dtype)
        if value.primitive is Primitive.GATHER:
            return self._gather(value, offset)
        if value.primitive is Primitive.WINDOWS:
            return self._window(value, offset)
        return self._overlap_add(value, offset)

    def _lane_array(self, initial: str, dtype: np.dtype, width: int) -> str:
        name, kind = self.name("u"), scalars.register_type(dtype)
        self.line(f"union {{ {kind}{width} whole; {kind} lanes[{width}]; }} {name} = {{{initial}}};")
        return name

    def _by_lanes(self, dtype: np.dtype, offset: Offset, element: Callable[[Offset], Register]) -> Register:
        width, before = offset.width, self.cycles
        lanes = self._lane_array(scalars.literal(0, dtype, width), dtype, width)
        with self.each_lane(offset) as (lane, single):
            self.line(f"{lanes}.lanes[{lane}] = {'-' if dtype.kind == 'b' else ''}{element(single).text};")
        self.cycles += (self.cycles - before) * width
        return self.register(f"{lanes}.whole", dtype, width)

    def _index(self, offset: Offset) -> Register:
        text, width = f"(long)({self.text(offset)})", offset.width
        if offset.lane_term:
            text += f" + convert_long{width}({self.lane_numbers(width)}) * (long){self.number(offset.lane_term[1])}"
        return self.register(text, _INT64, width)

    def _gather(self, value: ir.Value, offset: Offset) -> Register:
        (x, indices), axis = value.args, value.attr
        outer, size, inner = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
        rest, column = self.divide(offset, inner)
        row, position = (Offset(), rest) if is_one(outer) else self.divide(rest, indices.size)
        if position.lane_term:
            raise LanesDiverge
        index = self.at(indices, position).text
        result = self.variable(self.literal(0, value.dtype), offset.width)
        with self.block(f"if ((ulong){index} < (ulong){self.number(size)})"):
            self.assign(result, self.at(x, (row * size + self.counter(index, size)) * inner + column))
        return result

    def _window(self, value: ir.Value, offset: Offset) -> Register:
        (images,), (window, outside) = value.args, value.attr
        image, *positions, channel = self.unravel(offset, value.shape)
        pixel = [
            position * stride + tap * dilation + -before
            for position, tap, stride, dilation, before in zip(positions[:2], positions[2:], *window)
        ]
        if any(coordinate.lane_term for coordinate in pixel):
            raise LanesDiverge
        sizes = images.shape[1:3]
        result = self.variable(self.literal(outside, value.dtype), offset.width)
        with self.block(f"if ({' && '.join(map(self.is_below, map(self.text, pixel), sizes))})"):
            inside = [self.counter(self.text(coordinate), size) for coordinate, size in zip(pixel, sizes)]
            self.assign(result, self.at(images, weighted([image, *inside, channel], strides_of(images.shape))))
        return result

    def _overlap_add(self, value: ir.Value, offset: Offset) -> Register:
        """Each pixel sums the taps that read it. They lie a stride apart, so there are few to try."""
        (windows,), window = value.args, value.attr
        image, *pixel, channel = self.unravel(offset, value.shape)
        if any(coordinate.lane_term for coordinate in pixel):
            raise LanesDiverge
        total = self.variable(self.literal(0, value.dtype), offset.width)
        geometry = list(zip(pixel, *window, windows.shape[1:3], windows.shape[3:5]))

        def add_along(found: list[tuple[Offset, Offset]]) -> None:
            if len(found) == 2:
                (row, row_tap), (column, column_tap) = found
                source = weighted([image, row, column, row_tap, column_tap, channel], strides_of(windows.shape))
                return self.assign(total, self.apply("add", total, self.at(windows, source)))
            coordinate, stride, dilation, before, count, taps = geometry[len(found)]
            reach = (taps - 1) * dilation + 1
            if is_one(count):  # one tap at most reads the pixel
                with self.block(f"if ({self.is_below(self.text(coordinate + before), reach)})"):
                    tap, miss = self.divide(self.counter(self.text(coordinate + before), reach), dilation)
                    with self.block(f"if (!({self.text(miss)}))"):
                        return add_along([*found, (Offset(), tap)])
            last, phase = self.divide(coordinate + before % stride, stride)
            with self.loop(-(-reach // stride)) as back:
                position = self.text(last + before // stride + back * -1)
                tap, miss = self.divide(phase + back * stride, dilation)
                tests = [self.is_below(position, count), self.is_below(self.text(tap), taps), f"!({self.text(miss)})"]
                with self.block(f"if ({' && '.join(tests)})"):
                    add_along([*found, (self.counter(position, count), self.counter(self.text(tap), taps))])

        add_along([])
        return total

    def is_below(self, index: str, size: int) -> str:
        """Whether `index` is in `range(size)`."""
        unsigned = f"(u{self.target.index_type})"
        return f"{unsigned}({index}) < {unsigned}{self.number(size)}"
