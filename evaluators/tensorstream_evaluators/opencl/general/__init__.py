"""The general schedule: every primitive as fused kernels, with vectors on a CPU and work-groups on a GPU."""

from tensorstream_py import ir
from tensorstream_py.ir import Primitive

from ..kernel import Kernel, Target
from . import copies, moves, reductions, sorting
from .fusion import Cluster, Fusion
from .matmul import Parts, multiply
from .offsets import ceil_div, varies
from .products import size_of

__all__ = ["Fusion", "kernels_of"]

PART_TERMS = 1024  # a longer sum in a product with a small result is cut into parts, for the cache and for accuracy
SMALL_RESULT = 1 << 16  # elements
PARTS_BUDGET = 1 << 22  # elements in the results of all the parts

_KERNELS = {
    Primitive.CONCAT: copies.concat,
    Primitive.WINDOWS: moves.pad,
    Primitive.TRANSPOSE: moves.transpose,
    Primitive.SCATTER: copies.scatter,
    Primitive.ARGSORT: sorting.argsort,
    Primitive.REDUCE: reductions.reduce,
    Primitive.ARG_REDUCE: reductions.search,
    Primitive.SCAN: reductions.scan,
}


def kernels_of(step: Cluster | ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    if isinstance(step, Cluster):
        return copies.elementwise(step, target, fusion)
    kernels = (_products if step in fusion.products else _KERNELS[step.primitive])(step, target, fusion)
    for kernel in kernels:
        kernel.computes.append(step)
    return kernels


def _products(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    product, *others = fusion.products[value]
    terms, outermost = size_of(product.summed), size_of(product.summed[:1])
    is_long = varies(terms) or terms > 2 * PART_TERMS
    is_small = not varies(value.size) and value.size <= SMALL_RESULT
    is_one_vector_axis = len(product.summed) == 1 and product.sums_in_lanes(target.width(value.dtype))
    if others or not is_long or not is_small or (is_one_vector_axis and target.is_cpu):
        return [multiply(each, value, None, target) for each in fusion.products[value]]
    length = ceil_div(outermost, min(ceil_div(terms, PART_TERMS), PARTS_BUDGET // value.size))
    parts = Parts(ir.Varying(ceil_div(outermost, length)), length, value.size)
    return reductions.in_parts(
        value, "add", parts.total, lambda out: multiply(product, out, parts, target), target, fusion
    )
