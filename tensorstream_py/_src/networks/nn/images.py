"""Convolution and pooling, for images with their channels last ("NHWC") or first ("NCHW")."""

import operator
from typing import Any, Protocol

from ...base.naming import named
from ...graph import OpType, Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops._shared import either
from ...ops.arrays.shaping import expand_dims, shape, squeeze
from ...ops.math.elementwise import as_one_dtype
from ...ops.nn.convolution import CONV2D, CONV2D_BACKPROP_FILTER, CONV2D_BACKPROP_INPUT
from ...ops.nn.pooling import AVG_POOL, MAX_POOL


def per_axis(given: Any, role: str, data_format: str) -> tuple[int, ...]:
    """One number for each axis, from one for all the spatial axes, one for each of them, or one for every axis."""
    spatial = [axis for axis in data_format if axis not in "NC"]
    numbers = [operator.index(n) for n in (given if hasattr(given, "__len__") else [1 if given is None else given])]
    if len(numbers) not in (1, len(spatial), len(data_format)) or min(numbers) < 1:
        raise ValueError(f"{role} needs a positive number for each axis of {data_format}, but got {given!r}")
    by_axis = dict(zip(data_format if len(numbers) == len(data_format) else spatial, numbers * len(spatial)))
    if by_axis.get("N", 1) != 1 or by_axis.get("C", 1) != 1:
        raise ValueError(f"{role} other than 1 along the batch or the channels is unsupported, but got {given!r}")
    return tuple(by_axis.get(axis, 1) for axis in data_format)


def sliding(strides: Any, padding: Any, data_format: str | None, **others: Any) -> dict[str, Any]:
    """The attributes of an op that slides a window."""
    data_format = data_format or "NHWC"
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"data_format must be 'NHWC' or 'NCHW', but got {data_format!r}")
    attrs = {role: per_axis(given, role, data_format) for role, given in {"strides": strides, **others}.items()}
    return {**attrs, **_padding(padding, data_format), "data_format": data_format}


def _padding(padding: Any, data_format: str) -> dict[str, Any]:
    if padding in ("SAME", "VALID"):
        return {"padding": padding}
    pairs = padding if isinstance(padding, (list, tuple)) else []
    amounts = tuple(operator.index(amount) for pair in pairs for amount in pair)
    if (len(pairs), len(amounts)) != (4, 8) or min(amounts) < 0 or any([*pairs[0], *pairs[data_format.index("C")]]):
        raise ValueError(
            "padding must be 'SAME', 'VALID', or a [before, after] for each axis with zeros for the batch and "
            f"the channels, but got {padding!r}"
        )
    return {"padding": "EXPLICIT", "explicit_paddings": amounts}


def conv2d(
    input: TensorLike,
    filter: TensorLike = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: TensorLike = None,
) -> Tensor:
    """Correlate images with a filter of shape [height, width, input channels, output channels].

    If the images have several times as many channels as the filter takes, each such group feeds its own share of the
    output channels.

    >>> from tensorstream_py import ones
    >>> conv2d(ones([8, 28, 28, 1]), ones([5, 5, 1, 32]), [1, 2, 2, 1], "SAME").shape.as_list()
    [8, 14, 14, 32]
    """
    attrs = sliding(strides, padding, data_format, dilations=dilations)
    return CONV2D(input, either("filters", filters, "filter", filter), name=name, **attrs)


def conv2d_backprop_input(
    input_sizes: TensorLike,
    filter: TensorLike = None,
    out_backprop: TensorLike = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: TensorLike = None,
) -> Tensor:
    """The gradient of `conv2d` by its input."""
    attrs = sliding(strides, padding, data_format, dilations=dilations)
    filter = either("filters", filters, "filter", filter)
    return CONV2D_BACKPROP_INPUT(input_sizes, filter, out_backprop, name=name, **attrs)


def conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: Any,
    padding: Any,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv2d` by its filter."""
    attrs = sliding(strides, padding, data_format, dilations=dilations)
    return CONV2D_BACKPROP_FILTER(input, filter_sizes, out_backprop, name=name, **attrs)


def conv2d_transpose(
    value: TensorLike = None,
    filter: TensorLike = None,
    output_shape: TensorLike = None,
    strides: Any = None,
    padding: Any = "SAME",
    data_format: str = "NHWC",
    name: str | None = None,
    input: TensorLike = None,
    filters: TensorLike = None,
    dilations: Any = None,
) -> Tensor:
    """The adjoint of a `conv2d` that takes images of `output_shape` to the shape of `value`."""
    value, filter = either("input", input, "value", value), either("filters", filters, "filter", filter)
    with name_scope(name, "conv2d_transpose", [value, filter, output_shape]) as scope:
        value, filter = as_one_dtype(value, filter)
        if isinstance(output_shape, (list, tuple)) and isinstance(output_shape[0], int) and output_shape[0] == -1:
            output_shape = [shape(value)[0], *output_shape[1:]]
        attrs = sliding(strides, padding, data_format, dilations=dilations)
        return CONV2D_BACKPROP_INPUT(output_shape, filter, value, name=scope, **attrs)


def _as_one_row(definition: OpType, x: Tensor, *others: Tensor, name: str, padding: str, **settings: Any) -> Tensor:
    """Apply an op on images to sequences, as images of height one."""
    given = settings.pop("data_format") or "NWC"
    if given not in ("NWC", "NCW", "NHWC", "NCHW"):
        raise ValueError(f"data_format must be 'NWC' or 'NCW', but got {given!r}")
    of_sequences = given.replace("H", "")
    height = of_sequences.index("W")
    pairs = {role: (1, per_axis(numbers, role, of_sequences)[height]) for role, numbers in settings.items()}
    attrs = sliding(padding=padding, data_format=of_sequences.replace("W", "HW"), **pairs)
    return squeeze(definition(expand_dims(x, height), *others, name=name, **attrs), [height])


def conv1d(
    value: TensorLike = None,
    filters: TensorLike = None,
    stride: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool | None = None,
    data_format: str | None = None,
    name: str | None = None,
    input: TensorLike = None,
    dilations: Any = None,
) -> Tensor:
    """Correlate sequences with a filter of shape [width, input channels, output channels]."""
    value = either("input", input, "value", value)
    with name_scope(name, "conv1d", [value, filters]) as scope:
        value, filters = as_one_dtype(value, filters)
        settings = {"strides": stride, "dilations": dilations, "data_format": data_format}
        return _as_one_row(CONV2D, value, expand_dims(filters, 0), name=scope, padding=padding, **settings)


class Pool2D(Protocol):
    def __call__(
        self,
        value: TensorLike = None,
        ksize: Any = None,
        strides: Any = None,
        padding: Any = None,
        data_format: str = "NHWC",
        name: str | None = None,
        input: TensorLike = None,
    ) -> Tensor: ...


def _pool2d(definition: OpType, doc: str) -> Pool2D:
    def function(
        value: TensorLike = None,
        ksize: Any = None,
        strides: Any = None,
        padding: Any = None,
        data_format: str = "NHWC",
        name: str | None = None,
        input: TensorLike = None,
    ) -> Tensor:
        if ksize is None or strides is None:
            raise TypeError(f"{definition.operation} needs both ksize and strides")
        attrs = sliding(strides, padding, data_format, ksize=ksize)
        return definition(either("input", input, "value", value), name=name, **attrs)

    return named(function, definition.operation, doc)


max_pool = max_pool2d = _pool2d(MAX_POOL, "The maximum of each window. At a tie, the first takes the whole gradient.")
avg_pool = avg_pool2d = _pool2d(AVG_POOL, "The mean of the pixels in each window, not counting the padding.")


class Pool1D(Protocol):
    def __call__(
        self,
        input: TensorLike,
        ksize: Any,
        strides: Any,
        padding: str,
        data_format: str = "NWC",
        name: str | None = None,
    ) -> Tensor: ...


def _pool1d(definition: OpType, public_name: str) -> Pool1D:
    def function(
        input: TensorLike, ksize: Any, strides: Any, padding: str, data_format: str = "NWC", name: str | None = None
    ) -> Tensor:
        with name_scope(name, f"{definition.name}1d", [input]) as scope:
            settings = {"ksize": ksize, "strides": strides, "data_format": data_format}
            return _as_one_row(definition, convert_to_tensor(input), name=scope, padding=padding, **settings)

    return named(function, public_name, f"`{definition.operation}` for sequences.")


max_pool1d, avg_pool1d = _pool1d(MAX_POOL, "max_pool1d"), _pool1d(AVG_POOL, "avg_pool1d")
