"""What TensorFlow cannot judge of sparse tensors: derivatives of every order, and shapes too large to be dense."""

import numpy as np
import pytest

import tensorstream_py as tf

INDICES, VALUES = [[2, 1], [0, 3], [2, 0], [0, 1]], np.array([1.0, -2.0, 0.5, 0.3])
OTHER = tf.SparseTensorValue([[0, 3], [1, 1]], np.array([2.0, 4.0]), [3, 4])

FUNCTIONS = {
    "matmul": lambda a: tf.sparse.matmul(a, tf.sin(tf.sparse.to_dense(a)), adjoint_b=True),
    "times_dense": lambda a: (a * tf.sparse.reduce_sum(a, 0)).values,
    "maximum": lambda a: tf.sparse.maximum(a, OTHER).values,
    "softmax": lambda a: tf.sparse.softmax(a).values,
    "reduce_max": lambda a: tf.sparse.reduce_max(a, 1),
    "concat_and_split": lambda a: tf.sparse.split(sp_input=tf.sparse.concat(1, [a, a]), num_split=3, axis=1)[1].values,
    "fill_empty_rows": lambda a: tf.sparse.fill_empty_rows(a, a.values[0])[0].values,
    "default_value": lambda a: tf.sparse.to_dense(a, a.values[1]),
    "ctc_loss": lambda a: tf.nn.ctc_loss(tf.SparseTensor([[0, 0]], [1], [1, 1]), tf.sparse.to_dense(a)[:, None], [3]),
}


@pytest.mark.parametrize("name", [*list(FUNCTIONS)[:-1], pytest.param("ctc_loss", marks=pytest.mark.slow)])
def test_derivatives(name):
    values = tf.constant(VALUES)
    assert tf.check_gradients(tf.sin(FUNCTIONS[name](tf.SparseTensor(INDICES, values, [3, 4]))), values, order=2) < 1e-6


def test_nothing_is_made_dense():
    a, side = tf.sparse.placeholder(tf.float64, [None, None]), 2**30
    b = tf.sparse.softmax(tf.sparse.add(tf.sparse.transpose(a), tf.abs(a) * 2))
    b = tf.sparse.reshape(tf.sparse.concat(0, [b, b]), [-1])
    total = tf.sparse.reduce_sum(b)
    fetches = [total, tf.size(b, out_type=tf.int64), tf.gradients(total, a.values)[0]]
    got = tf.Session().run(fetches, {a: ([[side - 8, 3], [0, 3]], [1, 2], [side - 7, side - 7])})
    assert (got[0], got[1]) == (pytest.approx(6), 2 * (side - 7) ** 2)
    np.testing.assert_allclose(got[2], 0, atol=1e-15)


def test_misuse_is_explained():
    a, session = tf.sparse.placeholder(tf.float64, [None, 4]), tf.Session()
    with pytest.raises(TypeError, match="dense tensor"):
        tf.reduce_sum(a)
    with pytest.raises(TypeError, match="SciPy"):
        session.run(a, {a: np.eye(4)})
    with pytest.raises(ValueError, match="shape"):
        session.run(a, {a: (INDICES, VALUES, [3, 5])})
    for fetch in (
        a * np.ones([2, 1]),
        tf.sparse.matmul(a, np.ones([2, 2]), adjoint_a=True),
        tf.sparse.reshape(a, [5, 3]),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(fetch, {a: (INDICES, VALUES, [3, 4])})
