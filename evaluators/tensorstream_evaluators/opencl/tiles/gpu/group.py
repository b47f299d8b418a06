"""How the work-items of a group share out the steps of a tile."""

import contextlib
from dataclasses import dataclass

from ...general.offsets import ceil_div
from ..code import Function, Machine
from ..memory import aligned

WARP = 32  # work-items that run in lockstep, on most GPUs


@dataclass(eq=False)
class Group(Machine):
    """A machine whose registers hold one lane each."""

    busy: int = 0  # the work-items that have been given work since the last barrier

    attributes = "noinline"
    index_type = "int"
    read_only = ""  # a GPU may read what is `const` through a cache that misses other work-items' writes

    @property
    def size(self) -> int:
        return self.kernel.group_size

    def share(self, function: Function, jobs: int) -> contextlib.AbstractContextManager:
        """A loop of `job` over this work-item's part of `range(jobs)`. Those that are idle get the first."""
        function.parameter("uint", "first", f"(get_local_id(0) + {-self.busy % self.size}) % {self.size}")
        self.busy += aligned(jobs, WARP)
        return function.block(f'_Pragma("nounroll") for (uint job = first; job < {jobs}; job += {self.size})')

    def rounds(self, jobs: int) -> int:
        return ceil_div(jobs, self.size)

    def barrier(self) -> None:
        self.kernel.line("barrier(CLK_GLOBAL_MEM_FENCE);")
        self.busy = 0


def block_cycles(height: int, width: int) -> float:
    """For one update of a block of accumulators, on a GPU that does four multiply-adds for each load."""
    return height + width + height * width / 4
