"""The OpenCL evaluator: generated, fused kernels, with variables kept on the device. This module is its `Provider`."""

import os

from tensorstream_py import errors
from tensorstream_py.evaluator import Device, Evaluator

from .environment import import_pyopencl

__all__ = ["SCHEDULES", "create", "devices"]

# All but the first are for tests. "tiles" uses row tiles wherever it can, and "general" nowhere. "gpu" treats the
# device as a GPU, so that a CPU can run what one would.
SCHEDULES = ("auto", "tiles", "general", "gpu")

_REMEDY = """\
A GPU's OpenCL comes with its vendor's driver. For the CPU, any one of these will do:
  Linux    `apt install pocl-opencl-icd`, or `conda install -c conda-forge pocl`,
           or `pip install 'pyopencl[pocl]'` unless the CPU is recent,
           or on x86-64 `pip install intel-opencl-rt intel-cmplr-lib-rt`
  macOS    `conda install -c conda-forge pyopencl pocl`; Apple's own driver is part of the system
  Windows  the installer of Intel's "CPU Runtime for OpenCL Applications"
Or choose evaluator='numpy'."""


def devices() -> list[Device]:
    try:
        import_pyopencl()
        from .driver import drivers
    except ImportError as error:
        return [Device("opencl", "CPU", "no OpenCL loader", f"pyopencl cannot be imported: {error}")]
    return [driver.describe(index) for index, driver in enumerate(drivers())]


def create(index: int | None = None, schedule: str | None = None) -> Evaluator:
    """An evaluator on a device, by default the first that works. `TENSORSTREAM_OPENCL_SCHEDULE` sets `schedule`."""
    schedule = schedule or os.environ.get("TENSORSTREAM_OPENCL_SCHEDULE") or "auto"
    if schedule not in SCHEDULES:
        raise ValueError(f"Unknown OpenCL schedule {schedule!r}; choose from {', '.join(SCHEDULES)}")
    try:
        import_pyopencl()
        from .driver import drivers, preferred_order
        from .evaluator import OpenClEvaluator
    except ImportError as error:
        raise errors.UnavailableError(None, None, f"pyopencl cannot be imported: {error}\n{_REMEDY}") from error
    for number in preferred_order():
        driver = drivers()[number]
        if index in (None, number) and not driver.problem():
            return OpenClEvaluator(driver, driver.describe(number), schedule)
    wanted = "No OpenCL device works" if index is None else f"opencl:{index} is not a device that works"
    found = "".join(f"\n  {each.name}  {each.description}: {each.problem or 'works'}" for each in devices())
    raise errors.UnavailableError(None, None, f"{wanted}. Found:{found or ' no device.'}\n{_REMEDY}")
