"""`tf.saved_model.main_op`: the op to run after a SavedModel is loaded."""

from .._src.base.namespaces import publish as _publish
from .._src.formats.saved_models.building import (
    main_op as main_op,
)

_publish(__name__)
