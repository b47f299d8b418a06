"""`slim.nets`: standard networks, whose variables have the names in their published checkpoints."""

import typing as _typing

from ...._src.base.namespaces import publish as _publish

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import resnet_utils as resnet_utils, resnet_v1 as resnet_v1, resnet_v2 as resnet_v2, vgg as vgg


_publish(__name__)
