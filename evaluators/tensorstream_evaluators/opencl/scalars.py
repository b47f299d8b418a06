"""The OpenCL C for one element, or one vector of `width` elements: types, literals, memory access and functions.

In registers, float16 is a float that is rounded after every function. A bool is an `int` that is 0 or 1, and a vector
of bools is an `intN` whose lanes are 0 or -1. In memory every dtype is laid out as NumPy has it.

Text that needs a definition adds it to `helpers`, which maps names to definitions, each after those that it uses.
Operands may be repeated in the text, so pass names or literals, and all of the full width.
"""

import math
import string
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import approximations

DType = np.dtype[Any]
Helpers = dict[str, str]

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_FLOATS = {2: "half", 4: "float", 8: "double"}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<="}


def stored_type(dtype: DType) -> str:
    """What a pointer to elements of `dtype` points to."""
    if dtype.kind == "f":
        return _FLOATS[dtype.itemsize]
    return ("" if dtype.kind == "i" else "u") + _INTEGERS[dtype.itemsize]


def register_type(dtype: DType, width: int = 1) -> str:
    name = "int" if dtype.kind == "b" else "float" if dtype == np.float16 else stored_type(dtype)
    return name + _suffix(width)


def literal(scalar: Any, dtype: DType, width: int = 1) -> str:
    """Exactly `scalar`, in every lane."""
    if dtype.kind == "b":
        text = str(int(bool(scalar)) * (1 if width == 1 else -1))
    elif dtype.kind == "f":
        text = _float_literal(float(dtype.type(scalar)), dtype)
    elif int(scalar) == -(2**63):
        text = "LONG_MIN"
    else:
        text = f"({stored_type(dtype)}){int(scalar)}{'UL' if dtype.kind == 'u' else 'L'}"
    return f"(({register_type(dtype, width)})({text}))" if width > 1 else f"({text})"


def _float_literal(number: float, dtype: DType) -> str:
    if math.isfinite(number):
        return repr(number) if dtype == np.float64 else f"{np.float32(number)!s}f"
    text = "NAN" if math.isnan(number) else "INFINITY" if number > 0 else "-INFINITY"
    return f"(double){text}" if dtype == np.float64 else text


def splat(scalar: str, dtype: DType, width: int) -> str:
    """The register `scalar` in every lane."""
    if width == 1:
        return scalar
    return f"(({register_type(dtype, width)})({'-' if dtype.kind == 'b' else ''}({scalar})))"


def lane(vector: str, index: int, dtype: DType) -> str:
    return f"({'-' if dtype.kind == 'b' else ''}{vector}.s{index:x})"


def pack(scalars: Sequence[str], dtype: DType) -> str:
    """The vector with these lanes."""
    return f"({'-' if dtype.kind == 'b' else ''}({register_type(dtype, len(scalars))})({', '.join(scalars)}))"


def load(pointer: str, index: str, dtype: DType, width: int, helpers: Helpers, space: str = "global") -> str:
    """The `width` elements from `pointer[index]` on. They need no alignment."""
    if width == 1 and dtype == np.float16:
        return f"vload_half(0, {pointer} + ({index}))"
    if width == 1:
        return f"({pointer}[{index}] != 0)" if dtype.kind == "b" else f"{pointer}[{index}]"
    vector = f"(*({space} const {_unaligned(dtype, width, helpers)} *)({pointer} + ({index})))"
    if dtype == np.float16:
        return _from_half_bits(vector, width, helpers)
    return f"(convert_int{width}({vector}) != 0)" if dtype.kind == "b" else vector


def store(
    pointer: str, index: str, register: str, dtype: DType, width: int, helpers: Helpers, space: str = "global"
) -> str:
    """The statement that `load` undoes."""
    if width == 1 and dtype == np.float16:
        return f"vstore_half_rte({register}, 0, {pointer} + ({index}));"
    if width == 1:
        return f"{pointer}[{index}] = {register};"
    if dtype == np.float16:
        register = _to_half_bits(register, "float", width, helpers)
    if dtype.kind == "b":
        register = f"convert_uchar{width}(-({register}))"
    return f"*({space} {_unaligned(dtype, width, helpers)} *)({pointer} + ({index})) = {register};"


def store_lanes(pointer: str, stride: str, count: str, vector: str, dtype: DType, width: int, helpers: Helpers) -> str:
    """A statement that writes at most `count` lanes, `stride` elements apart."""
    kind, sign = register_type(dtype), "-" * (dtype.kind == "b")
    if stride == "1":
        name = f"store_first_{dtype.name}_{width}"
        lines = [f"if (count >= {width}) {{ {store('pointer', '0', f'v{width}', dtype, width, helpers)} return; }}"]
        for half in (width >> shift for shift in range(1, width.bit_length())):
            part = store("pointer", "0", f"v{half}" if half > 1 else f"{sign}v1", dtype, half, helpers)
            lines.append(f"{register_type(dtype, half)} v{half} = v{2 * half}.lo;")
            lines.append(
                f"if (count >= {half}) {{ {part} pointer += {half}; count -= {half}; v{half} = v{2 * half}.hi; }}"
            )
    else:
        name = f"store_lanes_{dtype.name}_{width}"
        single = store("pointer", "lane * stride", f"{sign}split.lanes[lane]", dtype, 1, helpers)
        lines = [
            f"union {{ {kind}{width} whole; {kind} lanes[{width}]; }} split = {{v{width}}};",
            f"ROLLED for (int lane = 0; lane < LESSER(count, {width}); lane++) {single}",
        ]
    parameters = f"global {stored_type(dtype)} *pointer, long stride, long count, {kind}{width} v{width}"
    helpers[name] = "\n  ".join([f"APART void {name}({parameters}) {{", *lines]) + "\n}"
    return f"{name}({pointer}, {stride}, {count}, {vector});"


def fold(function: str, vector: str, dtype: DType, width: int, helpers: Helpers) -> str:
    """The lanes of `vector` combined, half against half, into a scalar."""
    if width == 1:
        return vector
    name, half = f"fold_{function}_{dtype.name}_{width}", register_type(dtype, width // 2)
    low, high = (lane("x", index, dtype) for index in (0, 1)) if width == 2 else ("x.lo", "x.hi")
    halved = apply(function, [low, high], dtype, width // 2, helpers)
    result = fold(function, "y", dtype, width // 2, helpers)
    signature = f"static {register_type(dtype)} {name}({register_type(dtype, width)} x)"
    helpers[name] = f"{signature} {{ {half} y = {halved}; return {result}; }}"
    return f"{name}({vector})"


def _unaligned(dtype: DType, width: int, helpers: Helpers) -> str:
    """A vector type that any element may start.

    PoCL's `vloadn` can fall apart into scalar loads, and its `vload_halfn` crashes unless the whole vector is aligned.
    """
    vector = f"{'ushort' if dtype == np.float16 else stored_type(dtype)}{width}"
    helpers[f"loose_{vector}"] = f"typedef {vector} __attribute__((aligned({dtype.itemsize}))) loose_{vector};"
    return f"loose_{vector}"


def apply(function: str, operands: Sequence[str], dtype: DType, width: int, helpers: Helpers) -> str:
    """One of `ir.FUNCTIONS` other than `cast`. `dtype` is that of the last operand."""
    x, y = operands[0], operands[-1]
    if function == "select":
        return f"({_mask_for(x, dtype, width)} ? {operands[1]} : {y})"
    if function in _COMPARISONS:
        return _as_bool(f"({x} {_COMPARISONS[function]} {y})", dtype, width)
    if dtype.kind == "b":
        return {"and": f"({x} & {y})", "or": f"({x} | {y})", "not": f"(!{x})"}[function]
    if dtype.kind != "f":
        return _integer_function(function, operands, dtype, width, helpers)
    text = _float_function(function, operands, register_type(dtype, width), helpers)
    return _rounded_to_half(text, "float", width, helpers) if dtype == np.float16 else text


def cast(x: str, source: DType, target: DType, width: int, helpers: Helpers) -> str:
    if target.kind == "b":
        return apply("ne", [x, literal(0, source, width)], source, width, helpers)
    if source.kind == "b" and width > 1:
        x = f"(-{x})"
    if target == np.float16 and source == np.float64:  # going through float would round twice
        return _rounded_to_half(x, "double", width, helpers)
    kind = register_type(target, width)
    text = f"(({kind}){x})" if width == 1 else f"convert_{kind}({x})"
    return _rounded_to_half(text, "float", width, helpers) if target == np.float16 else text


def _suffix(width: int) -> str:
    return str(width) if width > 1 else ""


def _mask_size(dtype: DType) -> int:
    """The bytes in a lane of a comparison of two vectors of `dtype`."""
    return 4 if dtype.kind == "b" or dtype == np.float16 else dtype.itemsize


def _as_bool(mask: str, dtype: DType, width: int) -> str:
    return mask if width == 1 or _mask_size(dtype) == 4 else f"convert_int{width}({mask})"


def _mask_for(condition: str, dtype: DType, width: int) -> str:
    size = _mask_size(dtype)
    return condition if width == 1 or size == 4 else f"convert_{_INTEGERS[size]}{width}({condition})"


def _call(name: str, kind: str, operands: Sequence[str], body: str, helpers: Helpers) -> str:
    """Call a helper whose parameters are `x` and `y`, and in whose body `T` is their type."""
    name = f"{name}_{kind}"
    parameters = ", ".join(f"{kind} {parameter}" for parameter in "xy"[: len(operands)])
    helpers[name] = f"static {kind} {name}({parameters}) {{\n  typedef {kind} T;\n  {body}\n}}"
    return f"{name}({', '.join(operands)})"


def _rounded_to_half(x: str, source: str, width: int, helpers: Helpers) -> str:
    return _from_half_bits(_to_half_bits(x, source, width, helpers), width, helpers)


def _to_half_bits(x: str, source: str, width: int, helpers: Helpers) -> str:
    n = _suffix(width)
    name = f"half_bits_of_{source}{n}"
    body = f"ushort{n} bits; vstore_half{n}_rte(x, 0, (private half *)&bits); return bits;"
    helpers[name] = f"static ushort{n} {name}({source}{n} x) {{ {body} }}"
    return f"{name}({x})"


def _from_half_bits(bits: str, width: int, helpers: Helpers) -> str:
    n = _suffix(width)
    name = f"float{n}_of_half_bits"
    helpers[name] = f"static float{n} {name}(ushort{n} bits) {{ return vload_half{n}(0, (private half *)&bits); }}"
    return f"{name}({bits})"


def _float_function(function: str, operands: Sequence[str], kind: str, helpers: Helpers) -> str:
    x, y = operands[0], operands[-1]
    match function:
        case "add" | "sub" | "mul" | "div":
            return f"({x} {_ARITHMETIC[function]} {y})"
        case "neg":
            return f"(-{x})"
        case "abs":
            return f"fabs({x})"
        case "sign":
            return f"({x} > 0 ? ({kind})1 : {x} < 0 ? ({kind})(-1) : {x} == 0 ? ({kind})0 : {x})"
        case "max" | "min":  # fmax and fmin drop NaN
            return f"(({x} {'>' if function == 'max' else '<'} {y}) | ({x} != {x}) ? {x} : {y})"
        case "mod":
            body = f"T r = {_in_pieces('fmod', kind, 1)};\n  "
            body += "return r == 0 ? copysign((T)0, y) : (r < 0) != (y < 0) ? r + y : r;"
            return _call("mod", kind, operands, body, helpers)
        case "pow" if kind == "double8":
            return _call("power", kind, operands, f"return {_in_pieces('pow', kind, 4)};", helpers)
        case "tan" if kind.startswith("float") and kind != "float":
            # PoCL reduces every lane as it must the largest, and that goes wrong for small ones.
            body = "return fabs(x) < 1.0f ? tan(fabs(x) < 1.0f ? x : (T)0) : tan(x);"
            return _call("tangent", kind, operands, body, helpers)
    return f"{approximations.define(function, kind, helpers)}({', '.join(operands)})"


def _in_pieces(function: str, kind: str, size: int) -> str:
    """`function(x, y)`, `size` lanes at a time, where PoCL's version for the whole vector mixes up its lanes."""
    lanes = string.hexdigits[: int(kind.lstrip(string.ascii_lowercase) or 0)]
    pieces = [lanes[first : first + size] for first in range(0, len(lanes), size)]
    return f"(T)({', '.join(f'{function}(x.s{piece}, y.s{piece})' for piece in pieces) or f'{function}(x, y)'})"


def _integer_function(function: str, operands: Sequence[str], dtype: DType, width: int, helpers: Helpers) -> str:
    x, y = operands[0], operands[-1]
    kind, signed = register_type(dtype, width), dtype.kind == "i"

    def wrapping(left: str, operator: str, right: str) -> str:
        """Signed overflow is undefined in C, and narrow scalars are promoted to a signed int."""
        if width == 1:
            wide = "ulong" if dtype.itemsize == 8 else "uint"
            return f"(({kind})(({wide}){left} {operator} ({wide}){right}))"
        unsigned = f"u{kind}" if signed else kind
        return f"as_{kind}(as_{unsigned}({left}) {operator} as_{unsigned}({right}))"

    negated = wrapping("(T)0", "-", "x")
    # The two divisors that can trap are replaced by one, and their results are chosen apart.
    divisor = "T d = (y == (T)0) | (y == (T)(-1)) ? (T)1 : y;" if signed else "T d = y == (T)0 ? (T)1 : y;"
    rounds_up = "(r != (T)0) & ((r ^ d) < (T)0)"
    match function:
        case "add" | "sub" | "mul":
            return wrapping(x, _ARITHMETIC[function], y)
        case "max" | "min":
            return f"({x} {'>' if function == 'max' else '<'} {y} ? {x} : {y})"
        case "shift_right":
            return f"({x} >> {y})"
        case "neg":
            body = f"return {negated};"
        case "abs":
            body = f"return x < (T)0 ? {negated} : x;"
        case "sign":
            body = "return x > (T)0 ? (T)1 : x < (T)0 ? (T)(-1) : (T)0;"
        case "floor_div" if signed:
            floored = f"{rounds_up} ? q - (T)1 : q"
            body = f"{divisor} T q = x / d, r = x % d;\n  "
            body += f"return y == (T)0 ? (T)0 : y == (T)(-1) ? {negated} : {floored};"
        case "floor_div":
            body = f"{divisor}\n  return y == (T)0 ? (T)0 : x / d;"
        case "mod":
            body = f"{divisor} T r = x % d;\n  return {f'{rounds_up} ? r + d : r' if signed else 'r'};"
        case "pow":
            body = (
                f"T power = (T)1;\n  y = y < (T)0 ? (T)0 : y;\n  while ({'any' if width > 1 else ''}(y != (T)0)) {{\n"
                f"    power = (y & (T)1) != (T)0 ? {wrapping('power', '*', 'x')} : power;\n"
                f"    x = {wrapping('x', '*', 'x')};\n    y = y >> (T)1;\n  }}\n  return power;"
            )
        case "hash":
            body = (
                "T z = x + (y + 1UL) * 0x9E3779B97F4A7C15UL;\n  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9UL;\n"
                "  z = (z ^ (z >> 27)) * 0x94D049BB133111EBUL;\n  return z ^ (z >> 31);"
            )
    return _call(function, kind, operands, body, helpers)
