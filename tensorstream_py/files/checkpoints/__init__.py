"""Checkpoints: `native` is our format, `bundle` is TensorFlow's, and `saver` uses both."""

from .prefixes import NewCheckpointReader, checkpoint_exists, remove_checkpoint
from .saver import Saver
from .state import (
    get_checkpoint_state,
    latest_checkpoint,
    list_variables,
    load_checkpoint,
    load_variable,
    update_checkpoint_state,
)

__all__ = [
    "NewCheckpointReader",
    "Saver",
    "checkpoint_exists",
    "get_checkpoint_state",
    "latest_checkpoint",
    "list_variables",
    "load_checkpoint",
    "load_variable",
    "remove_checkpoint",
    "update_checkpoint_state",
]
