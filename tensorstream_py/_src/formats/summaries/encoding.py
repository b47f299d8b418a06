"""Arrays as `Summary` messages. Each function is the host side of one op, and gives its one output."""

import functools
import io
import sys
import wave
from typing import Any, NoReturn

import numpy as np

from ...base import errors, extras
from .. import protos
from ..graphs.attributes import tensor_to_proto

_DARKEST = 1e-6  # an image with no brighter pixel is black


def scalar(tag: np.ndarray, value: np.ndarray) -> list[bytes]:
    return _serialized([{"tag": tag.item(), "simple_value": float(value)}])


def text(tag: np.ndarray, strings: np.ndarray) -> list[bytes]:
    metadata = {"plugin_data": {"plugin_name": "text"}}
    return _serialized([{"tag": tag.item(), "tensor": tensor_to_proto(strings), "metadata": metadata}])


def histogram(tag: np.ndarray, values: np.ndarray) -> list[bytes]:
    values = np.sort(values, axis=None).astype(np.float64)  # much quicker than searching for each one's bucket
    extremes = np.append(values[:1], values[-1:])
    if not np.isfinite(extremes).all():
        _refuse(f"{'Nan' if np.isnan(values).any() else 'Infinity'} in summary histogram for: {tag.item().decode()}")
    limits = _bucket_limits()
    counts = np.diff(np.searchsorted(values, limits[:-1]), prepend=0, append=values.size)
    kept = (counts > 0) | np.append(counts[1:] > 0, True)  # a run of empty buckets becomes one
    with np.errstate(over="ignore"):
        fields = {
            "min": extremes.min(initial=sys.float_info.max),
            "max": extremes.max(initial=-sys.float_info.max),
            "num": values.size,
            "sum": values.sum(),
            "sum_squares": np.square(values).sum(),
            "bucket_limit": limits[kept].tolist(),
            "bucket": counts[kept].tolist(),
        }
    return _serialized([{"tag": tag.item(), "histo": fields}])


@functools.cache
def _bucket_limits() -> np.ndarray:
    """TensorFlow's: each is a tenth above the last, from 1e-12 to 1e20, on both sides of zero."""
    ladder = np.cumprod([1e-12, *[1.1] * 800])
    positive = np.append(ladder[ladder < 1e20], sys.float_info.max)
    return np.concatenate([-positive[::-1], [0], positive])


def image(tag: np.ndarray, images: np.ndarray, *, max_images: int) -> list[bytes]:
    pillow = extras.require("PIL.Image", "images", "An image summary")
    values = []
    for number, pixels in enumerate(images[:max_images]):
        height, width, depth = pixels.shape
        png, pixels = io.BytesIO(), _as_bytes(pixels)
        pillow.fromarray(pixels[..., 0] if depth == 1 else pixels).save(png, "PNG")
        fields = {"height": height, "width": width, "colorspace": depth, "encoded_image_string": png.getvalue()}
        values.append(
            {"tag": tag.item().decode() + (f"/image/{number}" if max_images > 1 else "/image"), "image": fields}
        )
    return _serialized(values)


def _as_bytes(pixels: np.ndarray) -> np.ndarray:
    """Floats are stretched to fill the range, with zero at grey if any is negative. Those not finite turn red."""
    if pixels.dtype == np.uint8:
        return pixels
    is_finite = np.isfinite(pixels).all(axis=-1, keepdims=True)
    pixels = np.where(is_finite, pixels, 0).astype(np.promote_types(pixels.dtype, np.float32))
    span, zero = (127, 128) if pixels.min() < 0 else (255, 0)
    extreme = np.abs(pixels).max()
    levels = pixels * (span / extreme if extreme >= _DARKEST else 0) + zero
    return np.where(is_finite, levels, [255, 0, 0, 255][: pixels.shape[-1]]).astype(np.uint8)


def audio(tag: np.ndarray, sounds: np.ndarray, sample_rate: np.ndarray, *, max_outputs: int) -> list[bytes]:
    if not sample_rate >= 1:
        _refuse(f"An audio summary needs a positive sample_rate, but got {sample_rate}")
    values = []
    for number, sound in enumerate(sounds[:max_outputs]):
        samples = np.clip(np.round(np.nan_to_num(sound.astype(np.float64)) * 2**15), -(2**15), 2**15 - 1)
        content, channels = io.BytesIO(), sound.shape[1] if sound.ndim == 2 else 1
        with wave.open(content, "wb") as file:
            file.setparams((channels, 2, round(float(sample_rate)), len(sound), "NONE", ""))
            file.writeframes(samples.astype(np.int16).tobytes())
        fields = {"sample_rate": float(sample_rate), "num_channels": channels, "length_frames": len(sound)}
        encoded = {"encoded_audio_string": content.getvalue(), "content_type": "audio/wav"}
        name = tag.item().decode() + (f"/audio/{number}" if max_outputs > 1 else "/audio")
        values.append({"tag": name, "audio": fields | encoded})
    return _serialized(values)


def merge(*inputs: np.ndarray) -> list[bytes]:
    merged = protos.Summary()
    for content in (content for summaries in inputs for content in summaries.flat):
        try:
            merged.MergeFromString(content)
        except protos.protobuf("message").DecodeError:
            _refuse(f"summary.merge needs summaries, but got {content[:40]!r}")
    tags = set()
    for value in merged.value:
        if value.tag in tags:
            _refuse(f"Duplicate tag {value.tag} found in summary inputs")
        tags.add(value.tag)
    return [merged.SerializeToString()]


def _serialized(values: list[dict[str, Any]]) -> list[bytes]:
    return [protos.Summary(value=values).SerializeToString()]


def _refuse(message: str) -> NoReturn:
    raise errors.InvalidArgumentError(None, None, message)
