"""`tf.contrib.rnn`: the cells of `tf.nn.rnn_cell`, and more."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.sequences.cells import (
    GRUBlockCellV2 as GRUBlockCellV2,
    LayerNormBasicLSTMCell as LayerNormBasicLSTMCell,
    LSTMBlockCell as LSTMBlockCell,
    LSTMBlockFusedCell as LSTMBlockFusedCell,
    NASCell as NASCell,
    TimeReversedFusedRNN as TimeReversedFusedRNN,
    UGRNNCell as UGRNNCell,
)
from .._src.libraries.sequences.wrappers import (
    DeviceWrapper as DeviceWrapper,
    EmbeddingWrapper as EmbeddingWrapper,
    HighwayWrapper as HighwayWrapper,
    InputProjectionWrapper as InputProjectionWrapper,
    OutputProjectionWrapper as OutputProjectionWrapper,
    stack_bidirectional_dynamic_rnn as stack_bidirectional_dynamic_rnn,
    stack_bidirectional_rnn as stack_bidirectional_rnn,
)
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
