"""`tf.contrib.rnn`: where the recurrent cells were first offered."""

# ruff: noqa: F403
from ..nn import rnn_cell as _rnn_cell
from ..nn.recurrence import static_bidirectional_rnn as static_bidirectional_rnn
from ..nn.recurrence import static_rnn as static_rnn
from ..nn.rnn_cell import *

__all__ = [*_rnn_cell.__all__, "static_bidirectional_rnn", "static_rnn"]
