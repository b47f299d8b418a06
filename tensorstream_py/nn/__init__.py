"""`tf.nn`: the ops of neural networks."""

# ruff: noqa: F403
from ..ops.layouts import depth_to_space as depth_to_space
from ..ops.layouts import space_to_depth as space_to_depth
from ..ops.norms import l2_normalize as l2_normalize
from . import activations, convolutions, cross_entropy, embeddings, images, normalization, ranking, recurrence, sampling
from . import rnn_cell as rnn_cell
from .activations import *
from .convolutions import *
from .cross_entropy import *
from .embeddings import *
from .images import *
from .normalization import *
from .ranking import *
from .recurrence import *
from .sampling import *

_FAMILIES = (activations, convolutions, cross_entropy, embeddings, images, normalization, ranking, recurrence, sampling)
__all__ = ["depth_to_space", "l2_normalize", "rnn_cell", "space_to_depth"]
__all__ += [name for family in _FAMILIES for name in family.__all__]
