import numpy as np
import pytest
from row_programs import MATMUL, RandomProgram, assert_same

import tensorstream_py as tf
from tensorstream_py import ir


def dots(program):
    return [value for value in program.values if value.primitive is ir.Primitive.DOT]


def merged_and_checked(program):
    merged, rng = ir.merge_streams(program), np.random.default_rng(0)
    arrays = [rng.uniform(-1, 1, value.shape).astype(value.dtype) for value in program.inputs]
    assert_same(ir.interpret(merged, arrays), ir.interpret(program, arrays))
    return merged


def gradient_program(residual, monkeypatch, activation=tf.tanh):
    """The program for the loss and its gradients, in which three weights are 5 by 5."""
    x, t = (tf.placeholder("float64", [None, 1]) for _ in range(2))
    weights = [tf.placeholder("float64", shape) for shape in [(2, 5), (5, 5), (5, 5), (5, 5), (5, 1)]]
    h = tf.concat([x, t], 1)
    for w in weights[:-1]:
        h = activation(tf.matmul(h, w))

    def d(path):
        return tf.matmul(h, weights[-1]) if not path else tf.gradients(d(path[:-1]), {"x": x, "t": t}[path[-1]])[0]

    loss, programs = tf.reduce_mean(tf.square(residual(d))), []
    feeds = {x: np.ones((9, 1)), t: np.ones((9, 1))} | {w: np.ones(w.shape.as_list()) for w in weights}
    with monkeypatch.context() as patch:
        patch.setattr(ir, "merge_streams", lambda program: programs.append(program) or program)
        tf.Session(evaluator="numpy").run([loss, tf.gradients(loss, weights)], feeds)
    return programs[0]


def streams(program):
    """Each stream takes three dots at each weight: forward, back, and for its gradient."""
    return sum({value.shape, *(arg.shape for arg in value.args)} == {(9, 5), (5, 5)} for value in dots(program)) / 9


def burgers(d):
    return d("t") + d("") * d("x") - 0.01 * d("xx")


@pytest.mark.parametrize(
    ("residual", "before", "after"),
    [
        (burgers, 4, 3),
        (lambda d: d("xx") + d("tt") / 3 - 1, 5, 4),
        (lambda d: d("t") + d("xx") + d("xxxx"), 6, 5),
        (lambda d: d("t") - d("") * d("xx"), 4, 4),
        (lambda d: tf.square(d("t")) - d("xx"), 4, 4),
        (lambda d: d("t") - 1e-30 * d("xx"), 4, 4),
    ],
)
def test_streams_merge_where_only_their_sum_is_used(residual, before, after, monkeypatch):
    program = gradient_program(residual, monkeypatch)
    assert (streams(program), streams(merged_and_checked(program))) == (before, after)


@pytest.mark.parametrize(
    "activation",
    [
        tf.sin,
        lambda z: z * tf.sigmoid(z),
        lambda z: tf.where(z > 0, z, tf.exp(z) - 1),
        lambda z: 0.5 * z * (1 + tf.erf(z * 0.5**0.5)),
        lambda z: z / (2 + tf.cos(z)),
    ],
)
def test_the_activation_does_not_matter(activation, monkeypatch):
    assert streams(merged_and_checked(gradient_program(burgers, monkeypatch, activation))) == 3


def products(rows=9):
    w = ir.input_(np.float32, (5, 3), "w")
    return [ir.dot(ir.input_(np.float32, (rows, 5), tag), w, MATMUL) for tag in range(4)]


def program_of(*outputs):
    return ir.Program(tuple(value for value in ir.ancestors(outputs) if value.primitive == "input"), outputs)


def test_a_stream_that_is_an_output_stays():
    a, b, c, d = products()
    assert len(dots(merged_and_checked(program_of(a + b - c + 2 * d)))) == 1
    assert dots(merged_and_checked(program_of(a + b - c + 2 * d, b))).count(b) == 1


def test_batches_of_one_size_are_not_added_row_by_row():
    a, b, c, d = (ir.reduce("add", product) for product in products(ir.Varying(9)))
    assert len(dots(merged_and_checked(program_of(a + b + c + d)))) == 4


def test_terms_that_cancel_still_spread_their_nans():
    a, b, c, d = products()
    program = program_of((a - a) + (b - b) + c + d)
    arrays = [np.full(value.shape, np.nan if value.attr == 1 else 1, np.float32) for value in program.inputs]
    assert np.isnan(ir.interpret(ir.merge_streams(program), arrays)).all()


def test_random_programs_keep_their_values():
    for seed in range(20):
        case = RandomProgram(seed, ir.Varying(7))
        assert_same(ir.interpret(ir.merge_streams(case.program), case.arrays), ir.interpret(case.program, case.arrays))
