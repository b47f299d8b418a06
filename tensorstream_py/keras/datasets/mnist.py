"""`tf.keras.datasets.mnist`."""

from ..._src.base.namespaces import publish as _publish
from ..._src.libraries.keras import data as _data

load_data = _data.load_mnist

_publish(__name__)
