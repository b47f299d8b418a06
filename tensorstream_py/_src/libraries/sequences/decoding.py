"""Decoders, the loop that runs one, and the loss of what it gives."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...base import dtypes, nest
from ...graph import Tensor, TensorLike, TensorShape, convert_to_tensor, name_scope, static_value
from ...networks.nn.cross_entropy import sparse_softmax_cross_entropy_with_logits
from ...networks.nn.recurrence import by_time, unless_ended
from ...networks.sharing.scopes import variable_scope
from ...ops.arrays.creation import zeros_like
from ...ops.arrays.shaping import reshape, shape
from ...ops.control.loops import while_loop
from ...ops.control.tensor_arrays import TensorArray
from ...ops.math.elementwise import cast
from ...ops.math.logic import select
from ...ops.math.reductions import reduce_all, reduce_sum
from ...ops.math.special import div_no_nan
from .helpers import Helper


class Decoder:
    """A subclass has a `batch_size`, an `output_size` and an `output_dtype`, and defines `initialize` and `step`."""

    batch_size: Any
    output_size: Any
    output_dtype: Any
    tracks_own_finished = False  # otherwise a row that has finished once stays so

    def initialize(self, name: str | None = None) -> tuple[Tensor, Any, Any]:
        """Which rows are finished from the start, the first inputs, and the first state."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def step(self, time: Tensor, inputs: Any, state: Any, name: str | None = None) -> tuple[Any, Any, Any, Tensor]:
        """The outputs, the next state, the next inputs, and which rows are finished."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Tensor) -> tuple[Any, Any]:
        """The last word on the outputs of all steps, which have time first, and on the final state."""
        return outputs, final_state


class BasicDecoderOutput(NamedTuple):
    """What a `BasicDecoder` gives."""

    rnn_output: Any
    sample_id: Any


def size_after(layer: Any, size: Any) -> Any:
    """The shape of one row of a cell's output, once the output layer has had it."""
    if layer is None:
        return nest.map_structure(TensorShape, size)
    return TensorShape(size)[:-1].concatenate([layer.units]) if hasattr(layer, "units") else TensorShape(None)


class BasicDecoder(Decoder):
    """Runs a cell on what a helper gives it, and an `output_layer` on what the cell gives."""

    def __init__(self, cell: Any, helper: Helper, initial_state: Any, output_layer: Any = None) -> None:
        self._cell, self._helper, self._initial_state, self._output_layer = cell, helper, initial_state, output_layer
        dtype = convert_to_tensor(nest.flatten(initial_state)[0]).dtype
        size = size_after(output_layer, cell.output_size)
        self.output_size = BasicDecoderOutput(size, helper.sample_ids_shape)
        self.output_dtype = BasicDecoderOutput(nest.map_structure(lambda _: dtype, size), helper.sample_ids_dtype)

    @property
    def batch_size(self) -> Tensor:  # type: ignore[override]
        return self._helper.batch_size

    def initialize(self, name: str | None = None) -> tuple[Tensor, Any, Any]:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Tensor, inputs: Any, state: Any, name: str | None = None) -> tuple[Any, Any, Any, Tensor]:
        outputs, state = self._cell(inputs, state)
        outputs = outputs if self._output_layer is None else self._output_layer(outputs)
        ids = self._helper.sample(time=time, outputs=outputs, state=state)
        finished, inputs, state = self._helper.next_inputs(time=time, outputs=outputs, state=state, sample_ids=ids)
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def dynamic_decode(
    decoder: Decoder,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: TensorLike = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Tensor]:
    """Step until all rows are finished. Gives the outputs of all steps, the final state, and each row's length.

    With `impute_finished`, a finished row keeps its state and gives zeros.
    """
    if not isinstance(decoder, Decoder):
        raise TypeError(f"dynamic_decode needs a Decoder, but got {decoder!r}")

    def step(time: Tensor, records: Any, state: Any, inputs: Any, finished: Tensor, lengths: Tensor) -> Any:
        outputs, successor, inputs, ends = decoder.step(time, inputs, state)
        if impute_finished:
            outputs = nest.map_structure(lambda y: unless_ended(~finished, y, zeros_like(y)), outputs)
            successor = nest.map_structure(lambda new, old: unless_ended(~finished, new, old), successor, state)
        records = nest.map_structure(lambda record, y: record.write(time, y), records, outputs)
        lengths = select(finished, lengths, time + 1)
        return time + 1, records, successor, inputs, ends if decoder.tracks_own_finished else finished | ends, lengths

    with variable_scope(scope, "decoder"):
        finished, inputs, state = decoder.initialize()
        rows = TensorShape([static_value(decoder.batch_size)])
        records = nest.map_structure(
            lambda size, dtype: TensorArray(dtype, 0, dynamic_size=True, element_shape=rows + size),
            decoder.output_size,
            decoder.output_dtype,
        )
        _, records, state, _, _, lengths = while_loop(
            lambda time, records, state, inputs, finished, lengths: ~reduce_all(finished),
            step,
            (0, records, state, inputs, finished, zeros_like(finished, dtypes.int32)),
            maximum_iterations=maximum_iterations,
        )
        outputs, state = decoder.finalize(nest.map_structure(TensorArray.stack, records), state, lengths)
        return by_time(outputs, output_time_major), state, lengths


def sequence_loss(
    logits: TensorLike,
    targets: TensorLike,
    weights: TensorLike,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """The weighted cross entropy of logits of shape [batch, time, classes].

    An average divides by the sum of the weights, and a "sum" by the number of those that are not zero.
    """
    averaged, summed = (average_across_batch, average_across_timesteps), (sum_over_batch, sum_over_timesteps)
    if any(averaged) and any(summed):
        raise ValueError("sequence_loss cannot both average and sum; set the average_across_* arguments to False")
    with name_scope(name, "sequence_loss", [logits, targets, weights]):
        logits, targets = convert_to_tensor(logits), convert_to_tensor(targets)
        logits.shape.assert_has_rank(3)
        targets.shape.assert_has_rank(2)
        loss = softmax_loss_function or sparse_softmax_cross_entropy_with_logits
        flat = loss(labels=reshape(targets, [-1]), logits=reshape(logits, [-1, shape(logits)[2]]))
        weights = cast(weights, flat.dtype)
        losses = reshape(flat, shape(logits)[:2]) * weights
        axes = [axis for axis in (0, 1) if averaged[axis] or summed[axis]]
        if not axes:
            return losses
        counts = weights if any(averaged) else cast(cast(weights, dtypes.bool), flat.dtype)
        return div_no_nan(reduce_sum(losses, axes), reduce_sum(counts, axes))
