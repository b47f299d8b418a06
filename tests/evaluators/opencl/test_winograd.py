"""Convolutions by Winograd's method, against the interpreter."""

import dataclasses

import numpy as np
import pytest
from random_programs import Builder, check, run

import tensorstream_py as tf
from tensorstream_evaluators import opencl
from tensorstream_evaluators.opencl.general import Fusion
from tensorstream_py import ir
from tensorstream_py._src.ops.nn.filtering import convolve, filter_gradient, input_gradient

pytestmark = pytest.mark.opencl

SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))]


def evaluator_with(vector_bytes=32):
    evaluator = opencl.create(schedule="general")
    if not evaluator.target.is_cpu:
        pytest.skip("only a CPU takes this method")
    evaluator.target = dataclasses.replace(evaluator.target, vector_bytes=vector_bytes)
    return evaluator


def layer(given, count, size, channels, before=(1, 1), after=(1, 1)):
    """A convolution and its two adjoints."""
    window, counts = ir.Window((1, 1), (1, 1), before), [sum(each) - 2 for each in zip(size, before, after)]
    images, filter, head = given(count, *size, channels[0]), given(3, 3, *channels), given(count, *counts, channels[1])
    return [
        convolve(images, filter, window, counts),
        input_gradient(images.shape, filter, window, head),
        filter_gradient(images, filter.shape, window, head),
    ]


def program_of(evaluator, builder, outputs):
    assert set(Fusion(outputs, (), evaluator.target).convolutions) == set(outputs)
    return ir.Program(tuple(builder.inputs), tuple(outputs)), [builder.arrays[x] for x in builder.inputs]


@pytest.mark.parametrize("seed", SEEDS)
def test_any_size_padding_and_channels(seed):
    builder, random, evaluator = Builder(seed), np.random.default_rng(seed), evaluator_with([32, 64, 16][seed % 3])

    def given(*shape):
        return builder.given(builder.array(shape, np.dtype(np.float32)), shape)

    def pair(*choices):
        return tuple(map(int, random.choice(choices, 2)))

    outputs = []
    for count in (ir.Varying(int(random.integers(1, 6))), 2, 3):
        size, channels = pair(*range(9, 20)), pair(16, 32, 48, 64, 80, 160)
        outputs += layer(given, count, size, channels, pair(0, 1, 2, 3), pair(0, 1, 2, 3))
    check(evaluator, *program_of(evaluator, builder, outputs))


def test_rounding_is_like_that_of_a_plain_sum():
    builder, random, evaluator = Builder(0), np.random.default_rng(0), evaluator_with()
    outputs = layer(lambda *shape: builder.given(random.random(shape, np.float32)), 4, (70, 70), (32, 32))
    program, arrays = program_of(evaluator, builder, outputs)
    wide = Builder(0)
    remaining = iter(arrays)
    exact = layer(lambda *shape: wide.given(np.float64(next(remaining))), 4, (70, 70), (32, 32))
    expected = ir.interpret(ir.Program(tuple(wide.inputs), tuple(exact)), list(wide.arrays.values()))
    for found, wanted in zip(run(evaluator, program, arrays), expected):
        np.testing.assert_allclose(found, wanted, rtol=2e-6)


def test_a_pixel_reaches_only_the_windows_that_hold_it():
    builder, evaluator = Builder(0), evaluator_with()
    outputs = layer(lambda *shape: builder.given(builder.array(shape, np.dtype(np.float32))), 2, (11, 12), (32, 32))
    program, (images, filter, head) = program_of(evaluator, builder, outputs[:2])
    for spoiled in images, head:
        spoiled[0, 4, 5, 3] = spoiled[1, 10, 0, 0] = spoiled[1, 3, 8, 31] = np.nan
    check(evaluator, program, [images, filter, head])


def test_new_sizes_build_nothing():
    evaluator, random = evaluator_with(), np.random.default_rng(0)
    images = tf.placeholder(tf.float32, [None, None, None, 32])
    filter = tf.constant(random.normal(size=(3, 3, 32, 32)), tf.float32)
    filtered = tf.nn.conv2d(images, filter, [1, 1, 1, 1], "SAME")
    fetches = [filtered, *tf.gradients(tf.square(filtered), [images, filter])]
    with tf.Session(evaluator=evaluator) as session, tf.Session(evaluator="numpy") as plain:
        builds = set()
        for size in [(3, 9, 12), (2, 2, 2), (4, 17, 5), (2, 30, 31), (5, 3, 8)]:
            feed = {images: random.normal(size=(*size, 32))}
            for found, wanted in zip(session.run(fetches, feed), plain.run(fetches, feed)):
                np.testing.assert_allclose(found, wanted, atol=1e-5 * np.abs(wanted).max())
            builds.add(evaluator.driver.programs.compilations)
        assert len(builds) == 1
        assert "winograd_gradient" in session.explain(fetches, feed)
