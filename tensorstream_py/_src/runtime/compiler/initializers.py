"""Initializers. They run once, so only a large one repays a compilation, which also spares its temporary arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

from ... import ir
from ...graph import Operation
from ..evaluator import Evaluator
from .computation import Computation, program_for
from .frame import Frame

MOST_FOLDED = 1 << 20  # elements; to draw so many in NumPy takes about as long as to compile a kernel


def has_large_initializer(program: ir.Program) -> bool:
    """Whether `program` depends on random keys alone, but is too much work to be folded."""
    from_keys = all(isinstance(value.attr, Operation) for value in program.inputs)
    return from_keys and any(value.args and _is_large(value) for value in program.values)


def _is_large(value: ir.Value) -> bool:
    return ir.typical(value.size) > MOST_FOLDED


class Initialization(Computation):
    """Folds all that comes of small values alone, and has the evaluator compute the rest."""

    def __init__(self, evaluator: Evaluator, program: ir.Program, equals: Mapping[Any, int]) -> None:
        program = ir.rewrite(program, _before_reshaping)
        large: set[ir.Value] = set()
        for value in program.values:
            if _is_large(value) or not large.isdisjoint(value.args):
                large.add(value)
        small = {value for value in program.values if value.args and value not in large}
        self._is_folded = [False] * len(program.fetched) + [value in small for value in program.kept]
        rest = program_for(program.fetched, [x for x in program.kept if x not in small], small, program.labels)
        super().__init__(evaluator, rest, equals=equals)
        self._needed = [value.attr for value in rest.inputs if value.attr in small]
        folded = program_for(self._needed, [x for x in program.kept if x in small], (), {})
        self._folded = Computation(evaluator, folded, folds=True)

    def __call__(self, frame: Frame) -> Sequence[Any]:
        folded = iter(self._folded(frame))
        frame.update({value: next(folded) for value in self._needed})
        computed = iter(super().__call__(frame))
        return [next(folded if is_folded else computed) for is_folded in self._is_folded]


def _before_reshaping(value: ir.Value, args: tuple[ir.Value, ...]) -> ir.Value | None:
    """Numbers are drawn in one long row. If they are scaled there too, each is finished while it is in cache."""
    reshaped = [arg for arg in args if arg.primitive is ir.Primitive.RESHAPE]
    if value.primitive is not ir.Primitive.MAP or not reshaped or not _is_large(value):
        return None
    shape, operands = reshaped[0].args[0].shape, []
    for arg in args:
        if arg.primitive is ir.Primitive.BROADCAST and arg.args[0].size == 1:
            operands.append(ir.broadcast(ir.reshape(arg.args[0], ()), shape))
        elif arg.is_uniform or arg in reshaped:
            operands.append(ir.reshape(arg, shape))
        else:
            return None
    return ir.reshape(ir.Value(value.primitive, tuple(operands), value.attr, value.dtype, shape), value.shape)
