"""The optimizers that use curvature: Gauss-Newton, self-scaled Broyden and SOAP."""

import re
import subprocess
import sys

import numpy as np
import pytest
import threadpoolctl

import tensorstream_py as tf
from tensorstream_py._src.training.outside import levenberg_marquardt, linearization
from tensorstream_py._src.training.outside.squares import squares_of

GaussNewton, Broyden = tf.contrib.opt.GaussNewtonOptimizerInterface, tf.contrib.opt.BroydenOptimizerInterface
RANDOM = np.random.default_rng(0)
A, B, WEIGHTS = RANDOM.normal(size=(12, 3)), RANDOM.normal(size=(12, 1)), RANDOM.uniform(0.5, 2, (12, 1))


def started(evaluator="numpy"):
    session = tf.Session(evaluator=evaluator)
    session.run(tf.global_variables_initializer())
    return session


# Each takes a function that builds the residual anew, and the variable.
SPELLINGS = {
    "square": lambda r, w: tf.reduce_mean(tf.square(r())) / 3,
    "power": lambda r, w: tf.reduce_sum(r() ** 2) + tf.reduce_sum(tf.pow(r()[:3], 4)),
    "product": lambda r, w: tf.reduce_sum(0.5 * WEIGHTS * r() * r()),
    "squared_difference": lambda r, w: tf.reduce_mean(tf.squared_difference(r(), B[0])),
    "l2_loss": lambda r, w: tf.nn.l2_loss(r()) + 0.1 * tf.nn.l2_loss(w),
    "losses": lambda r, w: tf.losses.mean_squared_error(B, r(), WEIGHTS * (B > 0)),
    "stack": lambda r, w: tf.reduce_sum(tf.stack([tf.reduce_mean(r()[4:] ** 2), tf.reduce_sum(r()[:4] ** 2)]) * [2, 3]),
    "add_n": lambda r, w: tf.add_n([tf.reduce_sum(each**2) for each in tf.split(r(), 3)]),
    "picked squares": lambda r, w: tf.reduce_sum(tf.where(B > 0, r() ** 2, 0 * B)) + tf.reduce_mean(tf.square(r())[5:]),
    "gathered squares": lambda r, w: tf.reduce_sum(tf.boolean_mask(tf.abs(r()) ** 2, B[:, 0] < 1)),
    "norm": lambda r, w: tf.norm(r()) ** 2,
    "inner product": lambda r, w: tf.squeeze(tf.matmul(tf.transpose(r()), r())),
    "halved": lambda r, w: tf.reduce_sum(r() / 2 * r()),
    "einsum by rows": lambda r, w: tf.reduce_sum(WEIGHTS[:, 0] * tf.einsum("ij,ij->i", *[r() * [1, 2]] * 2)),
    "einsum": lambda r, w: tf.einsum("i,i->", r()[:, 0], r()[:, 0]),
    "complex": lambda r, w: tf.reduce_sum(WEIGHTS * tf.abs(tf.complex(r(), r() + 1)) ** 2),
    "scalar": lambda r, w: tf.reduce_sum(r()) ** 2 + tf.reduce_sum(r() ** 2),
    "frozen weights": lambda r, w: tf.reduce_sum(tf.stop_gradient(tf.exp(-r())) * r() ** 2),
    "cast": lambda r, w: tf.cast(tf.reduce_sum(r() ** 2), tf.float32),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_squares_add_up_to_the_loss(name):
    w = tf.Variable(np.full((3, 1), 0.3))
    loss = SPELLINGS[name](lambda: tf.tanh(A @ w) - B, w)
    squares, session = squares_of(loss, [w]), started()
    parts = session.run([(square.residual, square.weights) for square in squares])
    assert all(residual.shape == weights.shape for residual, weights in parts)
    assert sum(np.sum(weights * residual**2) for residual, weights in parts) == pytest.approx(session.run(loss))
    assert sum(residual.size for residual, _ in parts) >= 12  # and not the one root of the whole loss


@pytest.mark.parametrize(
    ("culprit", "loss"),
    [
        ("abs 'Abs'", lambda r: tf.reduce_mean(r**2) + tf.reduce_mean(tf.abs(r))),
        ("sqrt 'Sqrt'", lambda r: tf.sqrt(tf.reduce_mean(r**2))),
        ("mul 'odd'", lambda r: tf.reduce_mean(tf.multiply(r, r + 1, "odd"))),
        (
            "mul 'odd'",
            lambda r: tf.reduce_mean(tf.multiply(*(r + tf.random_normal([], 0, 1, r.dtype) for _ in "ab"), "odd")),
        ),
    ],
)
def test_another_loss_is_refused_by_the_name_of_its_op(culprit, loss):
    with pytest.raises(ValueError, match=f"^{culprit} keeps the loss from being a weighted sum of squares"):
        GaussNewton(loss(A @ tf.Variable(np.ones((3, 1))) - B))


def test_a_negative_weight_is_refused():
    w = tf.Variable([1.0, 2.0])
    optimizer, session = GaussNewton(tf.reduce_sum(w**2) - tf.square(w[0] - 3, "gain")), started()
    with pytest.raises(tf.errors.InvalidArgumentError, match="'gain' needs weights that are not negative"):
        optimizer.minimize(session)
    assert session.run(w).tolist() == [1, 2]


@pytest.mark.parametrize("rows", [2, 12, 600])
def test_a_linear_problem_has_the_least_squares_solution(rows):
    """With few rows it is solved among the residuals, and with many by a sketch."""
    random = np.random.default_rng(rows)
    a, b, w = random.normal(size=(rows, 3)), random.normal(size=(rows, 1)), tf.Variable(np.zeros((3, 1)))
    optimizer, session = GaussNewton(tf.reduce_mean((a @ w - b) ** 2)), started()
    optimizer.minimize(session)
    np.testing.assert_allclose(session.run(w), np.linalg.lstsq(a, b)[0], atol=1e-7)
    assert optimizer.result.success and optimizer.result.nit < 30


def poisson(dtype=tf.float64, rows=slice(None)):
    """u'' = -k sin(x) with an unknown k, of which three measurements tell."""
    tf.set_random_seed(0)
    x, t, k = tf.placeholder(dtype, [None, 1]), tf.placeholder(dtype, [None, 1]), tf.Variable(0.0, dtype=dtype)
    first, bias, last = (tf.Variable(tf.random_normal(shape, dtype=dtype)) for shape in ([2, 8], [8], [8, 1]))

    def u(x, t):
        return tf.tanh(tf.concat([x, t], 1) @ first + bias) @ last

    residual = tf.gradients(tf.gradients(u(x, t), x), x)[0] + k * tf.sin(x)
    known = tf.constant([[-2.0], [1.0], [2.0]], dtype)
    loss = tf.reduce_mean(residual[rows] ** 2) + tf.reduce_mean((u(known, 0 * known) - 1.5 * tf.sin(known)) ** 2)
    return loss, k, {x: np.linspace(-2, 2, 53)[:, None], t: np.zeros((53, 1))}


@pytest.mark.parametrize(("kind", "steps"), [(GaussNewton, 60), (Broyden, 600)])
def test_an_inverse_problem(kind, steps):
    loss, k, feed = poisson()
    optimizer, session, losses = kind(loss, options={"maxiter": steps}), started(), []
    optimizer.minimize(session, feed, [loss], lambda x: losses.append(min(seen)), (seen := []).append)
    assert session.run(k) == pytest.approx(1.5, rel=1e-3)
    assert losses == sorted(losses, reverse=True) and optimizer.result.fun == session.run(loss, feed) < 1e-8


@pytest.mark.slow
def test_a_float32_graph(evaluator):
    loss, k, feed = poisson(tf.float32)
    optimizer, session = GaussNewton(loss), started(evaluator)
    optimizer.minimize(session, feed)
    assert session.run(k) == pytest.approx(1.5, rel=1e-3) and session.run(loss, feed) < 1e-8


@pytest.mark.parametrize("rows", [slice(None), slice(5, None)], ids=["by feeds", "by spans"])
def test_blocks_of_rows_give_the_same_steps(rows, monkeypatch):
    loss, _k, feed = poisson(rows=rows)
    whole, in_blocks = (GaussNewton(loss, options={"maxiter": 3}) for _ in range(2))
    whole.minimize(started(), feed)
    monkeypatch.setattr(linearization, "KEPT_ELEMENTS", 0)
    monkeypatch.setattr(linearization, "BLOCK_ELEMENTS", 0)
    monkeypatch.setattr(linearization, "LEAST_BLOCK_ROWS", 20)
    in_blocks.minimize(started(), feed)
    np.testing.assert_allclose(in_blocks.result.x, whole.result.x, rtol=1e-8)
    assert ("rows_in_span" in vars(in_blocks._residuals.terms[0])) == bool(rows.start)


def test_the_jacobian_takes_no_sweep_for_each_row():
    loss, _k, feed = poisson()
    term = GaussNewton(loss)._residuals.terms[0]
    report = started().explain(term.rows, {**feed, term.scales: np.ones(53)})
    assert "[53, 8]" in report and not re.search(r"\[53, 53\b", report)


def test_a_sketch_ends_where_the_whole_jacobian_does(monkeypatch):
    x, w = np.linspace(0, 3, 400), tf.Variable(np.array([1.0, 1.0, 0.0]))
    loss = tf.reduce_mean((w[0] * tf.exp(-w[1] * x) + w[2] - 1 / (1 + x)) ** 2)
    sketched, exact = GaussNewton(loss), GaussNewton(loss)
    sketched.minimize(started())
    monkeypatch.setattr(levenberg_marquardt, "SKETCH_FROM", 10**6)
    exact.minimize(started())
    np.testing.assert_allclose(sketched.result.x, exact.result.x, rtol=1e-6)


@pytest.mark.parametrize("kind", [GaussNewton, Broyden])
def test_two_calls_go_on_as_one_and_a_callback_can_stop(kind):
    w = tf.Variable(np.array([-1.2, 1.0]))
    loss = 100 * (w[1] - w[0] ** 2) ** 2 + (1 - w[0]) ** 2
    whole, halves, steps = kind(loss), kind(loss, options={"maxiter": 2}), []

    def stop_at_four(x):
        steps.append(x)
        if len(steps) == 4:
            raise StopIteration

    whole.minimize(first := started(), step_callback=stop_at_four)
    second = started()
    for _ in range(2):
        halves.minimize(second)
    assert (whole.result.nit, whole.result.status, halves.result.nit) == (4, 99, 2)
    np.testing.assert_allclose([first.run(w), second.run(w)], [steps[-1]] * 2, rtol=1e-12)


@pytest.mark.parametrize("kind", [GaussNewton, Broyden])
def test_a_step_into_nan_is_not_taken(kind):
    w = tf.Variable(np.array(9.0))
    optimizer, session = kind((tf.log(w) + 5) ** 2), started()
    optimizer.minimize(session)
    assert session.run(w) == pytest.approx(np.exp(-5))


@pytest.mark.parametrize("kind", [GaussNewton, Broyden])
def test_an_infinite_slope_at_the_start_is_refused(kind):
    w = tf.Variable(np.zeros(1))
    with pytest.raises(ValueError, match="slope is not finite at the start"):
        kind(tf.reduce_sum((tf.sqrt(w) - [1, 2]) ** 2)).minimize(started())


def test_a_complex_residual_is_its_two_parts():
    w = tf.Variable([0.5, 0.5], dtype=tf.float64)
    z = tf.complex(w[0], w[1])
    optimizer = GaussNewton(tf.abs(z * z - (3 + 4j)) ** 2, options={"maxiter": 8})
    optimizer.minimize(started())
    np.testing.assert_allclose(optimizer.result.x, [2, 1], rtol=1e-10)


@pytest.mark.parametrize("kind", [GaussNewton, Broyden])
@pytest.mark.parametrize("source", ["random", "dataset"])
def test_each_call_draws_its_points_once(kind, source):
    if source == "random":
        x = tf.random_normal([12], dtype=tf.float64, seed=1)
    else:
        x = tf.data.Dataset.from_tensor_slices(A.T).make_one_shot_iterator().get_next()
    w = tf.Variable(np.float64(5))
    optimizer, session, means = kind(tf.reduce_mean((w - x) ** 2)), started(), []
    for _ in range(2):
        seen = []
        optimizer.minimize(session, fetches=[x], loss_callback=seen.append)
        assert len(np.unique(seen, axis=0)) == 1
        means.append(np.mean(seen))
        assert session.run(w) == pytest.approx(means[-1], abs=1e-6)
    assert means[0] != means[1]


def test_a_draw_in_a_branch_is_refused_only_if_it_is_taken():
    w, is_noisy = tf.Variable([1.0, 2.0]), tf.placeholder(tf.bool, [])
    optimizer = GaussNewton(tf.reduce_sum(tf.cond(is_noisy, lambda: w + tf.random_normal([2]), lambda: w - 3) ** 2))
    session = started()
    with pytest.raises(ValueError, match="changes from run to run, since 'cond/random_normal"):
        optimizer.minimize(session, {is_noisy: True})
    optimizer.minimize(session, {is_noisy: False})
    np.testing.assert_allclose(session.run(w), 3)


@pytest.mark.parametrize("kind", [GaussNewton, Broyden])
def test_a_system_too_large_is_refused(kind):
    w = tf.Variable(tf.zeros([2_000_000]))
    with pytest.raises(tf.errors.ResourceExhaustedError, match=r"2,000,000 weights.* GiB.*SOAPOptimizer"):
        kind(tf.reduce_sum((w - 1) ** 2)).minimize(started())


def test_an_unknown_option_is_refused():
    with pytest.raises(ValueError, match="maxcor"):
        GaussNewton(tf.Variable(1.0) ** 2, options={"maxcor": 50})


def test_soap_follows_its_formulas():
    target, mixing = RANDOM.normal(size=(2, 3, 3))
    w = tf.Variable(np.zeros((3, 3)))
    loss = tf.reduce_sum((mixing @ w - target) ** 4)
    step, session = tf.train.SOAPOptimizer(0.05, precondition_frequency=3).minimize(loss), started()
    want, m, v, left, right = np.zeros((5, 3, 3))
    rows = columns = np.eye(3)
    for t in range(1, 11):
        g = mixing.T @ (4 * (mixing @ want - target) ** 3)
        m, v = 0.95 * m + 0.05 * g, 0.99 * v + 0.01 * (rows.T @ g @ columns) ** 2
        rate = 0.05 * np.sqrt(1 - 0.99**t) / (1 - 0.95**t)
        want = want - rate * rows @ (rows.T @ m @ columns / (np.sqrt(v) + 1e-8)) @ columns.T
        left, right = 0.99 * left + 0.01 * g @ g.T, 0.99 * right + 0.01 * g.T @ g
        if t % 3 == 0:
            new_rows, new_columns = np.linalg.eigh(left)[1], np.linalg.eigh(right)[1]
            v = (new_rows.T @ rows) ** 2 @ v @ (columns.T @ new_columns) ** 2
            rows, columns = new_rows, new_columns
        session.run(step)
    np.testing.assert_allclose(session.run(w), want, rtol=1e-7)


def test_soap_takes_variables_of_any_rank_and_sparse_gradients():
    variables = [tf.Variable(tf.ones(shape)) for shape in ([], [3], [2, 2, 3], [50, 2])]
    loss = tf.add_n([tf.nn.l2_loss(each) for each in [*variables[:3], tf.gather(variables[3], [1, 4])]])
    optimizer = tf.train.SOAPOptimizer(0.05, max_precondition_size=10)
    step, session = optimizer.minimize(loss), started()
    losses = [session.run([loss, step])[0] for _ in range(25)]
    assert losses[-1] < losses[0] / 3 and optimizer.get_slot(variables[3], "rows_basis") is None


SCRIPT = """
import tensorflow as tf
w = tf.Variable([-1.2, 1.0])
loss = 100 * (w[1] - w[0] ** 2) ** 2 + (1 - w[0]) ** 2
optimizer = tf.contrib.opt.ScipyOptimizerInterface(loss, method="L-BFGS-B", options={"maxiter": 5000, "maxcor": 50})
with tf.Session() as session:
    session.run(w.initializer)
    optimizer.minimize(session)
    print(type(optimizer).__mro__[-3].__name__, *session.run(w).round(2))
"""


@pytest.mark.parametrize(
    ("flags", "kind"),
    [([], "Scipy"), (["--optimizer", "gauss-newton"], "GaussNewton"), (["--optimizer=broyden"], "Broyden")],
)
def test_the_runner_replaces_scipy_only_when_asked(flags, kind, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "tensorstream_py", "run", "--evaluator", "numpy", *flags, tmp_path / "script.py"]
    assert subprocess.check_output(command, text=True) == f"{kind}OptimizerInterface 1.0 1.0\n"


def test_gauss_newton_gives_callbacks_one_blas_thread():
    def threads():
        return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}

    x, seen = tf.Variable(1.0), set()
    optimizer = tf.contrib.opt.GaussNewtonOptimizerInterface(x**2, options={"maxiter": 2})
    optimizer.minimize(session := started())  # loads SciPy's BLAS
    session.run(x.initializer)
    with threadpoolctl.threadpool_limits(2, "blas"):
        optimizer.minimize(
            session, step_callback=lambda x: seen.update(threads()), loss_callback=lambda: seen.update(threads())
        )
        assert seen == {1} and threads() == {2}
