"""One plan serves all sizes: it gives what a fresh plan gives, and a new size lowers and compiles nothing."""

import random

import numpy as np
import pytest
import sized_graphs
from sized_graphs import MOVES, Interpreter, SizedGraph

import tensorstream_py as tf
from tensorstream_evaluators import opencl
from tensorstream_evaluators.numpy import blocks, compiler

# Sizes that are 0 or 1, equal to each other or to the width, and on both sides of a vector's length.
AWKWARD = [(5, 7), (7, 5), (6, 6), (4, 4), (1, 9), (9, 1), (2, 2), (0, 3), (3, 0), (17, 33), (5, 7), (16, 8), (1, 1)]


def outcome(graph, session, sizes):
    try:
        return graph.run(session, *sizes)
    except tf.errors.InvalidArgumentError as error:
        return str(error)


def check(graph, evaluator, sequence):
    session = graph.session(evaluator)
    for sizes in sequence:
        got, fresh, plain = (
            outcome(graph, each, sizes) for each in (session, graph.session(evaluator), graph.session(Interpreter()))
        )
        if isinstance(plain, str):
            assert got == fresh == plain
            continue
        for actual, again, expected in zip(got, fresh, plain, strict=True):
            assert actual.shape == expected.shape and actual.tobytes() == again.tobytes(), sizes
            np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-9, err_msg=str(sizes))


def random_case(seed, count):
    choices = random.Random(seed)
    return SizedGraph(choices.choices(MOVES, k=3)), choices.sample(AWKWARD, count)


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 12))])
def test_a_session_gives_what_a_fresh_one_gives_whatever_it_saw_before(seed):
    graph, sequence = random_case(seed, 6)
    check(graph, "numpy", sequence)


@pytest.mark.parametrize("seed", [200, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(201, 204))])
def test_blocks_of_rows_suit_any_number_of_rows(seed, monkeypatch):
    monkeypatch.setattr(compiler, "LEAST_PARTITIONED", 0)
    monkeypatch.setattr(blocks, "_block_size", lambda region: 4)
    check(random_case(seed, 0)[0], "numpy", [(20, 17), (21, 18), (17, 17), (25, 16), (9, 5), (10, 13)])


@pytest.mark.opencl
@pytest.mark.parametrize("seed", [100, 101])
@pytest.mark.slow
def test_the_same_holds_on_opencl(seed):
    check(random_case(seed, 0)[0], "opencl", [(5, 7), (7, 5), (6, 6), (37, 61), (4, 4), (5, 7)])


@pytest.mark.parametrize("move", MOVES)
def test_a_new_size_lowers_and_compiles_nothing(move, work):
    graph = SizedGraph([sized_graphs.dense, move])
    session = graph.session("numpy")
    graph.run(session, 20, 22)
    work.clear()
    for sizes in (21, 24), (23, 23), (19, 25), (22, 20):
        graph.run(session, *sizes)
    assert work == []


@pytest.mark.opencl
@pytest.mark.parametrize(
    ("schedule", "sequence"),
    [
        ("auto", [(9, 10), (10, 9), (16, 16), (64, 4), (5, 64), (130, 70), (7, 2)]),
        pytest.param("gpu", [(40, 41), (41, 40), (64, 64), (130, 70)], marks=pytest.mark.slow),
    ],
)
def test_opencl_only_fills_a_table_for_a_new_size(schedule, sequence, work):
    graph = SizedGraph([sized_graphs.attention, sized_graphs.masked, sized_graphs.grown])
    session, reference = graph.session(opencl.create(schedule=schedule)), graph.session(Interpreter())
    graph.run(session, *sequence[0])
    for sizes in sequence[1:]:
        expected = graph.run(reference, *sizes)
        work.clear()
        np.testing.assert_allclose(graph.run(session, *sizes)[1], expected[1], rtol=1e-8, atol=1e-9)
        assert work == []


def test_a_loop_whose_shapes_grow_compiles_no_more_for_running_longer(evaluator, work):
    steps = tf.placeholder("int32", [])

    def body(step, cache):
        return step + 1, tf.concat([cache, [tf.reduce_mean(cache) + 1]], 0)

    cache = tf.while_loop(lambda step, _: step < steps, body, [0, tf.zeros([1])], [*map(tf.TensorShape, [[], [None]])])[
        1
    ]
    session = tf.Session()
    session.run(cache, {steps: 20})
    work.clear()
    expected = [0.0]
    for _ in range(100):
        expected.append(np.mean(expected) + 1)
    np.testing.assert_allclose(session.run(cache, {steps: 100}), expected, rtol=1e-5)
    assert work == []


def test_rows_from_a_remainder_on(work):
    x = tf.placeholder("float64", [None, 2])
    loss = tf.reduce_sum(tf.sin(x)[tf.shape(x)[0] % 4 :] ** 2)
    fetches, session = [loss, tf.gradients(loss, x)[0]], tf.Session(evaluator="numpy")
    for rows in 42, 43, 44, 45, 50:
        array = np.linspace(-1, 2, 2 * rows).reshape(rows, 2)
        kept = array * (np.arange(rows) >= rows % 4)[:, None]
        total, slopes = session.run(fetches, {x: array})
        np.testing.assert_allclose([total, *slopes.flat], [(np.sin(kept) ** 2).sum(), *np.sin(2 * kept).flat])
    assert work == ["lowered", "compiled"]


def test_errors_name_the_sizes_of_the_run_that_failed():
    x, y, index = (tf.placeholder(*each) for each in [("float", [None]), ("float", [None]), ("int32", [])])
    picked, session = tf.gather(x + y, index), tf.Session(evaluator="numpy")
    assert session.run(picked, {x: [1, 2, 3], y: [1, 2, 3], index: 2}) == 6
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)indices in \[0, 5\), but got 7.*float32 \[5\]"):
        session.run(picked, {x: np.ones(5), y: np.ones(5), index: 7})
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"but got \[5\] and \[4\]"):
        session.run(picked, {x: np.ones(5), y: np.ones(4), index: 0})


def test_strings_follow_the_sizes_too():
    words = tf.placeholder("string", [None])
    doubled, session = tf.tile(words, [2])[1 : tf.size(words) + 1], tf.Session(evaluator="numpy")
    for given in [b"a", b"b", b"c"], [b"a", b"b", b"c", b"d"], [b"x"]:
        assert session.run(doubled, {words: given}).tolist() == given[1:] + given[:1]


def test_a_product_over_a_formula_that_is_one():
    with tf.Graph().as_default(), tf.Session() as session:
        images, kernel = tf.placeholder(tf.float32, [2, None, None, 2]), tf.ones([3, 2, 2, 2])
        y = tf.nn.conv2d(images, kernel, [1, 2, 3, 1], "SAME")
        for height in 7, 3:
            fed = np.random.default_rng(0).random((2, height, 3, 2), np.float32)
            fixed = tf.nn.conv2d(fed, kernel, [1, 2, 3, 1], "SAME")
            got, expected = session.run([tf.gradients(z * z, kernel) for z in (y, fixed)], {images: fed})
            np.testing.assert_allclose(got, expected, rtol=1e-5)


def test_a_size_that_two_ops_need_is_measured_once():
    x, lengths = tf.placeholder("float32", [None]), tf.placeholder("int32", [None])
    steps, session = tf.reduce_max(lengths), tf.Session(evaluator="numpy")
    weighted = x[:steps] * tf.cast(tf.range(steps), "float32")
    assert session.run(weighted, {x: [5, 6, 7, 8, 9], lengths: [2, 3]}).tolist() == [0, 6, 14]
    assert session.explain(weighted, {x: [5, 6, 7, 8, 9], lengths: [2, 3]}).count("finds a value") == 1


def test_a_shape_that_is_put_together_from_sizes_needs_no_stage():
    x, session = tf.placeholder("float32", [None]), tf.Session(evaluator="numpy")
    rows = tf.TensorArray("float32", 2).size()
    filled = tf.fill(tf.concat([[rows], tf.shape(x)], 0), 7) + 1
    for count in 3, 5, 1:
        assert session.run(filled, {x: np.ones(count)}).tolist() == [[8] * count] * 2
    assert "finds a value" not in session.explain(filled, {x: np.ones(4)})
