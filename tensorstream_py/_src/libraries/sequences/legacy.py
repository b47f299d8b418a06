"""`contrib.legacy_seq2seq`: models over lists, with one tensor for each step."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

from ...base import dtypes, nest
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...networks.nn.activations import softmax, xw_plus_b
from ...networks.nn.cross_entropy import sparse_softmax_cross_entropy_with_logits
from ...networks.nn.embeddings import embedding_lookup
from ...networks.nn.recurrence import static_rnn
from ...networks.sharing.scopes import get_variable_scope, variable_scope
from ...networks.sharing.store import get_variable
from ...ops.arrays.creation import zeros_like
from ...ops.arrays.joining import stack
from ...ops.arrays.shaping import reshape, shape
from ...ops.control.branches import cond
from ...ops.core.basics import stop_gradient
from ...ops.math.elementwise import add_n, cast, tanh
from ...ops.math.reductions import argmax, reduce_sum
from ...ops.math.special import div_no_nan
from .wrappers import EmbeddingWrapper, OutputProjectionWrapper, linear

Steps = Sequence[Tensor]
Decoded = tuple[list[Tensor], Any]  # the output of each step, and the final state
LoopFunction = Callable[[Tensor, int], Tensor]


def _unrolled(inputs: Steps, state: Any, step: Callable[[Tensor, Any], Any], loop: LoopFunction | None) -> Decoded:
    outputs: list[Tensor] = []
    for time, x in enumerate(inputs):
        if loop is not None and time:
            with variable_scope("loop_function", reuse=True):
                x = loop(outputs[-1], time)
        output, state = step(x, state)
        outputs.append(output)
        get_variable_scope().reuse_variables()
    return outputs, state


def rnn_decoder(
    decoder_inputs: Steps, initial_state: Any, cell: Any, loop_function: LoopFunction | None = None, scope: Any = None
) -> Decoded:
    """Run a cell over the inputs. With `loop_function`, each step after the first reads that of the last output."""
    with variable_scope(scope or "rnn_decoder"):
        return _unrolled(decoder_inputs, initial_state, cell, loop_function)


def basic_rnn_seq2seq(
    encoder_inputs: Steps, decoder_inputs: Steps, cell: Any, dtype: Any = dtypes.float32, scope: Any = None
) -> Decoded:
    """Decode from the final state of an encoder, which has a copy of the cell."""
    with variable_scope(scope or "basic_rnn_seq2seq"):
        return rnn_decoder(decoder_inputs, static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)[1], cell)


def tied_rnn_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    loop_function: LoopFunction | None = None,
    dtype: Any = dtypes.float32,
    scope: Any = None,
) -> Decoded:
    """Like `basic_rnn_seq2seq`, but the encoder and the decoder share their weights."""
    with variable_scope("combined_tied_rnn_seq2seq") as opened:
        _, state = static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope or "tied_rnn_seq2seq")
        opened.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope or "tied_rnn_seq2seq")


def attention_decoder(
    decoder_inputs: Steps,
    initial_state: Any,
    attention_states: Tensor,
    cell: Any,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: LoopFunction | None = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """An `rnn_decoder` that looks at `attention_states`, [batch, time, depth], as in Vinyals et al. (2015)."""
    with variable_scope(scope or "attention_decoder", dtype=dtype):
        memory = convert_to_tensor(attention_states)
        depth, heads = int(memory.shape[2]), []
        for head in range(num_heads):
            keys = memory @ get_variable(f"AttnW_{head}", [1, 1, depth, depth])[0, 0]
            heads.append((keys, get_variable(f"AttnV_{head}", [depth])))

        def read(state: Any, head: int) -> Tensor:
            keys, v = heads[head]
            with variable_scope(f"Attention_{head}"):
                scores = reduce_sum(v * tanh(keys + linear(nest.flatten(state), depth)[:, None]), 2)
            return reduce_sum(softmax(scores)[..., None] * memory, 1)

        def step(x: Tensor, carried: tuple[Any, list[Tensor]]) -> tuple[Tensor, Any]:
            state, readings = carried
            output, state = cell(linear([x, *readings], int(x.shape[1])), state)
            with variable_scope(get_variable_scope(), reuse=initial_state_attention or None):
                readings = [read(state, head) for head in range(num_heads)]
            with variable_scope("AttnOutputProjection"):
                return linear([output, *readings], output_size or cell.output_size), (state, readings)

        first = [
            read(initial_state, h) if initial_state_attention else zeros_like(memory[:, 0]) for h in range(num_heads)
        ]
        outputs, (state, _) = _unrolled(decoder_inputs, (initial_state, first), step, loop_function)
        return outputs, state


def _embedded(
    inputs: Steps, sizes: list[int], projection: Any, feed_previous: bool, trains_through: bool
) -> tuple[Steps, LoopFunction | None]:
    """The embedded inputs and, with `feed_previous`, the function that embeds the likeliest symbol of an output."""
    embedding = get_variable("embedding", sizes)

    def likeliest(output: Tensor, time: int) -> Tensor:
        vectors = embedding_lookup(
            embedding, argmax(output if projection is None else xw_plus_b(output, *projection), 1)
        )
        return vectors if trains_through else stop_gradient(vectors)

    return [embedding_lookup(embedding, ids) for ids in inputs], likeliest if feed_previous else None


def embedding_rnn_decoder(
    decoder_inputs: Steps,
    initial_state: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> Decoded:
    """An `rnn_decoder` of ids. With `feed_previous`, each step after the first reads the last one's likeliest id."""
    with variable_scope(scope or "embedding_rnn_decoder"):
        feeding = output_projection, feed_previous, update_embedding_for_previous
        inputs, loop = _embedded(decoder_inputs, [num_symbols, embedding_size], *feeding)
        return rnn_decoder(inputs, initial_state, cell, loop)


def embedding_attention_decoder(
    decoder_inputs: Steps,
    initial_state: Any,
    attention_states: Tensor,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """An `attention_decoder` of ids; see `embedding_rnn_decoder`."""
    with variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        feeding = output_projection, feed_previous, update_embedding_for_previous
        inputs, loop = _embedded(decoder_inputs, [num_symbols, embedding_size], *feeding)
        options: dict[str, Any] = {"loop_function": loop, "initial_state_attention": initial_state_attention}
        return attention_decoder(inputs, initial_state, attention_states, cell, output_size, num_heads, **options)


def _encoded(inputs: Steps, cell: Any, symbols: int, embedding_size: int) -> Decoded:
    encoder = EmbeddingWrapper(copy.deepcopy(cell), symbols, embedding_size)
    return static_rnn(encoder, inputs, dtype=get_variable_scope().dtype)


def _either_way(feed_previous: TensorLike, decode: Callable[[bool], Decoded]) -> Decoded:
    """A `feed_previous` that is a tensor needs both decoders, which share their variables."""
    if not isinstance(feed_previous, Tensor):
        return decode(feed_previous)

    def second() -> Decoded:
        with variable_scope(get_variable_scope(), reuse=True):
            return decode(False)

    outputs, state = cond(feed_previous, lambda: decode(True), second, strict=True)
    return outputs, state


def embedding_rnn_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: TensorLike = False,
    dtype: Any = None,
    scope: Any = None,
) -> Decoded:
    """An encoder of ids, then an `embedding_rnn_decoder`. Without an `output_projection` its outputs are logits."""
    with variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype):
        _, state = _encoded(encoder_inputs, cell, num_encoder_symbols, embedding_size)
        cell = OutputProjectionWrapper(cell, num_decoder_symbols) if output_projection is None else cell
        arguments = decoder_inputs, state, cell, num_decoder_symbols, embedding_size, output_projection
        trains_through = not isinstance(feed_previous, Tensor)
        return _either_way(feed_previous, lambda feeds: embedding_rnn_decoder(*arguments, feeds, trains_through))


def embedding_attention_seq2seq(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Any = None,
    feed_previous: TensorLike = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Decoded:
    """Like `embedding_rnn_seq2seq`, with a decoder that attends to the encoder's outputs."""
    with variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype):
        outputs, state = _encoded(encoder_inputs, cell, num_encoder_symbols, embedding_size)
        cell = OutputProjectionWrapper(cell, num_decoder_symbols) if output_projection is None else cell
        arguments = decoder_inputs, state, stack(outputs, 1), cell, num_decoder_symbols, embedding_size, num_heads
        options: dict[str, Any] = {
            "output_projection": output_projection,
            "update_embedding_for_previous": not isinstance(feed_previous, Tensor),
            "initial_state_attention": initial_state_attention,
        }
        return _either_way(
            feed_previous, lambda feeds: embedding_attention_decoder(*arguments, feed_previous=feeds, **options)
        )


def sequence_loss_by_example(
    logits: Steps,
    targets: Steps,
    weights: Steps,
    average_across_timesteps: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """Each row's weighted cross entropy, summed over the steps, and by default divided by its total weight."""
    if not len(logits) == len(targets) == len(weights):
        raise ValueError(f"Got {len(logits)} steps of logits, {len(targets)} of targets and {len(weights)} of weights")

    def loss(labels: Tensor, logits: Tensor) -> Tensor:
        return sparse_softmax_cross_entropy_with_logits(labels=reshape(labels, [-1]), logits=logits)

    with name_scope(name, "sequence_loss_by_example", logits):
        steps = zip(logits, targets, weights)
        total = add_n([(softmax_loss_function or loss)(labels=y, logits=x) * weight for x, y, weight in steps])
        return div_no_nan(total, add_n(list(weights))) if average_across_timesteps else total


def sequence_loss(
    logits: Steps,
    targets: Steps,
    weights: Steps,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """The mean, or else the sum, of `sequence_loss_by_example`."""
    with name_scope(name, "sequence_loss", logits):
        total = reduce_sum(
            sequence_loss_by_example(logits, targets, weights, average_across_timesteps, softmax_loss_function)
        )
        return total / cast(shape(targets[0])[0], total.dtype) if average_across_batch else total


def model_with_buckets(
    encoder_inputs: Steps,
    decoder_inputs: Steps,
    targets: Steps,
    weights: Steps,
    buckets: Sequence[tuple[int, int]],
    seq2seq: Callable[[Steps, Steps], Decoded],
    softmax_loss_function: Callable[..., Tensor] | None = None,
    per_example_loss: bool = False,
    name: str | None = None,
) -> tuple[list[list[Tensor]], list[Tensor]]:
    """The outputs and the loss of one model for each pair of an input length and an output length."""
    if len(encoder_inputs) < buckets[-1][0] or min(len(targets), len(weights)) < buckets[-1][1]:
        raise ValueError(f"The last bucket, {buckets[-1]}, is longer than the inputs, the targets or the weights")
    loss = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs: list[list[Tensor]] = []
    losses = []
    with name_scope(name, "model_with_buckets", encoder_inputs):
        for read, written in buckets:
            with variable_scope(get_variable_scope(), reuse=bool(outputs) or None):
                outputs.append(seq2seq(encoder_inputs[:read], decoder_inputs[:written])[0])
                truth = targets[:written], weights[:written]
                losses.append(loss(outputs[-1], *truth, softmax_loss_function=softmax_loss_function))
    return outputs, losses
