"""`pytest -p without_float64` makes every OpenCL device report no float64, and refuse a source that has any.

A test that feeds or trains float64 arrays is then skipped. One that fails shows float64 that the library added.
"""

import re

import numpy as np
import pytest

from tensorstream_evaluators import opencl


def pretend(monkeypatch):
    opencl.devices()  # imports pyopencl, with the library's settings
    import pyopencl

    from tensorstream_evaluators.opencl.programs import Programs

    extensions, build = pyopencl.Device.extensions.fget, Programs.build

    def strict_build(self, sources):
        seen = (re.sub(r"#ifdef cl_khr_fp64\n[^#]*#else", "", source) for source in sources)
        assert not any("double" in source for source in seen)
        build(self, sources)

    lacking = property(lambda device: extensions(device).replace("cl_khr_fp64", ""))
    monkeypatch.setattr(pyopencl.Device, "extensions", lacking)
    monkeypatch.setattr(Programs, "build", strict_build)


@pytest.fixture(autouse=True)
def _pretending(monkeypatch):
    pretend(monkeypatch)
    from tensorstream_evaluators.opencl import doubles, limits

    def check_doubles(program, device):
        if any(value.dtype == np.float64 and value.rank for value in program.inputs):
            pytest.skip("it has float64 arrays of its own")
        assert not doubles.real_work(program)

    monkeypatch.setattr(limits, "check_doubles", check_doubles)
