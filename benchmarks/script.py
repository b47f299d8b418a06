"""The parts that the scripts of `variants.py` are made of."""

import itertools

import numpy as np

VISCOSITY = 0.01 / np.pi


class Script:
    """Makes one variant's variables and inputs, with the same numbers for every library."""

    def __init__(self, tf, dtype=np.float32):
        self.tf, self.dtype = tf, dtype
        self.rng = np.random.default_rng(0)
        self.feed = {}
        self.fetches_gradient = False  # as one vector, for an optimizer outside the graph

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

    def each_output(self, y, x, dummy):
        """The derivative of each column of `y`, by differentiating a gradient by its head."""
        (weighted,) = self.tf.gradients(y, x, grad_ys=dummy)
        return self.d(weighted, dummy)

    def scaled(self, network, low, high):
        low, high = np.array(low, self.dtype), np.array(high, self.dtype)
        return lambda points: network(2 * (points - low) / (high - low) - 1)

    def sum_square(self, x):
        return self.tf.reduce_sum(self.tf.square(x))

    def mean_square(self, x):
        return self.tf.reduce_mean(self.tf.square(x))

    def burgers_residual(self, network, x, t, viscosity=VISCOSITY):
        u = network(self.tf.concat([x, t], 1))
        u_x = self.d(u, x)
        return self.d(u, t) + u * u_x - viscosity * self.d(u_x, x)

    def burgers(self, network, count=10_000):
        return self.mean_square(self.burgers_residual(network, self.points(count), self.points(count)))
