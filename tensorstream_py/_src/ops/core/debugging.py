"""Printing and checking values while a graph runs. A check that fails ends the run before any variable changes."""

import math
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import ir
from ...base import errors
from ...graph import Operation, OpType, Site, Tensor, TensorLike, TensorType, get_default_graph, name_scope
from ...graph.subgraphs import subgraphs_of
from .._shared import FIRST, FLOATS, either, same_axis, same_type
from .basics import group, stop_gradient

_times_printed: weakref.WeakKeyDictionary[Operation, int] = weakref.WeakKeyDictionary()


def _checkpoint(name: str, lower: Callable[..., ir.Value], **options: Any) -> OpType:
    """An op that passes on its first input, and takes a look at it or at the others on the way."""
    return OpType(name, same_type, lower, elementwise=True, keeps_axis=same_axis, returns_input=True, **options)


def Print(
    input_: TensorLike,
    data: Sequence[TensorLike],
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`input_`, after `message` and the first `summarize` elements of each of `data` have gone to standard error.

    With `first_n`, only so many runs print.
    """
    if not isinstance(data, (list, tuple)):
        raise TypeError(f"Print needs a list of tensors as data, but got {data!r}")
    with name_scope(name, "Print", [input_, data]) as scope:
        options = {"first_n": -1 if first_n is None else first_n, "summarize": 3 if summarize is None else summarize}
        return PRINT(input_, *map(stop_gradient, data), message=message or "", name=scope, **options)


def _lower_print(site: Site, x: ir.Value, *data: ir.Value, message: str, first_n: int, summarize: int) -> ir.Value:
    op, shapes = site.op, [value.shape for value in data]

    def write(*heads: np.ndarray) -> None:
        _times_printed[op] = count = _times_printed.get(op, 0) + 1
        if first_n < 0 or count <= first_n:
            print(message + "".join(_summaries(heads, shapes, summarize)), file=sys.stderr, flush=True)

    site.observe([_head(value, summarize) for value in data], write)
    return x


PRINT = _checkpoint("Print", _lower_print)


def _head(x: ir.Value, count: int) -> ir.Value:
    """All that a summary shows of `x`, so that no more has to leave the device."""
    if x.dtype == object or not 0 <= count < x.size:
        return x
    return ir.slice_axis(ir.reshape(x, [x.size]), 0, 0, count)


def _summaries(heads: Sequence[np.ndarray], shapes: Sequence[ir.Shape], count: int) -> list[str]:
    """TensorFlow's notation, such as `[[1 2][3...]...]`."""
    texts = []
    for head, shape in zip(heads, shapes):
        words = [_word(element) for element in head.ravel()[: count if count >= 0 else None]]
        ellipsis = "..." * (len(words) < math.prod(shape))
        texts.append(f"[{_nested(words, shape)}{ellipsis}]")
    return texts


def _nested(words: list[str], shape: ir.Shape) -> str:
    if len(shape) < 2 or not words:
        return " ".join(words)
    width = math.prod(shape[1:])
    rows = [words[start : start + width] for start in range(0, len(words), width)]
    return "".join(f"[{_nested(row, shape[1:])}{'...' * (len(shape) == 2 and len(row) < width)}]" for row in rows)


def _word(element: Any) -> str:
    if isinstance(element, bytes):
        return element.decode(errors="backslashreplace")
    if not isinstance(element, np.floating):
        return str(int(element))
    usual, exact = (15, 17) if element.dtype == np.float64 else (6, 9)  # digits
    text = f"{element:.{usual}g}"
    return text if element.dtype.type(text) == element else f"{element:.{exact}g}"


def Assert(
    condition: TensorLike, data: Sequence[TensorLike], summarize: int | None = None, name: str | None = None
) -> Operation:
    """An op that fails unless the scalar `condition` holds, and then shows `data`."""
    with name_scope(name, "Assert", [condition, data]):
        return ASSERT.build(condition, *data, summarize=3 if summarize is None else summarize)


def _assert_type(condition: TensorType, *data: TensorType, summarize: int) -> list[TensorType]:
    if condition.shape != (1,):
        condition.with_rank(0, "a condition")
    return []


def _lower_assert(site: Site, condition: ir.Value, *data: ir.Value, summarize: int) -> list[ir.Value]:
    op, shapes = site.op, [value.shape for value in data]

    def verify(holds: np.ndarray, *heads: np.ndarray) -> None:
        if not holds.all():
            shown = " ".join(_summaries(heads, shapes, summarize))
            raise errors.InvalidArgumentError(None, op, f"assertion failed: {shown}\n  built at {op.origin}")

    site.observe([condition, *(_head(value, summarize) for value in data)], verify)
    return []


ASSERT = OpType("Assert", _assert_type, _lower_assert, alike=FIRST, kinds="b", differentiable=False)


def checked(x: TensorLike, condition: Tensor, reason: str) -> Tensor:
    """`x`, but the run fails unless all of `condition` holds. `reason` starts with "needs"."""
    return CHECKED(x, condition, reason=reason)


def _lower_checked(site: Site, x: ir.Value, condition: ir.Value, *, reason: str) -> ir.Value:
    site.require(condition, reason)
    return x


CHECKED = _checkpoint("Checked", _lower_checked)


def check_numerics(tensor: TensorLike, message: str, name: str | None = None) -> Tensor:
    """`tensor`, but the run fails with `message` if an element is infinite or NaN."""
    return CHECK_NUMERICS(tensor, message=message, name=name)


def _lower_check_numerics(site: Site, x: ir.Value, *, message: str) -> ir.Value:
    site.require(ir.apply("eq", x, x), f"failed: {message} : Tensor had NaN values")
    site.require(ir.apply("ne", ir.apply("abs", x), np.inf), f"failed: {message} : Tensor had Inf values")
    return x


CHECK_NUMERICS = _checkpoint("CheckNumerics", _lower_check_numerics, alike=FIRST, kinds=FLOATS)


def verify_tensor_all_finite(
    t: TensorLike = None,
    msg: str | None = None,
    name: str | None = None,
    x: TensorLike = None,
    message: str | None = None,
) -> Tensor:
    """The tensor unchanged. A run fails with the message if it holds a NaN or an infinity."""
    return check_numerics(either("x", x, "t", t), either("message", message, "msg", msg), name or "VerifyFinite")


def add_check_numerics_ops() -> Operation:
    """An op that checks every float tensor now in the default graph, and fails at the first that is not finite."""
    ops = get_default_graph().get_operations()
    if any(map(subgraphs_of, ops)):
        raise ValueError("add_check_numerics_ops cannot check a graph with cond or while_loop; use check_numerics")
    tensors = [x for op in ops if not op.definition.updates_variable for x in op.outputs if x.dtype.is_floating]
    return group([check_numerics(x, x.name) for x in tensors])
