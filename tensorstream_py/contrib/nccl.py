"""`tf.contrib.nccl`: combining the tensors of towers, which here share one device."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.internals import all_max as all_max, all_min as all_min, all_prod as all_prod, all_sum as all_sum

_publish(__name__)
