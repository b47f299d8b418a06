"""What the kernels of a product have in common."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tensorstream_py import ir

from ... import scalars
from ...kernel import Stored, Target
from ..loops import Loops
from ..offsets import Offset, ceil_div, weighted
from ..products import Axis, Product, size_of


class Parts(NamedTuple):
    """A sum cut into `total` parts of `length`, each with a result of its own, `stride` apart.

    A CPU cuts the outermost summed axis, and a GPU all of them as one.
    """

    total: int
    length: int
    stride: int

    @staticmethod
    def of(whole: int, length: int, result: ir.Value) -> "Parts":
        return Parts(ir.Varying(ceil_div(whole, length)), length, result.size)


class Places(NamedTuple):
    a: Offset
    b: Offset
    out: Offset

    def moved(self, coordinates: Sequence[Offset], axes: Sequence[Axis]) -> "Places":
        strides = [[axis[array] for axis in axes] for array in (1, 2, 3)]
        return Places(*(place + weighted(coordinates, along) for place, along in zip(self, strides)))


class Multiplier(Loops):
    def __init__(self, product: Product, out: Stored, parts: Parts | None, target: Target) -> None:
        super().__init__("matmul", target)
        self.product, self.parts, self.dtype = product, parts, out.dtype
        self.a, self.b, self.out = self.kernel.read(product.a), self.kernel.read(product.b), self.kernel.write(out)

    def at(self, places: Places, number: Offset, axes: Sequence[Axis]) -> Places:
        return places.moved(self.unravel(number, [axis.size for axis in axes]), axes)

    def begin_part(self, number: Offset, outer: list[Axis]) -> tuple[Places, str, str]:
        """Where matrix `number` starts, and its range of what `Parts` cuts."""
        places = Places(*(Offset(constant=start) for start in self.product.starts[1:]))
        end = self.number(size_of(self.product.summed[:1] if self.target.is_cpu else self.product.summed))
        if not self.parts:
            return self.at(places, number, outer), "0", end
        part, number = self.divide(number, size_of(outer))
        first, length = self.text(part * ir.Varying(self.parts.length)), self.argument(self.parts.length)
        places = places._replace(out=places.out + part * self.parts.stride)
        return self.at(places, number, outer), first, f"LESSER({first} + {length}, {end})"

    @contextlib.contextmanager
    def over(self, axes: Sequence[Axis], first: str, end: str | None) -> Iterator[Places]:
        """Loops over `axes`, of which the outermost runs from `first` to `end`."""
        with contextlib.ExitStack() as loops:
            coordinates = [
                loops.enter_context(self.loop(axis.size, *(() if depth else (first, end))))
                for depth, axis in enumerate(axes)
            ]
            yield Places(Offset(), Offset(), Offset()).moved(coordinates, axes)

    def accumulate(self, total: str, a: str, b: str, width: int = 1) -> None:
        if self.dtype.kind == "f":
            return self.line(f"{total} += {a} * {b};")
        term = scalars.apply("mul", [a, b], self.dtype, width, self.kernel.helpers)
        self.line(f"{total} = {scalars.apply('add', [total, term], self.dtype, width, self.kernel.helpers)};")
