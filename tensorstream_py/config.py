"""`tf.config`: it only says what to use instead of each of TensorFlow's names."""

from ._src.base.namespaces import publish as _publish

_publish(__name__)
