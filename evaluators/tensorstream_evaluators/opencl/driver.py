"""Finding the OpenCL devices, and proving that they work."""

import contextlib
import functools
import os
import threading

import numpy as np
import pyopencl as cl

from tensorstream_py.evaluator import Device

from . import environment, forks, programs
from .compiling import BuildError
from .kernel import Target

_PROBE = """\
kernel __attribute__((reqd_work_group_size(1, 1, 1))) void probe(global int *x) { x[1] = x[0] + 1; }"""


def aligned_bytes(size: int) -> np.ndarray:
    """Host memory that a driver can use as it is."""
    memory = np.empty(size + 128, np.uint8)
    start = -memory.ctypes.data % 128
    return memory[start : start + size]


class Driver:
    """One device, with what all the sessions of a process share: its context and its built programs.

    `inline` is the same CPU as a second device, which runs a kernel in the thread that launches it. That takes 2 µs,
    where waking a worker and being woken by it takes 10 to 40. Only PoCL has one, and both run the same machine code.
    """

    def __init__(self, device: cl.Device, inline: cl.Device | None = None) -> None:
        self.device, self.inline = device, inline
        self.is_cpu = bool(device.type & cl.device_type.CPU) and not device.type & cl.device_type.GPU
        self.description = f"{device.name.strip()} ({device.platform.name.strip()}, {device.driver_version.strip()})"
        self.shares_memory = False  # whether the host sees a buffer's bytes without mapping it; `problem` finds out
        self.inline_program = functools.lru_cache(programs.PROGRAMS_KEPT)(self._inline_program)
        self._lock = threading.Lock()
        forks.register(self)

    @functools.cached_property
    def context(self) -> cl.Context:
        return cl.Context([self.device, self.inline] if self.inline else [self.device])

    @functools.cached_property
    def programs(self) -> programs.Programs:
        return programs.Programs(self.context, self.device)

    @property
    def target(self) -> Target:
        device, cores = self.device, environment.usable_cores()
        return Target(
            is_cpu=self.is_cpu,
            compute_units=min(device.max_compute_units, cores) if self.is_cpu else device.max_compute_units,
            vector_bytes=min(64, max(16, 4 * device.native_vector_width_float)),
            max_group_size=min(device.max_work_group_size, device.max_work_item_sizes[0]),
            local_bytes=device.local_mem_size,
            has_double="cl_khr_fp64" in device.extensions.split(),
        )

    def describe(self, index: int) -> Device:
        return Device(f"opencl:{index}", "CPU" if self.is_cpu else "GPU", self.description, self.problem())

    def problem(self) -> str | None:
        """Why the device cannot be used. A driver may list a device for which it can build nothing."""
        if forks.is_lost:
            return forks.EXPLANATION
        with self._lock:
            return self._problem

    @functools.cached_property
    def _problem(self) -> str | None:
        if self.device.profile != "FULL_PROFILE" and "cles_khr_int64" not in self.device.extensions:
            return "it has no 64-bit integers"
        try:
            is_right, is_shared = self._probe(self.device, self.programs.program(_PROBE))
        except (cl.Error, BuildError) as error:
            return f"it cannot build and run a kernel: {_gist(error)}"
        self.shares_memory = self.is_cpu and is_shared
        return None if is_right else "a kernel ran, but gave a wrong result"

    def _probe(self, device: cl.Device, program: cl.Program) -> tuple[bool, bool]:
        """Whether a kernel gives the right result, and whether it works on the host's own memory."""
        queue, host = cl.CommandQueue(self.context, device), aligned_bytes(8).view(np.int32)
        host[:] = 1, 0
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR, hostbuf=host)
        kernel, result = programs.kernel(program, "probe"), np.zeros(2, np.int32)
        kernel.set_arg(0, buffer)
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        cl.enqueue_copy(queue, result, buffer)
        host[0] = 41
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,)).wait()
        return bool(result[1] == 2), bool(host[1] == 42)

    def _inline_program(self, source: str) -> cl.Program | None:
        """The program for the `inline` device, if there is one that works. Nothing is compiled a second time."""
        with self._lock, contextlib.suppress(cl.Error):  # `programs.program` mends a binary that is refused
            return self._relabelled(source) if self._inline_works else None
        return None

    @functools.cached_property
    def _inline_works(self) -> bool:
        with contextlib.suppress(cl.Error):
            return bool(self.inline and self.shares_memory and all(self._probe(self.inline, self._relabelled(_PROBE))))
        return False

    def _relabelled(self, source: str) -> cl.Program:
        assert self.inline
        label = _pocl_label(self.inline)
        return programs.load(self.context, self.inline, label + self.programs.binary(source)[len(label) :])


def _pocl_label(device: cl.Device) -> bytes:
    """How PoCL's binaries for `device` start: with the FNV-1 hash of the name that ends its version."""
    digest = 0xCBF29CE484222325
    for byte in device.version.partition("HSTR: ")[2].encode():
        digest = digest * 0x100000001B3 % 2**64 ^ byte
    return b"poclbin\0" + digest.to_bytes(8, "little")


def _gist(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    line = next((line for line in lines if "error:" in line), lines[0])
    return f"{line} (its compiler is older than this CPU)" if "unknown target CPU" in line else line


_discovery = threading.Lock()


def drivers() -> list[Driver]:
    """Every device of every platform, GPUs first, then PoCL's, for which a CPU's kernels are tuned."""
    with _discovery:
        return _discover()


def preferred_order() -> list[int]:
    """The devices' numbers, best first. The ranks of a host each start at another of the best kind."""
    kinds = [(driver.is_cpu, driver.device.platform) for driver in drivers()]
    best = [number for number, kind in enumerate(kinds) if kind == kinds[0]]
    turn = int(os.environ.get("TENSORSTREAM_LOCAL_RANK", 0)) % max(len(best), 1)
    return best[turn:] + best[:turn] + [number for number in range(len(kinds)) if number not in best]


@functools.cache
def _discover() -> list[Driver]:
    found: list[Driver] = []
    with environment.starting_drivers(), contextlib.suppress(cl.Error):  # the loader fails if there is no platform
        for platform in dict.fromkeys(cl.get_platforms()):  # one that is registered twice is listed twice
            with contextlib.suppress(cl.Error):  # a driver whose hardware is gone
                found += _drivers_of(platform.get_devices())
    return sorted(found, key=_rank)


def _rank(driver: Driver) -> int:
    return 0 if driver.device.type & cl.device_type.GPU else 1 if environment.is_pocl(driver.device) else 2


def _drivers_of(devices: list[cl.Device]) -> list[Driver]:
    """PoCL's two ways of running on the CPU are one device to the user."""
    inline = next((each for each in devices if each.name.startswith(("basic-", "cpu-minimal-"))), None)
    threaded = next((each for each in devices if each != inline and each.name.startswith(("pthread-", "cpu-"))), None)
    if not inline or not threaded:
        return list(map(Driver, devices))
    return [Driver(each, inline if each == threaded else None) for each in devices if each != inline]
