"""`MetaGraphDef`: a graph with its collections, and the names under which its variables are saved."""

import json
import numbers
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...graph import Graph, GraphKeys, Operation, Tensor, get_default_graph, static_value
from ...ops.state.variables import Variable
from .. import disk, protos
from .importing import Imported
from .wiring import Port
from .writing.writer import graph_to_proto

SAVER = "tensorstream_py_saver"  # a collection of one JSON object: the arguments of the Saver
_SETTINGS = ("max_to_keep", "keep_checkpoint_every_n_hours")

# TensorFlow stores the items of these as messages.
_OF_VARIABLES = {
    *[GraphKeys.GLOBAL_VARIABLES, GraphKeys.LOCAL_VARIABLES, GraphKeys.TRAINABLE_VARIABLES, GraphKeys.MODEL_VARIABLES],
    *[GraphKeys.MOVING_AVERAGE_VARIABLES, GraphKeys.GLOBAL_STEP, "metric_variables"],
}
_OF_TENSORFLOW_ALONE = {"cond_context", "while_context", "queue_runners", GraphKeys.SAVERS}

_exported: weakref.WeakKeyDictionary[Graph, tuple[int, bytes]] = weakref.WeakKeyDictionary()


def export_meta_graph(
    filename: disk.PathLike | None = None,
    meta_info_def: Any = None,
    graph_def: Any = None,
    saver_def: Any = None,
    collection_list: Iterable[str] | None = None,
    as_text: bool = False,
    graph: Graph | None = None,
    export_scope: str | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
    *,
    _saver: Mapping[str, Any] | None = None,
) -> Any:
    """The default graph with its collections, or with those listed. It is also written to `filename`, if given."""
    if export_scope:
        raise NotImplementedError("export_scope is unsupported; export the whole graph")
    graph, meta = graph or get_default_graph(), protos.MetaGraphDef(meta_info_def=meta_info_def)
    count = graph.version
    if _exported.get(graph, (None,))[0] != count:  # a training run saves the same graph over and over
        _exported[graph] = count, graph_to_proto(graph, add_shapes=True).SerializeToString()
    meta.graph_def.MergeFromString(_exported[graph][1])
    if graph_def is not None:
        meta.graph_def.CopyFrom(graph_def)
    if saver_def is not None:  # It names no ops here, so the saver that importing gives is for all variables.
        variables = {variable.op.name: variable.name for variable in graph.get_collection(GraphKeys.GLOBAL_VARIABLES)}
        settings = {name: getattr(saver_def, name) for name in ("max_to_keep", "keep_checkpoint_every_n_hours")}
        _saver = _saver or {"var_list": variables, **settings}
    for node in meta.graph_def.node if clear_devices else ():
        node.ClearField("device")
    for key in graph.get_all_collection_keys() if collection_list is None else collection_list:
        if fields := _collection_fields(key, graph.get_collection(key)):
            meta.collection_def[key].CopyFrom(protos.CollectionDef(**fields))
    if _saver:
        meta.collection_def[SAVER].bytes_list.value.append(json.dumps(_saver).encode())
    if filename:
        disk.replace({disk.local(filename): protos.serialize(meta, as_text)})
    return meta


def _collection_fields(key: str, items: Sequence[Any]) -> dict[str, Any] | None:
    """None for a collection that a file cannot hold, which TensorFlow leaves out too."""

    def all_are(*kinds: Any) -> bool:
        return bool(items) and all(isinstance(item, kinds) for item in items)

    if key in _OF_VARIABLES and all_are(Variable) and all(hasattr(item, "initializer") for item in items):
        return {"bytes_list": {"value": [item.to_proto().SerializeToString() for item in items]}}
    if all_are(Tensor, Operation):
        return {"node_list": {"value": [item.name for item in items]}}
    if all_are(str, bytes):
        return {"bytes_list": {"value": [item.encode() if isinstance(item, str) else item for item in items]}}
    if all_are(numbers.Integral) and all(-(2**63) <= item < 2**63 for item in items):
        return {"int64_list": {"value": map(int, items)}}
    return {"float_list": {"value": map(float, items)}} if all_are(numbers.Real) else None


def from_proto(meta: Any, scope: str, input_map: Any, clear_devices: bool) -> tuple[Imported, dict[str, Any]]:
    """Import the graph and its collections, and give the arguments for its Saver too."""
    if not meta.graph_def.node:
        raise ValueError("it holds no graph")
    imported = Imported(meta.graph_def, input_map, scope)
    names = {op: name for name, op in imported.ops.items()}
    for op in names if clear_devices else ():
        op.device = ""
    keys = sorted(set(meta.collection_def) - _OF_TENSORFLOW_ALONE - {SAVER})
    collections = {key: _items(key, meta.collection_def[key], imported) for key in keys}
    for key, items in collections.items():
        get_default_graph().get_collection_ref(key).extend(items)
    variables, trainable = (
        [x for x in collections.get(key, ()) if isinstance(x, Variable)]
        for key in (GraphKeys.GLOBAL_VARIABLES, GraphKeys.TRAINABLE_VARIABLES)
    )
    for variable in trainable:
        variable.trainable = True

    if SAVER in meta.collection_def:
        settings = json.loads(b"".join(meta.collection_def[SAVER].bytes_list.value))
        var_list = {key: imported.element(str(name)) for key, name in dict(settings["var_list"]).items()}
        return imported, {"var_list": var_list, **{key: settings[key] for key in _SETTINGS}}
    if meta.saver_def.restore_op_name:
        var_list = _restored_by(meta.saver_def.restore_op_name, imported)
        return imported, {"var_list": var_list, **{key: getattr(meta.saver_def, key) for key in _SETTINGS}}
    return imported, {"var_list": {names[variable.op]: variable for variable in variables}}


def _items(key: str, collection: Any, imported: Imported) -> list[Any]:
    kind = collection.WhichOneof("kind")
    values = list(getattr(collection, kind).value) if kind else []
    if kind == "node_list":
        return list(map(imported.element, values))
    if kind == "bytes_list" and key in _OF_VARIABLES:
        return [_variable(protos.VariableDef.FromString(value), imported) for value in values]
    return values


def _variable(proto: Any, imported: Imported) -> Tensor:
    from .reading.state import set_initializer

    variable = imported.element(f"{proto.variable_name.removesuffix(':0')}:0")
    if isinstance(variable, Variable) and proto.initializer_name:
        set_initializer(variable, imported.element(proto.initializer_name.removesuffix(":0")))
    if proto.HasField("save_slice_info_def"):
        part = proto.save_slice_info_def
        region = tuple(slice(start, start + size) for start, size in zip(part.var_offset, part.var_shape))
        variable._part_of = part.full_name, region
    return variable


def _restored_by(restore_op: str, imported: Imported) -> dict[str, Tensor]:
    """TensorFlow's saver is part of its graph: a group of assignments from the outputs of `Restore*` nodes."""
    nodes = imported.nodes
    saved: dict[str, Tensor] = {}
    stack, seen = [Port.parse(restore_op, nodes).node], set()
    while stack:
        if (name := stack.pop()) in seen:
            continue
        seen.add(name)
        op, inputs = imported.element(name), imported.inputs[name]
        if op.type != "Assign" or not isinstance(op.inputs[0], Variable):
            stack += [port.node for port in inputs if nodes[name].op == "NoOp"]
            continue
        source = inputs[1]
        while nodes[source.node].op in ("Identity", "Reshape"):
            source = imported.inputs[source.node][0]
        variable = op.inputs[0]
        if nodes[source.node].op in ("RestoreV2", "RestoreSlice", "Restore") and not hasattr(variable, "_part_of"):
            names = np.ravel(np.asarray(static_value(imported.element(source.node).inputs[1]), object))
            saved[names[source.number].decode()] = variable
        else:
            saved[inputs[0].node] = variable
    return saved
