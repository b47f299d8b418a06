import numpy as np
import pytest
from row_programs import MATMUL, OVER_ROWS, assert_same

import tensorstream_py as tf
from tensorstream_py import ir
from tensorstream_py._src.ir import at_sizes, passes
from tensorstream_py._src.ir.program import Derived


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
        patch.setattr(
            passes, "PASSES", [passes.drop_needless_selections, lambda program: programs.append(program) or program]
        )
        tf.Session(evaluator="numpy").run([loss, tf.gradients(loss, weights)], feeds)
    return at_sizes(programs[0], ir.Sizes([9] * 9))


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
    """As if differentiation had built all of it."""
    values = ir.ancestors(outputs)
    inputs = tuple(value for value in values if value.primitive == "input")
    return ir.Program(inputs, outputs, labels=dict.fromkeys(values, Derived("gradients")))


def test_the_products_that_a_user_wrote_stay():
    a, b, c, d = products()
    program = program_of(a + b - c + 2 * d)
    program.labels.update({a: "MatMul", b: "MatMul_1"})
    assert {a, b} < set(dots(merged_and_checked(program)))
    assert len(dots(ir.merge_streams(program))) == 3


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


def nearly_linear_program(seed):
    """Mostly sums, multiples and dots of a few square inputs, so that proofs often succeed and often nearly do."""
    rng = np.random.default_rng(seed)
    inputs = [ir.input_(np.float64, (3, 3), tag) for tag in range(4)]
    pool, (v, w) = list(inputs), inputs[:2]

    def masked(x):
        return ir.select(v > 0, x, ir.absent((), x.dtype))

    moves = [
        lambda x, y: x + y,
        lambda x, y: x - 0.3 * y,
        lambda x, y: -x / 3,
        lambda x, y: x * y,
        lambda x, y: x * w + y * w,
        lambda x, y: x / (2 + ir.apply("sin", y)),
        lambda x, y: ir.select(v > 0, x, 0) + y,
        lambda x, y: ir.select(w > 0, x, y),
        lambda x, y: ir.select(v > 0, 2 * ir.select(v > 0, x, 0), 0) - ir.select(v > 0, 0, ir.select(v > 0, y, 0)),
        lambda x, y: ir.transpose(x, [1, 0]) - y,
        lambda x, y: ir.slice_axis(ir.concat([x, y], 1), 1, 1, 3),
        lambda x, y: y + ir.reduce("add", x, [0]),
        lambda x, y: ir.dot(x, y, OVER_ROWS),
        lambda x, y: ir.dot(masked(x), w, MATMUL) - 2 * ir.dot(masked(y), w, MATMUL),
        lambda x, y: ir.dot(w, x, MATMUL) + ir.dot(2 * w, y, MATMUL),
        *[lambda x, y: ir.dot(x, w, MATMUL)] * 3,
        *[lambda x, y: ir.dot(x, w, MATMUL) - 1.5 * ir.dot(y, w, MATMUL)] * 2,
    ]
    for _ in range(12):
        x, y = (pool[index] for index in rng.integers(-min(len(pool), 6), 0, 2))
        pool.append(moves[rng.integers(len(moves))](x, y))
    return program_of(pool[-1] + pool[-2] - pool[-3], pool[-4])


def test_random_programs_keep_their_values():
    programs = list(map(nearly_linear_program, range(300)))
    saved = [len(dots(program)) - len(dots(merged_and_checked(program))) for program in programs]
    assert min(saved) == 0 and np.count_nonzero(saved) > 100


@pytest.mark.parametrize("product", [tf.matmul, lambda x, w: tf.einsum("ij,jk->ki", x, w)])
@pytest.mark.parametrize("in_a_rule", [False, True])
def test_a_sum_of_products_that_cancels_is_taken_as_written(product, in_a_rule):
    rows = [[1e8, 1e8], [1, 0], [1, 0], [1, 0]]
    xs, w = [tf.placeholder("float32", [None, 2]) for _ in rows], tf.placeholder("float32", [2, 1])

    def total(head=None):
        return sum(product(x, w) for x in xs)

    point = tf.zeros([1, 1])
    result = tf.gradients(tf.custom_gradient(lambda y: (y, total))(point), point)[0] if in_a_rule else total()
    assert tf.Session(evaluator="numpy").run(result, {w: [[1], [-1]]} | {x: [row] for x, row in zip(xs, rows)}) == 3
