"""Random physics-informed graphs: a network, nested gradients by its inputs, a loss and training steps."""

import functools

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

WIDTH = 3
MATRIX = np.random.default_rng(0).normal(size=(WIDTH, WIDTH))

# Each takes two [rows, WIDTH] tensors and gives a third.
KEEP_ROWS_APART = [
    lambda a, b: tf.tanh(a),
    lambda a, b: tf.sin(a) * b,
    lambda a, b: a - 0.5 * b,
    lambda a, b: a / (1 + tf.square(b)),
    lambda a, b: tf.sigmoid(a) ** tf.cos(b),
    lambda a, b: tf.nn.softplus(a) + tf.nn.relu(b),
    lambda a, b: tf.maximum(a, 0.3 + b),
    lambda a, b: tf.where(a > 0.1, tf.sqrt(a), b),
    lambda a, b: a * tf.stop_gradient(b),
    lambda a, b: tf.matmul(a, MATRIX),
    lambda a, b: tf.transpose(tf.matmul(MATRIX, a, transpose_b=True)),
    lambda a, b: tf.concat([a[:, 1:], b[:, :1]], 1),
    lambda a, b: tf.stack(tf.unstack(a, axis=1)[::-1], 1),
    lambda a, b: b * tf.reduce_mean(a, 1, keepdims=True),
    lambda a, b: tf.reduce_sum(a[:, :, None] * b[:, None, :], 1) / WIDTH,
    lambda a, b: tf.nn.softmax(a),
    lambda a, b: tf.cumsum(a, 1),
    lambda a, b: tf.gather(a, [2, 0, 0], axis=1),
    lambda a, b: tf.reshape(tf.reshape(a, [-1, WIDTH, 1]), [-1, WIDTH]),
    lambda a, b: tf.reshape(tf.sin(tf.reshape(a, [-1, 1]) * tf.reshape(b, [-1, 1])), [-1, WIDTH]),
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


def after(op, x):
    with tf.control_dependencies([op]):
        return tf.identity(x)


class RandomTraining:
    """Training steps on a loss with derivatives in it, then some derivatives at the new weights.

    All but the `mode` of `tf.gradients` depends on the seed alone. The layers hold casts, branches and loops.
    """

    def __init__(self, seed, mode):
        self.rng, self.mode = np.random.default_rng(seed), mode
        self.dtype, other = self.pick([(np.float32, np.float64), (np.float64, np.float32), (np.float64, np.float64)])
        self.tolerance = 1e-9 if self.dtype is other else 2e-3
        self.x, self.yes = tf.placeholder(self.dtype, [None, 1]), tf.placeholder(tf.bool, [])
        self.feeds = {self.x: self.rng.uniform(-1, 1, (3, 1)), self.yes: True}
        self.rows = self.rng.uniform(-1, 1, (self.pick([1, 3]), 1))
        shapes = [(1, 2), (2, 2), (2,), (2, 1)]
        self.weights = [tf.Variable(self.rng.uniform(-1, 1, shape).astype(self.dtype)) for shape in shapes]
        _, w, scale, _ = self.weights
        layers = [
            lambda h: tf.tanh(h @ w),
            lambda h: tf.sin(h * scale) * h,
            lambda h: tf.cast(tf.sin(tf.cast(h, other)), self.dtype) + h / (2 + tf.cos(h * scale)),
            lambda h: tf.exp(-tf.exp(h @ w)),
            lambda h: tf.where(h > 0, h * scale, tf.tanh(h)),
            lambda h: tf.cond(self.yes, lambda: tf.tanh(h @ w), lambda: h),
            lambda h: tf.foldl(lambda state, _: tf.sin(state * scale), tf.zeros(2), h),
        ]
        self.layers = [self.pick(layers[:5]), self.pick(layers)]
        self.result_dtype, self.order = self.pick([self.dtype, other]), self.pick([1, 2])
        self.places = [self.pick(["plain", "taken", "not taken", "loop"]) for _ in range(2)]
        self.waits_by_scope = self.pick([True, False])

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def network(self, x):
        h = x @ self.weights[0]
        for layer in self.layers:
            h = layer(h)
        return tf.cast(h @ self.weights[-1], self.result_dtype)

    def slopes(self, y, x):
        results = [y]
        for _ in range(self.order):
            results += tf.gradients(results[-1], x, mode=self.mode)
        return results[1:]

    def loss(self, x):
        return tf.reduce_mean(tf.square(self.slopes(self.network(x), self.x)[-1] - 1))

    def step(self, x):
        gradients = tf.gradients(self.loss(x), self.weights, mode=self.mode, unconnected_gradients="zero")
        with tf.control_dependencies(gradients):
            return tf.group([w.assign_sub(0.2 * tf.tanh(gradient)) for w, gradient in zip(self.weights, gradients)])

    def probes(self, x, hidden):
        """`hidden` is fed, at times with a single row."""
        y = self.network(tf.sin(hidden) * x + hidden)
        by_weights = tf.gradients(y, self.weights, mode=self.mode, unconnected_gradients="zero")
        return [*self.slopes(self.network(x), self.x), *self.slopes(y, hidden), *by_weights]

    def following(self, op, build):
        """What `build` makes of the points, once `op` has run."""
        if not self.waits_by_scope:
            return build(after(op, self.x))
        with tf.control_dependencies([op]):
            return build(self.x)

    def placed(self, place, x):
        if place == "loop":
            return tf.while_loop(lambda i: i < 2, lambda i: after(self.step(x), i + 1), [0])
        if place == "plain":
            return self.step(x)
        return tf.cond(self.yes if place == "taken" else ~self.yes, lambda: self.step(x), tf.no_op)

    def in_one_run(self, evaluator):
        """The loss before the steps, the probes after them, and the weights."""
        logged, done = self.loss(self.x), tf.no_op()
        for place in self.places:
            done = tf.group(done, self.following(done, functools.partial(self.placed, place)))
        hidden = tf.tanh(self.x)
        probes = self.following(done, lambda x: self.probes(x, hidden))
        with tf.Session(evaluator=evaluator) as session:
            session.run(tf.variables_initializer(self.weights))
            results = session.run([logged, *probes, done], self.feeds | {hidden: self.rows})
            return results[:-1] + session.run(self.weights)

    def in_separate_runs(self):
        """The same the plain way, with a placeholder for the hidden tensor."""
        step, hidden = self.step(self.x), tf.placeholder(self.dtype, self.rows.shape)
        with tf.Session(evaluator="numpy") as session:
            session.run(tf.variables_initializer(self.weights))
            logged = session.run(self.loss(self.x), self.feeds)
            for _ in range(sum({"not taken": 0, "loop": 2}.get(place, 1) for place in self.places)):
                session.run(step, self.feeds)
            return [
                logged,
                *session.run([*self.probes(self.x, hidden), *self.weights], self.feeds | {hidden: self.rows}),
            ]
