"""`tf.version`."""

from .preamble import VERSION

__all__ = ["VERSION"]
