"""`tf.keras`: layers and models as builders of a graph. `fit` and Keras' files are left out."""

import typing as _typing

from .._src.base.namespaces import publish as _publish
from .._src.libraries.keras.models import Input as Input, Model as Model, Sequential as Sequential

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import (
        activations as activations,
        backend as backend,
        constraints as constraints,
        datasets as datasets,
        initializers as initializers,
        layers as layers,
        losses as losses,
        models as models,
        regularizers as regularizers,
        utils as utils,
    )


_publish(__name__)
