"""Further cases of tf.nn, variable scopes, layers, losses and recurrent cells, with TensorFlow as the judge.

TensorFlow 2 has no `contrib.layers`, so those answers were recorded with its successor, the package `tf_slim`.
"""

import importlib
import zlib

import numpy as np
import pytest


def sample(seed, *shape):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


ROWS, CUBE, IMAGES = sample(1, 3, 4), sample(2, 3, 4, 2), sample(3, 2, 5, 4, 2)
KERNEL, TABLE = sample(4, 3, 2, 2, 3), sample(5, 7, 4)
ONE_HOT, CLASSES = np.eye(4, dtype=np.float32)[[2, 0, 3]], np.int32([2, 0, 3])
LENGTHS = np.int32([2, 4, 0])


def initializer(shape, dtype=None, partition_info=None):
    """The same numbers in both libraries."""
    return sample(zlib.crc32(str(list(shape)).encode()), *shape).astype(dtype.as_numpy_dtype)


def described(variables):
    return [[variable.name, variable.shape.as_list(), variable.dtype.base_dtype.name] for variable in variables]


def observe(tf, build, *arrays):
    """Variables, static shapes, values and gradients of `build(tf, *inputs)`, for batches of unknown size."""
    inputs = [tf.placeholder(array.dtype, [None, *array.shape[1:]]) for array in arrays]
    with tf.variable_scope("net", initializer=initializer):
        outputs = tf.nest.flatten(build(tf, *inputs))
    floats = [y for y in outputs if y.dtype.is_floating]
    sources = [x for x in inputs if x.dtype.is_floating] + tf.trainable_variables()
    gradients = tf.gradients([tf.sin(y + 0.5) for y in floats], sources) if floats else []
    gradients = [tf.zeros_like(x) if g is None else tf.convert_to_tensor(g) for g, x in zip(gradients, sources)]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        values = session.run([outputs, gradients], dict(zip(inputs, arrays)))
    return [described(tf.global_variables()), [y.shape.as_list() for y in outputs], values]


@pytest.fixture
def contrib_layers(tf, pytestconfig):
    if pytestconfig.getoption("library") != "tensorflow":
        return tf.contrib.layers
    # tf_slim looks for these where older versions of TensorFlow kept them.
    importlib.import_module("tensorflow.python.framework.ops").Tensor = tf.Tensor
    importlib.import_module("tensorflow.python.ops.control_flow_ops").cond = tf.cond
    slim = importlib.import_module("tf_slim")
    importlib.import_module("tf_slim.layers.layers").normalization_layers = tf.layers
    return slim


# Ops


def sampled(tf, loss, inputs, labels, **options):
    candidates = np.int64([5, 2, 0, 6]), np.abs(sample(6, *labels.shape)) + 0.1, np.float32([0.2, 0.5, 0.9, 0.1])
    weights, biases = tf.get_variable("weights", [7, 4]), tf.get_variable("biases", [7])
    values = [tf.constant(array) for array in candidates]
    return loss(weights, biases, tf.constant(labels), inputs, 4, 7, labels.shape[1], values, **options)


def shards(tf):
    return [tf.get_variable(f"shard{index}", initializer=rows) for index, rows in enumerate(np.split(TABLE, [3, 5]))]


OPS = {
    "activations": (lambda tf, x: [f(3 * x) for f in (tf.nn.selu, tf.nn.softsign, tf.nn.swish, tf.nn.crelu)], ROWS),
    "slopes_at_zero": (lambda tf, x: [f(x) for f in (tf.nn.elu, tf.nn.selu, tf.nn.leaky_relu)], 0 * ROWS),
    "steep_leaky_relu": (lambda tf, x: tf.nn.leaky_relu(x, 2.5), ROWS),
    "relu_of_integers": (lambda tf, x: [tf.nn.relu(x), tf.nn.relu6(x), tf.nn.leaky_relu(x)], np.int32([-2, 3, 9])),
    "softmax_in_the_middle": (lambda tf, x: [tf.nn.softmax(x, -2), tf.nn.log_softmax(x, dim=1)], CUBE),
    "bias_add_on_sequences": (lambda tf, x: tf.nn.bias_add(x, tf.get_variable("b", [4]), "NCHW"), CUBE),
    "xw_plus_b": (lambda tf, x: [f(x, TABLE.T, TABLE[:, 0]) for f in (tf.nn.xw_plus_b, tf.nn.relu_layer)], ROWS),
    "cross_entropy_of_sequences": (
        lambda tf, x, y: [
            tf.nn.softmax_cross_entropy_with_logits_v2(tf.nn.softmax(y), x),
            tf.nn.softmax_cross_entropy_with_logits(labels=tf.nn.softmax(y, 1), logits=x, dim=1),
        ],
        CUBE,
        sample(7, 3, 4, 2),
    ),
    "cross_entropy_of_integer_labels": (
        lambda tf, x, y: tf.nn.softmax_cross_entropy_with_logits(labels=y, logits=x),
        ROWS,
        ONE_HOT.astype(np.int32),
    ),
    "sparse_cross_entropy_of_sequences": (
        lambda tf, x, y: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=x),
        CUBE,
        ONE_HOT.astype(np.int64),
    ),
    "weighted_cross_entropy": (lambda tf, x, y: tf.nn.weighted_cross_entropy_with_logits(y, 9 * x, 3.0), ROWS, ONE_HOT),
    "conv2d_explicit_padding": (
        lambda tf, x: tf.nn.conv2d(x, tf.get_variable("w", KERNEL.shape), [2, 1], [[0, 0], [2, 1], [0, 3], [0, 0]]),
        IMAGES,
    ),
    "conv2d_one_stride": (lambda tf, x: tf.nn.conv2d(x, filters=KERNEL, strides=2, padding="SAME"), IMAGES),
    "conv2d_stride_past_the_filter": (lambda tf, x: tf.nn.conv2d(x, KERNEL[:1, :1], [1, 3, 3, 1], "SAME"), IMAGES),
    "conv2d_filter_past_the_image": (lambda tf, x: tf.nn.conv2d(x[:, :1, :1], KERNEL, [1] * 4, "SAME"), IMAGES),
    "atrous_conv2d": (lambda tf, x: tf.nn.atrous_conv2d(x, tf.get_variable("w", KERNEL.shape), 2, "SAME"), IMAGES),
    "conv2d_transpose_valid": (
        lambda tf, x: tf.nn.conv2d_transpose(x, tf.get_variable("w", [3, 2, 1, 2]), [tf.shape(x)[0], 12, 8, 1], 2, "VALID"),
        IMAGES,
    ),
    "conv2d_backprop_filter": (
        lambda tf, x: tf.nn.conv2d_backprop_filter(x, [3, 2, 2, 2], x[:, ::2, ::2], [1, 2, 2, 1], "SAME"),
        IMAGES,
    ),
    "conv1d_channels_first": (
        lambda tf, x: tf.nn.conv1d(x, tf.get_variable("w", [2, 4, 3]), 1, "SAME", data_format="NCW"),
        CUBE,
    ),
    "pooling_by_one_number": (lambda tf, x: [tf.nn.max_pool(x, 3, 2, "SAME"), tf.nn.avg_pool(x, 2, 3, "VALID")], IMAGES),
    "pooling_sequences": (lambda tf, x: [tf.nn.max_pool1d(x, 2, 1, "VALID"), tf.nn.avg_pool1d(x, 3, 2, "SAME")], CUBE),
    "local_response_normalization": (lambda tf, x: tf.nn.lrn(tf.concat([x, 2 * x], 3), 1, 2.0, 0.5, 0.75), IMAGES),
    "moments": (lambda tf, x: [tf.nn.moments(x, [0, -1]), tf.nn.moments(x, [1], keepdims=True)], CUBE),
    "fused_batch_norm_inference": (
        lambda tf, x: tf.nn.fused_batch_norm(x, [1.5, 0.5], [0.1, 0.2], [0.3, 0.4], [2.0, 3.0], is_training=False)[0],
        IMAGES,
    ),
    "fused_batch_norm_running_average": (
        lambda tf, x: [
            tf.stop_gradient(tf.reshape(y, [2]))
            for y in tf.nn.fused_batch_norm(x, [1.0] * 2, [0.0] * 2, [0.3, 0.4], [2.0, 3.0], exponential_avg_factor=0.25)[1:]
        ],
        IMAGES,
    ),
    "lookup_in_shards": (
        lambda tf, ids: [tf.nn.embedding_lookup(table, ids, how) for table in [shards(tf)] for how in ("mod", "div")],
        np.int64([[6, 0], [3, 2], [4, 5], [3, 1]]),
    ),
    "lookup_with_max_norm": (
        lambda tf, ids: tf.nn.embedding_lookup(tf.get_variable("table", [5, 2, 3]), ids, max_norm=1.3),
        np.int32([[4, 0], [1, 1]]),
    ),
    "in_top_k_with_ties_and_nan": (
        lambda tf, x, y: [tf.nn.in_top_k(x, y, k) for k in (1, 2)],
        np.float32([[1, 1, 0], [2, 1, 1], [np.nan, 0, 1], [0, 1, 2], [0, 1, 2]]),
        np.int64([1, 2, 2, 0, 3]),
    ),
    "zero_fraction": (lambda tf, x: tf.nn.zero_fraction(tf.nn.relu(x)), ROWS),
    "nce_loss": (lambda tf, x: sampled(tf, tf.nn.nce_loss, x, np.int64([[2], [1], [2]])), ROWS),
    "nce_loss_of_two_labels_without_hits": (
        lambda tf, x: sampled(tf, tf.nn.nce_loss, x, np.int32([[2, 3], [1, 4], [6, 5]]), remove_accidental_hits=True),
        ROWS,
    ),
    "sampled_softmax_loss": (lambda tf, x: sampled(tf, tf.nn.sampled_softmax_loss, x, np.int64([[2], [1], [0]])), ROWS),
}


@pytest.mark.parametrize("name", OPS)
def test_op(tf, recorded, name):
    recorded(observe(tf, *OPS[name]))


def test_op_names(tf, recorded):
    x, images = tf.constant(ROWS), tf.constant(IMAGES)
    made = [f(x) for f in (tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, tf.nn.elu, tf.nn.softplus, tf.nn.softmax)]
    made += [tf.nn.log_softmax(x), tf.nn.l2_loss(x), tf.nn.bias_add(x, x[0]), tf.nn.xw_plus_b(x, TABLE.T, TABLE[:, 0])]
    made += [tf.nn.conv2d(images, KERNEL, 1, "SAME"), tf.nn.max_pool(images, 2, 2, "SAME", name="pool")]
    made += [tf.nn.avg_pool(images, 2, 2, "SAME"), tf.nn.sigmoid_cross_entropy_with_logits(labels=x, logits=x)]
    made += [tf.nn.sparse_softmax_cross_entropy_with_logits(labels=CLASSES, logits=x, name=n) for n in (None, "loss")]
    made += [tf.nn.softmax(x, name="probabilities")]
    made += [tf.layers.dense(x, 2), tf.layers.dense(x, 2, tf.nn.relu), tf.layers.dense(x, 2, tf.tanh, name="out")]
    made += [tf.layers.dense(x, 2, name="out", reuse=True), tf.layers.conv2d(images, 2, 1), tf.layers.flatten(images)]
    made += [tf.layers.max_pooling2d(images, 2, 2), tf.losses.mean_squared_error(x, x)]
    recorded([tensor.name for tensor in made])


@pytest.mark.parametrize("unique", [True, False])
def test_log_uniform_sampler(tf, recorded, unique):
    """How often each class turns up, and how often the sampler expects it."""
    candidates = tf.nn.log_uniform_candidate_sampler(np.arange(20).reshape(-1, 1), 1, 5, unique, 20, seed=3)
    with tf.Session() as session:
        runs = [session.run(candidates) for _ in range(500)]
    for classes, true_counts, counts in runs:
        assert classes.dtype == np.int64 and (not unique or len(set(classes)) == 5)
        np.testing.assert_allclose(counts, true_counts[classes, 0], rtol=1e-6)
    seen = np.bincount(np.concatenate([run[0] for run in runs]), minlength=20) / len(runs)
    recorded([seen, np.mean([run[1][:, 0] for run in runs], 0)], 0.07)


def test_dropout_shares_its_noise_along_axes_of_size_one(tf):
    x = tf.placeholder(tf.float32, [None, 6, 50])
    y = tf.nn.dropout(x, rate=0.5, noise_shape=[tf.shape(x)[0], 1, 50], seed=1)
    assert y.shape.as_list() == [None, 6, 50]
    dropped = tf.Session().run(y, {x: np.ones((3, 6, 50))})
    assert set(dropped.ravel()) == {0, 2} and (dropped == dropped[:, :1]).all() and (dropped[0] != dropped[1]).any()


REFUSED = {
    "sigmoid_labels_of_another_shape": lambda tf: tf.nn.sigmoid_cross_entropy_with_logits(labels=ROWS[0], logits=ROWS),
    "one_hot_sparse_labels": lambda tf: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[CLASSES], logits=ROWS),
    "too_few_classes": lambda tf: tf.nn.softmax_cross_entropy_with_logits_v2(ONE_HOT[:, :3], ROWS),
    "bias_of_another_length": lambda tf: tf.nn.bias_add(ROWS, ROWS[:, 0]),
    "filter_of_other_channels": lambda tf: tf.nn.conv2d(IMAGES, sample(1, 2, 2, 3, 1), 1, "SAME"),
    "filter_past_a_valid_image": lambda tf: tf.nn.conv2d(IMAGES[:, :1], KERNEL, 1, "VALID"),
    "lowercase_padding": lambda tf: tf.nn.conv2d(IMAGES, KERNEL, 1, "same"),
    "keeping_nothing": lambda tf: tf.nn.dropout(ROWS, 0.0),
    "rate_and_keep_prob": lambda tf: tf.nn.dropout(ROWS, 0.5, rate=0.5),
    "dense_of_unknown_width": lambda tf: tf.layers.dense(tf.placeholder(tf.float32, [2, None]), 3),
    "layer_name_twice": lambda tf: [tf.layers.dense(tf.constant(ROWS), 3, name="a") for _ in range(2)],
    "variable_without_a_shape": lambda tf: tf.get_variable("w"),
    "shape_beside_a_value": lambda tf: tf.get_variable("w", [3, 4], initializer=ROWS),
    "too_many_constants": lambda tf: tf.get_variable("w", [2], initializer=tf.constant_initializer([1, 2, 3])),
    "weights_of_another_rank": lambda tf: tf.losses.mean_squared_error(ROWS, ROWS, ROWS[0]),
    "targets_of_another_shape": lambda tf: tf.losses.mean_squared_error(ROWS[:, 0], ROWS[:, :1]),
    "rnn_without_a_dtype": lambda tf: tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), tf.constant(CUBE)),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(tf, name):
    with pytest.raises(ValueError):
        REFUSED[name](tf)


# Variable scopes and initializers


def test_default_names_and_reopened_scopes(tf, recorded):
    def block():
        with tf.variable_scope(None, "block") as scope:
            return [scope.name, scope.original_name_scope, tf.get_variable("w", []).name, tf.constant(1).name]

    with tf.variable_scope("net", reuse=tf.AUTO_REUSE) as net:
        names = [block(), block()]
    with tf.variable_scope("other"), tf.variable_scope(net):
        names += [block()]
    with tf.variable_scope(net, auxiliary_name_scope=False):
        names += [block(), block(), block()]
    with tf.variable_scope(tf.get_variable_scope()):
        names += [block()]
    recorded([names, described(net.trainable_variables())])


def test_custom_getters_nest(tf, recorded):
    calls = []

    def scaling(factor):
        def getter(true_getter, name, *args, **kwargs):
            calls.append([factor, name, kwargs["trainable"] is not False])
            return true_getter(name, *args, **kwargs) * factor + 1

        return getter

    with tf.variable_scope("a", custom_getter=scaling(2)), tf.variable_scope("b", custom_getter=scaling(3)):
        values = [tf.get_variable("w", [2], initializer=initializer), tf.layers.dense(tf.constant(ROWS), 1, kernel_initializer=initializer)]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        recorded([calls, session.run(values)])


def test_templates_share_with_themselves_only(tf, recorded):
    def scale(x, size):
        return tf.layers.dense(x, size) * tf.get_variable("gain", [])

    x = tf.constant(ROWS)
    first, second = (tf.make_template("scale", scale, size=size) for size in (2, 3))
    with tf.variable_scope("early"):
        now = tf.make_template("scale", scale, create_scope_now_=True, size=1)
    with tf.variable_scope("late"):
        outputs = [first(x), second(x), now(x)]
    outputs += [first(x), now(x)]
    recorded([described(tf.global_variables()), described(second.trainable_variables), [y.name for y in outputs]])


def test_regularizers_count_once(tf, recorded):
    for reuse in (False, True):
        with tf.variable_scope("net", reuse=reuse, initializer=initializer, regularizer=tf.nn.l2_loss):
            tf.get_variable("exempt", [2], regularizer=tf.no_regularizer)
            tf.layers.dense(tf.constant(ROWS), 2, kernel_regularizer=tf.reduce_sum, use_bias=False)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        losses = [tf.convert_to_tensor(loss) for loss in tf.losses.get_regularization_losses()]
        recorded(session.run(losses))


def test_kinds_of_initial_value(tf, recorded):
    source = tf.get_variable("source", initializer=np.float64([1, 2]))
    tf.get_variable("copy", initializer=source.initialized_value() * 2)
    tf.get_variable("count", 3, tf.int64, trainable=False)
    tf.get_variable("called", initializer=lambda: tf.ones([2]))
    tf.get_variable("short", [2, 2], initializer=tf.constant_initializer([1, 2]))
    tf.get_variable("eye", [2, 3], initializer=tf.initializers.identity(2.0))
    tf.get_local_variable("local", [1], initializer=tf.initializers.ones)
    with tf.Session() as session:
        session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        variables = tf.global_variables() + tf.local_variables()
        recorded([described(variables), described(tf.trainable_variables()), session.run(variables)])


def test_spread_of_initializers(tf, contrib_layers):
    expected = [
        (tf.initializers.he_normal(1), 2 / 180),
        (tf.initializers.he_uniform(1), 2 / 180),
        (tf.initializers.lecun_normal(1), 1 / 180),
        (tf.variance_scaling_initializer(3.0, "fan_out", "untruncated_normal", 1), 3 / 360),
        (tf.uniform_unit_scaling_initializer(2.0, 1), 4 / 180),
        (tf.orthogonal_initializer(2.0, 1), 4 / 180),
        (contrib_layers.xavier_initializer(uniform=False, seed=1), 1 / 270),
        (contrib_layers.variance_scaling_initializer(seed=1), 2 / 180),
    ]
    values = tf.Session().run([make([3, 3, 20, 40]) for make, _ in expected])
    np.testing.assert_allclose([value.var() for value in values], [variance for _, variance in expected], rtol=0.05)


@pytest.mark.parametrize("shape", [(5, 3), (3, 5)])
def test_orthogonal_initializer(tf, shape):
    matrix = tf.Session().run(tf.orthogonal_initializer()(shape, tf.float64))
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 1)


# Layers and losses


def regularized_activity(tf, x):
    y = tf.layers.dense(x, 2, tf.tanh, activity_regularizer=tf.nn.l2_loss)
    return y, tf.losses.get_regularization_loss()


def own_layer(tf, x):
    class ScaleBy2D(tf.layers.Layer):
        def build(self, input_shape):
            self.gain = self.add_weight("gain", [input_shape[-1]])

        def call(self, inputs):
            return inputs * self.gain + tf.get_variable("shift", [])

    first, second = ScaleBy2D(), ScaleBy2D()
    return first(second(first(x)))


LAYERS = {
    "dense_in_float64": (lambda tf, x: tf.layers.dense(x, 2, "softplus", bias_initializer="ones"), ROWS.astype(float)),
    "dense_of_images": (lambda tf, x: tf.layers.dense(x, 1), IMAGES),
    "frozen_dense": (lambda tf, x: tf.layers.dense(x, 2, trainable=False), ROWS),
    "named_objects": (lambda tf, x: [tf.layers.Dense(2, name="twin").apply(x) for _ in range(2)], ROWS),
    "activity_regularizer": (regularized_activity, ROWS),
    "own_layer": (own_layer, ROWS),
    "dilated_conv2d": (lambda tf, x: tf.layers.conv2d(x, 1, 2, padding="SAME", dilation_rate=(2, 3)), IMAGES),
    "conv2d_channels_first": (lambda tf, x: tf.layers.conv2d(x, 2, (2, 1), data_format="channels_first"), IMAGES),
    "conv1d": (lambda tf, x: [tf.layers.conv1d(x, 3, 2, 2, "same"), tf.layers.conv1d(x, 1, 3, padding="causal")], CUBE),
    "transpose_same": (lambda tf, x: tf.layers.conv2d_transpose(x[:, :2], 1, 3, (2, 1), "same", "channels_last", tf.tanh), IMAGES),
    "transpose_past_its_kernel": (lambda tf, x: tf.layers.conv2d_transpose(x[:, :2, :2], 1, 2, 3), IMAGES),
    "pooling1d": (lambda tf, x: [tf.layers.max_pooling1d(x, 2, 2), tf.layers.average_pooling1d(x, 3, 1, "same")], CUBE),
    "flatten": (lambda tf, x: [tf.layers.flatten(x, data_format="channels_first"), tf.layers.flatten(x[:, 0, 0, 0])], IMAGES),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layer(tf, recorded, name):
    recorded(observe(tf, *LAYERS[name]))


def normalizing(tf, layer, batch):
    """The outputs and the variables as a layer trains for two steps, and then infers."""
    x, training = tf.placeholder(tf.float32, [None, *batch.shape[1:]]), tf.placeholder_with_default(False, [])
    y = layer(x, training)
    updates, variables = tf.get_collection(tf.GraphKeys.UPDATE_OPS), sorted(tf.global_variables(), key=lambda v: v.name)
    results = [described(variables), sorted(v.name for v in tf.trainable_variables()), y.shape.as_list(), len(updates)]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for feed in ({x: batch, training: True}, {x: 2 * batch + 1, training: True}, {x: batch}):
            results += [session.run([y, tf.gradients(tf.sin(y), x), updates], feed)[:2], session.run(variables)]
    return results


BATCH_NORMS = {
    "sequences": (CUBE, {}),
    "first_axis_of_sequences": (CUBE, {"axis": 1, "center": False}),
    "two_axes": (CUBE, {"axis": [1, 2], "scale": False}),
    "unfused_images": (IMAGES, {"fused": False, "epsilon": 0.1, "gamma_initializer": initializer}),
    "frozen": (ROWS, {"trainable": False}),
}


@pytest.mark.parametrize("name", BATCH_NORMS)
def test_batch_normalization(tf, recorded, name):
    batch, options = BATCH_NORMS[name]
    layer = lambda x, training: tf.layers.batch_normalization(x, momentum=0.6, training=training, **options)
    recorded(normalizing(tf, layer, batch), 1e-4)


CONTRIB_BATCH_NORMS = {
    "rows": (ROWS, {}),
    "sequences": (CUBE, {"scale": True, "scope": "norm"}),
    "images": (IMAGES, {"scale": True, "param_initializers": {"gamma": initializer}}),
    "updated_in_place": (IMAGES, {"updates_collections": None}),
}


@pytest.mark.parametrize("name", CONTRIB_BATCH_NORMS)
def test_contrib_batch_norm(tf, recorded, contrib_layers, name):
    batch, options = CONTRIB_BATCH_NORMS[name]
    layer = lambda x, training: contrib_layers.batch_norm(x, 0.6, is_training=training, activation_fn=tf.tanh, **options)
    recorded(normalizing(tf, layer, batch), 1e-4)


def test_contrib_network(tf, recorded, contrib_layers):
    layers, options = contrib_layers, {"weights_initializer": initializer}

    def network(tf, x):
        x = layers.conv2d(x, 3, 2, normalizer_fn=layers.layer_norm, **options)
        x = layers.conv2d_transpose(layers.max_pool2d(x, 2), 2, 2, 2, activation_fn=tf.tanh, **options)
        x = layers.flatten(layers.avg_pool2d(layers.dropout(x, is_training=False), 2))
        x = layers.fully_connected(x, 3, weights_regularizer=layers.l2_regularizer(0.1), **options)
        x = layers.fully_connected(x, 3, None, biases_initializer=None, weights_regularizer=layers.l1_l2_regularizer(), **options)
        x = layers.fully_connected(x, 3, scope="fully_connected_1", biases_initializer=None, reuse=True)
        return x, tf.losses.get_regularization_loss()

    recorded([observe(tf, network, IMAGES), described(tf.model_variables())], 1e-4)


WEIGHTS = np.float32([[2], [0], [0.5]])
LOSSES = {
    "reductions": lambda losses, x: [losses.mean_squared_error(ONE_HOT, x, WEIGHTS, reduction=r) for r in sorted(set(losses.Reduction.all()))],
    "no_weight_at_all": lambda losses, x: [losses.absolute_difference(ONE_HOT, x, weights) for weights in (0.0, 0 * WEIGHTS)],
    "huber": lambda losses, x: losses.huber_loss(ONE_HOT, x, 3.0, delta=0.7),
    "hinge": lambda losses, x: losses.hinge_loss(ONE_HOT, 2 * x),
    "log": lambda losses, x: losses.log_loss(ONE_HOT, x * x, WEIGHTS),
    "cosine": lambda losses, x: losses.cosine_distance(ONE_HOT, x, 1, WEIGHTS),
    "weighted_softmax": lambda losses, x: losses.softmax_cross_entropy(ONE_HOT.astype(int), x, WEIGHTS[:, 0]),
    "smoothed_sigmoid": lambda losses, x: losses.sigmoid_cross_entropy(ONE_HOT, x, WEIGHTS, 0.2),
    "sparse_columns": lambda losses, x: losses.sparse_softmax_cross_entropy(CLASSES[:, None], x, WEIGHTS),
    "total": lambda losses, x: [losses.hinge_loss(ONE_HOT, x, loss_collection=c) for c in (None, "losses")] + [losses.get_total_loss()],
}


@pytest.mark.parametrize("name", LOSSES)
def test_loss(tf, recorded, name):
    recorded(observe(tf, lambda tf, x: LOSSES[name](tf.losses, x), ROWS)[2])


def test_squared_error_of_float64_is_float32(tf, recorded):
    recorded(observe(tf, lambda tf, x: tf.losses.mean_squared_error(ONE_HOT, x), ROWS.astype(float)), 1e-6)


# Recurrent cells

CELLS = {
    "basic": lambda tf, cells: cells.BasicRNNCell(3),
    "gru": lambda tf, cells: cells.GRUCell(3, tf.nn.softsign),
    "basic_lstm": lambda tf, cells: cells.BasicLSTMCell(3, forget_bias=0.5),
    "flat_lstm": lambda tf, cells: cells.BasicLSTMCell(2, state_is_tuple=False, name="memory"),
    "full_lstm": lambda tf, cells: cells.LSTMCell(3, use_peepholes=True, cell_clip=0.3, num_proj=2, proj_clip=0.1),
    "stack": lambda tf, cells: cells.MultiRNNCell([cells.LSTMCell(3), cells.ResidualWrapper(cells.GRUCell(3))]),
    "flat_stack": lambda tf, cells: cells.MultiRNNCell([cells.GRUCell(3), cells.BasicRNNCell(2)], state_is_tuple=False),
    "one_cell_twice": lambda tf, cells: cells.MultiRNNCell([cells.DropoutWrapper(cells.BasicRNNCell(2), 1.0)] * 2),
}


@pytest.mark.parametrize("name", CELLS)
def test_static_rnn(tf, recorded, name):
    def build(tf, x):
        return tf.nn.static_rnn(CELLS[name](tf, tf.nn.rnn_cell), tf.unstack(x, axis=1), dtype=tf.float32)

    recorded(observe(tf, build, CUBE))


@pytest.mark.parametrize("name", CELLS)
def test_dynamic_rnn_with_lengths(tf, recorded, name):
    def build(tf, x, lengths):
        return tf.nn.dynamic_rnn(CELLS[name](tf, tf.nn.rnn_cell), x, lengths, dtype=tf.float32)

    recorded(observe(tf, build, CUBE, LENGTHS))


def both_ways(tf):
    return tf.nn.rnn_cell.BasicLSTMCell(2), tf.nn.rnn_cell.GRUCell(3)


def from_a_learned_state(tf, x):
    state = tf.nn.rnn_cell.LSTMStateTuple(tf.get_variable("c", [4, 3]), tf.get_variable("h", [4, 3]))
    outputs, final = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(3), x, initial_state=state, time_major=True, scope="enc")
    return outputs, final.h


def by_hand(tf, x):
    cell = tf.nn.rnn_cell.GRUCell(2)
    state = cell.zero_state(tf.shape(x)[0], tf.float32)
    for time in range(2):
        _, state = cell(x[:, time], state)
    assert cell.trainable_variables == tf.trainable_variables()
    return state, tf.nn.dynamic_rnn(cell, x, initial_state=state)


def own_cell(tf, x, lengths):
    class Decay(tf.nn.rnn_cell.RNNCell):
        state_size = output_size = 2

        def __call__(self, inputs, state, scope=None):
            with tf.variable_scope("decay"):
                state = state * tf.get_variable("rate", [2]) + inputs
            return tf.tanh(state), state

    unrolled = tf.nn.static_rnn(Decay(), tf.unstack(x, axis=1), dtype=tf.float32, sequence_length=lengths, scope="a")
    return unrolled, tf.nn.dynamic_rnn(Decay(), x, lengths, dtype=tf.float32)


RECURRENCES = {
    "static_bidirectional": (
        lambda tf, x: tf.nn.static_bidirectional_rnn(*both_ways(tf), tf.unstack(x, axis=1), dtype=tf.float32),
        CUBE,
    ),
    "static_bidirectional_with_lengths": (
        lambda tf, x, n: tf.nn.static_bidirectional_rnn(*both_ways(tf), tf.unstack(x, axis=1), None, None, tf.float32, n),
        CUBE,
        LENGTHS,
    ),
    "dynamic_bidirectional": (lambda tf, x: tf.nn.bidirectional_dynamic_rnn(*both_ways(tf), x, dtype=tf.float32), CUBE),
    "dynamic_bidirectional_with_lengths": (
        lambda tf, x, n: tf.nn.bidirectional_dynamic_rnn(*both_ways(tf), x, n, dtype=tf.float64),
        CUBE.astype(float),
        LENGTHS.astype(np.int64),
    ),
    "time_major_from_a_learned_state": (from_a_learned_state, CUBE),
    "by_hand": (by_hand, CUBE),
    "own_cell": (own_cell, CUBE, LENGTHS),
}


@pytest.mark.parametrize("name", RECURRENCES)
def test_recurrence(tf, recorded, name):
    recorded(observe(tf, *RECURRENCES[name]))


@pytest.mark.parametrize("variational", [False, True])
def test_dropout_wrapper(tf, variational):
    cells = tf.nn.rnn_cell
    cell = cells.DropoutWrapper(cells.LSTMCell(40), 1.0, 0.5, 0.5, variational, dtype=tf.float32)
    fetches = tf.nn.dynamic_rnn(cell, tf.constant(CUBE), dtype=tf.float32)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        outputs, state = session.run(fetches)
    kept = outputs != 0
    assert 0 < kept.mean() < 1 and (kept == kept[:1, :1]).all() == variational
    assert state.c.all() and not state.h.all()
