"""What scripts import from `tensorflow.examples`."""

from . import tutorials

__all__ = ["tutorials"]
