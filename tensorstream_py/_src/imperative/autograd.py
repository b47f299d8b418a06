"""Derivatives of `nd` arrays, in MXNet's spelling.

>>> from tensorstream_py import nd
>>> x = nd.array([2.0])
>>> x.attach_grad()
>>> with record():
...     (slope,) = grad(x**3, x, create_graph=True)
>>> slope.backward()
>>> x.grad.asnumpy()
array([12.], dtype=float32)
"""

import contextlib
from typing import Any

from . import expressions
from .expressions import Expression, state
from .history import History
from .ndarray import NDArray


def record(train_mode: bool = True) -> contextlib.AbstractContextManager[None]:
    """In this block, arrays remember how they were computed from variables."""
    return expressions.mode(True, train_mode)


def pause(train_mode: bool = False) -> contextlib.AbstractContextManager[None]:
    """In this block nothing is recorded, so its results are constants."""
    return expressions.mode(False, train_mode)


def train_mode() -> contextlib.AbstractContextManager[None]:
    """A context in which `is_training()` is True. Recording stays as it is."""
    return expressions.mode(None, True)


def predict_mode() -> contextlib.AbstractContextManager[None]:
    """A context in which `is_training()` is False. Recording stays as it is."""
    return expressions.mode(None, False)


def is_recording() -> bool:
    """Whether operations on arrays are being recorded for `backward`."""
    return state.recording


def is_training() -> bool:
    """Whether the mode is training rather than prediction."""
    return state.training


def mark_variables(variables: Any, gradients: Any, grad_reqs: str | list[str] = "write") -> None:
    """`attach_grad` for each of `variables`, with arrays of your own for the `gradients`."""
    variables, gradients = _as_arrays(variables, "variables"), _as_arrays(gradients, "gradients")
    requests = [grad_reqs] * len(variables) if isinstance(grad_reqs, str) else grad_reqs
    for variable, gradient, request in list(zip(variables, gradients, requests, strict=True)):
        variable._attach(gradient, request)


def backward(heads: Any, head_grads: Any = None, retain_graph: bool = False, train_mode: bool = True) -> None:
    """`NDArray.backward` for the sum of several `heads`."""
    history, weights = _history_of(heads, head_grads)
    history.backward(weights, retain_graph)


def grad(
    heads: Any,
    variables: Any,
    head_grads: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[NDArray]:
    """The gradient of the sum of `head_grads * heads` by each of `variables`. No `grad` changes.

    With `create_graph` the results have a history, so they can be differentiated in turn, by `head_grads` too.
    The history of `heads` is freed unless `retain_graph`, whose default is `create_graph`.
    """
    history, weights = _history_of(heads, head_grads)
    versions = []
    for number, variable in enumerate(_as_arrays(variables, "variables")):
        if not variable._contents.is_tracked:
            raise ValueError(f"Variable {number} needs attach_grad() to be called before the heads are recorded")
        versions.append(history.versions(variable._contents))
        if not versions[-1]:
            raise ValueError(f"The heads were not computed from variable {number}")
    gradients = history.gradients(versions, weights, recorded=create_graph)
    frees = not (create_graph if retain_graph is None else retain_graph)
    if frees or not create_graph:
        expressions.compute(gradients)
    if frees:
        history.forget()
    return list(map(NDArray, gradients))


def _as_arrays(given: Any, role: str) -> list[NDArray]:
    arrays = list(given) if isinstance(given, (list, tuple)) else [given]
    if not arrays or not all(isinstance(array, NDArray) for array in arrays):
        raise TypeError(f"{role} must be an NDArray or a list of them, but got {given!r}")
    return arrays


def _history_of(heads: Any, head_grads: Any) -> tuple[History, list[Expression | None]]:
    heads = _as_arrays(heads, "heads")
    given = [None] * len(heads) if head_grads is None else head_grads
    given = given if isinstance(given, (list, tuple)) else [given]
    if len(given) != len(heads):
        raise ValueError(f"Each of the {len(heads)} heads needs one head gradient, but got {len(given)}")
    weights = [head._weight(head_grad) for head, head_grad in zip(heads, given)]
    return History([head._contents for head in heads]), weights
