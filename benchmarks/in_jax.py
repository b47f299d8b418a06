"""The problems in JAX, as one jitted step. `mode` picks how PDE derivatives are taken."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import problems
from jax import Array
from jax.experimental import jet

Function = Callable[..., Array]
State = tuple[Array, list[Array], list[Array], list[Array]]  # the step's number, the weights and Adam's two moments


def dense_layers(x: Array, params: list[Array], activation: Function) -> Array:
    for w, b in zip(params[:-2:2], params[1:-2:2]):
        x = activation(x @ w + b)
    return x @ params[-2] + params[-1]


def pde_loss(pde: problems.Pde, mode: str, params: list[Array], *columns: Array) -> Array:
    def network(*columns: Array) -> Array:
        return dense_layers(jnp.concatenate(columns, 1), params, getattr(jnp, pde.activation))

    def along(function: Function, axis: int) -> Callable[[Sequence[Array]], Function]:
        """`function` of one column, the others held fixed."""
        return lambda columns: lambda x: function(*columns[:axis], x, *columns[axis + 1 :])

    def reverse(function: Function, axis: int) -> Function:
        return jax.grad(lambda *columns: function(*columns).sum(), axis)

    def forward(function: Function, axis: int) -> Function:
        return lambda *c: jax.jvp(along(function, axis)(c), (c[axis],), (jnp.ones_like(c[axis]),))[1]

    def nested(path: str, output: int) -> Array:
        def function(*columns: Array) -> Array:
            return network(*columns)[:, output : output + 1]

        for letter in path:
            function = (reverse if mode == "reverse" else forward)(function, pde.inputs.index(letter))
        return function(*columns)

    asked = []
    pde.residuals(lambda path, output=0: asked.append(path) or 0.0)

    @functools.cache
    def series(letter: str) -> Sequence[Array]:
        axis, order = pde.inputs.index(letter), max(len(path) for path in asked if set(path) == {letter})
        x = columns[axis]
        return jet.jet(along(network, axis)(columns), (x,), ([jnp.ones_like(x)] + [jnp.zeros_like(x)] * (order - 1),))[
            1
        ]

    def derivative(path: str, output: int = 0) -> Array:
        if mode == "jet" and len(set(path)) == 1:
            return series(path[0])[len(path) - 1][:, output : output + 1]
        return nested(path, output)

    return sum(jnp.mean(residual**2) for residual in pde.residuals(functools.cache(derivative)))


def cross_entropy(logits: Array, labels: Array) -> Array:
    return -jnp.mean(jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1))


def conv(x: Array, w: Array, stride: int) -> Array:
    return jax.lax.conv_general_dilated(x, w, (stride, stride), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))


def mlp_loss(params: list[Array], images: Array, labels: Array) -> Array:
    return cross_entropy(dense_layers(images, params, jax.nn.relu), labels)


def cnn_loss(params: list[Array], images: Array, labels: Array) -> Array:
    x = images
    for w, b in (params[0:2], params[2:4]):
        x = jax.nn.relu(conv(x, w, 1) + b)
        x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return cross_entropy(x.reshape(len(x), -1) @ params[4] + params[5], labels)


def wgan_gp_loss(params: list[Array], real: Array, fake: Array) -> Array:
    def critic(x: Array) -> Array:
        for w, b in (params[0:2], params[2:4]):
            x = jax.nn.leaky_relu(conv(x, w, 2) + b, 0.2)
        return x.reshape(len(x), -1) @ params[4] + params[5]

    slopes = jnp.sqrt(jnp.sum(jax.grad(lambda x: critic(x).sum())(0.3 * real + 0.7 * fake) ** 2, (1, 2, 3)))
    return jnp.mean(critic(fake) - critic(real)) + 10.0 * jnp.mean((slopes - 1.0) ** 2)


def tiny_loss(params: list[Array], x: Array, y: Array) -> Array:
    return jnp.mean((x * params[0] + params[1] - y) ** 2)


def make_step(name: str, mode: str) -> Callable[[], float]:
    params, arrays = problems.data(name)
    pde = problems.PDES.get(name)
    loss_of = functools.partial(pde_loss, pde, mode) if pde else globals()[f"{name}_loss"]

    @functools.partial(jax.jit, donate_argnums=0)
    def adam(state: State, *arrays: Array) -> tuple[State, Array]:
        t, params, means, squares = state
        loss, grads = jax.value_and_grad(loss_of)(params, *arrays)
        rate = problems.LEARNING_RATE * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        means = [0.9 * m + 0.1 * g for m, g in zip(means, grads)]
        squares = [0.999 * v + 0.001 * g * g for v, g in zip(squares, grads)]
        params = [p - rate * m / (jnp.sqrt(v) + 1e-8) for p, m, v in zip(params, means, squares)]
        return (t + 1, params, means, squares), loss

    state = (jnp.float32(1), [jnp.array(p) for p in params], *([jnp.zeros_like(p) for p in params] for _ in range(2)))
    arrays = [jnp.asarray(array) for array in arrays]

    def step() -> float:
        nonlocal state
        state, loss = adam(state, *arrays)
        return float(loss)

    return step
