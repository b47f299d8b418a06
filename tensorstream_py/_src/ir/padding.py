"""Padding images so that windows stay inside them."""

from collections.abc import Sequence

from .generality import at_most
from .indexing import windows
from .layout import reshape
from .value import Value, Window

Margins = list[tuple[int, int]]  # before and after the image, along its height and its width


def margins(images: Value, window: Window, counts: Sequence[int], taps: Sequence[int]) -> Margins:
    """How far windows reach outside `images`. Where that depends on a remainder, it is the most for any."""
    return [
        (at_most(before), at_most((count - 1) * stride + (tap_count - 1) * dilation + 1 - before - size))
        for stride, dilation, before, count, tap_count, size in zip(*window, counts, taps, images.shape[1:3])
    ]


def with_margins(images: Value, extra: Margins, outside: float = 0) -> Value:
    """`images` with so many pixels added, as one value that one kernel writes."""
    if not any(before or after for before, after in extra):
        return images
    sizes = [before + size + after for size, (before, after) in zip(images.shape[1:3], extra)]
    padded = windows(images, Window((1, 1), (1, 1), tuple(before for before, _ in extra)), sizes, (1, 1), outside)
    return reshape(padded, (images.shape[0], *sizes, images.shape[3]))


def padded_for(
    images: Value, window: Window, counts: Sequence[int], taps: Sequence[int], outside: float = 0
) -> tuple[Value, Window]:
    """Images and a window that give the same patches, none of which reaches outside."""
    extra = [(max(0, before), max(0, after)) for before, after in margins(images, window, counts, taps)]
    before = tuple(margin - added for margin, (added, _) in zip(window.before, extra))
    return with_margins(images, extra, outside), window._replace(before=before)
