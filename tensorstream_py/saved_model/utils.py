"""`tf.saved_model.utils`: tensors as the entries of a signature."""

from .._src.base.namespaces import publish as _publish
from .._src.formats.saved_models.signatures import (
    build_tensor_info as build_tensor_info,
    get_tensor_from_tensor_info as get_tensor_from_tensor_info,
)

_publish(__name__)
