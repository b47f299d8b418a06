"""`tf.contrib.opt`: variants of Adam, and optimizers that run outside the graph."""

from .._src.base.namespaces import publish as _publish
from .._src.training.optimizers import LazyAdamOptimizer as LazyAdamOptimizer, NadamOptimizer as NadamOptimizer
from .._src.training.outside.broyden import BroydenOptimizerInterface as BroydenOptimizerInterface
from .._src.training.outside.external import ExternalOptimizerInterface as ExternalOptimizerInterface
from .._src.training.outside.gauss_newton import GaussNewtonOptimizerInterface as GaussNewtonOptimizerInterface
from .._src.training.outside.scipy_interface import ScipyOptimizerInterface as ScipyOptimizerInterface

_publish(__name__)
