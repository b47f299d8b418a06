"""More of slim, Keras, seq2seq and the distributions. The answers are TensorFlow 1.15's, which still has `contrib`."""

import importlib

import numpy as np
import pytest
from exact import grad, sample

TOLERANCE = 3e-4


@pytest.fixture
def contrib(tf, pytestconfig):
    if pytestconfig.getoption("library") != "tensorflow":
        return tf.contrib
    if not tf.__version__.startswith("1."):
        pytest.skip("TensorFlow 2 has no tf.contrib")
    return importlib.import_module("tensorflow.contrib")


def data(tf, *shape, key=0):
    return tf.placeholder_with_default(np.float32(sample(shape, key)), (None,) + shape[1:])


def judged(tf, fetches, scale=0.6, variables=None):
    """The variables' names and shapes, and the fetches once fixed values have replaced the random ones."""
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    variables = variables or sorted(tf.trainable_variables(), key=lambda variable: variable.name)
    for key, variable in enumerate(variables):
        variable.load(scale * sample(variable.shape.as_list(), 50 + key), session)
    return [sorted([v.name, v.shape.as_list()] for v in tf.global_variables()), session.run(fetches)]


def test_more_contrib_layers(tf, contrib, recorded):
    layers, x = contrib.layers, data(tf, 2, 3, 3, 4)
    outputs = [
        layers.bias_add(x, tf.tanh),
        layers.conv2d_in_plane(x, 2),
        layers.instance_norm(x),
        layers.group_norm(x, 2),
        layers.unit_norm(x, 3),
        layers.maxout(x, 2),
        layers.softmax(x),
        layers.conv1d(x[:, 0], 2, 2),
        layers.convolution(x[:, None], 2, [1, 2, 2]),
        layers.one_hot_encoding(tf.constant([2, 0]), 3),
        layers.embed_sequence(tf.constant([[2, 0]]), 3, 2),
        grad(tf, tf.square(layers.scale_gradient(x[0, 0], -2.0)), x)[0, 0],
    ]
    recorded(judged(tf, outputs), TOLERANCE)


def test_losses_with_predictions_first(tf, contrib, recorded):
    losses, logits, labels = contrib.losses, data(tf, 2, 3), tf.constant([[0.0, 1, 0], [1, 0, 0]])
    outputs = [
        losses.softmax_cross_entropy(logits, labels, label_smoothing=0.1),
        losses.sparse_softmax_cross_entropy(logits, labels=tf.constant([1, 0])),
        losses.sigmoid_cross_entropy(logits, labels, 2.0),
        losses.log_loss(tf.sigmoid(logits), labels),
        losses.hinge_loss(logits, labels),
    ]
    recorded(judged(tf, [outputs, losses.get_total_loss()]))


@pytest.mark.parametrize("optimizer", ["Momentum", "NadamOptimizer", "LazyAdamOptimizer"])
def test_optimize_loss(tf, contrib, recorded, optimizer):
    table, step = tf.get_variable("table", initializer=np.float32(sample((3, 2), 0))), tf.train.create_global_step()
    loss = tf.reduce_sum(tf.square(tf.gather(table, [step % 3, 2]) - 1))
    train = contrib.layers.optimize_loss(loss, step, 0.1, getattr(contrib.opt, optimizer, optimizer), clip_gradients=5.0)
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    recorded([[session.run(train) for _ in range(4)], session.run([table, step])], TOLERANCE)


@pytest.mark.parametrize("version, output_stride", [(1, None), (2, 4)])
def test_residual_networks(tf, contrib, recorded, version, output_stride):
    name = f"resnet_v{version}"
    nets = importlib.import_module(contrib.__name__.replace("tensorflow_core", "tensorflow") + ".slim.nets")
    network, block = (getattr(getattr(nets, name), each) for each in (name, name + "_block"))
    with contrib.slim.arg_scope(nets.resnet_utils.resnet_arg_scope()):
        blocks = [block("block1", 1, 2, 2), block("block2", 2, 1, 1)]
        logits, ends = network(data(tf, 2, 10, 9, 1), blocks, 3, is_training=False, output_stride=output_stride)
    shapes = [[key, end.shape.as_list()] for key, end in ends.items()]
    recorded([shapes, judged(tf, [logits, tf.losses.get_regularization_loss()])], TOLERANCE)


def test_standard_networks_have_their_checkpoints_names(tf, contrib, recorded):
    nets = importlib.import_module(contrib.__name__.replace("tensorflow_core", "tensorflow") + ".slim.nets")
    _, ends = nets.vgg.vgg_16(tf.placeholder(tf.float32, [1, 224, 224, 3]), 10)
    features, _ = nets.resnet_v1.resnet_v1_50(tf.placeholder(tf.float32, [1, 64, 64, 3]), global_pool=False)
    variables = [[v.op.name, v.shape.as_list()] for v in tf.global_variables() if v.op.name.endswith("weights")]
    recorded([variables, list(ends), features.shape.as_list()])


def test_vocabulary_processor(contrib, recorded, tmp_path):
    texts, kind = ["the cat's HTMLParser sat, the cat-flap", "a cat sat on the cat"], contrib.learn.preprocessing
    results = []
    for frequency in (0, 1):
        processor = kind.VocabularyProcessor(7, frequency)
        rows = list(processor.fit_transform(texts))
        processor.save(str(tmp_path / "vocab"))
        copy = kind.VocabularyProcessor.restore(str(tmp_path / "vocab"))
        results.append([rows, list(copy.transform(["cat dog"])), list(copy.reverse(rows)), len(copy.vocabulary_)])
    recorded(results)


CELLS = {
    "NASCell": lambda rnn: rnn.NASCell(3, 2, use_bias=True),
    "LayerNormBasicLSTMCell": lambda rnn: rnn.LayerNormBasicLSTMCell(3),
    "without a norm": lambda rnn: rnn.LayerNormBasicLSTMCell(3, layer_norm=False),
    "UGRNNCell": lambda rnn: rnn.UGRNNCell(3),
    "LSTMBlockCell": lambda rnn: rnn.LSTMBlockCell(3, use_peephole=True),
    "GRUBlockCellV2": lambda rnn: rnn.GRUBlockCellV2(3),
    "projections": lambda rnn: rnn.OutputProjectionWrapper(rnn.InputProjectionWrapper(rnn.GRUCell(3), 4), 5),
    "HighwayWrapper": lambda rnn: rnn.DeviceWrapper(rnn.HighwayWrapper(rnn.GRUCell(2), False), "/cpu:0"),
}


@pytest.mark.parametrize("kind", list(CELLS))
def test_cells(tf, contrib, recorded, kind):
    x = data(tf, 2, 3, 2)
    outputs, state = tf.nn.dynamic_rnn(CELLS[kind](contrib.rnn), x, [3, 2], dtype=tf.float32)
    recorded(judged(tf, [outputs, state, grad(tf, tf.sin(outputs), x)]), TOLERANCE)


def test_fused_and_stacked_layers(tf, contrib, recorded):
    rnn, x = contrib.rnn, data(tf, 2, 3, 2)
    cells = [[rnn.GRUCell(2), rnn.GRUCell(1)] for _ in range(2)]
    stacked = rnn.stack_bidirectional_dynamic_rnn(*cells, x, dtype=tf.float32, sequence_length=[3, 2])
    backwards = rnn.TimeReversedFusedRNN(rnn.LSTMBlockFusedCell(2))
    fused = backwards(tf.transpose(x, [1, 0, 2]), dtype=tf.float32, sequence_length=tf.constant([3, 2]))
    recorded(judged(tf, [stacked, fused]), TOLERANCE)


def attending(tf, seq2seq, kind, beams=1, **options):
    memory, lengths = seq2seq.tile_batch((data(tf, 2, 4, 3), tf.constant([4, 2])), beams)
    mechanism = getattr(seq2seq, kind)(2, memory, lengths, True)
    cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.LSTMCell(2), mechanism, **options)
    return cell, cell.zero_state(2 * beams, tf.float32)


@pytest.mark.parametrize("kind", ["LuongAttention", "BahdanauAttention"])
def test_attention_in_training(tf, contrib, recorded, kind):
    seq2seq, x = contrib.seq2seq, data(tf, 2, 3, 2, key=1)
    cell, state = attending(tf, seq2seq, kind, attention_layer_size=3, alignment_history=True)
    decoder = seq2seq.BasicDecoder(cell, seq2seq.TrainingHelper(x, [2, 3]), state, tf.layers.Dense(4))
    outputs, final, lengths = seq2seq.dynamic_decode(decoder, impute_finished=True)
    loss = seq2seq.sequence_loss(outputs.rnn_output, tf.constant([[1, 2, 0], [3, 0, 1]]), tf.ones([2, 3]))
    slopes = [grad(tf, loss, each) for each in [x, *sorted(tf.trainable_variables(), key=lambda v: v.name)]]
    fetches = [outputs, final.attention, final.time, final.alignment_history.stack(), lengths, slopes]
    recorded([outputs.rnn_output.shape.as_list()[1:], judged(tf, fetches)], TOLERANCE)


def test_attention_under_dynamic_rnn(tf, contrib, recorded):
    cell, state = attending(tf, contrib.seq2seq, "BahdanauAttention", alignment_history=True, output_attention=False)
    outputs, final = tf.nn.dynamic_rnn(cell, data(tf, 2, 3, 2, key=1), [3, 2], state, tf.float32)
    recorded(judged(tf, [outputs, final.attention, final.time, final.alignment_history.stack()]), TOLERANCE)


@pytest.mark.parametrize("end, penalty", [(0, 0.0), (1, 1.5), (3, 0.0)])
def test_greedy_and_beam_search(tf, contrib, recorded, end, penalty):
    seq2seq, embedding, results = contrib.seq2seq, tf.get_variable("embedding", [5, 2]), []
    for beams in (1, 3):
        with tf.variable_scope("model", reuse=beams > 1):
            cell, state = attending(tf, seq2seq, "LuongAttention", beams)
            if beams == 1:
                helper = seq2seq.GreedyEmbeddingHelper(embedding, [2, 4], end)
                decoder = seq2seq.BasicDecoder(cell, helper, state, tf.layers.Dense(5))
            else:
                arguments = embedding, [2, 4], end, state, beams, tf.layers.Dense(5), penalty
                decoder = seq2seq.BeamSearchDecoder(cell, *arguments)
            outputs, final, lengths = seq2seq.dynamic_decode(decoder, maximum_iterations=6)
        results.append([outputs, lengths])
    recorded(judged(tf, [results, final.log_probs, final.lengths, final.cell_state.attention], scale=2), TOLERANCE)


@pytest.mark.parametrize("kind", ["embedding_rnn_seq2seq", "embedding_attention_seq2seq"])
@pytest.mark.parametrize("feeds", [False, "tensor"])
def test_legacy_models_in_buckets(tf, contrib, recorded, kind, feeds):
    legacy, ids = contrib.legacy_seq2seq, [tf.constant(each) for each in ([1, 2], [3, 0], [2, 2])]
    feeds = feeds and tf.placeholder_with_default(True, [])
    model = lambda x, y: getattr(legacy, kind)(x, y, tf.nn.rnn_cell.LSTMCell(2), 4, 5, 3, feed_previous=feeds)
    results = legacy.model_with_buckets(ids, ids, ids[::-1], [tf.ones([2])] * 3, [(1, 2), (3, 3)], model)
    recorded(judged(tf, results), TOLERANCE)


@pytest.mark.parametrize("steps", [1, 3])
def test_crf_with_its_own_transitions(tf, contrib, recorded, steps):
    scores, lengths = data(tf, 3, steps, 3), tf.constant([steps, 1, 0])
    likelihood, transitions = contrib.crf.crf_log_likelihood(scores, tf.constant([[0, 2, 1]] * 3)[:, :steps], lengths)
    tags, best = contrib.crf.crf_decode(scores, transitions, lengths)
    recorded(judged(tf, [likelihood, grad(tf, likelihood, transitions), tags[:2], best[:2]]), TOLERANCE)


def test_more_keras_layers(tf, recorded):
    layers, x = tf.keras.layers, data(tf, 2, 3, 3, 2)
    sequence, vector = x[:, 0], x[:, 0, 0]
    uses = [
        (layers.DepthwiseConv2D(2, depth_multiplier=2), x),
        (layers.SeparableConv2D(2, 2, activation="relu"), x),
        (layers.Conv1D(2, 2, padding="causal"), sequence),
        (layers.Cropping2D(((1, 0), (0, 2))), x),
        (layers.ZeroPadding1D((1, 2)), sequence),
        (layers.UpSampling2D((1, 2), interpolation="bilinear"), x),
        (layers.PReLU(shared_axes=[1]), sequence),
        (layers.ELU(0.5), vector),
        (layers.ReLU(0.6, 0.1, 0.2), sequence),
        (layers.LayerNormalization(), sequence),
        (layers.Reshape((9, 2)), x),
        (layers.Permute((2, 1)), sequence),
        (layers.RepeatVector(2), vector),
        (layers.Dot((1, 1), normalize=True), [sequence, x[:, 1]]),
        (layers.Dot(-1), [vector, vector]),
        (layers.Average(), [sequence, vector]),
        (layers.TimeDistributed(layers.Dense(1)), sequence),
        (layers.RNN([layers.GRUCell(2), layers.LSTMCell(1)], go_backwards=True), sequence),
        (layers.Bidirectional(layers.LSTM(1, return_sequences=True, return_state=True), "sum"), sequence),
    ]
    outputs = [layer(inputs) for layer, inputs in uses]
    shapes = [y.shape.as_list() for y in tf.nest.flatten(outputs)]
    recorded([shapes, judged(tf, outputs, variables=[w for layer, _ in uses for w in layer.weights])], TOLERANCE)


def test_keras_masks_reach_through_a_model(tf, recorded):
    layers = tf.keras.layers
    ids = tf.keras.Input((3,), dtype="int32")
    h = layers.Dense(2)(layers.Embedding(4, 2, mask_zero=True)(ids))
    h = layers.GRU(2, return_sequences=True)(h)
    model = tf.keras.Model(ids, [h, layers.GlobalAveragePooling1D()(h)])
    recorded(judged(tf, model(tf.constant([[1, 0, 3], [2, 1, 0]])), variables=model.weights), TOLERANCE)


def test_keras_losses_and_constraints(tf, recorded):
    losses, rules, logits = tf.keras.losses, tf.keras.constraints, 3 * data(tf, 2, 3)
    labels, chances = tf.constant([[0.0, 1, 0], [1, 0, 0]]), tf.nn.softmax(logits)
    names = "MSE MAE MSLE KLD hinge squared_hinge categorical_hinge logcosh poisson cosine_similarity".split()
    outputs = [getattr(losses, name)(labels, chances) for name in names]
    outputs += [
        losses.MeanAbsolutePercentageError()(labels + 1, logits),
        losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.1)(labels, logits, tf.constant([1.0, 3])),
        losses.CategoricalCrossentropy(reduction="none")(labels, chances + 0.1),
        losses.SparseCategoricalCrossentropy(reduction="sum")(tf.constant([[1], [0]]), chances),
        losses.BinaryCrossentropy()(labels, chances),
        losses.binary_crossentropy(labels, tf.sigmoid(20 * logits)),
        losses.Huber(0.5)(labels, logits),
    ]
    outputs += [rule(logits) for rule in (rules.MaxNorm(1), rules.UnitNorm(1), rules.MinMaxNorm(1, 2, 0.5))]
    recorded(judged(tf, outputs), TOLERANCE)


FAMILIES = {  # The parameters, a value, and the methods to compare.
    "Laplace": ([[0.0, 1.0], 2.0], 0.5, "cdf log_cdf survival_function entropy mean stddev mode"),
    "Logistic": ([[0.0, 1.0], 2.0], 0.5, "cdf log_survival_function entropy variance"),
    "StudentT": ([[2.5, 7.0], 1.0, 2.0], 0.5, "entropy mean variance"),
    "Exponential": ([[0.5, 2.0]], 0.5, "cdf entropy mean stddev"),
    "Beta": ([[1.5, 2.0], 3.0], 0.5, "mean variance mode"),
    "Dirichlet": ([[1.5, 2.0, 3.0]], [0.2, 0.3, 0.5], "mean variance covariance mode"),
    "Poisson": ([[0.5, 4.5]], 2.0, "mean variance mode"),
    "Multinomial": ([[3.0, 3.0], [[0.1, 1.0], [2.0, 0.0]]], [1.0, 2.0], "mean variance"),
    "MultivariateNormalDiag": ([[[0.0, 1.0], [2.0, 3.0]], [[0.5, 2.0]] * 2], [1.0, 1.0], "entropy mean stddev covariance"),
    "OneHotCategorical": ([[[0.1, 1.0], [2.0, 0.0]]], [0, 1], "entropy mode"),
    "Categorical": ([[[0.1, 1.0, 0.3], [2.0, 0.0, 0.3]]], [1, 2], "cdf mode"),
    "RelaxedOneHotCategorical": ([0.5, [0.1, 1.0, -1.0]], [0.2, 0.3, 0.5], ""),
}


@pytest.mark.parametrize("family", list(FAMILIES))
def test_more_distributions(tf, contrib, recorded, family):
    parameters, value, methods = FAMILIES[family]
    p = getattr(contrib.distributions, family)(*parameters)
    results = [getattr(p, name)(*[value] * ("cdf" in name or "survival" in name)) for name in methods.split()]
    draws = p.sample([3, 2])
    shapes = [p.batch_shape.as_list(), p.event_shape.as_list(), draws.shape.as_list(), draws.dtype.name]
    recorded([shapes, judged(tf, [p.log_prob(value), results, tf.shape(draws)])], TOLERANCE)
