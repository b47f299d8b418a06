"""`tf.saved_model.loader`: reading a SavedModel."""

from .._src.base.namespaces import publish as _publish
from .._src.formats.saved_models.loading import (
    contains_saved_model as contains_saved_model,
    load as load,
)

maybe_saved_model_directory = contains_saved_model

_publish(__name__)
