"""Flipping, turning, cropping and padding, none of which changes a pixel."""

from fractions import Fraction

from ...graph import Tensor, TensorLike, name_scope, static_value
from ...ops.arrays import slice_and_pad
from ...ops.arrays.shaping import shape
from ...ops.arrays.tiling import reverse
from ...ops.arrays.transposing import swap_axes
from ...ops.control.branches import switch_case
from ...ops.core.aliases import to_int32
from ...ops.core.basics import ensure_shape, identity
from ...ops.math.elementwise import maximum, minimum
from ...ops.math.logic import select
from ...ops.math.random import random_uniform
from ._shared import HEIGHT, WIDTH, as_images, integers, per_axis, sides


def flip_left_right(image: TensorLike) -> Tensor:
    """The mirror image."""
    return reverse(as_images(image), [WIDTH], "flip_left_right")


def flip_up_down(image: TensorLike) -> Tensor:
    """The rows in the opposite order."""
    return reverse(as_images(image), [HEIGHT], "flip_up_down")


def _randomly_flipped(image: TensorLike, axis: int, seed: int | None, name: str) -> Tensor:
    with name_scope(None, name, [image]) as scope:
        x = as_images(image)
        flips = random_uniform(shape(x)[:HEIGHT], seed=seed) < 0.5
        return select(flips[..., None, None, None], reverse(x, [axis]), x, scope)


def random_flip_left_right(image: TensorLike, seed: int | None = None) -> Tensor:
    """`flip_left_right` for each image with a chance of a half."""
    return _randomly_flipped(image, WIDTH, seed, "random_flip_left_right")


def random_flip_up_down(image: TensorLike, seed: int | None = None) -> Tensor:
    """`flip_up_down` for each image with a chance of a half."""
    return _randomly_flipped(image, HEIGHT, seed, "random_flip_up_down")


def transpose_image(image: TensorLike, name: str | None = None) -> Tensor:
    """Rows become columns."""
    return swap_axes(as_images(image), HEIGHT, WIDTH, name or "transpose")


def rot90(image: TensorLike, k: TensorLike = 1, name: str | None = None) -> Tensor:
    """Turn anticlockwise `k` times by a right angle."""
    with name_scope(name, "rot90", [image, k]) as scope:
        x, k = as_images(image), to_int32(k) % 4
        turns = [
            lambda: x,
            lambda: transpose_image(flip_left_right(x)),
            lambda: reverse(x, [HEIGHT, WIDTH]),
            lambda: flip_left_right(transpose_image(x)),
        ]
        count = static_value(k)
        return identity(switch_case(k, turns) if count is None else turns[int(count)](), scope)


def crop_to_bounding_box(
    image: TensorLike,
    offset_height: TensorLike,
    offset_width: TensorLike,
    target_height: TensorLike,
    target_width: TensorLike,
) -> Tensor:
    """The rectangle of the target size whose top left corner is at the offsets."""
    with name_scope(None, "crop_to_bounding_box", [image]) as scope:
        x, corner, target = (
            as_images(image),
            integers(offset_height, offset_width),
            integers(target_height, target_width),
        )
        if any((size := static_value(each)) is not None and size < 1 for each in target):
            raise ValueError(f"A crop needs a positive size, but got {target_height} by {target_width}")
        cropped = slice_and_pad.slice(x, per_axis(x, corner, 0), per_axis(x, target, -1))
        return _of_size(cropped, x, target, scope)


def pad_to_bounding_box(
    image: TensorLike,
    offset_height: TensorLike,
    offset_width: TensorLike,
    target_height: TensorLike,
    target_width: TensorLike,
) -> Tensor:
    """Zeros of the target size, with the image's top left corner at the offsets."""
    with name_scope(None, "pad_to_bounding_box", [image]) as scope:
        x, corner, target = (
            as_images(image),
            integers(offset_height, offset_width),
            integers(target_height, target_width),
        )
        margins = [[before, whole - side - before] for before, whole, side in zip(corner, target, sides(x))]
        return _of_size(slice_and_pad.pad(x, per_axis(x, margins, [0, 0])), x, target, scope)


def _of_size(result: Tensor, images: Tensor, target: list[Tensor], name: str) -> Tensor:
    """`result`, with what is known of its shape even though its offsets are not known."""
    if images.type.rank is None:
        return identity(result, name)
    *batch, _, _, channels = images.shape.as_list()
    sizes = [None if (size := static_value(each)) is None else int(size) for each in target]
    return ensure_shape(result, [*batch, *sizes, channels], name)


def resize_image_with_crop_or_pad(image: TensorLike, target_height: TensorLike, target_width: TensorLike) -> Tensor:
    """The middle of a side that is too long, and zeros evenly round one that is too short."""
    with name_scope(None, "resize_image_with_crop_or_pad", [image]):
        x, target = as_images(image), integers(target_height, target_width)
        excess = [side - wanted for side, wanted in zip(sides(x), target)]
        x = crop_to_bounding_box(x, *(maximum(each, 0) // 2 for each in excess), *map(minimum, sides(x), target))
        top, left = (maximum(-each, 0) // 2 for each in excess)
        return pad_to_bounding_box(x, top, left, *target)


def central_crop(image: TensorLike, central_fraction: float) -> Tensor:
    """The middle of each side, of about that fraction of its length."""
    if not 0 < central_fraction <= 1:
        raise ValueError(f"central_fraction must be above 0 and at most 1, but is {central_fraction}")
    with name_scope(None, "central_crop", [image]):
        x = as_images(image)
        height, width = sides(x)
        top, left = (_margin(side, central_fraction) for side in (height, width))
        return crop_to_bounding_box(x, top, left, height - 2 * top, width - 2 * left)


def _margin(side: Tensor, fraction: float) -> TensorLike:
    if (length := static_value(side)) is not None:
        return int((int(length) - int(length) * fraction) / 2)
    # In integers, since float32 would round across whole numbers and some devices have no float64.
    kept = Fraction(fraction).limit_denominator(10_000)
    return side * (kept.denominator - kept.numerator) // (2 * kept.denominator)
