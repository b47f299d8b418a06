"""Write a fused elementwise loop."""

import contextlib
import functools
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from tensorstream_py import ir
from tensorstream_py.ir import Primitive

from .. import scalars
from .cells import Total, is_shared
from .code import DType, Function, Machine, affine
from .memory import Memory
from .places import Place, base_of, place_of
from .steps import Loop, Write


class Body:
    """A loop's work, in an order that follows from its form alone, so that layers that are alike get the same text."""

    def __init__(self, loop: Loop) -> None:
        self.shape, self.computes = loop.shape, loop.computes
        operands = set(loop.operands())
        self._form: dict[ir.Value, int] = {}
        depth: dict[ir.Value, int] = {}
        for cell in ir.ancestors([write.cell for write in loop.writes], leaves=operands):
            if cell in operands:
                description = repr(cell.attr) if cell.is_uniform and not cell.attr.varying else "load"
                self._form[cell], depth[cell] = zlib.crc32(description.encode()), 0
            else:
                forms = [self._form[arg] for arg in self.args(cell)]
                self._form[cell] = zlib.crc32(repr((cell.attr, forms)).encode())
                depth[cell] = 1 + max(map(depth.__getitem__, cell.args), default=0)
        self.writes = sorted(loop.writes, key=lambda write: (depth[write.cell], self._form[write.cell]))

        self.cells: dict[ir.Value, None] = {}
        stack = [write.cell for write in reversed(self.writes)]
        while stack:
            if waiting := [arg for arg in self.args(stack[-1]) if arg not in self.cells]:
                stack += reversed(waiting)
            else:
                self.cells[stack.pop()] = None

    def args(self, cell: ir.Value) -> list[ir.Value]:
        if cell not in self.computes:
            return []
        commutes = cell.attr in ("add", "mul")
        return sorted(cell.args, key=self._form.__getitem__) if commutes else list(cell.args)

    def arrays(self) -> list[Hashable]:
        """What it reads from the tile, then what it writes."""
        loaded = [base_of(cell) for cell in self.cells if cell not in self.computes and not is_shared(cell)]
        return [*loaded, *(write.place.array for write in self.writes)]


class Writer:
    """One work-item goes through the whole loop, with all the lanes in each register."""

    def __init__(self, machine: Machine, memory: Memory, body: Body) -> None:
        self.machine, self.memory, self.body = machine, memory, body
        self.kernel, self.width = machine.kernel, machine.width
        self.function = Function(machine, "loop")
        self.indices = [f"i{axis}" for axis in range(len(body.shape))]
        self.parameters: dict[Hashable, str] = {}
        self.text: dict[ir.Value, str] = {}
        self.uses = Counter(arg for cell in body.cells for arg in body.args(cell))
        self.uses.update(write.cell for write in body.writes)
        self.addends = {arg for cell in body.cells if cell.attr in ("add", "sub") for arg in body.args(cell)}

    def call(self) -> str:
        self.run_along(range(len(self.indices)))
        return self.function.call()

    def index(self, element: str) -> str:
        """Where a register's worth of this element of an array lies."""
        return element

    def run_along(self, axes: Iterable[int]) -> None:
        """The loops over `axes`. The other indices are set already."""
        # The terms of one total are combined before they are masked and added to it.
        groups: defaultdict[Place, list[Write]] = defaultdict(list)
        for write in self.body.writes:
            groups[write.place].append(write)
        position, axes = {cell: index for index, cell in enumerate(self.body.cells)}, list(axes)
        after = defaultdict(list)
        for writes in groups.values():
            after[max((write.cell for write in writes), key=position.__getitem__)].append(writes)
            self._initialize(writes[0], axes)

        with self._nest(axes):
            for cell in self.body.cells:
                self._compute(cell)
                for writes in after[cell]:
                    self._write(writes)

    @contextlib.contextmanager
    def _nest(self, axes: Iterable[int]) -> Iterator[None]:
        with contextlib.ExitStack() as nest:
            for axis in axes:
                nest.enter_context(self.function.loop(self.indices[axis], self.body.shape[axis]))
            yield

    def _initialize(self, write: Write, axes: list[int]) -> None:
        array = write.place.array
        if write.function and isinstance(array, ir.Value):
            with self._nest(axis for axis in axes if write.place.strides[axis]):
                element = self._element(write.place, array.dtype)
                self.function.line(f"{element} = {self._identity(write.function, array.dtype)};")
        if isinstance(array, Total) and "live" not in self.parameters:
            self.parameters["live"] = self.function.parameter("int", "count", "count")
            self.function.line(f"const int{self.width} live = {self.machine.lane_numbers()} < count;")

    def _compute(self, cell: ir.Value) -> None:
        if cell not in self.body.computes:
            text = self._load(cell)
        elif cell.primitive is Primitive.IOTA:
            index = scalars.cast(self.indices[cell.attr], np.dtype(np.int64), cell.dtype, 1, self.kernel.helpers)
            text = scalars.splat(index, cell.dtype, self.width)
        else:
            text = self.kernel.apply(cell, [self.text[arg] for arg in self.body.args(cell)], self.width)
        # OpenCL fuses a multiplication with an addition only within one expression.
        fuses = cell.is_map("mul") and cell.dtype.kind == "f" and self.uses[cell] == 1 and cell in self.addends
        if fuses or cell.is_uniform:
            self.text[cell] = text
        else:
            self.text[cell] = f"v{len(self.text)}"
            self.function.line(f"{self.machine.vector(cell.dtype)} {self.text[cell]} = {text};")

    def _load(self, cell: ir.Value) -> str:
        base, place, dtype = base_of(cell), place_of(cell), cell.dtype
        if not is_shared(cell):
            return self._element(place, dtype)
        if base.is_uniform and not base.attr.varying:
            return self.kernel.uniform(base, self.width)
        if base not in self.parameters:
            name = self.parameters[base] = f"s{len(self.parameters)}"
            if base.is_uniform:
                self.function.parameter(scalars.register_type(dtype), name, self.kernel.uniform(base))
            else:
                self.function.pointer(f"const {scalars.stored_type(dtype)}", name, self.kernel.read(base.attr.value))
        scalar = self.parameters[base]
        if not base.is_uniform:
            index = affine(place.offset, self.indices, place.strides)
            scalar = scalars.load(scalar, index, dtype, 1, self.kernel.helpers)
        return scalars.splat(scalar, dtype, self.width)

    def _write(self, writes: list[Write]) -> None:
        cell, place, function = writes[0]
        element, text = self._element(place, cell.dtype), self.text[cell]
        if function:
            apply = functools.partial(scalars.apply, dtype=cell.dtype, width=self.width, helpers=self.kernel.helpers)
            with self.function.block():
                self.function.line(f"{self.machine.vector(cell.dtype)} term = {text};")
                for write in writes[1:]:
                    self.function.line(f"term = {apply(function, ['term', self.text[write.cell]])};")
                if isinstance(place.array, Total):
                    masked = apply("select", ["live", "term", self._identity(function, cell.dtype)])
                    self.function.line(f"term = {masked};")
                self.function.line(f"{element} = {apply(function, [element, 'term'])};")
        else:
            self.function.line(f"{element} = {text};")

    def _element(self, place: Place, dtype: DType) -> str:
        slot = self.memory.slots[place.array]
        if slot.block not in self.parameters:
            name = self.parameters[slot.block] = f"a{len(self.parameters)}"
            self.function.pointer(self.machine.vector(dtype), name, f"tile + {slot.start}")
        offset = slot.offset // self.machine.vector_bytes(dtype) + place.offset
        return f"{self.parameters[slot.block]}[{self.index(affine(offset, self.indices, place.strides))}]"

    def _identity(self, function: str, dtype: DType) -> str:
        return scalars.literal(ir.identity_of(function, dtype), dtype, self.width)
