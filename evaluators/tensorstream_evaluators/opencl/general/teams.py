"""Who computes one result of a reduction: a CPU's thread alone, or a few work-items of a GPU's group together."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from tensorstream_py import ir

from .. import scalars
from ..kernel import Kernel, Target
from .elements import Elements
from .loops import Register
from .offsets import Offset, ceil_div, nominal, power_of_two_from, varies
from .totals import Total

MEMBER_STEPS = 32  # a member waits for memory at each, so more terms are cut into parts
LEAST_STEPS = 4  # fewer are not worth another member
SECTOR = 8  # neighbouring elements that a GPU loads as one


class Team(NamedTuple):
    """`size` work-items, which are `apart` in their group. Each takes every `size`th term."""

    size: int = 1
    apart: int = 1

    @staticmethod
    def of(target: Target, results: int, terms: int, is_along_last: bool) -> "Team":
        """Neighbours share a result if its terms are next to each other in memory, and else take a result each."""
        if target.is_cpu:
            return Team()
        most = target.group_size // (1 if is_along_last else min(SECTOR, power_of_two_from(nominal(results))))
        wanted = most if varies(terms) else power_of_two_from(terms // LEAST_STEPS)
        size = max(1, min(most, wanted))
        return Team(size, 1 if is_along_last else target.group_size // size)

    @staticmethod
    def fitted(target: Target, results: int, terms: int) -> "Team":
        """One that is chosen when the kernel runs, for terms that lie `results` apart."""
        if target.is_cpu:
            return Team()
        size = Team.of(target, int(results), int(terms), is_along_last=False).size
        return Team(ir.Varying(size), ir.Varying(target.group_size // size))

    @property
    def is_alone(self) -> bool:
        return self.size == 1 and not varies(self.size)

    @contextlib.contextmanager
    def each(self, code: Elements, count: int) -> Iterator[Offset]:
        """Which of `count` results is this team's. All must meet at barriers, so spare teams repeat the last."""
        if self.is_alone:
            with code.shared_loop(count) as step:
                yield step
            return
        code.kernel.group_size = group_size = code.target.group_size
        size, apart = code.number(self.size), code.number(self.apart)
        code.line(f"const uint item = get_local_id(0), size = {size}, apart = {apart}, member = item / apart % size;")
        code.line(f"const long team = get_group_id(0) * ({group_size} / size) + item / (apart * size) + item % apart;")
        code.line(f"const bool is_leader = member == 0 && team < {code.argument(count)};")
        yield code.counter(f"LESSER(team, {code.argument(count - 1)})", count)

    def loop(
        self, code: Elements, count: int, first: str = "0", end: str | None = None
    ) -> contextlib.AbstractContextManager[Offset]:
        """Over this member's part of the terms."""
        if self.is_alone:
            return code.loop(count, first, end, unroll=1 if code.target.is_cpu else LEAST_STEPS)
        return code.loop(count, f"{first} + member", end or code.number(count), "size", unroll=LEAST_STEPS)

    @contextlib.contextmanager
    def result(self, code: Elements, total: Total, own: Register) -> Iterator[Register]:
        """What the members' `own` results come to, in one of them."""
        if self.is_alone:
            yield own
            return
        code.line(f"local {scalars.register_type(total.dtype)} shared[{code.kernel.group_size}];")
        code.line(f"shared[item] = {own.text};")
        with code.block("for (uint span = size / 2; span > 0; span /= 2)"):
            code.line("barrier(CLK_LOCAL_MEM_FENCE);")
            with code.block("if (member < span)"):
                pair = [code.register(f"shared[item{far}]", total.dtype) for far in ("", " + span * apart")]
                code.line(f"shared[item] = {code.apply(total.function, *pair).text};")
        with code.block("if (is_leader)"):
            yield Register("shared[item]", total.dtype)

    def finish(self, code: Elements, count: int, cycles_per_result: float) -> Kernel:
        if self.is_alone:
            return code.finish(count, cycles_per_result)
        code.kernel.groups = int(ceil_div(count * self.size, code.kernel.group_size))
        return code.kernel
