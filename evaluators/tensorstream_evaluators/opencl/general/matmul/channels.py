"""Products on a CPU whose batch lies side by side in both operands, as in the gradient of a depthwise filter.

Each lane of a vector then works on a product of its own, and a few rows share each load of b.
"""

import itertools

from ... import scalars
from ...kernel import Kernel
from ..offsets import Offset, ceil_div
from ..products import size_of
from .base import Multiplier

MOST_ROWS = 12  # in registers


class ChannelMultiplier(Multiplier):
    def write(self) -> Kernel:
        product, dtype, helpers = self.product, self.dtype, self.kernel.helpers
        (*matrices, channels), width = product.batch, self.target.width(dtype)
        split = next(axis for axis in itertools.count() if size_of(product.rows[axis:]) <= MOST_ROWS)
        outer, down = [*matrices, *product.rows[:split]], product.rows[split:]
        rows = [[Offset(constant=n) for n in row] for row in itertools.product(*(range(axis.size) for axis in down))]
        parts, vectors = self.parts.total if self.parts else 1, ceil_div(channels.size, width)
        steps = parts * size_of(outer) * vectors
        with self.shared_loop(steps) as step:
            matrix, vector = self.divide(step, vectors)
            places, first, end = self.begin_part(matrix, outer)
            places = places.moved([vector * width], [channels])
            totals = [self.register("0", dtype, width).text for _ in rows]
            with self.over(product.summed, first, end) as term:
                at = term._replace(a=places.a + term.a, b=places.b + term.b)
                factor = self._load(self.b, at.b, width)
                for row, total in zip(rows, totals):
                    self.accumulate(total, self._load(self.a, at.moved(row, down).a, width), factor, width)
            live = f"{self.number(channels.size)} - ({self.text(vector * width)})"
            for row, total in zip(rows, totals):
                out = f"{self.out} + {self.text(places.moved(row, down).out)}"
                self.line(scalars.store_lanes(out, self.number(channels.out), live, total, dtype, width, helpers))
        return self.finish(steps, size_of(product.summed) // parts * (1 + len(rows)))

    def _load(self, pointer: str, offset: Offset, width: int) -> str:
        loaded = scalars.load(pointer, self.text(offset), self.dtype, width, self.kernel.helpers)
        return self.register(loaded, self.dtype, width).text
