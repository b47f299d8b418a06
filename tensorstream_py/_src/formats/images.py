"""Pictures as files, coded on the host by Pillow. An image has the shape [height, width, channels]."""

import io
from typing import Any

import numpy as np

from ..base import dtypes, errors, extras
from ..graph import OpType, ShapeError, Tensor, TensorLike, TensorType, Unknown, convert_to_tensor, name_scope
from ..graph.sizes import known
from ..networks.vision.colours import convert_image_dtype
from ..networks.vision.geometry import crop_to_bounding_box
from ..ops.arrays.joining import unstack
from ..ops.arrays.shaping import shape
from ..ops.core.basics import ensure_shape, identity

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # Pillow's, by the number of channels
_PNG_BIT_DEPTH = 24  # where in a file it is


def _pillow() -> Any:
    return extras.require("PIL.Image", "images", "tf.image")


def decode_png(contents: TensorLike, channels: int = 0, dtype: Any = dtypes.uint8, name: str | None = None) -> Tensor:
    """The pixels of a PNG or JPEG file's bytes, in so many `channels`, or for 0 in as many as the file has."""
    return DECODE_PNG(contents, channels=channels, dtype=dtypes.as_dtype(dtype), ratio=1, name=name)


def decode_jpeg(
    contents: TensorLike,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """Like `decode_png`, and `ratio` times smaller. `dct_method` is a hint, and the accurate method is always used."""
    if not fancy_upscaling or try_recover_truncated:
        raise NotImplementedError("decode_jpeg does not support fancy_upscaling=False or try_recover_truncated=True")
    return DECODE_JPEG(contents, channels=channels, dtype=dtypes.uint8, ratio=ratio, name=name)


def _decoded_type(contents: TensorType, *, channels: int, dtype: dtypes.DType, ratio: int) -> TensorType:
    contents.with_rank(0, "contents")
    if dtype not in (dtypes.uint8, dtypes.uint16):
        raise TypeError(f"needs a dtype of uint8 or uint16, but got {dtype.name}")
    if channels not in (0, *_MODES) or ratio not in (1, 2, 4, 8):
        raise ShapeError(f"needs 0 to 4 channels and a ratio of 1, 2, 4 or 8, but got {channels} and {ratio}")
    return TensorType(dtype, [Unknown(), Unknown(), channels or Unknown()])


def _decode(contents: np.ndarray, *, channels: int, dtype: dtypes.DType, ratio: int) -> list[np.ndarray]:
    pillow, data = _pillow(), contents.item()
    try:
        with pillow.open(io.BytesIO(data), formats=["PNG", "JPEG"]) as image:
            is_deep = image.format == "PNG" and data[_PNG_BIT_DEPTH] == 16
            if image.mode == "I;16":
                pixels = _spread(np.asarray(image), channels or 1)
                return [pixels if dtype is dtypes.uint16 else pixels >> 8]
            if is_deep and dtype is dtypes.uint16:
                raise errors.UnimplementedError(
                    None, None, "Of PNG files with 16 bits, only grey ones decode to uint16"
                )
            pixels = _pixels(image, _MODES[channels or _own_channels(image)], ratio)
    except (OSError, SyntaxError, ValueError, pillow.DecompressionBombError) as error:
        raise ShapeError(f"needs the bytes of a whole PNG or JPEG file ({error})") from None
    return [pixels.astype(dtype.numpy) * (dtype.max // 255)]


def _own_channels(image: Any) -> int:
    return (1 if image.mode in ("1", "L", "LA") else 3) + image.has_transparency_data


def _pixels(image: Any, mode: str, ratio: int) -> np.ndarray:
    shrunk = tuple(-(-side // ratio) for side in image.size)
    if image.format == "JPEG":
        image.draft(mode, tuple(max(side // ratio, 1) for side in image.size))
    # An image with a side shorter than the ratio is not shrunk enough while it is decoded.
    converted = image.convert(mode).resize(shrunk) if image.format == "JPEG" else image.convert(mode)
    return np.atleast_3d(np.asarray(converted))


def _spread(grey: np.ndarray, channels: int) -> np.ndarray:
    """A grey image in so many channels, of which the second or fourth is opaque."""
    opaque = np.full_like(grey, np.iinfo(grey.dtype).max)
    return np.stack([grey] * (1 if channels < 3 else 3) + [opaque] * (channels % 2 == 0), -1)


DECODE_PNG = OpType("DecodePng", _decoded_type, host=_decode, alike=slice(1), kinds="O", differentiable=False)
DECODE_JPEG = OpType("DecodeJpeg", _decoded_type, host=_decode, alike=slice(1), kinds="O", differentiable=False)


def decode_image(
    contents: TensorLike,
    channels: int | None = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """The pixels of a PNG, JPEG, BMP or GIF file. A GIF has an axis of frames first, if animations are expanded."""
    with name_scope(name, "decode_image", [contents]) as scope:
        dtype = dtypes.as_dtype(dtype)
        stored = dtype if dtype is dtypes.uint16 else dtypes.uint8
        pixels = DECODE_IMAGE(contents, channels=channels or 0, dtype=stored, expand_animations=expand_animations)
        return convert_image_dtype(pixels, dtype, name=scope)


def decode_bmp(contents: TensorLike, channels: int = 0, name: str | None = None) -> Tensor:
    """The pixels of a BMP file."""
    return decode_image(contents, channels, name=name or "DecodeBmp", expand_animations=False)


def decode_gif(contents: TensorLike, name: str | None = None) -> Tensor:
    """The frames of a GIF file, in three channels."""
    return ensure_shape(decode_image(contents, 3), [None, None, None, 3], name or "DecodeGif")


def decode_and_crop_jpeg(
    contents: TensorLike, crop_window: TensorLike, channels: int = 0, name: str | None = None, **options: Any
) -> Tensor:
    """The part of `decode_jpeg` at [top, left, height, width]."""
    with name_scope(name, "DecodeAndCropJpeg", [contents, crop_window]) as scope:
        top, left, height, width = unstack(crop_window, 4)
        return identity(
            crop_to_bounding_box(decode_jpeg(contents, channels, **options), top, left, height, width), scope
        )


def extract_jpeg_shape(contents: TensorLike, output_type: Any = dtypes.int32, name: str | None = None) -> Tensor:
    """The shape of `decode_jpeg`."""
    return shape(decode_jpeg(contents), name or "ExtractJpegShape", output_type)


def _any_decoded_type(contents: TensorType, *, expand_animations: bool, **attrs: Any) -> TensorType:
    still = _decoded_type(contents, ratio=1, **attrs)
    return TensorType(still.dtype, None) if expand_animations else still


def _decode_any(
    contents: np.ndarray, *, channels: int, dtype: dtypes.DType, expand_animations: bool
) -> list[np.ndarray]:
    pillow, data = _pillow(), contents.item()
    if data.startswith((b"\x89PNG", b"\xff\xd8")):
        return _decode(contents, channels=channels, dtype=dtype, ratio=1)
    try:
        with pillow.open(io.BytesIO(data), formats=["BMP", "GIF"]) as image:
            is_animation, frames = expand_animations and image.format == "GIF", []
            mode = _MODES[channels or (3 if image.format == "GIF" else _own_channels(image))]
            for number in range(image.n_frames if is_animation else 1):
                image.seek(number)
                frames.append(_pixels(image, mode, ratio=1).astype(dtype.numpy) * (dtype.max // 255))
    except (OSError, SyntaxError, ValueError, EOFError, pillow.DecompressionBombError) as error:
        raise ShapeError(f"needs the bytes of a whole PNG, JPEG, BMP or GIF file ({error})") from None
    return [np.stack(frames) if is_animation else frames[0]]


DECODE_IMAGE = OpType(
    "DecodeImage", _any_decoded_type, host=_decode_any, alike=slice(1), kinds="O", differentiable=False
)


def encode_png(image: TensorLike, compression: int = -1, name: str | None = None) -> Tensor:
    """The bytes of a PNG file, for an image of uint8 with 1 to 4 channels, or of uint16 with one."""
    if not -1 <= compression <= 9:
        raise ValueError(f"encode_png needs a compression from 0 to 9, or -1, but got {compression}")
    return ENCODE_PNG(image, format="PNG", compress_level=compression, name=name)


def encode_jpeg(
    image: TensorLike,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    name: str | None = None,
) -> Tensor:
    """The bytes of a JPEG file, for an image of uint8 with one channel or three."""
    if format not in ("", "grayscale", "rgb") or not 0 <= quality <= 100:
        raise ValueError(f"encode_jpeg needs a known format and a quality up to 100, but got {format!r} and {quality}")
    options = {"quality": quality, "progressive": progressive, "optimize": optimize_size}
    channels = {"": None, "grayscale": 1, "rgb": 3}[format]
    image = ensure_shape(convert_to_tensor(image, dtypes.uint8), [None, None, channels])
    return ENCODE_JPEG(image, format="JPEG", subsampling=2 * chroma_downsampling, name=name, **options)


def adjust_jpeg_quality(image: TensorLike, jpeg_quality: int, name: str | None = None) -> Tensor:
    """The image as it comes back from a JPEG file of that quality."""
    with name_scope(name, "adjust_jpeg_quality", [image]) as scope:
        x = convert_to_tensor(image)
        file = encode_jpeg(convert_image_dtype(x, dtypes.uint8, saturate=True), quality=jpeg_quality)
        return convert_image_dtype(ensure_shape(decode_jpeg(file), x.shape), x.dtype, name=scope)


def _encoded_type(image: TensorType, *, format: str, **options: Any) -> TensorType:
    if image.dtype not in (dtypes.uint8, dtypes.uint16):
        raise TypeError(f"needs an image of uint8 or uint16, but got {image.dtype.name}")
    height, width, channels = image.with_rank(3, "an image")
    allowed = [1] if image.dtype is dtypes.uint16 else list(_MODES) if format == "PNG" else [1, 3]
    if 0 in (height, width) or (known(channels) and channels not in allowed):
        raise ShapeError(f"needs pixels, whose number of channels in {image.dtype.name} is one of {allowed}")
    return TensorType(dtypes.string, ())


def _encode(image: np.ndarray, **options: Any) -> list[np.ndarray]:
    file = io.BytesIO()
    _pillow().fromarray(image[..., 0] if image.shape[-1] == 1 else image).save(file, **options)
    return [np.array(file.getvalue(), object)]


ENCODE_PNG = OpType("EncodePng", _encoded_type, host=_encode, differentiable=False)
ENCODE_JPEG = OpType("EncodeJpeg", _encoded_type, host=_encode, differentiable=False)
