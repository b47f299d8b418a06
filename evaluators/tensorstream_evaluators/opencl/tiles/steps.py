"""Put the work on a tile in order: matmuls stacked by weight, and fused loops between them.

Elementwise work waits until a matmul or a result asks for it, so each layer gets one loop on the way forward and one
on the way back.
"""

import itertools
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tensorstream_py import ir
from tensorstream_py.ir import Primitive

from .cells import Cells, Output, Total, is_shared
from .places import Place, base_of, place_of, whole

LONGEST_LOOP = 800  # operations; the time to compile one block grows faster than its length
LONGEST_REPEAT = 6  # operations that are cheaper to do again than to keep their result, which would leave the L1 cache
_CHEAP = frozenset(["add", "sub", "mul", "neg", "abs", "select", "lt", "le", "eq", "ne", "and", "or", "not", "cast"])
_FUSED = (Primitive.MAP, Primitive.IOTA)


class Write(NamedTuple):
    """Put `cell` at `place`, or combine it with what is there. The array is a cell, or a `Total`."""

    cell: ir.Value
    place: Place
    function: str | None = None


@dataclass(eq=False)
class Loop:
    """For each index of `shape`, compute the cells in `computes` in registers. Any others are loaded."""

    shape: ir.Shape
    computes: dict[ir.Value, None] = field(default_factory=dict)
    writes: list[Write] = field(default_factory=list)

    def operands(self) -> list[ir.Value]:
        used = [*(arg for cell in self.computes for arg in cell.args), *(write.cell for write in self.writes)]
        return [cell for cell in dict.fromkeys(used) if cell not in self.computes]


class Load(NamedTuple):
    cell: ir.Value


class Matmul(NamedTuple):
    dots: list[ir.Value]  # of one weight


# An `Output` step stores its rows, and a `Total` step adds up its cells.
Step = Load | Loop | Matmul | Output | Total


def order(cells: Cells, sums_in_loops: bool) -> list[Step]:
    """With `sums_in_loops`, a loop adds each term to its total lane by lane, and only products have `Total` steps."""
    return _Scheduler(cells, sums_in_loops).steps


class _Scheduler:
    def __init__(self, cells: Cells, sums_in_loops: bool) -> None:
        self.steps: list[Step] = []
        self.done: set[ir.Value] = set()
        self.position = {cell: index for index, cell in enumerate(cells.all)}
        self.home: dict[ir.Value, Loop] = {}  # of fused cells
        self.kept: set[ir.Value] = set()  # fused cells that their loop also writes to the tile
        factors = [cell for total in cells.totals for pair in total.products for cell in pair]
        self.long_lived = set(map(base_of, factors))

        # Sets of dots are bit masks: those that each cell needs, and those yet to run.
        self.bit = {dot: 1 << index for index, dot in enumerate(cells.dots)}
        self.needs: dict[ir.Value, int] = {}
        for cell in cells.all:
            self.needs[cell] = self.bit.get(cell, 0)
            for arg in cell.args:
                self.needs[cell] |= self.needs[arg]
        self.pending = sum(self.bit.values())
        self.stacks: defaultdict[ir.Value, list[ir.Value]] = defaultdict(list)
        for dot in cells.dots:
            self.stacks[dot.args[1]].append(dot)

        self.terms = [(term, total) for total in cells.totals if sums_in_loops for term in total.terms]
        totals = [total for total in cells.totals if total.products or not sums_in_loops]
        self.results: list[Output | Total] = [*cells.outputs, *totals]
        while self._advance():
            pass

    def _advance(self) -> bool:
        """Deliver every result that is ready, then run one matmul if any is left."""
        terms = [pair for pair in self.terms if self._is_ready([pair[0]])]
        results = [result for result in self.results if self._is_ready(_operands(result))]
        self.terms = [pair for pair in self.terms if not self._is_ready([pair[0]])]
        self.results = [result for result in self.results if not self._is_ready(_operands(result))]
        dots = self._next_stack()
        wanted = [*(cell for result in results for cell in _operands(result)), *(dot.args[0] for dot in dots)]
        self._prepare(wanted, [Write(term, whole(total, term.shape), total.function) for term, total in terms])
        self.steps += results
        if dots:
            self.steps.append(Matmul(dots))
            self.done.update(dots)
            self.pending -= sum(map(self.bit.__getitem__, dots))
        return bool(dots)

    def _is_ready(self, cells: Iterable[ir.Value]) -> bool:
        return not any(self.needs[cell] & self.pending for cell in cells)

    def _next_stack(self) -> list[ir.Value]:
        """All the dots of some weight, or as large a share as can run: a recurrent weight takes several turns."""
        ready = {w: [dot for dot in dots if self._is_ready(dot.args)] for w, dots in self.stacks.items() if dots}
        if not ready:
            return []
        weight = max(ready, key=lambda w: len(ready[w]) / len(self.stacks[w]))
        self.stacks[weight] = [dot for dot in self.stacks[weight] if dot not in ready[weight]]
        return ready[weight]

    def _prepare(self, wanted: Sequence[ir.Value], sums: Sequence[Write]) -> None:
        """Add the steps that put `wanted` in the tile, and that make `sums`."""
        roots = [*wanted, *(write.cell for write in sums)]
        fresh = [cell for cell in ir.ancestors(roots, leaves=self.done) if cell not in self.done]
        self.done.update(fresh)
        self.steps += [Load(cell) for cell in fresh if cell.primitive is Primitive.INPUT and not is_shared(cell)]

        # A cell's lead is how many loops before the last one it must be computed.
        lead: defaultdict[ir.Value, int] = defaultdict(int)
        loops: dict[tuple[int, ir.Shape], Loop] = {}

        def use(cell: ir.Value, user_lead: int, shape: ir.Shape) -> Loop:
            base = base_of(cell)
            in_registers = cell is base and cell.primitive in _FUSED
            lead[base] = max(lead[base], user_lead + (not in_registers))
            return loops.setdefault((user_lead, shape), Loop(shape))

        for write in sums:
            use(write.cell, 0, write.cell.shape).writes.append(write)
        for cell in reversed(fresh):
            if cell.primitive in _FUSED:
                loops.setdefault((lead[cell], cell.shape), Loop(cell.shape)).computes[cell] = None
                for arg in cell.args:
                    use(arg, lead[cell], cell.shape)
            for write in _writes_that_make(cell):
                use(write.cell, lead[cell], write.cell.shape).writes.append(write)
        for key in sorted(loops, key=lambda key: -key[0]):
            for loop in _shortened(loops[key]):
                self._add(loop)
        self._keep(wanted)

    def _add(self, loop: Loop) -> None:
        self.home |= dict.fromkeys(loop.computes, loop)
        at_hand = set(loop.operands())
        for cell in sorted(at_hand, key=self.position.__getitem__):
            if cell in self.home and cell not in self.long_lived:
                loop.computes |= dict.fromkeys(self._repeated(cell, at_hand, loop.computes))
        self._keep(loop.operands())
        self.steps.append(loop)

    def _repeated(self, cell: ir.Value, at_hand: Container[ir.Value], computed: Container[ir.Value]) -> list[ir.Value]:
        """The few cheap operations that give `cell` from what a loop has anyway, or none."""
        chain = [cell]
        for link in chain:
            if link.primitive is not Primitive.MAP or link.attr not in _CHEAP or len(chain) > LONGEST_REPEAT:
                return []
            for arg in link.args:
                if not (arg in at_hand or arg in computed or arg in self.long_lived or is_shared(arg) or arg in chain):
                    chain.append(arg)
        return chain

    def _keep(self, cells: Iterable[ir.Value]) -> None:
        for base in map(base_of, cells):
            if base in self.home and base not in self.kept:
                self.kept.add(base)
                self.home[base].writes.append(Write(base, place_of(base)))


def _operands(result: Output | Total) -> list[ir.Value]:
    return [result.cell] if isinstance(result, Output) else result.cells


def _writes_that_make(cell: ir.Value) -> list[Write]:
    strides = place_of(cell).strides
    if cell.primitive is Primitive.REDUCE:
        function, axes = cell.attr
        kept = iter(strides)
        strides = tuple(0 if axis in axes else next(kept) for axis in range(cell.args[0].rank))
        return [Write(cell.args[0], Place(cell, 0, strides), function)]
    if cell.primitive is Primitive.CONCAT:
        axis, lengths = cell.attr
        others = strides[:axis] + strides[axis + 1 :]
        return [
            Write(piece, Place(cell, start * strides[axis], strides if length > 1 else others))
            for piece, start, length in zip(cell.args, itertools.accumulate(lengths, initial=0), lengths)
        ]
    return []


def _shortened(loop: Loop) -> list[Loop]:
    """The loop, in pieces of equal length if it is too long. Its cells come last first."""
    computes = list(loop.computes)[::-1]
    count = max(1, -(-len(computes) // LONGEST_LOOP))
    pieces = [Loop(loop.shape) for _ in range(count)]
    piece_of = {cell: pieces[index * count // len(computes)] for index, cell in enumerate(computes)}
    for cell, piece in piece_of.items():
        piece.computes[cell] = None
    for write in loop.writes:
        piece_of.get(write.cell, pieces[-1]).writes.append(write)
    return pieces
