"""Learning rates that follow the global step. Each has the dtype of `learning_rate`."""

import math
from collections.abc import Sequence

from ..graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ..ops.core.basics import identity
from ..ops.math.elementwise import cast, ceil, cos, exp, floor, log, maximum, minimum
from ..ops.math.logic import equal, select


def exponential_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate * decay_rate ** (global_step / decay_steps)`. With `staircase` the power is rounded down."""
    with name_scope(name, "ExponentialDecay", [learning_rate, global_step]) as scope:
        rate, step, steps, decay = _as_rates(learning_rate, global_step, decay_steps, decay_rate)
        return identity(rate * decay ** _periods(step, steps, staircase), scope)


def natural_exp_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate * exp(-decay_rate * global_step / decay_steps)`."""
    with name_scope(name, "NaturalExpDecay", [learning_rate, global_step]) as scope:
        rate, step, steps, decay = _as_rates(learning_rate, global_step, decay_steps, decay_rate)
        return identity(rate * exp(-decay * _periods(step, steps, staircase)), scope)


def inverse_time_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate / (1 + decay_rate * global_step / decay_steps)`."""
    with name_scope(name, "InverseTimeDecay", [learning_rate, global_step]) as scope:
        rate, step, steps, decay = _as_rates(learning_rate, global_step, decay_steps, decay_rate)
        return identity(rate / (1 + decay * _periods(step, steps, staircase)), scope)


def polynomial_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    end_learning_rate: TensorLike = 0.0001,
    power: TensorLike = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Tensor:
    """Falls to `end_learning_rate` at `decay_steps`. With `cycle` it rises again, to end at each multiple of that."""
    with name_scope(name, "PolynomialDecay", [learning_rate, global_step]) as scope:
        rate, step, steps, end, power = _as_rates(learning_rate, global_step, decay_steps, end_learning_rate, power)
        done = step / (steps * maximum(ceil(step / steps), 1)) if cycle else minimum(step, steps) / steps
        return identity((rate - end) * (1 - done) ** power + end, scope)


def cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    alpha: TensorLike = 0.0,
    name: str | None = None,
) -> Tensor:
    """Falls along half a cosine wave to `alpha * learning_rate`."""
    with name_scope(name, "CosineDecay", [learning_rate, global_step]) as scope:
        rate, step, steps, alpha = _as_rates(learning_rate, global_step, decay_steps, alpha)
        return identity(rate * ((1 - alpha) * _half_wave(minimum(step, steps) / steps) + alpha), scope)


def cosine_decay_restarts(
    learning_rate: TensorLike,
    global_step: TensorLike,
    first_decay_steps: TensorLike,
    t_mul: TensorLike = 2.0,
    m_mul: TensorLike = 1.0,
    alpha: TensorLike = 0.0,
    name: str | None = None,
) -> Tensor:
    """Cosine decays one after another, each `t_mul` times as long and `m_mul` times as high as the last."""
    with name_scope(name, "SGDRDecay", [learning_rate, global_step]) as scope:
        rate, step, steps = _as_rates(learning_rate, global_step, first_decay_steps)
        _, t_mul, m_mul, alpha = _as_rates(rate, t_mul, m_mul, alpha)
        periods, is_even = step / steps, equal(t_mul, 1)
        restarts = floor(select(is_even, periods, log(1 - periods * (1 - t_mul)) / log(t_mul)))
        start = select(is_even, restarts, (1 - t_mul**restarts) / (1 - t_mul))
        height = m_mul**restarts * _half_wave((periods - start) / t_mul**restarts)
        return identity(rate * ((1 - alpha) * height + alpha), scope)


def linear_cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    num_periods: TensorLike = 0.5,
    alpha: TensorLike = 0.0,
    beta: TensorLike = 0.001,
    name: str | None = None,
) -> Tensor:
    """A linear decay times `num_periods` cosine waves."""
    with name_scope(name, "LinearCosineDecay", [learning_rate, global_step]) as scope:
        rate, step, steps = _as_rates(learning_rate, global_step, decay_steps)
        _, num_periods, alpha, beta = _as_rates(rate, num_periods, alpha, beta)
        done = minimum(step, steps) / steps
        return identity(rate * ((alpha + (1 - done)) * _half_wave(2 * num_periods * done) + beta), scope)


def piecewise_constant(
    x: TensorLike, boundaries: Sequence[TensorLike], values: Sequence[TensorLike], name: str | None = None
) -> Tensor:
    """`values[i]` for the first boundary `i` that `x` does not exceed, and the last value beyond them all."""
    if len(values) != len(boundaries) + 1:
        raise ValueError(f"{len(boundaries)} boundaries need {len(boundaries) + 1} values, but got {len(values)}")
    with name_scope(name, "PiecewiseConstant", [x, *boundaries, *values]) as scope:
        x, first = convert_to_tensor(x), convert_to_tensor(values[0])
        result = convert_to_tensor(values[-1], first.dtype)
        for boundary, value in reversed(list(zip(boundaries, values))):
            boundary = convert_to_tensor(boundary, preferred_dtype=x.dtype)
            if boundary.dtype.is_integer != x.dtype.is_integer:
                raise ValueError(f"Boundaries must be {x.dtype.name}, like x, but got {boundary.dtype.name}")
            result = select(x <= cast(boundary, x.dtype), convert_to_tensor(value, first.dtype), result)
        return identity(result, scope)


piecewise_constant_decay = piecewise_constant


def _as_rates(learning_rate: TensorLike, *others: TensorLike) -> list[Tensor]:
    """All as tensors of the learning rate's dtype."""
    if any(other is None for other in others):
        raise ValueError("A schedule cannot take None; is there a global step? See get_or_create_global_step")
    rate = convert_to_tensor(learning_rate, name="learning_rate")
    rate = rate if rate.dtype.is_floating else cast(rate, "float32")
    return [rate, *(cast(other, rate.dtype) for other in others)]


def _periods(step: Tensor, steps: Tensor, staircase: bool) -> Tensor:
    return floor(step / steps) if staircase else step / steps


def _half_wave(done: Tensor) -> Tensor:
    """From 1 down to 0, as `done` goes from 0 to 1."""
    return 0.5 * (1 + cos(math.pi * done))
