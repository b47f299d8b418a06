"""Kernels that combine the elements along axes, always in the same order."""

import math
from collections.abc import Callable, Container

import numpy as np

from tensorstream_py import ir

from ..kernel import Kernel, Partial, Scratch, Stored, Target
from .elements import Elements
from .fusion import Fusion
from .loops import Register, Vectors
from .offsets import Offset, View, ceil_div, is_one, nominal, strides_of, varies
from .teams import MEMBER_STEPS, team_for
from .totals import Total

PART_STEPS = 512  # how many vectors one thread combines before the work is shared out
PART_ROWS = 32  # the same for a column of wide rows: a CPU's prefetcher can follow only so many of them
WIDE_ROW = 256  # elements
LEAST_SCAN_PART = 128  # elements
MANY_LINES = 1 << 14  # so many scans side by side fill a GPU as they are


def reduce(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    (x,), (function, axes) = value.args, value.attr
    code = Elements(f"reduce_{function}", target, fusion)
    kept, gone = _views(x, axes)
    count = math.prod(gone.sizes)
    # Lanes, and on a GPU neighbouring work-items, lie along whichever axis is last in memory.
    is_along_last = gone.strides[-1] == 1 and (varies(gone.sizes[-1]) or gone.sizes[-1] >= 8)
    if is_along_last:
        results, terms = Vectors(1, value.size, 1), code.vectors(count, [x], gone.sizes[-1:])
    else:
        results, terms = code.vectors(value.size, [x], kept.sizes[-1:]), Vectors(1, count, 1)
    team = team_for(code, value.size, count, is_along_last)
    if not target.is_cpu:
        length = team.size * MEMBER_STEPS
    elif not is_along_last and nominal(kept.sizes[-1] if kept.sizes else 1) >= WIDE_ROW:
        length = PART_ROWS
    else:
        length = PART_STEPS
    may_be_long = varies(count) or terms.total > length
    length = ir.derived(_part_length, terms.total, length)
    parts = ir.Varying(ceil_div(terms.total, length)) if may_be_long else 1

    def first_pass(out: Stored) -> Kernel:
        steps = parts * results.total
        with team.each(steps) as step:
            part, step = code.divide(step, results.total) if may_be_long else (Offset(), step)
            result = code.vector_at(step, results)
            total = Total(code, function, x.dtype, max(results.width, terms.width), count)
            first, end = "0", None
            if may_be_long:
                first = code.text(part * ir.Varying(length))
                end = f"LESSER({first} + {code.argument(length)}, {code.argument(terms.total)})"
            with team.loop(terms.total, first, end) as number:
                term = code.vector_at(number, terms)
                element = _element(code, x, (kept, result), (gone, term))
                total.include(element, code.live_lanes if terms.width > 1 else None)
            with team.result(total, total.across_lanes() if is_along_last else total.register) as combined:
                code.store(part * value.size + result, {out: code.cast(combined, x.dtype)})
        return team.finish(steps, code.cycles * ir.derived(min, length, terms.total))

    return in_parts(value, function, parts, first_pass, target)


def _part_length(terms: int, least: int) -> int:
    return max(least, math.isqrt(terms))


def in_parts(
    value: ir.Value, function: str, parts: int, first_pass: Callable[[Stored], Kernel], target: Target
) -> list[Kernel]:
    """`first_pass` writes one result for each of the parts, and a second kernel combines them."""
    if is_one(parts):
        return [first_pass(value)]
    partial = Partial(value.dtype, parts * value.size, value, parts)
    second = combine(partial, function, value, parts, target)
    second.groups *= ir.derived(min, parts - 1, 1)
    second.cycles *= ir.derived(min, parts - 1, 1)
    return [first_pass(partial), second]


def combine(partial: Scratch, function: str, value: ir.Value, parts: int, target: Target) -> Kernel:
    """The kernel that makes `value` of the [parts, elements] in `partial`. The number of parts varies."""
    code, size = Elements(f"combine_{function}", target, Fusion((), (), target)), ir.Varying(value.size)
    vectors, team = code.vectors(size, []), team_for(code, value.size, parts, is_along_last=False)
    with team.each(vectors.total) as step:
        result = code.vector_at(step, vectors)
        total = Total(code, function, partial.dtype, vectors.width, parts)
        with team.loop(parts) as part:
            total.include(code.load(partial, part * size + result))
        with team.result(total, total.register) as combined:
            code.store(result, {value: code.cast(combined, value.dtype)})
    return team.finish(vectors.total, 4 * parts)


def search(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    """An `ARG_REDUCE` along a short axis."""
    (x,), (function, axis) = value.args, value.attr
    code, int32 = Elements(f"arg_{function}", target, fusion), np.dtype(np.int32)
    kept, gone = _views(x, [axis])
    vectors = code.vectors(value.size, [x], kept.sizes[-1:])
    with code.shared_loop(vectors.total) as step:
        result = code.vector_at(step, vectors)
        best = code.variable(code.literal(ir.identity_of(function, x.dtype), x.dtype), vectors.width)
        found = code.variable(code.literal(0, int32), vectors.width)
        with code.loop(x.shape[axis]) as number:
            element = _element(code, x, (kept, result), (gone, number))
            is_no_better = code.apply("le", *((element, best) if function == "max" else (best, element)))
            stays = code.apply("or", is_no_better, code.apply("ne", best, best))
            code.assign(found, code.apply("select", stays, found, Register(f"(int)({code.text(number)})", int32)))
            code.assign(best, code.apply("select", stays, best, element))
        code.store(result, {value: code.cast(found, value.dtype)})
    return [code.finish(vectors.total, code.cycles * x.shape[axis])]


def scan(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    """A GPU cuts a long sum into parts. One kernel adds each up, and the next starts each from the parts before it."""
    (x,), (function, axis) = value.args, value.attr
    length, inner, outer = x.shape[axis], math.prod(x.shape[axis + 1 :]), math.prod(x.shape[:axis])
    # Not a product: that of a part may overflow where the running one is zero.
    is_cut = not target.is_cpu and function == "add" and nominal(length) > LEAST_SCAN_PART
    part_length = ir.Varying(ir.derived(_scan_part_length, length, outer * inner)) if is_cut else length
    parts = ceil_div(length, part_length) if is_cut else 1
    is_widened = x.dtype == np.float32 and target.has_double
    sums = Scratch(np.dtype(np.float64) if is_widened else x.dtype, outer * parts * inner)

    def walk(name: str, writes_value: bool) -> Kernel:
        code = Elements(name, target, fusion)
        columns = code.vectors(inner, [x])
        steps = outer * parts * columns.total
        with code.shared_loop(steps) as step:
            piece, column = code.divide(step, columns.total)
            line, part = code.divide(piece, parts) if is_cut else (piece, Offset())
            column = code.vector_at(column, columns)
            start, total = line * (length * inner) + column, Total(code, function, x.dtype, columns.width, length)
            first, end = "0", None
            if is_cut:
                first = code.text(part * part_length)
                end = f"LESSER({first} + {code.argument(part_length)}, {code.argument(length)})"
            if is_cut and writes_value:
                with code.loop(parts, end=code.text(part)) as earlier:
                    total.include(code.load(sums, (line * parts + earlier) * inner + column))
            with code.loop(length, first, end) as number:
                total.include(code.at(x, start + number * inner))
                if writes_value:
                    code.store(start + number * inner, {value: code.cast(total.register, x.dtype)})
            if not writes_value:
                code.store(piece * inner + column, {sums: code.cast(total.register, sums.dtype)})
        return code.finish(steps, code.cycles * part_length)

    if not is_cut:
        return [walk(f"scan_{function}", writes_value=True)]
    first_pass = walk("scan_parts", writes_value=False)
    first_pass.groups *= ir.derived(min, parts - 1, 1)
    return [first_pass, walk("scan_add", writes_value=True)]


def _scan_part_length(length: int, lines: int) -> int:
    return length if lines >= MANY_LINES else _part_length(length, LEAST_SCAN_PART)


def _views(x: ir.Value, axes: Container[int]) -> tuple[View, View]:
    """The axes of `x` that are kept, and those that are combined."""
    strides = strides_of(x.shape)
    groups = ([axis for axis in range(x.rank) if (axis in axes) == is_gone] for is_gone in (False, True))
    kept, gone = (View.of(0, [x.shape[axis] for axis in group], [strides[axis] for axis in group]) for group in groups)
    return kept, gone


def _element(code: Elements, x: ir.Value, *positions: tuple[View, Offset]) -> Register:
    """The element at a position in each of `_views`, of which at most one has lanes."""
    (narrow_view, narrow), (view, offset) = sorted(positions, key=lambda position: position[1].width)
    start = code.through(narrow_view, narrow)
    return code.together_or_by_lanes(x.dtype, offset, lambda offset: code.at(x, start + code.through(view, offset)))
