"""The kernels that filter images. One takes the filter to the other basis, and the next does all the rest."""

import itertools

from tensorstream_py import ir

from ...kernel import Kernel, Scratch, Target
from ..offsets import ceil_div
from .base import BLOCK_PATCHES, FLOAT32, OF_FILTER, OF_PATCH, OF_SUMS, PLANES, Writer, block_of, patch_count
from .forms import Filtering


def filtering(form: Filtering, out: ir.Value, target: Target) -> list[Kernel]:
    weights = Scratch(FLOAT32, PLANES * form.filter.shape[2] * form.filter.shape[3])
    return [_changed_filter(form, weights, target), _filtered(form, weights, out, target)]


def _changed_filter(form: Filtering, weights: Scratch, target: Target) -> Kernel:
    """`weights` goes by plane, panel of outputs, input, and output within the panel: the order in which it is read."""
    inputs, outputs = form.filter.shape[2:]
    code, matrix = Writer("winograd_filter", target, outputs), inputs * outputs
    code.kernel.read(form.images)  # so that it waits for them, or the weights of all layers would exist at once
    taps = f"{code.kernel.read(form.filter)} + {code.argument(8 * matrix * form.is_turned)}"
    code.sizes(inputs=inputs, outputs=outputs, tap_stride=-matrix if form.is_turned else matrix)
    with code.shared_loop(ir.Varying(inputs)) as step, code.each("output", "outputs", code.width):
        source, lane = f"{code.text(step)} * outputs + output", f"(ulong)output % {code.panel}"
        square = [code.load(taps, f"{tap} * tap_stride + {source}") for tap in range(9)]
        place = f"(output - {lane}) * inputs + {code.text(step)} * {code.panel} + {lane}"
        for plane, vector in enumerate(code.changed(OF_FILTER, square)):
            code.store(code.kernel.write(weights), f"{plane} * inputs * outputs + {place}", vector)
    return code.finish(inputs, 60 * outputs // code.width)


def _filtered(form: Filtering, weights: Scratch, out: ir.Value, target: Target) -> Kernel:
    """A step is a block of patches and of outputs. It goes through the inputs a block at a time."""
    inputs, outputs = form.filter.shape[2:]
    code, patches = Writer("winograd", target, outputs), patch_count(out.shape)
    depth, breadth = block_of(inputs, code.width), block_of(outputs, code.panel)
    blocks = ceil_div(patches, BLOCK_PATCHES)
    steps = ir.Varying(blocks * (outputs // breadth))
    code.sizes(inputs=inputs, outputs=outputs, depth=depth, breadth=breadth, patches=patches, blocks=blocks)
    code.planes("pixels")
    code.planes("sums")
    with code.shared_loop(steps) as step:
        code.line(f"const long first = {code.text(step)} % blocks * {BLOCK_PATCHES};")
        code.line(f"const long first_output = {code.text(step)} / blocks * breadth;")
        code.line(f"const long count = LESSER(patches - first, {BLOCK_PATCHES});")
        with code.each("first_input", "inputs", "depth"):
            with code.each_patch(out.shape, "count"):
                code.fill("pixels", OF_PATCH, form.images, form.zeros, form.before, "first_input", "depth")
            with code.each("plane", PLANES), code.each("output", "breadth", code.panel):
                _multiply(code, weights)
        with code.each_patch(out.shape, "count"):
            _store_results(code, out)
    return code.finish(steps, PLANES * BLOCK_PATCHES * inputs * breadth // (2 * code.width))


def _multiply(code: Writer, weights: Scratch) -> None:
    """One panel of one plane. A tile that passes `count` works on stale patches, whose sums nothing reads."""
    height = 6 if code.vectors == 2 and code.target.vector_bytes < 64 else 12
    panel = f"(plane * outputs + first_output + output) * inputs + first_input * {code.panel}"
    with code.each("patch", "count", height):
        code.line(f"{code.kind} *tile = sums[plane] + {code.place('output', 'patch')};")
        saved = [[f"tile[{vector * BLOCK_PATCHES + row}]" for vector in range(code.vectors)] for row in range(height)]
        totals = [[code.vector("0") for _ in row] for row in saved]
        pairs = list(zip(itertools.chain(*totals), itertools.chain(*saved)))
        with code.block("if (first_input)"):
            code.line("\n".join(f"{total} = {place};" for total, place in pairs))
        code.line(f"global const float *cursor = {code.kernel.read(weights)} + {panel};")
        with code.each("input", "depth", code.width):
            code.line(f"const float *factors = (float *)(pixels[plane] + {code.place('input', 'patch')});")
            with code.block(
                f'_Pragma("unroll 2") for (long lane = 0; lane < {code.width}; lane++, cursor += {code.panel})'
            ):
                vectors = [code.load("cursor", str(vector * code.width)) for vector in range(code.vectors)]
                code.add_products(totals, [f"factors[{row * code.width} + lane]" for row in range(height)], vectors)
        code.line("\n".join(f"{place} = {total};" for total, place in pairs))


def _store_results(code: Writer, out: ir.Value) -> None:
    code.sizes(height=out.shape[1], width=out.shape[2])
    corner = "((image * height + y) * width + x) * outputs + first_output"
    code.line(f"global float *corner = {code.kernel.write(out)} + {corner};")
    with code.each("output", "breadth", code.width):
        square = [code.vector(f"sums[{plane}][{code.place('output', 'patch')}]") for plane in range(PLANES)]
        for (row, column), vector in zip(itertools.product(range(2), repeat=2), list(code.changed(OF_SUMS, square))):
            with code.block(f"if (y + {row} < height && x + {column} < width)"):
                code.store("corner", f"({row} * width + {column}) * outputs + output", vector)
