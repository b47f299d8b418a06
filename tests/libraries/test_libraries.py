"""What no recorded answer can judge: draws, files, loops of training, and the scripts of other libraries."""

import importlib.util
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
import pytest
import scipy.stats

import tensorstream_py as tf

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def graph(monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", "numpy")
    with tf.Graph().as_default():
        tf.set_random_seed(0)
        yield


def run(fetches):
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run(fetches)


DRAWN = {
    "Laplace": [1.0, [0.5, 2.0]],
    "Logistic": [1.0, 0.5],
    "StudentT": [[9.0, 20.0], 1.0, 2.0],
    "Uniform": [1.0, [2.0, 5.0]],
    "Exponential": [[0.5, 2.0]],
    "Gamma": [[0.5, 3.0], 2.0],
    "Beta": [[0.5, 3.0], 2.0],
    "Dirichlet": [[0.5, 3.0, 1.0]],
    "Bernoulli": [[-1.0, 2.0]],
    "Poisson": [[0.5, 30.0]],
    "Multinomial": [[2.0, 5.0], [0.0, 1.0, -1.0]],
    "MultivariateNormalDiag": [[1.0, 2.0], [0.5, 3.0]],
}


@pytest.mark.parametrize("family", DRAWN)
def test_draws_have_the_stated_moments(family):
    p = getattr(tf.contrib.distributions, family)(*DRAWN[family])
    draws, mean, stddev = run([p.sample(10_000), p.mean(), p.stddev()])
    np.testing.assert_allclose((draws.mean(0) - mean) / stddev, 0, atol=0.05)
    np.testing.assert_allclose(draws.std(0), stddev, rtol=0.06)


@pytest.mark.parametrize("dtype, tolerance", [("float32", 2e-5), ("float64", 1e-11)])
def test_the_normal_tails_keep_their_digits(dtype, tolerance):
    normal = tf.distributions.Normal(tf.constant(0, dtype), 1)
    z, p = np.array([-200, -30.1, -29.9, -10.1, -9.9, -1, 0, 5], dtype), np.array([0, 1e-30, 1e-5, 0.1, 0.9, 1], dtype)
    at, chances = tf.constant(z), tf.constant(p[1:-1])
    slopes = [tf.gradients(normal.log_cdf(at), at)[0], tf.gradients(normal.quantile(chances), chances)[0]]
    exact, z = scipy.stats.norm, np.float64(z)
    want = [exact.logcdf(z), exact.ppf(np.float64(p)), np.exp(exact.logpdf(z) - exact.logcdf(z))]
    want.append(1 / exact.pdf(want[1][1:-1]))
    for got, expected in zip(run([normal.log_cdf(at), normal.quantile(p), *slopes]), want):
        np.testing.assert_allclose(got, expected, rtol=tolerance * 5)


def test_impossible_outcomes_count_for_nothing():
    p, q = (tf.distributions.Categorical(probs=probs) for probs in ([0.5, 0.0, 0.5], [0.25, 0.5, 0.25]))
    sure = tf.distributions.Bernoulli(probs=[0.0, 1.0])
    results = run([p.entropy(), p.kl_divergence(q), p.kl_divergence(p), sure.entropy(), sure.log_prob(1)])
    np.testing.assert_allclose(np.hstack(results), [np.log(2), np.log(2), 0, 0, 0, -np.inf, 0], rtol=1e-6)
    with pytest.raises(tf.errors.InvalidArgumentError):
        run(tf.distributions.Categorical(tf.zeros([2, 3])).log_prob([3, 0]))


def test_each_beam_keeps_its_own_history_of_attention():
    """Forcing a decoder to read the sequences that the search found must give the same alignments."""
    seq2seq, memory, table = tf.contrib.seq2seq, tf.random_normal([2, 4, 3]), 3 * tf.get_variable("table", [6, 3])
    mechanism = seq2seq.LuongAttention(3, seq2seq.tile_batch(3 * memory, 3))
    cell, readout = (
        seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(3), mechanism, 3, True),
        tf.layers.Dense(5, bias_initializer=tf.constant_initializer([-50, 0])),
    )
    search = seq2seq.BeamSearchDecoder(cell, table, [5, 5], 0, cell.zero_state(6, tf.float32), 3, readout)
    found, final, _ = seq2seq.dynamic_decode(search, maximum_iterations=4)
    ids = tf.reshape(tf.transpose(found.predicted_ids, [0, 2, 1]), [6, 4])
    inputs = tf.gather(table, tf.concat([tf.fill([6, 1], 5), ids[:, :-1]], 1))
    _, forced = tf.nn.dynamic_rnn(cell, inputs, initial_state=cell.zero_state(6, tf.float32))
    np.testing.assert_allclose(*run([final.cell_state.alignment_history, forced.alignment_history.stack()]), atol=1e-5)


def test_helpers_that_draw():
    seq2seq, table = tf.contrib.seq2seq, tf.eye(3)

    class Echo(tf.nn.rnn_cell.RNNCell):
        """It is all but sure of the id after the one that it read."""

        state_size = output_size = 3

        def call(self, inputs, state):
            return 50 * tf.roll(inputs, 1, 1), state

    truth = tf.gather(table, [[0, 0, 0]])
    helpers = [
        seq2seq.SampleEmbeddingHelper(table, [0], 0),
        seq2seq.ScheduledEmbeddingTrainingHelper(truth, [3], table, 1.0),
        seq2seq.ScheduledEmbeddingTrainingHelper(truth, [3], table, 0.0),
        seq2seq.InferenceHelper(lambda y: y[:, ::-1] / 50, [3], tf.float32, table[:1], lambda x: x[:, 0] > 0),
    ]
    decoded = [seq2seq.dynamic_decode(seq2seq.BasicDecoder(Echo(), each, tf.zeros([1, 3])))[0] for each in helpers]
    *ids, vectors = (each.sample_id[0].tolist() for each in run(decoded))
    assert ids == [[1, 2, 0], [1, 2, 0], [-1, -1, -1]] and vectors == [[0, 1, 0], [1, 0, 0]]


@pytest.mark.slow
def test_a_crf_has_second_derivatives_and_ignores_its_padding():
    scores, transitions = (tf.constant(np.random.RandomState(0).randn(*sizes)) for sizes in ([2, 3, 2], [2, 2]))
    likelihood, _ = tf.contrib.crf.crf_log_likelihood(scores, [[0, 1, 1], [1, -1, 9]], [3, 1], transitions)
    tf.check_gradients(likelihood, [transitions], order=2)
    assert run(likelihood)[1] == pytest.approx(run(tf.nn.log_softmax(scores))[1, 0, 1])


def test_slim_trains_and_resumes(tmp_path):
    slim, starts = tf.contrib.slim, []
    for steps in (2, 3):
        with tf.Graph().as_default():
            weight = slim.model_variable("weight", [], initializer=tf.ones_initializer())
            step = slim.learning.create_train_op(tf.square(weight), tf.train.GradientDescentOptimizer(0.25))
            start = slim.assign_from_values_fn({"weight": 8.0})
            loss = slim.learning.train(
                step, str(tmp_path), number_of_steps=steps, init_fn=lambda s, start=start: starts.append(start(s))
            )
    assert loss == 4 and len(starts) == 1 and tf.train.load_variable(str(tmp_path), "weight") == 1


def test_a_bad_text_leaves_hyperparameters_as_they_were():
    hparams = tf.contrib.training.HParams(rate=0.1, sizes=[1, 2], name=None)
    for bad in ("rate=2,sizes=3", "rate=2,sizes[2]=1", "rate[0]=1", "sizes=[1],sizes[0]=1"):
        with pytest.raises(ValueError):
            hparams.parse(bad)
    assert hparams.parse("sizes[1]=5,name=a b\n").values() == {"rate": 0.1, "sizes": [1, 5], "name": "a b"}


def test_a_damaged_vocabulary_is_named(tmp_path):
    kind, path = tf.contrib.learn.preprocessing.VocabularyProcessor, tmp_path / "vocab"
    kind(2).fit(["a b"]).save(str(path))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(tf.errors.DataLossError, match="vocab is not a saved vocabulary"):
        kind.restore(str(path))


def test_a_test_case_passes_and_fails():
    class Case(tf.test.TestCase):
        def test_right(self):
            x = tf.constant([1.0, 2.0], tf.float64)
            with self.test_session():
                self.assertAllClose({"a": x, "b": [x, 3]}, {"a": [1, 2], "b": [[1, 2], 3]})
                self.assertLess(tf.test.compute_gradient_error(x, [2], tf.sin(x)[None] * x[0], [1, 2]), 1e-6)
            with self.assertRaisesOpError("feed|fed"):
                self.evaluate(tf.placeholder(tf.float32))

        def test_wrong_shape(self):
            self.assertAllEqual(tf.ones([2]), 1)

        def test_wrong_gradient(self):
            x = tf.constant([1.0])
            with self.cached_session():
                self.assertLess(tf.test.compute_gradient_error(x, [1], x + tf.stop_gradient(x), [1]), 0.1)

    result = unittest.TestResult()
    with pytest.MonkeyPatch.context() as patch:  # the fixture has a graph open, which cannot be reset
        patch.setattr(Case, "setUp", lambda self: None)
        unittest.defaultTestLoader.loadTestsFromTestCase(Case).run(result)
    failed = [case.id().rpartition(".")[2] for case, _ in result.failures]
    assert (result.testsRun, result.errors, failed) == (3, [], ["test_wrong_gradient", "test_wrong_shape"])


def under_the_runner(script, home, *arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DDE")}
    command = [sys.executable, "-m", "tensorstream_py", "run", str(script), *arguments]
    done = subprocess.run(command, env=environment | {"HOME": str(home)}, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_internal_modules_and_the_version_that_deepxde_sees(tmp_path):
    (tmp_path / "deepxde.py").write_text("import tensorflow.compat.v1 as tf\nversion = tf.__version__")
    (tmp_path / "script.py").write_text("""
import glob, os, deepxde, numpy as np, tensorflow.compat.v1 as tf
from tensorflow.contrib.framework.python.ops import add_arg_scope
from tensorflow.contrib.slim.python.slim.nets import resnet_v1
from tensorflow.core.util import event_pb2
from tensorflow.python import pywrap_tensorflow
from tensorflow.python.client import timeline
from tensorflow.python.ops import nccl_ops
assert int(np.searchsorted([0.2, 1.0], np.array([0.5]))) == 1
print(deepxde.version, tf.__version__, os.environ["DDE_BACKEND"])
x, metadata = tf.placeholder(tf.float32, [None]), tf.RunMetadata()
tf.enable_v2_tensorshape()
fetches = [nccl_ops.all_sum([x, 2 * x]), tf.contrib.memory_stats.MaxBytesInUse() > 2**20]
sums, is_large = tf.Session().run(fetches, {x: [1]}, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), metadata)
pywrap_tensorflow.EventsWriter(tf.compat.as_bytes(os.path.expanduser("~/events"))).WriteEvent(event_pb2.Event(step=7))
*_, event = tf.train.summary_iterator(*glob.glob(os.path.expanduser("~/events*")))
print(x.shape[0], *sums, is_large, event.step)
print(timeline.Timeline(metadata.step_stats).generate_chrome_trace_format())
""")
    versions, results, trace = under_the_runner(tmp_path / "script.py", tmp_path)
    assert (versions, results) == ("2.7.0 1.15.5 tensorflow.compat.v1", "None [3.] [3.] True 7")
    assert sum(event["dur"] for event in json.loads(trace)["traceEvents"]) > 0


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("deepxde"), reason="needs deepxde")
def test_the_deepxde_sample_finds_its_coefficient(tmp_path):
    lines = under_the_runner(ROOT / "samples" / "deepxde_diffusion.py", tmp_path, "--iterations", "200")
    assert float(lines[-2].split()[1]) == pytest.approx(0.1, abs=0.01)
    assert not (tmp_path / ".deepxde").exists()
