"""Breakpoints, profiles and devices."""

import numpy as np
import pytest

import tensorstream_py as tf


def test_a_breakpoint_sees_inputs_and_result_even_in_a_plan_that_ran_before(evaluator):
    x, seen = tf.placeholder("float", [None]), []
    inner = x * 3
    total, session = tf.reduce_sum(inner + 1), tf.Session()
    session.run(total, {x: [1, 2]})
    assert inner.breakpoint(lambda *arguments: seen.append(arguments)) is inner
    assert session.run(total, {x: [1, 2]}) == 11
    ((tensor, (first, second), result),) = seen
    assert tensor is inner and (first.tolist(), second, result.tolist()) == ([1, 2], 3, [3, 6])
    inner.breakpoint(None)
    session.run(total, {x: [1, 2]})
    assert len(seen) == 1


def test_a_breakpoint_in_a_loop_fires_once_for_each_iteration():
    seen = []
    x = tf.constant(2.0)
    y = tf.while_loop(lambda y: y < 100, lambda y: (y * y).breakpoint(lambda t, i, result: seen.append(result)), [x])
    tf.Session(evaluator="numpy").run([y, tf.gradients(y, x)])
    assert seen == [4, 16, 256]


def test_a_breakpoint_that_raises_stops_the_run_before_variables_change():
    count, session = tf.Variable(0), tf.Session(evaluator="numpy")
    session.run(count.initializer)
    with pytest.raises(ZeroDivisionError):
        session.run(count.assign_add(1).breakpoint(lambda *arguments: 1 / 0))
    assert session.run(count) == 0
    with pytest.raises(ValueError, match="No run computes the variable"):
        count.breakpoint(print)


def test_a_profile_names_the_ops_in_each_kernel(evaluator):
    x, count = tf.placeholder("float", [None, 8]), tf.Variable(0)
    fetches = [tf.tanh(tf.matmul(x, x, transpose_a=True, name="gram"), "squashed"), count.assign_add(1)]
    session, feeds = tf.Session(), {x: np.ones((64, 8))}
    session.run(count.initializer)
    with tf.profile_for(session) as profile:
        session.run(fetches, feeds)
        session.run(fetches, feeds)
    assert session.run(fetches, feeds)[1] == 3
    assert {row.calls for row in profile if "gram" in row.ops or "squashed" in row.ops} == {2}
    seconds = [row.seconds for row in profile]
    assert seconds == sorted(seconds, reverse=True) and seconds[0] > 0 and "squashed" in str(profile)
    assert "profile_enabled=True" in str(tf.profile_for(session))


def test_a_session_can_profile_all_its_runs():
    x, session = tf.placeholder("float"), tf.Session(evaluator="numpy", profile_enabled=True)
    y = tf.sin(x, "wave")
    session.run(y, {x: [1, 2]})
    with tf.profile_for(session):
        session.run(y, {x: [1, 2]})
    assert [(row.calls, row.ops) for row in tf.profile_for(session)] == [(2, ("wave",))]


def test_each_local_device_can_be_chosen(evaluator):
    device = next(device for device in tf.list_local_devices() if device.name.startswith(evaluator))
    assert tf.Session(evaluator=device.name).evaluator.device == device


def test_placement_is_logged_once_for_each_op_that_runs(capsys):
    with tf.device("/gpu:0"):
        x = tf.constant(1.0, name="x")
    y, _ = tf.py_func(np.sin, [x], tf.float32, name="y"), tf.cos(x)
    session = tf.Session(config=tf.ConfigProto(log_device_placement=True), evaluator="numpy")
    session.run(x), session.run(y), session.run(y)
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith("numpy -> CPU")
    assert lines[2:] == ["x: (Const): numpy (asked for /gpu:0)", "y: (PyFunc): host"]


def test_a_name_stays_on_its_line_in_every_report(evaluator, capsys):
    name = '*/"\n#error \\'
    x = tf.placeholder("float", [None], name)
    y = tf.tanh(x, name)
    fetches, session = [y, tf.gradients(y, x)], tf.Session(config=tf.ConfigProto(log_device_placement=True))
    with tf.profile_for(session) as profile:
        session.run(fetches, {x: [1, 2]})
    for report in (session.explain(fetches, {x: [1, 2]}), repr(profile), y.to_math(), capsys.readouterr().out):
        assert not any(line.strip().startswith("#error") for line in report.splitlines())
