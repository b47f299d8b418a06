"""The rest of the sparse family, and its neighbours, with TensorFlow as the judge."""

import numpy as np
import pytest
from exact import grad, run, sample

MATRIX = [[0, 1], [0, 3], [2, 0], [2, 1], [2, 4]], [1.0, -2.0, 0.5, -1.0, 3.0], [4, 5]
OTHER = [[0, 3], [1, 1], [2, 4]], [2.0, -4.0, -0.5], [4, 5]
NOTHING = np.zeros((0, 2), np.int64), np.zeros(0), [4, 5]
TABLE = np.float32(sample((6, 2), 0))


def other(tf):
    return tf.SparseTensor(*OTHER)


def ids(tf, a):
    return tf.SparseTensor(a.indices, tf.cast(a.values + 1, tf.int64), a.dense_shape)


def places(tf, a):
    return tf.SparseTensor(a.indices, 5 - a.indices[:, 1], a.dense_shape)


CASES = {
    "sizes": lambda tf, a: [tf.shape(a), tf.size(a), tf.rank(a)],
    "elementwise": lambda tf, a: [f(a) for f in (tf.abs, tf.negative, tf.sign, tf.square, tf.tanh, tf.identity)],
    "add_at_the_same_indices": lambda tf, a: tf.sparse_add(a * tf.constant(2.0), tf.square(a)),
    "cast": lambda tf, a: tf.cast(a, tf.int32),
    "concat": lambda tf, a: [tf.sparse_concat(axis, [a, other(tf), a]) for axis in (0, -1)],
    "concat_expands": lambda tf, a: tf.sparse_concat(1, [a, tf.sparse.eye(6)], expand_nonconcat_dim=True),
    "split": lambda tf, a: tf.sparse_split(sp_input=a, num_split=3, axis=1),
    "slice": lambda tf, a: tf.sparse_slice(a, [1, 1], [9, 4]),
    "expand_dims": lambda tf, a: [tf.sparse.expand_dims(a), tf.sparse.expand_dims(a, 0)],
    "transpose": lambda tf, a: tf.sparse_transpose(tf.sparse_reshape(a, [2, 2, 5]), [1, 2, 0]),
    "reset_shape": lambda tf, a: [tf.sparse_reset_shape(a), tf.sparse_reset_shape(a, [5, 7])],
    "fill_empty_rows": lambda tf, a: tf.sparse_fill_empty_rows(a, 9.0),
    "extremes": lambda tf, a: [tf.sparse_maximum(a, other(tf)), tf.sparse_minimum(a, other(tf))],
    "reduce_max": lambda tf, a: [tf.sparse_reduce_max(a, 0), tf.sparse_reduce_max(a, 1, keepdims=True)],
    "reduce_to_sparse": lambda tf, a: [tf.sparse_reduce_sum_sparse(a, 0), tf.sparse_reduce_max_sparse(a, 1, True)],
    "from_dense": lambda tf, a: tf.sparse.from_dense(tf.sparse.to_dense(a)),
    "to_dense_of_parts": lambda tf, a: tf.sparse_to_dense(a.indices, a.dense_shape, 7, -1),
    "to_dense_of_strings": lambda tf, a: tf.sparse.to_dense(tf.SparseTensor([[1]], ["a"], [2]), ""),
    "merge": lambda tf, a: [tf.sparse_merge(places(tf, a), a, 6), tf.sparse_to_indicator(places(tf, a), 6)],
    "segments": lambda tf, a: [
        reduce(TABLE, a.indices[:, 1], a.indices[:, 0], num_segments=4)
        for reduce in (tf.sparse_segment_sum, tf.sparse_segment_mean, tf.sparse_segment_sqrt_n)
    ],
    "safe_lookup": lambda tf, a: [
        tf.nn.safe_embedding_lookup_sparse([tf.Variable(TABLE)], ids(tf, a), weights, combiner, default_id)
        for weights, combiner, default_id in [(None, "mean", None), (a, "sum", 2), (a, "sqrtn", 1)]
    ],
    "edit_distance": lambda tf, a: [tf.edit_distance(ids(tf, a), ids(tf, other(tf)), flag) for flag in (False, True)],
}


@pytest.mark.parametrize("name", CASES)
def test_sparse(tf, recorded, name):
    a = tf.sparse_placeholder(tf.float32, [None, None])
    fetches = CASES[name](tf, a)
    recorded([run(tf, fetches, {a: matrix}) for matrix in (MATRIX, NOTHING)])


LOGITS, LENGTHS = np.float32(3 * sample((6, 3, 4), 1)), [6, 4, 5]
LABELS = [[0, 0], [0, 1], [0, 2], [1, 0], [2, 0], [2, 1]], [1, 1, 0, 0, 2, 1], [3, 3]


@pytest.mark.parametrize("collapses, merges", [(False, True), (True, True), (False, False)])
@pytest.mark.slow
def test_ctc_loss(tf, recorded, collapses, merges):
    labels, logits = tf.sparse_placeholder(tf.int32), tf.placeholder(tf.float32, [None, None, 4])
    loss = tf.nn.ctc_loss(labels, logits, LENGTHS, collapses, merges)
    recorded(run(tf, [loss, grad(tf, loss, logits)], {labels: LABELS, logits: LOGITS}))


@pytest.mark.parametrize("merges", [False, True])
@pytest.mark.slow
def test_ctc_decoders(tf, recorded, merges):
    searched = tf.nn.ctc_beam_search_decoder(LOGITS, LENGTHS, 500, 2, merges)
    recorded(run(tf, [tf.nn.ctc_greedy_decoder(LOGITS, LENGTHS, merges), searched]))


OPTIMIZERS = {
    "ftrl": lambda train: train.FtrlOptimizer(0.5, -0.4, 0.2, 0.3, 0.1, l2_shrinkage_regularization_strength=0.05),
    "proximal_adagrad": lambda train: train.ProximalAdagradOptimizer(0.2, 0.2, 0.5, 0.1),
    "proximal_descent": lambda train: train.ProximalGradientDescentOptimizer(0.2, 0.5, 0.1),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_optimizers_for_sparsity(tf, recorded, name):
    dense, table = tf.Variable(TABLE), tf.Variable(TABLE)
    loss = tf.reduce_sum(tf.sin(dense) ** 2) + tf.reduce_sum(tf.gather(table, [4, 1, 4]) ** 2)
    step = OPTIMIZERS[name](tf.train).minimize(loss)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(3):
            session.run(step)
        recorded(session.run({variable.name: variable for variable in tf.global_variables()}))


NEIGHBOURS = {
    "broadcast_shapes": lambda tf: [
        tf.broadcast_dynamic_shape(tf.placeholder_with_default([3, 1], [None]), [2, 1, 4]),
        tf.constant(str(tf.broadcast_static_shape(tf.TensorShape([None, 1]), tf.TensorShape([2, 1, 4])).as_list())),
    ],
    "unravel_index": lambda tf: [tf.unravel_index([5, 23], [2, 3, 4]), tf.unravel_index(7, [2, 4])],
    "segment_prod": lambda tf: tf.segment_prod(TABLE, [0, 0, 0, 2, 3, 3]),
    "weighted_moments": lambda tf: tf.nn.weighted_moments(TABLE, [0], TABLE[:, :1] ** 2),
    "normalize_moments": lambda tf: tf.nn.normalize_moments(*tf.nn.sufficient_statistics(TABLE, [0], 0.5)),
    "order": lambda tf: [tf.is_non_decreasing([1, 1, 2]), tf.is_strictly_increasing([1, 1, 2])],
}


@pytest.mark.parametrize("name", NEIGHBOURS)
def test_neighbours(tf, recorded, name):
    recorded(run(tf, NEIGHBOURS[name](tf)))
