"""Finding the OpenCL devices, and proving that they work."""

import functools
import threading

import numpy as np
import pyopencl as cl

from tensorstream_py.evaluator import Device

from . import programs
from .kernel import Target

_PROBE = "kernel void probe(global int *x) { x[1] = x[0] + 1; }"


def aligned_bytes(size: int) -> np.ndarray:
    """Host memory that a driver can use as it is."""
    memory = np.empty(size + 128, np.uint8)
    start = -memory.ctypes.data % 128
    return memory[start : start + size]


class Driver:
    """One device, with what all the sessions of a process share: its context and its built programs."""

    def __init__(self, device: cl.Device) -> None:
        self.device = device
        self.is_cpu = bool(device.type & cl.device_type.CPU) and not device.type & cl.device_type.GPU
        self.description = f"{device.name.strip()} ({device.platform.name.strip()}, {device.driver_version.strip()})"
        self.shares_memory = False  # whether the host sees a buffer's bytes without mapping it; `problem` finds out
        self._lock = threading.Lock()

    @functools.cached_property
    def context(self) -> cl.Context:
        return cl.Context([self.device])

    @functools.cached_property
    def programs(self) -> programs.Cache:
        return programs.Cache(self.context)

    @property
    def target(self) -> Target:
        device = self.device
        return Target(
            is_cpu=self.is_cpu,
            compute_units=device.max_compute_units,
            vector_bytes=min(64, max(16, 4 * device.native_vector_width_float)),
            max_group_size=min(device.max_work_group_size, device.max_work_item_sizes[0]),
            local_bytes=device.local_mem_size,
            has_double="cl_khr_fp64" in device.extensions.split(),
        )

    def describe(self, index: int) -> Device:
        return Device(f"opencl:{index}", "CPU" if self.is_cpu else "GPU", self.description, self.problem())

    def problem(self) -> str | None:
        """Why the device cannot be used. A driver may list a device for which it can build nothing."""
        with self._lock:
            return self._problem

    @functools.cached_property
    def _problem(self) -> str | None:
        try:
            return self._probe()
        except cl.Error as error:
            lines = [line.strip() for line in str(error).splitlines() if line.strip()]
            reason = next((line for line in lines if "error:" in line), lines[0])
            return f"it cannot build and run a kernel: {reason}"

    def _probe(self) -> str | None:
        if self.device.profile != "FULL_PROFILE" and "cles_khr_int64" not in self.device.extensions:
            return "it has no 64-bit integers"
        queue, host = cl.CommandQueue(self.context), aligned_bytes(8).view(np.int32)
        host[:] = 1, 0
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR, hostbuf=host)
        kernel = cl.Kernel(self.programs.build(_PROBE), "probe")
        kernel.set_arg(0, buffer)
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,)).wait()
        result = np.zeros(2, np.int32)
        cl.enqueue_copy(queue, result, buffer)
        if self.is_cpu:
            host[0] = 41
            cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,)).wait()
            self.shares_memory = bool(host[1] == 42)
        return None if result[1] == 2 else "a kernel ran, but gave a wrong result"


_discovery = threading.Lock()


def drivers() -> list[Driver]:
    """Every device of every platform, GPUs first."""
    with _discovery:
        return _discover()


@functools.cache
def _discover() -> list[Driver]:
    programs.prepare_driver_caches()
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # the loader's way of saying that there is none
        return []
    found = []
    for platform in platforms:
        try:
            found += map(Driver, platform.get_devices())
        except cl.Error:  # a driver whose hardware is gone
            continue
    return sorted(found, key=lambda driver: not driver.device.type & cl.device_type.GPU)
