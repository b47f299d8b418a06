"""The file that tells TensorBoard's projector which variables of a checkpoint are embeddings."""

import os
from typing import Any

from ..base import extras
from ..formats import disk, protos


def ProjectorConfig(**fields: Any) -> Any:
    """TensorBoard's message that lists the embeddings. Its `embeddings.add()` gives a new one to fill in."""
    messages = extras.require("tensorboard.plugins.projector.projector_config_pb2", "files", "The projector")
    return messages.ProjectorConfig(**fields)


def visualize_embeddings(summary_writer: Any, config: Any) -> None:
    """Write `projector_config.pbtxt` beside the writer's events."""
    path = os.path.join(summary_writer.get_logdir(), "projector_config.pbtxt")
    disk.replace({path: protos.serialize(config, as_text=True)})
