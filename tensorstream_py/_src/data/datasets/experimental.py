"""The transformations of `tf.data.experimental` and `tf.contrib.data`. Most give a function for `Dataset.apply`."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import dtypes, nest
from ...graph import TensorLike, convert_to_tensor
from ...ops.arrays.gathering import gather
from ...ops.math.elementwise import cast
from ...ops.math.reductions import reduce_sum
from ...runtime.config import _Options
from .. import specs
from ..batches import Element, invalid
from ..seeds import Seed
from . import streams
from .arguments import Count
from .dataset import (
    Dataset,
    DatasetSpec,
    boxed,
    dataset_function,
    open_result,
    scalar,
    scalar_function,
    stateful_function,
)
from .functions import Context
from .streams import Stream

Transformation = Callable[[Dataset], Dataset]

_KEY = specs.TensorSpec((), dtypes.int64)


class Options(_Options):
    """The argument of `Dataset.with_options`. Any option may be set, and none has an effect."""

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(f"{name}_options" if name.startswith("experimental_") else name)


def map_and_batch(
    map_func: Callable[..., Any],
    batch_size: TensorLike,
    num_parallel_batches: TensorLike = None,
    drop_remainder: TensorLike = False,
    num_parallel_calls: TensorLike = None,
) -> Transformation:
    """`map`, then `batch`."""
    threads = num_parallel_batches if num_parallel_calls is None else num_parallel_calls
    return lambda dataset: dataset.map(map_func, threads).batch(batch_size, drop_remainder)


def shuffle_and_repeat(buffer_size: TensorLike, count: TensorLike = None, seed: TensorLike = None) -> Transformation:
    """`shuffle`, then `repeat`."""
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def parallel_interleave(
    map_func: Callable[..., Dataset],
    cycle_length: TensorLike,
    block_length: TensorLike = 1,
    sloppy: bool = False,
    buffer_output_elements: TensorLike = None,
    prefetch_input_elements: TensorLike = None,
) -> Transformation:
    """`interleave`, always in its deterministic order."""
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length)


def batch_and_drop_remainder(batch_size: TensorLike) -> Transformation:
    """`batch` with `drop_remainder`."""
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(
    batch_size: TensorLike, padded_shapes: Any, padding_values: Any = None
) -> Transformation:
    """`padded_batch` with `drop_remainder`."""
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, drop_remainder=True)


def sliding_window_batch(
    window_size: TensorLike, stride: TensorLike = None, window_shift: TensorLike = None, window_stride: TensorLike = 1
) -> Transformation:
    """Batches of `window_size` elements, each `window_shift` after the last. `stride` is the shift's old name."""
    shift = next(each for each in (window_shift, stride, 1) if each is not None)

    def stacked(*windows: Any) -> Dataset:
        return Dataset.zip(windows if len(windows) > 1 else windows[0]).batch(window_size)

    return lambda dataset: dataset.window(window_size, shift, window_stride, drop_remainder=True).flat_map(stacked)


def unbatch() -> Transformation:
    """`Dataset.unbatch`."""
    return Dataset.unbatch


def enumerate_dataset(start: TensorLike = 0) -> Transformation:
    """`Dataset.enumerate`."""
    return lambda dataset: dataset.enumerate(start)


def prefetch_to_device(device: str, buffer_size: TensorLike = None) -> Transformation:
    """`prefetch`. The elements wait on the host."""
    return lambda dataset: dataset.prefetch(buffer_size)


def copy_to_device(target_device: str, source_device: str = "/cpu:0") -> Transformation:
    """Changes nothing: an element reaches the session's device when it is used."""
    return lambda dataset: dataset


def ignore_errors() -> Transformation:
    """Drops the elements that fail. The rest of a damaged file is dropped too."""
    return lambda dataset: dataset._then(lambda context, stream: streams.without_errors(stream), [])


def Counter(start: TensorLike = 0, step: TensorLike = 1, dtype: Any = dtypes.int64) -> Dataset:
    """The endless dataset of `start`, `start + step` and so on."""
    return Dataset.range(dtypes.int64.max).map(lambda n: cast(start, dtype) + cast(n, dtype) * cast(step, dtype))


def take_while(predicate: Callable[..., Any]) -> Transformation:
    """The elements before the first for which `predicate` gives false."""

    def transform(dataset: Dataset) -> Dataset:
        test = scalar_function("take_while", predicate, dataset.element_spec, "b")

        def stage(context: Context, stream: Stream) -> Stream:
            judged = streams.mapped(stream, lambda element: element if scalar(test, context, element) else None)
            return itertools.takewhile(lambda item: item is not None, judged)

        return dataset._then(stage, test.captured)

    return transform


def unique() -> Transformation:
    """Drops each element that has come before."""

    def stage(context: Context, stream: Stream) -> Stream:
        seen: set[Any] = set()

        def is_new(element: Element) -> bool:
            count = len(seen)
            seen.add(tuple((array.shape, *array.flat) for array in element))
            return len(seen) > count

        return streams.filtered(stream, is_new)

    return lambda dataset: dataset._then(stage, [])


def scan(initial_state: Any, scan_func: Callable[[Any, Any], Any]) -> Transformation:
    """The outputs of `state, output = scan_func(state, element)`."""

    def transform(dataset: Dataset) -> Dataset:
        spec, initial = specs.described(initial_state)
        function = stateful_function("scan", scan_func, spec, dataset.element_spec, lambda returned: returned[0])

        def stage(context: Context, stream: Stream) -> Stream:
            state = tuple(context.values[x] for x in initial)

            def advance(element: Element) -> Element:
                nonlocal state
                results = function(context, state + element)
                state = results[: len(state)]
                return results[len(state) :]

            return streams.mapped(stream, advance)

        return dataset._then(stage, [*initial, *function.captured], function.returned[1])

    return transform


def group_by_window(
    key_func: Callable[..., Any],
    reduce_func: Callable[[Any, Dataset], Dataset],
    window_size: TensorLike = None,
    window_size_func: Callable[..., Any] | None = None,
) -> Transformation:
    """Gathers elements with equal keys into windows, and gives the elements of `reduce_func(key, window)`."""
    if (window_size is None) == (window_size_func is None):
        raise ValueError("Give either window_size or window_size_func")

    def transform(dataset: Dataset) -> Dataset:
        key = scalar_function("key_func", key_func, dataset.element_spec, "iu")
        size = scalar_function("window_size_func", window_size_func or (lambda key: window_size), _KEY, "iu")
        reduce = dataset_function("reduce_func", reduce_func, (_KEY, DatasetSpec(dataset.element_spec)))

        def stage(context: Context, stream: Stream) -> Stream:
            size_for = functools.cache(lambda key: scalar(size, context, (np.array(key, np.int64),)))
            groups = streams.grouped_by_key(stream, functools.partial(scalar, key, context), size_for)
            windows = streams.mapped(groups, lambda group: (np.array(group[0], np.int64), boxed(group[1])))
            return streams.flattened(windows, functools.partial(open_result, reduce, context))

        return dataset._then(stage, [*key.captured, *size.captured, *reduce.captured], reduce.returned.element_spec)

    return transform


def bucket_by_sequence_length(
    element_length_func: Callable[..., Any],
    bucket_boundaries: Sequence[int],
    bucket_batch_sizes: Sequence[int],
    padded_shapes: Any = None,
    padding_values: Any = None,
    pad_to_bucket_boundary: bool = False,
    no_padding: bool = False,
    drop_remainder: bool = False,
) -> Transformation:
    """Padded batches of elements of like length. Bucket i has the lengths from boundary i - 1 to below boundary i."""
    if len(bucket_batch_sizes) != len(bucket_boundaries) + 1:
        raise ValueError("bucket_batch_sizes needs one entry more than bucket_boundaries")
    boundaries, sizes = np.array(bucket_boundaries, np.int64), np.array(bucket_batch_sizes, np.int64)

    def bucket_of(*element: Any) -> Any:
        return reduce_sum(cast(cast(element_length_func(*element), dtypes.int64) >= boundaries, dtypes.int64))

    def batched(bucket: Any, window: Dataset) -> Dataset:
        if no_padding:
            return window.batch(gather(sizes, bucket), drop_remainder)
        spec, shapes = window.element_spec, window.output_shapes if padded_shapes is None else padded_shapes
        if pad_to_bucket_boundary:
            longest = gather(boundaries, bucket) - 1
            listed = [specs.TensorSpec(shape).shape.as_list() for shape in specs.leaves_like(spec, shapes)]
            shapes = nest.pack_sequence_as(spec, [[longest if n is None else n for n in each] for each in listed])
        return window.padded_batch(gather(sizes, bucket), shapes, padding_values, drop_remainder)

    return group_by_window(bucket_of, batched, window_size_func=lambda bucket: gather(sizes, bucket))


def choose_from_datasets(datasets: Sequence[Dataset], choice_dataset: Dataset) -> Dataset:
    """For each number in `choice_dataset`, the next element of that dataset. One that has ended is passed over."""

    def stage(context: Context, choices: Stream) -> Stream:
        remaining = {number: dataset._open(context.apart(number)) for number, dataset in enumerate(datasets)}
        while remaining and (choice := next(choices, None)) is not None:
            if streams.failed(choice):
                yield choice
            elif not 0 <= (number := choice[0].item()) < len(datasets):
                yield invalid(f"Cannot choose dataset number {number} of {len(datasets)}")
            elif number in remaining and (item := next(remaining[number], None)) is not None:
                yield item
            else:
                remaining.pop(number, None)

    spec = functools.reduce(specs.common, [dataset.element_spec for dataset in datasets])
    return choice_dataset._then(stage, [x for dataset in datasets for x in dataset._tensors], spec)


def sample_from_datasets(datasets: Sequence[Dataset], weights: TensorLike = None, seed: TensorLike = None) -> Dataset:
    """The elements of all `datasets`, each time from a random one, with chances in proportion to `weights`."""
    chances = convert_to_tensor([1.0] * len(datasets) if weights is None else weights)
    if not chances.shape.is_compatible_with([len(datasets)]):
        raise ValueError(f"weights needs one entry for each of {len(datasets)} datasets, but has shape {chances.shape}")
    own, of_graph = None if seed is None else Count("seed", seed), Seed.here()

    def open(context: Context) -> Stream:
        random = context.memory.setdefault(
            open, np.random.default_rng(of_graph.sequence(own(context) if own else None))
        )
        opened = [dataset._open(context.apart(number)) for number, dataset in enumerate(datasets)]
        remaining = context.values[chances].astype(np.float64)
        if not (remaining >= 0).all():
            raise invalid(f"weights must not be negative, but are {remaining}")
        while remaining.any():
            number = random.choice(len(opened), p=remaining / remaining.sum())
            if (item := next(opened[number], None)) is None:
                remaining[number] = 0
            else:
                yield item

    spec = functools.reduce(specs.common, [dataset.element_spec for dataset in datasets])
    tensors = [chances, *([own.tensor] if own else []), *(x for dataset in datasets for x in dataset._tensors)]
    return Dataset(spec, tensors, open)
