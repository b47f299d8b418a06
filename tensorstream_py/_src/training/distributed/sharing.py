"""Dividing a host's devices and cores among its ranks."""

import contextlib
import os
from collections.abc import Sequence

from ...base import extras
from .world import World

# Read when PoCL (old and new) and the BLAS libraries start.
_THREAD_COUNTS = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "OMP_NUM_THREADS")


def take_share_of_host(world: World) -> None:
    if world.size == 1:
        return
    os.environ["TENSORSTREAM_LOCAL_RANK"] = str(world.local_rank)
    cores, threads = share_of(world.gather_on_this_host(_allowed_cores()), world.local_rank)
    _keep_to(cores)
    for name in _THREAD_COUNTS:
        os.environ.setdefault(name, str(threads))
    pools = extras.require("threadpoolctl", "mpi", "Sharing cores between ranks").ThreadpoolController()
    for pool in pools.lib_controllers:
        pool.set_num_threads(min(threads, pool.num_threads))


def share_of(allowed: Sequence[Sequence[int]], local_rank: int) -> tuple[Sequence[int], int]:
    """A rank's cores and its number of threads. Ranks that the launcher allowed the same cores divide them.

    >>> share_of([[0, 1, 2, 3], [0, 1, 2, 3], [4, 5]], 1)
    ([2, 3], 2)
    """
    cores = allowed[local_rank]
    rivals = [rank for rank, theirs in enumerate(allowed) if theirs == cores]
    if len(rivals) > len(cores):
        return cores, 1
    count, place = len(cores) // len(rivals), rivals.index(local_rank)
    return cores[place * count : (place + 1) * count], count


def _allowed_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


def _keep_to(cores: Sequence[int]) -> None:
    """Bind the threads that exist. Those that start later inherit it."""
    if hasattr(os, "sched_setaffinity") and os.path.isdir("/proc/self/task"):
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores)
