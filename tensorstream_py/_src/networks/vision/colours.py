"""The range of a pixel's dtype, colour spaces, and adjustments. Floats are bright at 1, integers at their maximum."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops.arrays.joining import stack, unstack
from ...ops.arrays.shaping import shape
from ...ops.core.aliases import saturate_cast
from ...ops.core.basics import identity
from ...ops.math.elementwise import cast, maximum, minimum, rsqrt, square
from ...ops.math.logic import equal, select
from ...ops.math.norms import clip_by_value
from ...ops.math.random import random_uniform
from ...ops.math.reductions import reduce_mean, reduce_prod
from ...ops.math.special import div_no_nan
from ._shared import CHANNELS, HEIGHT, WIDTH, as_images


def convert_image_dtype(image: TensorLike, dtype: Any, saturate: bool = False, name: str | None = None) -> Tensor:
    """Cast, and scale from the range of one dtype to that of the other. `saturate` clips what lies outside it."""
    with name_scope(name, "convert_image", [image]) as scope:
        x, dtype = convert_to_tensor(image), dtypes.as_dtype(dtype)
        if not all(each.is_integer or each.is_floating for each in (x.dtype, dtype)):
            raise TypeError(f"convert_image_dtype needs numbers, but got {x.dtype.name} and {dtype.name}")
        converted: Callable[..., Tensor] = saturate_cast if saturate else cast
        if dtype.is_floating:
            x = cast(x, dtype) * (1 / x.dtype.max) if x.dtype.is_integer else cast(x, dtype)
        elif x.dtype.is_floating:
            x = converted(x * (float(dtype.max) + 0.5), dtype)
        elif (old := int(x.dtype.max) + 1) > (new := int(dtype.max) + 1):
            x = converted(x // (old // new), dtype)
        else:
            x = converted(x, dtype) * (new // old)
        return identity(x, scope)


def _in_floats(adjust: Callable[[Tensor], Tensor], image: TensorLike, name: str | None, default_name: str) -> Tensor:
    with name_scope(name, default_name, [image]) as scope:
        x = convert_to_tensor(image)
        adjusted = adjust(x if x.dtype.is_floating else convert_image_dtype(x, dtypes.float32))
        return convert_image_dtype(adjusted, x.dtype, saturate=True, name=scope)


def _like(number: TensorLike, x: Tensor) -> Tensor:
    return cast(number, x.dtype) if isinstance(number, Tensor) else convert_to_tensor(number, x.dtype)


# Colour spaces

_LUMINANCE = [0.2989, 0.587, 0.114]
_TO_YUV = np.array(
    [[0.299, 0.587, 0.114], [-0.14714119, -0.28886916, 0.43601035], [0.61497538, -0.51496512, -0.10001026]]
)
_TO_YIQ = np.array(
    [[0.299, 0.587, 0.114], [0.59590059, -0.27455667, -0.32134392], [0.21153661, -0.52273617, 0.31119955]]
)


def _mixed(images: TensorLike, rows: Any, name: str) -> Tensor:
    """A channel for each of `rows`, which has the weights of the three old ones."""
    with name_scope(None, name, [images]) as scope:
        x = convert_to_tensor(images)
        if not x.dtype.is_floating:
            raise TypeError(f"{name} needs floats, but got {x.dtype.name}; see convert_image_dtype")
        channels = unstack(x, 3, CHANNELS)
        mixes = [channels[0] * a + channels[1] * b + channels[2] * c for a, b, c in np.asarray(rows).tolist()]
        return stack(mixes, CHANNELS, scope)


def rgb_to_grayscale(images: TensorLike, name: str | None = None) -> Tensor:
    """One channel, of the brightness that the eye sees."""
    return _in_floats(lambda x: _mixed(x, [_LUMINANCE], "luminance"), images, name, "rgb_to_grayscale")


def grayscale_to_rgb(images: TensorLike, name: str | None = None) -> Tensor:
    """The one channel, three times."""
    with name_scope(name, "grayscale_to_rgb", [images]) as scope:
        return stack(unstack(images, 1, CHANNELS) * 3, CHANNELS, scope)


def rgb_to_yuv(images: TensorLike) -> Tensor:
    """The brightness, and PAL's two differences of colour."""
    return _mixed(images, _TO_YUV, "rgb_to_yuv")


def yuv_to_rgb(images: TensorLike) -> Tensor:
    """The inverse of `rgb_to_yuv`."""
    return _mixed(images, np.linalg.inv(_TO_YUV), "yuv_to_rgb")


def rgb_to_yiq(images: TensorLike) -> Tensor:
    """The brightness, and NTSC's two differences of colour."""
    return _mixed(images, _TO_YIQ, "rgb_to_yiq")


def yiq_to_rgb(images: TensorLike) -> Tensor:
    """The inverse of `rgb_to_yiq`."""
    return _mixed(images, np.linalg.inv(_TO_YIQ), "yiq_to_rgb")


def _hue_and_extremes(images: TensorLike) -> tuple[Tensor, Tensor, Tensor]:
    """The hue from 0 to 1, and the values of the darkest and the brightest channel."""
    red, green, blue = unstack(images, 3, CHANNELS)
    low, high = minimum(minimum(red, green), blue), maximum(maximum(red, green), blue)
    spread = high - low
    sixths = select(equal(green, high), 2 * spread + blue - red, 4 * spread + red - green)
    hue = div_no_nan(select(equal(red, high), green - blue, sixths), 6 * spread)
    return select(hue < 0, hue + 1, hue), low, high


def _coloured(hue: Tensor, low: Tensor, high: Tensor, name: str | None = None) -> Tensor:
    """The inverse of `_hue_and_extremes`."""
    shares = abs(6 * hue - 3) - 1, 2 - abs(6 * hue - 2), 2 - abs(6 * hue - 4)
    return stack([low + (high - low) * clip_by_value(share, 0, 1) for share in shares], CHANNELS, name)


def _saturation(low: Tensor, high: Tensor) -> Tensor:
    return select(high > 0, div_no_nan(high - low, high), 0)


def rgb_to_hsv(images: TensorLike, name: str | None = None) -> Tensor:
    """Hue, saturation and value, each from 0 to 1."""
    with name_scope(name, "RGBToHSV", [images]) as scope:
        hue, low, high = _hue_and_extremes(images)
        return stack([hue, _saturation(low, high), high], CHANNELS, scope)


def hsv_to_rgb(images: TensorLike, name: str | None = None) -> Tensor:
    """The inverse of `rgb_to_hsv`."""
    with name_scope(name, "HSVToRGB", [images]) as scope:
        hue, saturation, value = unstack(images, 3, CHANNELS)
        return _coloured(hue, value * (1 - saturation), value, scope)


# Adjustments


def adjust_brightness(image: TensorLike, delta: TensorLike) -> Tensor:
    """Add `delta`, as a share of the full range. Integers are clipped, and floats are not."""
    return _in_floats(lambda x: x + _like(delta, x), image, None, "adjust_brightness")


def adjust_contrast(images: TensorLike, contrast_factor: TensorLike) -> Tensor:
    """Scale each channel's distance from its mean over the image."""

    def adjust(x: Tensor) -> Tensor:
        mean = reduce_mean(as_images(x), [HEIGHT, WIDTH], keepdims=True)
        return (x - mean) * _like(contrast_factor, x) + mean

    return _in_floats(adjust, images, None, "adjust_contrast")


def adjust_gamma(image: TensorLike, gamma: TensorLike = 1, gain: TensorLike = 1) -> Tensor:
    """`gain * image ** gamma`, on a scale up to 1."""
    if not isinstance(gamma, Tensor) and np.any(np.less(gamma, 0)):
        raise ValueError(f"gamma must not be negative, but is {gamma}")
    return _in_floats(lambda x: _like(gain, x) * x ** _like(gamma, x), image, None, "adjust_gamma")


def adjust_hue(image: TensorLike, delta: TensorLike, name: str | None = None) -> Tensor:
    """Turn the colours by `delta` of the whole wheel."""

    def adjust(x: Tensor) -> Tensor:
        hue, low, high = _hue_and_extremes(x)
        return _coloured((hue + _like(delta, x)) % 1, low, high)

    return _in_floats(adjust, image, name, "adjust_hue")


def adjust_saturation(image: TensorLike, saturation_factor: TensorLike, name: str | None = None) -> Tensor:
    """Scale the saturation, which stays from 0 to 1."""

    def adjust(x: Tensor) -> Tensor:
        hue, low, high = _hue_and_extremes(x)
        saturation = clip_by_value(_saturation(low, high) * _like(saturation_factor, x), 0, 1)
        return _coloured(hue, high * (1 - saturation), high)

    return _in_floats(adjust, image, name, "adjust_saturation")


def _between(lower: float, upper: float, seed: int | None) -> Tensor:
    if not isinstance(lower, Tensor) and not isinstance(upper, Tensor) and upper < lower:
        raise ValueError(f"The range of a random adjustment is empty: from {lower} to {upper}")
    return random_uniform([], lower, upper, seed=seed)


def random_brightness(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_brightness` by one random amount of either sign, for the whole batch."""
    return adjust_brightness(image, _between(-max_delta, max_delta, seed))


def random_contrast(image: TensorLike, lower: float, upper: float, seed: int | None = None) -> Tensor:
    """`adjust_contrast` by one random factor, for the whole batch."""
    return adjust_contrast(image, _between(lower, upper, seed))


def random_hue(image: TensorLike, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_hue` by one random amount of either sign, for the whole batch."""
    return adjust_hue(image, _between(-max_delta, max_delta, seed))


def random_saturation(image: TensorLike, lower: float, upper: float, seed: int | None = None) -> Tensor:
    """`adjust_saturation` by one random factor, for the whole batch."""
    return adjust_saturation(image, _between(lower, upper, seed))


def per_image_standardization(image: TensorLike) -> Tensor:
    """Each image in float32, with a mean of 0 and a variance of 1. A flat one becomes zeros."""
    with name_scope(None, "per_image_standardization", [image]) as scope:
        x, axes = cast(as_images(image), dtypes.float32), [HEIGHT, WIDTH, CHANNELS]
        centred = x - reduce_mean(x, axes, keepdims=True)
        least = 1 / cast(reduce_prod(shape(x)[HEIGHT:]), x.dtype)
        return identity(centred * rsqrt(maximum(reduce_mean(square(centred), axes, keepdims=True), least)), scope)
