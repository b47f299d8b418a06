"""The samples that learn from data: each runs briefly, and learns."""

from pathlib import Path

import numpy as np
import pytest

import tensorstream_py as tf


@pytest.fixture(params=["numpy", pytest.param("opencl", marks=[pytest.mark.opencl, pytest.mark.slow])])
def figures(request, run):
    """Runs a sample, and gives the numbers that end its last `count` lines."""

    def figures(name, arguments="", count=1):
        with tf.Graph().as_default():
            lines = run(f"{name}.py", f"--evaluator {request.param} {arguments}")
        numbers = [float(line.rpartition(": ")[2]) for line in lines[-count:]]
        return numbers[0] if count == 1 else numbers

    return figures


def is_picture(name):
    return Path(name).read_bytes().startswith(b"\x89PNG")


def test_linear_regression_gets_down_to_the_noise(figures):
    assert figures("linear_regression", "--plot line.png") == pytest.approx(0.3**2, rel=0.2)
    assert is_picture("line.png")


def test_iris(figures):
    assert figures("iris", "--steps 100") > 0.9


def test_nearest_neighbour(figures):
    assert figures("nearest_neighbour", "--plot digits.png") > 0.97
    assert is_picture("digits.png")


def write_idx(path, array):
    path.write_bytes(
        bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">i4").tobytes() + array.astype("u1").tobytes()
    )


def test_cnn_finds_a_bar_in_noise(figures, tmp_path):
    random = np.random.default_rng(0)
    for part, count in ("train", 640), ("t10k", 100):
        labels = random.integers(10, size=count)
        is_bar = np.arange(28)[:, None] // 2 == labels[:, None, None] + 2
        write_idx(tmp_path / f"{part}-images-idx3-ubyte", random.integers(100, size=[count, 28, 28]) + 150 * is_bar)
        write_idx(tmp_path / f"{part}-labels-idx1-ubyte", labels)
    assert figures("cnn", "--data . --steps 12 --plot guesses.png") > 0.9
    assert is_picture("guesses.png")


def test_wgan_gp(figures):
    assert figures("wgan_gp", "--steps 60 --plot ring.png") < figures("wgan_gp", "--steps 1") / 3
    assert is_picture("ring.png")


def test_maml_learns_to_adapt(figures):
    before, after = figures("maml", "--steps 300 --plot waves.png", count=2)
    assert after < 0.7 * before
    assert is_picture("waves.png")


def test_char_rnn_uses_its_memory(figures, tmp_path):
    """One character of this text leaves a whole bit of the next one open, and two leave nothing."""
    (tmp_path / "text").write_text("aaßß" * 200, "utf-8")
    assert figures("char_rnn", "--text text --steps 25") < 0.5


def test_word_embeddings_beat_word_frequencies(figures):
    by_frequencies, by_embeddings = figures("word_embeddings", "--steps 500 --plot words.png", count=2)
    assert by_embeddings < 0.92 * by_frequencies
    assert is_picture("words.png")


def test_digits_are_learnt_from_tfrecords(figures):
    assert figures("tfrecords", "--epochs 5") > 0.9


def test_graph_network_beats_the_same_network_without_the_edges(figures):
    without_edges, with_edges = figures("graph_network", "--nodes 600 --steps 40", count=2)
    assert with_edges > max(0.85, without_edges + 0.15)
