"""The part of `tf.train` that is about files."""

from ..files.checkpoints.prefixes import NewCheckpointReader, checkpoint_exists, remove_checkpoint
from ..files.checkpoints.saver import Saver, import_meta_graph
from ..files.checkpoints.state import (
    get_checkpoint_state,
    latest_checkpoint,
    list_variables,
    load_checkpoint,
    load_variable,
    update_checkpoint_state,
)
from ..files.checkpoints.warm_start import init_from_checkpoint
from ..files.graphs.meta import export_meta_graph
from ..files.graphs.storing import read_graph, write_graph
from ..files.summaries.events import summary_iterator

__all__ = [
    "NewCheckpointReader",
    "Saver",
    "checkpoint_exists",
    "export_meta_graph",
    "get_checkpoint_state",
    "import_meta_graph",
    "init_from_checkpoint",
    "latest_checkpoint",
    "list_variables",
    "load_checkpoint",
    "load_variable",
    "read_graph",
    "remove_checkpoint",
    "summary_iterator",
    "update_checkpoint_state",
    "write_graph",
]
