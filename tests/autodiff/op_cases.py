"""One small use of every differentiable op type: a function, then the points at which to differentiate it.

A type that only rules build is reached through `backward`. The points keep clear of kinks and ties.
"""

import numpy as np

import tensorstream_py as tf
from tensorstream_py._src.ops.core.debugging import checked
from tensorstream_py._src.ops.nn.statistics import unless_empty

_random = np.random.default_rng(7)


def spread(*shape, low=-1.0, high=1.0):
    """Evenly spaced numbers in a random order, so that no two are close, and none is round."""
    count = np.prod(shape)
    return (low + (high - low) * (_random.permutation(count) + 0.37) / count).reshape(shape)


def backward(function):
    """The gradient of `function`, under a head that depends on its inputs."""
    return lambda *xs: [tf.convert_to_tensor(g) for g in tf.gradients(tf.sin(function(*xs)), xs, mode="reverse")]


A, B, ROW = spread(2, 3), spread(2, 3, low=-0.8, high=1.3), spread(3, low=-0.9)
POSITIVE, ABOVE_ONE = spread(2, 3, low=0.3, high=2), spread(2, 3, low=1.3, high=3)
WITH_ZEROS = np.array([[0.5, 0.0, -1.2, 0.7], [0.0, 0.9, 0.0, 1.1]])
IMAGES, FILTER = spread(1, 4, 4, 2), spread(2, 2, 2, 3)
SQUARES, TALL = (
    np.array([[[2.1, 0.3, -0.4], [0.5, -1.7, 0.2], [0.1, 0.6, 1.3]]]),
    np.array([[[1.9, 0.2], [-0.3, 0.9], [0.4, 0.1]]]),
)

ANYWHERE = "abs acos asin asinh atan atanh cos cosh erf exp expm1 log1p negative sigmoid sign sin sinh square tan tanh"
ACTIVATIONS = "relu relu6 leaky_relu elu selu softplus softsign softmax log_softmax"
BROADCASTING = "add subtract multiply maximum minimum squared_difference atan2"


def parts(z):
    return [tf.real(z), tf.imag(z)]


def conv2d(images, kernel):
    return tf.nn.conv2d(images, kernel, [1, 2, 1, 1], "SAME")


def max_pool(images):
    return tf.nn.max_pool(images, [1, 2, 2, 1], [1, 1, 2, 1], "SAME")


def avg_pool(images):
    return tf.nn.avg_pool(images, [1, 3, 2, 1], [1, 2, 1, 1], "SAME")


@tf.custom_gradient
def cube(x):
    return x**3, lambda head: 3 * head * x * x


CASES = {
    **{name: (getattr(tf, name), A) for name in ANYWHERE.split()},
    **{name: (getattr(tf, name), POSITIVE) for name in ["log", "log2", "log10", "reciprocal", "rsqrt", "sqrt"]},
    **{name: (getattr(tf.nn, name), A) for name in ACTIVATIONS.split()},
    **{name: (getattr(tf, name), A, ROW) for name in BROADCASTING.split()},
    **{name: (lambda x, name=name: getattr(tf, f"reduce_{name}")(x, 1), A) for name in ["sum", "mean", "max", "min"]},
    "acosh": (tf.acosh, ABOVE_ONE),
    "divide": (tf.divide, ROW, POSITIVE),
    "floormod": (tf.floormod, 3.3 * A, ABOVE_ONE),
    "pow": (tf.pow, POSITIVE, ROW),
    "backward of pow": (backward(tf.pow), POSITIVE, np.array([0.0, 1.0, -0.6])),
    "sigmoid_grad": (tf.sigmoid_grad, POSITIVE, A),
    "add_n": (lambda x, y: tf.add_n([x, y, x]), A, B),
    "cast": (lambda x: tf.cast(x, tf.float64), A.astype(np.float32)),
    "where": (lambda x, y: tf.where(x > 0, tf.sqrt(x), y), A, B),
    "where of rows": (lambda x, y: tf.where([True, False], x, y), A, B),
    "where_v2": (lambda x, y: tf.where_v2(x > 0, x, y), A, ROW),
    "backward of relu": (backward(tf.nn.relu), A),
    "matmul": (lambda x, y: tf.matmul(x, y, transpose_b=True), A, B),
    "batched matmul": (lambda x, y: tf.matmul(x, y, transpose_a=True), spread(2, 3, 2), spread(1, 3, 2)),
    "prod": (lambda x: tf.reduce_prod(x, 1), WITH_ZEROS),
    "cumsum": (lambda x: tf.cumsum(x, 1, exclusive=True), A),
    "cumprod": (lambda x: tf.cumprod(x, 1), WITH_ZEROS),
    "backward of cumprod": (backward(lambda x: tf.cumprod(x, 1, reverse=True)), WITH_ZEROS),
    "top_k": (lambda x: tf.top_k(x, 2).values, A),
    "concat": (lambda x, y: tf.concat([x, y], 1), A, B),
    "split": (lambda x: tf.split(x, [1, 2], 1), A),
    "stack": (lambda x, y: tf.stack([x, y], 1), A, B),
    "unstack": (lambda x: tf.unstack(x, axis=1)[1:], A),
    "reshape": (lambda x: tf.squeeze(tf.expand_dims(tf.reshape(x, [3, -1]), 0)), A),
    "transpose": (tf.transpose, A),
    "broadcast_to": (lambda x: tf.broadcast_to(x, [2, 3]), ROW),
    "backward of broadcast_to": (backward(lambda x: tf.broadcast_to(x, [2, 3])), ROW),
    "fill": (lambda x: tf.fill([2], x[0]), ROW),
    "gather": (lambda x: tf.gather(x, [2, 0, 2], axis=1), A),
    "backward of gather": (backward(lambda x: tf.gather(x, [2, 0, 2], axis=1)), A),
    "unsorted_segment_sum": (lambda x: tf.unsorted_segment_sum(x, [1, -1, 1], 2), ROW),
    "index": (lambda x: x[::-1, 1:], A),
    "backward of index": (backward(lambda x: x[::-1, 1:]), A),
    "slice": (lambda x: tf.slice(x, [0, 1], [1, -1]), A),
    "pad": (lambda x: tf.pad(x, [[1, 0], [0, 2]]), A),
    "tile": (lambda x: tf.tile(x, [2, 2]), A),
    "backward of tile": (backward(lambda x: tf.tile(x, [2, 2])), A),
    "reverse": (lambda x: tf.reverse(x, [1]), A),
    "mirror pad": (lambda x: tf.pad(x, [[1, 0], [2, 2]], "REFLECT"), A),
    "pad with a value": (lambda x, y: tf.pad(x, [[1, 0], [0, 2]], constant_values=y[0]), A, ROW),
    "einsum": (lambda x, y: tf.einsum("...i,...j,j->i...", x, x, y), A, ROW),
    "batched gather": (lambda x: tf.gather(x, [[2, 2], [0, 1]], batch_dims=1), A),
    "gather_nd": (lambda x: tf.gather_nd(x, [[1, 2], [0, 0], [1, 2]]), A),
    "scatter_nd": (lambda x: tf.scatter_nd([[1], [3], [1]], x, [4]), ROW),
    "tensor_scatter_nd_update": (lambda x, y: tf.tensor_scatter_nd_update(x, [[1, 2], [0, 0], [1, 2]], y), A, ROW),
    "dynamic_stitch": (lambda x, y: tf.dynamic_stitch([[0, 3], [3, 1]], [x, y]), A, B),
    "segment_max": (lambda x: tf.segment_max(x, [0, 0, 2]), ROW),
    "unsorted_segment_min": (lambda x: tf.unsorted_segment_min(x, [0, 0], 1), A),
    "identity_n": (lambda x, y: tf.identity_n([x, y]), A, B),
    "repeat": (lambda x: tf.repeat(x, [2, 0, 1], axis=1), A),
    "unless_empty": (lambda x: unless_empty(x, tf.placeholder_with_default([0], [None])), A),
    "checked": (lambda x: checked(x, x < 9, "needs small numbers"), A),
    **{name: (getattr(tf, name), POSITIVE) for name in ["erfc", "lgamma", "digamma"]},
    "erfinv": (tf.math.erfinv, 0.7 * A),
    "polygamma": (lambda x: tf.polygamma(2, x), ABOVE_ONE),
    "solve": (lambda a, b: tf.linalg.solve(a, b) * tf.linalg.solve(a, b, adjoint=True), SQUARES, TALL),
    "triangular_solve": (lambda a, b: tf.linalg.triangular_solve(a, b, lower=False), SQUARES, TALL),
    "inv": (lambda a: tf.linalg.inv(a, adjoint=True), SQUARES),
    "pinv": (tf.linalg.pinv, TALL),
    "det": (tf.linalg.det, SQUARES),
    "backward of det": (backward(tf.linalg.det), spread(1, 5, 5) / 2 + np.eye(5)),
    "slogdet": (lambda a: tf.linalg.slogdet(a)[1], SQUARES),
    "cholesky": (lambda a: tf.cholesky(tf.matmul(a, a, transpose_b=True)), SQUARES),
    "qr": (lambda a: [x * x for x in tf.qr(a)], TALL),
    "eigh": (lambda a: [x * x for x in tf.linalg.eigh(a)], SQUARES),
    "svd": (lambda a: [x * x for x in tf.svd(a)], TALL),
    "complex": (lambda x, y: parts(tf.exp(tf.complex(x, y)) * tf.complex(y, x[0])), A, B),
    "fft": (lambda x, y: parts(tf.ifft(tf.square(tf.fft2d(tf.complex(x, y))))), A, B),
    "rfft": (lambda x: tf.signal.irfft(tf.square(tf.signal.rfft(x, [4])), [3]), A),
    "roll": (lambda x: tf.roll(x, 1, 1), A),
    "identities": (lambda x: tf.ensure_shape(tf.placeholder_with_default(tf.identity(x), None), [2, 3]), A),
    "head": (lambda x, head: tf.gradients(tf.sin(x), x, head), A, B),
    "print": (lambda x: tf.Print(x, [], first_n=0), A),
    "check_numerics": (lambda x: tf.check_numerics(x, "finite"), A),
    "bias_add": (tf.nn.bias_add, A, ROW),
    "conv2d": (conv2d, IMAGES, FILTER),
    "depthwise_conv2d": (lambda x, w: tf.nn.depthwise_conv2d(x, w, [1, 2, 1, 1], "SAME"), IMAGES, FILTER),
    "grouped conv2d": (conv2d, spread(1, 3, 2, 4), spread(2, 2, 2, 6)),
    "backward of conv2d": (backward(conv2d), IMAGES, FILTER),
    "max_pool": (max_pool, IMAGES),
    "backward of max_pool": (backward(lambda x: backward(max_pool)(x)[0]), IMAGES),
    "avg_pool": (avg_pool, IMAGES),
    "backward of avg_pool": (backward(avg_pool), IMAGES),
    "sigmoid cross entropy": (lambda z, p: tf.nn.sigmoid_cross_entropy_with_logits(logits=z, labels=p), A, B),
    "dense cross entropy": (lambda z, p: tf.nn.softmax_cross_entropy_with_logits_v2(logits=z, labels=p), A, POSITIVE),
    "sparse cross entropy": (lambda z: tf.nn.sparse_softmax_cross_entropy_with_logits(logits=z, labels=[2, 0]), A),
    "custom_gradient": (cube, A),
    "cond": (lambda x, y: tf.cond(x[0, 0] < 2, lambda: tf.sin(x) * y, lambda: x), A, B),
    "scan": (lambda x, y: tf.scan(lambda state, row: tf.tanh(state * y + row), x), A, ROW),
}
