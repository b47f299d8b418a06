"""`tf.keras.datasets.fashion_mnist`."""

from ..._src.base.namespaces import publish as _publish
from ..._src.libraries.keras import data as _data

load_data = _data.load_fashion_mnist

_publish(__name__)
