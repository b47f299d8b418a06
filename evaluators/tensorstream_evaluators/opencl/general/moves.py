"""Copies that a CPU makes a row or a square at a time, because an element at a time would not fill its vectors."""

import math

from tensorstream_py import ir

from .. import scalars
from ..kernel import Kernel, Target
from .elements import Elements
from .fusion import Fusion
from .offsets import Offset, ceil_div, strides_of, view_of, weighted
from .squares import load_transposed


def pad(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    (images,), (window, outside) = value.args, value.attr
    code = Elements("pad", target, fusion)
    (count, height, width, channels), (top, left) = images.shape, window.before
    length, padded_length, start = width * channels, value.shape[2] * channels, left * channels
    pixels, filling = code.vectors(length, [images]), code.vectors(padded_length, [])
    with code.shared_loop(count * value.shape[1]) as step:
        image, y = code.divide(step, value.shape[1])
        row = code.text(y + -top)
        code.line(f"const bool is_margin = !({code.is_below(row, height)});")
        with code.loop(filling.total) as number:
            column = code.vector_at(number, filling)
            first, last_inside = code.text(column), code.number(start + length - filling.width)
            with code.block(f"if (is_margin || {first} < {code.number(start)} || {first} > {last_inside})"):
                code.store(step * padded_length + column, {value: code.literal(outside, value.dtype)})
        with code.block("if (!is_margin)"):
            source = (image * height + code.counter(row, height)) * length
            with code.loop(pixels.total) as number:
                column = code.vector_at(number, pixels)
                code.store(step * padded_length + start + column, {value: code.at(images, source + column)})
    return [code.finish(count * value.shape[1], code.cycles * pixels.total)]


def transpose(value: ir.Value, target: Target, fusion: Fusion) -> list[Kernel]:
    code, view, side = Elements("transpose", target, fusion), view_of(value), target.width(value.dtype)
    assert view
    kernel, helpers, dtype = code.kernel, code.kernel.helpers, value.dtype
    down, out_strides = view.strides.index(1), strides_of(view.sizes)
    scales = [side if axis in (down, len(view.sizes) - 1) else 1 for axis in range(len(view.sizes))]
    counts = list(map(ceil_div, view.sizes, scales))
    with code.shared_loop(math.prod(counts)) as step:
        corner = list(map(Offset.__mul__, code.unravel(step, counts), scales))
        source = f"{kernel.read(value.args[0])} + {code.text(weighted(corner, view.strides))}"
        out = f"{kernel.write(value)} + {code.text(weighted(corner, out_strides))}"
        rows, columns = (f"{code.argument(view.sizes[axis])} - ({code.text(corner[axis])})" for axis in (down, -1))
        code.line(f"{scalars.register_type(dtype, side)} square[{side}];")
        code.line(load_transposed(source, code.argument(view.strides[-1]), columns, "square", 1, dtype, side, helpers))
        with code.block(f"ROLLED for (int row = 0; row < LESSER({rows}, {side}); row++)"):
            start = f"{out} + row * {code.argument(out_strides[down])}"
            code.line(scalars.store_lanes(start, "1", columns, "square[row]", dtype, side, helpers))
    return [code.finish(math.prod(counts), side * side)]
