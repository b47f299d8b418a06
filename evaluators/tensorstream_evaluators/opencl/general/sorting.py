"""A merge sort of integer keys, which carry their indices along.

A work-item finds where its piece of a merge begins by bisection, and merges from there without a branch.
"""

from typing import NamedTuple

import numpy as np

from tensorstream_py import ir

from ..kernel import Kernel, Scratch, Stored, Target
from .elements import Elements
from .fusion import Fusion
from .loops import Register
from .offsets import Counter, Offset, ceil_div

FIRST_RUN_BITS = 4  # runs so short are sorted by counting, for each element, those that go before it

_INT64 = np.dtype(np.int64)


class Sorted(NamedTuple):
    """Keys that ascend within each run, and where in its row each came from. A signed integer is its own key."""

    keys: Scratch
    order: Stored


def argsort(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    return sort(value.args[0], Sorted(Scratch(_INT64, value.size), value), target, fusion)


def sort(x: ir.Value, result: Sorted, target: Target, fusion: Fusion) -> list[Kernel]:
    """The kernels that sort the last axis of `x`. Ties keep their order, and NaN comes last."""
    code, keys = Elements("sort_keys", target, fusion), Scratch(_INT64, x.size)
    with code.shared_loop(x.size) as step:
        code.store(step, {keys: _key(code, code.at(x, step))})
    merges = int(ir.derived(max, 0, (x.shape[-1] - 1).bit_length() - FIRST_RUN_BITS))
    stages = [*(Sorted(Scratch(_INT64, x.size), Scratch(_INT64, x.size)) for _ in range(merges)), result]
    kernels = [code.finish(x.size, code.cycles), _rank(x, keys, stages[0], Elements("sort_rank", target, fusion))]
    for number in range(merges):
        run = 1 << (FIRST_RUN_BITS + number)
        kernels.append(_merge(x, stages[number], stages[number + 1], run, Elements("sort_merge", target, fusion)))
    return kernels


def _key(code: Elements, x: Register) -> Register:
    """An integer that is ordered as `x` is. The bits of a float are its sign, and then a size that ascends with it."""
    if x.dtype == np.uint64:
        return code.register(f"(long)({x.text} ^ (ulong)LONG_MIN)", _INT64)
    if x.dtype.kind != "f":
        return code.cast(x, _INT64)
    size = f"as_{'long' if x.dtype == np.float64 else 'int'}(fabs({x.text}))"
    return code.register(f"{x.text} != {x.text} ? LONG_MAX : {x.text} < 0 ? -{size} : {size}", _INT64)


def _rank(x: ir.Value, keys: Scratch, runs: Sorted, code: Elements) -> Kernel:
    length, run = x.shape[-1], 1 << FIRST_RUN_BITS
    with code.shared_loop(x.size) as step:
        row, index = code.divide(step, length)
        key = code.load(keys, step)
        code.line(f"const long own = {code.text(index)}, start = own & -{run};")
        code.line("long place = start;")
        with code.loop(length, "start", f"LESSER(start + {run}, {code.argument(length)})") as other:
            rival = code.load(keys, row * length + other).text
            code.line(f"place += ({rival} < {key.text}) | (({rival} == {key.text}) & ({code.text(other)} < own));")
        code.store(row * length + code.counter("place", length), {runs.keys: key, runs.order: Register("own", _INT64)})
    return code.finish(x.size, 2 * run)


def _merge(x: ir.Value, runs: Sorted, merged: Sorted, run: int, code: Elements) -> Kernel:
    """Each pair of `runs` becomes one. Among equals, the elements of the left run come first."""
    length, piece = x.shape[-1], ir.Varying(min(2 * run, 1024 if code.target.is_cpu else 8))
    pieces = ceil_div(length, piece)
    steps = x.size // length * pieces
    with code.shared_loop(steps) as step:
        row, number = code.divide(step, pieces)

        def at(position: str) -> Offset:
            return row * length + Offset.of(Counter(f"({position})", length))

        def is_less(first: str, second: str) -> str:
            return f"({code.load(runs.keys, at(first)).text} < {code.load(runs.keys, at(second)).text})"

        code.line(f"const long size = {code.argument(length)}, run = {code.argument(run)};")
        code.line(f"const long first = {code.text(number * piece)}, last = LESSER(first + {code.number(piece)}, size);")
        code.line("const long start = first & -2 * run, middle = LESSER(start + run, size);")
        code.line("const long stop = LESSER(middle + run, size), both = first + middle;  // left + right")
        code.line("long left = both - LESSER(stop, both - start), most = LESSER(middle, first);")
        with code.block("while (left < most)"):
            code.line("const long guess = (left + most) / 2;")
            code.line(f"if {is_less('both - guess - 1', 'guess')} most = guess; else left = guess + 1;")
        with code.block("for (long place = first, right = both - left; place < last; place++)"):
            is_lower = is_less("LESSER(right, stop - 1)", "LESSER(left, middle - 1)")
            code.line(f"const long takes_right = (left == middle) | ((right < stop) & {is_lower});")
            source = at("left + ((right - left) & -takes_right)")
            code.store(at("place"), {new: code.load(old, source) for old, new in zip(runs, merged)})
            code.line("right += takes_right, left += 1 - takes_right;")
    return code.finish(steps, 20 + 10 * piece)
