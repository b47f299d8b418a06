"""Fixtures for every test, and the handling of a machine without OpenCL."""

import functools
import os

import pytest

from tensorstream_py._src.runtime.evaluator import list_devices


@pytest.fixture(params=["numpy", pytest.param("opencl", marks=pytest.mark.opencl)])
def evaluator(request, monkeypatch):
    """Each evaluator's name in turn. It is also the default of every session, in subprocesses too."""
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", request.param)
    return request.param


@functools.cache
def has_opencl():
    return any(device.name.startswith("opencl") and not device.problem for device in list_devices())


def pytest_runtest_setup(item):
    runs_on_opencl = "tf" in item.fixturenames and item.config.getoption("evaluator").startswith("opencl")
    if (runs_on_opencl or item.get_closest_marker("opencl")) and not has_opencl():
        stop = pytest.fail if os.environ.get("REQUIRE_OPENCL") else pytest.skip
        stop("no OpenCL device works; `python -m tensorstream_py devices` says why")
