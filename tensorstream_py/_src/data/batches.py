"""Stacking elements into batches, and taking batches apart. An element is a tuple of arrays."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..base import errors

Element = tuple[np.ndarray, ...]


def invalid(message: str) -> errors.InvalidArgumentError:
    return errors.InvalidArgumentError(None, None, message)


def stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    shapes = dict.fromkeys(array.shape for array in arrays)
    if len(shapes) > 1:
        first, second, *_ = map(list, shapes)
        raise invalid(f"Cannot batch tensors of shapes {first} and {second}; pad them, as padded_batch does")
    return np.stack(arrays) if arrays[0].dtype == object else np.array(arrays)


def padded(arrays: Sequence[np.ndarray], sizes: Sequence[int], padding: np.ndarray) -> np.ndarray:
    """The arrays stacked, each padded to `sizes`. A negative size stands for the largest among them."""
    if ranks := {array.ndim for array in arrays} - {len(sizes)}:
        raise invalid(f"Cannot pad a tensor of rank {ranks.pop()} to the shape {list(map(int, sizes))}")
    largest = [max(each) for each in zip(*(array.shape for array in arrays))]
    shape = [most if size < 0 else int(size) for size, most in zip(sizes, largest)]
    if any(most > size for size, most in zip(shape, largest)):
        raise errors.DataLossError(None, None, f"Cannot pad to the shape {shape}: an element needs {largest}")
    batch = np.full((len(arrays), *shape), padding, arrays[0].dtype)
    for index, array in enumerate(arrays):
        batch[index, ...][tuple(map(slice, array.shape))] = array
    return batch


def stacked_sparse(
    indices: Sequence[np.ndarray], values: Sequence[np.ndarray], shapes: Sequence[np.ndarray]
) -> Element:
    """The components of a sparse tensor whose rows have the given components."""
    rows = np.repeat(np.arange(len(values)), [len(each) for each in values])
    dense_shape = np.append(len(values), stacked(shapes).max(axis=0))
    return np.column_stack([rows, np.concatenate(indices)]), np.concatenate(values), dense_shape


def sparse_rows(indices: np.ndarray, values: np.ndarray, shape: np.ndarray) -> list[Element]:
    order = np.argsort(indices[:, 0], kind="stable")
    bounds = np.searchsorted(indices[order, 0], np.arange(shape[0] + 1))
    return [(indices[rows, 1:], values[rows], shape[1:]) for rows in np.split(order, bounds[1:])[:-1]]


def common_length(lengths: Sequence[int | None]) -> int:
    """The number of rows that some arrays have, given that of each, or None for a scalar."""
    if None in lengths or len(set(lengths)) != 1:
        raise invalid(f"Slicing needs tensors with one number of rows, but got {list(lengths)}")
    return lengths[0] or 0


def row_count(arrays: Sequence[np.ndarray]) -> int:
    return common_length([len(array) if array.ndim else None for array in arrays])


def rows_of(arrays: Sequence[np.ndarray]) -> Iterator[Element]:
    return (tuple([array[index, ...] for array in arrays]) for index in range(row_count(arrays)))


def kept(array: np.ndarray) -> np.ndarray:
    """An array to hold on to. A feed is copied, since its owner may change it; a constant is shared."""
    return array.copy() if array.flags.writeable or not array.flags.owndata else array
