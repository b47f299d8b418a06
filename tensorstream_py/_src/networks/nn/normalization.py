"""Moments, and normalizing by them."""

from typing import Any

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops._shared import either
from ...ops.arrays.creation import range as range_of
from ...ops.arrays.shaping import broadcast_like, expand_dims, shape, size
from ...ops.core.basics import ensure_shape
from ...ops.math.elementwise import add, cast, maximum, multiply, rsqrt, square, squared_difference
from ...ops.math.logic import equal
from ...ops.math.products import matmul
from ...ops.math.reductions import reduce_mean, reduce_sum
from ...ops.nn.statistics import unless_empty, widened


def moments(
    x: TensorLike,
    axes: TensorLike,
    shift: Any = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance along `axes`. It takes two passes, so `shift` has nothing to improve."""
    keep = bool(either("keepdims", keepdims, "keep_dims", keep_dims))
    with name_scope(name, "moments", [x, axes]):
        x = convert_to_tensor(x)
        wide = widened(x)
        # No stop_gradient round the mean: the first derivative would not notice, but the second would.
        centre = reduce_mean(wide, axes, keepdims=True, name="mean")
        variance = reduce_mean(squared_difference(wide, centre), axes, keepdims=True, name="variance")
        if not keep:  # under TensorFlow's names, which the variables of their moving averages inherit
            centre, variance = (reduce_sum(each, axes, name="Squeeze") for each in (centre, variance))
        return cast(centre, x.dtype), cast(variance, x.dtype)


def weighted_moments(
    x: TensorLike,
    axes: TensorLike,
    frequency_weights: TensorLike,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """`moments` in which each element counts as often as its weight says. The weights broadcast to `x`."""
    keep = bool(either("keepdims", keepdims, "keep_dims", keep_dims))
    with name_scope(name, "weighted_moments", [x, frequency_weights]):
        x = convert_to_tensor(x)
        wide = widened(x)
        weights = broadcast_like(cast(frequency_weights, wide.dtype), wide)
        shares = weights / reduce_sum(weights, axes, keepdims=True)
        centre = reduce_sum(shares * wide, axes, keepdims=True)
        variance = reduce_sum(shares * squared_difference(wide, centre), axes, keep)
        return cast(reduce_sum(centre, axes, keep), x.dtype), cast(variance, x.dtype)


def sufficient_statistics(
    x: TensorLike,
    axes: TensorLike,
    shift: TensorLike = None,
    keep_dims: bool | None = None,
    name: str | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor, Tensor, Any]:
    """The number of elements along `axes`, the sums of `x - shift` and of its squares, and `shift`."""
    keep = bool(either("keepdims", keepdims, "keep_dims", keep_dims))
    with name_scope(name, "sufficient_statistics", [x, shift]):
        x = convert_to_tensor(x)
        shift = None if shift is None else convert_to_tensor(shift, x.dtype)
        shifted = x if shift is None else x - shift
        total = reduce_sum(shifted, axes, keep)
        return cast(size(x) // maximum(size(total), 1), x.dtype), total, reduce_sum(square(shifted), axes, keep), shift


def normalize_moments(
    counts: TensorLike, mean_ss: TensorLike, variance_ss: TensorLike, shift: TensorLike, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance from what `sufficient_statistics` gives."""
    with name_scope(name, "normalize", [counts, mean_ss, variance_ss, shift]):
        mean = convert_to_tensor(mean_ss) / counts
        return mean if shift is None else mean + shift, convert_to_tensor(variance_ss) / counts - square(mean)


def unbiased(variance: Tensor, x: Tensor) -> Tensor:
    """Bessel's correction of a `variance` that was taken over `x`."""
    count = cast(size(x) // size(variance), variance.dtype)
    return variance * (count / maximum(count - 1, 1))


def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike,
    scale: TensorLike,
    variance_epsilon: TensorLike,
    name: str | None = None,
) -> Tensor:
    """`scale * (x - mean) / sqrt(variance + variance_epsilon) + offset`. `scale` and `offset` may be None."""
    with name_scope(name, "batchnorm", [x, mean, variance, scale, offset]):
        x = convert_to_tensor(x)
        wide = widened(x)
        mean, variance = (
            unless_empty(widened(convert_to_tensor(each, preferred_dtype=wide.dtype)), x) for each in (mean, variance)
        )
        offset, scale, epsilon = (
            widened(each) if isinstance(each, Tensor) else each for each in (offset, scale, variance_epsilon)
        )
        factor = rsqrt(variance + epsilon)
        factor = factor if scale is None else factor * scale
        shift = -multiply(mean, factor) if offset is None else offset - multiply(mean, factor)
        return cast(add(wide * cast(factor, wide.dtype), cast(shift, wide.dtype)), x.dtype)


def normalized_along(
    axis: int, x: Tensor, mean: Tensor, variance: Tensor, offset: Any, scale: Any, epsilon: TensorLike
) -> Tensor:
    """`batch_normalization` with one of each statistic for each position along `axis`."""
    trailing = len(x.shape) - 1 - axis % len(x.shape)
    statistics = [mean, variance, offset, scale]
    for _ in range(trailing):
        statistics = [None if statistic is None else expand_dims(statistic, -1) for statistic in statistics]
    mean, variance, offset, scale = statistics
    return batch_normalization(x, mean, variance, offset, scale, epsilon)


def fused_batch_norm(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike,
    mean: TensorLike = None,
    variance: TensorLike = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
    exponential_avg_factor: float = 1.0,
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalized images, and each channel's mean and variance.

    While training it normalizes by the batch. It then returns the batch's mean and Bessel-corrected variance,
    blended with the given ones if `exponential_avg_factor` is below 1.
    """
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"data_format must be 'NHWC' or 'NCHW', but got {data_format!r}")
    needs_given = not is_training or exponential_avg_factor != 1
    if needs_given and (mean is None or variance is None):
        raise ValueError("fused_batch_norm needs a mean and a variance, unless it is training and keeps no average")
    with name_scope(name, "FusedBatchNormV3", [x, scale, offset, mean, variance]):
        x, channels = ensure_shape(x, [None] * 4), data_format.index("C")
        wide = widened(x)

        def per_channel(values: TensorLike) -> Tensor:
            return ensure_shape(
                cast(convert_to_tensor(values, preferred_dtype=wide.dtype), wide.dtype), [x.shape[channels]]
            )

        given = [per_channel(mean), per_channel(variance)] if needs_given else []
        mean, variance = moments(wide, [axis for axis in range(4) if axis != channels]) if is_training else given
        y = normalized_along(channels, wide, mean, variance, per_channel(offset), per_channel(scale), epsilon)
        if is_training:
            variance = unbiased(variance, x)
        if is_training and given:
            steps = (unless_empty(new - old, x) for old, new in zip(given, (mean, variance)))
            mean, variance = (old + exponential_avg_factor * step for old, step in zip(given, steps))
        return cast(y, x.dtype), mean, variance


def local_response_normalization(
    input: TensorLike,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> Tensor:
    """Divide by `(bias + alpha * s) ** beta`, where s sums the squares of the channels within `depth_radius`."""
    with name_scope(name, "LRN", [input]) as scope:
        x = convert_to_tensor(input)
        channels = range_of(shape(x)[-1])
        squares = ensure_shape(square(widened(x)), [None] * 4)
        is_near = cast(abs(channels[:, None] - channels) <= depth_radius, squares.dtype)
        return multiply(x, cast((bias + alpha * matmul(squares, is_near)) ** -beta, x.dtype), scope)


lrn = local_response_normalization


def zero_fraction(value: TensorLike, name: str | None = None) -> Tensor:
    """The share of the elements that are zero, as a float32."""
    with name_scope(name, "zero_fraction", [value]):
        return reduce_mean(cast(equal(convert_to_tensor(value), 0), dtypes.float32), name="fraction")
