"""`slim.nets.vgg`."""

from ...._src.base.namespaces import publish as _publish
from ...._src.libraries.slim.vgg import (
    vgg_16 as vgg_16,
    vgg_19 as vgg_19,
    vgg_a as vgg_a,
    vgg_arg_scope as vgg_arg_scope,
)

_publish(__name__)
