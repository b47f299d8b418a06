"""Lower a region to what it does for one row.

A *cell* is one row's share of a value: an IR value with no row axis, and no other axis of size one. A tile holds a
vector for each element of a cell, with one row in each lane, so every step is written as if for scalars.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tensorstream_py import ir
from tensorstream_py._src.ir.passes import rows
from tensorstream_py.ir import Primitive

from .places import base_of, is_dense, squeezed

_MATMUL = ir.Contraction((1,), (0,))
_PRODUCT_TYPES = (np.dtype(np.float32), np.dtype(np.float64))
_WHOLE_ONLY = (
    Primitive.ARG_REDUCE,
    Primitive.ARGSORT,
    Primitive.GATHER,
    Primitive.OVERLAP_ADD,
    Primitive.SCAN,
    Primitive.SCATTER,
    Primitive.WINDOWS,
)


def can_lower(value: ir.Value) -> bool:
    if value.dtype == np.float16 and value.primitive in (Primitive.DOT, Primitive.REDUCE):
        return False  # these round once, at the end
    return value.primitive not in _WHOLE_ONLY


class Source(NamedTuple):
    """The tag of a cell that is an `INPUT`: a stored value, read along `axis` or else whole."""

    value: ir.Value
    axis: int | None

    @property
    def counts_rows(self) -> bool:
        """Whether it is an `IOTA` along the rows, the one source that is not stored."""
        return self.axis is not None and self.value.primitive is Primitive.IOTA


class Output(NamedTuple):
    cell: ir.Value
    value: ir.Value
    axis: int


@dataclass(eq=False)
class Total:
    """A partial. It combines either `terms`, or the `products` aᵀb of cells [streams, k] and [streams, m]."""

    value: ir.Value
    function: str
    dtype: np.dtype[Any]
    terms: list[ir.Value] = field(default_factory=list)
    products: list[tuple[ir.Value, ir.Value]] = field(default_factory=list)

    @property
    def cells(self) -> list[ir.Value]:
        """What it is made of. All are dense."""
        return [*self.terms, *(cell for pair in self.products for cell in pair)]


def is_shared(cell: ir.Value) -> bool:
    """Whether this is read in place, as one scalar for all lanes."""
    base = base_of(cell)
    return base.is_uniform or (base.primitive is Primitive.INPUT and base.attr.axis is None)


class Cells:
    """A region as cells. Each `DOT` left multiplies a dense cell [streams, k] by a shared one [k, m]."""

    def __init__(self, region: rows.Region) -> None:
        self._axes = region.axes
        self._cells = {value: self._source(value) for value in region.reads}
        for value in region.values:
            self._cells[value] = _reshape(self._lower(value), squeezed(self._row_shape(value)))
        self.outputs = [Output(_dense(self._cells[value]), value, region.axes[value]) for value in region.outputs]
        self.totals = [self._total(partial) for partial in region.partials]
        summed = [cell for total in self.totals for cell in total.cells]
        self.all = ir.ancestors([*(output.cell for output in self.outputs), *summed])
        self.dots = [cell for cell in self.all if cell.primitive is Primitive.DOT]
        self.sources: list[Source] = [cell.attr for cell in self.all if cell.primitive is Primitive.INPUT]

    @property
    def weights(self) -> int:
        """How many elements the shared operands of the dots have. A transposed one is not counted again."""
        return sum({base_of(dot.args[1]): dot.args[1].size for dot in self.dots}.values())

    @property
    def streams(self) -> float:
        """How many go through an average weight at a time."""
        passes = sum(weight.size for weight in {dot.args[1] for dot in self.dots})
        return sum(dot.shape[0] * dot.args[1].size for dot in self.dots) / passes if passes else 1

    def _row_shape(self, value: ir.Value) -> ir.Shape:
        return tuple(1 if axis == self._axes.get(value) else int(size) for axis, size in enumerate(value.shape))

    def _one_row(self, value: ir.Value) -> ir.Value:
        """The cell of `value`, with all of its axes."""
        return _reshape(self._cells[value], self._row_shape(value))

    def _source(self, value: ir.Value) -> ir.Value:
        shape, axis = squeezed(self._row_shape(value)), self._axes.get(value)
        if value.is_uniform and axis is not None:
            return ir.Value(Primitive.CONSTANT, (), value.attr, value.dtype, shape)
        while axis is None and value.primitive is Primitive.RESHAPE:
            (value,) = value.args
        return ir.input_(value.dtype, shape, Source(value, axis))

    def _lower(self, value: ir.Value) -> ir.Value:
        shape, attr = self._row_shape(value), value.attr
        if value.primitive is Primitive.MAP:
            return _map(attr, [self._cells[arg] for arg in value.args], value.dtype)
        args = [self._one_row(arg) for arg in value.args]
        match value.primitive:
            case Primitive.CONSTANT:
                return self._source(value)
            case Primitive.IOTA if attr == self._axes[value]:
                return ir.broadcast(ir.input_(value.dtype, (), Source(value, attr)), shape)
            case Primitive.IOTA:
                axis = len(squeezed(shape[:attr])) if shape[attr] > 1 else None
                if axis is None:
                    return ir.full(shape, 0, value.dtype)
                return ir.Value(Primitive.IOTA, (), axis, value.dtype, squeezed(shape))
            case Primitive.RESHAPE:
                return args[0]
            case Primitive.TRANSPOSE:
                return ir.transpose(args[0], attr)
            case Primitive.BROADCAST:
                return ir.broadcast(args[0], shape)
            case Primitive.SLICE:
                starts, steps = (tuple(map(int, numbers)) for numbers in attr)
                return ir.Value(Primitive.SLICE, (args[0],), (starts, steps), value.dtype, shape)
            case Primitive.CONCAT:
                return ir.Value(Primitive.CONCAT, tuple(self._cells[arg] for arg in value.args), *_joint(value, args))
            case Primitive.REDUCE:
                return _reduce(attr[0], args[0], attr[1])
        return self._dot(value, *args)

    def _dot(self, value: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
        axes = value.attr
        a_free, b_free = axes.free_axes(a.rank, b.rank)
        a_shared, b_shared = (arg not in self._axes for arg in value.args)
        if _is_product(value) and (a_shared or b_shared):
            left, right = (a, a_free, axes.a_summed), (b, b_free, axes.b_summed)
            (x, x_free, x_summed), (w, w_free, w_summed) = (right, left) if a_shared else (left, right)
            x, w = _dense(_grouped(x, x_free, x_summed)), _grouped(w, w_summed, w_free)
            if is_shared(w):
                product = ir.Value(Primitive.DOT, (x, w), _MATMUL, value.dtype, (x.shape[0], w.shape[1]))
                return ir.transpose(product, (1, 0)) if a_shared else product
        a = _grouped(a, axes.a_batch, a_free, (), axes.a_summed)
        b = _grouped(b, axes.b_batch, (), b_free, axes.b_summed)
        shape = tuple(map(max, a.shape, b.shape))
        factors = [_reshape(ir.broadcast(factor, shape), squeezed(shape)) for factor in (a, b)]
        return _reduce("add", _reshape(_map("mul", factors, value.dtype), shape), [3])

    def _total(self, partial: rows.Partial) -> Total:
        value, function, terms = partial
        if all(map(_is_product, terms)):
            products = [self._factors(term) for term in terms]
            shapes = {(a.shape[1], b.shape[1]) for a, b in products}
            if len(shapes) == 1 and 1 not in shapes.pop():
                return Total(value, function, value.dtype, products=products)
        cells = [_dense(_reshape(self._lower(term), squeezed(value.shape))) for term in terms]
        if value.dtype == bool:  # a vector's truth is -1, and a scalar's is 1
            function = {"and": "min", "or": "max"}[function]
            cells = [_map("cast", [cell], np.dtype(np.uint8)) for cell in cells]
        return Total(value, function, cells[0].dtype, terms=cells)

    def _factors(self, dot: ir.Value) -> tuple[ir.Value, ir.Value]:
        a, b = map(self._one_row, dot.args)
        a_free, b_free = dot.attr.free_axes(a.rank, b.rank)
        return _dense(_grouped(a, dot.attr.a_summed, a_free)), _dense(_grouped(b, dot.attr.b_summed, b_free))


def _is_product(value: ir.Value) -> bool:
    return value.primitive is Primitive.DOT and value.dtype in _PRODUCT_TYPES and not value.attr.a_batch


# Cells are made directly wherever the IR's own functions could fold them into arrays, which would have to be stored.


def _map(function: str, args: Sequence[ir.Value], dtype: np.dtype[Any]) -> ir.Value:
    return ir.Value(Primitive.MAP, tuple(args), function, dtype, args[0].shape)


def _copy(cell: ir.Value) -> ir.Value:
    return ir.reshape(_map("cast", [ir.reshape(cell, squeezed(cell.shape))], cell.dtype), cell.shape)


def _dense(cell: ir.Value) -> ir.Value:
    """The cell, as consecutive vectors in the tile."""
    return cell if is_dense(cell) and not is_shared(cell) else _copy(cell)


def _reshape(cell: ir.Value, shape: ir.Shape) -> ir.Value:
    if squeezed(shape) != squeezed(cell.shape) and not is_dense(cell):
        cell = _copy(cell)
    return ir.reshape(cell, shape)


def _grouped(cell: ir.Value, *groups: tuple[int, ...]) -> ir.Value:
    """The cell with one axis for each group of its axes."""
    shape = tuple(math.prod(cell.shape[axis] for axis in group) for group in groups)
    return _reshape(ir.transpose(cell, sum(groups, ())), shape)


def _reduce(function: str, cell: ir.Value, axes: Sequence[int]) -> ir.Value:
    present = [axis for axis, size in enumerate(cell.shape) if size > 1]
    vanishing = tuple(index for index, axis in enumerate(present) if axis in axes)
    shape = tuple(cell.shape[axis] for axis in present if axis not in axes)
    cell = _reshape(cell, squeezed(cell.shape))
    return ir.Value(Primitive.REDUCE, (cell,), (function, vanishing), cell.dtype, shape) if vanishing else cell


def _joint(concat: ir.Value, pieces: Sequence[ir.Value]) -> tuple[Any, np.dtype[Any], ir.Shape]:
    """The attr, dtype and shape of a `CONCAT` of cells. They may lack the axis, so the attr has their lengths too."""
    before, after = pieces[0].shape[: concat.attr], pieces[0].shape[concat.attr + 1 :]
    lengths = tuple(piece.shape[concat.attr] for piece in pieces)
    return (len(squeezed(before)), lengths), concat.dtype, squeezed((*before, sum(lengths), *after))
