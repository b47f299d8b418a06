"""Every primitive and dtype with formulas for sizes. Each is a symbol of its own, so no relation between them shows."""

import pytest
from random_programs import check, random_program

from tensorstream_evaluators import numpy, opencl
from tensorstream_py._src import ir


class WithSymbols:
    """An evaluator that has another compile each program with a symbol for each number that varies."""

    def __init__(self, evaluator):
        self.evaluator, self.upload, self.download = evaluator, evaluator.upload, evaluator.download

    def compile(self, program):
        numbers, new = {}, {}

        def symbolic(item):
            if isinstance(item, tuple):
                return getattr(item, "_make", tuple)(map(symbolic, item))
            varies = isinstance(item, ir.Varying) and item >= ir.LEAST_SYMBOL
            return ir.symbol(numbers.setdefault(int(item), len(numbers))) if varies else item

        for value in [*program.inputs, *program.values]:
            args = tuple(new[arg] for arg in value.args)
            new[value] = ir.Value(value.primitive, args, symbolic(value.attr), value.dtype, symbolic(value.shape))
        groups = (tuple(new[value] for value in group) for group in (program.inputs, program.fetched, program.kept))
        with ir.Sizes(list(numbers)) as sizes:
            executable_for = self.evaluator.compile_for_all_sizes(ir.Program(*groups))
        assert sizes.take_guards()(list(numbers))
        return executable_for(list(numbers))


@pytest.mark.parametrize("seed", range(20))
def test_numpy(seed):
    check(WithSymbols(numpy.create()), *random_program(seed))


@pytest.mark.opencl
@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["general", "gpu"])
@pytest.mark.parametrize("seed", range(4, 6))
def test_opencl(seed, schedule):
    check(WithSymbols(opencl.create(schedule=schedule)), *random_program(seed))
