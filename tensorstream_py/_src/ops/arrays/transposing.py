"""Named ways of reordering axes, for tensors of any rank, known or not."""

from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope, static_value
from ...graph.sizes import normalize_axis
from ..core.basics import ensure_shape
from ..math.complex_parts import conj
from ..math.logic import equal, select
from ..math.reductions import reduce_prod
from . import creation
from .joining import unstack
from .shaping import rank, reshape, shape, transpose


def swap_axes(x: Tensor, a: int, b: int, name: str | None = None) -> Tensor:
    if x.type.rank is None:
        axes, first, second = creation.range(rank(x)), a % rank(x), b % rank(x)
        return transpose(x, select(equal(axes, first), second, select(equal(axes, second), first, axes)), name)
    order = list(range(x.type.rank))
    a, b = (normalize_axis(axis, len(order)) for axis in (a, b))
    order[a], order[b] = b, a
    return transpose(x, order, name)


def matrix_transpose(a: TensorLike, name: str | None = "matrix_transpose", conjugate: bool = False) -> Tensor:
    """Swap the last two axes."""
    with name_scope(name, "matrix_transpose", [a]):
        a = convert_to_tensor(a, name="a")
        if a.type.rank in (0, 1):
            raise ValueError(f"matrix_transpose needs a tensor of rank 2 or more, but got shape {a.shape}")
        return swap_axes(conj(a) if conjugate else a, -2, -1, "transpose")


def as_matrix(x: Tensor, leading: TensorLike) -> Tensor:
    """`x` with a row for each position along its first `leading` axes."""
    return reshape(x, [reduce_prod(shape(x)[:leading]), reduce_prod(shape(x)[leading:])])


def depth_to_space(input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC") -> Tensor:
    """Spread the channels of each pixel over a square of pixels, `block_size` wide.

    >>> depth_to_space(creation.zeros([1, 3, 3, 8]), 2).shape.as_list()
    [1, 6, 6, 2]
    """
    with name_scope(name, "DepthToSpace", [input]) as scope:
        images, (n, h, w, c) = _image_sizes(input, block_size, data_format)
        b, c = block_size, c // block_size**2
        if data_format == "NHWC":
            return _regrouped(images, [n, h, w, b, b, c], [0, 1, 3, 2, 4, 5], [n, h * b, w * b, c], scope)
        return _regrouped(images, [n, b, b, c, h, w], [0, 3, 4, 1, 5, 2], [n, c, h * b, w * b], scope)


def space_to_depth(input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC") -> Tensor:
    """Gather each square of pixels, `block_size` wide, into the channels of one pixel."""
    with name_scope(name, "SpaceToDepth", [input]) as scope:
        images, (n, h, w, c) = _image_sizes(input, block_size, data_format)
        b, h, w = block_size, h // block_size, w // block_size
        if data_format == "NHWC":
            return _regrouped(images, [n, h, b, w, b, c], [0, 1, 3, 2, 4, 5], [n, h, w, c * b * b], scope)
        return _regrouped(images, [n, c, h, b, w, b], [0, 3, 5, 1, 2, 4], [n, c * b * b, h, w], scope)


def _image_sizes(input: TensorLike, block_size: int, data_format: str) -> tuple[Tensor, list[Tensor]]:
    """The images, with their number, height, width and channels."""
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"Expected a data_format of NHWC or NCHW, but got {data_format!r}")
    if block_size < 2:
        raise ValueError(f"Expected a block_size of at least 2, but got {block_size}")
    images = ensure_shape(input, [None] * 4)
    sizes = unstack(shape(images))
    return images, [sizes[data_format.index(letter)] for letter in "NHWC"]


def _regrouped(x: Tensor, parts: list[TensorLike], order: list[int], sizes: list[Tensor], name: str) -> Tensor:
    # With an unknown batch, only a single image shows while the graph is built whether the blocks fit.
    one_image, its_parts = x.shape[1:].num_elements(), static_value(convert_to_tensor(parts[1:]))
    if one_image is not None and its_parts is not None and its_parts.prod() != one_image:
        raise ValueError(f"{name[:-1]!r} needs images that divide into blocks, but got shape {x.shape}")
    return reshape(transpose(reshape(x, parts), order), sizes, name)
