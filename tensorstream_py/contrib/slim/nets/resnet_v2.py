"""`slim.nets.resnet_v2`."""

from ...._src.base.namespaces import publish as _publish
from ...._src.libraries.slim.resnet_utils import resnet_arg_scope as resnet_arg_scope
from ...._src.libraries.slim.resnets import (
    bottleneck_v2 as _bottleneck,
    resnet_v2 as resnet_v2,
    resnet_v2_50 as resnet_v2_50,
    resnet_v2_101 as resnet_v2_101,
    resnet_v2_152 as resnet_v2_152,
    resnet_v2_200 as resnet_v2_200,
    resnet_v2_block as resnet_v2_block,
)

bottleneck = _bottleneck
_publish(__name__)
