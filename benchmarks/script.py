"""The parts that the scripts of `variants.py` are made of."""

import itertools
from collections.abc import Callable
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from problems import Tensor

VISCOSITY = 0.01 / np.pi

Layer = Callable[[Tensor], Tensor]  # or an activation, or a whole network


class Script:
    """Makes one variant's variables and inputs, with the same numbers for every library."""

    def __init__(self, tf: ModuleType, dtype: DTypeLike = np.float32) -> None:
        self.tf, self.dtype = tf, dtype
        self.rng = np.random.default_rng(0)
        self.feed: dict[Tensor, np.ndarray] = {}
        self.fetches_gradient = False  # as one vector, for an optimizer outside the graph

    def variable(self, array: ArrayLike) -> Tensor:
        return self.tf.Variable(np.asarray(array, self.dtype))

    def uniform(self, *shape: int) -> np.ndarray:
        return self.rng.uniform(-1, 1, shape).astype(self.dtype)

    def points(self, count: int, width: int = 1) -> Tensor:
        placeholder = self.tf.placeholder(self.dtype, [None, width])
        self.feed[placeholder] = self.uniform(count, width)
        return placeholder

    def weights(self, inputs: int, outputs: int) -> Tensor:
        return self.variable(self.rng.normal(0, np.sqrt(2 / (inputs + outputs)), (inputs, outputs)))

    def dense(self, inputs: int, outputs: int) -> Layer:
        w, b = self.weights(inputs, outputs), self.variable(np.zeros((1, outputs)))
        return lambda h: self.tf.matmul(h, w) + b

    def normalized_dense(self, inputs: int, outputs: int) -> Layer:
        v, gain, b = self.weights(inputs, outputs), self.variable(np.ones(outputs)), self.variable(np.zeros(outputs))
        w = gain * v / self.tf.norm(v, axis=0, keepdims=True)
        return lambda h: self.tf.matmul(h, w) + b

    def network(
        self, sizes: list[int], activation: Layer | None = None, layer: Callable[[int, int], Layer] | None = None
    ) -> Layer:
        layers = [(layer or self.dense)(*pair) for pair in itertools.pairwise(sizes)]

        def apply(h: Tensor) -> Tensor:
            for hidden in layers[:-1]:
                h = (activation or self.tf.tanh)(hidden(h))
            return layers[-1](h)

        return apply

    def d(self, y: Tensor, *xs: Tensor) -> Tensor:
        for x in xs:
            (y,) = self.tf.gradients(y, x)
        return y

    def each_output(self, y: Tensor, x: Tensor, dummy: Tensor) -> Tensor:
        """The derivative of each column of `y`, by differentiating a gradient by its head."""
        (weighted,) = self.tf.gradients(y, x, grad_ys=dummy)
        return self.d(weighted, dummy)

    def scaled(self, network: Layer, low: ArrayLike, high: ArrayLike) -> Layer:
        low, high = np.array(low, self.dtype), np.array(high, self.dtype)
        return lambda points: network(2 * (points - low) / (high - low) - 1)

    def sum_square(self, x: Tensor) -> Tensor:
        return self.tf.reduce_sum(self.tf.square(x))

    def mean_square(self, x: Tensor) -> Tensor:
        return self.tf.reduce_mean(self.tf.square(x))

    def burgers_residual(self, network: Layer, x: Tensor, t: Tensor, viscosity: float | Tensor = VISCOSITY) -> Tensor:
        u = network(self.tf.concat([x, t], 1))
        u_x = self.d(u, x)
        return self.d(u, t) + u * u_x - viscosity * self.d(u_x, x)

    def burgers(self, network: Layer, count: int = 10_000) -> Tensor:
        return self.mean_square(self.burgers_residual(network, self.points(count), self.points(count)))
