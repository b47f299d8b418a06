"""Declarations of the built-in functions that a source calls.

PoCL parses a header with every overload of every built-in for each program, which takes longer than compiling a small
one. Defining the header's guard skips it, and these few lines stand in for it.
"""

import re
from collections.abc import Iterator

from tensorstream_py import ir

SKIP_HEADER = "-D_OPENCL_H_"

_SCALARS = [sign + name for name in ("char", "short", "int", "long") for sign in ("", "u")]
_WIDTHS = ("", "2", "4", "8", "16")
_ARITIES = {name: function.arity for name, function in ir.FUNCTIONS.items() if function.kinds == "f"}
_ARITIES |= {"fabs": 1, "pow": 2, "fmod": 2, "copysign": 2, "fma": 3}
_WITH_EFFECTS = {
    "atomic_inc": "int atomic_inc(volatile global int *)",
    "atomic_cmpxchg": "int atomic_cmpxchg(volatile global int *, int, int)",
    "barrier": "void __attribute__((convergent)) barrier(cl_mem_fence_flags)",
}


def for_source(source: str) -> str:
    """If one is missing, the build fails, and can be done again with the header."""
    floats = ["float", "double"] if "double" in source else ["float"]
    names = sorted(set(re.findall(r"(\w+)\(", source)))
    return "".join(f"__attribute__((overloadable)) {line};\n" for name in names for line in _overloads(name, floats))


def _overloads(name: str, floats: list[str]) -> Iterator[str]:
    if name in _WITH_EFFECTS:
        yield _WITH_EFFECTS[name]
    elif half := re.fullmatch(r"vload_half(\d*)", name):
        yield from (f"float{half[1]} {name}(size_t, const {space} half *)" for space in ("global", "private"))
    elif half := re.fullmatch(r"vstore_half(\d*)_rte", name):
        for space in ("global", "private"):
            yield from (f"void {name}({kind}{half[1]}, size_t, {space} half *)" for kind in floats)
    else:
        for result, *parameters in _pure_signatures(name, floats):
            yield f"__attribute__((const)) {result} {name}({', '.join(parameters)})"


def _pure_signatures(name: str, floats: list[str]) -> list[list[str]]:
    """The types of the result and the parameters."""
    if name in _ARITIES:
        return [[kind + width] * (1 + _ARITIES[name]) for kind in floats for width in _WIDTHS]
    if conversion := re.fullmatch(r"convert_([a-z]+(\d*))", name):
        return [[conversion[1], kind + conversion[2]] for kind in _SCALARS + floats]
    match name:
        case "get_group_id" | "get_num_groups" | "get_local_id":
            return [["size_t", "uint"]]
        case "any":
            return [["int", kind + width] for kind in _SCALARS[::2] for width in _WIDTHS]
        case "isfinite":
            masks = {"float": "int", "double": "long"}
            return [[masks[kind] + width if width else "int", kind + width] for kind in floats for width in _WIDTHS]
    return []
