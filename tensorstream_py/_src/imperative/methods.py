"""The functions that take one array first are also its methods."""

from . import axes, creation, elementwise
from .ndarray import NDArray

_NOT_METHODS = {"concat", "stack", "where", "reshape"}  # NDArray has a reshape of its own

for _module, _names in {
    axes: axes.__all__,
    elementwise: elementwise.__all__,
    creation: ["ones_like", "zeros_like"],
}.items():
    for _name in set(_names) - _NOT_METHODS:
        setattr(NDArray, _name, getattr(_module, _name))
