"""Who computes one result of a reduction: a work-item alone, or a few of a GPU's group together."""

import contextlib
from collections.abc import Iterator

from tensorstream_py import ir

from .. import scalars
from ..kernel import Kernel
from .elements import Elements
from .loops import Register
from .offsets import Offset, ceil_div, is_one, nominal, power_of_two_from
from .totals import Total

MEMBER_STEPS = 32  # a member waits for memory at each, so more terms are cut into parts
LEAST_STEPS = 4  # fewer are not worth another member
SECTOR = 8  # neighbouring elements that a GPU loads as one


class Alone:
    """One work-item takes all the terms. A kernel calls `each`, then `loop` and `result` inside it, then `finish`."""

    size = 1

    def __init__(self, code: Elements) -> None:
        self.code = code

    def each(self, count: int) -> contextlib.AbstractContextManager[Offset]:
        """Which of `count` results to compute."""
        return self.code.shared_loop(count)

    def loop(self, count: int, first: str = "0", end: str | None = None) -> contextlib.AbstractContextManager[Offset]:
        return self.code.loop(count, first, end, unroll=1 if self.code.target.is_cpu else LEAST_STEPS)

    def result(self, total: Total, own: Register) -> contextlib.AbstractContextManager[Register]:
        """A block for storing what the members' `own` results come to."""
        return contextlib.nullcontext(own)

    def finish(self, count: int, cycles_per_result: int) -> Kernel:
        return self.code.finish(count, cycles_per_result)


class Team(Alone):
    """`size` work-items, which are `apart` in their group. Each takes every `size`th term."""

    def __init__(self, code: Elements, size: int, apart: int) -> None:
        super().__init__(code)
        self.size, self.apart = size, apart

    @contextlib.contextmanager
    def each(self, count: int) -> Iterator[Offset]:
        """All must meet at the barriers, so spare teams repeat the last result."""
        code = self.code
        code.kernel.group_size = group_size = code.target.group_size
        size, apart = code.number(self.size), code.number(self.apart)
        code.line(f"const uint item = get_local_id(0), size = {size}, apart = {apart}, member = item / apart % size;")
        code.line(f"const long team = get_group_id(0) * ({group_size} / size) + item / (apart * size) + item % apart;")
        code.line(f"const bool is_leader = member == 0 && team < {code.argument(count)};")
        yield code.counter(f"LESSER(team, {code.argument(count - 1)})", count)

    def loop(self, count: int, first: str = "0", end: str | None = None) -> contextlib.AbstractContextManager[Offset]:
        return self.code.loop(count, f"{first} + member", end or self.code.number(count), "size", unroll=LEAST_STEPS)

    @contextlib.contextmanager
    def result(self, total: Total, own: Register) -> Iterator[Register]:
        """It declares local memory, so it may not be inside any block."""
        code = self.code
        code.line(f"local {scalars.register_type(total.dtype)} shared[{code.kernel.group_size}];")
        code.line(f"shared[item] = {own.text};")
        with code.block("for (uint span = size / 2; span > 0; span /= 2)"):
            code.line("barrier(CLK_LOCAL_MEM_FENCE);")
            with code.block("if (member < span)"):
                pair = [code.register(f"shared[item{far}]", total.dtype) for far in ("", " + span * apart")]
                code.line(f"shared[item] = {code.apply(total.function, *pair).text};")
        with code.block("if (is_leader)"):
            yield Register("shared[item]", total.dtype)

    def finish(self, count: int, cycles_per_result: int) -> Kernel:
        self.code.kernel.groups = ceil_div(count * self.size, self.code.kernel.group_size)
        return self.code.kernel


def _team_size(terms: int, most: int) -> int:
    return max(1, min(most, power_of_two_from(terms // LEAST_STEPS)))


def team_for(code: Elements, results: int, terms: int, is_along_last: bool) -> Alone:
    """Neighbours share a result if its terms are next to each other in memory, and else take a result each."""
    if code.target.is_cpu:
        return Alone(code)
    group_size = code.target.group_size
    neighbours = 1 if is_along_last else min(SECTOR, power_of_two_from(nominal(results)))
    size = ir.derived(_team_size, terms, group_size // neighbours)  # an argument of the kernel, if the terms vary
    return Alone(code) if is_one(size) else Team(code, size, 1 if is_along_last else group_size // size)
