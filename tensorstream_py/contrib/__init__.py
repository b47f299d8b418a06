"""`tf.contrib`: the parts of it that published scripts rely on."""

from . import opt

__all__ = ["opt"]
