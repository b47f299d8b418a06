"""What a session holds on its device, and what it refuses."""

import weakref

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_evaluators import opencl
from tensorstream_evaluators.opencl.allocation import Arenas

pytestmark = pytest.mark.opencl


def test_arenas_never_overlap_what_is_in_use():
    rng, arenas, taken = np.random.default_rng(0), Arenas(capacity=20_000), {}
    for _ in range(2000):
        if len(taken) > rng.integers(30):
            place = list(taken)[rng.integers(len(taken))]
            arenas.give_back(place, taken.pop(place))
        else:
            size = int(rng.integers(1, 5000))
            arena, start = arenas.take(size)
            assert start + size <= arenas.sizes[arena] <= 20_000
            assert all(arena != a or start + size <= s or s + length <= start for (a, s), length in taken.items())
            taken[arena, start] = size
    assert len(arenas.sizes) <= 8


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["auto", "gpu"])
def test_memory_is_flat_over_ten_thousand_steps(script, schedule):
    source = """
        import resource, numpy as np, tensorstream_py as tf

        x, w = tf.placeholder(tf.float32, [None, 8]), tf.Variable(tf.ones([8, 8]))
        train = tf.train.MomentumOptimizer(1e-3, 0.9).minimize(tf.reduce_mean(tf.square(tf.matmul(x, w))))
        session = tf.Session(evaluator="opencl")
        session.run(tf.global_variables_initializer())
        peaks = []
        for steps in (1000, 10_000):
            for step in range(steps):
                session.run(train, {x: np.ones([5000 if step % 50 == 0 else 5, 8], np.float32)})
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        print(peaks[1] / peaks[0])
    """
    for _ in range(2):  # the second run compiles nothing, so that the compiler's peak hides no growth
        growth = float(script(source, TENSORSTREAM_OPENCL_SCHEDULE=schedule))
    assert growth < 1.005


def refusing_to_allocate(monkeypatch):
    evaluator = opencl.create()
    monkeypatch.setattr(evaluator.memory, "block", lambda size: pytest.fail(f"{size} bytes were allocated"))
    return tf.Session(evaluator=evaluator)


@pytest.mark.parametrize("finish", [tf.identity, tf.reduce_sum])
def test_a_tensor_too_large_is_refused_before_anything_is_allocated(monkeypatch, finish):
    x = tf.placeholder(tf.float32, [None, 1])
    huge = tf.matmul(x, x, transpose_b=True, name="outer")
    message = r"'outer', float32 \[1000000, 1000000\], needs 4,000,000,000,000 bytes"
    with pytest.raises(tf.errors.ResourceExhaustedError, match=message):
        refusing_to_allocate(monkeypatch).run(finish(huge, name="outer"), {x: np.ones([10**6, 1])})


def test_tensors_that_fit_only_one_at_a_time_are_refused(monkeypatch):
    session, x = refusing_to_allocate(monkeypatch), tf.placeholder(tf.float32, [None])
    session.evaluator.memory.total = 10_000
    with pytest.raises(tf.errors.ResourceExhaustedError, match=r"at once.*10,000 bytes.*float32 \[1000\]"):
        session.run([x + 1, x + 2], {x: np.ones(1000)})


def test_a_program_is_spread_over_buffers_when_one_is_too_small(general):
    general.memory.capacity = 5000
    x = tf.placeholder(tf.float32, [None])
    found = tf.Session(evaluator=general).run([x + 1, x + 2, x + 3], {x: np.ones(1000)})
    np.testing.assert_array_equal(found, np.repeat([[2], [3], [4]], 1000, axis=1))


def test_variables_set_one_by_one_can_be_used_together(general):
    variables = [tf.Variable([float(number)] * 3) for number in range(30)]
    session = tf.Session(evaluator=general)
    for variable in variables:
        session.run(variable.initializer)
    np.testing.assert_array_equal(session.run(tf.add_n(variables)), [435] * 3)
    np.testing.assert_array_equal(session.run(variables)[7], [7] * 3)


def test_large_results_belong_to_the_caller():
    x = tf.placeholder(tf.float32, [None, 1024])
    w = tf.Variable(tf.zeros([1100, 1024]))
    doubled, rng, held = 2 * x, np.random.default_rng(0), []
    fetches = [doubled, tf.reshape(doubled, [-1]), w.assign_add(tf.ones_like(w))]
    with tf.Session(evaluator="opencl") as session:
        session.run(w.initializer)
        for step, rows in enumerate([1100, 1100, 3, 1500, 1200, 0, 1100, 1100]):
            array = rng.random((rows, 1024), np.float32)
            matrix, flat, steps = session.run(fetches, {x: array})
            assert not np.shares_memory(matrix, flat) and np.all(steps == step + 1)
            matrix += 1
            steps[...] = -1
            if step % 3:  # the others give their memory back
                held += (matrix[1:], 2 * array[1:] + 1), (flat, 2 * array.ravel())
    for got, expected in held:
        np.testing.assert_array_equal(got, expected)


def test_a_large_result_is_not_copied_and_its_memory_is_used_again():
    x = tf.placeholder(tf.float32, [None])
    negated, session = -x, tf.Session(evaluator="opencl")
    if not session.evaluator.memory.is_shared:
        pytest.skip("the device has its own memory")
    places = [session.run(negated, {x: np.ones(1 << 21)}).ctypes.data for _ in range(4)]
    assert places[-1] == places[-2] and not session.run(negated, {x: np.ones(1 << 21)}).flags.owndata
    assert session.run(negated, {x: np.ones(1000)}).flags.owndata  # or it would hold the whole block


def test_a_list_of_large_results_is_freed_with_the_list():
    x = tf.placeholder(tf.float32, [None])
    negated, session = -x, tf.Session(evaluator="opencl")
    if not session.evaluator.memory.is_shared:
        pytest.skip("the device has its own memory")
    results = [session.run(negated, {x: np.ones(1 << 20)}) for _ in range(8)]
    blocks = [weakref.ref(result.base._lease.block) for result in results]
    del results
    assert sum(block() is not None for block in blocks) <= 2


def test_a_step_in_place_reads_a_result_that_has_shrunk():
    """The commit first copies the shared table, which must not get the block of that result."""
    x = tf.placeholder(tf.float32, [None, 1024])
    sums = tf.cumsum(x, axis=1)
    w, table, old = (tf.Variable(tf.fill([2048, 1024], start)) for start in (0.0, 7.0, 0.0))
    share = old.assign(table).op
    step = [w.assign_add(sums[0] + 0 * w).op, tf.scatter_add(table, [0], tf.ones([1, 1024])).op]
    with tf.Session(evaluator="opencl") as session:
        session.run(tf.global_variables_initializer())
        for count, rows in enumerate([2048, 5, 5], 1):
            session.run(share)
            session.run([sums, step], {x: np.ones((rows, 1024))})
            np.testing.assert_array_equal(session.run(w)[-1], count * np.arange(1, 1025))
