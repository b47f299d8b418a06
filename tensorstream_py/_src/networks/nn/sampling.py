"""Losses over many classes that look only at the true ones and a random few of the rest."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...base import dtypes
from ...base.naming import named
from ...graph import Operation, OpType, Tensor, TensorLike, TensorType, convert_to_tensor, name_scope
from ...ops.arrays.creation import ones_like, zeros_like
from ...ops.arrays.gathering import gather
from ...ops.arrays.joining import concat
from ...ops.arrays.shaping import expand_dims
from ...ops.core.basics import ensure_shape, stop_gradient
from ...ops.math.elementwise import cast, expm1, log, log1p
from ...ops.math.logic import equal, select
from ...ops.math.products import matmul
from ...ops.math.random import random_uniform
from ...ops.math.reductions import reduce_any, reduce_sum
from .cross_entropy import sigmoid_cross_entropy_with_logits, softmax_cross_entropy_with_logits_v2
from .embeddings import embedding_lookup


class Candidates(NamedTuple):
    sampled_candidates: Tensor
    true_expected_count: Tensor  # how often each true class is expected in such a sample
    sampled_expected_count: Tensor


def _draw(seed: np.ndarray, *bounds: np.ndarray, count: int, unique: bool, classes: int, by_log: bool) -> list[Any]:
    """`count` classes, and how many draws it took to find them. `bounds`, if given, are the cumulative chances."""
    generator, draws = np.random.default_rng(int(seed)), np.zeros(0)
    while True:
        draws = np.append(draws, generator.random(max(2 * count, draws.size)))
        if bounds:
            scaled: np.ndarray = np.searchsorted(bounds[0], draws, side="right")
        else:
            scaled = np.expm1(draws * np.log1p(classes)) if by_log else draws * classes
        drawn = np.minimum(scaled.astype(np.int64), classes - 1)
        kept = (np.sort(np.unique(drawn, return_index=True)[1]) if unique else np.arange(count))[:count]
        if kept.size == count:
            return [drawn[kept], kept[-1] + 1]


def _draw_type(seed: TensorType, *bounds: TensorType, count: int, **settings: Any) -> list[TensorType]:
    return [TensorType(dtypes.int64, [count]), TensorType(dtypes.float64, [])]


DRAW_CANDIDATES = OpType("DrawCandidates", _draw_type, host=_draw, differentiable=False)


class Sampler(Protocol):
    def __call__(
        self,
        true_classes: TensorLike,
        num_true: int,
        num_sampled: int,
        unique: bool,
        range_max: int,
        seed: int | None = None,
        name: str | None = None,
    ) -> Candidates: ...


def _check_count(count: int, unique: bool, classes: int) -> None:
    if min(count, classes) < 1 or (unique and count > classes):
        raise ValueError(f"Cannot sample {count}{' distinct' * unique} classes out of {classes}")


def _candidates(drawing: Operation, true_classes: Tensor, chance_of: Callable[[Tensor], Tensor]) -> Candidates:
    sampled, draws = drawing.outputs

    def expected_count(classes: Tensor) -> Tensor:
        chance = chance_of(classes)
        at_least_once = -expm1(draws * log1p(-chance))
        return cast(select(equal(draws, drawing.attrs["count"]), draws * chance, at_least_once), dtypes.float32)

    return Candidates(sampled, expected_count(true_classes), expected_count(sampled))


def _sampler(public_name: str, by_log: bool, doc: str) -> Sampler:
    def sampler(
        true_classes: TensorLike,
        num_true: int,
        num_sampled: int,
        unique: bool,
        range_max: int,
        seed: int | None = None,
        name: str | None = None,
    ) -> Candidates:
        def chance(classes: Tensor) -> Tensor:
            number = cast(classes, dtypes.float64)
            return log1p(1 / (number + 1)) / np.log1p(range_max) if by_log else ones_like(number) / range_max

        _check_count(num_sampled, unique, range_max)
        with name_scope(name, public_name, [true_classes]):
            key = random_uniform([], 0, 2**62, dtypes.int64, seed)
            op = DRAW_CANDIDATES.build(key, count=num_sampled, unique=unique, classes=range_max, by_log=by_log)
            return _candidates(op, ensure_shape(true_classes, [None, num_true]), chance)

    return named(sampler, public_name, doc)


uniform_candidate_sampler = _sampler("uniform_candidate_sampler", False, "Sample classes, all equally likely.")
log_uniform_candidate_sampler = _sampler(
    "log_uniform_candidate_sampler", True, "Sample classes by Zipf's law, as words sorted by frequency occur."
)


def fixed_unigram_candidate_sampler(
    true_classes: TensorLike,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Sequence[float] = (),
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    """Sample classes in proportion to `unigrams ** distortion`. The reserved ids come before those, and never occur."""
    if vocab_file or num_shards != 1:
        raise NotImplementedError("vocab_file and num_shards are unsupported; give all the counts as `unigrams`")
    counts = np.asarray(unigrams, np.float64)
    if counts.shape != (range_max - num_reserved_ids,) or not np.all(np.isfinite(counts) & (counts >= 0)):
        raise ValueError(f"unigrams must be {range_max - num_reserved_ids} finite counts, none of them negative")
    weights = np.pad(counts**distortion, (num_reserved_ids, 0))
    _check_count(num_sampled, unique, int(np.count_nonzero(weights)))
    totals = np.cumsum(weights)
    with name_scope(name, "fixed_unigram_candidate_sampler", [true_classes]):
        key = random_uniform([], 0, 2**62, dtypes.int64, seed)
        bounds, chances = convert_to_tensor(totals / totals[-1]), convert_to_tensor(weights / totals[-1])
        op = DRAW_CANDIDATES.build(key, bounds, count=num_sampled, unique=unique, classes=range_max, by_log=False)
        return _candidates(op, ensure_shape(true_classes, [None, num_true]), lambda ids: gather(chances, ids))


def _logits_and_labels(
    weights: TensorLike,
    biases: TensorLike,
    labels: TensorLike,
    inputs: TensorLike,
    num_true: int,
    candidates: Candidates,
    remove_accidental_hits: bool,
    partition_strategy: str,
) -> tuple[Tensor, Tensor]:
    """Of the true classes, then the sampled ones. The logits are corrected for how often a class is sampled."""
    inputs, labels = convert_to_tensor(inputs), ensure_shape(cast(labels, dtypes.int64), [None, num_true])
    sampled, true_count, sampled_count = candidates
    sampled = cast(sampled, dtypes.int64)

    def rows(table: TensorLike, ids: Tensor) -> Tensor:
        return cast(embedding_lookup(table, ids, partition_strategy), inputs.dtype)

    def offsets(ids: Tensor, count: TensorLike) -> Tensor:
        return rows(biases, ids) - log(stop_gradient(cast(count, inputs.dtype)))

    true_logits = reduce_sum(expand_dims(inputs, 1) * rows(weights, labels), 2) + offsets(labels, true_count)
    sampled_logits = matmul(inputs, rows(weights, sampled), transpose_b=True) + offsets(sampled, sampled_count)
    if remove_accidental_hits:
        sampled_logits = select(reduce_any(equal(expand_dims(labels, 2), sampled), 1), -np.inf, sampled_logits)
    targets = [ones_like(true_logits) / num_true, zeros_like(sampled_logits)]
    return concat([true_logits, sampled_logits], 1), concat(targets, 1)


def nce_loss(
    weights: TensorLike,
    biases: TensorLike,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str | None = "nce_loss",
) -> Tensor:
    """Noise-contrastive estimation: each example's logistic loss for telling its `labels` from sampled classes.

    `weights` has a row for each class. The sample is log-uniform unless `sampled_values` gives one.
    """
    with name_scope(name, "nce_loss", [weights, biases, labels, inputs]):
        candidates = sampled_values or log_uniform_candidate_sampler(labels, num_true, num_sampled, True, num_classes)
        logits, targets = _logits_and_labels(
            weights, biases, labels, inputs, num_true, candidates, remove_accidental_hits, partition_strategy
        )
        return reduce_sum(sigmoid_cross_entropy_with_logits(labels=targets, logits=logits), 1)


def sampled_softmax_loss(
    weights: TensorLike,
    biases: TensorLike,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    partition_strategy: str = "mod",
    name: str | None = "sampled_softmax_loss",
    seed: int | None = None,
) -> Tensor:
    """Each example's softmax cross entropy among its `labels` and sampled classes. The arguments are `nce_loss`'s."""
    with name_scope(name, "sampled_softmax_loss", [weights, biases, labels, inputs]):
        if sampled_values is None:
            sampled_values = log_uniform_candidate_sampler(labels, num_true, num_sampled, True, num_classes, seed)
        logits, targets = _logits_and_labels(
            weights, biases, labels, inputs, num_true, sampled_values, remove_accidental_hits, partition_strategy
        )
        return softmax_cross_entropy_with_logits_v2(targets, logits)
