"""The evaluator that needs nothing but NumPy. This module is its `Provider`."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from tensorstream_py import errors, ir
from tensorstream_py.evaluator import Device, Executable, Scatter

from . import in_place, scatters
from .executable import NumpyExecutable, Translated
from .memory import Workspace

__all__ = ["create", "devices"]

_DEVICE = Device("numpy", "CPU", f"NumPy {np.__version__}")


class NumpyEvaluator:
    """Its residents are plain arrays, which share no memory with each other."""

    name = "numpy"
    device = _DEVICE
    uploads_views = True
    address = staticmethod(id)
    scatter_dtypes = tuple(map(np.dtype, np.typecodes["AllInteger"] + "efd"))

    def __init__(self) -> None:
        self._idle: list[Workspace] = []

    def compile(self, program: ir.Program) -> NumpyExecutable:
        return self.compile_for_all_sizes(program)()

    def compile_for_all_sizes(self, program: ir.Program) -> Translated:
        return Translated(program, self._idle)

    def compile_in_place(
        self, program: ir.Program, replaces: Mapping[int, int]
    ) -> Callable[[Sequence[int]], Executable]:
        return in_place.translate(program, replaces, self._idle)

    def upload(self, array: np.ndarray) -> np.ndarray:
        return np.array(array, order="C")

    def download(self, resident: np.ndarray) -> np.ndarray:
        return np.array(resident, order="C")

    def prepare_scatters(self, writes: Sequence[Scatter]) -> list[Callable[[], object]]:
        return [scatters.prepare(mode == "add", indices, updates, target) for mode, target, indices, updates in writes]


def devices() -> list[Device]:
    return [_DEVICE]


def create(index: int | None = None) -> NumpyEvaluator:
    if index not in (None, 0):
        raise errors.UnavailableError(None, None, f"NumPy has one device, numpy:0, but numpy:{index} was asked for")
    return NumpyEvaluator()
