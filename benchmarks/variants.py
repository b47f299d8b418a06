"""Physics-informed training steps as people write them, to show that speed does not hang on one form of script.

Each variant is an ordinary TF1 loss. `tf` is TensorFlow's compat.v1 or tensorstream_py.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from problems import Tensor
from script import VISCOSITY, Layer, Script

Variant = Callable[[Script], Tensor]  # builds a loss

VARIANTS: dict[str, Variant] = {}


def variant(loss: Variant) -> Variant:
    VARIANTS[loss.__name__] = loss
    return loss


def sizes(width: int, depth: int, inputs: int = 2, outputs: int = 1) -> list[int]:
    return [inputs, *[width] * depth, outputs]


@variant
def width_37(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(37, 5)))


@variant
def width_100(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(100, 4)))


@variant
def width_256(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(256, 4)), 4_000)


@variant
def sigmoid(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(32, 4), s.tf.sigmoid))


@variant
def swish(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(32, 4), lambda z: z * s.tf.sigmoid(z)))


@variant
def softplus(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(32, 4), s.tf.nn.softplus))


@variant
def elu(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(32, 4), s.tf.nn.elu))


@variant
def gelu(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(32, 4), lambda z: 0.5 * z * (1 + s.tf.erf(z * 0.5**0.5))))


@variant
def trained_slope(s: Script) -> Tensor:
    slope = s.variable(0.1)
    return s.burgers(s.network(sizes(20, 6), lambda z: s.tf.tanh(10 * slope * z)))


@variant
def skip_connections(s: Script) -> Tensor:
    first, last, blocks = s.dense(2, 32), s.dense(32, 1), [s.network([32, 32, 32]) for _ in range(3)]

    def network(h: Tensor) -> Tensor:
        h = s.tf.tanh(first(h))
        for block in blocks:
            h = h + s.tf.tanh(block(h))
        return last(h)

    return s.burgers(network)


@variant
def gates(s: Script) -> Tensor:
    *entries, last = *(s.dense(2, 40) for _ in range(3)), s.dense(40, 1)
    layers = [s.dense(40, 40) for _ in range(3)]

    def network(points: Tensor) -> Tensor:
        u, v, h = (s.tf.tanh(entry(points)) for entry in entries)
        for layer in layers:
            gate = s.tf.tanh(layer(h))
            h = gate * u + (1 - gate) * v
        return last(h)

    return s.burgers(network)


@variant
def fourier_features(s: Script) -> Tensor:
    frequencies, rest = s.uniform(2, 32), s.network(sizes(50, 3, inputs=64))

    def network(points: Tensor) -> Tensor:
        angles = s.tf.matmul(points, frequencies)
        return rest(s.tf.concat([s.tf.sin(angles), s.tf.cos(angles)], 1))

    return s.burgers(network)


@variant
def normalized_weights(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(32, 4), layer=s.normalized_dense))


@variant
def layer_norm(s: Script) -> Tensor:
    def activation(z: Tensor) -> Tensor:
        centered = z - s.tf.reduce_mean(z, 1, keepdims=True)
        return s.tf.tanh(centered * s.tf.rsqrt(s.tf.reduce_mean(s.tf.square(centered), 1, keepdims=True) + 1e-2))

    return s.burgers(s.network(sizes(32, 4), activation))


@variant
def one_input(s: Script) -> Tensor:
    points = s.points(8_000, 3)
    slopes = s.d(s.network(sizes(32, 4, inputs=3))(points), points)
    laplacian = s.tf.add_n([s.d(slopes[:, axis], points)[:, axis] for axis in range(3)])
    return s.mean_square(laplacian - s.tf.reduce_sum(s.tf.sin(points), 1))


@variant
def several_outputs(s: Script) -> Tensor:
    x, y = s.points(5_000), s.points(5_000)
    u, v, p = s.tf.split(s.network(sizes(50, 4, outputs=3))(s.tf.concat([x, y], 1)), 3, axis=1)

    def momentum(w: Tensor, along: Tensor) -> Tensor:
        return u * s.d(w, x) + v * s.d(w, y) + s.d(p, along) - 0.025 * (s.d(w, x, x) + s.d(w, y, y))

    return sum(map(s.mean_square, [momentum(u, x), momentum(v, y), s.d(u, x) + s.d(v, y)]))


@variant
def boundary_terms(s: Script) -> Tensor:
    network, x, t = s.network(sizes(20, 8)), s.points(77), s.points(77)
    initial = network(s.points(100, 2)) - s.points(100)
    flux = s.d(network(s.tf.concat([x, t], 1)), x)
    return s.mean_square(initial) + s.burgers(network) + s.mean_square(flux)


@variant
def boundary_rows(s: Script) -> Tensor:
    """The boundary points are the first rows of the one batch."""
    network, x, t = s.network(sizes(20, 8)), s.points(10_000), s.points(10_000)
    u = network(s.tf.concat([x, t], 1))
    residual = s.d(u, t) + u * s.d(u, x) - VISCOSITY * s.d(u, x, x)
    return s.mean_square(u[:200] - 1) + s.mean_square(residual[200:])


@variant
def square_root(s: Script) -> Tensor:
    return s.tf.sqrt(s.burgers(s.network(sizes(20, 8))))


@variant
def odd_row_count(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(20, 8)), 2_531)


@variant
def constant_points(s: Script) -> Tensor:
    x, t = (s.tf.constant(s.uniform(10_000, 1)) for _ in range(2))
    return s.mean_square(s.burgers_residual(s.network(sizes(20, 8)), x, t))


@variant
def trained_point_weights(s: Script) -> Tensor:
    residual = s.burgers_residual(s.network(sizes(20, 8)), s.points(10_000), s.points(10_000))
    return s.mean_square(s.variable(np.ones((10_000, 1))) * residual)


@variant
def unknown_viscosity(s: Script) -> Tensor:
    network, x, t = s.network(sizes(20, 8)), s.points(10_000), s.points(10_000)
    scaled = s.scaled(network, [-1, -1], [1, 2])
    residual = s.burgers_residual(scaled, x, t, s.tf.exp(s.variable([-6.0])))
    return s.mean_square(residual) + s.mean_square(scaled(s.tf.concat([x, t], 1)) - s.points(10_000))


@variant
def energy(s: Script) -> Tensor:
    """A Ritz loss, with the boundary condition built into the solution."""
    x, y = s.points(10_000), s.points(10_000)
    u = (1 - x * x) * (1 - y * y) * s.network(sizes(32, 4))(s.tf.concat([x, y], 1))
    return s.tf.reduce_mean(0.5 * (s.d(u, x) ** 2 + s.d(u, y) ** 2) - s.tf.sin(np.pi * x) * u)


@variant
def float64(s: Script) -> Tensor:
    s.dtype = np.float64
    return s.burgers(s.network(sizes(20, 8)))


@variant
def float64_sine(s: Script) -> Tensor:
    s.dtype = np.float64
    return s.burgers(s.network(sizes(32, 4), s.tf.sin))


@variant
def sine(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(32, 4), lambda z: s.tf.sin(5 * z)))


@variant
def gelu_by_tanh(s: Script) -> Tensor:
    def gelu(z: Tensor) -> Tensor:
        return 0.5 * z * (1 + s.tf.tanh(0.7978845608 * (z + 0.044715 * s.tf.pow(z, 3))))

    return s.burgers(s.network(sizes(32, 4), gelu))


@variant
def cubed_relu(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(32, 2), lambda z: s.tf.maximum(z + 0.25, 0.0) ** 3))


@variant
def arctangent(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(32, 4), s.tf.atan))


@variant
def dense_layers(s: Script) -> Tensor:
    def layer(inputs: int, outputs: int) -> Layer:
        values = s.tf.constant_initializer(s.uniform(inputs, outputs) * np.sqrt(3 / inputs))
        return lambda h: s.tf.layers.dense(h, outputs, kernel_initializer=values)

    return s.burgers(s.network(sizes(40, 4), layer=layer))


@variant
def laplacian(s: Script) -> Tensor:
    points = s.points(8_000, 3)
    u = s.network(sizes(32, 4, inputs=3))(points)
    if hasattr(s.tf, "laplacian"):
        return s.mean_square(s.tf.laplacian(u, points) - 1)
    slopes = s.d(u, points)
    return s.mean_square(sum(s.d(slopes[:, axis], points)[:, axis] for axis in range(3)) - 1)


@variant
def ten_dimensions(s: Script) -> Tensor:
    points = s.points(2_000, 10)
    slopes = s.d(s.network(sizes(32, 4, inputs=10))(points), points)
    return s.mean_square(sum(s.d(slopes[:, axis], points)[:, axis] for axis in range(10)) - 1)


@variant
def slices_of_one_input(s: Script) -> Tensor:
    points = s.points(10_000, 2)
    u = s.network(sizes(20, 8))(points)
    slopes = s.d(u, points)
    u_x, u_t = slopes[:, 0:1], slopes[:, 1:2]
    return s.mean_square(u_t + u * u_x - VISCOSITY * s.d(u_x, points)[:, 0:1])


@variant
def stacked_vectors(s: Script) -> Tensor:
    x, t = s.points(10_000)[:, 0], s.points(10_000)[:, 0]
    u = s.tf.squeeze(s.network(sizes(20, 8))(s.tf.stack([x, t], 1)), 1)
    u_x, u_t = s.tf.gradients(u, [x, t])
    return s.mean_square(u_t + u * u_x - VISCOSITY * s.d(u_x, x))


@variant
def grid_of_points(s: Script) -> Tensor:
    x, t = (s.tf.placeholder(s.dtype, [None, None, 1]) for _ in range(2))
    s.feed |= {x: s.uniform(10, 1_000, 1), t: s.uniform(10, 1_000, 1)}
    u = s.network(sizes(32, 4))(s.tf.concat([x, t], 2))
    return s.mean_square(s.d(u, t) + u * s.d(u, x) - VISCOSITY * s.d(u, x, x))


@variant
def sampled_points(s: Script) -> Tensor:
    """A batch that is drawn from a pool inside the graph."""
    picks = s.tf.constant(s.rng.integers(0, 50_000, 10_000))
    x, t = (s.tf.gather(s.uniform(50_000, 1), picks) for _ in range(2))
    return s.mean_square(s.burgers_residual(s.network(sizes(20, 8)), x, t))


@variant
def masked_points(s: Script) -> Tensor:
    x, t = s.points(10_000), s.points(10_000)
    residual = s.burgers_residual(s.network(sizes(20, 8)), x, t)
    return s.mean_square(s.tf.boolean_mask(residual, x[:, 0] < 0.9))


@variant
def norm_of_residual(s: Script) -> Tensor:
    network = s.network(sizes(20, 8))
    residual = s.burgers_residual(network, s.points(10_000), s.points(10_000))
    return s.tf.norm(residual) + s.tf.log(s.mean_square(network(s.points(200, 2)) - 1))


@variant
def small_batch(s: Script) -> Tensor:
    return s.burgers(s.network(sizes(20, 4)), 100)


# After the scripts of Raissi, Perdikaris and Karniadakis.


@variant
def packed_gradient(s: Script) -> Tensor:
    s.fetches_gradient = True
    network = s.scaled(s.network(sizes(20, 8)), [-1, -1], [1, 2])
    known = network(s.tf.concat([s.points(100), s.points(100)], 1)) - s.points(100)
    return s.mean_square(known) + s.burgers(network, 10_456)


@variant
def schroedinger(s: Script) -> Tensor:
    network = s.scaled(s.network(sizes(100, 4, outputs=2)), [-1, -1], [1, 2])

    def field(count: int) -> tuple[Tensor, ...]:
        x, t = s.points(count), s.points(count)
        both = network(s.tf.concat([x, t], 1))
        u, v = both[:, 0:1], both[:, 1:2]
        return x, t, u, v, s.d(u, x), s.d(v, x)

    initial, left, right = (field(50)[2:] for _ in range(3))
    x, t, u, v, u_x, v_x = field(20_000)
    density = u**2 + v**2
    residuals = [s.d(u, t) + 0.5 * s.d(v_x, x) + density * v, s.d(v, t) - 0.5 * s.d(u_x, x) - density * u]
    residuals += [s.points(50) - part for part in initial[:2]] + [a - b for a, b in zip(left, right)]
    return sum(map(s.mean_square, residuals))


@variant
def flow_identification(s: Script) -> Tensor:
    x, y, t = (s.points(5_000) for _ in range(3))
    both = s.scaled(s.network(sizes(20, 8, 3, 2)), [-1, -1, -1], [1, 2, 3])(s.tf.concat([x, y, t], 1))
    psi, p, inertia, viscosity = both[:, 0:1], both[:, 1:2], s.variable([0.5]), s.variable([0.1])
    u, v = s.d(psi, y), -s.d(psi, x)

    def momentum(w: Tensor, along: Tensor) -> Tensor:
        w_x, w_y = s.d(w, x), s.d(w, y)
        return s.d(w, t) + inertia * (u * w_x + v * w_y) + s.d(p, along) - viscosity * (s.d(w_x, x) + s.d(w_y, y))

    return sum(map(s.sum_square, [s.points(5_000) - u, s.points(5_000) - v, momentum(u, x), momentum(v, y)]))


@variant
def runge_kutta_500(s: Script) -> Tensor:
    stages, x = 500, s.points(250)
    network, dummy = s.scaled(s.network(sizes(50, 3, 1, stages + 1)), [-1], [2]), s.points(250, stages)
    later = network(x)
    u = later[:, :-1]
    u_x = s.each_output(u, x, dummy)
    rates = VISCOSITY * s.each_output(u_x, x, dummy) - u * u_x
    earlier = later - 0.8 * s.tf.matmul(rates, s.uniform(stages, stages + 1) / stages)
    return s.sum_square(s.points(250) - earlier) + s.sum_square(network(s.points(2)))


@variant
def runge_kutta_100(s: Script) -> Tensor:
    stages, x, ends = 100, s.points(200), s.points(2)
    network, dummy = s.scaled(s.network(sizes(200, 4, 1, stages + 1)), [-1], [2]), s.points(200, stages)
    later, at_ends = network(x), network(ends)
    u = later[:, :-1]
    rates = 5 * u - 5 * u**3 + 1e-4 * s.each_output(s.each_output(u, x, dummy), x, dummy)
    earlier = later - 0.8 * s.tf.matmul(rates, s.uniform(stages, stages + 1) / stages)
    slopes = s.each_output(at_ends, ends, s.points(2, stages + 1))
    return sum(map(s.sum_square, [s.points(200) - earlier, at_ends[0] - at_ends[1], slopes[0] - slopes[1]]))


@variant
def runge_kutta_identification(s: Script) -> Tensor:
    stages, inertia, dispersion = 50, s.variable([0.5]), s.tf.exp(s.variable([-6.0]))
    network = s.scaled(s.network(sizes(50, 4, 1, stages)), [-1], [2])

    def misfit(count: int) -> Tensor:
        x, dummy = s.points(count), s.points(count, stages)
        u = network(x)
        u_x = s.each_output(u, x, dummy)
        rates = -inertia * u * u_x - dispersion * s.each_output(s.each_output(u_x, x, dummy), x, dummy)
        return s.sum_square(s.points(count) - u + 0.6 * s.tf.matmul(rates, s.uniform(stages, stages) / stages))

    return misfit(199) + misfit(201)


def make_step(tf: ModuleType, name: str, **session_options: Any) -> Callable[[], float]:
    """Return a function that takes one Adam step, or fetches the gradient, and returns the loss before it."""
    script = Script(tf)
    loss = VARIANTS[name](script)
    if script.fetches_gradient:
        step = tf.concat([tf.reshape(part, [-1]) for part in tf.gradients(loss, tf.trainable_variables())], 0)
    else:
        step = tf.train.AdamOptimizer(1e-3).minimize(loss)
    session = tf.Session(**session_options)
    session.run(tf.global_variables_initializer())
    return lambda: float(session.run([loss, step], script.feed)[0])
