"""`tf.config`: which devices there are."""

from ._src.base.namespaces import publish as _publish
from ._src.runtime.hardware import list_physical_devices as list_physical_devices

_publish(__name__)
