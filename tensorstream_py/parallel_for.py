"""TF1's `tensorflow.python.ops.parallel_for`: maps and Jacobians that are computed for a whole batch at once."""

from ._src.autodiff.parallel import (
    batch_jacobian as batch_jacobian,
    for_loop as for_loop,
    jacobian as jacobian,
    pfor as pfor,
    vectorized_map as vectorized_map,
)
from ._src.base.namespaces import publish as _publish

_publish(__name__)
