"""A cast means the same on every evaluator, fed or constant, in a vector or alone."""

import math

import numpy as np
import pytest

import tensorstream_py as tf

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]


def nearest(number, limits):
    return 0 if math.isnan(number) else int(min(max(number, limits.min), limits.max))


@pytest.mark.parametrize("source", ["float32", *(pytest.param(f"float{n}", marks=pytest.mark.slow) for n in (16, 64))])
def test_floats_beyond_an_integers_range_give_its_nearest_end(evaluator, source):
    with np.errstate(over="ignore"):
        powers = np.array([2.0**bits for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64, 100)], source)
        edges = np.concatenate([powers, np.nextafter(powers, 0), np.array([0.5, 76.5, np.inf, np.nan], source)])
    numbers = np.concatenate([edges, -edges])
    fed, alone = tf.placeholder(source, [None]), tf.placeholder(source, [])
    casts = [[tf.cast(x, dtype) for x in (fed, tf.constant(numbers), alone)] for dtype in INTEGERS]
    for dtype, (of_fed, of_constant, of_one) in zip(INTEGERS, tf.Session().run(casts, {fed: numbers, alone: -300.5})):
        expected = [nearest(number, np.iinfo(dtype)) for number in numbers.tolist()]
        assert of_fed.tolist() == of_constant.tolist() == expected, dtype
        assert of_one == nearest(-300.5, np.iinfo(dtype))
