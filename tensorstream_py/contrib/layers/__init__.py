"""`tf.contrib.layers`: layers whose variables are `weights` and `biases`, with their initializers and regularizers."""

# ruff: noqa: F403
from . import functions, normalization, weights
from .functions import *
from .normalization import *
from .weights import *

__all__ = [*functions.__all__, *normalization.__all__, *weights.__all__]
