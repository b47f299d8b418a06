"""Physics-informed training steps as people write them, to show that speed does not hang on one form of script.

Each variant is an ordinary TF1 loss. `tf` is TensorFlow's compat.v1 or tensorstream_py.
"""

import functools
import itertools

import numpy as np

VISCOSITY = 0.01 / np.pi
VARIANTS = {}


class Script:
    """Makes one variant's variables and inputs, with the same numbers for every library."""

    def __init__(self, tf, dtype=np.float32):
        self.tf, self.dtype = tf, dtype
        self.rng = np.random.default_rng(0)
        self.feed = {}

    def variable(self, array):
        return self.tf.Variable(np.asarray(array, self.dtype))

    def uniform(self, *shape):
        return self.rng.uniform(-1, 1, shape).astype(self.dtype)

    def points(self, count, width=1):
        placeholder = self.tf.placeholder(self.dtype, [None, width])
        self.feed[placeholder] = self.uniform(count, width)
        return placeholder

    def weights(self, inputs, outputs):
        return self.variable(self.rng.normal(0, np.sqrt(2 / (inputs + outputs)), (inputs, outputs)))

    def dense(self, inputs, outputs):
        w, b = self.weights(inputs, outputs), self.variable(np.zeros((1, outputs)))
        return lambda h: self.tf.matmul(h, w) + b

    def normalized_dense(self, inputs, outputs):
        v, gain, b = self.weights(inputs, outputs), self.variable(np.ones(outputs)), self.variable(np.zeros(outputs))
        w = gain * v / self.tf.norm(v, axis=0, keepdims=True)
        return lambda h: self.tf.matmul(h, w) + b

    def network(self, sizes, activation=None, layer=None):
        layers = [(layer or self.dense)(*pair) for pair in itertools.pairwise(sizes)]

        def apply(h):
            for hidden in layers[:-1]:
                h = (activation or self.tf.tanh)(hidden(h))
            return layers[-1](h)

        return apply

    def d(self, y, *xs):
        for x in xs:
            (y,) = self.tf.gradients(y, x)
        return y

    def mean_square(self, x):
        return self.tf.reduce_mean(self.tf.square(x))

    def burgers_residual(self, network, x, t, viscosity=VISCOSITY):
        u = network(self.tf.concat([x, t], 1))
        u_x = self.d(u, x)
        return self.d(u, t) + u * u_x - viscosity * self.d(u_x, x)

    def burgers(self, network, count=10_000):
        return self.mean_square(self.burgers_residual(network, self.points(count), self.points(count)))


def variant(loss):
    VARIANTS[loss.__name__] = loss
    return loss


def sizes(width, depth, inputs=2, outputs=1):
    return [inputs, *[width] * depth, outputs]


@variant
def width_37(s):
    return s.burgers(s.network(sizes(37, 5)))


@variant
def width_100(s):
    return s.burgers(s.network(sizes(100, 4)))


@variant
def width_256(s):
    return s.burgers(s.network(sizes(256, 4)), 4_000)


@variant
def sigmoid(s):
    return s.burgers(s.network(sizes(32, 4), s.tf.sigmoid))


@variant
def swish(s):
    return s.burgers(s.network(sizes(32, 4), lambda z: z * s.tf.sigmoid(z)))


@variant
def softplus(s):
    return s.burgers(s.network(sizes(32, 4), s.tf.nn.softplus))


@variant
def elu(s):
    return s.burgers(s.network(sizes(32, 4), s.tf.nn.elu))


@variant
def gelu(s):
    return s.burgers(s.network(sizes(32, 4), lambda z: 0.5 * z * (1 + s.tf.erf(z * 0.5**0.5))))


@variant
def trained_slope(s):
    slope = s.variable(0.1)
    return s.burgers(s.network(sizes(20, 6), lambda z: s.tf.tanh(10 * slope * z)))


@variant
def skip_connections(s):
    first, last, blocks = s.dense(2, 32), s.dense(32, 1), [s.network([32, 32, 32]) for _ in range(3)]

    def network(h):
        h = s.tf.tanh(first(h))
        for block in blocks:
            h = h + s.tf.tanh(block(h))
        return last(h)

    return s.burgers(network)


@variant
def gates(s):
    *entries, last = *(s.dense(2, 40) for _ in range(3)), s.dense(40, 1)
    layers = [s.dense(40, 40) for _ in range(3)]

    def network(points):
        u, v, h = (s.tf.tanh(entry(points)) for entry in entries)
        for layer in layers:
            gate = s.tf.tanh(layer(h))
            h = gate * u + (1 - gate) * v
        return last(h)

    return s.burgers(network)


@variant
def fourier_features(s):
    frequencies, rest = s.uniform(2, 32), s.network(sizes(50, 3, inputs=64))

    def network(points):
        angles = s.tf.matmul(points, frequencies)
        return rest(s.tf.concat([s.tf.sin(angles), s.tf.cos(angles)], 1))

    return s.burgers(network)


@variant
def normalized_weights(s):
    return s.burgers(s.network(sizes(32, 4), layer=s.normalized_dense))


@variant
def layer_norm(s):
    def activation(z):
        centered = z - s.tf.reduce_mean(z, 1, keepdims=True)
        return s.tf.tanh(centered * s.tf.rsqrt(s.tf.reduce_mean(s.tf.square(centered), 1, keepdims=True) + 1e-2))

    return s.burgers(s.network(sizes(32, 4), activation))


@variant
def one_input(s):
    points = s.points(8_000, 3)
    slopes = s.d(s.network(sizes(32, 4, inputs=3))(points), points)
    laplacian = s.tf.add_n([s.d(slopes[:, axis], points)[:, axis] for axis in range(3)])
    return s.mean_square(laplacian - s.tf.reduce_sum(s.tf.sin(points), 1))


@variant
def several_outputs(s):
    x, y = s.points(5_000), s.points(5_000)
    u, v, p = s.tf.split(s.network(sizes(50, 4, outputs=3))(s.tf.concat([x, y], 1)), 3, axis=1)

    def momentum(w, along):
        return u * s.d(w, x) + v * s.d(w, y) + s.d(p, along) - 0.025 * (s.d(w, x, x) + s.d(w, y, y))

    return sum(map(s.mean_square, [momentum(u, x), momentum(v, y), s.d(u, x) + s.d(v, y)]))


@variant
def boundary_terms(s):
    network, x, t = s.network(sizes(20, 8)), s.points(77), s.points(77)
    initial = network(s.points(100, 2)) - s.points(100)
    flux = s.d(network(s.tf.concat([x, t], 1)), x)
    return s.mean_square(initial) + s.burgers(network) + s.mean_square(flux)


@variant
def boundary_rows(s):
    """The boundary points are the first rows of the one batch."""
    network, x, t = s.network(sizes(20, 8)), s.points(10_000), s.points(10_000)
    u = network(s.tf.concat([x, t], 1))
    residual = s.d(u, t) + u * s.d(u, x) - VISCOSITY * s.d(u, x, x)
    return s.mean_square(u[:200] - 1) + s.mean_square(residual[200:])


@variant
def square_root(s):
    return s.tf.sqrt(s.burgers(s.network(sizes(20, 8))))


@variant
def odd_row_count(s):
    return s.burgers(s.network(sizes(20, 8)), 2_531)


@variant
def constant_points(s):
    x, t = (s.tf.constant(s.uniform(10_000, 1)) for _ in range(2))
    return s.mean_square(s.burgers_residual(s.network(sizes(20, 8)), x, t))


@variant
def trained_point_weights(s):
    residual = s.burgers_residual(s.network(sizes(20, 8)), s.points(10_000), s.points(10_000))
    return s.mean_square(s.variable(np.ones((10_000, 1))) * residual)


@variant
def unknown_viscosity(s):
    network, x, t = s.network(sizes(20, 8)), s.points(10_000), s.points(10_000)
    low, high = np.array([-1, -1], s.dtype), np.array([1, 2], s.dtype)

    def scaled(points):
        return network(2 * (points - low) / (high - low) - 1)

    residual = s.burgers_residual(scaled, x, t, s.tf.exp(s.variable([-6.0])))
    return s.mean_square(residual) + s.mean_square(scaled(s.tf.concat([x, t], 1)) - s.points(10_000))


@variant
def energy(s):
    """A Ritz loss, with the boundary condition built into the solution."""
    x, y = s.points(10_000), s.points(10_000)
    u = (1 - x * x) * (1 - y * y) * s.network(sizes(32, 4))(s.tf.concat([x, y], 1))
    return s.tf.reduce_mean(0.5 * (s.d(u, x) ** 2 + s.d(u, y) ** 2) - s.tf.sin(np.pi * x) * u)


@variant
def float64(s):
    s.dtype = np.float64
    return s.burgers(s.network(sizes(20, 8)))


def make_step(tf, name, **session_options):
    """Return a function that takes one Adam step and returns the loss before it."""
    script = Script(tf)
    loss = VARIANTS[name](script)
    train = tf.train.AdamOptimizer(1e-3).minimize(loss)
    session = tf.Session(**session_options)
    session.run(tf.global_variables_initializer())
    run = functools.partial(session.run, [loss, train], script.feed)
    return lambda: float(run()[0])
