"""The file that tells TensorBoard's projector which variables of a checkpoint are embeddings."""

import dataclasses
import os
from collections.abc import Iterator
from typing import Any

from ..formats import disk


@dataclasses.dataclass(slots=True)
class SpriteMetadata:
    """A picture that holds a thumbnail for each row, and the width and height of one."""

    image_path: str = ""
    single_image_dim: list[int] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(slots=True)
class EmbeddingInfo:
    """One embedding, and the files that describe its rows."""

    tensor_name: str = ""
    metadata_path: str = ""
    bookmarks_path: str = ""
    tensor_shape: list[int] = dataclasses.field(default_factory=list)
    sprite: SpriteMetadata = dataclasses.field(default_factory=SpriteMetadata)
    tensor_path: str = ""


class _Embeddings(list[EmbeddingInfo]):
    def add(self, **fields: Any) -> EmbeddingInfo:
        self.append(EmbeddingInfo(**fields))
        return self[-1]


@dataclasses.dataclass(slots=True)
class ProjectorConfig:
    """The embeddings to show. `embeddings.add()` gives a new one to fill in."""

    model_checkpoint_path: str = ""
    embeddings: _Embeddings = dataclasses.field(default_factory=_Embeddings)
    model_checkpoint_dir: str = ""


def visualize_embeddings(summary_writer: Any, config: ProjectorConfig) -> None:
    """Write `projector_config.pbtxt` beside the writer's events."""
    path = os.path.join(summary_writer.get_logdir(), "projector_config.pbtxt")
    disk.replace({path: "".join(_lines(config)).encode()})


def _lines(message: Any) -> Iterator[str]:
    for field in dataclasses.fields(message):
        value = getattr(message, field.name)
        for item in value if isinstance(value, list) else [value]:
            if dataclasses.is_dataclass(item):
                if inner := [f"  {line}" for line in _lines(item)]:
                    yield from (f"{field.name} {{\n", *inner, "}\n")
            elif not isinstance(item, (str, os.PathLike)):
                yield f"{field.name}: {item}\n"
            elif item:
                yield f'{field.name}: "{os.fspath(item).translate(_ESCAPES)}"\n'


_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
