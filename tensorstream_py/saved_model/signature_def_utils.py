"""`tf.saved_model.signature_def_utils`: signatures."""

from .._src.base.namespaces import publish as _publish
from .._src.formats.saved_models.signatures import (
    build_signature_def as build_signature_def,
    classification_signature_def as classification_signature_def,
    is_valid_signature as is_valid_signature,
    predict_signature_def as predict_signature_def,
    regression_signature_def as regression_signature_def,
)

_publish(__name__)
