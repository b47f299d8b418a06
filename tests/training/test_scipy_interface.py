"""ScipyOptimizerInterface, on problems whose answers are known."""

import numpy as np
import pytest
import scipy.optimize
import threadpoolctl

import tensorstream_py as tf

Interface = tf.contrib.opt.ScipyOptimizerInterface


@pytest.fixture
def session():
    with tf.Session(evaluator="numpy") as opened:
        yield opened


def solve(session, optimizer, watched, **options):
    session.run(tf.global_variables_initializer())
    optimizer.minimize(session, **options)
    return session.run(watched)


def test_it_takes_the_steps_that_scipy_takes(evaluator):
    head, tail = tf.Variable(np.float64(-1.2)), tf.Variable(np.float64([[1.0], [0.5]]))
    x = tf.concat([[head], tail[:, 0]], 0)
    loss = tf.reduce_sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)
    ours, theirs, options = [], [], {"maxiter": 10}
    with tf.Session() as session:
        end = solve(session, Interface(loss, options=options), x, step_callback=ours.append)
    rosen, slope = scipy.optimize.rosen, scipy.optimize.rosen_der
    scipy.optimize.minimize(
        rosen, [-1.2, 1, 0.5], jac=slope, method="L-BFGS-B", options=options, callback=theirs.append
    )
    np.testing.assert_allclose([*ours, end], [*theirs, theirs[-1]], rtol=1e-7)


def test_var_list_with_mixed_dtypes_and_sparse_or_missing_gradients(session):
    table, wide, unused, fixed = (
        tf.Variable([1.0, 2, 3]),
        tf.Variable(np.float64(0)),
        tf.Variable(4.0),
        tf.Variable(5.0),
    )
    loss = tf.reduce_sum((tf.gather(table, [0, 0, 2]) - fixed) ** 2) + tf.cast((wide - 7) ** 2, tf.float32)
    got = solve(session, Interface(loss, [table, wide, unused]), [table, wide, unused, fixed])
    np.testing.assert_allclose(np.hstack(got), [5, 2, 5, 7, 4, 5], rtol=1e-4)


def test_bounds_broadcast_and_may_be_missing(session):
    matrix, free = tf.Variable(tf.fill([2, 2], 9.0)), tf.Variable(9.0)
    optimizer = Interface(tf.reduce_sum(matrix**2) + free**2, var_to_bounds={matrix: ([[1], [None]], np.inf)})
    got = solve(session, optimizer, [matrix, free])
    np.testing.assert_allclose(np.append(*got), [1, 1, 0, 0, 0], atol=1e-4)


@pytest.mark.filterwarnings("ignore:delta_grad")
@pytest.mark.parametrize("method", ["SLSQP", "trust-constr"])
def test_scalar_and_vector_constraints(session, method):
    x = tf.Variable(np.full(4, 7.0))
    optimizer = Interface(tf.reduce_sum(x**2), equalities=[x[0] - 1], inequalities=[x[1:3] - [2, 3]], method=method)
    np.testing.assert_allclose(solve(session, optimizer, x, step_callback=lambda x: None), [1, 2, 3, 0], atol=1e-3)


def test_callbacks_see_each_evaluation_and_can_stop_it(session):
    x, target, seen = tf.Variable([0.0]), tf.placeholder(tf.float32, [], "target"), []
    loss = (x - target) ** 4
    optimizer = Interface(loss)

    def stop(vector):
        raise StopIteration

    callbacks = {"loss_callback": lambda *values: seen.append(values), "step_callback": stop}
    end = solve(session, optimizer, x, feed_dict={"target:0": 3}, fetches=[loss, x], **callbacks)
    assert optimizer.result.nit == 1 and len(seen) == optimizer.result.nfev
    assert seen[0][0].dtype == np.float32 and seen[0][0].tolist() == [81] and seen[-1][1] == end != 0


def test_a_failure_changes_neither_variables_nor_threads(session):
    x, threads = tf.Variable(1.0), threadpoolctl.threadpool_info()
    with pytest.raises(ZeroDivisionError):
        solve(session, Interface(x**2), x, step_callback=lambda x: 1 / 0)
    assert session.run(x) == 1 and threadpoolctl.threadpool_info() == threads


def test_scipy_has_one_blas_thread_and_the_evaluator_has_all(session):
    def threads():
        return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}

    x, seen = tf.Variable(1.0), {}
    callbacks = {
        "step_callback": lambda x: seen.update(scipy=threads()),
        "loss_callback": lambda: seen.update(evaluator=threads()),
    }
    with threadpoolctl.threadpool_limits(2, "blas"):
        solve(session, Interface(x**2), x, **callbacks)
    assert seen == {"scipy": {1}, "evaluator": {2}}


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (lambda x: {"equalities": [x - 1]}, "cannot keep constraints"),
        (lambda x: {"var_to_bounds": {x: (0, 1)}, "method": "BFGS"}, "cannot keep bounds"),
        (lambda x: {"bounds": [(0, 1)]}, "var_to_bounds"),
        (lambda x: {"var_list": []}, "No variables"),
    ],
)
def test_what_would_be_ignored_is_refused(session, options, reason):
    x = tf.Variable(1.0)
    with pytest.raises(ValueError, match=reason):
        solve(session, Interface(x**2, **options(x)), x)


def test_the_loss_must_be_a_scalar(session):
    x, data = tf.Variable(1.0), tf.placeholder(tf.float32)
    with pytest.raises(ValueError, match="scalar"):
        Interface(x * [1, 2])
    with pytest.raises(ValueError, match="scalar"):
        solve(session, Interface(x * data), x, feed_dict={data: [1, 2]})


def test_another_optimizer_can_be_plugged_in(session):
    class Descent(tf.contrib.opt.ExternalOptimizerInterface):
        def _minimize(self, initial_val, loss_grad_func, optimizer_kwargs, **others):
            return initial_val - optimizer_kwargs["rate"] * loss_grad_func(initial_val)[1]

    x = tf.Variable(3.0)
    assert solve(session, Descent(x**2, rate=0.25), x) == 1.5
