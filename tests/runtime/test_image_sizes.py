"""Strides leave no guards: one plan serves images of any height and width, forwards and backwards."""

import random

import numpy as np
import pytest
from sized_graphs import Interpreter

import tensorstream_py as tf
from tensorstream_evaluators import opencl

SIZES = [(24, 29), (25, 32), (26, 26), (35, 27), (37, 33), (28, 40), (31, 30)]


def filters(*shape):
    weights = tf.constant(np.random.default_rng(shape).normal(size=shape) * 0.2)
    tf.add_to_collection("filters", weights)
    return weights


def conv(x, taps, stride, padding="SAME", channels=8):
    return tf.nn.conv2d(x, filters(taps, taps, int(x.shape[3]), channels), [1, stride, stride, 1], padding)


def depthwise(x, taps, stride, padding="SAME"):
    return tf.nn.depthwise_conv2d(x, filters(taps, taps, int(x.shape[3]), 1), [1, stride, stride, 1], padding)


def pool(x, taps, stride, padding="SAME", kind=tf.nn.max_pool):
    return kind(x, [1, taps, taps, 1], [1, stride, stride, 1], padding)


def joined(small, large, taps):
    weights = filters(taps, taps, int(large.shape[3]), int(small.shape[3]))
    return tf.concat([tf.nn.conv2d_transpose(small, weights, tf.shape(large), [1, 2, 2, 1]), large], 3)


def u_net(x):
    middle = tf.tanh(conv(x, 3, 2))
    return joined(joined(conv(pool(middle, 2, 2), 3, 1), middle, 2), x, 4)


def cropped_u_net(x):
    large = conv(x, 3, 1, "VALID")
    small = conv(pool(large, 2, 2, "VALID"), 3, 1, "VALID")
    sides = 2 * tf.shape(small)[1:3]
    corner = (tf.shape(large)[1:3] - sides) // 2
    cropped = tf.image.crop_to_bounding_box(large, corner[0], corner[1], sides[0], sides[1])
    return cropped + tf.image.resize_nearest_neighbor(small, sides)


def in_eights(x, mode):
    height, width = tf.shape(x)[1], tf.shape(x)[2]
    padded = tf.pad(x, [[0, 0], [0, -height % 8], [-width % 8, 0], [0, 0]], mode)
    return tf.depth_to_space(conv(tf.space_to_depth(padded, 2), 3, 1), 2)[:, :height, :width]


NETWORKS = {
    "u_net": u_net,
    "pools": lambda x: pool(pool(x, 3, 2), 3, 2, kind=tf.nn.avg_pool),
    "cropped_u_net": cropped_u_net,
    "wide_strides": lambda x: conv(conv(x, 5, 3), 1, 2),
    "narrow_windows": lambda x: pool(conv(x, 3, 4), 2, 2),
    "valid": lambda x: depthwise(conv(x, 4, 2, "VALID"), 3, 2, "VALID"),
    "depthwise": lambda x: depthwise(depthwise(x, 3, 2), 6, 2),
    "slices": lambda x: x[:, ::2, 1::3][:, ::-2, 1:-1:2],
    "resized": lambda x: tf.image.resize_bilinear(pool(x, 2, 2), tf.shape(x)[1:3]),
    "padded": lambda x: in_eights(x, "CONSTANT"),
    "mirrored": lambda x: in_eights(x, "REFLECT"),
    "fitted": lambda x: tf.image.resize_image_with_crop_or_pad(x, 30, 30),
}


def check(network, evaluator, work, sizes=SIZES):
    """The lowerings and compilations that came after the first run."""
    x, later = tf.placeholder("float64", [None, None, None, 4]), []
    y = network(x)
    fetches = [y, *tf.gradients(tf.reduce_sum(tf.sin(y)), [x, *tf.get_collection("filters")])]
    session, plain = tf.Session(evaluator=evaluator), tf.Session(evaluator=Interpreter())
    for number, size in enumerate(sizes):
        feeds = {x: np.random.default_rng(size).normal(size=(2, *size, 4))}
        expected = plain.run(fetches, feeds)
        work.clear()
        tolerance = 1e-4 if y.dtype == tf.float32 else 1e-9
        for actual, wanted in zip(session.run(fetches, feeds), expected, strict=True):
            np.testing.assert_allclose(actual, wanted, rtol=tolerance, atol=tolerance, err_msg=str(size))
        later += work if number else []
    return later


@pytest.mark.parametrize("name", NETWORKS)
def test_numpy_compiles_once(name, work):
    assert check(NETWORKS[name], "numpy", work) == []


@pytest.mark.opencl
@pytest.mark.parametrize("name", [x if x == "u_net" else pytest.param(x, marks=pytest.mark.slow) for x in NETWORKS])
def test_opencl_compiles_once(name, work):
    assert check(NETWORKS[name], "opencl", work) == []


@pytest.mark.opencl
@pytest.mark.slow
@pytest.mark.parametrize("name", ["pools", "depthwise", "u_net"])
def test_the_schedule_for_gpus_compiles_once(name, work):
    assert check(NETWORKS[name], opencl.create(schedule="gpu"), work) == []


@pytest.mark.parametrize("mode", ["REFLECT", "SYMMETRIC"])
def test_computed_margins_mirror_as_numpy_does(mode):
    margins, row = tf.placeholder("int32", [1, 2]), np.arange(4)
    padded, session, most = tf.pad(row, margins, mode), tf.Session(evaluator="numpy"), 3 + (mode == "SYMMETRIC")
    for pair in np.ndindex(most + 1, most + 1):
        np.testing.assert_array_equal(session.run(padded, {margins: [pair]}), np.pad(row, pair, mode.lower()))
    for pair in (most + 1, 0), (0, most + 1), (-1, 2), (1, -9):
        with pytest.raises(tf.errors.InvalidArgumentError, match="needs paddings from 0 up to the size of axis 0"):
            session.run(padded, {margins: [pair]})


def random_layer(seed):
    choices = random.Random(seed)
    layer, taps, stride = choices.choice([conv, conv, depthwise, pool]), choices.randint(1, 5), choices.randint(2, 4)
    return lambda x: layer(x, taps, stride), [(choices.randint(2, 9), choices.randint(2, 9)) for _ in range(6)]


@pytest.mark.parametrize("seed", range(6))
def test_images_no_larger_than_a_few_windows_are_right_too(seed, work):
    network, sizes = random_layer(seed)
    check(network, "numpy", work, sizes)
