"""Writing rows into residents where they lie."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
import pyopencl as cl

from tensorstream_py.evaluator import Scatter

from . import forks, programs
from .kernel import Target
from .memory import Memory

MOST_INLINE = 1 << 18  # elements; to write fewer takes less time than the other cores could save
GPU_LANES = 32

# Integers are added without their signs, since only then do they wrap.
_TYPES = {"float32": "float", "float64": "double", "int32": "uint", "int64": "ulong"}

# Each group owns the rows whose numbers end in its own, and goes through all the updates in order.
_KERNEL = """
kernel __attribute__((reqd_work_group_size(LANES, 1, 1)))
void scatter(global char *table, global const char *indices, global const char *updates, long8 sizes) {
  const long count = sizes.s3, rows = sizes.s4, width = sizes.s5;
  const long group = get_group_id(0), last_bits = get_num_groups(0) - 1;
  for (long i = 0; i < count; i++) {
    const long row = ((global const long *)(indices + sizes.s1))[i];
    if (row < 0 || row >= rows || (row & last_bits) != group) continue;
    global TYPE *restrict to = (global TYPE *)(table + sizes.s0) + row * width;
    global const TYPE *restrict from = (global const TYPE *)(updates + sizes.s2) + i * width;
    for (long column = get_local_id(0); column < width; column += LANES) to[column] ASSIGN from[column];
  }
}
"""


@functools.cache
def _source(dtype: np.dtype[np.generic], mode: str, lanes: int) -> str:
    macros = {"TYPE": _TYPES[dtype.name], "ASSIGN": "+=" if mode == "add" else "=", "LANES": lanes}
    pragmas = ["#pragma OPENCL EXTENSION cl_khr_fp64 : enable"] if dtype == np.float64 else []
    return "\n".join([*pragmas, *(f"#define {name} {text}" for name, text in macros.items()), _KERNEL])


class Scatters:
    """Each scatter of a run has a kernel object to itself, so that all are ready before the first one starts."""

    def __init__(self, memory: Memory, target: Target) -> None:
        self._memory = memory
        self.dtypes = [np.dtype(name) for name in _TYPES if target.has_double or name != "float64"]
        self._lanes = 1 if target.is_cpu else min(GPU_LANES, target.group_size)
        self._groups = 1 << (target.compute_units * (1 if target.is_cpu else 8)).bit_length() - 1
        self._kernels: dict[tuple[int, str, bool], cl.Kernel] = {}
        forks.register(self)

    def prepare(self, scatters: Sequence[Scatter]) -> list[Callable[[], object]]:
        memory = self._memory
        sources = [_source(scatter.target.dtype, scatter.mode, self._lanes) for scatter in scatters]
        is_brief = self._lanes == 1 and all(math.prod(each.updates.shape) <= MOST_INLINE for each in scatters)
        is_inline = is_brief and all(map(memory.driver.inline_program, sources))
        queue = memory.inline_queue if is_inline else memory.queue
        grid = (self._lanes * (1 if is_inline else self._groups),), (self._lanes,)
        launches = []
        for number, (source, (_, target, indices, updates)) in enumerate(zip(sources, scatters)):
            key = number, source, is_inline
            kernel = self._kernels.get(key) or self._new_kernel(source, is_inline)
            for index, resident in enumerate([target, indices, updates]):
                kernel.set_arg(index, resident.lease.block.buffer)
            if key not in self._kernels:  # If the driver cannot start it, it must say so while nothing has changed.
                kernel.set_arg(3, np.zeros(8, np.int64))
                cl.enqueue_nd_range_kernel(queue, kernel, *grid).wait()
                self._kernels[key] = kernel
            count, width = updates.shape[0], math.prod(updates.shape[1:])
            sizes = [target.offset, indices.offset, updates.offset, count, math.prod(target.shape) // width, width]
            kernel.set_arg(3, np.array([*sizes, 0, 0], np.int64))
            launches.append((queue, kernel, *grid))
        events: list[cl.Event] = []
        start = functools.partial(events.extend, itertools.starmap(cl.enqueue_nd_range_kernel, launches))
        return [start, queue.finish, functools.partial(cl.wait_for_events, events)]

    def _new_kernel(self, source: str, is_inline: bool) -> cl.Kernel:
        driver = self._memory.driver
        program = is_inline and driver.inline_program(source)
        return programs.kernel(program or driver.programs.program(source), "scatter")
