"""What a training step promises beyond TensorFlow's recorded answers."""

import numpy as np
import pytest

import tensorstream_py as tf

OPTIMIZERS = {
    "momentum": lambda: tf.train.MomentumOptimizer(0.1, 0.5),
    "adam": lambda: tf.train.AdamOptimizer(0.1),
    "rmsprop": lambda: tf.train.RMSPropOptimizer(0.1, momentum=0.5, centered=True),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_two_steps_in_one_run_equal_two_runs(name):
    w, optimizer = tf.Variable([1.0, 2.0]), OPTIMIZERS[name]()
    steps = [optimizer.apply_gradients([([1.0, -2.0], w)]), optimizer.apply_gradients([([0.5, 3.0], w)])]
    results = []
    for runs in ([steps], steps):
        with tf.Session(evaluator="numpy") as session:
            session.run(tf.global_variables_initializer())
            for fetches in runs:
                session.run(fetches)
            results.append(np.hstack(session.run(tf.global_variables())))
    np.testing.assert_allclose(*results, rtol=1e-6)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_sparse_step_is_one_stage_and_a_bad_index_changes_nothing(name):
    table, ids = tf.Variable(tf.ones([4, 2])), tf.placeholder(tf.int32, [None])
    step = OPTIMIZERS[name]().apply_gradients([(tf.IndexedSlices(tf.ones([3, 2]), ids), table)])
    with tf.Session(evaluator="numpy") as session:
        session.run(tf.global_variables_initializer())
        assert "Stage 2" not in session.explain(step, {ids: [1, 1, 3]})
        with pytest.raises(tf.errors.InvalidArgumentError, match="4"):
            session.run(step, {ids: [1, 1, 4]})
        assert (session.run(table) == 1).all()


def test_a_fed_gradient_does_not_broadcast():
    w, grad = tf.Variable([1.0, 2.0]), tf.placeholder(tf.float32)
    step = tf.train.AdamOptimizer().apply_gradients([(grad, w)])
    with tf.Session(evaluator="numpy") as session, pytest.raises(tf.errors.InvalidArgumentError):
        session.run(tf.global_variables_initializer())
        session.run(step, {grad: [1.0]})


def test_centered_rmsprop_survives_a_constant_gradient():
    """Its variance is then a difference of equal numbers."""
    w = tf.Variable(tf.zeros([50]))
    optimizer = tf.train.RMSPropOptimizer(0.001, decay=0.5, centered=True)
    step = optimizer.apply_gradients([(np.linspace(1, 9, 50, dtype=np.float32), w)])
    with tf.Session(evaluator="numpy") as session:
        session.run(tf.global_variables_initializer())
        for _ in range(40):
            session.run(step)
        assert np.isfinite(session.run(w)).all()


def test_slots_follow_a_variable_of_unknown_shape():
    start = tf.placeholder(tf.float32, [None])
    w = tf.Variable(start, validate_shape=False)
    step = tf.train.AdagradOptimizer(1.0, initial_accumulator_value=3.0).minimize(tf.reduce_sum(w))
    with tf.Session(evaluator="numpy") as session:
        session.run(tf.global_variables_initializer(), {start: [1, 2, 3]})
        session.run(step)
        assert session.run(w).tolist() == [0.5, 1.5, 2.5]


def test_steps_inside_a_loop():
    w, optimizer = tf.Variable(1.0), tf.train.MomentumOptimizer(0.25, 0.5)

    def body(count):
        with tf.control_dependencies([optimizer.minimize(w * w)]):
            return count + 1

    loop = tf.while_loop(lambda count: count < 2, body, [0])
    with tf.Session(evaluator="numpy") as session:
        session.run(tf.global_variables_initializer())
        session.run(loop)
        assert session.run([w, optimizer.get_slot(w, "momentum")]) == [0, 2]
