"""The file named `checkpoint`, which says which checkpoints of a folder are the latest."""

import ntpath
import os
import re
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import disk, protos
from ..gem import files as gem_files
from .prefixes import NewCheckpointReader, is_checkpoint
from .reader import CheckpointReader

_UNESCAPED_WINDOWS_PATH = re.compile(r'"(?:[A-Za-z]:|\.\.?)\\[^\\"\n][^"\n]*"')  # as typed into the file by hand


def state_path(folder: disk.PathLike, latest_filename: str | None) -> str:
    return os.path.join(disk.local(folder), latest_filename or "checkpoint")


def encode_state(folder: str, latest: str, prefixes: Iterable[str]) -> bytes:
    """The paths are written relative to the folder, so that it can move."""
    ordered = [*(prefix for prefix in prefixes if prefix != latest), latest]
    paths = [os.fsencode(_relative(prefix, folder)) for prefix in ordered]
    state = protos.StoredCheckpointState(model_checkpoint_path=paths[-1], all_model_checkpoint_paths=paths)
    return protos.serialize(state, as_text=True)


def _relative(prefix: str, folder: str) -> str:
    parent, name = os.path.split(prefix)  # the name may be empty, as in "models/"
    try:
        way = os.path.relpath(parent or ".", folder or ".")
    except ValueError:  # on Windows, no relative path leads to another drive
        return os.path.abspath(prefix)
    return name if name and way == "." else os.path.join(way, name)


def update_checkpoint_state(
    save_dir: disk.PathLike,
    model_checkpoint_path: disk.PathLike,
    all_model_checkpoint_paths: Iterable[disk.PathLike] | None = None,
    latest_filename: str | None = None,
) -> None:
    """Rewrite the file in `save_dir` that lists the checkpoints and names the latest."""
    prefixes = map(disk.local, all_model_checkpoint_paths or ())
    content = encode_state(disk.local(save_dir), disk.local(model_checkpoint_path), prefixes)
    disk.replace({state_path(save_dir, latest_filename): content})


def get_checkpoint_state(checkpoint_dir: disk.PathLike, latest_filename: str | None = None) -> Any:
    """The folder's `model_checkpoint_path` and `all_model_checkpoint_paths`, or None if it has no state file.

    A state file that cannot be read raises: a script that took it for a fresh start would overwrite its checkpoints.
    """
    folder, path = disk.local(checkpoint_dir), state_path(checkpoint_dir, latest_filename)
    if not os.path.isfile(path):
        return None
    try:
        text = disk.decode_text(disk.read(path))
    except UnicodeDecodeError:
        raise disk.damaged(path, "it is not text in UTF-8 or UTF-16") from None
    text = _UNESCAPED_WINDOWS_PATH.sub(lambda match: match[0].replace("\\", "/"), text)
    state = protos.parse_text(protos.StoredCheckpointState, text, path)
    if not state.model_checkpoint_path:
        raise disk.damaged(path, "it has no model_checkpoint_path")
    fields = {
        "model_checkpoint_path": _located(state.model_checkpoint_path, folder),
        "all_model_checkpoint_paths": [_located(each, folder) for each in state.all_model_checkpoint_paths],
        "all_model_checkpoint_timestamps": list(state.all_model_checkpoint_timestamps),
        "last_preserved_timestamp": state.last_preserved_timestamp,
    }
    try:
        return protos.CheckpointState(**fields)
    except ValueError:  # a message holds only UTF-8
        return SimpleNamespace(**fields)


def _located(stored: bytes, folder: str) -> str:
    """Where a recorded prefix is now. A folder that was moved or copied means its own files, not the originals."""
    recorded = os.fsdecode(stored)
    as_written = os.path.join(folder, recorded)
    beside = os.path.join(folder, ntpath.basename(recorded))
    if "://" in recorded:  # the folder was downloaded from a bucket
        return beside
    candidates = [beside, as_written] if os.path.isabs(recorded) else [as_written, beside]
    return next(filter(is_checkpoint, candidates), as_written)


def latest_checkpoint(checkpoint_dir: disk.PathLike, latest_filename: str | None = None) -> str | None:
    """The prefix of the checkpoint that was saved last in a folder, or None."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    if state is None:
        return gem_files.checkpoint_in(disk.local(checkpoint_dir))
    if not is_checkpoint(state.model_checkpoint_path):
        import logging

        where = state_path(checkpoint_dir, latest_filename)
        logging.getLogger("tensorflow").error("%s names %s, which is missing", where, state.model_checkpoint_path)
        return None
    return state.model_checkpoint_path


def load_checkpoint(ckpt_dir_or_file: disk.PathLike) -> CheckpointReader:
    """Open the checkpoint with this prefix, or the latest in this folder."""
    path = disk.local(ckpt_dir_or_file)
    if is_checkpoint(path) or not os.path.isdir(path):
        return NewCheckpointReader(path)
    if (latest := latest_checkpoint(path)) is None:
        raise ValueError(f"The folder {path} has no checkpoint, or no file named 'checkpoint' that lists it")
    return NewCheckpointReader(latest)


def list_variables(ckpt_dir_or_file: disk.PathLike) -> list[tuple[str, list[int]]]:
    """The name and shape of each value in a checkpoint."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: disk.PathLike, name: str) -> np.ndarray:
    """The array saved as `name` in a checkpoint, or in the latest one of a directory."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))
