"""`tf.contrib.training`: hyperparameters, and changes to gradients."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.hparams import HParams as HParams, parse_values as parse_values
from .._src.libraries.slim.learning import (
    add_gradients_summaries as add_gradients_summaries,
    clip_gradient_norms as clip_gradient_norms,
    multiply_gradients as multiply_gradients,
)

_publish(__name__)
