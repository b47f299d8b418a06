"""Projective transforms. What comes from outside the image is zero."""

from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops.arrays import creation
from ...ops.arrays.joining import stack, unstack
from ...ops.arrays.shaping import reshape, shape
from ...ops.arrays.slice_and_pad import pad
from ...ops.core.aliases import to_float, to_int32
from ...ops.core.basics import identity
from ...ops.math.elementwise import cast, cos, floor, sign, sin
from ._shared import sides
from .boxes import sampled


def _as_batch(images: TensorLike) -> tuple[Tensor, tuple[object, ...]]:
    """A batch of images, and the index that takes it back to the rank it had."""
    x = convert_to_tensor(images)
    if x.type.rank not in (2, 3, 4):
        raise TypeError(f"A transform needs images of rank 2, 3 or 4, but got shape {x.shape}")
    added = {2: (None, ..., None), 3: (None, ...), 4: (...,)}[x.type.rank]
    return x[added], tuple(0 if each is None else each for each in added)


def transform(
    images: TensorLike,
    transforms: TensorLike,
    interpolation: str = "NEAREST",
    output_shape: TensorLike = None,
    name: str | None = None,
) -> Tensor:
    """Warp by one row [a, b, c, d, e, f, g, h] for all images, or by one for each.

    The pixel at (x, y) comes from ((a x + b y + c) / k, (d x + e y + f) / k), where k = g x + h y + 1.
    """
    if interpolation.upper() not in ("NEAREST", "BILINEAR"):
        raise ValueError(f"interpolation must be 'NEAREST' or 'BILINEAR', but got {interpolation!r}")
    with name_scope(name, "transform", [images, transforms]) as scope:
        batch, back = _as_batch(images)
        height, width = sides(batch) if output_shape is None else unstack(to_int32(output_shape), 2)
        y, x = to_float(creation.range(height))[:, None], to_float(creation.range(width))
        a, b, c, d, e, f, g, h = unstack(reshape(to_float(transforms), [-1, 1, 1, 8]), axis=-1)
        k = g * x + h * y + 1
        places = [(d * x + e * y + f) / k, (a * x + b * y + c) / k]
        if interpolation.upper() == "NEAREST":
            values, places = batch, [sign(each) * floor(abs(each) + 0.5) for each in places]
        else:
            values = to_float(batch)
        framed = pad(values, [[0, 0], [1, 1], [1, 1], [0, 0]])  # sampling repeats the border, which is now zero
        numbers = creation.range(shape(batch)[0])[:, None, None]
        warped = sampled(framed, numbers, places[0] + 1, places[1] + 1, interpolation.lower())
        return identity(cast(warped, batch.dtype)[back], scope)


def _affine(*rows: TensorLike) -> Tensor:
    zeros = creation.zeros_like(sum(map(to_float, rows)))
    return stack([zeros + each for each in (*rows, 0, 0)], -1)


def rotate(images: TensorLike, angles: TensorLike, interpolation: str = "NEAREST", name: str | None = None) -> Tensor:
    """Turn anticlockwise about the middle, by one angle in radians or by one for each image."""
    with name_scope(name, "rotate", [images, angles]) as scope:
        y, x = (to_float(side - 1) / 2 for side in sides(_as_batch(images)[0]))
        c, s = cos(to_float(angles)), sin(to_float(angles))
        return transform(images, _affine(c, -s, x - c * x + s * y, s, c, y - s * x - c * y), interpolation, name=scope)


def translate(
    images: TensorLike, translations: TensorLike, interpolation: str = "NEAREST", name: str | None = None
) -> Tensor:
    """Move to the right and down, by one pair of distances or by one for each image."""
    with name_scope(name, "translate", [images, translations]) as scope:
        right, down = unstack(to_float(translations), 2, -1)
        return transform(images, _affine(1, 0, -right, 0, 1, -down), interpolation, name=scope)
