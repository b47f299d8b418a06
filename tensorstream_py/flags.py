"""`tf.flags`: absl's flags, which parse the command line by themselves when the first one is read."""

from ._src.base.namespaces import publish as _publish
from ._src.runner import flags as _flags
from ._src.runner.flags import FLAGS as FLAGS

__getattr__ = _flags.from_absl
_publish(__name__)
