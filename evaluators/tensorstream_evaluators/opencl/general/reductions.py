"""Kernels that combine the elements along axes, always in the same order."""

import contextlib
import math
from collections.abc import Callable, Container

import numpy as np

from tensorstream_py import ir

from .. import scalars
from ..kernel import Kernel, Scratch, Stored, Target
from .elements import Elements
from .fusion import Fusion
from .loops import Register, Vectors
from .offsets import Offset, View, ceil_div, is_one, nominal, strides_of, varies

SHORT_SUM = 32  # so few terms need no more precision than they have
PART_STEPS = 512  # how many vectors one thread combines before the work is shared out
PART_ROWS = 32  # the same for a column of wide rows: a CPU's prefetcher can follow only so many of them
WIDE_ROW = 256  # elements


class Total:
    """A running result. A long sum of floats is kept as a double, or without those with its rounding error."""

    def __init__(self, code: Elements, function: str, dtype: np.dtype, width: int, count: int) -> None:
        self.code, self.function = code, function
        is_long = dtype == np.float32 and function in ("add", "mul") and (varies(count) or count > SHORT_SUM)
        self.dtype = np.dtype(np.float64) if is_long and code.target.has_double else dtype
        self.identity = code.literal(ir.identity_of(function, self.dtype), self.dtype)
        self.register = code.variable(self.identity, width)
        is_compensated = is_long and function == "add" and not code.target.has_double
        self.error = code.variable(self.identity, width) if is_compensated else None

    def include(self, term: Register, live_lanes: str | None = None) -> None:
        code, width = self.code, self.register.width
        term = code.cast(term, self.dtype)
        if live_lanes:
            is_live = code.register(f"{code.lane_numbers(width)} < (int){live_lanes}", np.dtype(bool), width)
            term = code.apply("select", is_live, term, self.identity)
        if not self.error:
            return code.assign(self.register, code.apply(self.function, self.register, term))
        term = code.apply("sub", term, self.error)
        total = code.apply("add", self.register, term)
        lost = code.apply("sub", code.apply("sub", total, self.register), term)
        code.line(f"{self.error.text} = isfinite({lost.text}) ? {lost.text} : {self.identity.widened(width)};")
        code.assign(self.register, total)

    def across_lanes(self) -> Register:
        text, dtype, width = self.register
        return self.code.register(scalars.fold(self.function, text, dtype, width, self.code.kernel.helpers), dtype)

    def across_group(self) -> Register:
        """The result of all the work-items of a GPU's group, in the first of them."""
        code = self.code
        code.line(f"shared[get_local_id(0)] = {self.register.text};")
        with code.block(f"for (int span = {code.kernel.group_size // 2}; span > 0; span /= 2)"):
            code.line("barrier(CLK_LOCAL_MEM_FENCE);")
            with code.block("if (get_local_id(0) < span)"):
                pair = [code.register(f"shared[get_local_id(0){far}]", self.dtype) for far in ("", " + span")]
                code.line(f"shared[get_local_id(0)] = {code.apply(self.function, *pair).text};")
        return Register("shared[0]", self.dtype)


def reduce(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    (x,), (function, axes) = value.args, value.attr
    code = Elements(f"reduce_{function}", target, fusion)
    kept, gone = _views(x, axes)
    count = math.prod(gone.sizes)
    # Lanes, and on a GPU neighbouring work-items, lie along whichever axis is last in memory.
    is_along_last = gone.strides[-1] == 1 and (varies(gone.sizes[-1]) or gone.sizes[-1] >= (8 if target.is_cpu else 32))
    if is_along_last:
        results, terms = Vectors(1, value.size, 1), code.vectors(count, [x], gone.sizes[-1:])
    else:
        results, terms = code.vectors(value.size, [x], kept.sizes[-1:]), Vectors(1, count, 1)
    by_groups = is_along_last and not target.is_cpu
    length = PART_STEPS * (target.group_size // 8 or 1) if by_groups else PART_STEPS
    if target.is_cpu and not is_along_last and nominal(kept.sizes[-1] if kept.sizes else 1) >= WIDE_ROW:
        length = PART_ROWS
    may_be_long = varies(count) or terms.total > length
    length = max(length, math.isqrt(terms.total))
    parts = ir.Varying(ceil_div(terms.total, length)) if may_be_long else 1

    def first_pass(out: Stored) -> Kernel:
        steps = parts * results.total
        if by_groups:
            code.kernel.group_size, code.kernel.groups = target.group_size, int(steps)
        with _own_group(code, steps) if by_groups else code.shared_loop(steps) as step:
            part, step = code.divide(step, results.total) if may_be_long else (Offset(), step)
            result = code.vector_at(step, results)
            total = Total(code, function, x.dtype, max(results.width, terms.width), count)
            first, end = "0", None
            if may_be_long:
                first = code.text(part * ir.Varying(length))
                end = f"LESSER({first} + {code.argument(length)}, {code.argument(terms.total)})"
            if by_groups:
                code.line(f"local {scalars.register_type(total.dtype)} shared[{target.group_size}];")
                first, end = f"{first} + get_local_id(0)", end or code.number(terms.total)
            with code.loop(terms.total, first, end, str(target.group_size if by_groups else 1)) as number:
                term = code.vector_at(number, terms)
                element = _element(code, x, (kept, result), (gone, term))
                total.include(element, code.live_lanes if terms.width > 1 else None)
            place = part * value.size + result
            if by_groups:
                combined = total.across_group()
                with code.block("if (get_local_id(0) == 0)"):
                    code.store(place, {out: code.cast(combined, x.dtype)})
                return code.kernel
            code.store(place, {out: code.cast(total.across_lanes() if is_along_last else total.register, x.dtype)})
        return code.finish(steps, code.cycles * min(length, terms.total))

    return in_parts(value, function, parts, first_pass, target, fusion)


def in_parts(
    value: ir.Value, function: str, parts: int, first_pass: Callable[[Stored], Kernel], target: Target, fusion: Fusion
) -> list[Kernel]:
    """`first_pass` writes one result for each of the parts, and a second kernel combines them."""
    if is_one(parts):
        return [first_pass(value)]
    partial = Scratch(value.dtype, parts * value.size)
    code, size = Elements(f"combine_{function}", target, fusion), ir.Varying(value.size)
    vectors = code.vectors(size, [])
    with code.shared_loop(vectors.total) as step:
        result = code.vector_at(step, vectors)
        total = Total(code, function, value.dtype, vectors.width, parts)
        with code.loop(parts) as part:
            total.include(code.load(partial, part * size + result))
        code.store(result, {value: code.cast(total.register, value.dtype)})
    second = code.finish(vectors.total, 4 * parts)
    if parts == 1:  # it stays in the source for a larger batch
        second.groups = 0
    return [first_pass(partial if second.groups else value), second]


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
    (x,), (function, axis) = value.args, value.attr
    code = Elements(f"scan_{function}", target, fusion)
    length, inner = x.shape[axis], math.prod(x.shape[axis + 1 :])
    outer, columns = math.prod(x.shape[:axis]), code.vectors(inner, [x])
    with code.shared_loop(outer * columns.total) as step:
        line, column = code.divide(step, columns.total)
        start = line * (length * inner) + code.vector_at(column, columns)
        total = Total(code, function, x.dtype, columns.width, length)
        with code.loop(length) as number:
            total.include(code.at(x, start + number * inner))
            code.store(start + number * inner, {value: code.cast(total.register, x.dtype)})
    return [code.finish(outer * columns.total, code.cycles * length)]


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


def _own_group(code: Elements, count: int) -> contextlib.AbstractContextManager[Offset]:
    return contextlib.nullcontext(code.counter("get_group_id(0)", ir.Varying(count)))
