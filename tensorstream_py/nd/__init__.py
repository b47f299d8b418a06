"""The imperative front, in MXNet's spelling: arrays that have values. `autograd` differentiates them."""

# ruff: noqa: F403
from . import axes, creation, elementwise, random
from .axes import *
from .creation import *
from .elementwise import *
from .expressions import waitall
from .ndarray import NDArray
from .random import normal as random_normal
from .random import uniform as random_uniform

__all__ = ["NDArray", "random", "random_normal", "random_uniform", "waitall"]
__all__ += [*axes.__all__, *creation.__all__, *elementwise.__all__]

_NOT_METHODS = {"concat", "stack", "where", "reshape"}  # NDArray has a reshape of its own

for _name in {*axes.__all__, *elementwise.__all__, "ones_like", "zeros_like"} - _NOT_METHODS:
    setattr(NDArray, _name, globals()[_name])
