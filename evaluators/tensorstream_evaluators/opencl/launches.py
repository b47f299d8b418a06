"""The source of a whole program, and the launches that run its waves.

A GPU gets one launch for all the kernels of a wave that have the same text. A CPU gets one launch for many waves:
waking a thread costs more than most kernels do, so its threads stay awake, and claim work-groups from a shared count.
"""

import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorstream_py import ir

from . import parts, sharing
from .kernel import BUFFER_COUNT, OFFSET_BITS, Kernel, Stored, Target

COUNTER_ENTRIES = 32  # the table starts with the counts that a CPU's threads share, which are zero between launches
LAUNCH_CYCLES = 4_000_000  # a thread that gave up waiting comes back with the next launch, after about this much work
PARALLEL_CYCLES = 200_000  # less is not worth a second thread

_MOST_TASK_ENTRIES = 6  # for one kernel: those of a `Task`, and a launch's number of groups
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
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))  // a hint, which may point outside its array
#define PREFETCH(address, to_write) __builtin_prefetch((const void *)(ulong)(address), to_write, 2 + to_write)
#else
#define PREFETCH(address, to_write)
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


class Filled(NamedTuple):
    """The launches for one set of sizes."""

    table: np.ndarray  # with zeros in place of the addresses
    launches: list[Launch]
    is_brief: bool  # whether all the work is so short that one thread of a CPU had better do it


class _Batch(NamedTuple):
    """Kernels of one wave, which are in one part of the program and can share a launch."""

    part: int
    kernels: list[Kernel]


class _Listed(NamedTuple):
    part: int
    first: int
    groups: int
    cycles: int
    kernels: list[Kernel]


class _Tasks:
    """The end of the table, from position `start` on: for each launch its number of groups, and then its tasks."""

    def __init__(self, start: int) -> None:
        self.entries: list[int] = []
        self.ended: list[_Listed] = []
        self.part = self.groups = self.cycles = 0  # of the launch that is being listed
        self._start = start
        self._tasks: list[int] = []
        self._kernels: list[Kernel] = []

    def add(self, kernel: Kernel, function: int, table: int, groups: int, after: int, cycles: int) -> None:
        self._tasks += function, table, self.groups, self.groups + groups, after
        self._kernels.append(kernel)
        self.groups += groups
        self.cycles += cycles

    def begin_launch(self, part: int) -> None:
        if self._kernels:
            first = self._start + len(self.entries)
            self.ended.append(_Listed(self.part, first, self.groups, self.cycles, self._kernels))
            self.entries += self.groups, *self._tasks
        self.part, self.groups, self.cycles, self._tasks, self._kernels = part, 0, 0, [], []


class Launches:
    """The table has all that the source leaves out. `arrays` says at which positions it takes their addresses."""

    def __init__(self, waves: Sequence[Sequence[Kernel]], target: Target) -> None:
        self._target = target
        kernels = list(itertools.chain(*waves))
        self._texts = sharing.texts(kernels, shares=target.is_cpu)  # a GPU has no registers to spare
        keys = {kernel: (kernel.name, kernel.group_size, text.body) for kernel, text in self._texts.items()}
        numbers = {key: number for number, key in enumerate(sorted(set(keys.values())))}
        self._numbers = {kernel: numbers[key] for kernel, key in keys.items()}
        distinct = dict(sorted({number: kernel for kernel, number in self._numbers.items()}.items()))
        self._parts = [frozenset(distinct)]
        if target.is_cpu:
            lengths = tuple(len(self._texts[kernel].body) for kernel in distinct.values())
            texts = parts.Texts(lengths, [[self._numbers[kernel] for kernel in wave] for wave in waves])
            self._parts = parts.divide(texts, target.compute_units)
        self.sources = [self._source([(number, distinct[number]) for number in sorted(part)]) for part in self._parts]

        entries: list[Stored | int] = [0] * COUNTER_ENTRIES
        self._starts = {}
        for kernel in kernels:
            self._starts[kernel] = len(entries)
            entries += [*kernel.table, *self._texts[kernel].entries]
        self.arrays = {position: entry for position, entry in enumerate(entries) if not isinstance(entry, int)}
        self.length = len(entries) + _MOST_TASK_ENTRIES * len(kernels)
        sizes = {position: entry for position, entry in enumerate(entries) if isinstance(entry, int)}
        formulas: dict[int, Any] = {position: size for position, size in sizes.items() if ir.is_formula(size)}
        distinct_formulas = {formula: number for number, formula in enumerate(dict.fromkeys(formulas.values()))}
        self._fixed = np.array([entry if type(entry) in (int, ir.Varying) else 0 for entry in entries], np.int64)
        self._varying = np.array([list(formulas), [distinct_formulas[each] for each in formulas.values()]], np.intp)
        self._batches = self._cpu_batches(waves) if target.is_cpu else self._gpu_batches(waves)
        ordered = [kernel for batch in self._batches for kernel in batch.kernels]
        work = [number for kernel in ordered for number in (kernel.groups, kernel.cycles)]
        self._calculate = ir.calculator([*work, *distinct_formulas])
        self._work_count = len(work)

    def fill(self, sizes: Sequence[int] = (), apart: bool = False, held: Collection[Kernel] = ()) -> Filled:
        """With `apart`, each kernel has a launch to itself. A wave that is `held` shares none with those before it."""
        numbers = self._calculate(sizes)
        work, tasks = iter(numbers[: self._work_count]), _Tasks(len(self._fixed))
        for part, kernels in self._batches:
            if not self._target.is_cpu or part != tasks.part or tasks.cycles >= LAUNCH_CYCLES or kernels[0] in held:
                tasks.begin_launch(part)
            after = tasks.groups
            for kernel, groups, cycles in zip(kernels, work, work):
                if groups:
                    if apart:
                        tasks.begin_launch(part)
                    # A kernel that gives no estimate, but has several groups, is taken to be long.
                    cycles = cycles or (LAUNCH_CYCLES if groups > 1 else 0)
                    tasks.add(
                        kernel, self._numbers[kernel], self._starts[kernel], groups, 0 if apart else after, cycles
                    )
        tasks.begin_launch(0)
        table = np.zeros(self.length, np.int64)
        table[: len(self._fixed)] = self._fixed
        table[self._varying[0]] = np.array(numbers[self._work_count :], np.int64)[self._varying[1]]
        table[len(self._fixed) :][: len(tasks.entries)] = tasks.entries
        is_brief = self._target.is_cpu and sum(batch.cycles for batch in tasks.ended) < PARALLEL_CYCLES
        return Filled(table, list(map(self._launch, tasks.ended)), is_brief)

    def idle(self, groups: int) -> tuple[np.ndarray, int]:
        """A table, and a `first` in it, with which a launch of elementwise kernels has no element to compute."""
        table = np.zeros(self.length + _MOST_TASK_ENTRIES, np.int64)
        table[self.length :] = 0, 0, 0, 0, groups, 0
        return table, self.length

    @property
    def source(self) -> str:
        return "\n".join(self.sources)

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
        part = 0
        for waiting in waves:
            while waiting:
                part = self._next_part(part, waiting)
                batches.append(
                    _Batch(part, [kernel for kernel in waiting if self._numbers[kernel] in self._parts[part]])
                )
                waiting = [kernel for kernel in waiting if self._numbers[kernel] not in self._parts[part]]
        return batches

    def _next_part(self, first: int, kernels: Iterable[Kernel]) -> int:
        """The first part from `first` on, and round again, that has one of `kernels`."""
        numbers = {self._numbers[kernel] for kernel in kernels}
        return next(part for part in [*range(first, len(self._parts)), *range(first)] if numbers & self._parts[part])

    def _gpu_batches(self, waves: Sequence[Sequence[Kernel]]) -> list[_Batch]:
        number = self._numbers.__getitem__
        alike = (list(same) for wave in waves for _, same in itertools.groupby(sorted(wave, key=number), number))
        return [_Batch(0, same) for same in alike]

    def _launch(self, listed: _Listed) -> Launch:
        part, first, groups, cycles, kernels = listed
        if not self._target.is_cpu:
            return Launch(self.sources[part], self.name(kernels[0]), first, groups, kernels[0].group_size, kernels)
        threads = min(groups, self._target.compute_units, 1 + cycles // PARALLEL_CYCLES)
        return Launch(self.sources[part], "run", first, threads, 1, kernels)
