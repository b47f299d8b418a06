"""The axes of an image, counted from the end so that a batch needs no other code."""

from collections.abc import Sequence

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor
from ...ops.arrays.joining import concat, stack
from ...ops.arrays.shaping import rank, shape
from ...ops.arrays.tiling import tile
from ...ops.math.elementwise import cast

HEIGHT, WIDTH, CHANNELS = -3, -2, -1


def as_images(images: TensorLike) -> Tensor:
    x = convert_to_tensor(images)
    if x.type.rank is not None and x.type.rank < 3:
        raise ValueError(f"An image needs a height, a width and channels, but {x.name!r} has shape {x.shape}")
    return x


def sides(images: Tensor) -> tuple[Tensor, Tensor]:
    sizes = shape(images)
    return sizes[HEIGHT], sizes[WIDTH]


def integers(*numbers: TensorLike) -> list[Tensor]:
    return [cast(number, dtypes.int32) for number in numbers]


def per_axis(images: Tensor, spatial: Sequence[TensorLike], other: TensorLike) -> Tensor:
    """An entry for each axis: the two `spatial` ones for the height and the width, and `other` for the rest."""
    if images.type.rank is not None:
        return stack([*[other] * (images.type.rank - 3), *spatial, other])
    leading = convert_to_tensor([other])
    return concat([tile(leading, [rank(images) - 3, 1][: leading.type.rank]), stack([*spatial, other])], 0)
