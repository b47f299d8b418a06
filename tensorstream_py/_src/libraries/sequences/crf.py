"""Linear-chain conditional random fields.

Scores have the shape [batch, time, tags], and `transition_params[i, j]` is the score of going from tag i to tag j.
"""

from typing import Any

import numpy as np

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor
from ...networks.nn.recurrence import by_time
from ...networks.sharing.store import get_variable
from ...ops.arrays import creation
from ...ops.arrays.gathering import gather
from ...ops.arrays.joining import concat
from ...ops.arrays.selection import sequence_mask
from ...ops.arrays.shaping import reshape, shape
from ...ops.control.loops import walk
from ...ops.math.elementwise import cast
from ...ops.math.logic import select
from ...ops.math.norms import reduce_logsumexp
from ...ops.math.reductions import argmax, reduce_max, reduce_sum


def _real_steps(x: TensorLike, lengths: TensorLike) -> Tensor:
    return sequence_mask(lengths, shape(x)[1])


def _tags(tag_indices: TensorLike, lengths: TensorLike) -> tuple[Tensor, Tensor]:
    """The tags, with 0 for whatever pads them, and which are real."""
    is_real = _real_steps(tag_indices, lengths)
    return select(is_real, cast(tag_indices, dtypes.int32), 0), is_real


def crf_unary_score(tag_indices: TensorLike, sequence_lengths: TensorLike, inputs: TensorLike) -> Tensor:
    """For each sequence, the sum of the scores of its tags."""
    tags, is_real = _tags(tag_indices, sequence_lengths)
    return reduce_sum(select(is_real, gather(inputs, tags, axis=2, batch_dims=2), 0), 1)


def crf_binary_score(tag_indices: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike) -> Tensor:
    """For each sequence, the sum of the scores of its transitions."""
    tags, is_real = _tags(tag_indices, sequence_lengths)
    scores = gather(reshape(transition_params, [-1]), tags[:, :-1] * shape(transition_params)[0] + tags[:, 1:])
    return reduce_sum(select(is_real[:, 1:], scores, 0), 1)


def crf_sequence_score(
    inputs: TensorLike, tag_indices: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike
) -> Tensor:
    """For each sequence, the score of its tags and their transitions."""
    unary = crf_unary_score(tag_indices, sequence_lengths, inputs)
    return unary + crf_binary_score(tag_indices, sequence_lengths, transition_params)


def _later_steps(inputs: Tensor, lengths: TensorLike) -> Any:
    """The scores after the first step, and which of them are real, with time first."""
    return by_time((inputs[:, 1:], _real_steps(inputs, lengths)[:, 1:, None]), time_major=False)


def crf_log_norm(inputs: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike) -> Tensor:
    """For each sequence, the log of the sum of `exp(score)` over all ways to tag it."""

    def forward(totals: Tensor, row: tuple[Tensor, Tensor]) -> tuple[Tensor, Any]:
        scores, is_real = row
        return select(is_real, scores + reduce_logsumexp(totals[..., None] + transition_params, 1), totals), ()

    inputs = convert_to_tensor(inputs)
    totals, _ = walk(forward, _later_steps(inputs, sequence_lengths), inputs[:, 0], back_prop=True)
    return select(convert_to_tensor(sequence_lengths) > 0, reduce_logsumexp(totals, 1), 0)


def crf_log_likelihood(
    inputs: TensorLike, tag_indices: TensorLike, sequence_lengths: TensorLike, transition_params: TensorLike = None
) -> tuple[Tensor, Tensor]:
    """The log probability of each sequence's tags, and the transitions, which by default are a new variable."""
    inputs = convert_to_tensor(inputs)
    if transition_params is None:
        transition_params = get_variable("transitions", [inputs.shape[2]] * 2, inputs.dtype)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def crf_decode(
    potentials: TensorLike, transition_params: TensorLike, sequence_length: TensorLike
) -> tuple[Tensor, Tensor]:
    """The best tags of each sequence, with zeros past its end, and their score."""

    def forward(best: Tensor, row: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        scores, is_real = row
        ways = best[..., None] + transition_params
        sources = select(is_real, argmax(ways, 1, output_type=dtypes.int32), creation.range(shape(scores)[1]))
        return select(is_real, scores + reduce_max(ways, 1), best), sources

    def back(tags: Tensor, sources: Tensor) -> tuple[Tensor, Tensor]:
        return gather(sources, tags, axis=1, batch_dims=1), tags

    potentials = convert_to_tensor(potentials)
    best, sources = walk(forward, _later_steps(potentials, sequence_length), potentials[:, 0], back_prop=True)
    first, later = walk(back, sources, argmax(best, 1, output_type=dtypes.int32), back_prop=False, reverse=True)
    later = reshape(later, [shape(potentials)[1] - 1, shape(potentials)[0]])
    tags = by_time(concat([first[None], later], 0), time_major=False)
    return select(_real_steps(potentials, sequence_length), tags, 0), reduce_max(best, 1)


def viterbi_decode(score: np.ndarray, transition_params: np.ndarray) -> tuple[list[int], Any]:
    """`crf_decode` for the arrays of one sequence, outside the graph."""
    best, sources = np.asarray(score[0]), []
    for scores in score[1:]:
        ways = best[:, None] + transition_params
        best = scores + ways.max(0)
        sources.append(ways.argmax(0))
    tags = [int(best.argmax())]
    for source in reversed(sources):
        tags.append(int(source[tags[-1]]))
    return tags[::-1], best.max()
