"""`tf.keras.regularizers`."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.keras.regularizers import (
    L1 as L1,
    L1L2 as L1L2,
    L2 as L2,
    Regularizer as Regularizer,
    get as get,
    l1 as l1,
    l1_l2 as l1_l2,
    l2 as l2,
)

_publish(__name__)
