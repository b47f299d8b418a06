"""A third party's evaluator, which knows the protocol, primitives and functions of d713283 and nothing later."""

import numpy as np

from tensorstream_py import ir
from tensorstream_py.evaluator import Device, Timing

PRIMITIVES = """
    input constant iota map reshape transpose broadcast slice concat reduce arg_reduce scan argsort dot gather scatter
    windows overlap_add
"""
FUNCTIONS = """
    abs acos acosh add and asin asinh atan atan2 atanh cast ceil cos cosh div eq erf exp expm1 floor floor_div hash le
    log log10 log1p log2 lt max min mod mul ne neg not or pow rint select shift_right sign sin sinh sqrt sub tan tanh
"""
DTYPES = "bool float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64"


class Resident:
    """It has only what the protocol asks for, and its elements cannot be changed."""

    def __init__(self, array):
        self._array = np.array(array, order="C")
        self._array.flags.writeable = False
        self.shape, self.dtype = self._array.shape, self._array.dtype


class Executable:
    def __init__(self, program):
        for value in program.values:
            assert value.primitive in PRIMITIVES.split(), value
            assert value.primitive != "map" or value.attr in FUNCTIONS.split(), value
            assert value.primitive != "scatter" or value.attr in ("add", "set"), value
            assert value.dtype.name in DTYPES.split(), value
            assert all(isinstance(size, int) and size > 0 for size in value.shape) or not value.args, value
        self._program = program

    def __call__(self, *inputs):
        program, arrays = self._program, {}
        for value, given in zip(program.inputs, inputs, strict=True):
            arrays[value] = given._array if isinstance(given, Resident) else given
            assert (arrays[value].shape, arrays[value].dtype) == (value.shape, value.dtype)
        for value in program.values:
            if value not in arrays:
                arrays[value] = ir.compute(value, [arrays[arg] for arg in value.args])
        return [
            *(np.array(arrays[x], order="C") for x in program.fetched),
            *(Resident(arrays[x]) for x in program.kept),
        ]

    def explain(self):
        return str(self._program)

    def profile(self, *inputs):
        return [Timing("everything", 0.0, tuple(self._program.labels.values()))]


class Evaluator:
    name, device = "first", Device("first", "CPU", "an interpreter")

    def compile(self, program):
        return Executable(program)

    def upload(self, array):
        return Resident(array)

    def download(self, resident):
        return resident._array.copy()
