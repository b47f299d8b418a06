"""`tf.keras.constraints`."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.keras.constraints import (
    Constraint as Constraint,
    MaxNorm as MaxNorm,
    MinMaxNorm as MinMaxNorm,
    NonNeg as NonNeg,
    UnitNorm as UnitNorm,
    get as get,
    max_norm as max_norm,
    min_max_norm as min_max_norm,
    non_neg as non_neg,
    unit_norm as unit_norm,
)

_publish(__name__)
