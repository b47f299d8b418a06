"""`slim.learning`: one op for a whole training step, and a loop that runs it."""

from ..._src.base.namespaces import publish as _publish
from ..._src.libraries.slim.learning import (
    add_gradients_summaries as add_gradients_summaries,
    clip_gradient_norms as clip_gradient_norms,
    create_train_op as create_train_op,
    multiply_gradients as multiply_gradients,
    train as train,
    train_step as train_step,
)

_publish(__name__)
