"""The ops of `tf.summary`. Each gives a serialized `Summary`, as a scalar string."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from ...base import dtypes
from ...graph import (
    GraphKeys,
    OpType,
    ShapeError,
    Tensor,
    TensorLike,
    TensorType,
    convert_to_tensor,
    get_default_graph,
    name_scope,
)
from ...graph.sizes import known
from ...ops._shared import ALL
from . import encoding

Keys = Iterable[str] | None

_SUMMARY = TensorType(dtypes.string, ())


def scalar(name: str, tensor: TensorLike, collections: Keys = None, family: str | None = None) -> Tensor:
    """One point of a curve."""
    return _summary(SCALAR, name, tensor, collections, family)


def histogram(name: str, values: TensorLike, collections: Keys = None, family: str | None = None) -> Tensor:
    """How `values` are distributed. The run fails if any is not finite."""
    return _summary(HISTOGRAM, name, values, collections, family)


def image(
    name: str, tensor: TensorLike, max_outputs: int = 3, collections: Keys = None, family: str | None = None
) -> Tensor:
    """The first few of a batch of images, `[batch, height, width, channels]`."""
    return _summary(IMAGE, name, tensor, collections, family, max_images=int(max_outputs))


def audio(
    name: str,
    tensor: TensorLike,
    sample_rate: TensorLike,
    max_outputs: int = 3,
    collections: Keys = None,
    family: str | None = None,
) -> Tensor:
    """The first few of a batch of sounds, `[batch, frames]` or `[batch, frames, channels]`, from -1 to 1."""
    return _summary(AUDIO, name, tensor, collections, family, sample_rate, max_outputs=int(max_outputs))


def text(name: str, tensor: TensorLike, collections: Keys = None) -> Tensor:
    """Strings, which TensorBoard shows as Markdown."""
    return _summary(TEXT, name, tensor, collections, None)


def merge(inputs: Sequence[TensorLike], collections: Keys = None, name: str | None = None) -> Tensor:
    """One summary that holds all of `inputs`."""
    with name_scope(name and _cleaned(name), "Merge", inputs):
        merged = MERGE(*inputs)
    merged.graph.add_to_collections(collections or (), merged)
    return merged


def merge_all(key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None) -> Tensor | None:
    """The summaries of the default graph as one, or None if it has none."""
    summaries = get_default_graph().get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None


def _summary(
    definition: OpType, name: str, x: TensorLike, keys: Keys, family: str | None, *more: TensorLike, **attrs: Any
) -> Tensor:
    prefix = f"{_cleaned(family)}/" if family else ""
    with name_scope(prefix + _cleaned(name), definition.name, [x]) as scope:
        summary = definition(prefix + scope[:-1], convert_to_tensor(x), *more, name=scope, **attrs)
    summary.graph.add_to_collections([GraphKeys.SUMMARIES] if keys is None else keys, summary)
    return summary


def _cleaned(name: str) -> str:
    """As in TensorFlow, so that a curve keeps its tag when a script moves here."""
    return re.sub(r"[^-/\w.]", "_", name).lstrip("/")


def _scalar_type(tag: TensorType, tensor: TensorType) -> TensorType:
    tensor.with_rank(0, "a tensor")
    return _summary_type(tag, tensor)


def _summary_type(*inputs: TensorType) -> TensorType:
    return _SUMMARY


def _image_type(tag: TensorType, tensor: TensorType, *, max_images: int) -> TensorType:
    if not tensor.dtype.is_floating and tensor.dtype is not dtypes.uint8:
        raise TypeError(f"needs floats or uint8, but got {tensor.dtype.name}")
    _, height, width, channels = tensor.with_rank(4, "a batch of images")
    if (known(channels) and channels not in (1, 3, 4)) or 0 in (height, width):
        raise ShapeError(f"needs images with 1, 3 or 4 channels and some pixels, but got {[height, width, channels]}")
    if max_images < 1:
        raise ShapeError(f"needs max_outputs of at least 1, but got {max_images}")
    return _SUMMARY


def _audio_type(tag: TensorType, tensor: TensorType, sample_rate: TensorType, *, max_outputs: int) -> TensorType:
    if tensor.rank not in (None, 2, 3):
        raise ShapeError(f"needs a batch of sounds, of rank 2 or 3, but got rank {tensor.rank}")
    return _SUMMARY


def _on_the_host(name: str, infer: Any, host: Any, kinds: str = "fiu", alike: slice = slice(1, 2)) -> OpType:
    return OpType(name, infer, host=host, alike=alike, kinds=kinds, differentiable=False)


SCALAR = _on_the_host("ScalarSummary", _scalar_type, encoding.scalar)
HISTOGRAM = _on_the_host("HistogramSummary", _summary_type, encoding.histogram)
IMAGE = _on_the_host("ImageSummary", _image_type, encoding.image)
AUDIO = _on_the_host("AudioSummaryV2", _audio_type, encoding.audio, kinds="f")
TEXT = _on_the_host("TextSummary", _summary_type, encoding.text, kinds="O")
MERGE = _on_the_host("MergeSummary", _summary_type, encoding.merge, kinds="O", alike=ALL)
