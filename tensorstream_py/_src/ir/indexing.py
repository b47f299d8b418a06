"""Primitives that read or write at computed positions."""

from collections.abc import Sequence

from .leaves import absent, build, full
from .value import Primitive, Value, Window


def gather(x: Value, indices: Value, axis: int = 0) -> Value:
    """The slices of `x` at `indices` along `axis`, as in `np.take`. An index below zero or past the end gives zeros."""
    shape = x.shape[:axis] + indices.shape + x.shape[axis + 1 :]
    if x.is_absent or x.size == 0:
        return absent(shape, x.dtype)
    return build(Primitive.GATHER, (x, indices), axis, x.dtype, shape)


def scatter(mode: str, base: Value, indices: Value, updates: Value) -> Value:
    """`base` after row `indices[i]` has had `updates[i]` added to it, or put in its place, for each i in turn.

    `mode` is "add" or "set". An index below zero or past the end is skipped.
    """
    assert indices.rank == 1 and updates.shape == indices.shape + base.shape[1:], (base, indices, updates)
    if updates.size == 0 or (updates.is_absent and mode == "add"):
        return base
    return build(Primitive.SCATTER, (base, indices, updates), mode, base.dtype, base.shape)


def windows(images: Value, window: Window, counts: Sequence[int], sizes: Sequence[int], outside: float = 0) -> Value:
    """The patches of `images` [N, H, W, C], as an array [N, *counts, *sizes, C].

    `counts` is the number of patches along height and width, and `sizes` is their height and width. A tap that falls
    off the image reads `outside`.
    """
    shape = (images.shape[0], *counts, *sizes, images.shape[3])
    if images.is_absent and outside == 0:
        return absent(shape, images.dtype)
    if images.size == 0:
        return full(shape, outside, images.dtype)
    return build(Primitive.WINDOWS, (images,), (window, outside), images.dtype, shape)


def overlap_add(windows: Value, window: Window, image_size: Sequence[int]) -> Value:
    """The adjoint of `windows`: images [N, *image_size, C] in which each pixel is the sum of the taps that read it."""
    shape = (windows.shape[0], *image_size, windows.shape[5])
    if windows.is_absent or windows.size == 0:
        return absent(shape, windows.dtype)
    return build(Primitive.OVERLAP_ADD, (windows,), window, windows.dtype, shape)
