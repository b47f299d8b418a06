"""What is recorded, what is freed, and what a loop costs."""

import gc
import sys
import threading

import mpmath
import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py import autograd, nd
from tensorstream_py._src.autodiff import user_rules
from tensorstream_py._src.imperative import expressions

pytestmark = pytest.mark.usefixtures("evaluator")
on_numpy = pytest.mark.parametrize("evaluator", ["numpy"], indirect=True)


def variable(values, **options):
    array = nd.array(values, **options)
    array.attach_grad()
    return array


def test_the_twelfth_derivative_of_a_network():
    inner, outer = [0.7, -1.1], [0.4, 0.9]
    x = variable([[0.3], [-0.8]], dtype="float64")
    with autograd.record():
        y = nd.tanh(nd.dot(nd.tanh(nd.dot(x, [inner])), np.transpose([outer])))
        for _ in range(12):
            (y,) = autograd.grad(y, x, create_graph=True)

    def exact(t):
        return mpmath.tanh(sum(b * mpmath.tanh(a * t) for a, b in zip(inner, outer)))

    np.testing.assert_allclose(y.asnumpy().ravel(), [float(mpmath.diff(exact, t, 12)) for t in (0.3, -0.8)], rtol=1e-8)


@on_numpy
def test_what_was_not_recorded_is_constant_even_while_it_waits():
    x = variable([3.0])
    before = x * x
    with autograd.record():
        with autograd.pause():
            paused = x + 1
        y = before * paused * x * (2 * x).detach()
    y.backward()
    assert x.grad.asscalar() == 9 * 4 * 6


@on_numpy
def test_a_variable_that_changes_later_counts_with_the_value_that_was_used():
    w = variable([2.0])
    with autograd.record():
        first = w * w
    w += 1
    with autograd.record():
        y = first + w * w
    assert autograd.grad(y, w)[0].asscalar() == 4 + 6 and w.grad.asscalar() == 0


@on_numpy
def test_history_is_freed_unless_it_is_retained():
    x = variable([2.0])
    with autograd.record():
        y = x**3
        (slope,) = autograd.grad(y, x, create_graph=True)
    y.backward(retain_graph=True)
    y.backward(nd.array([2.0]))
    assert (y.asscalar(), x.grad.asscalar(), slope.asscalar()) == (8, 24, 12)
    with pytest.raises(ValueError, match="retain_graph"):
        y.backward()


@on_numpy
def test_gradients_by_intermediate_results_and_of_several_heads():
    x, grad = nd.array([2.0]), nd.zeros(1)
    autograd.mark_variables([x], [grad], "add")
    with autograd.record():
        same = x.astype("float32")
        y = 5 * same + x
        y += x
        z = x * x
    assert [g.asscalar() for g in autograd.grad(y, [same, x], retain_graph=True)] == [5, 7]
    autograd.backward([y, z], [None, nd.array([10.0])])
    assert grad.asscalar() == 47


@on_numpy
@pytest.mark.parametrize("key", [1, (..., slice(None, None, -2)), (None, 0, 1), ([0, 0], [2, 2]), np.eye(2, 3) > 0])
def test_indexing_differentiates_twice(key):
    values = np.arange(6.0).reshape(2, 3)
    x, times_taken = variable(values), np.zeros((2, 3))
    np.add.at(times_taken, key, 1)
    with autograd.record():
        (slope,) = autograd.grad(x[key] ** 3, x, create_graph=True)
    slope.backward()
    np.testing.assert_array_equal(x.grad.asnumpy(), 6 * values * times_taken)


@on_numpy
def test_the_rules_are_those_of_graphs(monkeypatch):
    monkeypatch.setattr(user_rules, "USER_RULES", {})
    x = variable([-1.0, 4.0])

    def slope():
        with autograd.record():
            y = nd.where(x > 0, nd.sqrt(x), 0)
        return autograd.grad(y, x)[0].asnumpy().tolist()

    assert slope() == [0, 0.25]
    tf.register_gradient("sqrt", lambda node, grad: [7 * grad])
    assert slope() == [0, 7]


@on_numpy
def test_misuse_is_explained():
    x, unused, plain = variable([1.0, 2.0]), variable([1.0]), nd.ones(2)
    with pytest.raises(ValueError, match=r"autograd\.record"):
        (x * 2).backward()
    with pytest.raises(TypeError, match="Only floats"):
        variable([1], dtype="int32")
    with autograd.record():
        y = x * plain
        with pytest.raises(ValueError, match="in place while recording"):
            x -= 1
        with pytest.raises(ValueError, match="part of an array"):
            y[0] = 1
    for arguments, message in [((plain,), "attach_grad"), ((unused,), "not computed from"), ((x, unused), "like its")]:
        with pytest.raises(ValueError, match=message):
            autograd.grad(y, *arguments)
    assert autograd.grad(y, x)[0].asnumpy().tolist() == [1, 1]


@on_numpy
def test_recording_belongs_to_a_thread():
    seen = []
    with autograd.record(train_mode=False), autograd.train_mode():
        thread = threading.Thread(target=lambda: seen.append(autograd.is_recording()))
        thread.start()
        thread.join()
        assert autograd.is_recording() and autograd.is_training()
    assert seen == [False] and not autograd.is_recording()


@on_numpy
def test_long_chains_need_no_recursion():
    x = variable([1.0])
    with autograd.record():
        y = x
        for _ in range(sys.getrecursionlimit()):
            y = -y
    y.backward()
    assert x.grad.asscalar() == y.asscalar()


@pytest.mark.parametrize("steps", [200, pytest.param(10_000, marks=pytest.mark.slow)])
def test_training_takes_no_more_memory_and_no_more_programs(steps):
    inputs = nd.array(np.random.default_rng(0).normal(size=(64, 2)))
    w, state, total = variable([[1.0], [1.0]]), nd.zeros((8, 1)), nd.zeros(1)

    def train(count):
        nonlocal state, total
        for step in range(count):
            with autograd.record():
                state = nd.tanh(nd.dot(inputs[step % 50 : step % 50 + 8], w) + state / 2)  # never detached
                (slope,) = autograd.grad(state, w, create_graph=True)
                loss = nd.mean(state**2) + nd.sum(slope**2) / 1000
            loss.backward()
            w[:] = w - w.grad / (2 + step)
            total = total + loss  # never read
        gc.collect()
        return sys.getallocatedblocks(), expressions._program.cache_info().misses

    blocks, programs = train(200)
    later_blocks, later_programs = train(steps)
    assert later_blocks - blocks < 1000 and later_programs == programs
