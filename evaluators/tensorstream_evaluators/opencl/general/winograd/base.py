"""What the kernels of Winograd's method have in common: the changes of basis, and the walk over the patches."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from tensorstream_py import ir

from ... import scalars
from ...kernel import Target
from ..loops import Loops
from ..offsets import ceil_div

Matrix = Sequence[Sequence[float]]

# In one dimension, two results are OF_SUMS @ ((OF_FILTER @ taps) * (OF_PATCH @ pixels)).
OF_PATCH: Matrix = [[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]]
OF_FILTER: Matrix = [[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]]
OF_SUMS: Matrix = [[1, 1, 1, 0], [0, 1, -1, -1]]

PLANES = 16
BLOCK_PATCHES = 24  # that a thread has on its stack at a time
BLOCK_CHANNELS = 64  # of those, at most
FLOAT32 = np.dtype(np.float32)


def transposed(matrix: Matrix) -> Matrix:
    return list(zip(*matrix))


def block_of(channels: int, step: int) -> int:
    """The most channels that go into a block, if all blocks are equal, and multiples of `step`."""
    return max(size for size in range(step, BLOCK_CHANNELS + 1, step) if channels % size == 0)


def patch_count(shape: ir.Shape) -> int:
    """For results of `shape`."""
    return shape[0] * ceil_div(shape[1], 2) * ceil_div(shape[2], 2)


class Writer(Loops):
    """All sizes come from the table, so a network's layers share one text."""

    def __init__(self, name: str, target: Target, outputs: int) -> None:
        super().__init__(name, target)
        self.width = target.width(FLOAT32)
        self.kind = scalars.register_type(FLOAT32, self.width)
        self.vectors = 1 if outputs % (2 * self.width) else 2  # across a tile of a product
        self.panel = self.vectors * self.width  # the same, in channels

    def sizes(self, **numbers: int) -> None:
        self.line(f"const long {', '.join(f'{name} = {self.argument(n)}' for name, n in numbers.items())};")

    def each(self, name: str, end: object, step: object = 1, first: object = 0) -> contextlib.AbstractContextManager:
        return self.block(f"ROLLED for (long {name} = {first}; {name} < {end}; {name} += {step})")

    def vector(self, expression: str) -> str:
        return self.register(expression, FLOAT32, self.width).text

    def load(self, pointer: str, index: str) -> str:
        return self.vector(scalars.load(pointer, index, FLOAT32, self.width, self.kernel.helpers))

    def store(self, pointer: str, index: str, vector: str) -> None:
        self.line(scalars.store(pointer, index, vector, FLOAT32, self.width, self.kernel.helpers))

    def planes(self, name: str) -> None:
        """An array by plane, vector of channels and patch. Spare vectors keep the planes from evicting each other."""
        self.line(f"{self.kind} {name}[{PLANES}][{BLOCK_CHANNELS // self.width * BLOCK_PATCHES + 2}];")

    def place(self, channel: str, patch: str) -> str:
        """Where a vector lies in a plane."""
        return f"(ulong){channel} / {self.width} * {BLOCK_PATCHES} + {patch}"

    def changed(self, matrix: Matrix, square: Sequence[str]) -> Iterator[str]:
        """The elements of `matrix @ square @ matrix.T`. Squares are lists of vectors, row after row."""
        side = len(matrix[0])
        for weights in matrix:
            row = [self._combination(weights, square[column::side]) for column in range(side)]
            yield from (self._combination(others, row) for others in matrix)

    def _combination(self, weights: Sequence[float], vectors: Sequence[str]) -> str:
        terms = [
            f"{'-' if weight < 0 else '+'} {vector}{'' if abs(weight) == 1 else f' * {abs(weight)}f'}"
            for weight, vector in zip(weights, vectors)
            if weight
        ]
        return self.vector(" ".join(terms).removeprefix("+ "))

    @contextlib.contextmanager
    def each_patch(self, shape: ir.Shape, count: object) -> Iterator[None]:
        """A loop over `count` patches from `first` on. Each has results from row `y` and column `x` of `image` on."""
        with self.block():
            self.sizes(down=ceil_div(shape[1], 2), across=ceil_div(shape[2], 2))
            self.line("long x = first % across * 2, y = first / across % down * 2, image = first / across / down;")
            with self.each("patch", count):
                yield
                self.line("if ((x += 2) == 2 * across && (x = 0, y += 2) == 2 * down) y = 0, image++;")

    def fill(
        self,
        planes: str,
        matrix: Matrix,
        images: ir.Value,
        zeros: ir.Value,
        before: Sequence[int],
        start: str,
        count: str,
    ) -> None:
        """Take `count` channels from `start` on, of the pixels of this patch, to the other basis."""
        side = len(matrix[0])
        with self.block():
            height, width, channels = images.shape[1:]
            self.sizes(height=height, width=width, channels=channels, top=before[0], left=before[1])
            corner = f"((image * height + y - top) * width + x - left) * channels + {start}"
            self.line(f"global const float *corner = {self.kernel.read(images)} + {corner};")
            pixels = []
            for row, column in itertools.product(range(side), repeat=2):
                inside = f"(ulong)(y - top + {row}) < height & (ulong)(x - left + {column}) < width"
                pixel = f"corner + ({row} * width + {column}) * channels"
                pixels.append(self.name("q"))
                self.line(f"global const float *{pixels[-1]} = {inside} ? {pixel} : {self.kernel.read(zeros)};")
            with self.each("channel", count, self.width):
                square = [self.load(pixel, "channel") for pixel in pixels]
                for plane, vector in enumerate(self.changed(matrix, square)):
                    self.line(f"{planes}[{plane}][{self.place('channel', 'patch')}] = {vector};")

    def add_products(self, totals: Sequence[Sequence[str]], factors: Sequence[str], vectors: Sequence[str]) -> None:
        for row, factor in zip(totals, factors):
            spread = self.vector(factor)
            self.line("\n".join(f"{total} += {spread} * {vector};" for total, vector in zip(row, vectors)))
