"""The statements of a program, before its buffers have addresses."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorstream_py._src.ir import atoms_of, substituted
from tensorstream_py.ir import Shape, Value, is_formula, same_shape

from .views import Buffer, Scalar, View


class Statement(NamedTuple):
    """A line of Python with a `{}` for each operand: a view, a scalar, or any object to be passed as it is."""

    template: str
    operands: tuple[Any, ...]
    value: Value | None  # what it helps to compute
    elementwise: bool = False  # its last operand is written, and may share memory with one that is laid out alike
    condition: str = ""  # if not empty, it runs only if this holds


class Loop(NamedTuple):
    starts: tuple[int, int, int]  # the arguments of the range of the blocks' first rows
    statements: range


class Listing:
    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.loops: list[Loop] = []
        self.notes: list[str] = []  # the reasons for the loops
        self.value: Value | None = None  # new statements and buffers are put down to this
        self.condition = ""  # if not empty, an expression without which no output depends on the new statements
        self._bounds: dict[Any, int] = {}
        self._constants: dict[tuple[np.dtype[Any], Shape, bytes], View] = {}
        self._copies: dict[tuple[View, tuple[int, ...]], View] = {}

    def emit(self, template: str, *operands: Any, elementwise: bool = False) -> None:
        self.statements.append(Statement(template, operands, self.value, elementwise, self.condition))

    def emit_always(self, template: str, *operands: Any) -> None:
        """For scalars and copies, which the statements of other values may share."""
        self.statements.append(Statement(template, operands, self.value))

    def call(self, function: Any, *operands: Any, elementwise: bool = False) -> None:
        self.emit(f"{{}}({', '.join(['{}'] * len(operands))})", function, *operands, elementwise=elementwise)

    def note_at_most(self, size: int, bound: int) -> None:
        """Let arrays of a `size` from `ir.derived` take the room of those of size `bound`, and so share it."""
        if is_formula(size):
            self._bounds[atoms_of([size])[-1]] = bound

    def room_for(self, buffer: Buffer) -> int:
        return substituted(buffer.nbytes, self._bounds)

    def let(self, dtype: np.dtype[Any], template: str, *operands: Any) -> Scalar:
        scalar = Scalar(f"s{len(self.statements)}", dtype)
        self.emit_always(f"{scalar.name} = {template}", *operands)
        return scalar

    @contextlib.contextmanager
    def loop(self, starts: tuple[int, int, int]) -> Iterator[None]:
        """Repeat what is emitted inside for each `start`."""
        first, copies = len(self.statements), dict(self._copies)
        yield
        self.loops.append(Loop(starts, range(first, len(self.statements))))
        self._copies = copies

    def empty(self, shape: Sequence[int], dtype: np.dtype[Any], order: Sequence[int] | None = None) -> View:
        """A new array whose axes lie in memory in `order`, the outermost first."""
        if order is None or list(order) == sorted(order):
            return Buffer(tuple(shape), dtype, self.value).whole
        return Buffer(tuple(shape[axis] for axis in order), dtype, self.value).whole.untransposed(order)

    def constant(self, array: np.ndarray) -> View:
        buffer = Buffer(array.shape, array.dtype, self.value)
        buffer.contents = np.asarray(array, order="C")
        if buffer.nbytes > 1 << 13:
            return buffer.whole
        return self._constants.setdefault((array.dtype, array.shape, array.tobytes()), buffer.whole)

    def assign(self, target: View, source: Any) -> None:
        """Copy a view or a scalar, casting and broadcasting it."""
        if isinstance(source, View) and source.buffer.is_input and source.fills_buffer:
            # A view of an input is made in every run, and one of scratch memory only once.
            whole = source.buffer.whole
            if same_shape(source.shape, target.shape) and (reshaped := target.reshaped(whole.shape)):
                target, source = reshaped, whole
        self.emit_always("{}[...] = {}", target, source)

    def copy(self, source: View, order: Sequence[int] | None = None, dtype: np.dtype[Any] | None = None) -> View:
        target = self.empty(source.shape, dtype or source.dtype, order)
        self.assign(target, source)
        return target

    def rearranged(self, source: View, order: Sequence[int]) -> View:
        """`source` with no gaps and its axes in `order`. It is for reading only, as later calls share the copy."""
        if source.transposed(order).is_c_contiguous:
            return source
        key = (source, tuple(axis for axis in order if source.shape[axis] > 1))
        if key not in self._copies:
            self._copies[key] = self.copy(source, order)
        return self._copies[key]

    def cast(self, source: View, dtype: np.dtype[Any]) -> View:
        return source if source.dtype == dtype else self.copy(source, source.in_memory_order(), dtype)
