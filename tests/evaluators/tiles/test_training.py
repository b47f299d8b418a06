"""What a training step of Burgers' equation promises."""

import itertools
import re
import tracemalloc

import numpy as np
import pytest

import tensorstream_py as tf


@pytest.fixture
def burgers(evaluator):
    """A session, its fetches, and a function from a number of rows to feeds."""
    rng = np.random.default_rng(0)
    x, t = (tf.placeholder("float32", [None, 1]) for _ in range(2))
    u = tf.concat([x, t], 1)
    for shape in itertools.pairwise([2, 20, 20, 20, 1]):
        u = tf.tanh(tf.matmul(u, tf.Variable(rng.normal(0, 0.3, shape), dtype="float32")) + tf.Variable([0.1]))
    u_x, u_t = tf.gradients(u, [x, t])
    loss = tf.reduce_mean(tf.square(u_t + u * u_x - 0.01 * tf.gradients(u_x, x)[0]))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        fetches = [loss, *tf.gradients(loss, tf.trainable_variables())]
        yield session, fetches, lambda rows: dict(zip([x, t], rng.random((2, rows, 1), np.float32)))


def test_every_run_gives_the_same_bits(burgers):
    session, fetches, feeds = burgers
    points = feeds(5001)
    assert len({b"".join(array.tobytes() for array in session.run(fetches, points)) for _ in range(10)}) == 1


def test_memory_does_not_grow_with_the_rows(burgers):
    session, fetches, feeds = burgers
    session.run(fetches, feeds(5001))
    points = feeds(200_000)
    tracemalloc.start()
    session.run(fetches, points)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    one_layer = 200_000 * 20 * 4
    assert peak < one_layer
    reports = [session.explain(fetches, feeds(rows)) for rows in (200_000, 400_000)]
    summaries = [re.search(r"([\d,]+) bytes.* of (temporary memory|shared scratch)", report) for report in reports]
    first, second = (int(summary[1].replace(",", "")) for summary in summaries)
    assert second - first < one_layer / 100
    assert first < one_layer or session.evaluator.device.device_type == "GPU"  # which has a thousand workers


@pytest.mark.opencl
@pytest.mark.parametrize("evaluator", ["opencl"], indirect=True)
def test_a_new_batch_size_gives_the_same_source(burgers):
    session, fetches, feeds = burgers
    reports = [session.explain(fetches, feeds(rows)) for rows in (5001, 2, 20, 300, 777, 100_000)]
    assert all("  tiled: " in report for report in reports)
    assert len({report.partition("#ifdef")[2] for report in reports}) == 1
