"""Kernels that put elements in their places: maps, concatenations, scatters and sorts."""

import itertools
import math

import numpy as np

from tensorstream_py import ir

from ..kernel import Kernel, Scratch, Stored, Target
from .elements import Elements
from .fusion import Cluster, Fusion
from .loops import Register
from .offsets import Counter, Offset, View, ceil_div


def elementwise(cluster: Cluster, target: Target, fusion: Fusion) -> list[Kernel]:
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
    """Each work-item owns some columns of a band of rows, and goes through all the updates in order."""
    base, indices, updates = value.args
    code = Elements(f"scatter_{value.attr}", target, fusion)
    rows, inner = value.shape[0], math.prod(value.shape[1:])
    columns = code.vectors(inner, [updates])
    wanted = target.compute_units * (1 if target.is_cpu else target.group_size)
    height = ir.Varying(ceil_div(rows, ceil_div(wanted, columns.total)))
    steps = ceil_div(rows, height) * columns.total
    with code.shared_loop(steps) as step:
        band, number = code.divide(step, columns.total)
        column, top = code.vector_at(number, columns), code.text(band * height)
        end = code.text(code.counter(f"LESSER({top} + {code.number(height)}, {code.number(rows)})", rows + 1))
        with code.loop(indices.size) as update:
            index = code.cast(code.at(indices, update), np.dtype(np.int64)).text
            with code.block(f"if ({index} >= {top} && {index} < {end})"):
                place = code.counter(index, rows) * inner + column
                new = code.at(updates, update * inner + column)
                code.store(
                    place, {value: code.apply("add", code.load(value, place), new) if value.attr == "add" else new}
                )
    code.kernel.read(value)  # even to overwrite it, this must wait for the copy
    whole = View.of(0, [value.size], [1])
    return [_copy(base, value, whole, target, fusion), code.finish(steps, code.cycles * indices.size)]


def argsort(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    """A merge sort, in which each element finds its own place by bisecting the neighbouring run."""
    (x,), length = value.args, value.shape[-1]
    order: Stored = Scratch(value.dtype, value.size)
    code = Elements("sort_begin", target, fusion)
    with code.shared_loop(value.size) as step:
        code.store(step, {order: Register(code.text(code.divide(step, length)[1]), value.dtype)})
    kernels = [code.finish(value.size, code.cycles)]
    passes = max(1, (length - 1).bit_length())
    for number in range(passes):
        merged = value if number == passes - 1 else Scratch(value.dtype, value.size)
        kernels.append(_merge(x, order, merged, number, Elements("sort_merge", target, fusion)))
        order = merged
    return kernels


def _merge(x: ir.Value, order: Stored, merged: Stored, log_run: int, code: Elements) -> Kernel:
    length = x.shape[-1]
    with code.shared_loop(x.size) as step:
        row, position = code.divide(step, length)

        def key(index: Register) -> str:
            return code.load(x, row * length + Offset.of(Counter(index.text, length))).text

        index = code.load(order, step)
        own_key, size, shift = key(index), code.number(length), code.argument(log_run)
        code.line(f"const long position = {code.text(position)}, run = position >> {shift}, span = 1L << {shift};")
        code.line(f"const long other = LESSER((run ^ 1) * span, {size});")
        code.line(f"long low = other, high = LESSER(other + span, {size});")
        with code.block("while (low < high)"):
            middle = code.counter("(low + high) / 2", length)
            other_key = key(code.load(order, row * length + middle))
            # Among equals, the elements of the earlier run come first.
            is_before = f"run & 1 ? !{_is_less(own_key, other_key)} : {_is_less(other_key, own_key)}"
            code.line(f"if ({is_before}) low = {code.text(middle)} + 1; else high = {code.text(middle)};")
        place = code.counter("position - (run & 1) * span + low - other", length)
        code.store(row * length + place, {merged: index})
    return code.finish(x.size, 20 + 10 * log_run)


def _is_less(x: str, y: str) -> str:
    return f"({x} < {y} || ({x} == {x} && {y} != {y}))"
