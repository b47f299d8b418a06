"""`tf.contrib.tensorboard.plugins.projector`."""

from ...._src.base.namespaces import publish as _publish
from ...._src.libraries.projector import (
    EmbeddingInfo as EmbeddingInfo,
    ProjectorConfig as ProjectorConfig,
    SpriteMetadata as SpriteMetadata,
    visualize_embeddings as visualize_embeddings,
)

_publish(__name__)
