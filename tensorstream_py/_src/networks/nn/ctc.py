"""Connectionist temporal classification (Graves et al. 2006): labelling sequences that are not aligned with the labels.

Inputs are logits of shape [time, batch, classes]. The last class is the blank.
"""

from typing import Any

import numpy as np

from ...base import dtypes
from ...graph import Tensor, TensorLike, name_scope
from ...ops._shared import either
from ...ops.arrays import creation
from ...ops.arrays.gathering import gather, unsorted_segment_sum
from ...ops.arrays.joining import stack
from ...ops.arrays.nd_indexing import gather_nd, scatter_nd
from ...ops.arrays.selection import sequence_mask, where
from ...ops.arrays.shaping import shape, transpose
from ...ops.arrays.slice_and_pad import pad
from ...ops.control.loops import foldl
from ...ops.core.basics import ensure_shape
from ...ops.core.callbacks import py_func
from ...ops.core.debugging import checked
from ...ops.math.elementwise import cast, maximum
from ...ops.math.logic import equal, not_equal, select
from ...ops.math.norms import reduce_logsumexp
from ...ops.math.reductions import argmax, reduce_max, reduce_sum
from ...ops.math.scans import cumsum
from ...ops.nn.softmax import LOG_SOFTMAX
from ...ops.sparse.conversion import sparse_tensor_to_dense
from ...ops.sparse.tensor import SparseTensor, as_sparse

IMPOSSIBLE = -1e30  # for the logarithm of zero, whose derivatives would be NaN


def ctc_loss(
    labels: SparseTensor,
    inputs: TensorLike = None,
    sequence_length: TensorLike = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: TensorLike = None,
) -> Tensor:
    """For each example, the negative logarithm of the probability of all the paths that spell its row of `labels`.

    If there is no such path the loss is infinite, and has no gradient. More labels than steps are an error or, with
    `ignore_longer_outputs_than_inputs`, give a loss of zero.
    """
    labels, inputs = as_sparse(labels), either("logits", logits, "inputs", inputs)
    with name_scope(None, "CTCLoss", [labels, inputs, sequence_length]):
        inputs, is_running = _checked(inputs if time_major else transpose(inputs, [1, 0, 2]), sequence_length)
        batch, blank = shape(inputs)[1], shape(inputs)[2] - 1
        classes = cast(labels.values, dtypes.int32)
        classes = checked(classes, (classes >= 0) & (classes < blank), "needs labels that are classes, but no blank")
        sizes = [cast(batch, dtypes.int64), labels.dense_shape[1]]
        table = sparse_tensor_to_dense(SparseTensor(labels.indices, classes, sizes), -1)
        labels = _kept(table, (table >= 0) & ~_repeats(table) if preprocess_collapse_repeated else table >= 0)
        counts = unsorted_segment_sum(creation.ones_like(labels.values), labels.indices[:, 0], batch)

        # A path's states are the labels, with a blank before, between and after them.
        width = 2 * cast(labels.dense_shape[1], dtypes.int32) + 1
        states = blank + scatter_nd(
            labels.indices * [1, 2] + [0, 1], labels.values - blank, cast([batch, width], "int64")
        )
        may_stay, may_skip = equal(states, blank), not_equal(states, blank)
        if ctc_merge_repeated:
            may_stay, may_skip = creation.ones_like(may_stay), may_skip & not_equal(states, _later(states, 2, -1))
        scores = LOG_SOFTMAX(select(transpose(is_running)[..., None], inputs, 0), axis=-1)
        emissions = transpose(gather(transpose(scores, [1, 0, 2]), states, axis=2, batch_dims=1), [1, 0, 2])

        def step(reached: Tensor, row: tuple[Tensor, Tensor]) -> Tensor:
            emission, is_real = row
            stays, skips = select(may_stay, reached, IMPOSSIBLE), select(may_skip, _later(reached, 2), IMPOSSIBLE)
            arrived = emission + reduce_logsumexp(stack([stays, _later(reached, 1), skips]), 0)
            return select(is_real[:, None], arrived, reached)

        places = creation.range(width)
        start = select(equal(places, 0), creation.zeros([batch, width], inputs.dtype), IMPOSSIBLE)
        reached = foldl(step, (emissions, transpose(is_running)), start)
        is_last = equal(places, 2 * counts[:, None]) | equal(places, 2 * counts[:, None] - 1)
        loss = -reduce_logsumexp(select(is_last, reached, IMPOSSIBLE), 1)
        loss, fits = select(loss > -IMPOSSIBLE / 2, np.inf, loss), counts <= cast(sequence_length, dtypes.int32)
        if ignore_longer_outputs_than_inputs:
            return select(fits, loss, 0)
        return checked(loss, fits, "needs no more labels than steps; see ignore_longer_outputs_than_inputs")


def ctc_greedy_decoder(
    inputs: TensorLike, sequence_length: TensorLike, merge_repeated: bool = True
) -> tuple[list[SparseTensor], Tensor]:
    """A list of one sparse tensor, with what the best class of each step spells; and minus the sums of their logits."""
    with name_scope(None, "CTCGreedyDecoder", [inputs, sequence_length]):
        inputs, is_running = _checked(inputs, sequence_length)
        best = transpose(argmax(inputs, 2))
        is_label = is_running & not_equal(best, shape(inputs, out_type=dtypes.int64)[2] - 1)
        score = reduce_sum(select(is_running, transpose(reduce_max(inputs, 2)), 0), 1, keepdims=True)
        return [_kept(best, is_label & ~_repeats(best) if merge_repeated else is_label)], -score


def ctc_beam_search_decoder(
    inputs: TensorLike,
    sequence_length: TensorLike,
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
) -> tuple[list[SparseTensor], Tensor]:
    """The `top_paths` likeliest labellings that a search on the host finds, and the logarithms of their probabilities.

    As in TensorFlow, `merge_repeated` also merges a label that the labelling really has twice in a row.
    """
    if not 1 <= top_paths <= beam_width:
        raise ValueError(f"top_paths must be from 1 to the beam_width {beam_width}, but got {top_paths}")

    def search(scores: np.ndarray, is_running: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tables = np.full((top_paths, *is_running.shape), -1, np.int64)
        totals = np.full((len(is_running), top_paths), -np.inf, scores.dtype)
        for example, steps in enumerate(is_running):
            for rank, (labels, total) in enumerate(_beams(scores[steps, example], beam_width)[:top_paths]):
                tables[rank, example, : len(labels)], totals[example, rank] = labels, total
        return tables, totals

    with name_scope(None, "CTCBeamSearchDecoder", [inputs, sequence_length]):
        inputs, is_running = _checked(inputs, sequence_length)
        found, totals = py_func(search, [LOG_SOFTMAX(inputs, axis=-1), is_running], [dtypes.int64, inputs.dtype])
        tables = list(ensure_shape(found, [top_paths, None, None]))
        decoded = [_kept(table, (table >= 0) & ~_repeats(table) if merge_repeated else table >= 0) for table in tables]
        return decoded, ensure_shape(totals, [inputs.shape[1], top_paths])


def _beams(scores: np.ndarray, width: int) -> list[tuple[tuple[int, ...], float]]:
    """The best labellings of one example with their scores, the best first. `scores` has a row for each step."""
    prefixes: list[tuple[int, ...]] = [()]
    by_blank, by_label = np.zeros(1), np.full(1, -np.inf)  # of the paths to each prefix that end in either
    for step in scores:
        totals, lasts = (
            np.logaddexp(by_blank, by_label),
            np.array([prefix[-1] if prefix else -1 for prefix in prefixes]),
        )
        is_last = np.arange(len(step) - 1) == lasts[:, None]
        longer = np.where(is_last, by_blank[:, None], totals[:, None]) + step[:-1]  # a repeat needs a blank between
        by_blank, by_label = totals + step[-1], by_label + step[lasts]
        numbers = {prefix: number for number, prefix in enumerate(prefixes)}
        for number, prefix in enumerate(prefixes):
            if prefix and (parent := numbers.get(prefix[:-1])) is not None:
                by_label[number] = np.logaddexp(by_label[number], longer[parent, prefix[-1]])
                longer[parent, prefix[-1]] = -np.inf
        by_blank, by_label = np.append(by_blank, np.full(longer.size, -np.inf)), np.append(by_label, longer)
        totals = np.logaddexp(by_blank, by_label)
        best = [number for number in np.argsort(-totals, kind="stable")[:width].tolist() if totals[number] != -np.inf]
        origins = (divmod(number - len(prefixes), len(step) - 1) for number in best)
        prefixes = [
            prefixes[n] if parent < 0 else (*prefixes[parent], label) for n, (parent, label) in zip(best, origins)
        ]
        by_blank, by_label = by_blank[best], by_label[best]
    return list(zip(prefixes, np.logaddexp(by_blank, by_label)))


def _checked(inputs: TensorLike, sequence_length: TensorLike) -> tuple[Tensor, Tensor]:
    """The logits, and for each example which of the steps it has."""
    inputs = ensure_shape(inputs, [None] * 3)
    lengths = ensure_shape(cast(sequence_length, dtypes.int32), [inputs.shape[1]])
    lengths = checked(lengths, lengths <= shape(inputs)[0], "needs a sequence_length of at most the number of steps")
    return inputs, sequence_mask(lengths, shape(inputs)[0])


def _later(rows: Tensor, count: int, filler: Any = IMPOSSIBLE) -> Tensor:
    """`rows`, each moved `count` places to the right."""
    return pad(rows, [[0, 0], [count, 0]], constant_values=filler)[:, :-count]


def _repeats(rows: Tensor) -> Tensor:
    return equal(rows, _later(rows, 1, -1))


def _kept(rows: Tensor, keeps: Tensor) -> SparseTensor:
    """The elements of `rows` for which `keeps` holds, moved up to the start of their rows."""
    ones, places = cast(keeps, dtypes.int64), where(keeps)
    indices = stack([places[:, 0], gather_nd(cumsum(ones, 1, exclusive=True), places)], 1)
    dense_shape = [shape(rows, out_type=dtypes.int64)[0], maximum(reduce_max(reduce_sum(ones, 1)), 0)]
    return SparseTensor(indices, gather_nd(rows, places), dense_shape)
