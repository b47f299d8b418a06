"""Writing a SavedModel."""

import functools
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...base import dtypes
from ...graph import Graph, GraphKeys, Operation, Tensor, get_default_graph, static_value
from ...ops.core.basics import group
from ...ops.state.variable_lists import local_variables_initializer
from ...runtime.session import Session
from .. import disk, protos
from ..checkpoints import bundle
from ..checkpoints.saver import Saver, values_of
from ..graphs import attributes, meta, wiring
from ..graphs.wiring import Port
from . import names
from .signatures import build_tensor_info, predict_signature_def


class SavedModelBuilder:
    """Collects meta graphs that share one set of variables, for a folder that must be new or empty.

    Nothing recognizes the folder as a model until `save` is called.
    """

    def __init__(self, export_dir: disk.PathLike) -> None:
        self._folder = disk.local(export_dir)
        if os.path.isdir(self._folder) and os.listdir(self._folder):
            raise AssertionError(f"Export directory already exists, and isn't empty: {self._folder}")
        self._model = protos.SavedModel(saved_model_schema_version=names.SAVED_MODEL_SCHEMA_VERSION)
        self._assets: dict[str, str] = {}  # the name of each file's copy

    def add_meta_graph_and_variables(
        self,
        sess: Session,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Iterable[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Write the variables and add the session's graph. `main_op` runs after each loading."""
        if self._model.meta_graphs:
            raise AssertionError("The variables have been saved already; use add_meta_graph")
        variables = _saved(sess.graph, saver)
        prefix = os.path.join(self._folder, names.VARIABLES_DIRECTORY, names.VARIABLES_FILENAME)
        with sess._lock:
            disk.replace(bundle.encode(prefix, functools.partial(values_of, sess, variables)) if variables else {})
        self._add(
            sess.graph, variables, tags, signature_def_map, assets_collection, main_op or legacy_init_op, clear_devices
        )

    def add_meta_graph(
        self,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Iterable[Tensor] | None = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Add the default graph under other tags. It takes the variables that were written with the first."""
        if not self._model.meta_graphs:
            raise AssertionError("The variables have not been saved yet; use add_meta_graph_and_variables first")
        graph = get_default_graph()
        self._add(
            graph,
            _saved(graph, saver),
            tags,
            signature_def_map,
            assets_collection,
            main_op or legacy_init_op,
            clear_devices,
        )

    def _add(
        self,
        graph: Graph,
        variables: Mapping[str, Tensor],
        tags: Iterable[str],
        signatures: Mapping[str, Any] | None,
        assets: Iterable[Tensor] | None,
        first_op: Operation | None,
        clear_devices: bool,
    ) -> None:
        proto = meta.export_meta_graph(graph=graph, clear_devices=clear_devices)
        proto.meta_info_def.tags.extend(tags)
        for key, signature in (signatures or {}).items():
            proto.signature_def[key].CopyFrom(signature)
        for path in assets or ():
            proto.asset_file_def.add(tensor_info=build_tensor_info(path), filename=self._copied(path))
        if first_op is not None:
            proto.collection_def[names.MAIN_OP_KEY].node_list.value[:] = [first_op.name]
        _warn_of_refusals(proto, [first_op.name] if first_op else [])
        if variables:
            _add_saver(proto, graph.unique_name("save", mark_as_used=False), variables)
        self._model.meta_graphs.append(proto)

    def _copied(self, path: Tensor) -> str:
        value = static_value(path)
        if value is None or path.dtype is not dtypes.string or value.ndim:
            raise TypeError(f"An asset must be a constant that holds a path, but got {path!r}")
        source = os.fsdecode(value.item())
        if source not in self._assets:
            name = os.path.basename(source)
            name = f"{name}_{len(self._assets)}" if name in self._assets.values() else name
            disk.replace({os.path.join(self._folder, names.ASSETS_DIRECTORY, name): disk.read(source)})
            self._assets[source] = name
        return self._assets[source]

    def save(self, as_text: bool = False) -> bytes:
        """Write the meta graphs, and return their file's path."""
        path = os.path.join(
            self._folder, names.SAVED_MODEL_FILENAME_PBTXT if as_text else names.SAVED_MODEL_FILENAME_PB
        )
        disk.replace({path: protos.serialize(self._model, as_text)})
        return os.fsencode(path)


def _saved(graph: Graph, saver: Saver | None) -> Mapping[str, Tensor]:
    return (saver or Saver(graph.get_collection(GraphKeys.GLOBAL_VARIABLES), allow_empty=True))._variables or {}


def _warn_of_refusals(proto: Any, first_ops: list[str]) -> None:
    """Say now, rather than at a server's first request, that the model needs an op which no file can hold."""
    nodes = wiring.by_name(proto.graph_def.node)
    inputs, found = wiring.inputs_of(nodes), set()
    for signature in [protos.SignatureDef(), *proto.signature_def.values()]:
        wanted = [info.name for info in signature.outputs.values() if info.name] or first_ops
        seen = {Port.parse(info.name, nodes).node for info in signature.inputs.values()}
        stack = [Port.parse(name, nodes).node for name in wanted]
        while stack:
            if (name := stack.pop()) not in nodes:
                raise ValueError(f"A signature names {name!r}, which is not in the graph that is being saved")
            if name not in seen:
                seen.add(name)
                stack += [port.node for port in inputs[name]]
                found |= {name} if nodes[name].op == "PyFunc" else set()
    if found:
        warnings.warn(
            f"This SavedModel cannot be served: it needs {sorted(found)}, which cannot be exported", stacklevel=4
        )


def _add_saver(proto: Any, scope: str, variables: Mapping[str, Tensor]) -> None:
    """TensorFlow restores by running nodes of the graph, which our Saver has no need of."""

    def add(name: str, op: str, inputs: Iterable[str], **attrs: Any) -> str:
        encoded = {key: attributes.encode(value) for key, value in attrs.items()}
        return proto.graph_def.node.add(name=f"{scope}/{name}", op=op, input=inputs, attr=encoded).name

    def text(name: str, value: Any) -> str:
        return add(name, "Const", [], dtype=dtypes.string, value=np.array(value, object))

    keys, kinds = [key.encode() for key in variables], [variable.dtype for variable in variables.values()]
    where = [text("Const", b"model"), text("tensor_names", keys), text("shape_and_slices", [b""] * len(keys))]
    save = add("SaveV2", "SaveV2", [*where, *(variable.name for variable in variables.values())], dtypes=kinds)
    restore = add("RestoreV2", "RestoreV2", where, dtypes=kinds)
    assignments = [
        add(f"Assign_{number}", "Assign", [x.name, f"{restore}:{number}"], T=x.dtype, validate_shape=x.type.is_static)
        for number, x in enumerate(variables.values())
    ]
    saver = proto.saver_def
    saver.filename_tensor_name, saver.version = f"{where[0]}:0", protos.SaverDef.V2
    saver.save_tensor_name = add("control_dependency", "Identity", [where[0], f"^{save}"], T=dtypes.string) + ":0"
    saver.restore_op_name = add("restore_all", "NoOp", [f"^{name}" for name in assignments])


def simple_save(
    session: Session,
    export_dir: disk.PathLike,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    legacy_init_op: Operation | None = None,
) -> None:
    """Write a model for serving, with one signature from `inputs` to `outputs`."""
    signatures = {names.DEFAULT_SERVING_SIGNATURE_DEF_KEY: predict_signature_def(inputs, outputs)}
    assets, builder = session.graph.get_collection(GraphKeys.ASSET_FILEPATHS), SavedModelBuilder(export_dir)
    builder.add_meta_graph_and_variables(
        session, [names.SERVING], signatures, assets, legacy_init_op, clear_devices=True
    )
    builder.save()


def main_op() -> Operation:
    """An op that initializes what a model does not save: its local variables and its tables."""
    return group(local_variables_initializer(), *get_default_graph().get_collection(GraphKeys.TABLE_INITIALIZERS))
