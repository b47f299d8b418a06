"""Sums of products along named axes: `einsum` and `tensordot`."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ir
from ...graph import Linearity, Operation, OpType, Site, Size, Tensor, TensorLike, TensorType, name_scope, static_value
from ...graph.sizes import broadcast_shapes, merge_sizes, normalize_axis
from .._shared import ALL, NUMBERS
from ..arrays.diagonals import matrix_diag_part
from ..arrays.joining import concat
from ..arrays.permutations import axes_first
from ..arrays.shaping import reshape, shape, size, transpose
from ..arrays.transposing import as_matrix
from ..core.basics import ensure_like, ensure_shape
from .elementwise import as_one_dtype, cast
from .products import matmul
from .reductions import reduce_sum

_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"
_BROADCASTING = string.digits  # labels for the axes that an ellipsis stands for


def contract(a: Tensor, b: Tensor, of_a: str, of_b: str, of_result: str, name: str | None = None) -> Tensor:
    """An einsum of two tensors in which no term repeats a label, and every label occurs in at least two terms."""
    return CONTRACT(a, b, equation=f"{of_a},{of_b}->{of_result}", name=name)


def terms_of(equation: str) -> list[str]:
    return re.split(",|->", equation)


def _contract_type(a: TensorType, b: TensorType, *, equation: str) -> TensorType:
    of_a, of_b, of_result = terms_of(equation)
    sizes: dict[str, Size] = dict(zip(of_a, a.with_rank(len(of_a), "a")))
    for label, size_in_b in zip(of_b, b.with_rank(len(of_b), "b")):
        size_in_a = sizes.get(label, size_in_b)
        if label in _BROADCASTING and label in of_result:
            (sizes[label],) = broadcast_shapes([(size_in_a,), (size_in_b,)]) or ()
        else:
            sizes[label] = merge_sizes(size_in_a, size_in_b, f"one size for axis {label!r} of {equation!r}")
    return TensorType(a.dtype, [sizes[label] for label in of_result])


def _lower_contract(site: Site, a: ir.Value, b: ir.Value, *, equation: str) -> ir.Value:
    of_a, of_b, of_result = terms_of(equation)
    sizes = dict(zip(of_result, site.shape))
    a, b = (ir.broadcast(x, list(map(sizes.get, labels, x.shape))) for x, labels in ((a, of_a), (b, of_b)))
    summed = [label for label in of_a if label not in of_result]
    batch = [label for label in of_result if label in of_a and label in of_b]
    pairs = (tuple(map(labels.index, group)) for group in (summed, batch) for labels in (of_a, of_b))
    of_dot = batch + [label for label in of_a + of_b if label not in summed + batch]
    return ir.transpose(ir.dot(a, b, ir.Contraction(*pairs)), [of_dot.index(label) for label in of_result])


def _axis_after_contract(op: Operation, index: int, axis: int) -> int | None:
    terms = terms_of(op.attrs["equation"])
    return terms[-1].index(label) if (label := terms[index][axis]) in terms[-1] else None


CONTRACT = OpType(
    "Einsum",
    _contract_type,
    _lower_contract,
    alike=ALL,
    kinds=NUMBERS,
    linear=Linearity.SEPARATE,
    keeps_axis=_axis_after_contract,
)


def einsum(equation: str, *inputs: TensorLike, name: str | None = None, optimize: Any = None) -> Tensor:
    """NumPy's `einsum`. The inputs are multiplied in pairs, from left to right.

    >>> einsum("bij,j->bi", np.ones([5, 2, 3]), np.ones(3)).shape.as_list()
    [5, 2]
    """
    with name_scope(name, "einsum", inputs):
        tensors = as_one_dtype(*inputs)
        terms, wanted = _parsed(equation, tensors)
        result, labels = _reduced(tensors[0], terms[0], "".join(terms[1:]) + wanted)
        for position in range(1, len(tensors)):
            needed = "".join(terms[position + 1 :]) + wanted
            factor, of_factor = _reduced(tensors[position], terms[position], labels + needed)
            kept = "".join(label for label in dict.fromkeys(needed) if label in labels + of_factor)
            result, labels = contract(result, factor, labels, of_factor, kept), kept
        return result if labels == wanted else transpose(result, [labels.index(label) for label in wanted])


def _parsed(equation: str, tensors: Sequence[Tensor]) -> tuple[list[str], str]:
    """The labels of each input and of the result, with every ellipsis spelled out."""
    match = re.fullmatch(f"({_TERM}(?:,{_TERM})*)(?:->({_TERM}))?", equation.replace(" ", ""))
    if not match or len(given := match[1].split(",")) != len(tensors):
        raise ValueError(
            f"einsum needs an equation such as 'ij,jk->ik' for {len(tensors)} inputs, but got {equation!r}"
        )
    terms = [_spelled_out(term, x, equation) for term, x in zip(given, tensors)]
    counts = Counter("".join(terms))
    ellipsis = "".join(label for label in _BROADCASTING if label in counts)
    implied = "..." + "".join(sorted(label for label in counts if counts[label] == 1 and label not in ellipsis))
    wanted = (implied if match[2] is None else match[2]).replace("...", ellipsis)
    if len(set(wanted)) < len(wanted) or not set(ellipsis) <= set(wanted) <= set(counts):
        raise ValueError(f"einsum needs a result with the ellipsis and distinct labels of inputs, but got {equation!r}")
    return terms, wanted


def _spelled_out(term: str, x: Tensor, equation: str) -> str:
    if "..." not in term:
        return term
    spare = -1 if x.type.rank is None else x.type.rank - len(term.replace("...", ""))
    if not 0 <= spare <= len(_BROADCASTING):
        raise ValueError(f"einsum needs an input of known rank that fits {term!r} in {equation!r}, but got {x.shape}")
    return term.replace("...", _BROADCASTING[len(_BROADCASTING) - spare :])


def _reduced(x: Tensor, labels: str, needed: str) -> tuple[Tensor, str]:
    """`x` and its labels, after taking the diagonals of those that repeat and summing over those not `needed`."""
    if x.type.rank != len(labels):
        x = ensure_shape(x, [None] * len(labels))
    while repeated := next((label for label in labels if labels.count(label) > 1), None):
        pair = [labels.index(repeated), labels.rindex(repeated)]
        others = [axis for axis in range(len(labels)) if axis not in pair]
        square = ensure_like(transpose(x, others + pair), transpose(x, others + pair[::-1]))
        x, labels = matrix_diag_part(square), "".join(labels[axis] for axis in others) + repeated
    summed = [axis for axis, label in enumerate(labels) if label not in needed]
    return reduce_sum(x, summed) if summed else x, "".join(label for label in labels if label in needed)


def tensordot(a: TensorLike, b: TensorLike, axes: Any, name: str | None = None) -> Tensor:
    """Sum products over the last `axes` axes of `a` and the first of `b`, or over the two lists of axes in `axes`."""
    with name_scope(name, "Tensordot", [a, b, axes]) as scope:
        a, b = as_one_dtype(a, b)
        a_axes, b_axes = _axis_lists(axes)
        if None in (a.type.rank, b.type.rank) or isinstance(a_axes, Tensor) or isinstance(b_axes, Tensor):
            return _tensordot_by_matmul(a, b, cast(a_axes, "int32"), cast(b_axes, "int32"), scope)
        of_a = string.ascii_lowercase[: len(a.shape)]
        summed = {normalize_axis(j, len(b.shape)): of_a[normalize_axis(i, len(of_a))] for i, j in zip(a_axes, b_axes)}
        if not len(a_axes) == len(b_axes) == len(set(summed.values())):
            raise ValueError(f"tensordot needs as many distinct axes of a as of b, but got {axes}")
        of_b = "".join(summed.get(axis, string.ascii_uppercase[axis]) for axis in range(len(b.shape)))
        of_result = "".join(label for label in of_a + of_b if label not in summed.values())
        return contract(a, b, of_a, of_b, of_result, scope)


def _axis_lists(axes: Any) -> list[Any]:
    if isinstance(axes, Tensor) and (given := static_value(axes)) is not None:
        axes = given.tolist()
    if isinstance(axes, (int, np.integer)) and axes >= 0:
        return [list(range(-axes, 0)), list(range(axes))]
    if not isinstance(axes, Tensor) and (np.isscalar(axes) or len(axes) != 2):
        raise ValueError(f"tensordot needs a number of axes or two lists of them, but got {axes}")
    return [reshape(x, [-1]) if isinstance(x, Tensor) else np.ravel(x).tolist() for x in (axes[0], axes[1])]


def _tensordot_by_matmul(a: Tensor, b: Tensor, a_axes: Tensor, b_axes: Tensor, name: str) -> Tensor:
    a, b, count = transpose(a, axes_first(a, a_axes)), transpose(b, axes_first(b, b_axes)), size(a_axes)
    product = matmul(as_matrix(a, count), as_matrix(b, count), transpose_a=True)
    return reshape(product, concat([shape(a)[count:], shape(b)[count:]], 0), name)
