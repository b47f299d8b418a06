"""`tf.keras.models`."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.keras.models import Model as Model, Sequential as Sequential

_publish(__name__)
