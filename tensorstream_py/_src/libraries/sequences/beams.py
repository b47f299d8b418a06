"""Beam search: each example keeps its best few sequences so far. Tensors have the shape [batch, beam, ...]."""

from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes, nest
from ...graph import Tensor, TensorLike, TensorShape, convert_to_tensor, name_scope, static_value
from ...networks.nn.activations import log_softmax
from ...ops.arrays import creation
from ...ops.arrays.gathering import gather
from ...ops.arrays.joining import concat
from ...ops.arrays.selection import one_hot
from ...ops.arrays.sequences import repeat
from ...ops.arrays.shaping import reshape, shape, size
from ...ops.arrays.sorting import top_k
from ...ops.arrays.tiling import tile
from ...ops.control.loops import walk
from ...ops.control.tensor_arrays import TensorArray
from ...ops.math.elementwise import cast
from ...ops.math.logic import equal, select
from ...ops.math.reductions import reduce_max
from ...ops.math.scans import cumsum
from .decoding import Decoder
from .helpers import as_embedding, as_tokens


class BeamSearchDecoderState(NamedTuple):
    """Where each beam stands."""

    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any = ()


class BeamSearchDecoderOutput(NamedTuple):
    """One step of the search: each beam's score, its last id, and the beam that it continues."""

    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    """The whole sequences, the best first along the last axis, and the steps that led to them."""

    predicted_ids: Any
    beam_search_decoder_output: Any


def tile_batch(t: Any, multiplier: int, name: str | None = None) -> Any:
    """Repeat each row of a tensor, or of a structure of them, once for each beam."""
    with name_scope(name, "tile_batch", nest.flatten(t)):
        return nest.map_structure(lambda x: repeat(x, multiplier, 0), t)


def _chosen(x: Tensor, beams: Tensor) -> Tensor:
    return gather(x, beams, axis=1, batch_dims=1)


def _lineage(parent_ids: Tensor, lengths: Tensor) -> Tensor:
    """For each step and each final beam, the beam that it went through."""

    def back(beams: Tensor, row: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        time, parents = row
        return _chosen(select((time < lengths)[:, None], parents, own), beams), beams

    sizes = shape(parent_ids)
    own = tile(creation.range(sizes[2])[None], [sizes[1], 1])
    return walk(back, (creation.range(sizes[0]), parent_ids), own, back_prop=False, reverse=True)[1]


def gather_tree(
    step_ids: TensorLike,
    parent_ids: TensorLike,
    max_sequence_lengths: TensorLike,
    end_token: TensorLike,
    name: str | None = None,
) -> Tensor:
    """The sequences that a search has found, of shape [time, batch, beam]. `end_token` fills each past its end."""
    with name_scope(name, "GatherTree", [step_ids, parent_ids]):
        lengths = cast(max_sequence_lengths, dtypes.int32)
        ids = gather(step_ids, _lineage(convert_to_tensor(parent_ids), lengths), axis=2, batch_dims=2)
        is_past = creation.range(shape(ids)[0])[:, None, None] >= lengths[:, None]
        has_ended = cumsum(cast(equal(ids, end_token), dtypes.int32)) > 0
        return select(is_past | has_ended, end_token, ids)


def _has_rows(x: Any) -> bool:
    return isinstance(x, Tensor) and x.shape.ndims != 0


def _regrouped(x: Tensor, leading: list[Any], replaced: int) -> Tensor:
    """`x` with other sizes in the place of its first `replaced`."""
    return reshape(x, concat([convert_to_tensor(leading), shape(x)[replaced:]], 0))


class BeamSearchDecoder(Decoder):
    """Keeps the `beam_width` best sequences. The first state, and any memory to attend to, come from `tile_batch`.

    A score is a log probability over `((5 + length) / 6) ** length_penalty_weight`, after Wu et al. (2016).
    """

    tracks_own_finished = True  # a finished beam may lose its place to one that is not

    def __init__(
        self,
        cell: Any,
        embedding: Any,
        start_tokens: TensorLike,
        end_token: TensorLike,
        initial_state: Any,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: TensorLike = 0.0,
        coverage_penalty_weight: TensorLike = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        if static_value(coverage_penalty_weight) != 0:
            raise NotImplementedError("BeamSearchDecoder does not support a coverage_penalty_weight")
        self._cell, self._output_layer, self._embed = cell, output_layer, as_embedding(embedding)
        self._start_tokens, self._end_token = as_tokens(start_tokens, 1), as_tokens(end_token, 0)
        self._width, self._penalty, self._reorders = beam_width, length_penalty_weight, reorder_tensor_arrays
        self.batch_size = size(self._start_tokens)
        self._first_state = self._by_beam(initial_state)
        self.output_size = BeamSearchDecoderOutput(*[TensorShape([beam_width])] * 3)
        self.output_dtype = BeamSearchDecoderOutput(nest.flatten(initial_state)[0].dtype, dtypes.int32, dtypes.int32)

    def _by_beam(self, values: Any) -> Any:
        leading = [self.batch_size, self._width]
        return nest.map_structure(lambda x: _regrouped(x, leading, 1) if _has_rows(x) else x, values)

    def _by_row(self, values: Any) -> Any:
        leading = [self.batch_size * self._width]
        return nest.map_structure(lambda x: _regrouped(x, leading, 2) if _has_rows(x) else x, values)

    def initialize(self, name: str | None = None) -> tuple[Tensor, Any, Any]:
        # All beams start alike, so only the first may compete.
        finished = tile(creation.range(self._width)[None] > 0, [self.batch_size, 1])
        log_probs = select(finished, convert_to_tensor(-np.inf, self.output_dtype.scores), 0)
        state = BeamSearchDecoderState(self._first_state, log_probs, finished, creation.zeros_like(finished, "int64"))
        return finished, self._embed(tile(self._start_tokens[:, None], [1, self._width])), state

    def step(self, time: Tensor, inputs: Any, state: Any, name: str | None = None) -> tuple[Any, Any, Any, Tensor]:
        outputs, cell_state = self._by_beam(self._cell(self._by_row(inputs), self._by_row(state.cell_state)))
        logits = outputs if self._output_layer is None else self._output_layer(outputs)
        words, dtype = shape(logits)[-1], logits.dtype
        is_end, was_finished = equal(creation.range(words), self._end_token), state.finished[..., None]
        only_the_end = one_hot(self._end_token, words, 0, dtype.min, dtype=dtype)
        log_probs = state.log_probs[..., None] + select(was_finished, only_the_end, log_softmax(logits))
        lengths = cast(state.lengths, dtype)[..., None] + cast(~was_finished & ~is_end, dtype)
        scores = log_probs / ((5 + lengths) / 6) ** cast(self._penalty, dtype)

        candidates = [self.batch_size, self._width * words]
        best, places = top_k(reshape(scores, candidates), self._width)
        parents, ids = places // words, places % words
        had_finished = _chosen(state.finished, parents)
        successor = BeamSearchDecoderState(
            nest.map_structure(lambda x: _chosen(x, parents) if _has_rows(x) else x, cell_state),
            _chosen(reshape(log_probs, candidates), places),
            had_finished | equal(ids, self._end_token),
            _chosen(state.lengths, parents) + cast(~had_finished, dtypes.int64),
        )
        return BeamSearchDecoderOutput(best, ids, parents), successor, self._embed(ids), successor.finished

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Tensor) -> tuple[Any, Any]:
        longest = cast(reduce_max(final_state.lengths, 1), dtypes.int32)

        def reordered(history: Any) -> Any:
            """What each final beam wrote at each step, as one tensor."""
            if not (isinstance(history, TensorArray) and self._reorders):
                return history
            stacked = history.stack()
            by_beam = _regrouped(stacked, [shape(stacked)[0], self.batch_size, self._width], 2)
            # A step wrote its rows before it chose among them.
            writers = gather(outputs.parent_ids, _lineage(outputs.parent_ids, longest), axis=2, batch_dims=2)
            return reshape(gather(by_beam, writers, axis=2, batch_dims=2), shape(stacked))

        ids = gather_tree(outputs.predicted_ids, outputs.parent_ids, longest, self._end_token)
        final_state = final_state._replace(cell_state=nest.map_structure(reordered, final_state.cell_state))
        return FinalBeamSearchDecoderOutput(ids, outputs), final_state
