"""Python drops an exception, such as Ctrl-C's, that is raised while it finalizes an object. So no Python runs then."""

import sys

import numpy as np

import tensorstream_py as tf
from tensorstream_py import nd


def python_calls_while_emptying(holder):
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_qualname))
    holder.clear()
    sys.setprofile(None)
    return calls


def test_no_python_runs_as_a_sessions_plans_and_variables_go(evaluator):
    x, weight = tf.placeholder(tf.float32, [None]), tf.Variable([1.0, 2.0])
    holder = [tf.Session()]
    holder[0].run(weight.initializer)
    holder[0].run(weight.assign_add(np.float32([3, 4]) * x), {x: [5, 6]})
    assert python_calls_while_emptying(holder) == []


def test_no_python_runs_as_an_array_that_was_never_computed_goes():
    assert python_calls_while_emptying([nd.array([1.0, 2.0]) * 2]) == []
