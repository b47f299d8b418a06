"""Calls from old scripts that go beyond the usual keywords and ops, with TensorFlow as the judge."""

import inspect

import pytest
from test_more_nn import CUBE, IMAGES, KERNEL, ROWS, described, observe, sample

LAYERS = [
    *["average_pooling1d", "average_pooling2d", "batch_normalization", "conv1d", "conv2d", "conv2d_transpose"],
    *["dense", "dropout", "flatten", "max_pooling1d", "max_pooling2d", "separable_conv2d"],
    *["AveragePooling2D", "BatchNormalization", "Conv1D", "Conv2D", "Conv2DTranspose", "Dense", "Dropout", "Layer"],
    *["MaxPooling1D", "SeparableConv2D"],
]


def positional(function):
    parameters = inspect.signature(function.__init__ if inspect.isclass(function) else function).parameters.values()
    return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD and each.name != "self"]


def test_order_of_arguments(tf, recorded):
    functions = {name: getattr(tf.layers, name) for name in LAYERS}
    functions |= {name: getattr(tf, name) for name in ("convert_to_tensor", "get_local_variable", "get_variable")}
    functions |= {name: getattr(tf.nn, name) for name in ("convolution", "depthwise_conv2d", "pool")}
    recorded({name: positional(function) for name, function in functions.items()})


def kernel(tf, *shape):
    return tf.get_variable(f"kernel{len(tf.global_variables())}", shape)


def channels_first(tf, function, x):
    """TensorFlow's CPU kernels take only NHWC, so that is what it is asked for."""
    if tf.__name__ != "tensorstream_py":
        return function(x, "NHWC", [1, 2, 2, 1])
    return tf.transpose(function(tf.transpose(x, [0, 3, 1, 2]), "NCHW", [1, 1, 2, 2]), [0, 2, 3, 1])


NETWORKS = {
    "depthwise": (lambda tf, x: tf.nn.depthwise_conv2d(x, kernel(tf, 3, 2, 2, 3), [1, 2, 2, 1], "SAME"), IMAGES),
    "depthwise_dilated": (
        lambda tf, x: tf.nn.depthwise_conv2d(x, kernel(tf, 2, 2, 2, 1), [1] * 4, "VALID", [2, 2]),
        IMAGES,
    ),
    "depthwise_nchw": (
        lambda tf, x: channels_first(
            tf, lambda x, form, strides: tf.nn.depthwise_conv2d(x, KERNEL, strides, "SAME", data_format=form), x
        ),
        IMAGES,
    ),
    "separable": (lambda tf, x: tf.nn.separable_conv2d(x, KERNEL, kernel(tf, 1, 1, 6, 2), [1] * 4, "SAME"), IMAGES),
    "separable_layer": (lambda tf, x: tf.layers.separable_conv2d(x, 3, 2, 2, "same", depth_multiplier=2), IMAGES),
    "convolution_of_sequences": (lambda tf, x: tf.nn.convolution(x, kernel(tf, 2, 2, 3), "SAME", [2]), CUBE),
    "convolution_dilated": (lambda tf, x: tf.nn.convolution(x, KERNEL, "SAME", dilation_rate=[2, 1]), IMAGES),
    "pool_of_sequences": (lambda tf, x: tf.nn.pool(x, [3], "AVG", "SAME", strides=[2]), CUBE),
    "pool_of_images": (lambda tf, x: tf.nn.pool(x, [2, 3], "MAX", "VALID"), IMAGES),
    "layers_by_position": (
        lambda tf, x: [
            tf.layers.dense(x, 2, None, False, *[None] * 7, False, "frozen"),
            tf.layers.dense(2 * x, 2, None, False, *[None] * 7, False, "frozen", True),
            tf.layers.Dense(2, None, False, *[None] * 7, True, "trained")(x),
            tf.layers.max_pooling2d(x, 2, 1, "valid", "channels_last", "pooled"),
        ],
        IMAGES,
    ),
    "linalg": (
        lambda tf, x: [
            tf.linalg.trace(tf.linalg.matmul(x, tf.linalg.transpose(x))),
            tf.linalg.diag_part(tf.linalg.band_part(tf.linalg.diag(x) + 1, 0, -1)),
            tf.linalg.norm(x, axis=1),
        ],
        ROWS,
    ),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_networks(tf, recorded, name):
    recorded(observe(tf, *NETWORKS[name]))


def moving_moments(tf):
    tf.train.ExponentialMovingAverage(0.5).apply(tf.nn.moments(tf.constant(ROWS), [0]))
    return tf.global_variables()


VALUES = {
    "grouped_convolution": lambda tf: tf.nn.conv2d(sample(0, 2, 3, 3, 6), sample(1, 2, 2, 3, 4), 1, "SAME"),
    "transposed_for_any_batch": lambda tf: tf.nn.conv2d_transpose(IMAGES, sample(0, 2, 2, 1, 2), [-1, 5, 4, 1], 1),
    "atrous_transposed": lambda tf: tf.nn.atrous_conv2d_transpose(
        IMAGES, sample(0, 2, 2, 1, 2), [2, 7, 6, 1], 2, "VALID"
    ),
    "half_precision_batch_norm": lambda tf: tf.layers.batch_normalization(tf.cast(IMAGES, tf.float16), training=True),
    "moving_moments": moving_moments,
    "synchronized_on_read": lambda tf: [
        tf.Variable(1.0, synchronization=tf.VariableSynchronization.ON_READ, aggregation=tf.VariableAggregation.SUM),
        tf.constant(len(tf.trainable_variables())),
    ],
    "scatter_method": lambda tf: tf.Variable(ROWS).scatter_sub(tf.IndexedSlices(tf.ones([1, 4]), tf.constant([1]))),
    "update_as_an_op": lambda tf: tf.Variable(1.0).assign_add(1.0, read_value=False),
    "dtype_hint": lambda tf: tf.convert_to_tensor(1, dtype_hint=tf.float32),
    "aggregation_method": lambda tf: tf.gradients(
        (x := tf.constant(3.0)) * x, x, aggregation_method=tf.AggregationMethod.EXPERIMENTAL_TREE
    ),
}


@pytest.mark.parametrize("name", VALUES)
def test_values(tf, recorded, name):
    fetches = VALUES[name](tf)
    with tf.Session() as session:
        session.run([tf.global_variables_initializer(), tf.tables_initializer()])
        recorded([session.run(fetches), described(tf.global_variables())])
