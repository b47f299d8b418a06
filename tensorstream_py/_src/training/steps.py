"""The global step: a graph's count of training steps."""

from typing import Any

import numpy as np

from ..graph import Graph, GraphKeys, Tensor, get_default_graph
from ..networks.sharing.store import get_variable
from ..ops.state.variables import Variable


def get_global_step(graph: Graph | None = None) -> Any:
    """The tensor in the collection `GLOBAL_STEP`, else the one named "global_step", else None."""
    graph = graph or get_default_graph()
    steps = graph.get_collection(GraphKeys.GLOBAL_STEP)
    if len(steps) > 1:
        raise ValueError(f"A graph has one global step, but this has {[step.name for step in steps]}")
    try:
        step = steps[0] if steps else graph.get_tensor_by_name("global_step:0")
    except KeyError:
        return None
    assert_global_step(step)
    return step


def create_global_step(graph: Graph | None = None) -> Variable:
    """Make the variable that counts training steps. Raises `ValueError` if the graph has one."""
    graph = graph or get_default_graph()
    if get_global_step(graph) is not None:
        raise ValueError("The graph already has a global step; use get_or_create_global_step")
    collections = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP]
    with graph.as_default(), graph.name_scope(None):
        return get_variable(
            "global_step", dtype="int64", initializer=np.int64(0), trainable=False, collections=collections
        )


def get_or_create_global_step(graph: Graph | None = None) -> Any:
    """The graph's variable that counts training steps, made now if there is none."""
    step = get_global_step(graph)
    return create_global_step(graph) if step is None else step


def assert_global_step(global_step_tensor: Any) -> None:
    """Raise `TypeError` unless the tensor is an integer scalar, as a global step must be."""
    step = global_step_tensor
    if not isinstance(step, Tensor) or not step.dtype.is_integer or step.type.rank:
        raise TypeError(f"The global step must be an integer scalar, but got {step!r}")


def global_step(sess: Any, global_step_tensor: Tensor) -> int:
    """The step's present value."""
    return int(sess.run(global_step_tensor))
