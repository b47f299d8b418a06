"""`tf.saved_model.builder`: writing a SavedModel."""

from .._src.base.namespaces import publish as _publish
from .._src.formats.saved_models.building import (
    SavedModelBuilder as SavedModelBuilder,
)

_publish(__name__)
