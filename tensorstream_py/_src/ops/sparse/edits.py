"""The edit distance between sequences that are the rows of sparse tensors."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...base import dtypes
from ...graph import Tensor, name_scope
from ..core.basics import ensure_shape
from ..core.callbacks import py_func
from .entries import ordered
from .tensor import as_sparse


def edit_distance(hypothesis: Any, truth: Any, normalize: bool = True, name: str | None = "edit_distance") -> Tensor:
    """How many insertions, deletions and substitutions lead from each row of `hypothesis` to that of `truth`.

    With `normalize` that is divided by the length of the truth. It is computed on the host.
    """
    guessed, wanted = as_sparse(hypothesis), as_sparse(truth)
    if guessed.dtype is not wanted.dtype:
        raise TypeError(f"edit_distance needs one dtype, but got {guessed.dtype.name} and {wanted.dtype.name}")

    def distances(*parts: np.ndarray) -> np.ndarray:
        guesses, truths = _rows(*parts[:2]), _rows(*parts[3:5])
        result = np.zeros(np.maximum(parts[2], parts[5])[:-1], np.float32)
        for place in {*guesses, *truths}:
            count, length = _levenshtein(guesses[place], truths[place]), len(truths[place])
            result[place] = count if not normalize else count / length if length else np.inf
        return result

    with name_scope(name, "edit_distance", [guessed, wanted]) as scope:
        result = py_func(distances, [*ordered(guessed).components(), *ordered(wanted).components()], dtypes.float32)
        return ensure_shape(result, guessed.shape.most_specific_compatible_shape(wanted.shape)[:-1], scope)


def _rows(indices: np.ndarray, values: np.ndarray) -> dict[tuple[int, ...], list[Any]]:
    rows = defaultdict(list)
    for index, value in zip(indices.tolist(), values.tolist()):
        rows[tuple(index[:-1])].append(value)
    return rows


def _levenshtein(first: list[Any], second: list[Any]) -> int:
    targets, columns = np.array(second, object), np.arange(len(second) + 1)
    costs = columns  # from what has been read of `first` to each start of `second`
    for count, symbol in enumerate(first, 1):
        without_insertions = np.append(count, np.minimum(costs[1:] + 1, costs[:-1] + (targets != symbol)))
        costs = np.minimum.accumulate(without_insertions - columns) + columns
    return int(costs[-1])
