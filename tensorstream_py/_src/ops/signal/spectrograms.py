"""Short-time Fourier transforms, with their frames, windows and mel scale."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import dtypes
from ...graph import Tensor, TensorLike, constant, convert_to_tensor, name_scope, static_value
from ..arrays import creation
from ..arrays.gathering import gather_or_zero, ungather
from ..arrays.joining import concat
from ..arrays.shaping import expand_dims, reshape, shape
from ..math.elementwise import cast, ceil, cos, log2, maximum, multiply, rsqrt
from ..math.logic import equal, select
from ..math.products import matmul
from .fourier import irfft, resized, rfft

Window = Callable[..., Tensor]


def _positions(count: TensorLike, length: TensorLike, step: TensorLike) -> Tensor:
    """Where in the signal each point of each frame lies."""
    return expand_dims(creation.range(count) * step, 1) + creation.range(length)


def frame(
    signal: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    pad_end: bool = False,
    pad_value: TensorLike = 0,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """`axis` becomes two: the frames that start `frame_step` apart, and their points.

    With `pad_end`, frames may reach past the end, where `pad_value` lies.
    """
    with name_scope(name, "frame", [signal]) as scope:
        x = convert_to_tensor(signal)
        size = shape(x)[axis]
        count = maximum((size - (1 if pad_end else frame_length)) // frame_step + 1, 0)
        positions = _positions(count, frame_length, frame_step)
        if not pad_end or static_value(pad_value) == 0:
            return gather_or_zero(x, positions, axis, scope)
        is_inside = gather_or_zero(creation.ones_like(x, dtypes.bool), positions, axis)
        return select(is_inside, gather_or_zero(x, positions, axis), cast(pad_value, x.dtype), scope)


def overlap_and_add(signal: TensorLike, frame_step: TensorLike, name: str | None = None) -> Tensor:
    """The adjoint of `frame`: the sum of the frames in the last two axes, laid `frame_step` apart."""
    with name_scope(name, "overlap_and_add", [signal]):
        sizes = shape(frames := convert_to_tensor(signal))
        count, length = sizes[-2], sizes[-1]
        whole = creation.zeros(concat([sizes[:-2], [(count - 1) * frame_step + length]], 0), frames.dtype)
        return ungather(frames, whole, _positions(count, length, frame_step), -1, "zero")


def _raised_cosine(length: TensorLike, periodic: bool, dtype: Any, middle: float, name: str) -> Tensor:
    with name_scope(name, name, [length]) as scope:
        # As in TensorFlow, a window of odd length is symmetric even if it is periodic.
        period = cast(length - 1 + (1 - length % 2) * int(periodic), dtype)
        angles = 2 * math.pi * cast(creation.range(length), dtype) / maximum(period, 1)
        return select(equal(length, 1), 1, middle - (1 - middle) * cos(angles), scope)


def hann_window(
    window_length: TensorLike, periodic: bool = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """A raised cosine that starts at zero."""
    return _raised_cosine(window_length, periodic, dtype, 0.5, name or "hann_window")


def hamming_window(
    window_length: TensorLike, periodic: bool = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """A raised cosine that starts at 0.08."""
    return _raised_cosine(window_length, periodic, dtype, 0.54, name or "hamming_window")


def _fft_length(given: TensorLike, frame_length: TensorLike) -> TensorLike:
    """By default the least power of two that holds a frame."""
    if given is not None:
        return given
    if (known := static_value(frame_length)) is not None:
        return 1 << (int(known) - 1).bit_length()
    return 2 ** cast(ceil(log2(cast(frame_length, dtypes.float32) - 0.5)), dtypes.int32)


def stft(
    signals: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike = None,
    window_fn: Window | None = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    """The `rfft` of each windowed frame along the last axis."""
    with name_scope(name, "stft", [signals]) as scope:
        frames = frame(signals, frame_length, frame_step, pad_end)
        if window_fn:
            frames *= window_fn(frame_length, dtype=frames.dtype)
        return rfft(frames, [_fft_length(fft_length, frame_length)], scope)


def inverse_stft(
    stfts: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike = None,
    window_fn: Window | None = hann_window,
    name: str | None = None,
) -> Tensor:
    """Signals from their `stft`. With `window_fn=inverse_stft_window_fn(frame_step)` they are the original ones."""
    with name_scope(name, "inverse_stft", [stfts]) as scope:
        frames = resized(irfft(stfts, [_fft_length(fft_length, frame_length)]), [frame_length])
        if window_fn:
            frames *= window_fn(frame_length, dtype=frames.dtype)
        return overlap_and_add(frames, frame_step, scope)


def inverse_stft_window_fn(
    frame_step: TensorLike, forward_window_fn: Window = hann_window, name: str | None = None
) -> Window:
    """The window that undoes `forward_window_fn` wherever all the frames that can overlap do."""

    def window(frame_length: TensorLike, dtype: Any) -> Tensor:
        with name_scope(name, "inverse_stft_window_fn"):
            forward, phases = forward_window_fn(frame_length, dtype=dtype), creation.range(frame_length) % frame_step
            energies = ungather(forward * forward, creation.zeros([frame_step], dtype), phases, 0, "zero")
            return forward / gather_or_zero(energies, phases)

    return window


def linear_to_mel_weight_matrix(
    num_mel_bins: int = 20,
    num_spectrogram_bins: Any = 129,
    sample_rate: float = 8000,
    lower_edge_hertz: float = 125.0,
    upper_edge_hertz: float = 3800.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """Triangular filters, one in each column, evenly spaced on HTK's mel scale."""
    if not 0 <= lower_edge_hertz < upper_edge_hertz <= sample_rate / 2:
        raise ValueError(f"The edges must ascend within 0 to {sample_rate / 2} Hz")
    bins = static_value(num_spectrogram_bins) if isinstance(num_spectrogram_bins, Tensor) else num_spectrogram_bins
    if bins is None:
        raise ValueError("num_spectrogram_bins must be known while the graph is built")

    def mels(hertz: Any) -> Any:
        return 1127 * np.log1p(hertz / 700)

    edges, width = np.linspace(mels(lower_edge_hertz), mels(upper_edge_hertz), num_mel_bins + 2, retstep=True)
    distances = np.abs(mels(np.linspace(0, sample_rate / 2, int(bins)))[:, None] - edges[1:-1])
    return constant(np.maximum(0, 1 - distances / width), dtype, name=name or "linear_to_mel_weight_matrix")


def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: TensorLike, name: str | None = None) -> Tensor:
    """Cepstral coefficients: the cosine transform of the last axis, scaled as in HTK."""
    with name_scope(name, "mfccs_from_log_mel_spectrograms", [log_mel_spectrograms]) as scope:
        x = convert_to_tensor(log_mel_spectrograms)
        count = cast(shape(x)[-1], x.dtype)
        places = cast(creation.range(shape(x)[-1]), x.dtype)
        cosines = cos(math.pi / count * expand_dims(places + 0.5, 1) * places)
        return multiply(reshape(matmul(expand_dims(x, -2), cosines), shape(x)), rsqrt(count / 2), scope)
