"""Unrolled eliminations agree with LAPACK, errors name the matrix, and derivatives hold where formulas break down."""

import math

import numpy as np
import pytest
import scipy.linalg

import tensorstream_py as tf

RANDOM = np.random.default_rng(5)


def fed(*arrays):
    tensors = [tf.placeholder(array.dtype, [None, *array.shape[1:]]) for array in arrays]
    return tensors, dict(zip(tensors, arrays))


def run(fetches, feed):
    return tf.Session(evaluator="numpy").run(fetches, feed)


def check_against_lapack(size, dtype, evaluator):
    random = np.random.default_rng(size)
    rows = np.stack([random.permutation(size) for _ in range(19)])
    a = np.take_along_axis(random.normal(size=(19, size, size)) / size + 2 * np.eye(size), rows[..., None], 1)
    b, definite = random.normal(size=(19, size, 2)), a @ a.mT
    (x, y, z), feed = fed(*(array.astype(dtype) for array in (a, b, definite)))
    pairs = [
        (tf.linalg.solve(x, y, adjoint=True), np.linalg.solve(a.mT, b)),
        (tf.linalg.inv(x), np.linalg.inv(a)),
        (tf.linalg.det(x), np.linalg.det(a)),
        (tf.stack(list(tf.linalg.slogdet(x))), np.linalg.slogdet(a)),
        (tf.cholesky(z), np.linalg.cholesky(definite)),
        (tf.linalg.triangular_solve(z, y, lower=False), np.linalg.solve(np.triu(definite), b)),
        (tf.linalg.triangular_solve(z, y[0], adjoint=True), np.linalg.solve(np.tril(definite).mT, b[0])),
    ]
    tolerance = 200 * np.finfo(dtype).eps
    for got, (_, want) in zip(tf.Session(evaluator=evaluator).run([pair[0] for pair in pairs], feed), pairs):
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1, 2, 5, 16, 17])
def test_eliminations_agree_with_lapack(size, dtype):
    check_against_lapack(size, dtype, "numpy")


@pytest.mark.slow
@pytest.mark.opencl
@pytest.mark.parametrize("schedule", ["general", "tiles"])
@pytest.mark.parametrize("size", [1, 3, 6])
def test_eliminations_as_kernels(size, schedule, monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_OPENCL_SCHEDULE", schedule)
    check_against_lapack(size, np.float32, "opencl")


def test_small_matrices_take_one_stage_and_forward_mode():
    (x,), feed = fed(RANDOM.normal(size=(4, 3)))
    log_psi = tf.linalg.slogdet(tf.sin(x[:, :, None] * [1.0, 2.0, 3.0]))[1]
    report = tf.Session(evaluator="numpy").explain(tf.gradients(tf.gradients(log_psi, x)[0][:, 0], x), feed)
    assert "Stage 2" not in report and "reverse" not in report


@pytest.mark.parametrize("size", [3, 20])
@pytest.mark.parametrize(
    "function",
    [tf.linalg.inv, tf.cholesky, lambda a: tf.linalg.solve(a, a), lambda a: tf.linalg.triangular_solve(a, a)],
)
def test_the_error_names_the_matrix(function, size):
    matrices = np.tile(np.eye(size), (2, 3, 1, 1))
    matrices[1, 1, -1, -1] = 0
    (a,), feed = fed(matrices)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"number 4\b"):
        run(function(a), feed)


def test_a_nan_reaches_the_inverse():
    (a,), feed = fed(np.array([[[np.nan, 1], [0, 1]], [[2, 0], [0, 4]]]))
    got = run(tf.linalg.inv(a), feed)
    assert np.isnan(got[0]).any() and got[1].tolist() == [[0.5, 0], [0, 0.25]]


@pytest.mark.parametrize(("size", "rank"), [(6, 6), (6, 5), (6, 4), (6, 3), (6, 0), (20, 18)])
def test_derivatives_of_a_large_determinant_at_any_rank(size, rank):
    """det(A + t V) is a polynomial, whose coefficients are a Fourier transform of its values on a circle."""
    random = np.random.default_rng(rank)
    left, right = (np.linalg.qr(random.normal(size=(size, size)))[0][:, :rank] for _ in range(2))
    points, v = np.stack([left @ right.T, np.eye(size)]), random.normal(size=(size, size)) / size**0.5
    circle = np.exp(2j * np.pi * np.arange(32) / 32)[:, None, None, None]
    coefficients = np.fft.fft(np.linalg.det(points + circle * v).sum(1)).real / 32
    (a,), feed = fed(points)
    orders = [tf.reduce_sum(tf.linalg.det(a))]
    for _ in range(3):
        orders.append(tf.reduce_sum(tf.gradients(orders[-1], a)[0] * v))
    np.testing.assert_allclose(run(orders, feed), [math.factorial(k) * coefficients[k] for k in range(4)], atol=1e-10)


def projectors(vectors):
    """What is left of some vectors without their phases."""
    return vectors[..., :, None, :] * tf.conj(vectors[..., None, :, :])


def pairs_of_singular_vectors(a, **options):
    s, u, v = tf.svd(a, **options)
    return [s, u[..., :, None, :2] * tf.conj(v[..., None, :, :2]), tf.matmul(u[..., 2:], u[..., 2:], adjoint_b=True)]


OF_COMPLEX_MATRICES = {
    "solve": ((3, 3), lambda a: [tf.linalg.solve(a, a * a, adjoint=True), tf.linalg.inv(a, adjoint=True)]),
    "triangular_solve": ((3, 3), lambda a: [tf.linalg.triangular_solve(a, a * a, False, adjoint=True)]),
    "determinants": ((3, 3), lambda a: [tf.linalg.det(a), *tf.linalg.slogdet(a)]),
    "large determinant": ((5, 5), lambda a: [tf.linalg.det(a)]),
    "cholesky": ((3, 3), lambda a: [tf.cholesky(tf.matmul(a, a, adjoint_b=True))]),
    "eigh": ((3, 3), lambda a: [(pair := tf.linalg.eigh(a))[0], projectors(pair[1])]),
    "qr, wide": ((2, 3), tf.qr),
    "qr, full": ((3, 2), lambda a: [projectors((pair := tf.qr(a, full_matrices=True)).q), pair.r]),
    "svd, wide": ((2, 3), pairs_of_singular_vectors),
    "svd, full": ((3, 2), lambda a: pairs_of_singular_vectors(a, full_matrices=True)),
    "pinv": ((3, 2), lambda a: [tf.linalg.pinv(a)]),
    "expm": ((2, 2), lambda a: [tf.linalg.expm(3 * a) / 1e3]),
}


@pytest.mark.parametrize("name", OF_COMPLEX_MATRICES)
@pytest.mark.parametrize("order", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_derivatives_of_complex_matrices(name, order):
    shape, function = OF_COMPLEX_MATRICES[name]
    real, imag = np.random.default_rng(1).normal(size=(2, 1, *shape)) / 3
    xs, feed = fed(real + np.eye(*shape) * np.arange(1, shape[1] + 1), imag)
    results = [part(z) for z in function(tf.complex(*xs)) for part in (tf.real, tf.imag)]
    with tf.Session(evaluator="numpy"):
        assert tf.check_gradients(results, xs, feed, order=order) < 1e-5


def test_the_vector_of_a_lone_eigenvalue_has_a_gradient_beside_repeated_ones():
    a = tf.placeholder(tf.float64, [3, 3])
    first = tf.linalg.eigh(a)[1][:, 0]
    slope = run(tf.gradients(first[0] * first[1], a)[0], {a: np.diag([1.0, 3.0, 3.0])})
    assert slope.tolist() == [[0, 0, 0], [-0.5, 0, 0], [0, 0, 0]]


def test_compositions():
    (a, b), feed = fed(RANDOM.normal(size=(2, 4, 4)), RANDOM.normal(size=(2, 4, 1)))
    operator, lower = tf.linalg.LinearOperatorLowerTriangular(a), np.tril(feed[a])
    unknown = tf.placeholder_with_default(a[:, :2], [None, None, None])
    pairs = [
        (tf.linalg.expm(a), scipy.linalg.expm(feed[a])),
        (tf.norm(a, 2, axis=(2, 0)), np.linalg.norm(feed[a], 2, axis=(2, 0))),
        (tf.linalg.matrix_rank(a[:, :, :3] @ a[:, :3]), [3, 3]),
        (tf.linalg.lstsq(unknown, b[:, :2]), np.linalg.pinv(feed[a][:, :2]) @ feed[b][:, :2]),
        (operator.solvevec(b[..., 0], adjoint=True), np.linalg.solve(lower.mT, feed[b])[..., 0]),
        (operator.log_abs_determinant(), np.linalg.slogdet(lower)[1]),
    ]
    for got, (_, want) in zip(run([pair[0] for pair in pairs], feed), pairs):
        np.testing.assert_allclose(got, want, rtol=1e-9)
