"""`tf.import_graph_def`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...graph import Operation, Tensor, TensorLike, building, convert_to_tensor, get_default_graph, name_scope
from .. import protos
from . import attributes
from .wiring import CONTROL, Port, by_name, inputs_of

_LAST_WITHOUT_UNKNOWN_RANKS = 21  # up to this version, the empty shape of a placeholder meant any shape


def import_graph_def(
    graph_def: Any,
    input_map: Mapping[str, TensorLike] | None = None,
    return_elements: Sequence[str] | None = None,
    name: str | None = None,
    op_dict: Any = None,
    producer_op_list: Any = None,
) -> list[Any] | None:
    """Add the nodes of `graph_def` to the default graph, under the scope `name`, by default "import".

    `input_map` gives tensors to take the place of some of its own. The result is those named in `return_elements`.
    An op that is unsupported raises only when a run needs it.
    """
    if isinstance(return_elements, str):
        raise TypeError(f"return_elements must be a list of names, but got {return_elements!r}")
    imported = Imported(graph_def, input_map, "import" if name is None else name, return_elements or ())
    return None if return_elements is None else [imported.element(text) for text in return_elements]


class Imported:
    """The ops that the nodes of a `GraphDef` became. A malformed one raises before any is built."""

    def __init__(
        self, graph_def: Any, input_map: Mapping[str, TensorLike] | None, scope: str, wanted: Sequence[str] = ()
    ) -> None:
        from .reading.walk import (
            Library,
            Walk,  # large, and most scripts import no graph
        )

        if not hasattr(graph_def, "node") or not hasattr(graph_def, "SerializeToString"):
            raise TypeError(f"Expected a GraphDef, but got {type(graph_def).__name__}; see tf.train.read_graph")
        if not isinstance(input_map or {}, Mapping) or not all(isinstance(key, str) for key in input_map or ()):
            raise TypeError(f"input_map must be a dict from names to tensors, but got {input_map!r}")
        self.nodes = checked_nodes(graph_def)
        for role, texts in {"input_map": input_map or (), "return_elements": wanted}.items():
            if missing := [text for text in texts if Port.parse(text, self.nodes).node not in self.nodes]:
                raise ValueError(f"{role} names {missing}, which graph_def does not have")
        self.inputs = inputs_of(self.nodes)
        graph = get_default_graph()
        building.require_open(graph)
        mapped = {Port.parse(text, self.nodes): value for text, value in (input_map or {}).items()}
        given = {port: _stand_in_for(port, value) for port, value in mapped.items()}
        self._walk = Walk(self.nodes, self.inputs, Library(graph_def.library.function, Walk), given)
        with name_scope(scope):
            self._walk.run()
        self.ops = self._walk.ops
        for port, x in given.items():
            if port.number != CONTROL and isinstance(x, Tensor):
                _check_replacement(self._walk.output(port), x)

    def element(self, text: str) -> Any:
        """The op or tensor that had this name in the file."""
        if text in self.ops:
            return self.ops[text]
        port = Port.parse(text, self.nodes)
        if port.node not in self.ops:
            raise ValueError(f"The graph has nothing named {text!r} outside its loops")
        return self.ops[port.node] if port.number == CONTROL else self._walk.output(port)


def checked_nodes(graph_def: Any) -> dict[str, Any]:
    nodes = by_name(graph_def.node)
    is_old = graph_def.versions.producer <= _LAST_WITHOUT_UNKNOWN_RANKS
    for name, node in nodes.items():
        if node.op == "Const" and "value" in node.attr:
            try:
                attributes.check_sizes(node.attr["value"].tensor)
            except ValueError as error:
                raise ValueError(f"The graph is malformed at the constant {name!r}: {error}") from None
        elif is_old and node.op == "Placeholder" and "shape" in node.attr and not node.attr["shape"].shape.dim:
            nodes[name] = protos.NodeDef(name=name, op=node.op, attr={"dtype": attributes.encode(node.attr["dtype"])})
    return nodes


def _stand_in_for(port: Port, value: Any) -> Tensor | Operation:
    element = value if port.number == CONTROL else convert_to_tensor(value)
    return get_default_graph().as_graph_element(element)


def _check_replacement(original: Tensor, x: Tensor) -> None:
    is_guess = "node" in original.op.attrs
    if x.dtype is not original.dtype and not is_guess:
        raise ValueError(f"input_map gives {x.dtype.name} for {original.name!r}, which is {original.dtype.name}")
