"""Values that are better computed as other primitives, so that fewer kinds of kernel are needed."""

import math

import numpy as np

from tensorstream_py import ir
from tensorstream_py.ir import Primitive

from ..kernel import Target
from .offsets import is_one, varies
from .products import STREAMED_B_BYTES, products_of

LONGEST_SERIAL_SEARCH = 256


def simpler(value: ir.Value, target: Target) -> ir.Value:
    """A value with the same elements, which may be `value` itself."""
    match value.primitive:
        case Primitive.REDUCE | Primitive.SCAN | Primitive.DOT if value.dtype == np.float16:
            args = tuple(ir.cast(arg, np.float32) for arg in value.args)
            return ir.cast(ir.Value(value.primitive, args, value.attr, np.dtype(np.float32), value.shape), value.dtype)
        case Primitive.ARG_REDUCE:
            length = value.args[0].shape[value.attr[1]]
            return _search_by_reductions(value) if varies(length) or length > LONGEST_SERIAL_SEARCH else value
        case Primitive.DOT:
            thin = _thin_dot(value)
            return value if thin is value or (target.is_cpu and _gains_as_a_product(value, target)) else thin
    return value


def _gains_as_a_product(dot: ir.Value, target: Target) -> bool:
    """Whether a CPU has a kernel for this thin dot that is worth more than fusing it."""
    (product,) = products_of(dot, target, ())
    operands = [x.args[0] if x.primitive is Primitive.RESHAPE else x for x in dot.args]
    if windows := [x for x in operands if x.primitive is Primitive.WINDOWS]:
        # With one channel, vectors have to lie along the rows of the image, as only a product's do.
        return any(x.shape[5] == 1 for x in windows) or product.lies_along_batch()
    width = target.width(dot.dtype)
    if product.sums_in_lanes(width):  # several rows then arrive side by side
        return (
            _are_weights(product.a) and product.a.size * dot.dtype.itemsize >= STREAMED_B_BYTES and bool(product.rows)
        )
    return _are_weights(product.b) and product.suits_streaming(width)


def _are_weights(x: ir.Value) -> bool:
    return x.primitive in (Primitive.INPUT, Primitive.CONSTANT) and not varies(x.size)


def _search_by_reductions(value: ir.Value) -> ir.Value:
    (x,), (function, axis) = value.args, value.attr
    extreme = ir.expand(ir.reduce(function, x, [axis]), [axis])
    is_found = ir.apply("eq", x, extreme) | ir.apply("ne", x, x)
    return ir.reduce("min", ir.select(is_found, ir.iota(x.shape, axis, value.dtype), np.iinfo(value.dtype).max), [axis])


def _thin_dot(dot: ir.Value) -> ir.Value:
    """A dot with a vector, or an outer product, reuses nothing that it loads. As a sum of products it can be fused."""
    (a, b), axes = dot.args, dot.attr
    a_free, b_free = axes.free_axes(a.rank, b.rank)
    # The axes of the result are numbered first, then the summed ones.
    batch, summed = range(len(axes.a_batch)), range(dot.rank, dot.rank + len(axes.a_summed))
    rows, columns = range(len(batch), len(batch) + len(a_free)), range(len(batch) + len(a_free), dot.rank)
    a_numbers = [number for _, number in sorted(zip(axes.a_batch + a_free + axes.a_summed, [*batch, *rows, *summed]))]
    b_numbers = [n for _, n in sorted(zip(axes.b_batch + b_free + axes.b_summed, [*batch, *columns, *summed]))]
    sizes = dot.shape + tuple(a.shape[axis] for axis in axes.a_summed)

    def are_trivial(numbers: range) -> bool:
        return is_one(math.prod(sizes[number] for number in numbers))

    if are_trivial(summed):
        order = list(range(len(sizes)))
    elif are_trivial(columns):
        order = [*columns, *a_numbers]
    elif are_trivial(rows):
        order = [*rows, *b_numbers]
    else:
        return dot

    def arranged(x: ir.Value, numbers: list[int]) -> ir.Value:
        x = ir.transpose(x, [numbers.index(number) for number in order if number in numbers])
        return ir.expand(x, [axis for axis, number in enumerate(order) if number not in numbers])

    terms = arranged(a, a_numbers) * arranged(b, b_numbers)
    total = ir.reduce("add", terms, [order.index(number) for number in summed])
    kept = [number for number in order if number not in summed]
    return ir.transpose(total, [kept.index(number) for number in range(dot.rank)])
