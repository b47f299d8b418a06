"""What the metrics refuse. Their values are acceptance cases."""

import pytest

import tensorstream_py as tf


@pytest.mark.parametrize("metric", [tf.metrics.precision_at_k, tf.metrics.recall_at_k])
def test_sparse_labels_are_refused(metric):
    with pytest.raises(NotImplementedError, match="Sparse labels"):
        metric(tf.SparseTensor([[0, 0]], [1], [1, 1]), [[0.1, 0.9]], 1)
