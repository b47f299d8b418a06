"""Which regions are tiled, and the reasons that `explain` gives for the others."""

import itertools

import numpy as np
import pytest
from row_programs import MATMUL, OVER_ROWS

from tensorstream_evaluators.opencl import tiles
from tensorstream_evaluators.opencl.kernel import Target
from tensorstream_py import ir
from tensorstream_py._src.ops.nn.filtering import convolve

CPU = {"is_cpu": True, "compute_units": 2, "vector_bytes": 64, "max_group_size": 4096, "local_bytes": 1 << 20}


def schedule(widths, rows=1000, **changes):
    inputs = [h := ir.input_(np.float32, (ir.Varying(rows), widths[0]), "x")]
    gradients = []
    for layer, shape in enumerate(itertools.pairwise(widths)):
        inputs.append(ir.input_(np.float32, shape, layer))
        before, h = h, ir.apply("tanh", ir.dot(h, inputs[-1], MATMUL))
        gradients.append(ir.dot(before, h, OVER_ROWS))
    program = ir.Program(tuple(inputs), tuple(gradients) or (ir.reduce("add", h * h),))
    return tiles.schedule(program, Target(**CPU | changes))


@pytest.mark.parametrize(
    ("widths", "changes", "reason"),
    [
        ([2, 600, 600], {"is_cpu": False}, "361200 weights are too many"),
        ([2, 20, 20], {"has_double": False}, "float64"),
        ([2], {}, "too little work"),
        ([784, 20, 20], {}, "to move 784 elements"),
        ([2, 600, 600], {}, "would not stay in cache"),
        ([2, 300, 300], {"local_bytes": 512 << 10}, "would not stay in cache"),
    ],
)
def test_reasons(widths, changes, reason):
    tiling = schedule(widths, **changes)
    assert not tiling.regions and reason in tiling.declined[0]


def test_reasons_for_rows_in_no_region():
    assert schedule([2, 20, 20], rows=1).declined[0] == "1 rows: a single row fills no vector"
    x = ir.input_(np.float32, (ir.Varying(9), 3), "x")
    pairs = ir.Program((x,), (ir.dot(x, x, ir.Contraction((1,), (1,))),))
    assert tiles.schedule(pairs, Target(**CPU)).declined == ["9 rows: some value pairs each row with the others"]


def test_a_gpu_declines_many_weights_though_none_is_trained():
    x, w = ir.input_(np.float32, (ir.Varying(64), 1), "x"), ir.input_(np.float32, (600, 600), "w")
    h = ir.dot(ir.apply("tanh", ir.dot(ir.broadcast(x, (x.shape[0], 600)), w, MATMUL)), w, MATMUL)
    tiling = tiles.schedule(ir.Program((x, w), (ir.reduce("add", h, [1]),)), Target(**CPU | {"is_cpu": False}))
    assert not tiling.regions and "360000 weights are too many" in tiling.declined[0]


def test_a_larger_cache_takes_a_wider_network():
    assert schedule([2, 300, 300], local_bytes=2 << 20).regions


def test_only_enough_work_is_shared_among_threads():
    groups = [schedule([2, 20, 20], rows).regions[0].kernels[0].groups for rows in (100, 100_000)]
    assert groups == [1, 2]


def test_the_channels_of_a_depthwise_layer_are_not_tiled():
    images, filter = ir.input_(np.float32, (1, 14, 14, 480), "x"), ir.input_(np.float32, (7, 3, 1, 480), "w")
    result = convolve(images, filter, ir.Window((1, 1), (1, 1), (3, 1)), (14, 14))
    for _ in range(20):
        result = ir.apply("tanh", result)
    tiling = tiles.schedule(ir.Program((images, filter), (result,)), Target(**CPU))
    assert not tiling.regions and any("an image's channels" in reason for reason in tiling.declined)
