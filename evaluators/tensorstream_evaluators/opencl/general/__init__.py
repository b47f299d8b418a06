"""The general schedule: every primitive as fused kernels, with vectors on a CPU and work-groups on a GPU."""

from tensorstream_py import ir
from tensorstream_py.ir import Primitive

from ..kernel import Kernel, Target
from . import copies, moves, reductions, sorting, winograd
from .fusion import Cluster, Fusion
from .matmul import multiply, multiply_whole, parts_of
from .reductions import combine

__all__ = ["Fusion", "combine", "kernels_of"]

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
    if step in fusion.convolutions:
        kernels = winograd.kernels(fusion.convolutions[step], step, target)
    else:
        kernels = (_products if step in fusion.products else _KERNELS[step.primitive])(step, target, fusion)
    for kernel in kernels:
        kernel.computes.append(step)
    return kernels


def _products(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    product, *others = fusion.products[value]
    if others or not (parts := parts_of(product, value, target)):
        return [kernel for each in fusion.products[value] for kernel in multiply_whole(each, value, target)]
    return reductions.in_parts(value, "add", parts.total, lambda out: multiply(product, out, parts, target), target)
