"""A running result in a kernel's registers."""

import numpy as np

from tensorstream_py import ir

from .. import scalars
from .elements import Elements
from .loops import Register
from .offsets import varies

SHORT_SUM = 32  # so few terms need no more precision than they have


class Total:
    """A running result. A long sum of floats is kept as a double, or without those with its rounding error."""

    def __init__(self, code: Elements, function: str, dtype: np.dtype, width: int, count: int) -> None:
        self.code, self.function = code, function
        is_long = dtype == np.float32 and function in ("add", "mul") and (varies(count) or count > SHORT_SUM)
        self.dtype = np.dtype(np.float64) if is_long and code.target.has_double else dtype
        self.identity = code.literal(ir.identity_of(function, self.dtype), self.dtype)
        self.register = code.variable(self.identity, width)
        is_compensated = is_long and function == "add" and not code.target.has_double
        self.error = code.variable(self.identity, width) if is_compensated else None

    def include(self, term: Register, live_lanes: str | None = None) -> None:
        code, width = self.code, self.register.width
        term = code.cast(term, self.dtype)
        if live_lanes:
            is_live = code.register(f"{code.lane_numbers(width)} < (int){live_lanes}", np.dtype(bool), width)
            term = code.apply("select", is_live, term, self.identity)
        if not self.error:
            return code.assign(self.register, code.apply(self.function, self.register, term))
        term = code.apply("sub", term, self.error)
        total = code.apply("add", self.register, term)
        lost = code.apply("sub", code.apply("sub", total, self.register), term)
        code.line(f"{self.error.text} = isfinite({lost.text}) ? {lost.text} : {self.identity.widened(width)};")
        code.assign(self.register, total)

    def across_lanes(self) -> Register:
        text, dtype, width = self.register
        return self.code.register(scalars.fold(self.function, text, dtype, width, self.code.kernel.helpers), dtype)
