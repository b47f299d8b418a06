"""Complex numbers at the evaluator's door. They stay on the host between programs, and go in as pairs of reals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ... import ir
from ...ir.passes.complex_pairs import Paired, in_pairs, is_complex
from ..evaluator import Evaluator
from .computation import Computation, to_host
from .frame import Frame
from .initializers import Initialization, has_large_initializer


def computation_for(evaluator: Evaluator, program: ir.Program, folds: bool, equals: Mapping[Any, int]) -> Computation:
    if any(map(is_complex, program.values)):
        return _ComplexComputation(evaluator, program, folds, equals)
    if folds and has_large_initializer(program):
        return Initialization(evaluator, program, equals)
    return Computation(evaluator, program, folds, equals)


class _ComplexComputation(Computation):
    def __init__(self, evaluator: Evaluator, program: ir.Program, *settings: Any) -> None:
        super().__init__(evaluator, in_pairs(program), *settings)
        self._complex_tags = [value.attr for value in program.inputs if is_complex(value)]
        self._dtypes = [value.dtype for value in program.outputs]

    def __call__(self, frame: Frame) -> Sequence[Any]:
        for tag in self._complex_tags:
            frame[Paired(tag)] = frame[tag][..., None].view(frame[tag].real.dtype)
        results = super().__call__(frame)
        return [self._joined(x, dtype) if dtype.kind == "c" else x for x, dtype in zip(results, self._dtypes)]

    def _joined(self, pairs: Any, dtype: np.dtype[Any]) -> np.ndarray:
        array = pairs if isinstance(pairs, np.ndarray) else to_host(self.evaluator, pairs)
        return np.asarray(array, order="C").view(dtype)[..., 0]
