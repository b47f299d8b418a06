"""`tf.nn`: the ops of neural networks."""

# ruff: noqa: F403
from . import activations, cross_entropy, images
from .activations import *
from .cross_entropy import *
from .images import *

__all__ = [*activations.__all__, *cross_entropy.__all__, *images.__all__]
