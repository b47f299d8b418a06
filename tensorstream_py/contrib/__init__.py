"""`tf.contrib`: the parts of it that published scripts rely on."""

from . import layers, opt, rnn

__all__ = ["layers", "opt", "rnn"]
