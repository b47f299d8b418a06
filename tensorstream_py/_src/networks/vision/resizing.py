"""Resizing, one axis after the other. Each new pixel is a weighted mean of a few old ones, which a gather fetches.

So the cost follows the pixels, and derivatives of every order come from those of the gather.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope, static_value
from ...ops.arrays import creation
from ...ops.arrays.gathering import gather_or_zero
from ...ops.arrays.joining import concat, unstack
from ...ops.arrays.shaping import broadcast_to, expand_dims, reshape, shape
from ...ops.core.aliases import to_float, to_int32
from ...ops.core.basics import identity
from ...ops.core.debugging import checked
from ...ops.math.elementwise import ceil, floor, maximum, minimum
from ...ops.math.logic import select
from ...ops.math.norms import clip_by_value
from ...ops.math.reductions import reduce_sum
from ._shared import HEIGHT, WIDTH, as_images, integers, sides
from .geometry import pad_to_bounding_box


class ResizeMethod:
    """The methods that `resize_images` takes."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


class Axis(NamedTuple):
    """How the pixels along one side map to the old ones."""

    old: Tensor
    new: Tensor
    align_corners: bool
    half_pixel_centers: bool

    def lengths(self) -> tuple[Tensor, Tensor]:
        """The old and the new one, which with aligned corners run between the centres of the outermost pixels."""
        margin = minimum(self.new - 1, 1) if self.align_corners else 0
        return self.old - margin, self.new - margin

    def scale(self) -> Tensor:
        old, new = self.lengths()
        return to_float(old) / to_float(new)

    def places(self) -> Tensor:
        """Where each new pixel lies, in old pixels from the edge."""
        return (to_float(creation.range(self.new)) + 0.5 * self.half_pixel_centers) * self.scale()

    def centres(self) -> Tensor:
        """The same, from the centre of the first pixel."""
        return self.places() - 0.5 * self.half_pixel_centers

    def inside(self, positions: Tensor) -> Tensor:
        return clip_by_value(to_int32(positions), 0, self.old - 1)


class Taps(NamedTuple):
    """For each new pixel an old one, and a row of others with their weights. The first has what weight is left."""

    first: Tensor
    others: Tensor | None = None
    weights: Tensor | None = None


def _nearest(axis: Axis) -> Taps:
    return Taps(floor(axis.places() + 0.5 * axis.align_corners))


def _linear(axis: Axis) -> Taps:
    centres = axis.centres()
    return Taps(floor(centres), ceil(centres)[:, None], (centres - floor(centres))[:, None])


def _cubic(axis: Axis) -> Taps:
    """Keys' kernel. With half-pixel centres it is a softer one, and the border is left out rather than repeated."""
    centres, a = axis.centres()[:, None], -0.5 if axis.half_pixel_centers else -0.75
    positions = floor(centres) + [0, -1, 1, 2]
    t = abs(positions - centres)
    weights = select(t <= 1, ((a + 2) * t - (a + 3)) * t * t + 1, a * (((t - 5) * t + 8) * t - 4))
    if axis.half_pixel_centers:
        weights *= to_float((positions >= 0) & (positions < to_float(axis.old)))
        weights /= reduce_sum(weights, 1, keepdims=True)
    return Taps(positions[:, 0], positions[:, 1:], weights[:, 1:])


def _area(axis: Axis) -> Taps:
    """Each old pixel counts by the share of the new one that it covers."""
    (old, new), scale, starts = axis.lengths(), axis.scale(), axis.places()[:, None]
    ends, positions = starts + scale, floor(starts) + to_float(creation.range((old + new - 1) // new) + 1)
    weights = clip_by_value(ends - positions, 0, 1) / maximum(scale, 1e-30)
    return Taps(floor(starts[:, 0]), minimum(positions, ceil(ends) - 1), weights)


def _resampled(x: Tensor, along: int, axis: Axis, taps: Taps) -> Tensor:
    first = gather_or_zero(x, axis.inside(taps.first), along)
    if taps.others is None or taps.weights is None:
        return first
    # Differences keep a flat region exactly as it was, so 255 does not become 254 when it is cast back.
    differences = gather_or_zero(x, axis.inside(taps.others), along) - expand_dims(first, along)
    return first + reduce_sum(differences * taps.weights[(..., *[None] * (-1 - along))], along)


def _repeated(x: Tensor, along: int, count: int) -> Tensor:
    """Each pixel `count` times. Its gradient is a plain sum, where that of a gather is a scatter."""
    sizes = shape(x)
    before, side, after = sizes[:along], sizes[along], sizes[along + 1 :]
    copies = broadcast_to(expand_dims(x, along), concat([before, [side, count], after], 0))
    return reshape(copies, concat([before, [side * count], after], 0))


def _resize(
    method: Callable[[Axis], Taps],
    images: TensorLike,
    size: TensorLike,
    align_corners: bool,
    half_pixel_centers: bool,
    name: str,
) -> Tensor:
    if align_corners and half_pixel_centers:
        raise ValueError("Resizing takes align_corners or half_pixel_centers, but not both")
    with name_scope(name, name, [images, size]) as scope:
        x, wanted = as_images(images), unstack(to_int32(size), 2)
        x = x if method is _nearest else to_float(x)
        for along, old, new in zip((HEIGHT, WIDTH), sides(x), wanted):
            given, target = static_value(old), static_value(new)
            if target is not None and target < 1:
                raise ValueError(f"Resizing needs a positive size, but got {target}")
            if not given or target is None:
                x = checked(x, (old > 0) & (new > 0), "needs images and a size of at least one pixel")
            elif method is _nearest and not align_corners and target % given == 0:
                x = _repeated(x, along, int(target // given))
                continue
            axis = Axis(old, new, align_corners, half_pixel_centers)
            x = _resampled(x, along, axis, method(axis))
        return identity(x, scope)


def resize_nearest_neighbor(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Images of the height and width in `size` and of the same dtype, whose pixels are copies of old ones."""
    return _resize(_nearest, images, size, align_corners, half_pixel_centers, name or "ResizeNearestNeighbor")


def resize_bilinear(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Images of float32, of the height and width in `size`, interpolated between the four nearest pixels."""
    return _resize(_linear, images, size, align_corners, half_pixel_centers, name or "ResizeBilinear")


def resize_bicubic(
    images: TensorLike,
    size: TensorLike,
    align_corners: bool = False,
    name: str | None = None,
    half_pixel_centers: bool = False,
) -> Tensor:
    """Like `resize_bilinear`, from the sixteen nearest pixels. The result can overshoot their range."""
    return _resize(_cubic, images, size, align_corners, half_pixel_centers, name or "ResizeBicubic")


def resize_area(images: TensorLike, size: TensorLike, align_corners: bool = False, name: str | None = None) -> Tensor:
    """Like `resize_bilinear`, where each new pixel is the mean over the area that it covers."""
    return _resize(_area, images, size, align_corners, False, name or "ResizeArea")


_METHODS: dict[Any, Callable[[Axis], Taps]] = {
    **dict.fromkeys([ResizeMethod.BILINEAR, "bilinear"], _linear),
    **dict.fromkeys([ResizeMethod.NEAREST_NEIGHBOR, "nearest"], _nearest),
    **dict.fromkeys([ResizeMethod.BICUBIC, "bicubic"], _cubic),
    **dict.fromkeys([ResizeMethod.AREA, "area"], _area),
}


def resize_images(
    images: TensorLike,
    size: TensorLike,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resize by a `ResizeMethod`. Images that are known to have that size already keep their dtype.

    With `preserve_aspect_ratio` the result is the largest that fits inside `size`.

    >>> resize_images(creation.ones([4, 6, 3]), [8, 9], preserve_aspect_ratio=True).shape.as_list()
    [6, 9, 3]
    """
    if method not in _METHODS:
        raise ValueError(f"resize_images needs a ResizeMethod, but got {method!r}")
    with name_scope(name, "resize", [images, size]) as scope:
        x, size = as_images(images), to_int32(size)
        if preserve_aspect_ratio:
            size = _fitted(*sides(x), *unstack(size, 2))
        given, wanted = static_value(shape(x)[HEIGHT:-1]), static_value(size)
        if given is not None and wanted is not None and given.tolist() == wanted.tolist():
            return identity(x, scope)
        return _resize(_METHODS[method], x, size, align_corners, False, scope)


def _fitted(height: Tensor, width: Tensor, *room: Tensor) -> Tensor:
    """The largest size of that proportion within `room`. It is in integers so that it is known if theirs are."""
    sizes = [_rounded_quotient(height * room[1], width), _rounded_quotient(width * room[0], height)]
    return convert_to_tensor([maximum(minimum(size, limit), 1) for size, limit in zip(sizes, room)])


def _rounded_quotient(a: Tensor, b: Tensor) -> Tensor:
    """A half goes to the even neighbour."""
    return (2 * a + b - 1 + a // b % 2) // (2 * b)


def resize_image_with_pad(
    image: TensorLike,
    target_height: TensorLike,
    target_width: TensorLike,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
) -> Tensor:
    """Resize without distortion to fit the target, and fill the rest evenly with zeros."""
    with name_scope(None, "resize_image_with_pad", [image]):
        x, target = as_images(image), integers(target_height, target_width)
        old, room = to_float(shape(x)[HEIGHT:-1]), to_float(convert_to_tensor(target))
        excess = old / room
        fitted = old / maximum(excess[0], excess[1])
        top, left = unstack(maximum(to_int32(floor((room - fitted) / 2)), 0), 2)
        resized = resize_images(x, maximum(to_int32(floor(fitted)), 1), method, align_corners)
        return pad_to_bounding_box(resized, top, left, *target)
