"""A sparse step costs its rows, and nothing that holds a variable's old value sees it change."""

import contextlib
import itertools
import signal
import sys
import tracemalloc

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py._src.ir import labels
from tensorstream_py._src.runtime.compiler import commits
from tensorstream_py._src.runtime.evaluator import choose

ROWS = 6


@pytest.fixture(autouse=True)
def graph(monkeypatch):
    monkeypatch.setattr(commits, "LEAST_BYTES", 0)
    with tf.Graph().as_default():
        yield


@pytest.fixture(params=["copied", "in place"])
def dense_updates(request, monkeypatch):
    if request.param == "in place":
        monkeypatch.setattr(commits, "LEAST_DENSE_BYTES", 0)
        monkeypatch.setattr(commits, "LEAST_DENSE_TOTAL", 0)


class Released:
    """Forwards what it lacks, and checks the released promise that no resident changes."""

    def __init__(self, inner):
        self._inner, self.uploaded = inner, []

    def __getattr__(self, name):
        return getattr(self._inner, name)

    def compile(self, program):
        return self._inner.compile(program)

    def upload(self, array):
        self.uploaded.append((self._inner.upload(array), array.copy()))
        return self.uploaded[-1][0]


def started(*evaluators):
    sessions = [tf.Session(evaluator=evaluator) for evaluator in evaluators]
    for session in sessions:
        session.run(tf.global_variables_initializer())
    return sessions


def random_step(rng, variables, rows, values, holds):
    """A few updates and reads, some of which wait for those before."""

    def in_a_loop(a, b):
        def body(i, seen):
            with tf.control_dependencies([tf.scatter_add(a, rows, values + tf.gather(seen, rows))]):
                return i + 1, tf.identity(b)

        return tf.while_loop(lambda i, seen: i < 3, body, [0, tf.identity(a)])[1]

    def after_a_failure(a, b):
        with tf.control_dependencies([tf.scatter_add(a, rows, values)]):
            return tf.py_func(lambda holds: 1 / int(holds), [holds], tf.float64)

    kinds = [
        lambda a, b: tf.scatter_add(a, rows, values).op,
        lambda a, b: tf.scatter_sub(a, rows, tf.gather(b, rows)).op,
        lambda a, b: tf.scatter_update(a, rows, values).op,
        lambda a, b: tf.scatter_update(a, rng.permutation(ROWS), b).op,
        lambda a, b: tf.scatter_nd_add(a, tf.stack([rows, rows % 2], 1), values[:, 0]).op,
        lambda a, b: tf.cond(holds, lambda: tf.scatter_add(a, rows, values).op, tf.no_op),
        lambda a, b: tf.assign(a, b).op,
        lambda a, b: tf.assign(a, tf.reshape(tf.reshape(b, [-1]), b.shape)).op,
        lambda a, b: tf.gather(tf.scatter_add(a, rows, values), rows[::-1]),
        lambda a, b: tf.identity(a),
        lambda a, b: tf.Assert(holds, ["refused"]),
        in_a_loop,
        after_a_failure,
    ]
    step = []
    for kind in rng.choice(len(kinds), rng.integers(1, 5)):
        with tf.control_dependencies(step if rng.random() < 0.5 else []):
            step.append(kinds[kind](*(variables[i] for i in rng.integers(len(variables), size=2))))
    return step


def outcome(session, step, feeds):
    try:
        return session.run(step, feeds)
    except tf.errors.OpError as error:
        return type(error).__name__


def compare_with_copying(evaluator, seed):
    rng = np.random.default_rng(seed)
    start = tf.constant(rng.normal(size=(ROWS, 2)), tf.float32)
    variables = [tf.Variable(start) for _ in range(3)]
    rows, values, holds = (
        tf.placeholder(tf.int32, [None]),
        tf.placeholder("float", [None, 2]),
        tf.placeholder("bool", []),
    )
    steps = [random_step(rng, variables, rows, values, holds) for _ in range(4)]
    steps += [tf.scatter_add(variables[0], rows, values).op, tf.assign(variables[1], variables[0]).op]
    released = Released(choose("numpy"))
    in_place, copying = started(evaluator, released)
    for _ in range(40):
        step, count = steps[rng.integers(len(steps))], rng.choice([0, 4, 9]) if evaluator == "numpy" else 4
        indices = rng.integers(ROWS + (rng.random() < 0.2), size=count)
        feeds = {rows: indices, values: rng.normal(size=(count, 2)), holds: rng.random() < 0.7}
        if rng.random() < 0.1:
            with contextlib.suppress(tf.errors.OpError):
                in_place.explain(step, feeds)
        np.testing.assert_equal(outcome(in_place, step, feeds), outcome(copying, step, feeds))
        np.testing.assert_equal(in_place.run([start, variables]), copying.run([start, variables]))
    for resident, array in released.uploaded:
        np.testing.assert_array_equal(resident, array)


@pytest.mark.parametrize("seed", range(12))
def test_random_steps_agree_with_copying(seed):
    compare_with_copying("numpy", seed)


@pytest.mark.opencl
@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_random_steps_on_opencl_agree_with_copying(seed):
    compare_with_copying("opencl", seed)


@pytest.mark.opencl
@pytest.mark.parametrize(
    ("schedule", "dtype"),
    [("gpu", "float32"), *(pytest.param("general", x, marks=pytest.mark.slow) for x in ["float64", "int32", "int64"])],
)
def test_many_rows_are_written_in_order(schedule, dtype, monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_OPENCL_SCHEDULE", schedule)
    rng = np.random.default_rng(0)
    indices, updates = rng.integers(50, size=4000), rng.normal(0, 1e3, (4000, 70)).astype(dtype)
    expected = np.zeros((2, 50, 70), dtype)
    np.add.at(expected[0], indices, updates)
    expected[1][indices] = updates
    sums, lasts = (tf.Variable(np.zeros((50, 70), dtype)) for _ in range(2))
    (session,) = started("opencl")
    session.run(tf.group(tf.scatter_add(sums, indices, updates), tf.scatter_update(lasts, indices, updates)))
    np.testing.assert_array_equal(session.run([sums, lasts]), expected)


def counting_step():
    variables = [tf.Variable(np.zeros((ROWS, 2), np.float32)) for _ in range(3)]
    first, second, dense = variables
    ones = np.ones((ROWS, 2), np.float32)
    adds = [tf.scatter_add(table, np.arange(ROWS), ones) for table in (first, second)]
    return variables, tf.group(adds, dense.assign_add(ones))


@pytest.mark.slow
def test_an_interrupt_at_any_instruction_leaves_all_of_a_step_or_none(evaluator, dense_updates):
    variables, step = counting_step()
    (session,) = started(evaluator)
    session.run(step)
    before = 1
    for moment in itertools.count():
        remaining = itertools.count(moment, -1)

        def interrupt(frame, event, argument, remaining=remaining):
            frame.f_trace_opcodes = True
            if frame.f_code.co_filename.endswith(("commits.py", "scatters.py", "in_place.py")) and next(remaining) == 0:
                raise KeyboardInterrupt
            return interrupt

        outer = sys.gettrace()
        with contextlib.suppress(KeyboardInterrupt):
            sys.settrace(interrupt)
            session.run(step)
        sys.settrace(outer)
        (count,) = np.unique(session.run(variables))
        assert count in (before, before + 1)
        before = count
        if next(remaining) >= 0:
            break
    assert moment > 100


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_real_signals_leave_all_of_a_step_or_none(evaluator, dense_updates):
    variables, step = counting_step()
    (session,) = started(evaluator)
    session.run(step)
    timer, outer = signal.getitimer(signal.ITIMER_REAL), signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for delay in np.random.default_rng(0).uniform(1e-5, 1e-3, 200):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                for _ in range(100_000):
                    session.run(step)
            assert len(np.unique(session.run(variables))) == 1
    finally:
        signal.signal(signal.SIGALRM, outer)
        signal.setitimer(signal.ITIMER_REAL, *timer)


def test_a_variable_that_took_the_value_of_another_keeps_it(evaluator):
    (first, second, copy), step = counting_step()
    (session,) = started(evaluator)
    session.run(step)
    for runs in [copy.assign(first).op, step], [tf.group(copy.assign(second), tf.scatter_add(second, [0], [[1.0, 1]]))]:
        for fetch in runs:
            session.run(fetch)
    assert [x[0, 0] for x in session.run([first, second, copy])] == [2, 3, 2]


def test_a_variable_may_be_its_own_update(evaluator):
    start = np.arange(2 * ROWS, dtype=np.float32).reshape(ROWS, 2)
    table = tf.Variable(start)
    (session,) = started(evaluator)
    session.run(tf.scatter_update(table, np.arange(ROWS)[::-1], table).op)
    np.testing.assert_array_equal(session.run(table), start[::-1])


def test_inspecting_a_step_does_not_repeat_it(evaluator):
    variables, step = counting_step()
    session = tf.Session(profile_enabled=True)
    session.run(tf.global_variables_initializer())
    assert "in place" in session.explain(step)
    session.run(step)
    assert np.unique(session.run(variables)) == [1]


def test_a_step_with_a_nan_changes_nothing_under_the_check():
    table, x = tf.Variable(np.ones((ROWS, 2), np.float32)), tf.placeholder("float", [1, 2])
    (session,) = started("numpy")
    tf.debugging.enable_check_numerics()
    try:
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(tf.scatter_add(table, [0], tf.sqrt(x)).op, {x: [[1, -1]]})
    finally:
        tf.debugging.disable_check_numerics()
    assert (session.run(table) == 1).all()


def test_a_run_keeps_its_values_while_its_py_func_steps(evaluator, dense_updates):
    variables, step = counting_step()
    (session,) = started(evaluator)
    with tf.control_dependencies([tf.py_func(lambda: session.run(step), [], [])]):
        later = tf.identity(variables[0])
    assert (session.run(later) == 0).all()
    assert np.unique(session.run(variables)) == [1]


OPTIMIZERS = {
    "descent": lambda: tf.train.GradientDescentOptimizer(0.1),
    "momentum": lambda: tf.train.MomentumOptimizer(0.1, 0.9),
    "adagrad": lambda: tf.train.AdagradOptimizer(0.1),
    "rmsprop": lambda: tf.train.RMSPropOptimizer(0.1),
    "ftrl": lambda: tf.train.FtrlOptimizer(0.1),
}


def training_step(optimizer, rows):
    table, words = tf.Variable(tf.ones([rows, 8])), tf.placeholder(tf.int32, [None])
    loss = tf.reduce_sum(tf.nn.embedding_lookup(table, words) ** 2)
    return table, words, [OPTIMIZERS[optimizer]().minimize(loss), tf.summary.scalar("loss", loss)]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_step_takes_no_memory_for_the_rows_that_it_leaves(optimizer):
    _, words, step = training_step(optimizer, rows=300_000)
    (session,) = started("numpy")
    session.run(step, {words: [1, 5, 1]})
    tracemalloc.start()
    session.run(step, {words: [7, 7, 2]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000


def test_rows_are_read_after_an_update_without_a_copy(evaluator):
    table, words = tf.Variable(tf.ones([300_000, 2])), tf.placeholder(tf.int32, [None])
    step = tf.scatter_update(table, words, 2 * tf.gather(tf.scatter_add(table, words, 1.0), words))
    (session,) = started(evaluator)
    for fed in [1, 3, 1], [3, 0]:
        session.run(step.op, {words: fed})
    assert session.run(table)[:4, 0].tolist() == [4, 6, 1, 10]
    if evaluator == "opencl":
        assert "[300000" not in session.explain(step.op, {words: [7, 7, 2]})


@pytest.mark.opencl
def test_a_step_leaves_the_table_where_it_lies_on_opencl():
    table, words, step = training_step("adagrad", rows=300_000)
    (session,) = started("opencl")
    address = session._variables[table].address
    session.run(step, {words: [1, 5, 1]})
    assert session._variables[table].address == address
    assert "[300000" not in session.explain(step, {words: [7, 7, 2]})


def test_sorting_finds_the_same_repeats_as_counting(monkeypatch):
    table, words, step = training_step("adagrad", rows=20)
    tables = []
    for rows_per_index in 0, 1000:
        monkeypatch.setattr(labels, "ROWS_PER_INDEX", rows_per_index)
        (session,) = started("numpy")
        rng = np.random.default_rng(0)
        for count in 0, 1, 2, 7, 50:
            session.run(step, {words: rng.integers(20, size=count)})
        tables.append(session.run(table))
    np.testing.assert_array_equal(*tables)
