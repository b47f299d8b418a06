"""Primitives that read or write at computed positions."""

from collections.abc import Sequence

from .leaves import absent, build, full
from .value import Primitive, Value, Window


def gather(x: Value, indices: Value, axis: int = 0) -> Value:
    shape = x.shape[:axis] + indices.shape + x.shape[axis + 1 :]
    if x.is_absent or x.size == 0:
        return absent(shape, x.dtype)
    return build(Primitive.GATHER, (x, indices), axis, x.dtype, shape)


def scatter(mode: str, base: Value, indices: Value, updates: Value) -> Value:
    """`base` after row `indices[i]` has had `updates[i]` added to it, or put in its place, for each i in turn."""
    assert indices.rank == 1 and updates.shape == indices.shape + base.shape[1:], (base, indices, updates)
    if updates.size == 0 or (updates.is_absent and mode == "add"):
        return base
    return build(Primitive.SCATTER, (base, indices, updates), mode, base.dtype, base.shape)


def windows(images: Value, window: Window, counts: Sequence[int], sizes: Sequence[int], outside: float = 0) -> Value:
    shape = (images.shape[0], *counts, *sizes, images.shape[3])
    if images.is_absent and outside == 0:
        return absent(shape, images.dtype)
    if images.size == 0:
        return full(shape, outside, images.dtype)
    return build(Primitive.WINDOWS, (images,), (window, outside), images.dtype, shape)


def overlap_add(windows: Value, window: Window, image_size: Sequence[int]) -> Value:
    shape = (windows.shape[0], *image_size, windows.shape[5])
    if windows.is_absent or windows.size == 0:
        return absent(shape, windows.dtype)
    return build(Primitive.OVERLAP_ADD, (windows,), window, windows.dtype, shape)
