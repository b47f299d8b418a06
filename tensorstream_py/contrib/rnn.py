"""`tf.contrib.rnn`: where the recurrent cells were first offered."""

from .._src.base.namespaces import publish as _publish
from .._src.networks.nn.recurrence import static_bidirectional_rnn as static_bidirectional_rnn, static_rnn as static_rnn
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
