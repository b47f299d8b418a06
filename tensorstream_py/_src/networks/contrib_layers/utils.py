"""End points, which are outputs that a collection keeps under the names of their layers, and other small helpers."""

from collections.abc import Callable
from typing import Any

from ...graph import Tensor, TensorLike, TensorShape, get_default_graph, static_value
from ..layers._shared import by_phase, per_side


def append_tensor_alias(tensor: Tensor, alias: str) -> Tensor:
    """Give `tensor` one more name for `convert_collection_to_dict` to list it under."""
    vars(tensor).setdefault("aliases", []).append(alias.removesuffix("/"))
    return tensor


def get_tensor_aliases(tensor: Tensor) -> list[str]:
    """The tensor's aliases, or else its name."""
    return vars(tensor).get("aliases") or [tensor.name.removesuffix(":0")]


def collect_named_outputs(collections: Any, alias: str, outputs: Tensor) -> Tensor:
    """`outputs`, which now are in the collection, or the several, under `alias`."""
    if collections:
        outputs.graph.add_to_collections(collections, append_tensor_alias(outputs, alias))
    return outputs


def convert_collection_to_dict(collection: str, clear_collection: bool = False) -> dict[str, Tensor]:
    """The tensors of a collection, by their aliases."""
    graph = get_default_graph()
    found = {alias: x for x in graph.get_collection(collection) for alias in get_tensor_aliases(x)}
    if clear_collection:
        graph.clear_collection(collection)
    return found


def constant_value(value_or_tensor_or_var: TensorLike, dtype: Any = None) -> Any:
    """The value, if it is known while the graph is built, and otherwise None."""
    is_tensor = isinstance(value_or_tensor_or_var, Tensor)
    return static_value(value_or_tensor_or_var) if is_tensor else value_or_tensor_or_var


def smart_cond(pred: TensorLike, fn1: Callable[[], Any], fn2: Callable[[], Any], name: str | None = None) -> Any:
    """A `cond` that builds only one branch if `pred` is known already."""
    known = constant_value(pred)
    return by_phase(pred if known is None else known, fn1, fn2)


def last_dimension(shape: Any, min_rank: int = 1) -> int:
    """The last size of a shape, which must be known."""
    size = TensorShape(shape).with_rank_at_least(min_rank).as_list()[-1]
    if size is None:
        raise ValueError(f"The last size of shape {shape} must be known")
    return size


def two_element_tuple(int_or_tuple: Any) -> tuple[int, ...]:
    """A height and a width, from both or from one number."""
    return per_side(int_or_tuple, 2, "A size")
