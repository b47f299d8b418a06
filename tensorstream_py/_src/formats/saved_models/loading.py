"""Reading a SavedModel, of TensorFlow 1 or 2, into a session."""

import os
from collections.abc import Iterable
from typing import Any

from ...runtime.session import Session
from .. import disk, protos
from ..checkpoints.saver import imported_with_saver
from . import names

_INIT_SIGNATURE = "__saved_model_init_op"  # where later versions name the main op


def _model_file(export_dir: disk.PathLike) -> str | None:
    files = names.SAVED_MODEL_FILENAME_PB, names.SAVED_MODEL_FILENAME_PBTXT
    return next(filter(os.path.isfile, (os.path.join(disk.local(export_dir), name) for name in files)), None)


def contains_saved_model(export_dir: disk.PathLike) -> bool:
    """Whether the folder has a model's main file. It is not read."""
    return _model_file(export_dir) is not None


def load(
    sess: Session, tags: Iterable[str], export_dir: disk.PathLike, import_scope: str | None = None, **saver_kwargs: Any
) -> Any:
    """Add the graph that has exactly these `tags` to the session's, and restore its variables.

    The result is its `MetaGraphDef`, whose `signature_def` names the tensors to feed and to fetch.
    """
    folder, path = disk.local(export_dir), _model_file(export_dir)
    if path is None:
        raise OSError(f"SavedModel file does not exist at: {os.path.join(folder, names.SAVED_MODEL_FILENAME_PB)}")
    proto = _tagged(protos.load(protos.SavedModel, path), set(tags), path)
    with sess.graph.as_default():
        imported, saver = imported_with_saver(proto, path, import_scope, **saver_kwargs)
    prefix = os.path.join(folder, names.VARIABLES_DIRECTORY, names.VARIABLES_FILENAME)
    if saver:
        saver.restore(sess, prefix)
    elif proto.saver_def.restore_op_name and os.path.isfile(f"{prefix}.index"):  # TensorFlow 2 restores in a function
        where = imported.element(proto.saver_def.filename_tensor_name)
        sess.run(imported.element(proto.saver_def.restore_op_name), {where: os.fsencode(prefix)})
    assets = {
        imported.element(each.tensor_info.name): _asset_path(folder, each.filename) for each in _assets(proto, path)
    }
    if first_ops := list(map(imported.element, _main_ops(proto))):
        sess.run(first_ops, assets)
    return proto


def _tagged(model: Any, tags: set[str], path: str) -> Any:
    for proto in model.meta_graphs:
        if set(proto.meta_info_def.tags) == tags:
            return proto
    if not model.meta_graphs:
        raise disk.damaged(path, "it holds no graph")
    offered = [sorted(proto.meta_info_def.tags) for proto in model.meta_graphs]
    raise RuntimeError(f"{path} has no MetaGraphDef with the tags {sorted(tags)}, but has {offered}")


def _assets(proto: Any, path: str) -> Iterable[Any]:
    collected = (
        proto.collection_def[names.ASSETS_KEY].any_list.value if names.ASSETS_KEY in proto.collection_def else ()
    )
    return proto.asset_file_def or [protos.parse(protos.AssetFileDef, each.value, path) for each in collected]


def _asset_path(folder: str, name: str) -> bytes:
    return os.fsencode(os.path.join(folder, names.ASSETS_DIRECTORY, name))


def _main_ops(proto: Any) -> list[str]:
    if _INIT_SIGNATURE in proto.signature_def:
        return [info.name for info in proto.signature_def[_INIT_SIGNATURE].outputs.values()]
    keys = [key for key in (names.MAIN_OP_KEY, names.LEGACY_INIT_OP_KEY) if key in proto.collection_def]
    return list(proto.collection_def[keys[0]].node_list.value) if keys else []
