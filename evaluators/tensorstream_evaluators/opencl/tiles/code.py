"""The C functions that a tile's steps are made of."""

import contextlib
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .. import scalars
from ..kernel import Body, Kernel

DType = np.dtype[Any]


@dataclass(eq=False)
class Machine:
    """A kernel under construction, and the vectors that it works with."""

    kernel: Kernel
    lanes: int  # the rows in a tile
    width: int  # how many of them a register holds
    registers: int

    # Without the second, clang splits each AVX-512 vector in two, and the accumulators no longer fit in the registers.
    attributes: ClassVar[str] = "noinline, min_vector_width(512)"
    index_type: ClassVar[str] = "long"
    read_only: ClassVar[str] = "const "

    def vector(self, dtype: DType) -> str:
        return scalars.register_type(dtype, self.width)

    def vector_bytes(self, dtype: DType) -> int:
        return self.lanes * (4 if dtype in (bool, np.float16) else dtype.itemsize)

    def lane_numbers(self) -> str:
        return f"(int{self.lanes})({', '.join(map(str, range(self.lanes)))})"

    def define(self, prefix: str, before_name: str, after_name: str) -> str:
        """Add a definition to the program, under a name that comes from its text."""
        digest = hashlib.sha256((before_name + after_name).encode()).hexdigest()[:10]
        name = f"{prefix}_{digest}"
        self.kernel.helpers[name] = f"{before_name} {name}{after_name}"
        return name


class Function(Body):
    """One call, written together with its function.

    The function is never inlined and knows no address, so layers that are alike share one, and it is compiled once.
    """

    def __init__(self, machine: Machine, prefix: str) -> None:
        self._machine, self._prefix = machine, prefix
        self._parameters: list[str] = []
        self._arguments: list[str] = []
        super().__init__()

    def parameter(self, kind: str, name: str, argument: object) -> str:
        self._parameters.append(f"{kind} {name}")
        self._arguments.append(str(argument))
        return name

    def pointer(self, kind: str, name: str, address: str) -> str:
        """A parameter that points to `kind`. What is written through it must be reached through no other."""
        return self.parameter(f"global {kind} *restrict", name, f"(global {kind} *)({address})")

    def loop(
        self, index: str, end: object, start: object = 0, step: int = 1, unroll: int = 1
    ) -> contextlib.AbstractContextManager:
        """Unrolling is decided here and not by the driver, which would spend much time on it."""
        header = f"for ({self._machine.index_type} {index} = {start}; {index} < {end}; {index} += {step})"
        pragma = f"unroll {unroll}" if unroll > 1 else "nounroll"
        return self.block(f'_Pragma("{pragma}") {header}')

    def call(self) -> str:
        """Define the function, and return the statement that calls it."""
        text = "\n".join([f"({', '.join(self._parameters)}) {{", *self._lines, "}"])
        name = self._machine.define(self._prefix, f"__attribute__(({self._machine.attributes})) void", text)
        return f"{name}({', '.join(self._arguments)});"


def affine(offset: int, indices: Sequence[str], strides: Sequence[int]) -> str:
    terms = [index if stride == 1 else f"{index} * {stride}" for index, stride in zip(indices, strides) if stride]
    return " + ".join([*terms, str(offset)] if offset or not terms else terms)
