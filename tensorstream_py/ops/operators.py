"""Python's operators on tensors, under the names that TensorFlow gives their ops."""

from functools import partial
from typing import Any

from ..graph import Tensor
from . import elementwise, logic, products, selection, slicing


def _subscript(tensor: Tensor, key: Any) -> Tensor:
    is_mask = getattr(getattr(key, "dtype", None), "name", None) == "bool"
    return selection.boolean_mask(tensor, key) if is_mask else slicing.index(tensor, key)


Tensor.OPERATORS.update(
    {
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
    }
)
