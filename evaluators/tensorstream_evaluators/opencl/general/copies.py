"""Kernels that put elements in their places: maps, concatenations and scatters."""

import itertools
import math

import numpy as np

from tensorstream_py import ir

from ..kernel import Kernel, Scratch, Target
from .elements import Elements
from .fusion import Cluster, Fusion
from .offsets import View, ceil_div
from .sorting import Sorted, sort

LEAST_SORTED_UPDATES = 4096  # a GPU goes through fewer in less time than it takes to launch a sort


def elementwise(cluster: Cluster, target: Target, fusion: Fusion) -> list[Kernel]:
    """All of an element's outputs are computed before any is stored, so an output may lie where an input does."""
    code = Elements("map", target, fusion, own=set(cluster.outputs))
    vectors = code.vectors(cluster.outputs[0].size, cluster.outputs)
    with code.shared_loop(vectors.total) as step:
        offset = code.vector_at(step, vectors)
        code.store(offset, {output: code.at(output, offset) for output in reversed(cluster.outputs)})
    return [code.finish(vectors.total, code.cycles)]


def concat(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    axis = value.attr
    outer, inner = math.prod(value.shape[:axis]), math.prod(value.shape[axis + 1 :])
    starts = itertools.accumulate((piece.shape[axis] * inner for piece in value.args), initial=0)
    stride = value.shape[axis] * inner
    views = [
        View.of(ir.Varying(start), (outer, piece.shape[axis] * inner), (stride, 1))
        for piece, start in zip(value.args, starts)
    ]
    return [_copy(piece, value, view, target, fusion) for piece, view in zip(value.args, views)]


def _copy(source: ir.Value, out: ir.Value, view: View, target: Target, fusion: Fusion) -> Kernel:
    code = Elements("copy", target, fusion)
    vectors = code.vectors(source.size, [source], view.sizes[-1:])
    with code.shared_loop(vectors.total) as step:
        offset = code.vector_at(step, vectors)
        code.store(offset, {out: code.at(source, offset)}, view)
    return code.finish(vectors.total, code.cycles)


def scatter(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    """Each work-item owns a strip of columns in a band of rows, and goes through all the updates in order.

    A CPU's strips are as wide as its cores allow, since each is a pass over the memory of all the updates.
    """
    base, indices, updates = value.args
    if not target.is_cpu and indices.dtype.kind == "i" and ir.magnitude(indices.size) >= LEAST_SORTED_UPDATES:
        return _sorted_scatter(value, target, fusion)
    code = Elements(f"scatter_{value.attr}", target, fusion)
    rows, inner = value.shape[0], math.prod(value.shape[1:])
    columns = code.vectors(inner, [updates])
    wanted = target.compute_units * (1 if target.is_cpu else target.group_size)
    breadth = ceil_div(columns.total, wanted) if target.is_cpu else 1
    strips = ceil_div(columns.total, breadth)
    height = ir.Varying(ceil_div(rows, ceil_div(wanted, strips)))
    steps = ceil_div(rows, height) * strips
    with code.shared_loop(steps) as step:
        band, strip = code.divide(step, strips)
        top, left = code.text(band * height), code.text(strip * breadth)
        right = f"LESSER({left} + {code.number(breadth)}, {code.number(columns.total)})"
        end = code.text(code.counter(f"LESSER({top} + {code.number(height)}, {code.number(rows)})", rows + 1))
        with code.loop(indices.size) as update:
            index = code.cast(code.at(indices, update), np.dtype(np.int64)).text
            with (
                code.block(f"if ({index} >= {top} && {index} < {end})"),
                code.loop(columns.total, left, right) as number,
            ):
                column = code.vector_at(number, columns)
                place = code.counter(index, rows) * inner + column
                new = code.at(updates, update * inner + column)
                code.store(
                    place, {value: code.apply("add", code.load(value, place), new) if value.attr == "add" else new}
                )
    code.kernel.read(value)  # even to overwrite it, this must wait for the copy
    whole = View.of(0, [value.size], [1])
    return [_copy(base, value, whole, target, fusion), code.finish(steps, code.cycles * indices.size * breadth)]


def _sorted_scatter(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    """A stable sort brings the updates of a row together, and each element finds its own by bisection."""
    base, indices, updates = value.args
    count, inner = indices.size, math.prod(value.shape[1:])
    by_row = Sorted(Scratch(np.dtype(np.int64), count), Scratch(np.dtype(np.int64), count))
    code = Elements(f"scatter_sorted_{value.attr}", target, fusion)
    with code.shared_loop(value.size) as step:
        row, column = code.divide(step, inner)
        element = code.variable(code.at(base, step), 1)
        code.line(f"long first = 0, most = {code.argument(count)};")
        with code.block("while (first < most)"):
            guess = code.counter("(first + most) / 2", count)
            with code.block(f"if ({code.load(by_row.keys, guess).text} < {code.text(row)})"):
                code.line(f"first = {code.text(guess)} + 1;")
            with code.block("else"):
                code.line(f"most = {code.text(guess)};")
        with code.loop(count, "first", code.argument(count)) as place:
            code.line(f"if ({code.load(by_row.keys, place).text} != {code.text(row)}) break;")
            new = code.at(updates, code.counter(code.load(by_row.order, place).text, count) * inner + column)
            code.assign(element, code.apply("add", element, new) if value.attr == "add" else new)
        code.store(step, {value: element})
    return [*sort(indices, by_row, target, fusion), code.finish(value.size, code.cycles)]
