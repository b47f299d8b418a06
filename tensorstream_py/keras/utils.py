"""`tf.keras.utils`."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.keras.data import to_categorical as to_categorical

_publish(__name__)
