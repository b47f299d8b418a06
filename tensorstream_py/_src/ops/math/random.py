"""Random numbers. They are a pure function of a key and a position, so every evaluator draws the same."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import ir
from ...base import dtypes
from ...graph import (
    OpType,
    Site,
    Tensor,
    TensorLike,
    TensorType,
    building,
    convert_to_tensor,
    get_default_graph,
    name_scope,
)
from ..arrays import slice_and_pad
from ..arrays.gathering import gather_or_zero
from ..arrays.shaping import shape as shape_of
from ..arrays.sorting import searchsorted, top_k
from ..core.basics import ensure_shape, identity, stop_gradient
from ..core.debugging import checked
from .elementwise import add, cast, exp, maximum, multiply
from .logic import is_finite, select
from .reductions import reduce_max
from .scans import cumsum

Bits = Callable[[int], ir.Value]  # from the number of a draw, 64 random bits for each element


def set_random_seed(seed: int | None) -> None:
    """Make the random ops that the default graph gets from now on repeatable."""
    get_default_graph().seed = seed


def _draw(definition: OpType, shape: TensorLike, dtype: dtypes.DType, seed: int | None) -> Tensor:
    graph = get_default_graph()
    if seed is None and graph.seed is None:
        seeds = None
    else:
        seeds = (int(graph.seed or 0), graph.version if seed is None else int(seed))
    # In a loop a draw depends on the iteration, so that the loop's derivative can draw the same again.
    return definition(shape, *building.scopes(graph).loop_counters, dtype=dtype, seed=seeds)


def _distribution(name: str, sample: Callable[[Bits, Any], ir.Value], kinds: str = "f") -> OpType:
    def infer(shape: TensorType, *iterations: TensorType, dtype: dtypes.DType, seed: Any) -> TensorType:
        if dtype.numpy.kind not in kinds:
            raise TypeError(f"needs a floating dtype, but got {dtype.name}")
        return TensorType(dtype, shape.as_shape())

    def lower(site: Site, shape: Any, *iterations: ir.Value, dtype: dtypes.DType, seed: Any) -> ir.Value:
        key = site.random_key()
        for iteration in iterations:
            key = ir.apply("hash", key, ir.cast(iteration, np.uint64))
        positions = ir.iota([math.prod(site.shape)], 0, np.uint64)

        def bits(draw: int) -> ir.Value:
            return ir.apply("hash", ir.apply("hash", key, draw), positions)

        return ir.reshape(ir.cast(sample(bits, site.dtype), site.dtype), site.shape)

    return OpType(name, infer, lower, static=[0], differentiable=False)


def _unit(bits: ir.Value, dtype: Any) -> ir.Value:
    """Evenly spaced numbers in [0, 1), as many as `dtype` holds exactly."""
    precision = int(np.finfo(dtype).nmant) + 1
    return ir.cast(ir.apply("shift_right", bits, 64 - precision), dtype) * 2.0**-precision


def _normal_pair(bits: Bits, dtype: Any, draw: int = 0) -> list[ir.Value]:
    """Two independent standard normals, by the Box-Muller transform."""
    dtype = np.promote_types(dtype, np.float32)
    radius = ir.apply("sqrt", -2 * ir.apply("log", 1 - _unit(bits(draw), dtype)))
    angle = 2 * math.pi * _unit(bits(draw + 1), dtype)
    return [radius * ir.apply(function, angle) for function in ("cos", "sin")]


def _truncated(bits: Bits, dtype: Any) -> ir.Value:
    """The first of four normals that lies within two deviations. Four times in a million none does: take a uniform."""
    candidates = _normal_pair(bits, dtype) + _normal_pair(bits, dtype, draw=2)
    result = 4 * _unit(bits(4), candidates[0].dtype) - 2
    for candidate in reversed(candidates):
        result = ir.select(ir.apply("abs", candidate) < 2, candidate, result)
    return result


UNIFORM = _distribution("RandomUniform", lambda bits, dtype: _unit(bits(0), dtype))
NORMAL = _distribution("RandomStandardNormal", lambda bits, dtype: _normal_pair(bits, dtype)[0])
TRUNCATED_NORMAL = _distribution("TruncatedNormal", _truncated)
NATURAL = _distribution("RandomNatural", lambda bits, dtype: ir.apply("shift_right", bits(0), 1), kinds="i")


def random_uniform(
    shape: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers from `minval` up to but not including `maxval`, which for floats is 1 by default."""
    dtype = dtypes.as_dtype(dtype)
    if maxval is None and dtype.is_integer:
        raise ValueError(f"random_uniform needs maxval for {dtype.name}")
    with name_scope(name, "random_uniform", [shape, minval, maxval]) as scope:
        low, high = convert_to_tensor(minval, dtype), convert_to_tensor(1 if maxval is None else maxval, dtype)
        if dtype.is_integer:
            span = checked(cast(high, dtypes.int64) - cast(low, dtypes.int64), low < high, "needs minval below maxval")
            return add(cast(_draw(NATURAL, shape, dtypes.int64, seed) % span, dtype), low, scope)
        return add(multiply(_draw(UNIFORM, shape, dtype, seed), high - low), low, scope)


def random_normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Draws from a normal distribution, which are new in each run."""
    with name_scope(name, "random_normal", [shape, mean, stddev]) as scope:
        return add(multiply(_draw(NORMAL, shape, dtypes.as_dtype(dtype), seed), stddev), mean, scope)


def truncated_normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal numbers, drawn again where they lie more than two deviations from the mean."""
    with name_scope(name, "truncated_normal", [shape, mean, stddev]) as scope:
        return add(multiply(_draw(TRUNCATED_NORMAL, shape, dtypes.as_dtype(dtype), seed), stddev), mean, scope)


def multinomial(
    logits: TensorLike,
    num_samples: TensorLike,
    seed: int | None = None,
    name: str | None = None,
    output_dtype: Any = None,
) -> Tensor:
    """For each row of `logits`, `num_samples` classes drawn with the probabilities of its softmax."""
    with name_scope(name, "multinomial", [logits, num_samples]):
        logits = ensure_shape(stop_gradient(logits), [None, None])
        logits = cast(logits, dtypes.float64 if logits.dtype is dtypes.float64 else dtypes.float32)
        logits = select(is_finite(logits), logits, logits.dtype.min)
        bounds = cumsum(exp(logits - reduce_max(logits, 1, keepdims=True)), 1)
        draws = _draw(UNIFORM, [shape_of(logits)[0], cast(num_samples, dtypes.int32)], logits.dtype, seed)
        return searchsorted(
            bounds[:, :-1], draws * bounds[:, -1, None], "right", output_dtype or dtypes.int64, "Multinomial"
        )


def random_shuffle(value: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """The rows of `value` in a random order."""
    with name_scope(name, "RandomShuffle", [value]) as scope:
        value = convert_to_tensor(value)
        if value.type.rank == 0:
            return identity(value, scope)
        rows = shape_of(value)[0]
        return gather_or_zero(value, top_k(_draw(NATURAL, [rows], dtypes.int64, seed), rows).indices, name=scope)


def random_crop(value: TensorLike, size: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """A block of `value` of the given `size`, at a random place."""
    with name_scope(name, "random_crop", [value, size]) as scope:
        value, size = convert_to_tensor(value), cast(size, dtypes.int32)
        places = cast(maximum(shape_of(value) - size + 1, 1), dtypes.int64)
        return slice_and_pad.slice(value, _draw(NATURAL, shape_of(size), dtypes.int64, seed) % places, size, scope)


def categorical(
    logits: TensorLike, num_samples: TensorLike, dtype: Any = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """`multinomial`, with its arguments in another order."""
    return multinomial(logits, num_samples, seed, name or "categorical", dtype)
