"""Members of variables, layers and other objects, where no recorded case covers them."""

import numpy as np
import pytest

import tensorstream_py as tf

ROWS, UPDATES = [2, 0, 2, 2], [[2, -3], [5, 1], [-1, 2], [3, 1]]


@pytest.mark.parametrize(
    "name, ufunc", [("mul", np.multiply), ("div", np.divide), ("max", np.maximum), ("min", np.minimum)]
)
def test_scatter_takes_every_update_of_a_row(name, ufunc):
    wanted = np.arange(1.0, 7.0).reshape(3, 2)
    table = tf.Variable(wanted)
    method = getattr(table, f"scatter_{name}")
    updates = [method(tf.IndexedSlices(np.float64(UPDATES), ROWS)), getattr(tf, f"scatter_{name}")(table, [1], 4)]
    ufunc.at(wanted, ROWS, UPDATES)
    ufunc.at(wanted, [1], 4)
    with tf.Session() as session:
        session.run(table.initializer)
        session.run(updates)
        np.testing.assert_allclose(session.run(table), wanted)


@pytest.mark.slow
def test_segment_product_and_its_derivatives_at_zero():
    x = tf.constant([2.0, 0.0, 3.0, 5.0, 7.0, -1.0], tf.float64)
    y = tf.unsorted_segment_prod(x, [2, 0, 2, 0, -1, 2], 4)
    assert tf.Session().run(y).tolist() == [0, 1, -6, 1]
    assert tf.check_gradients(y, x, order=2) < 1e-6


def test_count_up_to():
    count = tf.Variable(0)
    step = count.count_up_to(2)
    with tf.Session() as session:
        session.run(count.initializer)
        assert [session.run(step), session.run(step)] == [0, 1]
        with pytest.raises(tf.errors.OutOfRangeError):
            session.run(step)
        assert session.run(count) == 2


def test_batch_scatter_update():
    table = tf.Variable(tf.zeros([2, 3]))
    with tf.Session() as session:
        session.run(table.initializer)
        assert session.run(tf.batch_scatter_update(table, [[2], [0]], [[1], [2]])).tolist() == [[0, 0, 1], [2, 0, 0]]


def test_layer_is_copied_through_its_config_and_weights():
    x, layer = tf.ones([1, 5, 5, 2]), tf.layers.Conv2D(3, 2, strides=2, activation=tf.tanh)
    y, twin = layer(x), tf.layers.Conv2D.from_config(layer.get_config() | {"name": "twin"})
    z = twin(x)
    assert (layer.input, layer.output, layer.output_shape) == (x, y, (1, 2, 2, 3))
    assert layer.compute_output_shape([None, 9, 9, 2]).as_list() == [None, 4, 4, 3]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        twin.set_weights(layer.get_weights())
        np.testing.assert_array_equal(*session.run([y, z]))


def test_layer_may_have_an_attribute_named_like_a_member():
    layer = tf.layers.Layer()
    layer.output = layer.graph = 3
    assert layer.output == layer.graph == 3


def test_protos_lead_back():
    variable = tf.Variable(tf.zeros([2, 3]))
    assert tf.Variable.from_proto(variable.to_proto()) is variable
    assert tf.TensorShape(tf.TensorShape([None, 2]).as_proto()).as_list() == [None, 2]
    assert tf.make_ndarray(tf.make_tensor_proto([1, 2], tf.int64, [2, 2])).tolist() == [[1, 2], [2, 2]]
    for op in variable.initialized_value().graph.get_operations():
        assert op.node_def.name == op.name


def test_static_values():
    x = tf.placeholder(tf.float32, [None, 3])
    assert tf.get_static_value(tf.cast(tf.identity(tf.constant([1, 2])), tf.float32)).tolist() == [1, 2]
    assert tf.get_static_value(x) is tf.get_static_value(tf.shape(x)) is None
    assert tf.get_static_value(tf.shape(x), partial=True).tolist() == [None, 3]
    assert {x.ref(): 1}[x.ref()] == 1 and x.ref().deref() is x


@pytest.mark.parametrize("side", [2**24, 2**31 - 1])
@pytest.mark.parametrize("initializer", [tf.zeros, tf.random_normal])
def test_variable_too_large_for_any_memory(evaluator, side, initializer):
    with pytest.raises(tf.errors.ResourceExhaustedError):
        tf.Session().run(tf.Variable(initializer([side, side])).initializer)


def test_print_runs_once_for_each_iteration(capsys):
    def noted(row):
        with tf.control_dependencies([tf.print("row", {"x": row}, tf.constant("é"), tf.range(9), summarize=2)]):
            return row**3

    x = tf.constant([[1.0, 2.5], [3.0, 4.0]])
    tf.Session().run(tf.gradients(tf.map_fn(noted, x) ** 2, x))
    assert capsys.readouterr().err == "row {'x': [1 2.5]} é [0 1 ... 7 8]\nrow {'x': [3 4]} é [0 1 ... 7 8]\n"


@pytest.mark.parametrize("zero_debias, wanted", [(False, [1, 3.5]), (True, [2, 14 / 3])])
def test_assign_moving_average(zero_debias, wanted):
    average, x = tf.Variable(0.0), tf.placeholder(tf.float32, [])
    update = tf.train.assign_moving_average(average, x, 0.5, zero_debias)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        assert [session.run(update, {x: value}) for value in (2, 6)] == pytest.approx(wanted)
