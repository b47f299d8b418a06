"""The quick way through a pipeline over arrays gives what the plain way gives."""

import sys

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py._src.data.datasets import rows

Dataset = tf.data.Dataset

MAPS = [
    lambda x: x * 2 + 1,
    lambda x: tf.where(tf.reshape(x, [-1]) > 20, tf.reshape(x, [-1]), -tf.reshape(x, [-1])),
    lambda x: x + np.arange(2 * 3).reshape(2, 3, *[1] * x.shape.ndims) if x.shape.ndims < 3 else x,
    lambda x: tf.one_hot(x % 3, 3, dtype=tf.int64) if x.shape.ndims < 3 else tf.identity(x),
    lambda x: tf.expand_dims(x, -1) - tf.size(x, out_type=tf.int64),
    lambda x: x - tf.reduce_max(x),  # no elementwise op, so it must not see the batch
]


def random_pipeline(random, depth=0):
    count = int(random.integers(0, 30))
    dataset = (
        Dataset.range(3, 3 + 2 * count, 2)
        if random.random() < 0.3
        else Dataset.from_tensor_slices(np.arange(count) * 3)
    )
    for _ in range(random.integers(1, 6)):
        n, seed = int(random.integers(1, 25)), int(random.integers(100))
        match random.integers(9):
            case 0 | 1:
                dataset = dataset.shuffle(n, seed, reshuffle_each_iteration=bool(seed % 3))
            case 2:
                dataset = dataset.repeat(n % 3 + 1)
            case 3:
                dataset = dataset.repeat().take(2 * n)
            case 4:
                dataset = dataset.skip(n // 3)
            case 5:
                dataset = dataset.shard(n % 3 + 1, seed % (n % 3 + 1))
            case 6:
                dataset = dataset.cache()
            case 7 if depth < 2 and dataset.output_shapes.ndims == 0:
                dataset = Dataset.zip((dataset, random_pipeline(random, depth + 1))).map(lambda a, b: 100 * a + b)
            case _:
                dataset = dataset.map(MAPS[seed % len(MAPS)])
    return dataset


@pytest.mark.parametrize("seed", range(60))
def test_batches_of_rows_equal_batches_of_elements(seed, items, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(rows, "CHUNK_SIZE", int(random.choice([3, 7, 4096])))
    dataset, size, drops = random_pipeline(random), int(random.integers(1, 9)), bool(seed % 2)
    quick = items(dataset.batch(size, drops))
    dataset._rows = None
    assert [batch.tolist() for batch in quick] == [batch.tolist() for batch in items(dataset.batch(size, drops))]


def python_calls(function):
    calls = []
    sys.setprofile(lambda frame, event, argument: calls.append(event))
    try:
        function()
    finally:
        sys.setprofile(None)
    return len(calls)


def test_no_python_runs_for_a_single_element(session):
    def calls_for_batches_of(size):
        dataset = Dataset.from_tensor_slices((np.zeros((50_000, 2, 2), np.uint8), np.zeros(50_000, np.int32)))
        dataset = dataset.map(lambda x, y: (tf.reshape(tf.to_float(x), [4]) / 255, tf.one_hot(y, 3)))
        element = dataset.shuffle(5000).repeat().batch(size).make_one_shot_iterator().get_next()
        session.run(element)
        return python_calls(lambda: [session.run(element) for _ in range(4)])

    assert calls_for_batches_of(2000) < calls_for_batches_of(2) + 1000


def test_a_random_map_draws_for_each_row(items):
    (batch,) = items(Dataset.range(8).map(lambda n: tf.to_float(n) * 0 + tf.random_uniform([])).batch(8))
    assert len(set(batch)) == 8
