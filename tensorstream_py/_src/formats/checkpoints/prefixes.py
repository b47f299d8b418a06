"""A checkpoint is named by a prefix. This finds, opens and removes its files, whichever format they have."""

import contextlib
import glob
import os
import re

from ...base import errors
from .. import disk
from ..gem import files as gem_files
from .bundle import BundleReader
from .from_gem import GemReader
from .native import SUFFIX, NativeReader
from .reader import CheckpointReader
from .single_file import SingleFileReader
from .table import MAGIC

INDEX_SUFFIX = ".index"

# Scripts look for an index to learn whether to resume. Without one they would start afresh, and overwrite their work.
_MARKER_START = b"tensorstream_py checkpoint"
INDEX_MARKER = (
    _MARKER_START + b": the values are in the .safetensors file of this name, which TensorFlow cannot read.\n"
)

_FILE_OF_A_CHECKPOINT = re.compile(r"(.*)\.(safetensors|index|meta|data-\d+-of-\d+)", re.DOTALL)
_SHARDS = re.compile(r"(.*)(-\?{5}-of-[\d?]{5}|-?\*)", re.DOTALL)


def is_checkpoint(prefix: disk.PathLike) -> bool:
    return _has_suffixed_files(disk.local(prefix)) or bool(_single_files(disk.local(prefix)))


def _has_suffixed_files(prefix: str) -> bool:
    return any(os.path.isfile(prefix + suffix) for suffix in (SUFFIX, INDEX_SUFFIX))


def _single_files(prefix: str) -> list[str]:
    """The file of this very name, its shards, or the one in a folder of the gem.

    A damaged one counts, or a script would start afresh.
    """
    if os.path.isfile(prefix):
        return [] if _FILE_OF_A_CHECKPOINT.fullmatch(prefix) else [prefix]
    if saved_by_gem := gem_files.checkpoint_in(prefix):
        return [saved_by_gem]
    if match := _SHARDS.fullmatch(prefix):
        return sorted(glob.glob(glob.escape(match[1]) + match[2]))
    return []


def checkpoint_exists(checkpoint_prefix: disk.PathLike) -> bool:
    """Whether a checkpoint has this prefix. As in TensorFlow, a pattern counts, and so does any file or folder.

    Scripts rely on that to decide whether to resume, and would overwrite their checkpoints if told otherwise.
    """
    pattern = disk.local(checkpoint_prefix)
    return is_checkpoint(pattern) or any(glob.glob(pattern + suffix) for suffix in (SUFFIX, INDEX_SUFFIX, ""))


def why_missing(prefix: str) -> str:
    """An explanation for a prefix that names no checkpoint."""
    reason = f"There is no checkpoint {prefix}: neither {prefix}{SUFFIX} nor {prefix}{INDEX_SUFFIX} exists."
    if (match := _FILE_OF_A_CHECKPOINT.fullmatch(prefix)) and is_checkpoint(match[1]):
        return f"{reason} Name it by its prefix, {match[1]}."
    if os.path.isdir(prefix):
        return f"{reason} For a folder, use tf.train.latest_checkpoint."
    if _single_files(pattern := f"{prefix}-?????-of-?????"):
        return f"{reason} Name its shards by the pattern {pattern}."
    return reason


def NewCheckpointReader(filepattern: disk.PathLike) -> CheckpointReader:
    """Open the checkpoint with this prefix."""
    prefix = disk.local(filepattern)
    if not is_checkpoint(prefix):
        raise errors.NotFoundError(None, None, why_missing(prefix))
    if not _has_suffixed_files(prefix):
        paths = _single_files(prefix)
        return GemReader(paths[0]) if gem_files.is_yaml(paths[0]) else SingleFileReader(prefix, paths)
    return BundleReader(prefix) if _has_tensorflow_index(prefix) else NativeReader(prefix)


def _has_tensorflow_index(prefix: str) -> bool:
    """Both libraries replace the index when they save, so it tells who did last. Copying a folder resets its times."""
    if not os.path.isfile(path := prefix + INDEX_SUFFIX):
        return False
    with disk.reporting("read", path), open(path, "rb") as file:
        return file.read(len(_MARKER_START)) != _MARKER_START


def remove_checkpoint(checkpoint_prefix: disk.PathLike, meta_graph_suffix: str = "meta") -> None:
    """Delete the files of a checkpoint, and its meta graph."""
    prefix = disk.local(checkpoint_prefix)
    if not _has_suffixed_files(prefix):
        _remove([path for path in _single_files(prefix) if _is_table(path)])
    _remove([f"{prefix}.{meta_graph_suffix}", prefix + INDEX_SUFFIX, prefix + SUFFIX])
    remove_tensorflow_data(prefix)


def _is_table(path: str) -> bool:
    with disk.reporting("read", path), open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - len(MAGIC), 0))
        return file.read() == MAGIC


def remove_tensorflow_data(prefix: str) -> None:
    _remove(glob.glob(glob.escape(prefix) + ".data-?????-of-?????"))


def _remove(paths: list[str]) -> None:
    for path in paths:
        with disk.reporting("remove", path), contextlib.suppress(FileNotFoundError):
            os.remove(path)
