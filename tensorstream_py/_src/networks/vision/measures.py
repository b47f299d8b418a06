"""Edges of an image, and how alike two images are."""

from collections.abc import Sequence

import numpy as np

from ...base import dtypes
from ...graph import Tensor, TensorLike, name_scope
from ...ops.arrays.joining import concat, stack
from ...ops.arrays.shaping import reshape, shape
from ...ops.arrays.slice_and_pad import pad
from ...ops.arrays.transposing import swap_axes
from ...ops.core.basics import identity
from ...ops.math.elementwise import cast, log, maximum, square
from ...ops.math.reductions import reduce_mean, reduce_sum
from ..nn.images import avg_pool, conv2d
from ._shared import CHANNELS, HEIGHT, WIDTH, as_images, per_axis, sides
from .colours import convert_image_dtype

_WHOLE = [HEIGHT, WIDTH, CHANNELS]


def _differences(x: Tensor) -> tuple[Tensor, Tensor]:
    return x[..., 1:, :, :] - x[..., :-1, :, :], x[..., 1:, :] - x[..., :-1, :]


def total_variation(images: TensorLike, name: str | None = None) -> Tensor:
    """For each image, the sum of the absolute differences between neighbours."""
    with name_scope(name, "total_variation", [images]) as scope:
        down, across = (reduce_sum(abs(each), _WHOLE) for each in _differences(as_images(images)))
        return identity(down + across, scope)


def image_gradients(image: TensorLike) -> tuple[Tensor, Tensor]:
    """The differences to the next row and to the next column, with zeros in the last."""
    with name_scope(None, "image_gradients", [image]):
        down, across = _differences(x := as_images(image))
        return pad(down, per_axis(x, [[0, 1], [0, 0]], [0, 0])), pad(across, per_axis(x, [[0, 0], [0, 1]], [0, 0]))


def sobel_edges(image: TensorLike) -> Tensor:
    """Sobel's slopes downwards and across, on a new last axis. The border is mirrored."""
    with name_scope(None, "sobel_edges", [image]) as scope:
        x = as_images(image)
        x = pad(x, per_axis(x, [[1, 1], [1, 1]], [0, 0]), "REFLECT")
        down, across = x[..., 2:, :, :] - x[..., :-2, :, :], x[..., 2:, :] - x[..., :-2, :]
        down = down[..., :-2, :] + 2 * down[..., 1:-1, :] + down[..., 2:, :]
        across = across[..., :-2, :, :] + 2 * across[..., 1:-1, :, :] + across[..., 2:, :, :]
        return stack([down, across], -1, scope)


def _comparable(a: TensorLike, b: TensorLike, max_val: TensorLike) -> list[Tensor]:
    a, b = as_images(a), as_images(b)
    a.shape[HEIGHT:].assert_is_compatible_with(b.shape[HEIGHT:])
    return [convert_image_dtype(x, dtypes.float32) for x in (a, b, cast(max_val, a.dtype))]


def psnr(a: TensorLike, b: TensorLike, max_val: TensorLike, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio of each pair in decibels, for pixels whose range is `max_val`."""
    with name_scope(name, "PSNR", [a, b]) as scope:
        a, b, peak = _comparable(a, b, max_val)
        return identity((2 * log(peak) - log(reduce_mean(square(a - b), _WHOLE))) * (10 / np.log(10)), scope)


def _blurred(x: Tensor, size: int, sigma: float) -> Tensor:
    """Gaussian means over the windows that fit, each channel on its own."""
    bell = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / sigma) ** 2)
    bell = (bell / bell.sum()).astype(np.float32)
    planes = swap_axes(x[..., None, :, :, :], HEIGHT - 1, CHANNELS)
    flat = reshape(planes, [-1, *sides(x), 1])
    for kernel in (bell.reshape(-1, 1, 1, 1), bell.reshape(1, -1, 1, 1)):
        flat = conv2d(flat, kernel, 1, "VALID")
    planes = reshape(flat, concat([shape(planes)[:HEIGHT], shape(flat)[HEIGHT:]], 0))
    return swap_axes(planes, HEIGHT - 1, CHANNELS)[..., 0, :, :, :]


def _similarities(
    a: Tensor, b: Tensor, peak: Tensor, size: int, sigma: float, k1: float, k2: float
) -> tuple[Tensor, Tensor]:
    """At each window, that of the brightness and that of the contrast and structure."""
    mean_a, mean_b, product, energy = (_blurred(x, size, sigma) for x in (a, b, a * b, square(a) + square(b)))
    joint, own = 2 * mean_a * mean_b, square(mean_a) + square(mean_b)
    c1, c2 = square(k1 * peak), square(k2 * peak)
    return (joint + c1) / (own + c1), (2 * product - joint + c2) / (energy - own + c2)


def ssim(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """The structural similarity of each pair (Wang and others, 2004), which is 1 for equal images."""
    with name_scope(None, "SSIM", [img1, img2]) as scope:
        a, b, peak = _comparable(img1, img2, max_val)
        brightness, structure = _similarities(a, b, peak, filter_size, filter_sigma, k1, k2)
        return reduce_mean(brightness * structure, _WHOLE, name=scope)


def _halved(x: Tensor) -> Tensor:
    """A last row or column that has no partner stays as it is."""
    flat = avg_pool(reshape(x, concat([[-1], shape(x)[HEIGHT:]], 0)), 2, 2, "SAME")
    return reshape(flat, concat([shape(x)[:HEIGHT], shape(flat)[HEIGHT:]], 0))


def ssim_multiscale(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    power_factors: Sequence[float] = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """A weighted geometric mean of similarities, with the images halved for each further of `power_factors`."""
    with name_scope(None, "MS-SSIM", [img1, img2]) as scope:
        a, b, peak = _comparable(img1, img2, max_val)
        product: TensorLike = 1.0
        for level, power in enumerate(power_factors, 1):
            brightness, structure = _similarities(a, b, peak, filter_size, filter_sigma, k1, k2)
            if level == len(power_factors):
                structure *= brightness
            else:
                a, b = _halved(a), _halved(b)
            product *= maximum(reduce_mean(structure, [HEIGHT, WIDTH]), 0) ** power
        return reduce_mean(product, CHANNELS, name=scope)
