"""Random physics-informed graphs: a network, nested gradients by its inputs, a loss and a training step."""

import numpy as np

import tensorstream_py as tf

ACTIVATIONS = [
    tf.tanh,
    tf.sin,
    tf.sigmoid,
    tf.atan,
    lambda z: z * tf.sigmoid(z),
    lambda z: tf.log(1 + tf.exp(z)),
    lambda z: tf.where(z > 0, z, tf.exp(z) - 1),
    lambda z: 0.5 * z * (1 + tf.erf(z)),
    lambda z: tf.exp(-tf.square(z)),
    lambda z: z / (2 + tf.cos(z)),
]


class RandomGraph:
    """The structure and the weights depend on the seed alone. `mode` is that of every `tf.gradients`."""

    def __init__(self, seed, mode="auto"):
        self.rng, self.mode = np.random.default_rng(seed), mode
        self.dtype = np.float64 if seed % 4 == 3 else np.float32
        self.graph, self.inputs = tf.Graph(), []
        with self.graph.as_default():
            self.widths = [self.pick([2, 3]), *(self.pick([1, 3, 7, 17, 20]) for _ in range(self.pick([1, 2, 3])))]
            self.layers = [self.layer(*pair) for pair in zip(self.widths, self.widths[1:])]
            self.layers.append(self.dense(self.widths[-1], 2))
            residual = self.residual()
            boundary = self.network(self.placeholder(self.widths[0])) - self.placeholder(2)
            loss = self.pick([self.mean_square, self.root, self.masked, self.centered])(residual)
            loss += tf.reduce_sum(tf.square(boundary)) / 20
            variables = tf.trainable_variables()
            gradients = tf.gradients(loss, variables, unconnected_gradients="zero")
            self.train = tf.train.GradientDescentOptimizer(0.01).apply_gradients(zip(gradients, variables))
            self.fetches = [residual, loss, *gradients]
            self.initializer = tf.global_variables_initializer()

    def feeds(self, rows):
        rng = np.random.default_rng(rows)
        return {x: rng.uniform(-1, 1, (rows, x.shape.as_list()[1])) for x in self.inputs}

    def results(self, evaluator, sizes):
        """What one training step fetches for each number of rows in turn."""
        with tf.Session(graph=self.graph, evaluator=evaluator) as session:
            session.run(self.initializer)
            return [array for rows in sizes for array in session.run([self.fetches, self.train], self.feeds(rows))[0]]

    def explain(self, evaluator, rows):
        with tf.Session(graph=self.graph, evaluator=evaluator) as session:
            session.run(self.initializer)
            return session.explain([self.fetches, self.train], self.feeds(rows))

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def placeholder(self, width):
        self.inputs.append(tf.placeholder(self.dtype, [None, width]))
        return self.inputs[-1]

    def variable(self, *shape):
        return tf.Variable((self.rng.uniform(-1, 1, shape) / np.sqrt(shape[0])).astype(self.dtype))

    def dense(self, inputs, outputs):
        w, b = self.variable(inputs, outputs), self.variable(outputs)
        return lambda h: tf.matmul(h, w) + b

    def layer(self, inputs, outputs):
        f, first, second = self.pick(ACTIVATIONS), self.dense(inputs, outputs), self.dense(inputs, outputs)
        slope = self.variable(1)
        return self.pick(
            [
                lambda h: f(first(h)),
                lambda h: f(first(h)) + second(h),
                lambda h: f(first(h)) * tf.tanh(second(h)),
                lambda h: f((1 + slope) * first(h)),
                lambda h: f(first(h) - tf.reduce_mean(second(h), 1, keepdims=True)),
                lambda h: tf.concat([f(first(h)), h], 1)[:, -outputs:] + f(first(h))[:, ::-1],
            ]
        )

    def network(self, h):
        for layer in self.layers:
            h = layer(h)
        return h

    def residual(self):
        width = self.widths[0]
        if self.pick([True, False]):
            columns = [self.placeholder(1) for _ in range(width)]
            outputs = self.network(tf.concat(columns, 1))

            def slope(y, axis):
                return tf.gradients(y, columns[axis], mode=self.mode)[0]
        else:
            points = self.placeholder(width)
            outputs = self.network(points)

            def slope(y, axis):
                return tf.gradients(y, points, mode=self.mode)[0][:, axis : axis + 1]

        def derivative(order):
            y = outputs[:, :1] if self.pick([True, True, False]) else outputs[:, 1:]
            for _ in range(order):
                y = slope(y, self.pick(range(width)))
            return y

        residual = derivative(0) * derivative(1)
        for order in 1, 2, self.pick([1, 2, 3]):
            residual += self.pick([1.0, -1.0, 0.03, -2.5]) * derivative(order)
        return residual

    def mean_square(self, residual):
        return tf.reduce_sum(tf.square(residual)) / tf.cast(tf.size(residual) + 1, self.dtype)

    def root(self, residual):
        return tf.sqrt(1 + self.mean_square(residual))

    def masked(self, residual):
        return self.mean_square(tf.where(self.placeholder(1) > 0, residual, tf.zeros_like(residual)))

    def centered(self, residual):
        return self.mean_square(residual - tf.reduce_sum(residual) / 100)
