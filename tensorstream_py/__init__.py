"""TensorFlow-1-style graphs with derivatives of any order, on NumPy or OpenCL: `import tensorstream_py as tf`.

The public names are those in `__all__`, here and in each module listed there. All else is internal.
"""

# ruff: noqa: F403
from types import ModuleType as _ModuleType

from . import (
    app,
    autograd,
    compat,
    contrib,
    debugging,
    dtypes,
    errors,
    evaluator,
    flags,
    gfile,
    graph_util,
    image,
    initializers,
    io,
    layers,
    linalg,
    logging,
    losses,
    math,
    math_gradients,
    nd,
    nest,
    nn,
    random,
    summary,
    test,
    train,
    version,
)
from . import unsupported as _unsupported
from .autodiff.custom import *
from .autodiff.gradients import *
from .autodiff.jacobians import *
from .autodiff.per_row import *
from .autodiff.user_rules import RegisterGradient, register_gradient
from .config import *
from .drawing import *
from .dtypes import *
from .files import protos as _protos
from .files.graphs.importing import import_graph_def
from .gradient_checks import *
from .graph import (
    Dimension,
    Graph,
    GraphKeys,
    Operation,
    Tensor,
    TensorShape,
    constant,
    convert_to_tensor,
    get_default_graph,
    name_scope,
    reset_default_graph,
)
from .logging import get_logger
from .ops.aliases import *
from .ops.assertions import *
from .ops.barriers import *
from .ops.blocks import *
from .ops.branching import *
from .ops.callbacks import *
from .ops.contraction import *
from .ops.coordinates import *
from .ops.core import *
from .ops.creation import *
from .ops.debugging import *
from .ops.elementwise import *
from .ops.gathering import *
from .ops.iteration import *
from .ops.joining import *
from .ops.layouts import *
from .ops.logic import *
from .ops.matrices import *
from .ops.norms import *
from .ops.partitions import *
from .ops.permutations import *
from .ops.products import *
from .ops.random import *
from .ops.rearranging import *
from .ops.reductions import *
from .ops.scans import *
from .ops.scatters import *
from .ops.segments import *
from .ops.selection import *
from .ops.sequences import *
from .ops.shaping import *
from .ops.slicing import *
from .ops.sorting import *
from .ops.special import *
from .ops.updates import *
from .ops.variable_lists import *
from .ops.variables import *
from .preamble import *
from .profiling import *
from .session import *
from .sharing import *

__version__ = "0.1.0"

_PUBLIC_MODULES = [
    "autograd",
    "nd",
    "version",
    "test",
    "logging",
    "flags",
    "compat",
    "contrib",
    "app",
    "initializers",
    "layers",
    "linalg",
    "losses",
    "nn",
    "debugging",
    "dtypes",
    "image",
    "gfile",
    "graph_util",
    "io",
    "summary",
    "math",
    "random",
    "errors",
    "evaluator",
    "math_gradients",
    "nest",
    "train",
]
__all__ = _PUBLIC_MODULES + [
    name for name, value in globals().items() if not name.startswith("_") and not isinstance(value, _ModuleType)
]
__getattr__ = _protos.offering(
    __name__, "AttrValue", "Event", "GraphDef", "HistogramProto", "MetaGraphDef", "NodeDef", "SessionLog", "Summary"
)
_unsupported.guard(compat.v1)  # which is this module
