"""A checkpoint is named by a prefix. This finds, opens and removes its files, whichever format they have."""

import contextlib
import glob
import os
import re

from ... import errors
from .. import disk
from .bundle import BundleReader
from .native import SUFFIX, NativeReader
from .reader import CheckpointReader

INDEX_SUFFIX = ".index"
_FILE_OF_A_CHECKPOINT = re.compile(r"(.*)\.(safetensors|index|meta|data-\d+-of-\d+)", re.DOTALL)


def checkpoint_exists(checkpoint_prefix: disk.PathLike) -> bool:
    return any(os.path.isfile(os.fsdecode(checkpoint_prefix) + suffix) for suffix in (SUFFIX, INDEX_SUFFIX))


def why_missing(prefix: str) -> str:
    """An explanation for a prefix that names no checkpoint."""
    reason = f"There is no checkpoint {prefix}: neither {prefix}{SUFFIX} nor {prefix}{INDEX_SUFFIX} exists."
    if (match := _FILE_OF_A_CHECKPOINT.fullmatch(prefix)) and checkpoint_exists(match[1]):
        return f"{reason} Name it by its prefix, {match[1]}."
    if os.path.isdir(prefix):
        return f"{reason} For a folder, use tf.train.latest_checkpoint."
    if os.path.isfile(prefix):
        return f"{reason} The single-file checkpoints of TensorFlow 0.11 and earlier are unsupported."
    return reason


def NewCheckpointReader(filepattern: disk.PathLike) -> CheckpointReader:
    """Open the checkpoint with this prefix."""
    prefix = os.fsdecode(filepattern)
    present = [suffix for suffix in (SUFFIX, INDEX_SUFFIX) if os.path.isfile(prefix + suffix)]
    if not present:
        raise errors.NotFoundError(None, None, why_missing(prefix))
    # Both are there if TensorFlow has saved over one of ours.
    if max(present, key=lambda suffix: os.path.getmtime(prefix + suffix)) == SUFFIX:
        return NativeReader(prefix)
    return BundleReader(prefix)


def remove_checkpoint(checkpoint_prefix: disk.PathLike, meta_graph_suffix: str = "meta") -> None:
    prefix = os.fsdecode(checkpoint_prefix)
    remove_tensorflow_files(prefix)
    _remove([prefix + SUFFIX, f"{prefix}.{meta_graph_suffix}"])


def remove_tensorflow_files(prefix: str) -> None:
    _remove([prefix + INDEX_SUFFIX, *glob.glob(glob.escape(prefix) + ".data-?????-of-?????")])


def _remove(paths: list[str]) -> None:
    for path in paths:
        with disk.reporting("remove", path), contextlib.suppress(FileNotFoundError):
            os.remove(path)
