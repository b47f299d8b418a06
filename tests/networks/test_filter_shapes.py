"""Depthwise filters, and those as large as their image, have forms of their own. Sums over every tap judge them."""

import itertools

import numpy as np
import pytest

import tensorstream_py as tf

SLOW_CASES = [(0, "general"), (1, "general"), (2, "general"), (3, "general"), (7, "gpu")]


def by_taps(images, filter, head, strides, dilations, margins):
    """The convolution, and the gradients of its sum times `head`."""
    padded = np.pad(images, margins)
    result, to_padded, to_filter = np.zeros_like(head), np.zeros_like(padded), np.zeros_like(filter)
    depth = filter.shape[2]
    each = filter.shape[3] * depth // images.shape[3]
    for row, column, output in itertools.product(*map(range, (*filter.shape[:2], filter.shape[3]))):
        places = zip((row, column), dilations, strides, head.shape[1:3])
        pixels = [slice(tap * gap, tap * gap + (count - 1) * step + 1, step) for tap, gap, step, count in places]
        index = (slice(None), *pixels, slice(output // each * depth, (output // each + 1) * depth))
        result[..., output] += padded[index] @ filter[row, column, :, output]
        to_padded[index] += head[..., output, None] * filter[row, column, :, output]
        to_filter[row, column, :, output] = np.tensordot(head[..., output], padded[index], 3)
    inside = tuple(slice(before, before + size) for (before, _), size in zip(margins, images.shape))
    return result, to_padded[inside], to_filter


def check(evaluator, seed):
    random = np.random.default_rng(seed)
    taps = random.integers(1, 8 if seed % 4 < 2 else 4, 2)
    strides, dilations = random.choice([1, 1, 2, 3], 2), random.choice([1, 1, 2], 2)
    margins = [(0, 0), *random.choice([0, 0, 0, 1, 3], (2, 2)).tolist(), (0, 0)]
    size = (taps - 1) * dilations + 1 + random.choice([0, 0, 1, 6], 2)
    channels = int(random.choice([1, 3, 10]))
    depth, outputs = (1, channels * int(random.choice([1, 1, 2]))) if seed % 2 else (channels, 5)
    images = tf.placeholder(tf.float32, [None, *(size if seed % 3 else [None, None]), channels])
    filter, head = tf.placeholder(tf.float32, [*taps, depth, outputs]), tf.placeholder(tf.float32, [None] * 4)
    result = tf.nn.conv2d(images, filter, [1, *strides.tolist(), 1], margins, dilations=[1, *dilations.tolist(), 1])
    fetches = [result, *tf.gradients(result, [images, filter], head)]
    with tf.Session(evaluator=evaluator) as session:
        for batch, growth in [(2, 0), (3, 0 if seed % 3 else 2)]:
            sides = size + growth
            counts = (sides + np.sum(margins[1:3], 1) - (taps - 1) * dilations - 1) // strides + 1
            shapes = (batch, *sides, channels), (*taps, depth, outputs), (batch, *counts, outputs)
            arrays = [random.integers(-4, 5, shape).astype(np.float32) for shape in shapes]
            found = session.run(fetches, dict(zip([images, filter, head], arrays)))
            for actual, expected in zip(found, by_taps(*arrays, strides, dilations, margins)):
                np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("seed", range(40))
def test_on_numpy(seed):
    check("numpy", seed)


@pytest.mark.opencl
@pytest.mark.parametrize(
    ("seed", "schedule"),
    [(7, "general"), *(pytest.param(*case, marks=pytest.mark.slow) for case in SLOW_CASES)],
)
def test_on_opencl(seed, schedule):
    from tensorstream_evaluators import opencl

    check(opencl.create(schedule=schedule), seed)


@pytest.mark.opencl
@pytest.mark.parametrize("width", [64, None])
def test_the_gradient_of_a_filter_as_wide_as_its_image_writes_no_windows(width):
    images = tf.placeholder(tf.float32, [None, 20, width, 1])
    result = tf.nn.conv2d(images, tf.Variable(tf.ones([3, 64, 1, 8])), [1, 1, 1, 1], "VALID")
    session = tf.Session(evaluator="opencl")
    session.run(tf.global_variables_initializer())
    report = session.explain(tf.gradients(tf.square(result), images), {images: np.ones([4, 20, 64, 1])})
    assert "matmul" in report and "[4, 20, 1, 64]" in report and "18, 1, 3" not in report
