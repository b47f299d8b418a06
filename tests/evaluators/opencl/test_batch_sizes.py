"""The size of the batch never changes a program's source, on whatever device. Nothing here is compiled."""

import numpy as np
import pytest

from tensorstream_evaluators.opencl.kernel import Target
from tensorstream_evaluators.opencl.launches import Launches
from tensorstream_evaluators.opencl.schedule import Schedule
from tensorstream_py import ir

TARGETS = {
    "cpu": Target(is_cpu=True, compute_units=4, vector_bytes=32, max_group_size=4096, local_bytes=1 << 20),
    "small gpu": Target(is_cpu=False, compute_units=8, vector_bytes=16, max_group_size=256, local_bytes=32 << 10),
    "large gpu": Target(is_cpu=False, compute_units=132, vector_bytes=16, max_group_size=1024, local_bytes=48 << 10),
}


def dot(*axes):
    return lambda a, b: ir.dot(a, b, ir.Contraction(*axes))


def summed(*axes):
    return lambda x: ir.reduce("add", x, axes)


# None is the batch.
CASES = {
    "wide layer": (dot((1,), (0,)), (None, 784), (784, 512)),
    "narrow layer": (dot((1,), (0,)), (None, 64), (64, 64)),
    "last layer": (dot((1,), (0,)), (None, 784), (784, 10)),
    "rows last": (dot((0,), (1,)), (784, 10), (None, 784)),
    "gradient": (dot((0,), (0,)), (None, 784), (None, 100)),
    "batched": (dot((2,), (1,), (0,), (0,)), (None, 8, 512), (None, 512, 8)),
    "pairs": (dot((1,), (1,)), (None, 8), (None, 8)),
    "column sums": (summed(0), (None, 30)),
    "row sums": (summed(1), (None, 30_000)),
    "total": (summed(0, 1), (None, 30)),
    "outer axes": (summed(0, 2), (None, 30, 9)),
    "columns of pairs": (summed(0), (None, None)),
    "rows of pairs": (summed(1), (None, None)),
}


def source(case, rows, target):
    function, *shapes = CASES[case]
    inputs = [ir.input_(np.float32, [size or ir.Varying(rows) for size in shape], n) for n, shape in enumerate(shapes)]
    schedule = Schedule(ir.Program(tuple(inputs), (function(*inputs),)), target)
    return Launches(schedule.waves, schedule.target).source


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("case", CASES)
def test_every_batch_has_the_same_source(case, target):
    assert len({source(case, rows, TARGETS[target]) for rows in (2, 3, 17, 64, 65, 300, 1000, 2000, 5000, 20_000)}) == 1
