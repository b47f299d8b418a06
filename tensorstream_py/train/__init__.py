"""`tf.train`: optimizers, schedules and checkpoints."""

from ..files import checkpoints as _checkpoints
from ..files.checkpoints import *  # noqa: F403
from .optimizer import Optimizer
from .optimizers import AdamOptimizer, GradientDescentOptimizer

__all__ = ["AdamOptimizer", "GradientDescentOptimizer", "Optimizer"]
__all__ += _checkpoints.__all__
