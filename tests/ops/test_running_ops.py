"""Ops across several runs: computed sizes and positions, random numbers, printing and checks."""

import io

import numpy as np
import pytest
from PIL import Image

import tensorstream_py as tf

TABLE = np.arange(24, dtype=np.float32).reshape(8, 3)


def test_sizes_follow_each_feed(evaluator):
    keep = tf.placeholder(tf.bool, [8])
    rows = tf.boolean_mask(TABLE, keep)
    parts = tf.dynamic_partition(TABLE, tf.to_int32(keep), 2)
    stitched = tf.dynamic_stitch(tf.dynamic_partition(tf.range(8), tf.to_int32(keep), 2), parts)
    with tf.Session() as session:
        for flags in ("01100000", "00000011", "00000000", "01100000"):
            mask = np.array(list(flags)) == "1"
            for got, want in zip(
                session.run([rows, parts[0], stitched], {keep: mask}), [TABLE[mask], TABLE[~mask], TABLE]
            ):
                np.testing.assert_array_equal(got, want, strict=True)


def test_one_plan_serves_every_start(monkeypatch):
    start = tf.placeholder(tf.int32, [])
    table = tf.constant(TABLE)
    blocks = [table[start : start + 2], tf.slice(table, [start, 0], [2, -1]), tf.roll(table, -start, 0)[:2]]
    with tf.Session(evaluator="numpy") as session:
        session.run(blocks, {start: 0})
        monkeypatch.setattr(session.evaluator, "compile_for_all_sizes", lambda program: pytest.fail("compiled again"))
        for first in range(7):
            np.testing.assert_array_equal(session.run(blocks, {start: first}), [TABLE[first : first + 2]] * 3)


def test_slices_from_computed_bounds_agree_with_numpy():
    start, stop = tf.placeholder(tf.int32, []), tf.placeholder(tf.int64, [])
    block = tf.constant(TABLE.T)[..., start:stop]
    with tf.Session(evaluator="numpy") as session:
        for first, end in np.ndindex(21, 21):
            got = session.run(block, {start: first - 10, stop: end - 10})
            np.testing.assert_array_equal(got, TABLE.T[:, first - 10 : end - 10])


def draws():
    return [
        tf.multinomial(TABLE % 5, 50, seed=1),
        tf.random_shuffle(tf.range(100), seed=2),
        tf.random_crop(TABLE, [2, 2], seed=3),
        tf.random.uniform([50], -9, 9, tf.int64, seed=4),
    ]


@pytest.mark.opencl
def test_both_evaluators_draw_the_same():
    fetches = draws()
    for first, second in zip(*(tf.Session(evaluator=name).run(fetches) for name in ("numpy", "opencl"))):
        np.testing.assert_array_equal(first, second)


def test_multinomial_follows_the_softmax_of_each_row():
    logits = np.array([[0, -np.inf, 1, 2, -np.inf], [-np.inf, 1000, 1001, -1000, 1000]], np.float32)
    classes = tf.Session(evaluator="numpy").run(tf.random.categorical(logits, 20_000, tf.int32, seed=0))
    odds = np.exp(logits - logits.max(1, keepdims=True))
    shares = np.array([np.bincount(row, minlength=5) / row.size for row in classes])
    np.testing.assert_allclose(shares, odds / odds.sum(1, keepdims=True), atol=0.01)
    assert classes.dtype == np.int32 and not shares[odds == 0].any()


def test_shuffles_and_crops_reach_every_outcome():
    fetches = [tf.random_shuffle([b"a", b"b", b"c"], seed=0), tf.random_crop(TABLE, [7, 2], seed=0)[0, 0]]
    with tf.Session(evaluator="numpy") as session:
        orders, corners = zip(*(session.run(fetches) for _ in range(80)))
    assert len({tuple(order) for order in orders}) == 6
    assert set(corners) == {0, 1, 3, 4}


@pytest.mark.parametrize(
    ("value", "summarize", "text"),
    [
        (np.float32([0.1, 1 / 3, 1234567]), 3, "[0.1 0.333333343 1234567]"),
        ([True, False], 3, "[1 0]"),
        (["a b", "c"], 1, "[a b...]"),
        (TABLE, 3, "[[0 1 2]...]"),
        (TABLE, 4, "[[0 1 2][3...]...]"),
        (TABLE[:2, None], -1, "[[[0 1 2]][[3 4 5]]]"),
        (TABLE[:0], 3, "[]"),
    ],
)
def test_print_summarizes(capfd, value, summarize, text):
    tf.Session(evaluator="numpy").run(tf.Print(0, [value], "is ", summarize=summarize))
    assert capfd.readouterr().err == f"is {text}\n"


def test_print_stops_after_first_n(evaluator, capfd):
    x = tf.placeholder(tf.int32, [])
    printed = tf.Print(x, [x + 1], first_n=2)
    with tf.Session() as session:
        assert [session.run(printed, {x: step}) for step in range(4)] == [0, 1, 2, 3]
    assert capfd.readouterr().err.split() == ["[1]", "[2]"]


def test_failed_assertion_shows_its_data_and_changes_nothing(evaluator):
    x, total = tf.placeholder(tf.float32, [None], name="x"), tf.Variable(0.0)
    step = tf.group(total.assign_add(tf.reduce_sum(x)), tf.assert_positive(x, message="lengths"))
    with tf.Session() as session:
        session.run(total.initializer)
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)lengths.*x > y.*\[1 -2 3\.\.\.\].*built at"):
            session.run(step, {x: [1, -2, 3, 4]})
        assert session.run(total) == 0


def test_checking_every_op_names_the_first_bad_one_and_updates_nothing():
    x, v = tf.placeholder(tf.float32, []), tf.Variable(1.0)
    v.assign(tf.exp(tf.log(x, name="culprit")))
    check = tf.add_check_numerics_ops()
    with tf.Session(evaluator="numpy") as session:
        session.run(v.initializer)
        session.run(check, {x: 5})
        assert session.run(v) == 1
        with pytest.raises(tf.errors.InvalidArgumentError, match="culprit:0 : Tensor had NaN values"):
            session.run(check, {x: -1})


def test_checking_every_op_finds_no_fault_inside_sound_ones():
    x = tf.zeros([1, 2])
    tf.clip_by_global_norm([x], 1.0), tf.multinomial(x, 1), tf.gradients(tf.norm(x) + tf.reduce_prod(x), x)
    assert tf.Session(evaluator="numpy").run(tf.add_check_numerics_ops()) is None


def test_clipping_by_an_infinite_global_norm_gives_nan():
    clipped, norm = tf.Session(evaluator="numpy").run(tf.clip_by_global_norm([[1.0], [np.inf]], 1.0))
    assert np.isnan(clipped).all() and norm == np.inf


def test_py_func_may_write_to_its_arguments():
    def spoil(array):
        array[:] = 0
        return array

    x = tf.constant(TABLE)
    spoiled, whole = tf.Session(evaluator="numpy").run([tf.py_func(spoil, [x], tf.float32), x + 0])
    assert not spoiled.any() and np.array_equal(whole, TABLE)


def test_damaged_image_is_refused_in_any_run():
    contents = tf.placeholder(tf.string, [])
    image = tf.image.decode_png(contents, name="picture")
    with tf.Session(evaluator="numpy") as session:
        file = session.run(tf.image.encode_png(np.uint8(TABLE)[..., None]))
        assert session.run(image, {contents: file}).shape == (8, 3, 1)
        for damaged in (b"", file[:20], file[:50]):
            with pytest.raises(tf.errors.InvalidArgumentError, match="'picture' needs the bytes of a whole PNG"):
                session.run(image, {contents: damaged})


def test_palette_image_decodes_to_its_colours():
    picture, file = Image.fromarray(np.uint8([[0, 1]])), io.BytesIO()
    picture.putpalette([9, 8, 7, 1, 2, 3])
    picture.save(file, "PNG", transparency=0)
    pixels = tf.Session(evaluator="numpy").run(tf.image.decode_png(file.getvalue()))
    assert pixels.tolist() == [[[9, 8, 7, 0], [1, 2, 3, 255]]]


def test_a_function_that_checks_its_arguments_names_its_op():
    with pytest.raises(ValueError, match=r"'Tensordot' needs an axis in \[-2, 2\)"):
        tf.tensordot(TABLE, TABLE, 3)


def test_depth_that_does_not_divide_is_found_with_an_unknown_batch():
    with pytest.raises(ValueError, match="divide into blocks"):
        tf.depth_to_space(tf.placeholder(tf.float32, [None, 2, 2, 6]), 2)


def test_depth_and_space_with_channels_first():
    images = np.arange(64, dtype=np.float32).reshape(2, 2, 4, 4)
    for function in (tf.depth_to_space, tf.space_to_depth):
        first = function(images.transpose(0, 3, 1, 2), 2, data_format="NCHW")
        got, want = tf.Session(evaluator="numpy").run([first, function(images, 2)])
        np.testing.assert_array_equal(got, want.transpose(0, 3, 1, 2))
