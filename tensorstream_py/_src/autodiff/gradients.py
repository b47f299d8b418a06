"""`tf.gradients`."""

import os
from collections.abc import Sequence
from typing import Any

from ..base.dtypes import has_fractions
from ..graph import Tensor, TensorLike, building, convert_to_tensor, name_scope
from ..graph.sizes import may_equal
from ..ops.arrays.creation import ones_like, zeros_like
from ..ops.arrays.gathering import IndexedSlices
from ..ops.arrays.shaping import broadcast_like
from ..ops.core.basics import ensure_like, identity
from . import user_rules
from .choice import Chooser
from .reports import Modes
from .reverse import backpropagate, take_hold_of
from .rules import _compute_derivative
from .traces import Traces


class AggregationMethod:
    """Accepted and without effect: the compiler chooses the order of a sum."""

    ADD_N, DEFAULT, EXPERIMENTAL_TREE, EXPERIMENTAL_ACCUMULATE_N = 0, 0, 1, 2


class UnconnectedGradients:
    """What `gradients` gives for a tensor that the result does not depend on: None, or zeros."""

    NONE, ZERO = "none", "zero"


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str | None = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: str = UnconnectedGradients.NONE,
    *,
    mode: str | None = None,
) -> list[Any]:
    """For each of `xs`, the gradient of the sum of `grad_ys * ys`, or None if it is not connected to them.

    With `mode="auto"` this takes forward mode wherever that provably gives the same, which makes nested calls cheap.
    "reverse" turns that off. The default is the environment's `TENSORSTREAM_GRADIENTS`, else "auto".

    >>> from tensorstream_py import Session, constant
    >>> x = constant(2.0)
    >>> Session(evaluator="numpy").run(gradients(gradients(x**3, x), x))
    [np.float32(12.0)]
    """
    mode = mode or os.environ.get("TENSORSTREAM_GRADIENTS") or "auto"
    if mode not in ("auto", "reverse"):
        raise ValueError(f"The mode of gradients must be 'auto' or 'reverse', but got {mode!r}")
    if unconnected_gradients not in ("none", "zero"):
        raise ValueError(f"unconnected_gradients must be 'none' or 'zero', but got {unconnected_gradients!r}")
    ys, xs, stops = as_list(ys), as_list(xs), [] if stop_gradients is None else as_list(stop_gradients)
    given = [None] * len(ys) if grad_ys is None else as_list(grad_ys)
    if len(given) != len(ys):
        raise ValueError(f"gradients needs one of grad_ys for each of the {len(ys)} ys, but got {len(given)}")
    with name_scope(name, "gradients", [*ys, *xs]):
        ys, xs, stops = ([convert_to_tensor(x) for x in tensors] for tensors in (ys, xs, stops))
        if not ys or not xs:
            return [None] * len(xs)
        graph = ys[0].graph
        for x in [*ys, *xs, *stops]:
            graph.as_graph_element(x)
        heads = [None if head is None else shaped_like(y, head, "head gradient") for y, head in zip(ys, given)]
        ys = [_summand(y, [*xs, *stops]) if head is None else y for y, head in zip(ys, heads)]
        take_hold_of(stops)
        chooser = Chooser.of(graph)
        obstacle = "it was asked for" if mode == "reverse" else chooser.obstacle(ys, xs, stops)
        chooser.heads.update(head for head in given if isinstance(head, Tensor))
        if obstacle:
            results = backpropagate(
                _compute_derivative, ys, [ones_like(y) if h is None else h for y, h in zip(ys, heads)], xs, stops
            )
        else:
            results = [chooser.gradient(ys, heads, x) for x in xs]
        results = [_delivered(result, x, unconnected_gradients) for result, x in zip(results, xs)]
        building.attachment(graph, Modes).record(ys, xs, results, obstacle)
        if mode == "auto" and len(ys) == 1 and not stops and _is_all_ones(given[0]):
            for x, result in zip(xs, results):
                if isinstance(result, Tensor):
                    building.attachment(graph, Traces).note_gradient(ys[0], x, result)
        return results


def as_list(tensors: Any) -> list[Any]:
    return list(tensors) if isinstance(tensors, (list, tuple, type({}.values()))) else [tensors]


def shaped_like(y: Tensor, given: TensorLike, role: str) -> Tensor:
    """A user's head gradient or tangent for `y`, in the shape of `y`."""
    x = given if isinstance(given, Tensor) else convert_to_tensor(given, y.dtype)
    if x.dtype is not y.dtype:
        raise TypeError(f"The {role} {x.name!r} is {x.dtype.name}, but {y.name!r} is {y.dtype.name}")
    same_rank = x.type.rank == y.type.rank is not None
    if same_rank and may_equal(x.type.shape, y.type.shape):
        return ensure_like(x, y)
    try:
        return broadcast_like(x, y)
    except ValueError:
        raise ValueError(f"The {role} {x.name!r} has shape {x.shape}, but {y.name!r} has {y.shape}") from None


def _is_all_ones(head: Any) -> bool:
    return head is None or (isinstance(head, Tensor) and head.operation == "ones_like")


def _summand(y: Tensor, endpoints: Sequence[Tensor]) -> Tensor:
    """`y` without an outer `reduce_sum`, which would hide that rows are independent: gradients sum it anyway."""
    while y.operation == "sum" and y not in endpoints and not user_rules.has_user_rule(y.op):
        y = y.inputs[0]
    return y


def _delivered(gradient: Any, x: Tensor, unconnected: str) -> Any:
    if gradient is None or not has_fractions(x.dtype):
        return zeros_like(x) if unconnected == "zero" else None
    if isinstance(gradient, IndexedSlices):
        return gradient
    gradient = identity(gradient)  # so that feeding it changes no other result that shares its ops
    building.refine(gradient, x.type.shape)
    return gradient
