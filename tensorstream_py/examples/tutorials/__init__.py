"""The data loaders of TensorFlow's tutorials."""

from . import mnist

__all__ = ["mnist"]
