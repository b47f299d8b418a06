"""TensorBoard as it came with TensorFlow 1."""

import importlib
from types import ModuleType

from .on_import import restore_on_import


def _restore_summaries(summary: ModuleType) -> None:
    """These names moved to `summary.v1`, and TensorFlow 2's writers took the place of some."""
    v1 = importlib.import_module("tensorboard.summary.v1")
    kinds = ("audio", "custom_scalar", "histogram", "image", "pr_curve", "scalar", "text")
    vars(summary).update({name: value for name, value in vars(v1).items() if name.startswith(kinds)})


def restore() -> None:
    restore_on_import({"tensorboard.summary": _restore_summaries})
