"""The source of a whole program, and the launches that run its waves.

A GPU gets one launch for all the kernels of a wave that have the same text. A CPU gets one launch for many waves:
waking a thread costs more than most kernels do, so its threads stay awake, and claim work-groups from a shared count.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from . import parts, sharing
from .kernel import BUFFER_COUNT, OFFSET_BITS, Kernel, Stored, Target

COUNTER_ENTRIES = 32  # the table starts with the counts that a CPU's threads share, which are zero between launches
LAUNCH_CYCLES = 4_000_000  # a thread that gave up waiting comes back with the next launch, after about this much work
PARALLEL_CYCLES = 200_000  # less is not worth a second thread

_BUFFERS = [f"b_{number}" for number in range(BUFFER_COUNT)]
_PARAMETERS = f"global long *entries, long first, {', '.join(f'BYTES {buffer}' for buffer in _BUFFERS)}"
FIRST_BUFFER_ARGUMENT = 2

_PRELUDE = f"""\
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef __clang__
#define ROLLED _Pragma("clang loop unroll(disable) vectorize(disable)")
#define UNROLLED _Pragma("clang loop unroll(full)")
#define APART static __attribute__((noinline, min_vector_width(512)))  // or it splits AVX-512 vectors in two
#else
#define ROLLED
#define UNROLLED
#define APART static
#endif
#define BYTES global char *
#define ADDRESS(entry) (buffers[(entry) >> {OFFSET_BITS}] + ((entry) & {(1 << OFFSET_BITS) - 1:#x}L))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
// Kernels share launches, and each has its groups numbered from zero.
#undef get_group_id
#undef get_num_groups
long launch_group(void) {{ return get_group_id(0); }}
long launch_groups(void) {{ return get_num_groups(0); }}
#define get_group_id(axis) own_group
#define get_num_groups(axis) own_groups
typedef BYTES Address;
typedef struct {{ long function, table, first_group, end_group, after; }} Task;"""

_CPU_FUNCTION = """\
APART void {name}(global const long *table, BYTES *buffers, long own_group, long own_groups) {{
{body}
}}"""

# Groups are claimed in order, and only when all that they wait for are done. So a thread that waits has nothing in
# hand, and waits for one that is running: it may leave, and the launch ends however few threads ever start.
#
# Results pass from one thread to another through `done`: released by the writer, and acquired by the reader. OpenCL
# 1.2's own fence binds only one work-group, and PoCL's is empty, so these are C11's wherever clang writes machine code.
_CPU_KERNEL = """\
#if defined(__clang__) && !defined(__SPIR__)
#define FENCE(order) __atomic_thread_fence(order)
#else
#define FENCE(order) mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void run({parameters}) {{
  BYTES buffers[] = {{{buffers}}};
  volatile global int *claimed = (global int *)entries, *done = claimed + 1, *gone = claimed + 2;
  global const Task *task = (global const Task *)(entries + first + 1);
  const int total = entries[first];
  for (int group, patience = PATIENCE; (group = *claimed) < total && patience > 0; patience--) {{
    while (group >= task->end_group) task++;
    if (*done < task->after || atomic_cmpxchg(claimed, group, group + 1) != group) continue;
    FENCE(__ATOMIC_ACQUIRE);
    global const long *table = entries + task->table;
    const long own_group = group - task->first_group, own_groups = task->end_group - task->first_group;
    switch (task->function) {{
{cases}
    }}
    FENCE(__ATOMIC_RELEASE);
    atomic_inc(done);
    patience = PATIENCE;
  }}
  FENCE(__ATOMIC_RELEASE);
  if (atomic_inc(gone) < launch_groups() - 1) return;
  FENCE(__ATOMIC_ACQUIRE);
  *claimed = *done = *gone = 0;
}}""".replace("PATIENCE", "400000")

# In private memory, every work-item would write out its own copy of `buffers`.
_GPU_KERNEL = """\
kernel __attribute__((reqd_work_group_size({size}, 1, 1))) void {name}({parameters}) {{
  local Address buffers[{count}];
  if (get_local_id(0) == 0) {{ {sharing} }}
  barrier(CLK_LOCAL_MEM_FENCE);
  global const Task *task = (global const Task *)(entries + first + 1);
  while (launch_group() >= task->end_group) task++;
  global const long *table = entries + task->table;
  const long own_group = launch_group() - task->first_group, own_groups = task->end_group - task->first_group;
{body}
}}"""


class Launch(NamedTuple):
    source: str  # of the part of the program that has the function
    function: str
    first: int  # where its tasks are listed in the table
    groups: int
    group_size: int
    kernels: list[Kernel]


class _Batch(NamedTuple):
    part: int
    waves: list[Sequence[Kernel]]


class Launches:
    """`table` has all that the source leaves out, with arrays in place of their addresses."""

    def __init__(self, waves: Sequence[Sequence[Kernel]], idle: Iterable[Kernel], target: Target) -> None:
        self._target = target
        kernels = list(itertools.chain(*waves))
        self._texts = sharing.texts([*kernels, *idle], shares=target.is_cpu)  # a GPU has no registers to spare
        keys = {kernel: (kernel.name, kernel.group_size, text.body) for kernel, text in self._texts.items()}
        # Sorted, because the wave of a kernel may depend on the size of the batch.
        numbers = {key: number for number, key in enumerate(sorted(set(keys.values())))}
        self._numbers = {kernel: numbers[key] for kernel, key in keys.items()}
        distinct = dict(sorted({number: kernel for kernel, number in self._numbers.items()}.items()))
        self._parts = [frozenset(distinct)]
        if target.is_cpu:
            lengths = tuple(len(self._texts[kernel].body) for kernel in distinct.values())
            texts = parts.Texts(lengths, [[self._numbers[kernel] for kernel in wave] for wave in waves])
            self._parts = parts.divide(texts, target.compute_units)
        self.sources = [self._source([(number, distinct[number]) for number in sorted(part)]) for part in self._parts]

        self.table: list[Stored | int] = [0] * COUNTER_ENTRIES
        self._starts = {}
        for kernel in kernels:
            self._starts[kernel] = len(self.table)
            self.table += [*kernel.table, *self._texts[kernel].entries]
        batches = self._cpu_batches(waves) if target.is_cpu else self._gpu_batches(waves)
        self.together = [self._launch(*batch) for batch in batches]
        self.apart = [self._launch(self._next_part(0, [kernel]), [[kernel]]) for kernel in kernels]

    @property
    def source(self) -> str:
        return "\n".join(self.sources)

    @property
    def is_brief(self) -> bool:
        """Whether all the work is so short that one thread of a CPU had better do it."""
        cycles = sum(_cycles(launch.kernels) for launch in self.together)
        return self._target.is_cpu and cycles < PARALLEL_CYCLES

    def name(self, kernel: Kernel) -> str:
        return f"{kernel.name}_{self._numbers[kernel]}"

    def _source(self, distinct: list[tuple[int, Kernel]]) -> str:
        helpers = {name: text for _, kernel in distinct for name, text in kernel.helpers.items()}
        template = _CPU_FUNCTION if self._target.is_cpu else _GPU_KERNEL
        sharing = " ".join(f"buffers[{number}] = {buffer};" for number, buffer in enumerate(_BUFFERS))
        common = {"parameters": _PARAMETERS, "buffers": ", ".join(_BUFFERS), "count": BUFFER_COUNT, "sharing": sharing}
        texts = [
            template.format(name=self.name(kernel), body=self._texts[kernel].body, size=kernel.group_size, **common)
            for _, kernel in distinct
        ]
        if self._target.is_cpu:
            call = "      case {}: {}(table, buffers, own_group, own_groups); break;"
            cases = "\n".join(call.format(number, self.name(kernel)) for number, kernel in distinct)
            texts.append(_CPU_KERNEL.format(cases=cases, **common))
        return "\n\n".join([_PRELUDE, *helpers.values(), *texts]) + "\n"

    def _cpu_batches(self, waves: Sequence[Sequence[Kernel]]) -> list[_Batch]:
        batches: list[_Batch] = []
        cycles = part = 0
        for waiting in waves:
            while waiting:
                part = self._next_part(part, waiting)
                if not batches or cycles >= LAUNCH_CYCLES or part != batches[-1].part:
                    batches.append(_Batch(part, []))
                    cycles = 0
                ready = [kernel for kernel in waiting if self._numbers[kernel] in self._parts[part]]
                waiting = [kernel for kernel in waiting if self._numbers[kernel] not in self._parts[part]]
                batches[-1].waves.append(ready)
                cycles += _cycles(ready)
        return batches

    def _next_part(self, first: int, kernels: Iterable[Kernel]) -> int:
        """The first part from `first` on, and round again, that has one of `kernels`."""
        numbers = {self._numbers[kernel] for kernel in kernels}
        return next(part for part in [*range(first, len(self._parts)), *range(first)] if numbers & self._parts[part])

    def _gpu_batches(self, waves: Sequence[Sequence[Kernel]]) -> list[_Batch]:
        number = self._numbers.__getitem__
        alike = (list(same) for wave in waves for _, same in itertools.groupby(sorted(wave, key=number), number))
        return [_Batch(0, [same]) for same in alike]

    def _launch(self, part: int, waves: Sequence[Sequence[Kernel]]) -> Launch:
        kernels, first = list(itertools.chain(*waves)), len(self.table)
        self.table.append(sum(kernel.groups for kernel in kernels))
        groups = 0
        for wave in waves:
            after = groups
            for kernel in wave:
                self.table += [self._numbers[kernel], self._starts[kernel], groups, groups + kernel.groups, after]
                groups += kernel.groups
        if not self._target.is_cpu:
            return Launch(self.sources[part], self.name(kernels[0]), first, int(groups), kernels[0].group_size, kernels)
        threads = min(groups, self._target.compute_units, 1 + _cycles(kernels) // PARALLEL_CYCLES)
        return Launch(self.sources[part], "run", first, int(threads), 1, kernels)


def _cycles(kernels: Iterable[Kernel]) -> int:
    """A kernel that gives no estimate, but has several groups, is taken to be long."""
    return sum(kernel.cycles or (LAUNCH_CYCLES if kernel.groups > 1 else 0) for kernel in kernels)
