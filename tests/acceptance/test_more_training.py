"""Further cases of optimizers, schedules and moving averages, with TensorFlow as the judge."""

import numpy as np
import pytest


def sample(seed, *shape):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


TABLE = sample(1, 5, 2)
BATCHES = [[0, 2, 0], [1, 1, 1], [2, 4, 2], [0, 1, 4]]


@pytest.fixture
def session(tf):
    with tf.Session() as opened:
        yield opened


def trajectory(tf, session, step, watched, feeds=({},) * 3):
    session.run(tf.global_variables_initializer())
    history = []
    for feed in feeds:
        session.run(step, feed)
        history.append(session.run(watched))
    return history


def state(tf):
    return {variable.name: variable for variable in tf.global_variables()}


OPTIMIZERS = {
    "gradient_descent": lambda train: train.GradientDescentOptimizer(0.3),
    "nesterov": lambda train: train.MomentumOptimizer(0.3, 0.8, use_nesterov=True),
    "adam": lambda train: train.AdamOptimizer(0.1, name="Renamed"),
    "adadelta": lambda train: train.AdadeltaOptimizer(0.7, epsilon=1e-2),
    "adagrad": lambda train: train.AdagradOptimizer(0.3, initial_accumulator_value=0.5),
    "rmsprop": lambda train: train.RMSPropOptimizer(0.1, momentum=0.5),
    "rmsprop_centered": lambda train: train.RMSPropOptimizer(0.1, 0.7, 0.3, 0.01, centered=True),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_slots_in_float64(tf, session, recorded, name):
    """Settings pass through float32 on their way."""
    w = tf.Variable(np.float64([0.5, -2.0]), name="w")
    optimizer = OPTIMIZERS[name](tf.train)
    step = optimizer.minimize(tf.reduce_sum(w**4))
    own = [variable.name for variable in optimizer.variables()]
    recorded([step.name, optimizer.get_slot_names(), own, trajectory(tf, session, step, state(tf))[-1]])


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_slots_after_sparse_updates(tf, session, recorded, name):
    table, ids = tf.Variable(TABLE, name="table"), tf.placeholder(tf.int64, [None])
    loss = tf.reduce_sum(tf.sin(tf.gather(table, ids))) + tf.reduce_sum(tf.gather(table, [[2], [0]]) ** 2)
    step = OPTIMIZERS[name](tf.train).minimize(loss)
    recorded(trajectory(tf, session, step, state(tf), [{ids: batch} for batch in [*BATCHES, []]])[-1])


def test_dense_and_sparse_gradients_together_move_every_row(tf, session, recorded):
    table = tf.Variable(TABLE)
    loss = tf.reduce_sum(tf.gather(table, [1, 1]) ** 2) + 0.1 * tf.reduce_sum(table**2)
    recorded(trajectory(tf, session, tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss), table))


def test_names_inside_scopes(tf, recorded):
    with tf.variable_scope("net"):
        w = tf.get_variable("w", [2])
    with tf.name_scope("plain"):
        first = tf.train.AdamOptimizer().minimize(w)
    with tf.variable_scope("shared"):
        second = tf.train.AdamOptimizer().minimize(w, tf.train.get_or_create_global_step())
        averages = tf.train.ExponentialMovingAverage(0.9)
        averages.apply([w])
    third = tf.train.RMSPropOptimizer(0.1).minimize(w, name="train")
    tf.train.AdamOptimizer().minimize(w)
    assert tf.get_collection(tf.GraphKeys.TRAIN_OP)[:3] == [first, second, third]
    recorded([list(state(tf)), [first.name, third.name], averages.average_name(w)])


def test_one_optimizer_shares_its_slots_between_losses(tf, session, recorded):
    a, b = tf.Variable(1.0, name="a"), tf.Variable(2.0, name="b")
    optimizer = tf.train.AdamOptimizer(0.1)
    steps = [optimizer.minimize(a * a), optimizer.minimize(a * b)]
    session.run(tf.global_variables_initializer())
    for step in steps * 2:
        session.run(step)
    recorded(session.run(state(tf)))


def test_constraint_grad_loss_and_callable_rate(tf, session, recorded):
    w = tf.Variable([0.5, 2.0], constraint=lambda value: tf.maximum(value, 0.25))
    step = tf.train.MomentumOptimizer(lambda: 0.05, 0.5).minimize(w * w, grad_loss=tf.constant([2.0, 0.5]))
    recorded(trajectory(tf, session, step, w))


def test_fed_gradients_and_accumulated_ones(tf, session, recorded):
    a, b = tf.Variable([1.0, 2.0]), tf.Variable([3.0])
    fed, total = tf.placeholder(tf.float32), tf.Variable([0.5], trainable=False)
    counter = tf.Variable(0, trainable=False)
    step = tf.train.AdagradOptimizer(0.5).apply_gradients([(fed, a), (total, b)], counter)
    recorded(trajectory(tf, session, step, [a, b, counter], [{fed: [1, -1]}, {fed: [0, 2]}]))


def test_step_under_control_dependencies(tf, session, recorded):
    w, runs = tf.Variable(1.0), tf.Variable(0, trainable=False)
    with tf.control_dependencies([runs.assign_add(1)]):
        step = tf.train.AdamOptimizer(0.1).minimize(w * w)
    with tf.control_dependencies([step]):
        averages = tf.train.ExponentialMovingAverage(0.5)
        step = averages.apply([w])
    recorded(trajectory(tf, session, step, [w, runs, averages.average(w)]))


def test_subclass_with_every_hook(tf, session, recorded):
    class Tracker(tf.train.Optimizer):
        def __init__(self):
            super().__init__(False, "Tracker")

        def _create_slots(self, var_list):
            self._create_non_slot_variable(1.0, "clock", var_list[0])
            for var in var_list:
                self._zeros_slot(var, "squares", self._name)
                self._get_or_make_slot(var, tf.ones(var.shape) * 2, "scale", self._name)
                self._get_or_make_slot_with_initializer(var, tf.ones_initializer(), var.shape, var.dtype, "one", "One")

        def _prepare(self):
            self._rate = 0.1 / self._get_non_slot_variable("clock", tf.get_default_graph())

        def _apply_dense(self, grad, var):
            squares = self.get_slot(var, "squares").assign_add(grad**2)
            return tf.assign_sub(var, self._rate * grad / (squares + self.get_slot(var, "scale")))

        def _apply_sparse(self, grad, var):
            squares = tf.scatter_add(self.get_slot(var, "squares"), grad.indices, grad.values**2)
            return tf.group(squares, tf.scatter_sub(var, grad.indices, self._rate * tf.sign(grad.values)))

        def _finish(self, update_ops, name_scope):
            with tf.control_dependencies(update_ops):
                return tf.group(self._get_non_slot_variable("clock", tf.get_default_graph()).assign_add(1), name=name_scope)

    table, scale, ids = tf.Variable(TABLE, name="table"), tf.Variable(2.0, name="scale"), tf.placeholder(tf.int32, [3])
    step = Tracker().minimize(tf.reduce_sum((scale * tf.gather(table, ids)) ** 2))
    recorded(trajectory(tf, session, step, state(tf), [{ids: batch} for batch in BATCHES])[-1])


def test_subclass_of_adam_with_its_own_sparse_update(tf, session, recorded):
    class Lazy(tf.train.AdamOptimizer):
        def _apply_sparse(self, grad, var):
            power, _ = self._get_beta_accumulators()
            return tf.scatter_sub(var, grad.indices, self._lr_t * power * self._beta2_t * tf.tanh(grad.values))

    table = tf.Variable(TABLE)
    recorded(trajectory(tf, session, Lazy(0.5).minimize(tf.reduce_sum(tf.gather(table, [3, 0, 3]) ** 2)), table))


def test_optimizer_errors(tf):
    optimizer = tf.train.GradientDescentOptimizer(0.1)
    with pytest.raises(ValueError, match="No variables"):
        optimizer.minimize(tf.constant(1.0))
    w = tf.Variable([1.0, 2.0])
    for attempt in [
        lambda: optimizer.apply_gradients([]),
        lambda: optimizer.apply_gradients([(None, w)]),
        lambda: optimizer.apply_gradients([(tf.ones([3]), w)]),
        lambda: optimizer.minimize(tf.cast(w, tf.int32)),
        lambda: optimizer.minimize(w, gate_gradients=7),
        lambda: tf.train.AdagradOptimizer(0.1, initial_accumulator_value=0.0),
        lambda: tf.train.piecewise_constant(1, [1, 2], [0.5]),
    ]:
        with pytest.raises(ValueError):
            attempt()
    with pytest.raises(TypeError):
        optimizer.apply_gradients([(tf.ones([2], tf.float64), w)])
    assert optimizer.get_slot(w, "m") is None


SCHEDULES = {
    "exponential_float64": lambda train, step: train.exponential_decay(np.float64(0.1), step, 4, np.float64(0.9)),
    "natural_exp": lambda train, step: train.natural_exp_decay(0.1, step, 4, 0.5, staircase=True),
    "inverse_time_staircase": lambda train, step: train.inverse_time_decay(0.1, step, 4, 0.5, staircase=True),
    "polynomial_cycle": lambda train, step: train.polynomial_decay(0.1, step, 4, power=0.5, cycle=True),
    "piecewise_integers": lambda train, step: train.piecewise_constant(step, [0, 8], [5, 6, 7]),
    "restarts": lambda train, step: train.cosine_decay_restarts(0.1, step, 5, m_mul=0.5, alpha=0.1),
    "even_restarts": lambda train, step: train.cosine_decay_restarts(0.1, step, 4, t_mul=1.0),
    "linear_cosine": lambda train, step: train.linear_cosine_decay(0.1, step, 8, num_periods=1.5),
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_schedule_on_the_global_step(tf, session, recorded, name):
    step = tf.train.create_global_step()
    rate = SCHEDULES[name](tf.train, step)
    recorded([session.run(rate, {step: value}) for value in (0, 1, 3, 4, 8, 9, 20)])


def test_global_step_is_found_by_its_name(tf, session):
    counter = tf.Variable(7, trainable=False, name="global_step")
    assert tf.train.get_or_create_global_step().name == counter.name
    session.run(counter.initializer)
    assert tf.train.global_step(session, counter) == 7
    with pytest.raises(ValueError):
        tf.train.create_global_step()
    with tf.Graph().as_default(), pytest.raises(TypeError):
        tf.Variable(0.0, name="global_step")
        tf.train.get_global_step()


def test_debiased_moving_average(tf, session, recorded):
    x = tf.placeholder(tf.float32, [2], name="x")
    step = tf.train.ExponentialMovingAverage(0.9, zero_debias=True).apply([x])
    recorded(trajectory(tf, session, step, state(tf), [{x: [1, 2]}, {x: [3, -1]}]))


def test_moving_average_of_a_random_variable_starts_at_it(tf, session, recorded):
    w, _ = tf.Variable(tf.random_normal([3]), name="w"), tf.Variable(0, trainable=False, name="count")
    averages = tf.train.ExponentialMovingAverage(0.9, name="Shadow")
    before = averages.average_name(w)
    assert averages.average(w) is None
    averages.apply()
    session.run(tf.global_variables_initializer())
    np.testing.assert_array_equal(*session.run([w, averages.average(w)]))
    restored = {name: variable.name for name, variable in averages.variables_to_restore().items()}
    recorded([before, restored, [variable.name for variable in tf.moving_average_variables()]])
