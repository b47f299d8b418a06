"""TensorFlow's ops on pictures and volumes."""

from collections.abc import Callable
from typing import Any

from ....autodiff.gradients import gradients
from ....base import dtypes
from ....graph import Tensor
from ....networks.nn import patches, volumes
from ....networks.vision import boxes, colours, resizing
from ....ops.arrays.joining import concat
from ....ops.arrays.shaping import shape
from ....ops.core.basics import identity
from ....ops.math.elementwise import cast
from ....ops.nn.suppression import SUPPRESS
from ... import images
from .networks import adjoint

Converter = Callable[..., Tensor]


def _resizer(resize: Converter) -> Converter:
    def converter(x: Tensor, size: Tensor, *, align_corners: bool = False, half_pixel_centers: bool = False) -> Tensor:
        return resize(x, size, align_corners, half_pixel_centers=half_pixel_centers)

    return converter


def _unresizer(resize: Converter) -> Converter:
    """The gradient's op takes the old images, or only their size."""

    def converter(
        grad: Tensor, old: Tensor, *, align_corners: bool = False, half_pixel_centers: bool = False
    ) -> Tensor:
        sizes, is_size = shape(grad), resize is resizing.resize_nearest_neighbor
        by_images = adjoint(
            lambda x: resize(x, sizes[1:3], align_corners, half_pixel_centers=half_pixel_centers),
            concat([sizes[:1], old, sizes[3:]], 0) if is_size else shape(old),
            grad,
        )
        return by_images if is_size else cast(by_images, old.dtype)

    return converter


def _of_volumes(function: Converter) -> Converter:
    def converter(
        *inputs: Tensor,
        strides: Any,
        padding: str,
        data_format: str = "NDHWC",
        dilations: Any = None,
        ksize: Any = None,
    ) -> Tensor:
        per_axis = {"dilations": dilations} if ksize is None else {"ksize": ksize}
        return function(*inputs, strides=strides, padding=padding, data_format=data_format, **per_axis)

    return converter


def _max_pool3d_grad(x: Tensor, y: Tensor, grad: Tensor, **attrs: Any) -> Tensor:
    x = identity(x)  # so that no other path from it counts
    return gradients(volumes.max_pool3d(x, **attrs), x, grad, mode="reverse")[0]


def _crop(*inputs: Tensor, method: str = "bilinear", extrapolation_value: float = 0) -> Tensor:
    image, corners, numbers, size = inputs
    return boxes.crop_and_resize(image, corners, numbers, size, method, extrapolation_value)


def _first_suppression(corners: Tensor, scores: Tensor, limit: Tensor, *, iou_threshold: float = 0.5) -> Tensor:
    return boxes.non_max_suppression(corners, scores, limit, iou_threshold)


def _padded_suppression(*inputs: Tensor, pad_to_max_output_size: bool = False) -> tuple[Tensor, Tensor]:
    corners, scores, limit, most, least = inputs
    return boxes.non_max_suppression_padded(corners, scores, limit, most, least, pad_to_max_output_size)


def _decode(
    contents: Tensor, *, channels: int = 0, dtype: Any = dtypes.uint8, expand_animations: bool = True
) -> Tensor:
    return images.decode_image(contents, channels, dtype, expand_animations=expand_animations)


_RESIZES = {
    "ResizeNearestNeighbor": resizing.resize_nearest_neighbor,
    "ResizeBilinear": resizing.resize_bilinear,
    "ResizeBicubic": resizing.resize_bicubic,
}

CONVERTERS: dict[str, Callable[..., Any]] = {
    **{op: _resizer(resize) for op, resize in _RESIZES.items()},
    **{f"{op}Grad": _unresizer(resize) for op, resize in _RESIZES.items()},
    "ResizeArea": lambda x, size, *, align_corners=False: resizing.resize_area(x, size, align_corners),
    "CropAndResize": _crop,
    "ExtractImagePatches": lambda x, *, ksizes, strides, rates, padding: patches.extract_image_patches(
        x, ksizes, strides, rates, padding
    ),
    "RGBToHSV": colours.rgb_to_hsv,
    "HSVToRGB": colours.hsv_to_rgb,
    "AdjustContrastv2": colours.adjust_contrast,
    "AdjustHue": colours.adjust_hue,
    "AdjustSaturation": colours.adjust_saturation,
    "NonMaxSuppression": _first_suppression,
    **dict.fromkeys(["NonMaxSuppressionV2", "NonMaxSuppressionV3"], boxes.non_max_suppression),
    "NonMaxSuppressionV4": _padded_suppression,
    "NonMaxSuppressionV5": lambda *inputs: SUPPRESS.build(*inputs).outputs,
    "NonMaxSuppressionWithOverlaps": boxes.non_max_suppression_overlaps,
    "DecodeImage": _decode,
    "DecodeBmp": lambda contents, *, channels=0: images.decode_bmp(contents, channels),
    "DecodeGif": images.decode_gif,
    # Volumes
    "Conv3D": _of_volumes(volumes.conv3d),
    "MaxPool3D": _of_volumes(volumes.max_pool3d),
    "AvgPool3D": _of_volumes(volumes.avg_pool3d),
    "Conv3DBackpropInputV2": _of_volumes(
        lambda sizes, filter, grad, **attrs: volumes.conv3d_transpose(grad, filter, sizes, **attrs)
    ),
    "Conv3DBackpropFilterV2": _of_volumes(
        lambda x, sizes, grad, **attrs: adjoint(lambda filter: volumes.conv3d(x, filter, **attrs), sizes, grad)
    ),
    "MaxPool3DGrad": _of_volumes(_max_pool3d_grad),
    "AvgPool3DGrad": _of_volumes(
        lambda sizes, grad, **attrs: adjoint(lambda x: volumes.avg_pool3d(x, **attrs), sizes, grad)
    ),
}
