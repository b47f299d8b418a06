"""`Dataset`, and its transformations."""

from __future__ import annotations

import builtins
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np

from ...base import dtypes, errors, nest
from ...formats import gfile
from ...graph import Tensor, TensorLike, TensorShape, convert_to_tensor
from .. import batches, specs
from ..batches import Element
from ..seeds import Seed
from . import iterators, rows, streams
from .arguments import Count, generated, padding_for, thread_count
from .functions import Context, Function
from .rows import Rows
from .streams import Stream

Opener = Callable[[Context], Stream]

AUTOMATIC_PREFETCH = 2
THREADS_LIMIT = 64


class Dataset(iterators.Described):
    """A sequence of elements, each a tensor or a structure of tuples and dicts of them.

    >>> Dataset.range(5).shuffle(5).batch(2, drop_remainder=True)
    <Dataset TensorSpec(shape=(2,), dtype=tf.int64)>
    """

    def __init__(self, spec: Any, tensors: Iterable[Tensor], open: Opener, rows: Rows | None = None) -> None:
        self.element_spec, self._open, self._rows = spec, open, rows
        self._tensors = tuple(dict.fromkeys(tensors))  # whose values `open` takes from its context

    def _then(self, stage: Callable[[Context, Stream], Stream], tensors: Iterable[Tensor], spec: Any = None) -> Dataset:
        spec = self.element_spec if spec is None else spec
        return Dataset(spec, [*self._tensors, *tensors], lambda context: stage(context, self._open(context)))

    def _reordered(
        self,
        of_elements: Callable[..., Stream],
        of_rows: Callable[..., rows.Chunks],
        tensors: Iterable[Tensor],
        settings: Callable[[Context], Sequence[Any]],
    ) -> Dataset:
        """A stage that only picks elements. Both of its forms take their input, then the `settings`."""
        dataset = self._then(lambda context, stream: of_elements(stream, *settings(context)), tensors)
        if source := self._rows:
            dataset._rows = source._replace(chunks=lambda context: of_rows(source.chunks(context), *settings(context)))
        return dataset

    # Sources

    @staticmethod
    def from_tensors(tensors: Any) -> Dataset:
        """One element."""
        spec, components = specs.described(tensors)
        return Dataset(spec, components, lambda context: iter([tuple(context.values[x] for x in components)]))

    @staticmethod
    def from_tensor_slices(tensors: Any) -> Dataset:
        """An element for each row of `tensors`, which must all have as many."""
        whole, components = specs.described(tensors)

        def arrays(context: Context) -> list[np.ndarray]:
            return [context.values[x] for x in components]

        quick = Rows(
            lambda context: rows.counted(range(batches.row_count(arrays(context)))),
            lambda context, chunk: tuple([array.take(chunk[:, 0], axis=0) for array in arrays(context)]),
        )
        return Dataset(
            specs.without_batch_axis(whole),
            components,
            lambda context: specs.unstack(whole, arrays(context)),
            None if specs.has_sparse(whole) else quick,
        )

    @staticmethod
    def from_generator(
        generator: Callable[..., Any], output_types: Any, output_shapes: Any = None, args: Any = None
    ) -> Dataset:
        """What `generator(*args)` yields. It is called again for each epoch, with the arrays of `args`."""
        if not callable(generator):
            raise TypeError(f"from_generator needs a function that returns an iterable, but got {generator!r}")
        spec, arguments = specs.declared(output_types, output_shapes), list(map(convert_to_tensor, args or ()))

        def open(context: Context) -> Stream:
            return streams.guarded(generated, generator, [context.values[x] for x in arguments], spec)

        return Dataset(spec, arguments, open)

    @staticmethod
    def range(*args: TensorLike) -> Dataset:
        """The int64 numbers that Python's `range` gives."""
        if not 1 <= len(args) <= 3:
            raise ValueError(f"range needs 1 to 3 arguments, but got {len(args)}")
        bounds = [Count("bound", x) for x in args]

        def numbers(context: Context) -> builtins.range:
            if len(bounds) == 3 and bounds[2](context) == 0:
                raise batches.invalid("The step of a range must not be 0")
            return range(*(bound(context) for bound in bounds))

        return Dataset(
            specs.TensorSpec((), dtypes.int64),
            [bound.tensor for bound in bounds],
            lambda context: ((np.array(number, np.int64),) for number in numbers(context)),
            Rows(lambda context: rows.counted(numbers(context)), lambda context, chunk: (chunk[:, 0],)),
        )

    @staticmethod
    def zip(datasets: Any) -> Dataset:
        """The elements of a structure of datasets side by side, until the shortest ends."""
        datasets = tuple(datasets) if isinstance(datasets, list) else datasets
        members = [_require_dataset("zip", each) for each in nest.flatten(datasets)]
        sources = [member._rows for member in members if member._rows]
        return Dataset(
            nest.map_structure(lambda member: member.element_spec, datasets),
            [x for member in members for x in member._tensors],
            lambda context: streams.zipped([member._open(context.apart(n)) for n, member in enumerate(members)]),
            rows.zipped(sources) if len(sources) == len(members) else None,
        )

    @staticmethod
    def list_files(file_pattern: Any, shuffle: bool | None = None, seed: TensorLike = None) -> Dataset:
        """The paths that match one or more shell patterns: shuffled, unless `shuffle` is False."""
        patterns = as_paths(file_pattern)

        def open(context: Context) -> Stream:
            wanted = list(context.values[patterns].flat)
            if not (paths := gfile.glob(wanted)):
                raise batches.invalid(f"No files matched the pattern {', '.join(map(os.fsdecode, wanted))}")
            return batches.rows_of([dtypes.to_bytes_array(list(map(os.fsencode, paths)))])

        dataset = Dataset(specs.TensorSpec((), dtypes.string), [patterns], open)
        return dataset if shuffle is False else dataset.shuffle(dtypes.int64.max, seed)

    # Choosing and ordering

    def concatenate(self, dataset: Dataset) -> Dataset:
        """These elements, then those of `dataset`."""
        spec = specs.common(self.element_spec, _require_dataset("concatenate", dataset).element_spec)
        return self._then(lambda context, first: itertools.chain(first, dataset._open(context)), dataset._tensors, spec)

    def repeat(self, count: TensorLike = None) -> Dataset:
        """The elements `count` times over. None or -1 means for ever."""
        epochs, source = Count("count", -1 if count is None else count), self._rows

        def repeating(open: Opener) -> Opener:
            return lambda context: streams.repeated(functools.partial(open, context), epochs(context))

        quick = source and source._replace(chunks=repeating(source.chunks))
        return Dataset(self.element_spec, [*self._tensors, epochs.tensor], repeating(self._open), quick)

    def take(self, count: TensorLike) -> Dataset:
        """At most `count` elements, or all if that is -1."""
        return self._sliced([Count("count", count)], lambda n: (0, None if n < 0 else n, 1))

    def skip(self, count: TensorLike) -> Dataset:
        """All but the first `count` elements, or none if that is -1."""
        return self._sliced([Count("count", count)], lambda n: (0, 0, 1) if n < 0 else (n, None, 1))

    def shard(self, num_shards: TensorLike, index: TensorLike) -> Dataset:
        """Every `num_shards`-th element, starting from number `index`."""

        def bounds(step: int, start: int) -> tuple[int, None, int]:
            if start >= step:
                raise batches.invalid(f"The index of a shard must be below {step}, but is {start}")
            return start, None, step

        return self._sliced([Count("num_shards", num_shards, least=1), Count("index", index, least=0)], bounds)

    def _sliced(self, counts: Sequence[Count], bounds: Callable[..., Sequence[Any]]) -> Dataset:
        tensors = [count.tensor for count in counts]
        return self._reordered(
            streams.selected, rows.selected, tensors, lambda context: bounds(*(count(context) for count in counts))
        )

    def shuffle(
        self, buffer_size: TensorLike, seed: TensorLike = None, reshuffle_each_iteration: bool | None = None
    ) -> Dataset:
        """The elements in random order, each drawn from a buffer of the next `buffer_size`."""
        size, own = Count("buffer_size", buffer_size, least=1), None if seed is None else Count("seed", seed)
        of_graph = Seed.here()

        def settings(context: Context) -> Sequence[Any]:
            sequence = context.memory.setdefault(size, of_graph.sequence(own(context) if own else None))
            if reshuffle_each_iteration is False:
                sequence = np.random.SeedSequence(sequence.entropy)
            return size(context), *map(np.random.default_rng, sequence.spawn(2))

        dataset = self._reordered(streams.shuffled, rows.shuffled, [x.tensor for x in (size, own) if x], settings)
        dataset._rows = dataset._rows and dataset._rows._replace(is_shuffled=True)
        return dataset

    def filter(self, predicate: Callable[..., Any]) -> Dataset:
        """The elements for which `predicate` gives true."""
        test = scalar_function("filter", predicate, self.element_spec, "b")
        return self._then(
            lambda context, stream: streams.filtered(stream, functools.partial(scalar, test, context)), test.captured
        )

    def enumerate(self, start: TensorLike = 0) -> Dataset:
        """Pairs of a number and an element."""
        return Dataset.zip((Dataset.range(start, dtypes.int64.max), self))

    # Computing

    def map(self, map_func: Callable[..., Any], num_parallel_calls: TensorLike = None) -> Dataset:
        """What `map_func` makes of each element, in order. It is traced once, and gets a tuple as its arguments."""
        function = Function("map", map_func, self.element_spec, described_result)
        threads = thread_count("num_parallel_calls", 1 if num_parallel_calls is None else num_parallel_calls)

        def stage(context: Context, stream: Stream) -> Stream:
            apply, count = functools.partial(function, context), min(threads(context), THREADS_LIMIT)
            return streams.mapped(stream, apply) if count == 1 else streams.mapped_in_threads(stream, apply, count)

        dataset = self._then(stage, [*function.captured, threads.tensor], function.returned)
        if (source := self._rows) and not specs.has_sparse(function.returned) and (quick := function.over_batches()):
            dataset._rows = source._replace(read=lambda context, chunk: quick(context, source.read(context, chunk)))
        return dataset

    def flat_map(self, map_func: Callable[..., Dataset]) -> Dataset:
        """The elements of the datasets that `map_func` makes, one dataset after another."""
        function = dataset_function("flat_map", map_func, self.element_spec)
        return self._then(
            lambda context, stream: streams.flattened(stream, functools.partial(open_result, function, context)),
            function.captured,
            function.returned.element_spec,
        )

    def interleave(
        self,
        map_func: Callable[..., Dataset],
        cycle_length: TensorLike = -1,
        block_length: TensorLike = 1,
        num_parallel_calls: TensorLike = None,
    ) -> Dataset:
        """Like `flat_map`, but takes `block_length` elements in turn from each of `cycle_length` datasets."""
        function = dataset_function("interleave", map_func, self.element_spec)
        cycle, block = thread_count("cycle_length", cycle_length), Count("block_length", block_length, least=1)

        def stage(context: Context, stream: Stream) -> Stream:
            open_inner = functools.partial(open_result, function, context)
            return streams.interleaved(stream, open_inner, cycle(context), block(context))

        return self._then(stage, [*function.captured, cycle.tensor, block.tensor], function.returned.element_spec)

    def reduce(self, initial_state: Any, reduce_func: Callable[[Any, Any], Any]) -> Any:
        """The tensors that result from `state = reduce_func(state, element)` over all elements."""
        spec, initial = specs.described(initial_state)
        function = stateful_function("reduce", reduce_func, spec, self.element_spec, lambda returned: returned)

        def open(context: Context) -> Stream:
            state = tuple(context.values[x] for x in initial)
            for item in self._open(context):
                if streams.failed(item):
                    raise item
                state = function(context, state + item)
            yield state

        return iterators.get_single_element(
            Dataset(function.returned, [*self._tensors, *initial, *function.captured], open)
        )

    # Batching

    def batch(self, batch_size: TensorLike, drop_remainder: TensorLike = False) -> Dataset:
        """Consecutive elements stacked. The last batch may be smaller, unless `drop_remainder` is set."""
        size, drops = Count("batch_size", batch_size, least=1), Count("drop_remainder", drop_remainder)

        def open(context: Context) -> Stream:
            if self._rows:
                chunks = rows.resized(self._rows.chunks(context), size(context), bool(drops(context)))
                return streams.mapped(chunks, functools.partial(self._rows.read, context))
            groups = streams.grouped(self._open(context), size(context), bool(drops(context)))
            return streams.mapped(groups, functools.partial(specs.stack, self.element_spec))

        spec = specs.with_batch_axis(self.element_spec, size.static if drops.static else None)
        return Dataset(spec, [*self._tensors, size.tensor, drops.tensor], open)

    def padded_batch(
        self, batch_size: TensorLike, padded_shapes: Any, padding_values: Any = None, drop_remainder: TensorLike = False
    ) -> Dataset:
        """Like `batch`, with each component padded to its shape, where None or -1 means the longest in the batch."""
        size, drops = Count("batch_size", batch_size, least=1), Count("drop_remainder", drop_remainder)
        spec, leaves = self.element_spec, nest.flatten(self.element_spec)
        values = [None] * len(leaves) if padding_values is None else specs.leaves_like(spec, padding_values)
        shapes, sizes, paddings = zip(*map(padding_for, leaves, specs.leaves_like(spec, padded_shapes), values))

        def stage(context: Context, stream: Stream) -> Stream:
            settings = [[context.values[x] for x in tensors] for tensors in (sizes, paddings)]
            groups = streams.grouped(stream, size(context), bool(drops(context)))
            return streams.mapped(groups, lambda group: tuple(map(batches.padded, zip(*group), *settings)))

        padded = nest.pack_sequence_as(spec, [leaf._reshaped(shape) for leaf, shape in zip(leaves, shapes)])
        batched = specs.with_batch_axis(padded, size.static if drops.static else None)
        return self._then(stage, [size.tensor, drops.tensor, *sizes, *paddings], batched)

    def unbatch(self) -> Dataset:
        """The rows of each element."""
        unstack, spec = functools.partial(specs.unstack, self.element_spec), specs.without_batch_axis(self.element_spec)
        return self._then(lambda context, stream: streams.flattened(stream, unstack), [], spec)

    def window(
        self, size: TensorLike, shift: TensorLike = None, stride: TensorLike = 1, drop_remainder: TensorLike = False
    ) -> Dataset:
        """Windows of `size` elements, `stride` apart, for `flat_map`. Each component of a window is a dataset."""
        counts = [Count("size", size, 1), Count("shift", size if shift is None else shift, 1)]
        counts += [Count("stride", stride, 1), Count("drop_remainder", drop_remainder)]

        def as_windows(group: Sequence[Element]) -> Element:
            return tuple(boxed(list(zip(*columns))) for _, columns in specs.by_leaf(self.element_spec, zip(*group)))

        def stage(context: Context, stream: Stream) -> Stream:
            length, hop, step, drops = (count(context) for count in counts)
            spans = streams.grouped(stream, (length - 1) * step + 1, bool(drops), hop)
            return streams.mapped(spans, lambda span: as_windows(span[::step]))

        return self._then(stage, [count.tensor for count in counts], nest.map_structure(DatasetSpec, self.element_spec))

    # Speed

    def cache(self, filename: Any = "") -> Dataset:
        """Computes the elements in the first epoch, and keeps them. They stay in memory, whatever `filename` is."""

        def open(context: Context) -> Stream:
            return streams.cached(lambda: self._open(context), context.memory.setdefault(open, []))

        return Dataset(
            self.element_spec, self._tensors, open, None if not self._rows or self._rows.is_shuffled else self._rows
        )

    def prefetch(self, buffer_size: TensorLike) -> Dataset:
        """The same elements, of which a thread keeps `buffer_size` ready while the session computes."""
        size = Count("buffer_size", -1 if buffer_size is None else buffer_size, 0, AUTOMATIC_PREFETCH)
        dataset = self._then(
            lambda context, stream: streams.prefetched(stream, count) if (count := size(context)) else stream,
            [size.tensor],
        )
        dataset._rows = self._rows
        return dataset

    def with_options(self, options: Any) -> Dataset:
        """This dataset. The options only tune TensorFlow's speed."""
        return self

    # Using

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        """`transformation_func(self)`, for chaining."""
        return _require_dataset("apply", transformation_func(self))

    def make_one_shot_iterator(self) -> iterators.Iterator:
        """An iterator that needs no initializing, and so cannot depend on a placeholder."""
        return iterators.make_one_shot_iterator(self)

    def make_initializable_iterator(self, shared_name: str | None = None) -> iterators.Iterator:
        """An iterator that starts, or starts again, when its `initializer` runs."""
        return iterators.make_initializable_iterator(self, shared_name)

    def __iter__(self) -> NoReturn:
        raise RuntimeError("A Dataset is not iterable in a graph; run make_one_shot_iterator().get_next() instead")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.element_spec}>"


class DatasetSpec(specs.TensorSpec):
    """An element that is a dataset itself, such as a window. It travels as a scalar that holds a list."""

    value_type = Dataset

    def __init__(self, element_spec: Any) -> None:
        super().__init__((), dtypes.string)
        self.element_spec = element_spec

    def _value(self, components: Sequence[Tensor]) -> Dataset:
        return Dataset(self.element_spec, components, lambda context: iter(context.values[components[0]].item()))

    def _reshaped(self, shape: TensorShape) -> NoReturn:
        raise TypeError("Windows cannot be batched or sliced; use flat_map(lambda window: window.batch(size))")


def boxed(elements: list[Element]) -> np.ndarray:
    box = np.empty((), object)
    box[()] = elements
    return box


def as_paths(paths: Any) -> Tensor:
    spelled = nest.map_structure(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path, paths)
    return convert_to_tensor(spelled, dtypes.string)


def _require_dataset(purpose: str, value: Any) -> Dataset:
    if not isinstance(value, Dataset):
        raise TypeError(f"{purpose} needs a Dataset, but got {value!r}")
    return value


def described_result(returned: Any) -> tuple[Any, list[Tensor]]:
    return specs.described(tuple(returned) if isinstance(returned, list) else returned)


def dataset_function(name: str, func: Callable[..., Dataset], spec: Any) -> Function:
    """A function that returns a dataset. Its results are the tensors that the dataset is built from."""
    return Function(name, func, spec, lambda dataset: (dataset, _require_dataset(name, dataset)._tensors))


def open_result(function: Function, context: Context, element: Element) -> Stream:
    return function.returned._open(Context(dict(zip(function.results, function(context, element))), {}))


def scalar_function(name: str, func: Callable[..., Any], spec: Any, kinds: str) -> Function:
    function = Function(name, func, spec, specs.described)
    result = function.returned
    if type(result) is not specs.TensorSpec or result.dtype.numpy.kind not in kinds or result.shape.ndims:
        wanted = "bool" if kinds == "b" else "integer"
        raise ValueError(f"{name} needs a function that returns one {wanted}, but it returns {result}")
    return function


def scalar(function: Function, context: Context, element: Element) -> Any:
    (result,) = function(context, element)
    if result.size != 1:
        raise errors.InvalidArgumentError(None, None, f"{function.results[0].name!r} must be a scalar, but is {result}")
    return result.item()


def stateful_function(
    name: str, func: Callable[[Any, Any], Any], state: Any, spec: Any, new_state: Callable[[Any], Any]
) -> Function:
    """A function of a state and an element. It is traced again while the state that it returns has a vaguer shape."""
    while True:
        function = Function(name, func, (state, spec), described_result)
        if (wider := specs.common(state, new_state(function.returned))) == state:
            return function
        state = wider
