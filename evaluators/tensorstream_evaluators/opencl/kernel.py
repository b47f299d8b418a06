"""What a schedule emits: kernels whose text names no address and no size that can vary.

A schedule writes only a kernel's body. It asks the `Kernel` for the name of each array and number that it needs, and
the names are declared above the body from a table that is filled at run time. So there is no limit on how many
arrays a kernel touches, a new batch size gives the same text, and kernels with equal text are compiled once.

    kernel = Kernel("double")
    x, y = kernel.read(value), kernel.write(doubled)
    with kernel.block(f"for (long i = get_group_id(0); i < {kernel.number(value.size)}; i += get_num_groups(0))"):
        kernel.line(f"{y}[i] = 2 * {x}[i];")
    kernel.groups = target.compute_units

Kernels share launches, so a body may ask for `get_group_id(0)`, `get_num_groups(0)` and `get_local_id(0)`, but not
for a global id. It may use `LESSER(a, b)`, put `ROLLED` before a loop that is not to be unrolled, and `APART`
before a helper that is not to be inlined. The names that it is given are a letter, an underscore and a number.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorstream_py import ir

from . import scalars

ALIGNMENT = 64  # bytes: every `Scratch` starts at a multiple of this, while a value is aligned only to its elements
BUFFER_COUNT = 12  # the most buffers that the arrays of one program may lie in
OFFSET_BITS = 48  # an address in the table is a buffer's number above this many bits of offset


@dataclass(frozen=True)
class Target:
    """What a schedule may assume of the device."""

    is_cpu: bool  # a work-item is then a thread that runs explicit vectors, and work-groups have one work-item
    compute_units: int
    vector_bytes: int  # of a CPU's registers: 16, 32 or 64
    max_group_size: int
    local_bytes: int
    has_double: bool = True
    index_type: str = "long"  # wide enough for any offset in the program

    @property
    def group_size(self) -> int:
        """The work-items in a GPU's group: a power of two, few enough for most kernels' registers."""
        return min(256, 1 << (self.max_group_size.bit_length() - 1), 1 << ((self.local_bytes // 16).bit_length() - 1))

    def width(self, dtype: np.dtype[Any]) -> int:
        """The lanes of `dtype` that fill a register."""
        return self.vector_bytes // max(4, dtype.itemsize) if self.is_cpu else 1


@dataclass(frozen=True, eq=False)
class Scratch:
    """Global memory that is no value's. It holds garbage at first, and lasts until the last kernel that names it."""

    dtype: np.dtype[Any]
    size: int


@dataclass(frozen=True, eq=False)
class Partial(Scratch):
    """A result for each of the `parts` of `whole`. In a run with only one part, what is written goes to `whole`."""

    whole: ir.Value
    parts: int


Stored = ir.Value | Scratch


class Body:
    """The lines of a C function, indented as they are written."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._depth = 1

    def line(self, text: str) -> None:
        self._lines += ["  " * self._depth + line for line in text.split("\n")]

    @contextlib.contextmanager
    def block(self, header: str = "") -> Iterator[None]:
        self.line(f"{header} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")


class Kernel(Body):
    """A task for the device: `groups` work-groups of `group_size` work-items, in one dimension.

    `groups` may depend on varying sizes, and be zero. `group_size` may not, since PoCL compiles for each one. A kernel
    that `looks_up_late` reads the table at each use, so that hundreds of addresses do not wait in a GPU's registers.
    """

    def __init__(self, name: str, groups: int = 1, group_size: int = 1, looks_up_late: bool = False) -> None:
        self.name, self.groups, self.group_size, self._looks_up_late = name, groups, group_size, looks_up_late
        self.cycles = 0  # roughly how long one CPU thread would take, if that is known
        self.helpers: scalars.Helpers = {}  # shared by the whole program, so equal names must mean equal text
        self.computes: list[ir.Value] = []  # for `profile` and `explain`
        self.reads: dict[Stored, None] = {}
        self.writes: dict[Stored, None] = {}
        self.table: list[Stored | int] = []
        self._names: dict[Stored, str] = {}
        self._declarations: list[str] = []
        super().__init__()

    def read(self, stored: Stored) -> str:
        """A global pointer to the elements, in C order. Any value may be read: an input or a constant too."""
        self.reads[stored] = None
        return self._pointer(stored)

    def write(self, stored: Stored) -> str:
        """Like `read`, for an array that this kernel fills. It overlaps no other array of the kernel."""
        self.writes[stored] = None
        if isinstance(stored, Partial):
            return f"({self.number(stored.parts)} > 1 ? {self._pointer(stored)} : {self.write(stored.whole)})"
        return self._pointer(stored)

    def run_only_if(self, predicate: ir.Value, side: bool) -> None:
        """Make the kernel do nothing unless the one element of `predicate` is `side`."""
        self._lines.insert(0, f"  if ({'!' * side}*{self.read(predicate)}) return;")

    def number(self, number: int) -> str:
        """A size or offset: a constant that `sharing.py` may move to the table, or a `long` if it is `ir.Varying`.

        Each call makes a new name, so that the text does not depend on which varying numbers happen to be equal.
        Take the least or greatest of sizes with `ir.derived`, since a comparison ties the kernel to its outcome.
        """
        if not isinstance(number, ir.Varying):
            return f"SIZE({number})" if number > 1 else str(number) if number >= 0 else f"({number})"
        return self._declare("const long", "n", "{}", number)

    def uniform(self, constant: ir.Value, width: int = 1, as_argument: bool = False) -> str:
        """A register with the scalar of a uniform constant: a literal, unless it is `varying` or `as_argument`."""
        scalar, dtype = constant.attr.array, constant.dtype
        if not (constant.attr.varying or as_argument):
            return scalars.literal(scalar, dtype, width)
        kind = scalars.register_type(dtype)
        if dtype == np.float64:
            name = self._declare(f"const {kind}", "c", "as_double({})", int(scalar.view(np.int64)))
        elif dtype.kind == "f":
            bits = scalar.astype(np.float32).view(np.int32)
            name = self._declare(f"const {kind}", "c", "as_float((int){})", int(bits))
        else:
            name = self._declare(f"const {kind}", "c", f"({kind}){{}}", int(scalar.astype(np.int64)))
        return scalars.splat(name, dtype, width)

    def apply(self, value: ir.Value, operands: Sequence[str], width: int = 1) -> str:
        """The expression for a `MAP`, given registers that hold its arguments."""
        source = value.args[-1].dtype
        if value.attr == "cast":
            return scalars.cast(operands[0], source, value.dtype, width, self.helpers)
        return scalars.apply(value.attr, operands, source, width, self.helpers)

    @property
    def body(self) -> str:
        """The statements, which find their entries in `table` and the arrays in `buffers`."""
        return ir.fill_blanks("\n".join([*self._declarations, *self._lines]))

    def _pointer(self, stored: Stored) -> str:
        if stored not in self._names:
            kind = f"global {scalars.stored_type(stored.dtype)} *"
            self._names[stored] = self._declare(f"{kind}const", "p", f"({kind})ADDRESS({{}})", stored)
        return self._names[stored]

    def _declare(self, kind: str, letter: str, initializer: str, entry: Stored | int) -> str:
        position = len(self.table)
        self.table.append(entry)
        lookup = initializer.format(f"table[{position}]")
        if self._looks_up_late:
            return f"({lookup})"
        self._declarations.append(f"  {kind} {letter}_{position} = {lookup};")
        return f"{letter}_{position}"


@dataclass(frozen=True, eq=False)
class Region:
    """Kernels from another schedule, which the general one runs in place of its own for the values in `defines`.

    All of `reads` are stored before the first kernel runs, so none of them may depend on one of `defines`. What lies
    between the two is computed again if something outside the region needs it.
    """

    reads: Sequence[ir.Value]
    defines: Sequence[ir.Value]
    kernels: Sequence[Kernel]
    description: str = ""  # for `explain`
