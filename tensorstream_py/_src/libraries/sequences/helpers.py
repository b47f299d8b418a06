"""Helpers, which tell a decoder what to make of each output and what to read next."""

from collections.abc import Callable
from typing import Any

from ...base import dtypes, nest
from ...graph import Tensor, TensorLike, TensorShape, convert_to_tensor
from ...networks.nn.embeddings import embedding_lookup
from ...networks.nn.recurrence import by_time
from ...ops.arrays.creation import fill, zeros
from ...ops.arrays.selection import where
from ...ops.arrays.shaping import shape, size
from ...ops.control.tensor_arrays import TensorArray
from ...ops.core.basics import ensure_shape
from ...ops.math.elementwise import cast, maximum
from ...ops.math.logic import equal, select
from ...ops.math.random import categorical, random_uniform
from ...ops.math.reductions import argmax, reduce_all


class Helper:
    """A subclass has a `batch_size` and defines the three methods. By default a sample is one int32 for each row."""

    batch_size: Tensor
    sample_ids_shape: Any = TensorShape([])
    sample_ids_dtype: Any = dtypes.int32

    def initialize(self, name: str | None = None) -> tuple[Tensor, Any]:
        """Which rows are finished from the start, and the first inputs."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def sample(self, time: Tensor, outputs: Any, state: Any, name: str | None = None) -> Tensor:
        """The choice that each row makes from its outputs."""
        raise NotImplementedError(f"{type(self).__name__} must define sample")

    def next_inputs(self, time: Tensor, outputs: Any, state: Any, sample_ids: Tensor, name: str | None = None) -> Any:
        """Which rows are finished now, the next inputs, and the next state."""
        raise NotImplementedError(f"{type(self).__name__} must define next_inputs")


def as_embedding(embedding: Any) -> Callable[[Tensor], Tensor]:
    """A function of ids, from such a function or from a table."""
    return embedding if callable(embedding) else lambda ids: embedding_lookup(embedding, ids)


def as_tokens(tokens: TensorLike, rank: int) -> Tensor:
    return ensure_shape(convert_to_tensor(tokens, dtypes.int32), [None] * rank)


def _drawn(logits: Tensor, seed: int | None) -> Tensor:
    return categorical(logits, 1, dtypes.int32, seed)[:, 0]


class TrainingHelper(Helper):
    """Reads the true `inputs`, whatever the outputs are. Its samples are the likeliest ids."""

    def __init__(self, inputs: Any, sequence_length: TensorLike, time_major: bool = False, name: str | None = None):
        self.inputs = nest.map_structure(convert_to_tensor, inputs)
        self.sequence_length = ensure_shape(cast(sequence_length, dtypes.int32), [None])
        self.batch_size = size(self.sequence_length)
        self._steps = nest.map_structure(
            lambda x: TensorArray(x.dtype, shape(x)[0], element_shape=x.shape[1:]).unstack(x),
            by_time(self.inputs, time_major),
        )

    def _read(self, time: TensorLike) -> Any:
        return nest.map_structure(lambda steps: steps.read(time), self._steps)

    def initialize(self, name: str | None = None) -> tuple[Tensor, Any]:
        return self.sequence_length <= 0, self._read(0)

    def sample(self, time: Tensor, outputs: Any, state: Any = None, name: str | None = None) -> Tensor:
        return argmax(outputs, -1, output_type=dtypes.int32)

    def next_inputs(
        self, time: Tensor, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None
    ) -> Any:
        finished = time + 1 >= self.sequence_length
        # After the last step there may be nothing left to read, and nothing will use it.
        return finished, self._read(select(reduce_all(finished), time, time + 1)), state


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """With the chance `sampling_probability`, a row reads its own draw instead of the truth. Else its sample is -1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: TensorLike,
        embedding: Any,
        sampling_probability: TensorLike,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major)
        self._embed, self._chance = as_embedding(embedding), cast(sampling_probability, dtypes.float32)
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Tensor, outputs: Any, state: Any = None, name: str | None = None) -> Tensor:
        draws = random_uniform([self.batch_size], seed=self._scheduling_seed) < self._chance
        return select(draws, _drawn(outputs, self._seed), -1)

    def next_inputs(
        self, time: Tensor, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None
    ) -> Any:
        finished, truth, state = super().next_inputs(time, outputs, state)
        return finished, where(sample_ids >= 0, self._embed(maximum(sample_ids, 0)), truth), state


class GreedyEmbeddingHelper(Helper):
    """Each row reads the embedding of its likeliest id, until that is `end_token`."""

    def __init__(self, embedding: Any, start_tokens: TensorLike, end_token: TensorLike) -> None:
        self._embedding_fn = as_embedding(embedding)
        self._start_tokens, self._end_token = as_tokens(start_tokens, 1), as_tokens(end_token, 0)
        self.batch_size, self._start_inputs = size(self._start_tokens), self._embedding_fn(self._start_tokens)

    def initialize(self, name: str | None = None) -> tuple[Tensor, Any]:
        return fill([self.batch_size], False), self._start_inputs

    def sample(self, time: Tensor, outputs: Any, state: Any, name: str | None = None) -> Tensor:
        return argmax(outputs, -1, output_type=dtypes.int32)

    def next_inputs(self, time: Tensor, outputs: Any, state: Any, sample_ids: Tensor, name: str | None = None) -> Any:
        return equal(sample_ids, self._end_token), self._embedding_fn(sample_ids), state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Like the greedy helper, but it draws each id. A higher temperature makes the odds more even."""

    def __init__(
        self,
        embedding: Any,
        start_tokens: TensorLike,
        end_token: TensorLike,
        softmax_temperature: TensorLike = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._temperature, self._seed = softmax_temperature, seed

    def sample(self, time: Tensor, outputs: Any, state: Any, name: str | None = None) -> Tensor:
        return _drawn(outputs if self._temperature is None else outputs / self._temperature, self._seed)


class CustomHelper(Helper):
    """A helper whose three methods are given as functions."""

    def __init__(
        self,
        initialize_fn: Callable[[], Any],
        sample_fn: Callable[..., Tensor],
        next_inputs_fn: Callable[..., Any],
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize, self._sample, self._next_inputs = initialize_fn, sample_fn, next_inputs_fn
        self.sample_ids_shape = TensorShape(sample_ids_shape or [])
        self.sample_ids_dtype = sample_ids_dtype or dtypes.int32

    def initialize(self, name: str | None = None) -> tuple[Tensor, Any]:
        finished, inputs = self._initialize()
        self.batch_size = size(finished)
        return finished, inputs

    def sample(self, time: Tensor, outputs: Any, state: Any, name: str | None = None) -> Tensor:
        return self._sample(time=time, outputs=outputs, state=state)

    def next_inputs(self, time: Tensor, outputs: Any, state: Any, sample_ids: Tensor, name: str | None = None) -> Any:
        return self._next_inputs(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class InferenceHelper(CustomHelper):
    """Each row reads `next_inputs_fn(sample_fn(outputs))`, by default the sample itself, until `end_fn` of it holds."""

    def __init__(
        self,
        sample_fn: Callable[[Any], Tensor],
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: TensorLike,
        end_fn: Callable[[Tensor], Tensor],
        next_inputs_fn: Callable[[Tensor], Any] | None = None,
    ) -> None:
        self.batch_size, read = shape(start_inputs)[0], next_inputs_fn or (lambda sample: sample)
        super().__init__(
            lambda: (zeros([self.batch_size], dtypes.bool), start_inputs),
            lambda outputs, **_: sample_fn(outputs),
            lambda state, sample_ids, **_: (end_fn(sample_ids), read(sample_ids), state),
            sample_shape,
            sample_dtype,
        )
