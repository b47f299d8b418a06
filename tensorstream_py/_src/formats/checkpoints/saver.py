"""`tf.train.Saver`. It adds no ops to the graph: it reads and sets a session's variables directly."""

import functools
import math
import os
import re
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...base import dtypes, errors
from ...graph import GraphKeys, Tensor, get_default_graph
from ...graph.sizes import may_equal
from ...runtime.session import Session
from .. import disk, protos
from ..gem import files as gem_files, graphs as gem_graphs
from ..graphs import meta
from ..graphs.importing import Imported
from . import draws, native, prefixes, state
from .history import History, Saved
from .reader import CheckpointReader


class Saver:
    """Saves variables, and restores them from our checkpoints or TensorFlow's.

    `var_list` is a list of variables, a dict of them by their names in the checkpoint, or None for all global ones.
    The arguments that only arrange TensorFlow's ops and files, such as `sharded`, have no effect.
    """

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: Any = None,
        builder: Any = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: Any = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        if builder is not None:
            raise NotImplementedError("A Saver's builder is unsupported")
        if saver_def is not None:
            max_to_keep, keep_checkpoint_every_n_hours = saver_def.max_to_keep, saver_def.keep_checkpoint_every_n_hours
        self._var_list, self._allow_empty, self._reshape = var_list, allow_empty, reshape
        self._history = History(max_to_keep or 0, keep_checkpoint_every_n_hours or 0)
        self._step_format = "{}-{:08d}" if pad_step_number else "{}-{:d}"
        self._variables: dict[str, Tensor] | None = None
        if not defer_build:
            self.build()

    def build(self) -> None:
        """Settle which variables are saved. Only a saver made with `defer_build` needs this call."""
        given = self._var_list
        self._variables = _by_name(get_default_graph().get_collection(GraphKeys.VARIABLES) if given is None else given)
        if not self._variables and not self._allow_empty:
            raise ValueError("No variables to save")

    def _variables_in(self, sess: Session) -> dict[str, Tensor]:
        if self._variables is None:
            raise RuntimeError("A Saver with defer_build=True needs build() before it is used")
        if not isinstance(sess, Session):
            raise TypeError(f"sess must be a Session, but got {sess!r}")
        return self._variables

    # Saving

    def save(
        self,
        sess: Session,
        save_path: disk.PathLike,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """Write a checkpoint, and return its prefix. If this fails or is killed, the earlier ones are whole."""
        variables, prefix = self._variables_in(sess), disk.local(save_path)
        if latest_filename and os.path.dirname(latest_filename):
            raise ValueError(f"latest_filename must be a name without a folder, but is {latest_filename!r}")
        with sess._lock:  # no other thread's step may come between the reading of two values
            if global_step is not None:
                step = sess.run(global_step) if isinstance(global_step, Tensor) else global_step
                prefix = self._step_format.format(prefix, int(step))
            if variables:
                self._write(sess, prefix, latest_filename, meta_graph_suffix, write_meta_graph, write_state)
        return prefix if variables else None

    def _write(
        self,
        sess: Session,
        prefix: str,
        latest_filename: str | None,
        meta_graph_suffix: str,
        write_meta_graph: bool,
        write_state: bool,
    ) -> None:
        values = functools.partial(values_of, sess, self._variables_in(sess))
        # In this order, a file that a script looks for never appears before the values.
        files: dict[str, disk.Content] = {
            prefix + native.SUFFIX: native.encode(values, draws.recorded(sess)),
            prefix + prefixes.INDEX_SUFFIX: prefixes.INDEX_MARKER,
        }
        if write_meta_graph:
            if (meta_path := f"{prefix}.{meta_graph_suffix}") in files:
                raise ValueError(f"meta_graph_suffix cannot be {meta_graph_suffix!r}, which the values need")
            try:
                files[meta_path] = self.export_meta_graph(graph=sess.graph).SerializeToString()
            except Exception as error:  # a script can build its graph again, but not its values
                warnings.warn(f"Saving without {meta_path}: the graph cannot be exported: {error!r}", stacklevel=3)
        saved = Saved.at(prefix, time.time())
        if write_state:
            folder, kept = os.path.dirname(saved.location), [each.location for each in self._history.kept_with(saved)]
            content = state.encode_state(folder, saved.location, kept)
            files[state.state_path(os.path.dirname(prefix), latest_filename)] = content
        disk.replace(files)
        prefixes.remove_tensorflow_data(prefix)  # which this save has overwritten
        if write_state:
            self._history.add(saved, meta_graph_suffix)

    @property
    def last_checkpoints(self) -> list[str]:
        """The prefixes that `max_to_keep` counts, oldest first."""
        return [each.prefix for each in self._history.saved]

    def set_last_checkpoints_with_time(self, last_checkpoints_with_time: Iterable[tuple[str, float]]) -> None:
        """Like `set_last_checkpoints`, for pairs of a prefix and the time it was saved."""
        self._history.saved = [Saved.at(disk.local(prefix), when) for prefix, when in last_checkpoints_with_time]

    def set_last_checkpoints(self, last_checkpoints: Iterable[str]) -> None:
        """Replace the list of checkpoints that this saver keeps, oldest first."""
        self.set_last_checkpoints_with_time((prefix, 0.0) for prefix in last_checkpoints)

    def recover_last_checkpoints(self, checkpoint_paths: Iterable[str]) -> None:
        """Let `max_to_keep` count the checkpoints of an earlier run."""
        self.set_last_checkpoints(filter(prefixes.is_checkpoint, checkpoint_paths))

    @property
    def saver_def(self) -> Any:
        """The settings as a `SaverDef`. It names no ops, since this saver has none."""
        return protos.SaverDef(
            max_to_keep=int(self._history.max_to_keep),
            keep_checkpoint_every_n_hours=self._history.hours_between_kept,
            version=protos.SaverDef.V2,
        )

    def as_saver_def(self) -> Any:
        """The same as `saver_def`."""
        return self.saver_def

    def to_proto(self, export_scope: str | None = None) -> Any:
        """The same as `saver_def`."""
        return self.saver_def

    @staticmethod
    def from_proto(saver_def: Any, import_scope: str | None = None) -> "Saver":
        """A saver with the settings of `saver_def`, for the global variables, or for those inside `import_scope`."""
        prefix = f"{import_scope}/" if import_scope else ""
        variables = get_default_graph().get_collection(GraphKeys.VARIABLES, re.escape(prefix))
        return Saver({variable.op.name.removeprefix(prefix): variable for variable in variables}, saver_def=saver_def)

    def export_meta_graph(
        self, filename: disk.PathLike | None = None, collection_list: Any = None, as_text: bool = False, **options: Any
    ) -> Any:
        """Like `tf.train.export_meta_graph`. The Saver that importing it gives has this one's settings."""
        settings = {
            "var_list": {name: variable.name for name, variable in (self._variables or {}).items()},
            "max_to_keep": int(self._history.max_to_keep),
            "keep_checkpoint_every_n_hours": float(self._history.hours_between_kept),
        }
        return meta.export_meta_graph(
            filename, collection_list=collection_list, as_text=as_text, _saver=settings, **options
        )

    # Restoring

    def restore(self, sess: Session, save_path: disk.PathLike | None) -> None:
        """Set the variables from a checkpoint: all of them or, if anything is wrong, none."""
        variables = self._variables_in(sess)
        if not variables:
            return
        if save_path is None:
            raise ValueError("Cannot restore from None; did latest_checkpoint find nothing?")
        if not prefixes.is_checkpoint(save_path):
            raise ValueError(prefixes.why_missing(disk.local(save_path)))
        reader = prefixes.NewCheckpointReader(save_path)
        values = {variable: read_for(variable, reader, name, self._reshape) for name, variable in variables.items()}
        # Loading a part of a model, such as a teacher, must not rewind the noise that the rest trains on.
        resumes = all(variable in values for variable in sess.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES))
        with sess._lock:
            sess._load(values)
            if resumes and reader.random_draws is not None:
                draws.resume(sess, reader.random_draws)


def values_of(sess: Session, variables: Mapping[str, Tensor]) -> Iterator[tuple[str, np.ndarray]]:
    """Each variable's value, one at a time and widest dtype first."""
    for name, variable in sorted(variables.items(), key=lambda item: -_width(item[1])):
        yield name, sess._peek(variable)


def _width(variable: Tensor) -> int:
    """The bytes of an element as it is stored."""
    return 1 if variable.dtype is dtypes.string else variable.dtype.size


def import_meta_graph(
    meta_graph_or_file: Any, clear_devices: bool = False, import_scope: str | None = None, input_map: Any = None
) -> Saver | None:
    """Add a saved graph and its collections to the default graph. Returns a Saver for its variables, if it has any."""
    if isinstance(meta_graph_or_file, (str, bytes, os.PathLike)):
        source = os.fsdecode(meta_graph_or_file)
        model = gem_files.model_named_by(disk.local(source))
        proto = gem_graphs.meta_graph(model) if model else protos.load(protos.MetaGraphDef, source)
    else:
        proto, source = meta_graph_or_file, "this MetaGraphDef"
    return imported_with_saver(proto, source, import_scope, input_map, clear_devices)[1]


def imported_with_saver(
    proto: Any, source: str, import_scope: str | None = None, input_map: Any = None, clear_devices: bool = False
) -> tuple[Imported, Saver | None]:
    try:
        imported, settings = meta.from_proto(proto, import_scope or "", input_map, clear_devices)
        return imported, Saver(**settings) if settings["var_list"] else None
    except (ValueError, TypeError, LookupError, protos.protobuf("message").DecodeError) as error:
        raise ValueError(f"Cannot import {source}: {error}") from error


def read_for(variable: Tensor, reader: CheckpointReader, name: str, reshape: bool = False) -> np.ndarray:
    """The value `name` of a checkpoint, after a check that it fits `variable`."""
    if name not in reader.entries and hasattr(variable, "_part_of"):  # of a variable that TensorFlow partitioned
        whole, region = variable._part_of
        return reader.get_tensor(whole)[region]
    dtype, shape = reader.entry(name)
    wanted: Any = variable.type.shape
    reshapes = reshape and variable.type.is_static and math.prod(wanted) == math.prod(shape)
    if dtype is not variable.dtype or not (reshapes or may_equal(wanted, shape)):
        stored = f"{dtype.name} {list(shape)}" if isinstance(dtype, dtypes.DType) else "of an unsupported dtype"
        message = (
            f"Cannot restore {variable.op.name!r} from {reader.path}: the variable is {variable.type}, "
            f"but {name!r} in the checkpoint is {stored}.\n  built at {variable.op.origin}"
        )
        raise errors.InvalidArgumentError(None, variable.op, message)
    return np.asarray(reader.get_tensor(name), variable.dtype.numpy).reshape(wanted if reshapes else shape)


def _by_name(var_list: Any) -> dict[str, Tensor]:
    if not isinstance(var_list, (Mapping, list, tuple, set)):
        raise TypeError(f"var_list must be a list or a dict of variables, but got {var_list!r}")
    for variable in var_list.values() if isinstance(var_list, Mapping) else var_list:
        if not isinstance(variable, Tensor) or variable.operation != "variable":
            raise TypeError(f"A Saver takes only variables, but got {variable!r}")
    if not isinstance(var_list, Mapping):
        return {variable.op.name: variable for variable in var_list}
    if not all(isinstance(name, str) for name in var_list):
        raise TypeError(f"The keys of var_list must be strings, but got {list(var_list)}")
    if len(set(var_list.values())) < len(var_list):
        raise ValueError("var_list has the same variable under two names")
    return dict(var_list)
