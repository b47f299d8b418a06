"""The primitives that every graph is lowered to, and all that an evaluator has to implement.

Values are made only by the functions here, which simplify as they build. An evaluator may rely on this:
no primitive takes or gives an empty array, the arguments of a `MAP` all have its shape, and no primitive fails.
docs/evaluators.md has the whole contract, and an example.
"""

from .arithmetic import apply, cast, select
from .calculators import calculator
from .contraction import arg_reduce, argsort, dot, reduce, scan
from .formulas import LEAST_SYMBOL, Varying, atoms_of, derived, is_formula, symbol
from .functions import FUNCTIONS, identity_of
from .generality import (
    always_divides,
    always_equal,
    always_less,
    equal_shapes,
    lesser,
    magnitude,
    same_shape,
    typical,
)
from .indexing import gather, overlap_add, scatter, windows
from .layout import broadcast, concat, expand, pad, reshape, slice_, slice_axis, transpose
from .leaves import SizeTag, absent, constant, full, input_, iota
from .meaning import compute
from .passes.streams import merge_streams
from .program import LoopProgram, Program, ancestors, interpret
from .resizing import at_sizes, computed_from_sizes, formulas_in, resized, size_in
from .rewriting import rewrite, substitute
from .sizes import Guards, Sizes, fill_blanks, substituted
from .value import Contraction, Literal, Primitive, Shape, Value, Window

__all__ = [
    "FUNCTIONS",
    "lesser",
    "equal_shapes",
    "typical",
    "magnitude",
    "same_shape",
    "LEAST_SYMBOL",
    "atoms_of",
    "derived",
    "is_formula",
    "symbol",
    "at_sizes",
    "computed_from_sizes",
    "formulas_in",
    "resized",
    "size_in",
    "Guards",
    "Sizes",
    "SizeTag",
    "always_divides",
    "always_equal",
    "always_less",
    "calculator",
    "fill_blanks",
    "substituted",
    "Contraction",
    "Literal",
    "LoopProgram",
    "Primitive",
    "Program",
    "Shape",
    "Value",
    "Varying",
    "Window",
    "absent",
    "ancestors",
    "apply",
    "arg_reduce",
    "argsort",
    "broadcast",
    "cast",
    "compute",
    "concat",
    "constant",
    "dot",
    "expand",
    "full",
    "gather",
    "identity_of",
    "input_",
    "interpret",
    "iota",
    "merge_streams",
    "overlap_add",
    "pad",
    "reduce",
    "reshape",
    "rewrite",
    "scan",
    "scatter",
    "select",
    "slice_",
    "slice_axis",
    "substitute",
    "transpose",
    "windows",
]
