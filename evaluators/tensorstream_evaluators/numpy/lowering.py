"""From values to statements."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tensorstream_py._src.ir.passes.conditions import Condition
from tensorstream_py.ir import Primitive, Value

from . import elementwise, images, products, reductions, routines
from .listing import Listing
from .views import Result, Scalar, View, plain


class Block(NamedTuple):
    """The rows that one turn of a loop works on."""

    axes: Mapping[Value, int]  # the row axis of each value that is cut
    rows: int


class Lowering:
    """Emits the statements for values, whole or for one `block`, and knows where each then is."""

    def __init__(self, listing: Listing, block: Block | None = None) -> None:
        self.listing, self.block = listing, block
        self.known: dict[Value, View | Scalar] = {}
        self.innermost: Mapping[Value, int] = {}  # the axis that each value should be stored along
        self.conditions: Mapping[Value, list[Condition]] = {}
        self._stored: dict[Scalar, View] = {}
        self._loaded: dict[View, Scalar] = {}

    def lower(self, values: Iterable[Value]) -> None:
        """Compute `values`, each of which comes after its arguments."""
        for value in values:
            if value not in self.known:
                computed = self.unrounded(value)
                self.known[value] = self.listing.cast(computed, value.dtype) if isinstance(computed, View) else computed

    def view(self, value: Value) -> View:
        known = self.known[value]
        if isinstance(known, View):
            return known
        if known not in self._stored:
            self._stored[known] = self.listing.empty((), known.dtype)
            self.listing.emit_always("{}[()] = {}", self._stored[known], known)
        return self._stored[known].broadcast((1,) * value.rank)

    def scalar(self, value: Value) -> Scalar | np.generic:
        """The one element of `value`."""
        known = self.known[value]
        if isinstance(known, Scalar):
            return known
        if value.is_uniform:
            return value.attr.array[()]
        if known not in self._loaded:
            self._loaded[known] = self.listing.let(value.dtype, f"{{}}[{(0,) * value.rank}]", known)
        return self._loaded[known]

    def result(self, value: Value) -> Result:
        shape = list(map(plain, value.shape))
        if self.block and value in self.block.axes:
            shape[self.block.axes[value]] = self.block.rows
        return Result(tuple(shape), value.dtype, self.innermost.get(value))

    def unrounded(self, value: Value) -> View | Scalar:
        """Compute `value`, perhaps in a wider type than its own."""
        self.listing.value = value
        tests = [(self.scalar(x), side) for x, side in self.conditions.get(value, ()) if x in self.known]
        self.listing.condition = " and ".join(
            "not " * (not side) + x.name for x, side in tests if isinstance(x, Scalar)
        )
        computed = self._computed(value)
        self.listing.condition = ""
        return computed

    def _computed(self, value: Value) -> View | Scalar:
        listing, attr, result = self.listing, value.attr, self.result(value)
        if result.shape.count(1) == len(result.shape):
            if value.primitive is Primitive.MAP:
                return elementwise.on_scalars(listing, attr, [self.scalar(arg) for arg in value.args], value.dtype)
            if value.primitive is Primitive.RESHAPE and isinstance(known := self.known[value.args[0]], Scalar):
                return known
        args = [self.view(arg) for arg in value.args]
        match value.primitive:
            case Primitive.MAP:
                return elementwise.on_arrays(listing, attr, args, result)
            case Primitive.CONSTANT:
                return listing.constant(attr.array).broadcast(result.shape)
            case Primitive.IOTA:
                return self._iota(value, result)
            case Primitive.RESHAPE:
                return self._reshape(args[0], result)
            case Primitive.TRANSPOSE:
                return args[0].transposed(attr)
            case Primitive.BROADCAST:
                return args[0].broadcast(result.shape)
            case Primitive.SLICE:
                return args[0].sliced(attr[0], attr[1], result.shape)
            case Primitive.CONCAT:
                return self._concat(args, attr, result)
            case Primitive.REDUCE:
                return reductions.reduce(listing, attr[0], args[0], attr[1], result)
            case Primitive.ARG_REDUCE:
                return reductions.arg_reduce(listing, attr[0], args[0], attr[1], result)
            case Primitive.SCAN:
                return reductions.scan(listing, attr[0], args[0], attr[1])
            case Primitive.ARGSORT:
                return self._call(routines.argsort, args, result)
            case Primitive.DOT:
                return products.dot(listing, args[0], args[1], attr, result)
            case Primitive.GATHER:
                return self._call(routines.gather, [*args, attr], result)
            case Primitive.SCATTER:
                out = listing.copy(args[0])
                listing.call(routines.scatter, attr == "add", *args[1:], out)
                return out
            case Primitive.WINDOWS:
                return images.windows(listing, args[0], attr[0], attr[1], result)
            case Primitive.OVERLAP_ADD:
                return images.overlap_add(listing, args[0], attr, result)
        raise ValueError(f"{value} is not among the program's inputs")

    def _call(self, routine: Any, args: list[Any], result: Result) -> View:
        out = self.listing.empty(result.shape, result.dtype)
        self.listing.call(routine, *args, out)
        return out

    def _iota(self, value: Value, result: Result) -> View:
        counts = self.listing.empty([result.shape[value.attr]], result.dtype)
        start = "start" if self.block and self.block.axes.get(value) == value.attr else "0"
        self.listing.emit(f"{{}}({start}, {{}})", routines.count_from, counts)
        return counts.restrided(result.shape, [counts.strides[0] * (axis == value.attr) for axis in range(value.rank)])

    def _reshape(self, x: View, result: Result) -> View:
        if view := x.reshaped(result.shape):
            return view
        out = self.listing.empty(result.shape, result.dtype, result.order())
        if not (target := out.reshaped(x.shape)):
            out = self.listing.empty(result.shape, result.dtype)
            target = out.reshaped(x.shape)
        assert target
        self.listing.assign(target, x)
        return out

    def _concat(self, pieces: list[View], axis: int, result: Result) -> View:
        out, start = self.listing.empty(result.shape, result.dtype, result.order()), 0
        for piece in pieces:
            self.listing.assign(out.along(axis, slice(start, start + piece.shape[axis])), piece)
            start += piece.shape[axis]
        return out
