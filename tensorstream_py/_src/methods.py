"""The methods of tensors and graphs whose work is done in the layers above theirs.

Operators build their ops under the names that TensorFlow gives them.
"""

from functools import partial
from typing import Any

from .graph import Graph, Tensor
from .graph.hooks import METHODS
from .ops.arrays import selection, strided_slices
from .ops.control.guards import guarded
from .ops.math import complex_arithmetic, elementwise, logic, products


def _subscript(tensor: Tensor, key: Any) -> Tensor:
    is_mask = getattr(getattr(key, "dtype", None), "name", None) == "bool"
    return selection.boolean_mask(tensor, key) if is_mask else strided_slices.index(tensor, key)


def _to_math(tensor: Tensor, latex: bool) -> str:
    from .inspection.formulas import formula  # few scripts need it, so it is not imported with the package

    return formula(tensor, latex)


def _as_graph_def(graph: Graph, add_shapes: bool) -> Any:
    from .formats.graphs.writing.writer import graph_to_proto  # as above

    return graph_to_proto(graph, add_shapes)


def _describe(kind: str, *arguments: Any) -> Any:
    from .formats.graphs import descriptions  # as above

    return getattr(descriptions, kind)(*arguments)


def _converter_of_inputs(op: str) -> Any:
    from .data.text.importing import CONVERTERS  # as above

    return CONVERTERS.get(op)


METHODS.update(
    {
        "converter_of_inputs": _converter_of_inputs,
        "add": partial(elementwise.add, name="add"),
        "sub": partial(elementwise.subtract, name="sub"),
        "mul": partial(elementwise.multiply, name="mul"),
        "truediv": elementwise.truediv,
        "floordiv": partial(elementwise.floordiv, name="floordiv"),
        "mod": partial(elementwise.mod, name="mod"),
        "pow": partial(elementwise.pow, name="pow"),
        "matmul": partial(products.matmul, name="matmul"),
        "and": partial(logic.logical_and, name="and"),
        "or": partial(logic.logical_or, name="or"),
        "xor": partial(logic.logical_xor, name="xor"),
        "lt": logic.less,
        "le": logic.less_equal,
        "gt": logic.greater,
        "ge": logic.greater_equal,
        "neg": elementwise.negative,
        "abs": elementwise.abs,
        "invert": logic.logical_not,
        "getitem": _subscript,
        "guarded": guarded,
        "describe": _describe,
        "to_math": _to_math,
        "as_graph_def": _as_graph_def,
    }
)
complex_arithmetic.install()
