"""Boxes on images. Each is [top, left, bottom, right], usually as fractions of the height and the width."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops._shared import either
from ...ops.arrays import creation
from ...ops.arrays.gathering import gather, gather_or_zero
from ...ops.arrays.joining import concat, stack, unstack
from ...ops.arrays.shaping import reshape, shape, size
from ...ops.arrays.slice_and_pad import pad
from ...ops.core.aliases import to_float, to_int32
from ...ops.core.basics import ensure_shape
from ...ops.core.debugging import checked
from ...ops.math.elementwise import cast, floor, maximum, minimum, round, sqrt
from ...ops.math.logic import equal, select
from ...ops.math.norms import clip_by_value
from ...ops.math.random import random_uniform
from ...ops.math.reductions import argmax, reduce_any, reduce_max
from ...ops.nn.suppression import SUPPRESS, SUPPRESS_BY_OVERLAPS
from ._shared import sides


def sampled(images: Tensor, numbers: Tensor, rows: Tensor, columns: Tensor, method: str) -> Tensor:
    """The pixels at fractional places within the images of these `numbers`. The three broadcast together."""
    (height, width), sizes = sides(images), shape(images)
    pixels = reshape(images, [sizes[0] * height * width, sizes[3]])

    def at(row: Tensor, column: Tensor) -> Tensor:
        row, column = clip_by_value(to_int32(row), 0, height - 1), clip_by_value(to_int32(column), 0, width - 1)
        return gather_or_zero(pixels, (numbers * height + row) * width + column)

    if method == "nearest":
        return at(floor(rows + 0.5), floor(columns + 0.5))
    top, left = floor(rows), floor(columns)
    corners = [(at(row, left), at(row, left + 1)) for row in (top, top + 1)]
    upper, lower = (a + (b - a) * (columns - left)[..., None] for a, b in corners)
    return upper + (lower - upper) * (rows - top)[..., None]


def _spaced(start: Tensor, end: Tensor, side: Tensor, count: Tensor) -> Tensor:
    """For each box, `count` places from one edge to the other, in pixels. A single one lies in the middle."""
    start, end, last = start[:, None], end[:, None], to_float(side - 1)
    step = (end - start) * last / to_float(maximum(count - 1, 1))
    return select(count > 1, start * last + to_float(creation.range(count)) * step, 0.5 * (start + end) * last)


def crop_and_resize(
    image: TensorLike,
    boxes: TensorLike,
    box_ind: TensorLike = None,
    crop_size: TensorLike = None,
    method: str = "bilinear",
    extrapolation_value: float = 0,
    name: str | None = None,
    box_indices: TensorLike = None,
) -> Tensor:
    """Each box of the image that `box_ind` names, in float32 and of `crop_size`. It has gradients by the boxes too."""
    if method not in ("bilinear", "nearest"):
        raise ValueError(f"crop_and_resize needs the method 'bilinear' or 'nearest', but got {method!r}")
    with name_scope(name, "CropAndResize", [image, boxes]) as scope:
        x = to_float(ensure_shape(image, [None] * 4))
        top, left, bottom, right = unstack(ensure_shape(to_float(boxes), [None, 4]), axis=1)
        numbers = reshape(to_int32(either("box_indices", box_indices, "box_ind", box_ind)), shape(top))
        numbers = checked(numbers, (numbers >= 0) & (numbers < shape(x)[0]), "needs box indices within the batch")
        (height, width), counts = sides(x), unstack(to_int32(crop_size), 2)
        rows, columns = (
            _spaced(top, bottom, height, counts[0])[:, :, None],
            _spaced(left, right, width, counts[1])[:, None],
        )
        inside = (rows >= 0) & (rows <= to_float(height - 1)) & (columns >= 0) & (columns <= to_float(width - 1))
        crops = sampled(x, numbers[:, None, None], rows, columns, method)
        return select(inside[..., None], crops, extrapolation_value, scope)


def _suppress(
    boxes: TensorLike, scores: TensorLike, limit: TensorLike, *settings: TensorLike, name: str
) -> list[Tensor]:
    floats = [to_float(x) for x in (boxes, scores, *settings)]
    return SUPPRESS.build(*floats[:2], to_int32(limit), *floats[2:], name=name).outputs


def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -np.inf,
    name: str | None = None,
) -> Tensor:
    """The indices of the best boxes, but for those whose intersection over union with a better one is too high."""
    settings = iou_threshold, score_threshold, 0
    return _suppress(boxes, scores, max_output_size, *settings, name=name or "non_max_suppression")[0]


def non_max_suppression_with_scores(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -np.inf,
    soft_nms_sigma: TensorLike = 0.0,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """`non_max_suppression`, and the scores. With a `soft_nms_sigma`, an overlap lowers a score instead."""
    settings = iou_threshold, score_threshold, soft_nms_sigma
    indices, kept, _ = _suppress(boxes, scores, max_output_size, *settings, name=name or "non_max_suppression")
    return indices, kept


def non_max_suppression_padded(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -np.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """`non_max_suppression`, perhaps filled up with zeros, and how many boxes it chose."""
    indices = non_max_suppression(boxes, scores, max_output_size, iou_threshold, score_threshold, name)
    count, limit = size(indices), to_int32(max_output_size)
    return reshape(pad(indices, [[0, limit - count]]), [limit]) if pad_to_max_output_size else indices, count


def non_max_suppression_overlaps(
    overlaps: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    overlap_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -np.inf,
    name: str | None = None,
) -> Tensor:
    """`non_max_suppression` by a square matrix of overlaps."""
    thresholds = to_float(overlap_threshold), to_float(score_threshold)
    return SUPPRESS_BY_OVERLAPS(to_float(overlaps), to_float(scores), to_int32(max_output_size), *thresholds, name=name)


# Yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia.
_COLOURS = (
    np.array(
        [[2, 2, 0], [0, 0, 2], [2, 0, 0], [0, 2, 0], [1, 0, 1], [1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 2, 2], [2, 0, 2]]
    )
    / 2
)


def draw_bounding_boxes(
    images: TensorLike, boxes: TensorLike, name: str | None = None, colors: TensorLike = None
) -> Tensor:
    """A batch of float images, each with the outlines of its own boxes, which take the `colors` in turn."""
    with name_scope(name, "DrawBoundingBoxes", [images, boxes]) as scope:
        x = ensure_shape(images, [None] * 4)
        (height, width), channels = sides(x), shape(x)[3]
        edges = to_int32(ensure_shape(to_float(boxes), [None, None, 4]) * to_float([height - 1, width - 1] * 2))
        top, left, bottom, right = unstack(edges[:, None, None], axis=-1)
        rows, columns = creation.range(height)[:, None, None], creation.range(width)[:, None]
        within = (rows >= top) & (rows <= bottom) & (columns >= left) & (columns <= right)
        outline = within & (equal(rows, top) | equal(rows, bottom) | equal(columns, left) | equal(columns, right))
        latest = reduce_max(select(outline, creation.range(shape(edges)[1]), -1), -1)
        table = cast(np.pad(_COLOURS, [(0, 0), (0, 1)], constant_values=1) if colors is None else colors, x.dtype)
        if colors is None:  # on a grey image, every box is white
            table = select(equal(channels, 1), creation.ones_like(table), table)
        paint = gather(table[:, :channels], latest % shape(table)[0])
        return select(latest[..., None] >= 0, paint, x, scope)


class DistortedBox(NamedTuple):
    begin: Tensor
    size: Tensor
    bboxes: Tensor


def sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: int | None = None,
    seed2: int | None = None,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> DistortedBox:
    """A random crop that covers enough of one of the boxes: `begin` and `size` for `tf.slice`, and as a box.

    All attempts are drawn at once, and the first that fits is taken. If none does, it is the whole image.
    """
    (narrowest, widest), (least, most) = aspect_ratio_range or (0.75, 1.33), area_range or (0.05, 1)
    with name_scope(name, "sample_distorted_bounding_box", [image_size, bounding_boxes]):
        image_size, boxes = convert_to_tensor(image_size), reshape(to_float(bounding_boxes), [-1, 4])
        if use_image_if_no_bounding_boxes:
            boxes = concat([boxes, select(size(boxes) > 0, 0.0, [[0.0, 0, 1, 1]])], 0)
        else:
            boxes = checked(boxes, size(boxes) > 0, "needs a box, or use_image_if_no_bounding_boxes=True")
        whole = to_float(image_size[:2])
        pixels, draws = whole[0] * whole[1], random_uniform([4, max_attempts or 100], seed=seed or seed2 or None)
        aspect = narrowest + (widest - narrowest) * draws[0]
        highest = minimum(sqrt(most * pixels / aspect), minimum(whole[0], whole[1] / aspect))
        lowest = minimum(sqrt(least * pixels / aspect), highest)
        height = round(lowest + (highest - lowest) * draws[1])
        extents = maximum(stack([height, minimum(round(height * aspect), whole[1])], 1), 1)
        corners = floor((whole - extents + 1) * stack([draws[2], draws[3]], 1))
        starts, ends = boxes[:, :2] * whole, boxes[:, 2:] * whole
        shared = _area(minimum((corners + extents)[:, None], ends) - maximum(corners[:, None], starts))
        covers = reduce_any(
            (shared >= to_float(min_object_covered) * _area(ends - starts)) & (_area(ends - starts) > 0), 1
        )
        fits = covers & (_area(extents) >= least * pixels) & (_area(extents) <= most * pixels)
        first, found = argmax(to_int32(fits), 0), reduce_any(fits)
        corner, extent = select(found, gather(corners, first), 0), select(found, gather(extents, first), whole)
        begin, sizes = (cast(concat([x, [last]], 0), image_size.dtype) for x, last in [(corner, 0.0), (extent, -1.0)])
        return DistortedBox(begin, sizes, reshape(concat([corner / whole, (corner + extent) / whole], 0), [1, 1, 4]))


def _area(extents: Tensor) -> Tensor:
    return maximum(extents[..., 0], 0) * maximum(extents[..., 1], 0)
