"""`tf.train`: optimizers, schedules and checkpoints."""

from .optimizer import Optimizer
from .optimizers import AdamOptimizer, GradientDescentOptimizer

__all__ = ["AdamOptimizer", "GradientDescentOptimizer", "Optimizer"]
