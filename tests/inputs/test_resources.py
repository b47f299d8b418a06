"""How a session runs the ops of iterators and queues beside its plans."""

import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py._src.runtime.compiler.lowering import Lowering

Dataset = tf.data.Dataset
PATIENCE = 20


def training_step(x):
    loss = tf.reduce_mean(tf.square(tf.layers.dense(x, 1)))
    return [loss, tf.train.AdamOptimizer().minimize(loss)]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def test_a_step_fed_by_an_iterator_is_one_stage_and_explaining_consumes_nothing(session):
    x = (
        Dataset.from_tensor_slices(np.arange(8.0).reshape(4, 2))
        .batch(2)
        .prefetch(1)
        .make_one_shot_iterator()
        .get_next()
    )
    outputs = tf.FIFOQueue(1, tf.float64)
    step = training_step(x)
    fetches = tf.group(step, outputs.enqueue(step[0]))
    session.run(tf.global_variables_initializer())
    assert session.explain(fetches).count("\nStage ") == 1
    assert session.run(outputs.size()) == 0
    assert session.run([x, fetches])[0].tolist() == [[0, 1], [2, 3]]
    assert session.run(outputs.size()) == 1


def test_explaining_puts_back_what_it_took_from_a_reader(session, tmp_path):
    (tmp_path / "lines").write_text("a\nb\n")
    paths = tf.FIFOQueue(1, tf.string)
    line = tf.TextLineReader().read(paths).value
    session.run(paths.enqueue(str(tmp_path / "lines")))
    session.explain(line)
    assert [session.run(line), session.run(line), session.run(paths.size())] == [b"a", b"b", 0]


def test_prefetch_computes_while_a_step_holds_the_session(session):
    is_stepping, has_overlapped = threading.Event(), threading.Event()

    def load(n):
        if n == 2:
            assert is_stepping.wait(PATIENCE)
            has_overlapped.set()
        return n

    def compute(_):
        is_stepping.set()
        return has_overlapped.wait(PATIENCE)

    loaded = Dataset.range(3).map(lambda n: tf.py_func(load, [n * 2], tf.int64) + 1).prefetch(1)
    weight = tf.Variable(np.int64(1))
    step = tf.py_func(compute, [weight * loaded.make_one_shot_iterator().get_next()], tf.bool)
    session.run(weight.initializer)
    assert session.run(step)


def test_threads_that_read_ahead_end_with_their_pass_or_their_session():
    def prefetchers():
        return [
            thread for thread in threading.enumerate() if thread.name == "tf.data prefetch" and thread not in before
        ]

    before = set(threading.enumerate())
    iterator = Dataset.range(99).map(tf.square, 2).prefetch(2).make_initializable_iterator()
    element, session = iterator.get_next(), tf.Session(evaluator="numpy")
    for _ in range(3):
        assert session.run([iterator.initializer, element]) == [None, 0]
    assert eventually(lambda: len(prefetchers()) == 1)
    del session
    gc.collect()
    assert eventually(lambda: not prefetchers())


def test_a_random_number_is_the_same_in_the_queue_and_in_the_plan(session):
    queue, draw, weight = tf.FIFOQueue(1, tf.float32), tf.random_uniform([]), tf.Variable(1.0)
    session.run(weight.initializer)
    _, used = session.run([queue.enqueue(draw), draw * weight])
    assert session.run(queue.dequeue()) == used


@pytest.mark.parametrize("held", [0, 1])
def test_one_run_puts_and_takes_in_the_order_that_does_not_block(session, held):
    area = tf.contrib.staging.StagingArea([tf.int64], [[]], capacity=1)
    (got,), put = area.get(), area.put([Dataset.range(9).make_one_shot_iterator().get_next()])
    for _ in range(held):
        session.run(put)
    assert [session.run([got, put])[0] for _ in range(3)] == [0, 1, 2]


def test_a_dequeue_inside_a_plan_lets_other_runs_go_on(session):
    queue, count = tf.FIFOQueue(1, tf.int32, [[]]), tf.Variable(2)
    _, total = tf.while_loop(lambda i, _: i < count, lambda i, total: (i + 1, total + queue.dequeue()), [0, 0])
    put = queue.enqueue(count * 10)
    session.run(count.initializer)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(session.run, total)
        time.sleep(0.05)
        session.run(put)
        session.run(put)
        assert waiting.result(PATIENCE) == 40


def test_an_assertion_guards_what_a_pipeline_does_after_it(items):
    def checked(n):
        with tf.control_dependencies([tf.assert_less(n, np.int64(2))]):
            return tf.as_string(n), n + 1

    first, second, third = items(Dataset.range(3).map(checked))
    assert [first, second] == [(b"0", 1), (b"1", 2)] and isinstance(third, tf.errors.InvalidArgumentError)


def test_a_map_sees_a_variable_change(session):
    offset = tf.Variable(np.int64(10))
    element = Dataset.range(3).map(lambda n: n + offset).make_one_shot_iterator().get_next()
    session.run(offset.initializer)
    assert session.run(element) == 10
    offset.load(20)
    assert session.run(element) == 21


def test_an_iterator_goes_on_after_a_timeout(session):
    release = threading.Event()
    slow = Dataset.from_generator(lambda: iter([release.wait(PATIENCE)]), tf.bool).prefetch(1)
    element = slow.make_one_shot_iterator().get_next()
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run(element, options=tf.RunOptions(timeout_in_ms=20))
    release.set()
    assert session.run(element)


def test_without_a_coordinator_a_runners_failure_reaches_the_consumer(session, tmp_path):
    _, content = tf.WholeFileReader().read(tf.train.string_input_producer([str(tmp_path / "absent")]))
    batch = tf.train.batch([content], 2)
    tf.train.start_queue_runners()
    with pytest.raises(tf.errors.NotFoundError, match="absent"):
        session.run(batch)


def test_a_monitored_session_does_not_take_a_failed_runner_for_the_end(tmp_path):
    batch = tf.train.batch([tf.read_file(tf.train.string_input_producer([str(tmp_path / "absent")]).dequeue())], 2)
    with pytest.raises(tf.errors.NotFoundError), tf.train.MonitoredSession() as session:
        while not session.should_stop():
            session.run(batch)


def test_a_graph_with_a_pipeline_is_saved_drawn_and_imported(session, tmp_path):
    table = tf.contrib.lookup.index_table_from_tensor(["a", "b"])
    lines = Dataset.from_tensor_slices(["a b", "b b"]).map(lambda line: table.lookup(tf.string_split([line]).values))
    ids = lines.filter(lambda ids: tf.size(ids) > 0).padded_batch(2, [2]).make_one_shot_iterator().get_next("ids")
    tf.train.batch([tf.train.range_input_producer(3, 1).dequeue()], 2)
    loss = tf.identity(training_step(tf.to_float(ids))[0], "loss")
    session.run([tf.global_variables_initializer(), tf.tables_initializer()])
    path = tf.train.Saver().save(session, str(tmp_path / "model"))
    tf.summary.FileWriter(tmp_path, session.graph).close()
    expected = session.run(loss)
    with tf.Graph().as_default(), tf.Session(evaluator="numpy") as other:
        tf.train.import_meta_graph(f"{path}.meta").restore(other, path)
        assert other.run("loss:0", {"ids:0": [[0, 1], [1, 1]]}) == expected


def test_sentences_of_new_lengths_need_no_new_plans(items, monkeypatch):
    lowerings, finish = [], Lowering.finish
    monkeypatch.setattr(Lowering, "finish", lambda self: lowerings.append(self) or finish(self))
    words = Dataset.from_tensor_slices(["ab " * n for n in range(2, 50)]).map(lambda x: tf.string_split([x]).values)
    found = items(words.map(lambda words: tf.concat([[0], tf.strings.length(words[:40])], 0)))
    assert found[3].tolist() == [0, 2, 2, 2, 2, 2] and len(lowerings) < 15


@pytest.mark.parametrize("flow", ["cond", "loop"])
def test_a_derivative_sees_the_elements_that_control_flow_took(session, flow):
    iterator, x = (
        Dataset.from_tensor_slices([2.0, 3, 5, 7, 11]).make_one_shot_iterator(),
        tf.placeholder(tf.float32, []),
    )
    if flow == "cond":
        y, expected = tf.cond(x > 0, lambda: x * iterator.get_next(), lambda: x), [2, 2, 3]
    else:
        _, y = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y * iterator.get_next()), [0, x])
        expected = [6, 6, 5]
    assert [*session.run([y, *tf.gradients(y, x)], {x: 1}), session.run(iterator.get_next())] == expected
