"""`tf.saved_model.tag_constants`: the usual tags of a meta graph."""

from .._src.base.namespaces import publish as _publish
from .._src.formats.saved_models.names import (
    GPU as GPU,
    SERVING as SERVING,
    TPU as TPU,
    TRAINING as TRAINING,
)

_publish(__name__)
