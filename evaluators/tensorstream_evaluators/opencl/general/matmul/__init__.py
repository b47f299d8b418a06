"""The kernels of a `Product`."""

import math

from tensorstream_py import ir

from ...kernel import Kernel, Stored, Target
from ..offsets import ceil_div, varies
from ..products import LEAST_PANEL_ROWS, Product, size_of
from .base import Parts
from .blocks import BlockMultiplier
from .channels import ChannelMultiplier
from .groups import GpuMultiplier, Grid
from .panels import PanelMultiplier
from .registers import CpuMultiplier
from .streams import StreamMultiplier, part_length

__all__ = ["multiply", "multiply_whole", "parts_of"]

PART_TERMS = 1024  # a longer sum in a product with a small result is cut into parts, for the cache and for accuracy
SMALL_RESULT = 1 << 16  # elements
PARTS_BUDGET = 1 << 22  # elements in the results of all the parts
SHORT_GPU_SUM = 256  # terms that take less time than the launch that would combine their parts
LEAST_GPU_TERMS = 64  # of a part that is made only to fill a GPU
GROUPS_PER_UNIT = 2  # that fill one


def parts_of(product: Product, value: ir.Value, target: Target) -> Parts | None:
    """How the sum is cut, unless it is whole for every batch."""
    count = ir.derived(_part_count, size_of(product.summed), value.size)
    return (_cpu_parts if target.is_cpu else _gpu_parts)(product, value, count, target)


def _part_count(terms: int, results: int) -> int:
    return max(1, min(ceil_div(terms, PART_TERMS), PARTS_BUDGET // results))


def _cpu_parts(product: Product, value: ir.Value, count: int, target: Target) -> Parts | None:
    terms, outermost = size_of(product.summed), size_of(product.summed[:1])
    results = size_of([*product.batch, *product.rows, *product.columns])
    if product.suits_streaming(target.width(value.dtype)) and not varies(results):
        length = part_length(product, target)
        return Parts.of(terms, length, value) if varies(terms) or length < terms else None
    is_long = varies(terms) or terms > 2 * PART_TERMS
    is_small = not varies(value.size) and value.size <= SMALL_RESULT
    is_one_vector_axis = len(product.summed) == 1 and product.sums_in_lanes(target.width(value.dtype))
    if not is_long or not is_small or is_one_vector_axis:
        return None
    return Parts.of(outermost, ceil_div(outermost, count), value)


def _gpu_parts(product: Product, value: ir.Value, count: int, target: Target) -> Parts | None:
    terms, grid = size_of(product.summed), Grid.of(product, target)
    if not varies(terms) and terms <= SHORT_GPU_SUM:
        return None
    filling = GROUPS_PER_UNIT * target.compute_units // (size_of(product.batch) * math.prod(grid.tiles(product)))
    return Parts.of(terms, ir.derived(_gpu_part_length, terms, count, filling, grid.depth), value)


def _gpu_part_length(terms: int, count: int, filling: int, depth: int) -> int:
    if terms <= SHORT_GPU_SUM:
        return terms
    length = max(LEAST_GPU_TERMS, ceil_div(terms, max(count, filling)))
    return length + -length % depth


def multiply(product: Product, out: Stored, parts: Parts | None, target: Target) -> Kernel:
    if not target.is_cpu:
        return GpuMultiplier(product, out, parts, target).write()
    return cpu_multiplier(product, target.width(out.dtype))(product, out, parts, target).write()


def multiply_whole(product: Product, out: ir.Value, target: Target) -> list[Kernel]:
    """Without parts. Where the rows may be few or many there is a kernel for each case, and the other has no groups."""
    usual = multiply(product, out, None, target)
    if not (target.is_cpu and product.may_suit_streaming(target.width(out.dtype))):
        return [usual]
    streaming = StreamMultiplier(product, out, None, target).write()
    are_many = ir.derived(min, size_of(product.rows) // LEAST_PANEL_ROWS, 1)
    for kernel, runs in (usual, are_many), (streaming, 1 - are_many):
        kernel.groups *= runs
        kernel.cycles *= runs
    return [usual, streaming]


def cpu_multiplier(product: Product, width: int) -> type[CpuMultiplier | ChannelMultiplier]:
    if product.lies_along_batch():
        return ChannelMultiplier
    if product.suits_streaming(width):
        return StreamMultiplier
    if product.suits_blocks(width):
        return BlockMultiplier
    return PanelMultiplier if product.suits_panels(width) else CpuMultiplier
