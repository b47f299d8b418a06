"""Variables that are found by name: `get_variable`, its scopes and initializers, and templates. Exported as `tf.*`."""

from .. import initializers as _initializers
from .scopes import AUTO_REUSE, VariableScope, get_variable_scope, no_regularizer, variable_scope
from .store import get_local_variable, get_variable
from .templates import make_template

constant_initializer = _initializers.constant
glorot_normal_initializer = _initializers.glorot_normal
glorot_uniform_initializer = _initializers.glorot_uniform
ones_initializer = _initializers.ones
orthogonal_initializer = _initializers.orthogonal
random_normal_initializer = _initializers.random_normal
random_uniform_initializer = _initializers.random_uniform
truncated_normal_initializer = _initializers.truncated_normal
uniform_unit_scaling_initializer = _initializers.uniform_unit_scaling
variance_scaling_initializer = _initializers.variance_scaling
zeros_initializer = _initializers.zeros

__all__ = [
    "AUTO_REUSE",
    "VariableScope",
    "constant_initializer",
    "get_local_variable",
    "get_variable",
    "get_variable_scope",
    "glorot_normal_initializer",
    "glorot_uniform_initializer",
    "make_template",
    "no_regularizer",
    "ones_initializer",
    "orthogonal_initializer",
    "random_normal_initializer",
    "random_uniform_initializer",
    "truncated_normal_initializer",
    "uniform_unit_scaling_initializer",
    "variable_scope",
    "variance_scaling_initializer",
    "zeros_initializer",
]
