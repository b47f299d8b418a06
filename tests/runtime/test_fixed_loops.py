"""Loops that are values of a program give what the driven loop gives, in fewer calls."""

import contextlib
import signal

import numpy as np
import pytest
from random_loops import WIDTH, Counting, RandomLoops, assert_like_driven, driven, run, slow_from

import tensorstream_py as tf
from tensorstream_py._src.ir.passes import hoisting, mapping
from tensorstream_py._src.runtime.compiler import computation


@pytest.fixture(autouse=True)
def graph():
    with tf.Graph().as_default():
        yield


@pytest.mark.parametrize("seed", slow_from(5, 30))
def test_random_loops_and_their_derivatives(seed):
    loops = RandomLoops(seed)
    assert_like_driven(loops.fetches(depth=1 + seed % 2, order=1 + (seed % 4 == 2)), loops.feeds, "numpy")


@pytest.mark.opencl
@pytest.mark.parametrize("seed", slow_from(0, 3))
def test_random_loops_on_opencl(seed):
    loops = RandomLoops(100 + seed)
    assert_like_driven(loops.fetches(depth=1, order=1), loops.feeds, "opencl")


@pytest.mark.parametrize("seed", slow_from(2, 10))
def test_random_loops_with_little_memory_and_no_loop_primitive(seed, monkeypatch):
    for module, name, limit in [
        (mapping, "BATCH_LIMIT", 50),
        (mapping, "CHUNK_LIMIT", 200 * (1 + seed % 5)),
        (mapping, "RESULTS_FACTOR", 0),
        (hoisting, "BATCH_LIMIT", 300),
        (hoisting, "RECORDS_LIMIT", 100),
    ]:
        monkeypatch.setattr(module, name, limit)
    loops = RandomLoops(200 + seed)
    assert_like_driven(loops.fetches(depth=1, order=1), loops.feeds, Counting("numpy", with_loops=False))


def test_a_map_and_its_gradient_are_one_call():
    x, w = tf.placeholder(tf.float64, [None, 3]), tf.Variable(np.ones((3, 3)))
    loss = tf.reduce_sum(tf.map_fn(lambda row: tf.tanh(row[None] @ w), x))
    counting = Counting("numpy")
    run([loss, tf.gradients(loss, [x, w])], {x: np.ones((50, 3))}, counting)
    assert counting.calls == 1


def test_masks_and_values_that_are_only_handed_on_keep_a_loop_a_batch():
    x, w = tf.placeholder(tf.float64, [None, 3]), tf.placeholder(tf.float64, [None])

    def body(i, weights, roots):
        root = tf.where(x[i] > 0, tf.sqrt(x[i] * weights), x[i])
        return i + 1, weights, roots.write(i, root)

    count = tf.shape(x)[0]
    roots = tf.while_loop(lambda i, *_: i < count, body, (0, w, tf.TensorArray(tf.float64, count)))[2].stack()
    mapped = tf.map_fn(lambda row: tf.where(row > 0, tf.sqrt(row * tf.sqrt(w)), row), x)
    counting, feeds = Counting("numpy"), {x: np.random.default_rng(0).normal(size=(30, 3)), w: [1.0, 2.0, 3.0]}
    assert_like_driven([roots, mapped, *tf.gradients([roots, mapped], [x, w])], feeds, counting)
    assert counting.calls < 10


@pytest.mark.parametrize("rows", [1000, 1003])
def test_a_huge_map_goes_in_chunks(rows, monkeypatch):
    monkeypatch.setattr(mapping, "BATCH_LIMIT", 20_000)
    monkeypatch.setattr(mapping, "CHUNK_LIMIT", 10_000)
    x, w = tf.placeholder(tf.float64, [None]), tf.Variable(np.linspace(0, 1, 200))
    y = tf.map_fn(lambda each: tf.reduce_sum(tf.sin(each * w)), x)
    counting, points = Counting("numpy"), np.linspace(-1, 1, rows)
    values, (slope,) = run([y, tf.gradients(y, w)], {x: points}, counting)
    angles = np.outer(points, np.linspace(0, 1, 200))
    np.testing.assert_allclose(values, np.sin(angles).sum(1), atol=1e-10)
    np.testing.assert_allclose(slope, points @ np.cos(angles), atol=1e-10)
    assert max(value.size for each in counting.programs + counting.bodies for value in each.values) <= 10_000


@pytest.mark.parametrize("kind", ["map", "scan", "reversed", "counted", "endless"])
def test_a_check_in_a_body_names_the_first_culprit(kind):
    table, picks = tf.constant([1.0, 2.0, 3.0]), tf.placeholder(tf.int32, [None])

    def body(i, total):
        return i + 1, total + tf.gather(table, picks[i])

    result = {
        "map": lambda: tf.map_fn(lambda i: tf.gather(table, i), picks, tf.float32),
        "scan": lambda: tf.scan(lambda total, i: total + tf.gather(table, i), picks, 0.0),
        "reversed": lambda: tf.foldr(lambda total, i: total + tf.gather(table, i), picks[::-1], 0.0),
        "counted": lambda: tf.while_loop(lambda i, total: i < 9, body, (0, 0.0))[1],
        "endless": lambda: tf.while_loop(lambda i, total: total >= 0, body, (0, 0.0))[1],
    }[kind]()
    messages = []
    for mode in contextlib.nullcontext, driven:
        with mode(), pytest.raises(tf.errors.InvalidArgumentError) as failure:
            run(result, {picks: [0, 2, 7, 1, 9]}, "numpy")
        messages.append(failure.value.message)
    assert messages[0] == messages[1] and "7" in messages[0].splitlines()[0]


@pytest.mark.parametrize("is_counted", [True, False])
def test_an_assertion_in_a_body_shows_its_first_failure(is_counted):
    limit = tf.placeholder(tf.float32, [])

    def body(i, x):
        with tf.control_dependencies([tf.Assert(x < limit, ["too large:", x, i])]):
            return i + 1, x * 2

    _, last = tf.while_loop(lambda i, x: i < 9 if is_counted else x < 500, body, (0, 1.0))
    with tf.Session(evaluator="numpy") as session:
        assert session.run(last, {limit: 1000}) == 512
        assert "drives" not in session.explain(last, {limit: 1000})
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"too large:\] \[32\] \[5\]"):
            session.run(last, {limit: 20})


def test_a_loop_that_two_stages_need_runs_once():
    x = tf.placeholder(tf.float64, [4, 4])
    first, second = tf.scan(lambda state, row: (tf.tanh(state[0] + row), state[0] * state[1]), x, (x[0], x[1]))
    counting, feeds = Counting("numpy"), {x: np.random.default_rng(0).normal(size=(4, 4))}
    assert_like_driven([tf.boolean_mask(second, first[:, 0] > 0)], feeds, counting)
    assert sum(value.is_map("tanh") for program in counting.programs for value in program.values) == 1


def test_the_gradient_of_a_driven_loop_needs_no_driving(capfd):
    x = tf.placeholder(tf.float64, [None])
    _, last = tf.while_loop(lambda i, h: i < 3, lambda i, h: (tf.Print(i + 1, [i]), tf.sin(h) * x), (0, x))
    (gradient,) = tf.gradients(last, x, mode="reverse")
    assert_like_driven([gradient], {x: [0.5, 2.0]}, "numpy")
    with tf.Session(evaluator="numpy") as session:
        assert session.explain(gradient, {x: [0.5, 2.0]}).count("drives the loop") == 1


def products_in(program):
    return [value for value in program.values if value.primitive is tf.ir.Primitive.DOT]


@pytest.mark.opencl
def test_a_recurrent_step_takes_few_calls_and_one_product_in_each_iteration():
    x, lengths = tf.placeholder(tf.float64, [None, None, 3]), tf.placeholder(tf.int32, [None])
    cell = tf.nn.rnn_cell.LSTMCell(4, initializer=tf.random_normal_initializer(seed=1))
    outputs, _ = tf.nn.dynamic_rnn(cell, x, lengths, dtype=tf.float64)
    fetches = tf.gradients(tf.reduce_sum(tf.sin(outputs)), [x, *tf.trainable_variables()])
    counting = Counting("opencl")
    assert_like_driven(fetches, {x: np.random.default_rng(0).normal(size=(2, 40, 3)), lengths: [37, 20]}, counting)
    assert counting.calls <= 8
    assert [[each.shape for each in products_in(body)] for body in counting.bodies] == [[(2, 16)], [(2, 4)]]


@pytest.mark.slow
def test_new_sizes_compile_nothing(evaluator, monkeypatch):
    loops, compiled = RandomLoops(0), []
    x, w = tf.placeholder(tf.float64, [None, None, WIDTH]), loops.square
    states = tf.scan(lambda h, row: tf.tanh(h @ w + row), x, x[0])
    fetches = tf.gradients(tf.map_fn(tf.reduce_max, states), [x, w])
    feeds = [
        {x: np.random.default_rng(0).normal(size=(steps, rows, WIDTH))} for steps, rows in [(5, 7), (9, 4), (6, 8)]
    ]
    with driven():
        wanted = [run(fetches, each, "numpy") for each in feeds]
    with tf.Session() as session:
        session.run([tf.global_variables_initializer()])
        session.run(fetches, feeds[0])
        monkeypatch.setattr(computation, "compile_program", lambda *args: compiled.append(args))
        for each, arrays in zip(feeds, wanted):
            for got, want in zip(session.run(fetches, each), arrays):
                np.testing.assert_allclose(got, want, rtol=1e-9)
    assert not compiled


def test_a_check_in_the_branch_not_taken_passes():
    table, picks = tf.constant([1.0, 2.0]), tf.placeholder(tf.int32, [None])
    picked = tf.map_fn(lambda i: tf.cond(i < 2, lambda: tf.gather(table, i), lambda: -1.0), picks, tf.float32)
    assert run(picked, {picks: [1, 5, 0]}, "numpy").tolist() == [2, -1, 1]


@pytest.mark.slow
@pytest.mark.parametrize("limit", [None, 4_000_000], ids=["endless", "counted"])
def test_an_interrupt_stops_a_long_loop(limit, evaluator):
    def body(i, h):
        return i + 1, tf.tanh(h @ h)

    start = tf.placeholder(tf.float32, [128, 128])
    _, last = tf.while_loop(lambda i, h: h[0, 0] >= 0 if limit is None else i < limit, body, (0, start))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with tf.Session() as session:
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.5)
                session.run(last, {start: np.ones((128, 128))})
            assert session.run(start + 1, {start: np.ones((128, 128))}).sum() == 2 * 128 * 128
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
