"""`slim.initializers`."""

from ..._src.base.namespaces import publish as _publish
from ..._src.networks.contrib_layers.weights import (
    variance_scaling_initializer as variance_scaling_initializer,
    xavier_initializer as xavier_initializer,
    xavier_initializer_conv2d as xavier_initializer_conv2d,
)

_publish(__name__)
