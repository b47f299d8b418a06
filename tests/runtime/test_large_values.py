"""Large initializers and constants take little more memory than their own."""

import tracemalloc

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py._src.runtime.compiler import initializers

SHAPE = (2048, 1024)
BYTES = 4 * 2048 * 1024


@pytest.fixture(autouse=True)
def graph():
    with tf.Graph().as_default():
        yield


def peak_of(work):
    """The most that NumPy holds during `work`, which on a CPU includes OpenCL's buffers, in units of `BYTES`."""
    with pytest.MonkeyPatch.context() as patch:  # NumPy's arena is mostly addresses that are never touched
        patch.setattr("tensorstream_evaluators.numpy.memory.ARENA_BYTES", 0)
        tracemalloc.start()
        try:
            work()
            return tracemalloc.get_traced_memory()[1] / BYTES
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize(
    "initializer",
    [
        tf.truncated_normal_initializer(0.5, 0.1),
        tf.zeros_initializer(),
        pytest.param(tf.glorot_uniform_initializer(), marks=pytest.mark.slow),
        pytest.param(tf.random_normal_initializer(stddev=0.1), marks=pytest.mark.slow),
    ],
    ids=lambda initializer: type(initializer).__name__,
)
def test_an_initializer_takes_little_more_than_its_variable(evaluator, initializer):
    tf.get_variable("large", SHAPE, initializer=initializer)
    tf.get_variable("small", [3, 3])
    session = tf.Session()
    assert peak_of(lambda: session.run(tf.global_variables_initializer())) < 1.5


@pytest.mark.parametrize("seed", range(5))
def test_compiled_initializers_agree_with_folded_ones(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    tf.set_random_seed(seed)
    values = [tf.random_normal([2, 3]), tf.truncated_normal([8, 3], 1.0, 0.5), tf.random_uniform([20, 3], -1, 2)]
    steps = [
        lambda x: tf.tile(x, [3, 1]),
        lambda x: x[:2],
        lambda x: x * tf.random_uniform([]),
        lambda x: x - tf.reduce_mean(x, 0),
        lambda x: tf.reshape(tf.transpose(x), [-1, 3]) + x,
        lambda x: tf.where(x > 0, x, 2 * x),
    ]
    for _ in range(8):
        values.append(steps[rng.integers(len(steps))](values[rng.integers(len(values))]))
    variables = [tf.Variable(value) for value in values]
    results = []
    for most_folded in 10, 1 << 20:
        monkeypatch.setattr(initializers, "MOST_FOLDED", most_folded)
        session = tf.Session(evaluator="numpy")
        fetched, _ = session.run([values[::3], tf.global_variables_initializer()])
        results.append([*fetched, *session.run(variables)])
    for compiled, folded in zip(*results):
        np.testing.assert_allclose(compiled, folded, rtol=1e-5, atol=1e-6)


def test_plans_share_a_large_constant(evaluator):
    array = np.arange(BYTES // 4, dtype=np.float32).reshape(SHAPE)
    rows, session = tf.placeholder(tf.int32, [2]), tf.Session()

    def work():
        table = tf.constant(array)
        for _ in range(3):
            np.testing.assert_array_equal(session.run(tf.gather(table, rows), {rows: [5, 2047]}), array[[5, 2047]])

    assert peak_of(work) < 1.5


@pytest.mark.opencl
def test_the_memory_of_first_values_is_given_back():
    variables = [tf.Variable(tf.zeros([rows, 1024])) for rows in (1024, 1025)]
    session, step = tf.Session(evaluator="opencl"), tf.group([x.assign(x + 1) for x in variables])

    def work():
        for fetch in tf.global_variables_initializer(), step, step, step:
            session.run(fetch)

    assert peak_of(work) < 2.5
