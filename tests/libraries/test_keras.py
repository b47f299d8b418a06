"""Keras as a builder of graphs, beyond what the recorded cases cover."""

import numpy as np
import pytest

import tensorstream_py as tf

keras, layers = tf.keras, tf.keras.layers


@pytest.fixture(autouse=True)
def graph(monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", "numpy")
    with tf.Graph().as_default():
        yield


def test_training_reaches_the_layers_inside_nested_models():
    x = keras.Input([500])
    model = keras.Model(x, 3 * keras.Sequential([layers.Dropout(0.5)])(x))
    ones = np.ones([1, 500], "f")
    dropped, kept = tf.Session().run([model(ones, training=True), model(ones)])
    assert set(dropped.ravel()) == {0, 6} and set(kept.ravel()) == {3}


def test_updates_are_told_apart_by_their_inputs():
    model = keras.Sequential([layers.BatchNormalization(momentum=0.0, gamma_regularizer="l1", input_shape=[1])])
    x = tf.constant([[1.0], [3.0]])
    model(x, training=True)
    assert [len(model.updates), len(model.get_updates_for(x)), len(model.get_losses_for(None))] == [4, 2, 1]
    keras.backend.get_session().run(model.get_updates_for(x))
    assert [value.item() for value in model.get_weights()] == [1, 0, 2, 1]
    model.trainable = False
    assert model.updates == model.trainable_weights == [] and not model.layers[0].trainable


def test_a_layer_that_was_built_frozen_can_be_thawed():
    layer = layers.Dense(1, trainable=False)
    layer(tf.ones([1, 2]))
    assert tf.trainable_variables() == layer.trainable_weights == []
    layer.trainable = True
    assert layer.trainable_weights == [layer.kernel, layer.bias]


def test_a_stateful_layer_goes_on_where_it_stopped():
    model = keras.Sequential([layers.LSTM(2, stateful=True, batch_input_shape=[1, None, 1])])
    x = np.linspace(-1, 1, 6).reshape(1, 6, 1)
    whole = model.predict(x)
    model.reset_states()
    model.predict(x[:, :2])
    np.testing.assert_allclose(model.predict(x[:, 2:]), whole, atol=1e-6)
    assert len(model.weights) == 3


def test_recurrent_dropout_is_the_same_at_every_step():
    layer = layers.SimpleRNN(
        40, None, kernel_initializer="identity", recurrent_initializer="zeros", dropout=0.5, return_sequences=True
    )
    y = layer(tf.ones([1, 3, 40]), training=True)
    (steps,) = keras.backend.get_session().run(y)
    assert set(steps[0]) == {0, 2} and (steps == steps[0]).all()


def test_cells_of_either_family_fit_either_loop():
    x, cell = tf.constant(np.arange(6, dtype="f").reshape(1, 3, 2)), layers.GRUCell(2)
    plain = tf.nn.rnn_cell.LSTMCell(2)
    pairs = [
        [layers.RNN(each, return_sequences=True)(x), tf.nn.dynamic_rnn(each, x, dtype="float32")[0]]
        for each in (cell, plain)
    ]
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    for ours, theirs in session.run(pairs):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_subclassed_model_builds_predicts_and_sums_up():
    class Network(keras.Model):
        def __init__(self):
            super().__init__()
            self.parts = {"dense": layers.Dense(2, kernel_initializer="ones", activity_regularizer="l2")}
            self.offset = keras.backend.variable(1.0)

        def call(self, x):
            return self.parts["dense"](x) + self.offset

    model, lines = Network(), []
    model.build((None, 3))
    assert model.count_params() == 9 and model.losses == []
    assert model.predict(np.ones([5, 3]), batch_size=2).tolist() == [[4, 4]] * 5
    model.summary(print_fn=lines.append)
    assert lines[2].split() == ["dense", "(Dense)", "(None,", "2)", "8"]


def test_a_layer_that_is_first_called_in_a_loop_follows_the_fed_phase():
    layer = keras.Sequential([layers.Dense(50, kernel_initializer="ones"), layers.Dropout(0.5)])
    y = tf.map_fn(layer, tf.ones([2, 1, 1]))
    run = keras.backend.function([keras.backend.learning_phase()], y)
    assert set(run([True]).ravel()) == {0, 2} and set(run([False]).ravel()) == {1}


def test_shapes_and_losses_that_tensorflow_leaves_open_or_gets_wrong():
    assert layers.Reshape((-1, 2))(keras.Input([6])).shape.as_list() == [None, 3, 2]
    assert tf.Session().run(keras.losses.MeanSquaredError()([1.0, 2.0], [[1.0], [2.0]])) == 0


def test_refusals():
    a, b = keras.Input([2], name="a"), keras.Input([2], name="b")
    with pytest.raises(ValueError, match="'b:0', which is not among its inputs"):
        keras.Model(a, layers.add([a, b]))
    with pytest.raises(NotImplementedError, match="Lambda"):
        keras.Model(a, tf.map_fn(tf.sin, a))(b)
    with pytest.raises(ValueError, match="no activation named 'rleu'"):
        layers.Dense(1, "rleu")
    model = keras.Model(a, layers.Dense(1)(a))
    with pytest.raises(NotImplementedError, match=r"tf\.train"):
        model.compile("adam")
    before = model.get_weights()[0]
    with pytest.raises(ValueError, match="shapes"):
        model.set_weights([before + 1, np.ones(2)])
    assert (model.get_weights()[0] == before).all()
