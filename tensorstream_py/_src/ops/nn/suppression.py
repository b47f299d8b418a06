"""Choosing the best of overlapping boxes. Each choice depends on those before it, so the host makes them."""

from collections.abc import Callable

import numpy as np

from ...base import dtypes
from ...graph import OpType, ShapeError, TensorType, Unknown
from ...graph.sizes import merge_sizes


def _indices_type(boxes: TensorType, scores: TensorType, *settings: TensorType) -> TensorType:
    merge_sizes(boxes.with_rank(2, "boxes")[0], scores.with_rank(1, "scores")[0], "a score for each box")
    for setting in settings:
        setting.with_rank(0, "a limit or a threshold")
    return TensorType(dtypes.int32, [Unknown()])


def _suppress_type(boxes: TensorType, *others: TensorType) -> list[TensorType]:
    merge_sizes(boxes.with_rank(2, "boxes")[1], 4, "four numbers for each box")
    indices = _indices_type(boxes, *others)
    return [indices, TensorType(boxes.dtype, indices.shape), TensorType(dtypes.int32, ())]


def _greedily(
    overlaps_with: Callable[[int], np.ndarray], scores: np.ndarray, limit: int, most: float, least: float, sigma: float
) -> list[np.ndarray]:
    scores = scores.copy()
    chosen: list[int] = []
    remaining = np.flatnonzero(scores > least)
    while remaining.size and len(chosen) < limit:
        chosen.append(best := int(remaining[scores[remaining].argmax()]))
        remaining = remaining[remaining != best]
        overlaps = overlaps_with(best)[remaining]
        if sigma > 0:
            scores[remaining] *= np.exp(-0.5 * overlaps**2 / sigma)
        remaining = remaining[scores[remaining] > least if sigma > 0 else ~(overlaps > most)]
    return [np.array(chosen, np.int32), scores[chosen], np.array(len(chosen))]


def _suppress(boxes: np.ndarray, scores: np.ndarray, limit: int, most: float, *others: float) -> list[np.ndarray]:
    if not 0 <= most <= 1:
        raise ShapeError(f"needs an iou_threshold from 0 to 1, but got {most}")
    starts, ends = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    areas = (ends - starts).prod(1)

    def overlaps_with(best: int) -> np.ndarray:
        shared = (np.minimum(ends, ends[best]) - np.maximum(starts, starts[best])).clip(0).prod(1)
        return np.divide(shared, areas + areas[best] - shared, out=np.zeros_like(shared), where=shared > 0)

    return _greedily(overlaps_with, scores, limit, most, *others)


def _suppress_by_overlaps(overlaps: np.ndarray, scores: np.ndarray, limit: int, *thresholds: float) -> list[np.ndarray]:
    if overlaps.shape[0] != overlaps.shape[1]:
        raise ShapeError(f"needs a square matrix of overlaps, but got shape {list(overlaps.shape)}")
    most, least = thresholds
    return _greedily(lambda best: overlaps[:, best], scores, limit, most, least, sigma=0)[:1]


SUPPRESS = OpType("NonMaxSuppressionV5", _suppress_type, host=_suppress, differentiable=False)
SUPPRESS_BY_OVERLAPS = OpType(
    "NonMaxSuppressionWithOverlaps", _indices_type, host=_suppress_by_overlaps, differentiable=False
)
