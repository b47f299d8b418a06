"""`slim.nets.resnet_utils`."""

from ...._src.base.namespaces import publish as _publish
from ...._src.libraries.slim.resnet_utils import (
    Block as Block,
    conv2d_same as conv2d_same,
    resnet_arg_scope as resnet_arg_scope,
    stack_blocks_dense as stack_blocks_dense,
    subsample as subsample,
)

_publish(__name__)
