"""What an evaluator is, and the choice of one by name.

A third party adds one by naming a `Provider`, usually a module, in the `tensorstream_py.evaluators` entry points.
"""

import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .. import ir
from ..base import errors
from .fallback import WithFallback

ENTRY_POINT_GROUP = "tensorstream_py.evaluators"
_BUILT_IN = {"numpy": "tensorstream_evaluators.numpy", "opencl": "tensorstream_evaluators.opencl"}

# An array that stays with an evaluator. It has a `shape` and a NumPy `dtype`. Only a `Write` changes one.
Resident = Any

# A part of an update in place, which a commit calls. It runs no Python code, and cannot fail.
Write = Callable[[], object]


class Device(NamedTuple):
    """A device that a provider has found, whether or not it works."""

    name: str  # what `Session(evaluator=...)` takes, such as "opencl:1"
    device_type: str  # "CPU" or "GPU"
    description: str
    problem: str | None = None  # why it cannot be used


class Timing(NamedTuple):
    """How long one kernel took in a profiled run."""

    kernel: str
    seconds: float
    ops: tuple[str, ...]  # the program's labels of the values that it computes


class Scatter(NamedTuple):
    """Rows to write into a resident where it lies. Only an evaluator that has `prepare_scatters` is given one."""

    mode: str  # "add" or "set", as for the primitive
    target: Resident  # taken as rows of the shape that those of `updates` have
    indices: Resident  # int64 [n]
    updates: Resident  # [n, ...]


class Executable(Protocol):
    """A compiled `ir.Program`. A session never calls one from two threads at once."""

    def __call__(self, *inputs: np.ndarray | Resident) -> Sequence[Any]:
        """The program's fetched outputs as arrays that share no memory with anything, then its kept ones.

        Each input is a resident, or a C-contiguous array of the right dtype that is neither changed nor held on to.
        """

    def explain(self) -> str:
        """The kernels, their source, and the reasons for them."""

    def profile(self, *inputs: np.ndarray | Resident) -> list[Timing]:
        """Run once, timing each kernel."""


class Evaluator(Protocol):
    """Runs programs for one session. docs/evaluators.md lists the members that it may have besides."""

    name: str
    device: Device

    def compile(self, program: ir.Program) -> Executable:
        """Prepare `program` to be called any number of times."""

    def upload(self, array: np.ndarray) -> Resident:
        """A resident copy of `array`."""

    def download(self, resident: Resident) -> np.ndarray:
        """A new array with the resident's elements."""


class Provider(Protocol):
    """What an entry point names: the source of one kind of evaluator. A module with these functions will do."""

    def devices(self) -> list[Device]:
        """Every device that was found, usable or not."""

    def create(self, index: int | None) -> Evaluator:
        """An evaluator on device `index`, or on the best one. Raises `errors.UnavailableError` if it does not work."""


def choose(choice: str | Evaluator | None = None) -> Evaluator:
    """The evaluator that `choice` names, else `TENSORSTREAM_EVALUATOR`, else the best that works."""
    if choice is not None and not isinstance(choice, str):
        if not hasattr(choice, "compile"):
            raise TypeError(f"evaluator must be a name such as 'numpy' or 'opencl', but got {choice!r}")
        return choice
    choice = choice or os.environ.get("TENSORSTREAM_EVALUATOR") or "auto"
    if choice == "auto":
        try:
            first = choose("opencl")
        except errors.UnavailableError:
            _hint_at_opencl()
            return choose("numpy")
        return WithFallback(first, functools.partial(_others_than, first.device))
    name, colon, index = choice.partition(":")
    provider = _provider(name)
    if provider is None or (colon and not index.isdecimal()):
        known = ", ".join([*_BUILT_IN, "opencl:<device number>", *_third_parties(), "auto"])
        raise ValueError(f"Unknown evaluator {choice!r}; choose from {known}")
    return provider.create(int(index) if colon else None)


def list_devices() -> list[Device]:
    """The devices of every evaluator."""
    providers = map(_provider, [*_BUILT_IN, *_third_parties()])
    return [device for provider in providers if provider for device in provider.devices()]


def _provider(name: str) -> Provider | None:
    if name in _BUILT_IN:
        return importlib.import_module(_BUILT_IN[name])  # type: ignore[return-value]
    entry_point = _third_parties().get(name)
    return None if entry_point is None else entry_point.load()


def _third_parties() -> dict[str, Any]:
    from importlib.metadata import entry_points  # slow to import and to scan, so never on the usual path

    return {entry_point.name: entry_point for entry_point in entry_points(group=ENTRY_POINT_GROUP)}


def _opencl_devices() -> list[Device]:
    return importlib.import_module(_BUILT_IN["opencl"]).devices()


def _others_than(first: Device) -> Iterator[Evaluator]:
    yield from (choose(device.name) for device in _opencl_devices() if device != first and not device.problem)
    yield choose("numpy")


@functools.cache
def _hint_at_opencl() -> None:
    problems = [f"{device.description}: {device.problem}" for device in _opencl_devices() if device.problem]
    reason = problems[0].rstrip(".") if problems else "no driver is installed"
    print(
        f"tensorstream_py: no OpenCL device works, so NumPy runs ({reason}). For speed, install your GPU's driver or "
        "PoCL (apt install pocl-opencl-icd); `python -m tensorstream_py devices` says more.",
        file=sys.stderr,
    )
