"""MNIST, and the data sets that share its format."""

from . import input_data

__all__ = ["input_data"]
