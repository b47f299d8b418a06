"""`tf.contrib.tensorboard.plugins.projector`."""

from ...._src.base.namespaces import publish as _publish
from ...._src.libraries.projector import (
    ProjectorConfig as ProjectorConfig,
    visualize_embeddings as visualize_embeddings,
)

_publish(__name__)
