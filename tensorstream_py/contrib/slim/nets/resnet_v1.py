"""`slim.nets.resnet_v1`."""

from ...._src.base.namespaces import publish as _publish
from ...._src.libraries.slim.resnet_utils import resnet_arg_scope as resnet_arg_scope
from ...._src.libraries.slim.resnets import (
    bottleneck_v1 as _bottleneck,
    resnet_v1 as resnet_v1,
    resnet_v1_50 as resnet_v1_50,
    resnet_v1_101 as resnet_v1_101,
    resnet_v1_152 as resnet_v1_152,
    resnet_v1_200 as resnet_v1_200,
    resnet_v1_block as resnet_v1_block,
)

bottleneck = _bottleneck
_publish(__name__)
