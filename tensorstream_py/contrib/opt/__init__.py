"""`tf.contrib.opt`: optimizers that run outside the graph."""

from .external import ExternalOptimizerInterface
from .scipy_interface import ScipyOptimizerInterface

__all__ = ["ExternalOptimizerInterface", "ScipyOptimizerInterface"]
