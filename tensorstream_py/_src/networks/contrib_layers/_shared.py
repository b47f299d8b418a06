"""The scope that each of these layers opens, and what it does with its result."""

from collections.abc import Callable, Mapping
from typing import Any

from ...graph import GraphKeys, Tensor, get_default_graph
from ..sharing.scopes import variable_scope
from .utils import collect_named_outputs

_RENAMED = {
    "kernel": "weights",
    "bias": "biases",
    "depthwise_kernel": "depthwise_weights",
    "pointwise_kernel": "pointwise_weights",
}


def model_scope(scope: Any, default_name: str, inputs: Any, reuse: Any, collections: Any) -> variable_scope:
    """Its variables are model variables, and join `collections`: a list of keys, or one for each variable's name."""

    def getter(true_getter: Callable[..., Any], name: str, **settings: Any) -> Any:
        prefix, slash, own = name.rpartition("/")
        own, graph = _RENAMED.get(own, own), get_default_graph()
        variable = true_getter(name=prefix + slash + own, **settings)
        keys = (
            collections.get(own.removeprefix("depthwise_").removeprefix("pointwise_"))
            if isinstance(collections, Mapping)
            else collections
        )
        for key in [GraphKeys.MODEL_VARIABLES, *(keys or ())]:
            if variable not in graph.get_collection_ref(key):
                graph.add_to_collection(key, variable)
        return variable

    return variable_scope(scope, default_name, [inputs], reuse=reuse, custom_getter=getter)


def delivered(
    outputs: Tensor, collections: Any, alias: str, activation_fn: Callable[[Tensor], Tensor] | None = None
) -> Tensor:
    return collect_named_outputs(collections, alias, outputs if activation_fn is None else activation_fn(outputs))


def channels(data_format: str | None) -> str:
    """`tf.layers`' name for a data format."""
    if data_format not in (None, "NWC", "NCW", "NHWC", "NCHW", "NDHWC", "NCDHW"):
        raise ValueError(f"data_format must be one like 'NHWC' or 'NCHW', but got {data_format!r}")
    return "channels_first" if data_format and data_format.startswith("NC") else "channels_last"
