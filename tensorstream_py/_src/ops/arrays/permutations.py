"""Making and inverting permutations, of elements or of axes."""

from ... import ir
from ...graph import OpType, Site, Tensor, TensorLike, TensorType, static_value
from .._shared import require_integers
from ..math.elementwise import cast
from ..math.logic import equal
from ..math.reductions import reduce_any
from . import creation
from .joining import concat
from .shaping import expand_dims, rank, reshape, size
from .sorting import TOP_K


def invert_permutation(x: TensorLike, name: str | None = None) -> Tensor:
    """The vector `y` with `y[x[i]] == i`."""
    return INVERT_PERMUTATION(x, name=name)


def _inverse_type(x: TensorType) -> TensorType:
    require_integers(x, "positions")
    return TensorType(x.dtype, x.with_rank(1, "a permutation"))


def _lower_inverse(site: Site, x: ir.Value) -> ir.Value:
    order, positions = ir.argsort(x), ir.iota(x.shape, 0, x.dtype)
    is_in_place = ir.apply("eq", ir.gather(x, order), positions)
    site.require(is_in_place, f"needs each position below {x.size} exactly once")
    return ir.cast(order, x.dtype)


INVERT_PERMUTATION = OpType("InvertPermutation", _inverse_type, _lower_inverse, differentiable=False)


def axes_first(x: Tensor, axes: Tensor) -> Tensor:
    """The permutation that puts `axes` first, in their order, and leaves the order of the other axes."""
    every, listed = creation.range(rank(x)), reshape(cast(axes, "int32"), [-1]) % rank(x)
    is_listed = reduce_any(equal(expand_dims(every, 1), listed), 1)
    _, others = TOP_K.build(cast(is_listed, "int32"), rank(x) - size(listed), ascending=True).outputs
    return concat([listed, others], 0)


def inverse_permutation(perm: Tensor) -> TensorLike:
    """What undoes a transpose by `perm`, which may count axes from the end."""
    axes = static_value(perm)
    if axes is None:
        return invert_permutation(perm % size(perm, out_type=perm.dtype))
    return (axes % max(axes.size, 1)).argsort()
