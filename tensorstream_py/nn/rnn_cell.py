"""`tf.nn.rnn_cell`: cells, which take an input and a state to an output and the next state."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.sequences.wrappers import DeviceWrapper as DeviceWrapper
from .._src.networks.nn.rnn_cell.base import LSTMStateTuple as LSTMStateTuple, RNNCell as RNNCell
from .._src.networks.nn.rnn_cell.cells import (
    BasicLSTMCell as BasicLSTMCell,
    BasicRNNCell as BasicRNNCell,
    GRUCell as GRUCell,
    LSTMCell as LSTMCell,
)
from .._src.networks.nn.rnn_cell.wrappers import (
    DropoutWrapper as DropoutWrapper,
    MultiRNNCell as MultiRNNCell,
    ResidualWrapper as ResidualWrapper,
)

_publish(__name__)
