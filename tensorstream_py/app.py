"""`tf.app`."""

from . import flags as flags
from ._src.base.namespaces import publish as _publish
from ._src.runner.app import run as run

_publish(__name__)
