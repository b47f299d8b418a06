"""The values of `nd`, against NumPy."""

import copy

import numpy as np
import pytest

from tensorstream_py import nd

pytestmark = pytest.mark.usefixtures("evaluator")
on_numpy = pytest.mark.parametrize("evaluator", ["numpy"], indirect=True)

A = np.random.default_rng(0).uniform(0.1, 0.9, (2, 3, 4)).astype(np.float32)
POSITIONS = np.array([[0, 3, 9], [2, 1, 0]])

CASES = {
    "operators": (lambda a: (1 - a) * a**2 / (a + A) % 0.1 + 2**-a, (1 - A) * A**2 / (A + A) % 0.1 + 2**-A),
    "numpy on the left": (lambda a: A - a[0], A - A[0]),
    "comparison": (lambda a: (a > 0.5) + (a == a), (A > 0.5) + 1),
    "total": (lambda a: a.sum(), [A.sum()]),
    "exclude": (lambda a: nd.mean(a, axis=0, exclude=True), A.mean((1, 2))),
    "keepdims": (lambda a: a.max(axis=[0, -1], keepdims=True), A.max((0, 2), keepdims=True)),
    "norm": (lambda a: a.norm(axis=1) + a.norm(1, 1), np.linalg.norm(A, axis=1) + A.sum(1)),
    "argmax": (lambda a: a.argmax(1, keepdims=True), A.argmax(1, keepdims=True)),
    "flat argmin": (lambda a: a.argmin(), [A.argmin()]),
    "dot": (lambda a: nd.dot(a, a.T), np.tensordot(A, A.T, 1)),
    "transposed dot": (lambda a: nd.dot(a, a.T, True, True), np.tensordot(A, A.T, (0, 2))),
    "vector dot": (lambda a: nd.dot(a[0, 0], a[1, 1]), [A[0, 0] @ A[1, 1]]),
    "batch_dot": (lambda a: nd.batch_dot(a, a, transpose_b=True), A @ A.mT),
    "reshape": (lambda a: a.reshape(0, -1).reshape((-2, 1)).squeeze(), A.reshape(2, 12)),
    "axes": (lambda a: a.swapaxes(0, 2).flatten().expand_dims(0), A.T.reshape(1, 4, 6)),
    "broadcast_to": (lambda a: a[:1].broadcast_to((2, 0, 0)), A[[0, 0]]),
    "join": (lambda a: nd.stack(*nd.concat(a, a).split(2)), [A, A]),
    "element": (lambda a: a[1, 2, 3], [A[1, 2, 3]]),
    "array index": (lambda a: a[nd.array([1, 1, 0])], A[[1, 1, 0]]),
    "take": (lambda a: a.take(nd.array([7, 1]), axis=2), A[..., [3, 1]]),
    "pick": (lambda a: a.pick(nd.array(POSITIONS)), np.take_along_axis(A, POSITIONS.clip(0, 3)[..., None], 2)[..., 0]),
    "one_hot": (lambda a: nd.one_hot(nd.array([2, 5]), 3), [[0, 0, 1], [0, 0, 0]]),
    "where": (lambda a: nd.where(nd.array([0, 2]), a, -a), [-A[0], A[1]]),
    "clip": (lambda a: a.clip(0.3, 0.6), A.clip(0.3, 0.6)),
    "softmax": (lambda a: a.log().softmax(axis=1), A / A.sum(1, keepdims=True)),
    "round": (lambda a: nd.array([-2.5, 0.49999997, 0.5, 1.5]).round(), [-3, 0, 1, 2]),
    "creation": (lambda a: nd.arange(3) + nd.eye(2, 3) * nd.full((1,), 2) + nd.ones(3), [[3, 2, 3], [1, 4, 3]]),
}


@on_numpy
@pytest.mark.parametrize("name", CASES)
def test_values(name):
    function, expected = CASES[name]
    result = function(nd.array(A))
    assert result.shape == np.shape(expected)
    np.testing.assert_allclose(result.asnumpy(), np.float32(expected), rtol=1e-5, atol=1e-6, strict=True)


@on_numpy
@pytest.mark.parametrize("name", ["arccos", "arcsin", "arcsinh", "arctan", "arctanh", "cosh", "expm1", "log1p", "tan"])
def test_functions_of_one_number(name):
    np.testing.assert_allclose(getattr(nd, name)(nd.array(A)).asnumpy(), getattr(np, name)(A), rtol=1e-5)


@on_numpy
def test_dtypes():
    assert nd.array(np.arange(3.0)).dtype is nd.array([1]).dtype is np.float32
    wide = nd.array([1], dtype="float64") / 3
    assert wide.asscalar() == 1 / 3 and nd.array(wide).dtype is np.float64
    assert (wide * 9).astype("int32").asnumpy().tolist() == [3]


def test_an_array_keeps_the_values_it_was_made_from():
    source = np.ones(2, np.float32)
    x = nd.array(source)
    waiting, twin = x * source, copy.deepcopy(x)
    source[:] = 5
    x += 1
    x.asnumpy()[:] = 7
    assert [each.asnumpy().tolist() for each in (x, waiting, twin)] == [[2, 2], [1, 1], [1, 1]]


@on_numpy
def test_slices_are_views():
    x = nd.zeros((2, 3))
    row = x[1]
    x[0][1] = 5
    x[:] += 1
    row *= 3
    x[0, ::2] -= nd.array([1, 2])
    assert x.asnumpy().tolist() == [[0, 6, -1], [3, 3, 3]]
    x[:] = 4
    assert [float(element) for element in row] == [4, 4, 4]


@on_numpy
def test_mistakes_fail_where_they_are_made():
    x = nd.ones((2, 3))
    with pytest.raises(ValueError, match=r"(?s)columns in a.*test_arrays.py:\d+: nd.dot"):
        nd.dot(x, x)
    with pytest.raises(TypeError, match="one dtype"):
        x + x.astype("float64")
    with pytest.raises(TypeError, match=r"use nd\.array"):
        nd.sin([1.0])
    with pytest.raises(ValueError, match="one element"):
        bool(x)
    with pytest.raises(ValueError):
        x += nd.ones((4, 2, 3))
    with pytest.raises(IndexError):
        x[2]
    assert x.asnumpy().tolist() == [[1] * 3] * 2


@on_numpy
def test_random_numbers_follow_the_seed():
    nd.random.seed(3)
    first = nd.random.normal(nd.array([0, 100]), 2, shape=500).asnumpy()
    nd.random.seed(3)
    np.testing.assert_array_equal(nd.random.normal(nd.array([0, 100]), 2, shape=500).asnumpy(), first)
    np.testing.assert_allclose([first.mean(1), first.std(1)], [[0, 100], [2, 2]], atol=0.3)
    assert set(nd.random.randint(0, 2, 50).asnumpy()) == {0, 1} and nd.random.uniform().shape == (1,)
