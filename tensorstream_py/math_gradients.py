"""The derivative of every op: one table, which serves reverse mode and forward mode alike.

A rule is written in graph ops, so it can be differentiated again. It gives one entry for each input, None where
nothing flows; entries for trailing inputs that take no gradient may be left out. It never divides by `grad`.
"""

from ._src.autodiff.rules import _compute_derivative as _compute_derivative
from ._src.autodiff.user_rules import RegisterGradient as RegisterGradient, register_gradient as register_gradient
from ._src.base.namespaces import publish as _publish

_publish(__name__, also=["_compute_derivative"])
