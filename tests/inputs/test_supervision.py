"""The sessions that look after a training loop."""

import threading

import pytest

import tensorstream_py as tf


def test_the_supervisors_threads_save_and_summarize(tmp_path):
    step, saved = tf.Variable(7, name="global_step"), threading.Event()
    tf.summary.scalar("twice", 2 * step)
    saver = tf.train.Saver()
    save = saver.save
    saver.save = lambda *arguments: (save(*arguments), saved.set())
    supervisor = tf.train.Supervisor(logdir=tmp_path, saver=saver)
    with supervisor.managed_session() as session:
        assert saved.wait(20)
        supervisor.summary_computed(session, session.run(supervisor.summary_op))
    assert tf.train.latest_checkpoint(tmp_path).endswith("model.ckpt-7")
    events = [event for path in tmp_path.glob("events*") for event in tf.train.summary_iterator(path)]
    assert {(event.step, value.simple_value) for event in events for value in event.summary.value} == {(7, 14)}


def test_a_failure_in_a_loop_of_the_supervisor_is_raised_at_the_end():
    supervisor = tf.train.Supervisor()
    with pytest.raises(ZeroDivisionError), supervisor.managed_session():
        supervisor.loop(0, lambda: 1 / 0)
        supervisor.wait_for_stop()


def test_a_model_that_is_not_ready_is_refused():
    tf.Variable(1, name="forgotten")
    with pytest.raises(RuntimeError, match="forgotten"):
        tf.train.SessionManager(ready_op=tf.report_uninitialized_variables()).prepare_session("")


def test_an_evaluation_runs_to_the_end_of_its_queue():
    scale = tf.placeholder(tf.int32, [])
    mean, update = tf.contrib.metrics.streaming_mean(scale * tf.train.range_input_producer(4, 2).dequeue())
    final = tf.train.FinalOpsHook(mean)
    with tf.train.SingularMonitoredSession([final, tf.train.FeedFnHook(lambda: {scale: 10})]) as session:
        while not session.should_stop():
            session.run_step_fn(lambda context: context.run_with_hooks(update))
    assert final.final_ops_values == 15
