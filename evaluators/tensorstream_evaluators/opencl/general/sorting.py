"""A merge sort of indices. A work-item finds where its piece of a merge begins by bisection, and merges from there."""

from tensorstream_py import ir

from ..kernel import Kernel, Scratch, Stored, Target
from .elements import Elements
from .fusion import Fusion
from .loops import Register
from .offsets import Counter, Offset, ceil_div


def argsort(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    (x,), length = value.args, value.shape[-1]
    order: Stored = Scratch(value.dtype, value.size)
    code = Elements("sort_begin", target, fusion)
    with code.shared_loop(value.size) as step:
        code.store(step, {order: Register(code.text(code.divide(step, length)[1]), value.dtype)})
    kernels = [code.finish(value.size, code.cycles)]
    passes = max(1, (length - 1).bit_length())
    for number in range(passes):
        merged = value if number == passes - 1 else Scratch(value.dtype, value.size)
        kernels.append(_merge(x, order, merged, 1 << number, Elements("sort_merge", target, fusion)))
        order = merged
    return kernels


def _merge(x: ir.Value, order: Stored, merged: Stored, run: int, code: Elements) -> Kernel:
    """Each pair of sorted runs in `order` becomes one. Among equals, the elements of the left run come first."""
    length, piece = x.shape[-1], ir.Varying(min(2 * run, 256 if code.target.is_cpu else 8))
    pieces = ceil_div(length, piece)
    steps = x.size // length * pieces
    with code.shared_loop(steps) as step:
        row, number = code.divide(step, pieces)

        def at(position: str) -> Offset:
            return row * length + Offset.of(Counter(f"({position})", length))

        def is_less(first: str, second: str) -> str:
            a, b = (code.load(x, at(code.load(order, at(position)).text)).text for position in (first, second))
            return f"({a} < {b} | ({a} == {a} & {b} != {b}))"  # NaN is last

        code.line(f"const long size = {code.number(length)}, run = {code.argument(run)};")
        code.line(f"const long first = {code.text(number * piece)}, last = LESSER(first + {code.number(piece)}, size);")
        code.line("const long start = first & -2 * run, middle = LESSER(start + run, size);")
        code.line("const long stop = LESSER(middle + run, size), both = first + middle;  // left + right")
        code.line("long left = both - LESSER(stop, both - start), most = LESSER(middle, first);")
        with code.block("while (left < most)"):
            code.line("const long guess = (left + most) / 2;")
            code.line(f"if {is_less('both - guess - 1', 'guess')} most = guess; else left = guess + 1;")
        with code.block("for (long place = first, right = both - left; place < last; place++)"):
            code.line("bool takes_right = left == middle;")
            with code.block("if (left < middle && right < stop)"):
                code.line(f"takes_right = {is_less('right', 'left')};")
            code.store(at("place"), {merged: code.load(order, at("takes_right ? right : left"))})
            code.line("right += takes_right, left += !takes_right;")
    return code.finish(steps, 20 + 15 * piece)
