"""The kernels of a filter's gradient. One sums parts of the patches in the other basis, and the next goes back."""

from tensorstream_py import ir

from ...kernel import Kernel, Scratch, Target
from ..offsets import ceil_div
from .base import (
    BLOCK_PATCHES,
    FLOAT32,
    OF_FILTER,
    OF_PATCH,
    OF_SUMS,
    PLANES,
    Writer,
    block_of,
    patch_count,
    transposed,
)
from .forms import FilterGradient

PART_PATCHES = 4096  # a longer sum is cut into parts, for accuracy
PARTS_BUDGET = 1 << 22  # elements in the results of all the parts
STEPS_PER_UNIT = 2


def filter_gradient(form: FilterGradient, out: ir.Value, target: Target) -> list[Kernel]:
    inputs, outputs = out.shape[2:]
    code, patches = Writer("winograd_gradient", target, outputs), patch_count(form.head.shape)
    depth, breadth = block_of(inputs, code.width), block_of(outputs, code.panel)
    blocks, size = inputs // depth * (outputs // breadth), PLANES * inputs * outputs
    least_parts = ceil_div(STEPS_PER_UNIT * target.compute_units, blocks)
    length = ir.derived(_part_length, patches, least_parts, max(1, PARTS_BUDGET // size))
    parts = ceil_div(patches, length)
    sums, steps = Scratch(FLOAT32, parts * size), ir.Varying(parts * blocks)

    code.sizes(inputs=inputs, outputs=outputs, depth=depth, breadth=breadth, patches=patches, length=length)
    code.planes("pixels")
    code.planes("heads")
    with code.shared_loop(steps) as step:
        code.line(f"const long first_output = {code.text(step)} * breadth % outputs;")
        code.line(f"const long row = {code.text(step)} * breadth / outputs * depth;")
        code.line("const long first_input = row % inputs, part = row / inputs;")
        code.line("const long start = part * length, stop = LESSER(start + length, patches);")
        with code.each("first", "stop", BLOCK_PATCHES, first="start"):
            code.line(f"const long count = LESSER(stop - first, {BLOCK_PATCHES});")
            with code.each_patch(form.head.shape, "count"):
                code.fill("pixels", OF_PATCH, form.images, form.zeros, form.before, "first_input", "depth")
                code.fill("heads", transposed(OF_SUMS), form.head, form.zeros, (0, 0), "first_output", "breadth")
            with code.each("plane", PLANES), code.each("output", "breadth", code.panel):
                _multiply(code, sums)
    summing = code.finish(steps, PLANES * length * depth * breadth // (2 * code.width))
    return [summing, _changed_back(sums, parts, out, target)]


def _part_length(patches: int, least_parts: int, most_parts: int) -> int:
    parts = min(least_parts * ceil_div(patches, least_parts * PART_PATCHES), most_parts)
    return ceil_div(patches, parts * BLOCK_PATCHES) * BLOCK_PATCHES


def _multiply(code: Writer, sums: Scratch) -> None:
    """One panel of one plane. `sums` goes by part, plane, panel of outputs, input, and output within the panel."""
    height = min(code.width, 8 // code.vectors if code.target.vector_bytes < 64 else 8)
    panel = f"((part * {PLANES} + plane) * outputs + first_output + output) * inputs"
    with code.each("input", "depth", height):
        code.line(f"global float *tile = {code.kernel.write(sums)} + {panel} + (first_input + input) * {code.panel};")
        code.line(f"const float *factors = (float *)(pixels[plane] + {code.place('input', '0')});")
        code.line(f"factors += (ulong)input % {code.width};")
        code.line(f"const {code.kind} *columns = heads[plane] + {code.place('output', '0')};")
        totals = [[code.vector("0") for _ in range(code.vectors)] for _ in range(height)]
        with code.block('_Pragma("unroll 2") for (long patch = 0; patch < count; patch++)'):
            vectors = [code.vector(f"columns[{vector * BLOCK_PATCHES} + patch]") for vector in range(code.vectors)]
            code.add_products(totals, [f"factors[patch * {code.width} + {row}]" for row in range(height)], vectors)
        in_order = [total for row in totals for total in row]
        with code.block("if (first != start)"):
            for number, total in enumerate(in_order):
                code.line(f"{total} += {code.load('tile', str(number * code.width))};")
        for number, total in enumerate(in_order):
            code.store("tile", str(number * code.width), total)


def _changed_back(sums: Scratch, parts: int, out: ir.Value, target: Target) -> Kernel:
    inputs, outputs = out.shape[2:]
    code = Writer("winograd_taps", target, outputs)
    code.sizes(inputs=inputs, outputs=outputs, parts=parts)
    with code.shared_loop(ir.Varying(inputs)) as step, code.each("output", "outputs", code.width):
        lane, square = f"(ulong)output % {code.panel}", [code.vector("0") for _ in range(PLANES)]
        place = f"(output - {lane}) * inputs + {code.text(step)} * {code.panel} + {lane}"
        with code.each("part", "parts"):
            for plane, total in enumerate(square):
                index = f"(part * {PLANES} + {plane}) * inputs * outputs + {place}"
                code.line(f"{total} += {code.load(code.kernel.read(sums), index)};")
        for tap, vector in enumerate(code.changed(transposed(OF_FILTER), square)):
            code.store(code.kernel.write(out), f"({tap} * inputs + {code.text(step)}) * outputs + output", vector)
    return code.finish(inputs, (40 + 30 * parts) * outputs // code.width)
