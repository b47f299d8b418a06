"""The image functions that `scipy.misc` had up to SciPy 1.1, through Pillow."""

import numbers
from typing import Any

import numpy as np

from ...base import extras

__all__ = ["bytescale", "fromimage", "imread", "imresize", "imrotate", "imsave", "toimage"]


def _pillow() -> Any:
    return extras.require("PIL.Image", "images", "scipy.misc")


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0) -> np.ndarray:
    """Bytes stay as they are. Of anything else, `cmin` to `cmax`, by default its own range, become `low` to `high`."""
    data = np.asarray(data)
    if data.dtype == np.uint8:
        return data
    data = data if data.dtype.kind == "f" else data.astype(float)
    cmin, cmax = data.min() if cmin is None else cmin, data.max() if cmax is None else cmax
    if not 0 <= low <= high <= 255 or cmax < cmin:
        raise ValueError(f"Cannot scale from {cmin}..{cmax} to the bytes {low}..{high}")
    stretched = (data - cmin) * ((high - low) / (cmax - cmin or 1)) + low
    return (stretched.clip(low, high) + 0.5).astype(np.uint8)


def toimage(
    arr: Any,
    high: int = 255,
    low: int = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Any:
    """A Pillow image, stretched as by `bytescale`. The channels are the first axis of size 3, or else of size 4."""
    data = np.asarray(arr)
    if data.ndim == 2 and mode in ("F", "I", "1"):
        plain = data > high if mode == "1" else data.astype(np.float32 if mode == "F" else np.int32)
        return _pillow().fromarray(plain)
    pixels = bytescale(data, cmin, cmax, high, low)
    if data.ndim == 2:
        image = _pillow().fromarray(pixels)
        if pal is not None:
            image.putpalette(np.asarray(pal, np.uint8).tobytes())
        return image
    if data.ndim != 3 or not {3, 4} & set(data.shape):
        raise ValueError(f"An image needs two axes, or three with 3 or 4 channels, but got shape {data.shape}")
    axis = data.shape.index(3 if 3 in data.shape else 4) if channel_axis is None else channel_axis
    pixels = np.moveaxis(pixels, axis, -1)
    mode = mode or ("RGB" if pixels.shape[2] == 3 else "RGBA")
    if _pillow().getmodebands(mode) != pixels.shape[2]:
        raise ValueError(f"The mode {mode} does not have {pixels.shape[2]} channels")
    return _pillow().frombytes(mode, pixels.shape[1::-1], pixels.tobytes())


def fromimage(im: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    """The pixels of a Pillow image, in its own `mode` by default. With `flatten` they are grey, in float32."""
    if mode is None and im.mode in ("P", "1"):
        mode = "L" if im.mode == "1" else "RGBA" if "transparency" in im.info else "RGB"
    converted = im.convert(mode) if mode else im
    return np.array(converted.convert("F") if flatten else converted)


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    """The pixels of a file, as `fromimage` gives them."""
    with _pillow().open(name) as image:
        return fromimage(image, flatten, mode)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    """Write an array, stretched as by `bytescale`."""
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> np.ndarray:
    """Bytes of another size: a height and a width, a factor if it is a float, or a percentage if it is an integer."""
    image = toimage(arr, mode=mode)
    if isinstance(size, numbers.Real):
        factor = float(size) / (100 if isinstance(size, numbers.Integral) else 1)
        size = image.height * factor, image.width * factor
    return fromimage(image.resize((int(size[1]), int(size[0])), _resampling(interp)))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> np.ndarray:
    """Bytes of the same size, turned anticlockwise by `angle` degrees."""
    return fromimage(toimage(arr).rotate(angle, _resampling(interp)))


def _resampling(interp: str) -> Any:
    return _pillow().Resampling["BICUBIC" if interp == "cubic" else interp.upper()]
