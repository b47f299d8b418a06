"""The kernels that a CPU has for products of particular shapes, against the interpreter."""

import re

import numpy as np
import pytest
from random_programs import Builder, check

import tensorstream_py as tf
from tensorstream_evaluators import opencl
from tensorstream_evaluators.opencl.general import Fusion, matmul
from tensorstream_py import ir
from tensorstream_py.ir import Varying

pytestmark = pytest.mark.opencl

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))]


def check_products(seed, multiplier, outputs_of):
    builder, evaluator = Builder(seed), opencl.create(schedule="general")
    dtype = np.dtype("float64" if seed == 2 else "float32")
    random = np.random.default_rng(seed)
    outputs = outputs_of(
        lambda *shape: builder.given(builder.array(shape, dtype), shape), lambda *range_: int(random.integers(*range_))
    )
    program = ir.Program(tuple(builder.inputs), tuple(outputs))
    check(evaluator, program, [builder.arrays[x] for x in builder.inputs])
    if evaluator.target.is_cpu:
        products, width = Fusion(outputs, (), evaluator.target).products, evaluator.target.width(dtype)
        assert {matmul.cpu_multiplier(*products[output], width) for output in outputs} == {multiplier}


@pytest.mark.parametrize("seed", SEEDS)
def test_few_rows_stream_the_weights(seed):
    def outputs(given, between):
        terms, wide, few = between(257, 400), between(257, 400), between(2, 24)
        return [
            ir.dot(given(1, terms), given(terms, wide), ir.Contraction((1,), (0,))),
            ir.dot(given(terms, wide), given(terms), ir.Contraction((0,), (0,))),
            ir.dot(given(2, few, 37), given(2, 37, 9 * wide), ir.Contraction((2,), (1,), (0,), (0,))),
            ir.dot(given(Varying(terms), 3), given(Varying(terms), wide), ir.Contraction((0,), (0,))),
        ]

    check_products(seed, matmul.StreamMultiplier, outputs)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_gradient_of_a_depthwise_filter_has_channels_in_its_lanes(seed):
    def outputs(given, between):
        channels, taps = between(2, 30), (between(1, 8), between(2, 8))
        windows = ir.windows(given(Varying(5), 33, 14, channels), ir.Window((2, 1), (1, 2), (1, 2)), (17, 14), taps)
        return [ir.dot(windows, given(Varying(5), 17, 14, channels), ir.Contraction((0, 1, 2), (0, 1, 2), (5,), (3,)))]

    check_products(seed, matmul.ChannelMultiplier, outputs)


@pytest.mark.parametrize("seed", SEEDS)
def test_gradients_of_weights_copy_both_operands(seed):
    def outputs(given, between):
        terms, rows, columns = Varying(between(1025, 1400)), between(133, 200), between(129, 200)
        images = given(Varying(3), 9, 10, between(43, 50))
        windows = ir.windows(images, ir.Window((1, 1), (1, 1), (0, 0)), (7, 8), (3, 3))
        return [
            ir.dot(given(terms, rows), given(terms, columns), ir.Contraction((0,), (0,))),
            ir.dot(windows, given(Varying(3), 7, 8, columns), ir.Contraction((0, 1, 2), (0, 1, 2))),
            ir.dot(given(2, 70, rows), given(2, 70, Varying(columns)), ir.Contraction((1,), (1,), (0,), (0,))),
        ]

    check_products(seed, matmul.BlockMultiplier, outputs)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_vector_meets_the_rows_of_weights_side_by_side(seed):
    def outputs(given, between):
        terms = 16 * between(20, 40)
        return [
            ir.dot(given(1, terms), given(between(257, 400), terms), ir.Contraction((1,), (1,))),
            ir.dot(given(between(257, 400), terms), given(terms), ir.Contraction((1,), (0,))),
        ]

    check_products(seed, matmul.CpuMultiplier, outputs)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fed_batch_streams_the_weights_only_while_it_is_small(seed):
    random, evaluator = np.random.default_rng(seed), opencl.create(schedule="general")
    weights = np.float32(random.integers(-4, 5, (random.integers(400, 500), random.integers(700, 2000))))
    x = tf.placeholder(tf.float32, [None, len(weights)])
    y, builds, kernels = x @ weights, set(), {}
    with tf.Session(evaluator=evaluator) as session:
        for rows in 2, 40, 23, 24, 7, 300:
            batch = np.float32(random.integers(-4, 5, (rows, len(weights))))
            np.testing.assert_array_equal(session.run(y, {x: batch}), batch @ weights)
            builds.add(evaluator.driver.programs.compilations)
            kernels.setdefault(rows < 24, set()).update(
                re.findall(r"wave \d+: (matmul_\d+)", session.explain(y, {x: batch}))
            )
    assert len(builds) == 1
    assert not evaluator.target.is_cpu or (
        len(kernels[True]) == len(kernels[False]) == 1 and kernels[True] != kernels[False]
    )


def test_a_fed_batch_of_one_streams_the_weights_too():
    def outputs(given, between):
        terms = between(257, 400)
        return [ir.dot(given(Varying(1), terms), given(terms, between(257, 400)), ir.Contraction((1,), (0,)))]

    check_products(0, matmul.StreamMultiplier, outputs)
