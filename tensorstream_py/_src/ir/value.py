"""The one node type of the IR."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from ..base.weak import WeakValues

Shape = tuple[int, ...]


class Primitive(enum.StrEnum):
    """What a value computes. `compute` is the exact definition of each."""

    # Each comment gives the value's `args`, and after the semicolon its `attr`.
    INPUT = enum.auto()  # none; a tag that tells inputs apart
    CONSTANT = enum.auto()  # none; Literal
    IOTA = enum.auto()  # none; the axis whose index each element holds
    MAP = enum.auto()  # operands of the result's shape; a name in FUNCTIONS
    RESHAPE = enum.auto()  # x; None
    TRANSPOSE = enum.auto()  # x; the permutation
    BROADCAST = enum.auto()  # x of the result's rank; None
    SLICE = enum.auto()  # x; (starts, steps), where a step may be negative
    CONCAT = enum.auto()  # pieces; the axis
    REDUCE = enum.auto()  # x; (add | mul | max | min | and | or, the ascending axes that vanish)
    ARG_REDUCE = enum.auto()  # x; (max | min, axis): the first extreme or first NaN, as int64
    SCAN = enum.auto()  # x; (add | mul, axis): inclusive
    ARGSORT = enum.auto()  # x; None: stable and ascending along the last axis, NaN last, as int64
    DOT = enum.auto()  # a, b; Contraction
    GATHER = enum.auto()  # x, indices; the axis. An index out of range gives zero
    SCATTER = enum.auto()  # base, indices [n], updates [n, ...]; add | set: in order, dropping those out of range
    WINDOWS = enum.auto()  # images [N, H, W, C]; (Window, what lies outside): [N, OH, OW, KH, KW, C]
    OVERLAP_ADD = enum.auto()  # windows; Window: the adjoint of WINDOWS
    LOOP = enum.auto()  # starts, sequences, invariants; Result. No program that `Evaluator.compile` gets has one


class Literal:
    """The contents of a constant: an array of its shape, or one scalar for all its elements.

    A `varying` one was computed from a `Varying` size. An `absent` one is the zero of a derivative that nothing
    flows into, so it stays zero even when multiplied by infinity.
    """

    __slots__ = ("_key", "absent", "array", "varying")

    def __init__(self, array: np.ndarray, varying: bool = False, absent: bool = False) -> None:
        self.array, self.varying, self.absent = array, varying, absent
        if array.dtype == object:
            contents: Hashable = tuple(array.flat)
        else:  # Bytes tell 0.0 from -0.0. Large arrays are not worth comparing.
            contents = array.tobytes() if array.nbytes <= 1 << 16 else id(array)
        self._key = (contents, array.shape, varying, absent)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Literal) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        if self.absent:
            return "absent"
        return str(self.array.tolist()) if self.array.size <= 8 else "[...]"


class Contraction(NamedTuple):
    """Which axes of a dot's operands pair up. The result has the batch axes, then the rest of a, then of b."""

    a_summed: tuple[int, ...]
    b_summed: tuple[int, ...]
    a_batch: tuple[int, ...] = ()
    b_batch: tuple[int, ...] = ()

    def free_axes(self, a_rank: int, b_rank: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The axes of a, and those of b, that are neither summed nor batch axes."""
        return (
            tuple(axis for axis in range(a_rank) if axis not in self.a_summed + self.a_batch),
            tuple(axis for axis in range(b_rank) if axis not in self.b_summed + self.b_batch),
        )


class Window(NamedTuple):
    """Along height and width, tap k of window i reads the image at i * stride + k * dilation - before."""

    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    before: tuple[int, ...]


_interned: WeakValues[Value] = WeakValues()


class Value:
    """An array of known shape, defined by a primitive. Equal values are one object, so `is` compares them.

    A value never changes. It is `primitive` applied to the values `args`, with the settings `attr`, and has a NumPy
    `dtype` and a `shape`. Make one with the functions of this package, or with arithmetic operators.
    """

    __slots__ = ("__weakref__", "args", "attr", "dtype", "primitive", "shape")
    primitive: Primitive
    args: tuple[Value, ...]
    attr: Any
    dtype: np.dtype[Any]
    shape: Shape

    def __new__(cls, primitive: Primitive, args: tuple[Value, ...], attr: Any, dtype: Any, shape: Shape) -> Value:
        # A `Varying` size equals the same plain number, so the types of the sizes are part of the key.
        key = (primitive, args, attr, dtype, shape, *map(type, shape))
        value = _interned.get(key)
        if value is None and primitive is Primitive.MAP and attr in ("add", "mul"):
            value = _interned.get((primitive, args[::-1], *key[2:]))  # b + a serves for a + b
        if value is None:
            value = super().__new__(cls)
            value.primitive, value.args, value.attr, value.dtype, value.shape = primitive, args, attr, dtype, shape
            _interned.put(key, value)
        return value

    @property
    def rank(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def is_constant(self) -> bool:
        """Whether the elements are known already, so that `constant` gives them."""
        return self.primitive is Primitive.CONSTANT

    @property
    def is_uniform(self) -> bool:
        """Whether this is a constant that stores one scalar for all its elements."""
        return self.primitive is Primitive.CONSTANT and self.attr.array.ndim == 0

    @property
    def is_zero(self) -> bool:
        """Whether all elements are zero, in this run and in all others."""
        return self.is_uniform and not self.attr.varying and not self.attr.array

    @property
    def is_absent(self) -> bool:
        """Whether this is the zero of a derivative that nothing flows into; see `Literal`."""
        return self.primitive is Primitive.CONSTANT and self.attr.absent

    @property
    def constant(self) -> np.ndarray:
        """The elements of a constant, read-only."""
        return np.broadcast_to(self.attr.array, self.shape)

    def is_map(self, function: str) -> bool:
        """Whether this is a `MAP` of the function with that name."""
        return self.primitive is Primitive.MAP and self.attr == function

    def with_args(self, args: tuple[Value, ...]) -> Value:
        """The same primitive on other arguments of the same types."""
        return Value(self.primitive, args, self.attr, self.dtype, self.shape)

    def __repr__(self) -> str:
        return f"<{self.attr if self.primitive is Primitive.MAP else self.primitive} {self.dtype}{list(self.shape)}>"

    # Notation for lowerings. `arithmetic.py` supplies `apply`, since it is built on this module.
    apply: Callable[..., Value]
    __array_ufunc__ = None

    def __add__(self, other: Any) -> Value:
        return Value.apply("add", self, other)

    def __radd__(self, other: Any) -> Value:
        return Value.apply("add", other, self)

    def __sub__(self, other: Any) -> Value:
        return Value.apply("sub", self, other)

    def __rsub__(self, other: Any) -> Value:
        return Value.apply("sub", other, self)

    def __mul__(self, other: Any) -> Value:
        return Value.apply("mul", self, other)

    def __rmul__(self, other: Any) -> Value:
        return Value.apply("mul", other, self)

    def __truediv__(self, other: Any) -> Value:
        return Value.apply("div", self, other)

    def __rtruediv__(self, other: Any) -> Value:
        return Value.apply("div", other, self)

    def __neg__(self) -> Value:
        return Value.apply("neg", self)

    def __lt__(self, other: Any) -> Value:
        return Value.apply("lt", self, other)

    def __le__(self, other: Any) -> Value:
        return Value.apply("le", self, other)

    def __gt__(self, other: Any) -> Value:
        return Value.apply("lt", other, self)

    def __ge__(self, other: Any) -> Value:
        return Value.apply("le", other, self)

    def __and__(self, other: Any) -> Value:
        return Value.apply("and", self, other)

    def __or__(self, other: Any) -> Value:
        return Value.apply("or", self, other)

    def __invert__(self) -> Value:
        return Value.apply("not", self)
