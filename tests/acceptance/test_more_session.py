"""Further cases of graphs, sessions, variables and control flow. TensorFlow recorded the answers."""

import collections
import copy

import numpy as np
import pytest

MATRIX = np.array([[0.5, -1.0, 2.0], [1.5, 0.25, -0.75]], np.float32)
Pair = collections.namedtuple("Pair", "left right")


@pytest.fixture
def session(tf):
    with tf.Session() as opened:
        yield opened


def shapes(*tensors):
    return [x.shape.as_list() if x.shape.ndims is not None else None for x in tensors]


def error_of(function):
    try:
        function()
    except Exception as error:
        return next(kind.__name__ for kind in type(error).__mro__ if kind.__name__ in KINDS)


KINDS = "InvalidArgumentError FailedPreconditionError ValueError TypeError KeyError LookupError Exception".split()


def test_loop_variables_may_be_nested(tf, session, recorded):
    start = (0, Pair(tf.constant(1.0), {"sum": tf.zeros([2])}))
    body = lambda i, pair: (i + 1, Pair(pair.left * 2, {"sum": pair.right["sum"] + pair.left}))
    result = tf.while_loop(lambda i, pair: i < 3, body, start)
    assert isinstance(result[1], Pair)
    recorded(session.run(result))


def test_single_loop_variable_is_unwrapped(tf, session, recorded):
    count = lambda **options: tf.while_loop(lambda i: i < 3, lambda i: i + 1, [0], **options)
    recorded(session.run([count(), count(maximum_iterations=tf.constant(2))]))


def test_loop_indexes_by_its_counter(tf, session, recorded):
    rows = tf.placeholder(tf.float32, [None, 3])

    def body(i, total):
        return i + 1, total + rows[i] * tf.cast(i + 1, tf.float32) + tf.reduce_sum(rows[: i + 1, 1])

    _, total = tf.while_loop(lambda i, _: i < tf.shape(rows)[0], body, [0, tf.zeros([3])])
    recorded(session.run([total, tf.gradients(total**2, rows)], {rows: MATRIX}))


def test_loop_until_convergence_differentiates(tf, session, recorded):
    x = tf.placeholder(tf.float64, [])
    root = tf.while_loop(lambda r: tf.abs(r * r - x) > 1e-12, lambda r: (r + x / r) / 2, [x])
    recorded(session.run([root, tf.gradients(root, x)], {x: 2.0}))


def test_loop_that_collects_rows_differentiates(tf, session, recorded):
    x = tf.constant(MATRIX[0])
    body = lambda i, h, rows: (i + 1, tf.sin(h) * x, tf.concat([rows, [h]], 0))
    invariants = [tf.TensorShape([]), x.shape, tf.TensorShape([None, 3])]
    *_, rows = tf.while_loop(lambda i, *_: i < 3, body, [0, x, tf.zeros([0, 3])], invariants)
    recorded([shapes(rows), session.run([rows, tf.gradients(rows**2, x)])])


def test_loop_updates_a_variable(tf, session, recorded):
    total = tf.Variable(0.0)

    def body(i):
        with tf.control_dependencies([total.assign_add(tf.cast(i, tf.float32))]):
            return i + 1

    loop = tf.while_loop(lambda i: i < 5, body, [0], parallel_iterations=1)
    with tf.control_dependencies([loop]):
        after = total.read_value()
    session.run(total.initializer)
    recorded([session.run(after), session.run(after)])


def test_training_steps_inside_a_loop(tf, session, recorded):
    weight = tf.get_variable("weight", initializer=[1.0, -2.0], use_resource=True)

    def body(i):
        step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(weight**2))
        with tf.control_dependencies([step]):
            return i + 1

    loop = tf.while_loop(lambda i: i < 3, body, [0], parallel_iterations=1)
    session.run(weight.initializer)
    session.run(loop)
    recorded(session.run(weight))


def test_gradients_inside_a_loop(tf, session, recorded):
    x, target = tf.constant([1.0, -1.0]), tf.constant([0.5, 2.0])
    body = lambda i, z: (i + 1, z - 0.1 * tf.gradients(tf.reduce_sum((z - target) ** 4), z)[0])
    _, end = tf.while_loop(lambda i, _: i < 3, body, [0, x])
    recorded(session.run([end, tf.gradients(end, [x, target])]))


def test_back_prop_can_be_turned_off(tf, recorded):
    x = tf.constant(MATRIX)
    mapped = tf.map_fn(tf.sin, x, back_prop=False)
    recorded([gradient is None for gradient in tf.gradients(mapped, x)])


def test_map_fn_makes_variables_and_takes_dicts(tf, session, recorded):
    def scaled(row):
        return {"y": row["a"] * tf.get_variable("scale", [], initializer=tf.constant_initializer(3)) + row["b"]}

    mapped = tf.map_fn(scaled, {"a": tf.constant(MATRIX), "b": np.float32([1, 2])}, dtype={"y": tf.float32})
    session.run(tf.global_variables_initializer())
    recorded([shapes(mapped["y"]), session.run([mapped, tf.gradients(mapped["y"], tf.global_variables())])])


def test_map_fn_over_embeddings_and_strings(tf, session, recorded):
    table = tf.Variable(MATRIX)
    looked_up = tf.map_fn(lambda i: tf.gather(table, i) ** 2, tf.constant([1, 0, 1]), dtype=tf.float32)
    words = tf.map_fn(lambda word: tf.equal(word, "b"), tf.constant(["a", "b"]), dtype=tf.bool)
    session.run(table.initializer)
    recorded(session.run([words, tf.convert_to_tensor(tf.gradients(looked_up, table)[0])]))


def test_scan_and_folds_with_structures(tf, session, recorded):
    steps = tf.placeholder(tf.float32, [None, 3])
    fibonacci = tf.scan(lambda pair, _: (pair[1], pair[0] + pair[1]), np.zeros(5), (np.array(0), np.array(1)))
    paired = tf.scan(lambda total, row: total + row[0] * row[1], (steps, steps + 1), tf.zeros([3]))
    products = tf.scan(lambda a, b: a * b, steps)
    folds = [fold(lambda a, b: 2 * a - b, steps) for fold in (tf.foldl, tf.foldr)]
    results = [fibonacci, paired, products, folds, tf.gradients(folds, steps)]
    recorded([shapes(paired, products, *fibonacci), session.run(results, {steps: MATRIX})])


def test_cond_forms(tf, session, recorded):
    flag, x = tf.placeholder_with_default(True, []), tf.Variable(MATRIX)
    results = [
        tf.cond(flag, lambda: [x], lambda: [-x]),
        tf.cond(flag, lambda: [x + 0], lambda: [-x], strict=True),
        tf.cond(flag, lambda: {"a": 1, "b": Pair(2.0, "yes")}, lambda: {"a": 0, "b": Pair(3.0, "no")}),
        tf.cond(flag, lambda: tf.cond(x[0, 0] > 1, lambda: 1, lambda: 2), lambda: 3),
    ]
    session.run(x.initializer)
    recorded([session.run(results), session.run(results, {flag: False})])


def test_cond_chooses_between_batch_and_moving_statistics(tf, session, recorded):
    x, training = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.bool)
    mean, average = tf.reduce_mean(x, 0), tf.Variable(tf.zeros([3]))

    def with_update():
        with tf.control_dependencies([average.assign(0.5 * average + 0.5 * mean)]):
            return tf.identity(mean)

    y = x - tf.cond(training, with_update, lambda: average)
    session.run(average.initializer)
    fetches = [y, tf.gradients(y**2, x)]
    recorded([session.run(fetches, {x: MATRIX, training: flag}) for flag in (True, True, False)])


def test_second_derivative_through_cond(tf, session, recorded):
    x = tf.placeholder(tf.float32, [None])
    y = tf.cond(tf.reduce_sum(x) > 0, lambda: tf.sin(x) * x, lambda: x**4)
    second = tf.gradients(tf.gradients(y, x), x)
    recorded([session.run(second, {x: sign * MATRIX[0]}) for sign in (1, -1)])


def test_variable_as_a_value(tf, session, recorded):
    v = tf.Variable(MATRIX, name="v")
    session.run(v.initializer)
    values = [v[0, 1:], v.value(), v.initial_value, -v, abs(v), 2 / v, v @ MATRIX.T, v > 0, MATRIX * v]
    recorded([v.name, v.op.name, v.initializer.name, v.dtype.base_dtype.name, v.trainable, session.run(values)])


def test_assignment_to_a_slice(tf, session, recorded):
    v = tf.Variable(MATRIX)
    session.run(v.initializer)
    recorded([session.run(v[0].assign([7.0, 8, 9])), session.run(tf.assign(v[:, 1:], tf.zeros([2, 2])))])


def test_variable_may_change_shape(tf, session, recorded):
    v = tf.Variable([1.0], validate_shape=False)
    grow = tf.assign(v, tf.concat([v, [2.0]], 0), validate_shape=False)
    session.run(v.initializer)
    recorded([session.run(grow), session.run(grow), session.run(tf.shape(v))])


def test_variable_from_a_placeholder(tf, session, recorded):
    data = tf.placeholder(tf.float32, [2, 3])
    v = tf.Variable(data, trainable=False, collections=[])
    session.run(v.initializer, {data: MATRIX})
    recorded([session.run(v), len(tf.global_variables())])


def test_report_of_uninitialized_variables(tf, session, recorded):
    first, _ = tf.Variable(1, name="first"), tf.Variable(2, name="second")
    session.run(first.initializer)
    recorded(session.run(tf.report_uninitialized_variables()))


def test_swap_through_reads(tf, session, recorded):
    a, b = tf.Variable(1.0), tf.Variable(2.0)
    old_a, old_b = a + 0, b + 0
    with tf.control_dependencies([old_a, old_b]):
        swap = tf.group(a.assign(old_b), b.assign(old_a))
    session.run(tf.global_variables_initializer())
    session.run(swap)
    recorded(session.run([a, b]))


def test_fetch_structures(tf, session, recorded):
    x = tf.constant(1.0)
    results = session.run([(), [], {}, collections.OrderedDict(b=x, a=[x, x.op]), Pair(x, (x,))])
    recorded([results, [type(result).__name__ for result in results], list(results[3])])


def test_feeds_of_other_kinds(tf, session, recorded):
    flag, count, text = tf.placeholder(tf.bool), tf.placeholder(tf.int64, [None]), tf.placeholder(tf.string)
    fed = {flag: 1, count: range(3), text: ["é", b"b"]}
    recorded(session.run([tf.logical_not(flag), count * 2, tf.identity(text)], fed))


def test_feeding_a_shape_changes_what_depends_on_it(tf, session, recorded):
    size = tf.placeholder_with_default(2, [])
    ones = tf.ones([size, 2])
    recorded([shapes(ones), session.run(ones), session.run(ones, {size: 1})])


def test_make_callable(tf, session, recorded):
    x = tf.placeholder(tf.float32)
    recorded([session.make_callable([x + 1, 2 * x], [x])(3), session.make_callable(tf.constant(5))()])


def test_tensor_shapes(tf, recorded):
    shape = tf.placeholder(tf.float32, [None, 3, 4]).get_shape()
    other = tf.TensorShape([2, None, 4])
    recorded(
        [
            [shape[0].value, shape[-1].value, int(shape[1]), shape.dims[2].value, shape.rank, len(shape)],
            [(shape[1] * shape[2]).value, (shape[1] + 1).value, (shape[2] // 2).value, (2 * shape[1]).value],
            [shape.merge_with(other).as_list(), shape[1:].concatenate([5]).as_list(), shape[1:].num_elements()],
            [shape.is_compatible_with(other), shape[1:] == [3, 4], bool(tf.TensorShape(None)), [int(d) for d in shape[1:]]],
            [shape.with_rank(3).ndims, tf.TensorShape(None).with_rank(2).as_list(), int(np.prod(shape[1:]))],
            [error_of(lambda: shape.assert_has_rank(2)), error_of(lambda: tf.TensorShape(None).as_list())],
        ]
    )


def test_dimensions_work_as_sizes(tf, session, recorded):
    x = tf.constant(MATRIX)
    rows, columns = x.shape
    made = [tf.zeros([columns, 1]), tf.reshape(x, [rows * columns]), tf.ones(x.shape[1:]), tf.range(rows), x[:, : columns - 1]]
    recorded(session.run([*made, tf.constant(1.0, shape=x.shape), tf.cast(columns, tf.float32)]))


def test_tensors_in_containers(tf, recorded):
    x, y = tf.constant(1.0), tf.constant(1.0)
    recorded([x == y, x != y, x in [y], len({x, y, x}), copy.copy(x).name, error_of(lambda: bool(x))])


def test_mistakes_while_building(tf, recorded):
    x, i = tf.constant(MATRIX), tf.constant([1, 2])
    mistakes = [
        lambda: x + tf.constant([1.0, 2.0]),
        lambda: x * i,
        lambda: i + 0.5,
        lambda: tf.matmul(x, x),
        lambda: x[2],
        lambda: x[0.5],
        lambda: tf.constant([[1], [2, 3]]),
        lambda: tf.placeholder("no such type"),
        lambda: tf.gradients([x, x], x, grad_ys=[x]),
        lambda: tf.get_default_graph().get_tensor_by_name("absent:0"),
        lambda: tf.while_loop(lambda a: a < 3, lambda a: (a, a), [0]),
        lambda: tf.cond(x[0, 0] > 0, lambda: (1, 2), lambda: 1),
        lambda: tf.map_fn(lambda a: a, tf.constant(1.0)),
    ]
    recorded([error_of(mistake) for mistake in mistakes])


def test_gradients_by_integers_and_through_them(tf, recorded):
    x, i = tf.constant([1.5]), tf.constant([2])
    rounded = tf.cast(tf.cast(x, tf.int32), tf.float32)
    candidates = [tf.gradients(x * tf.cast(i, tf.float32), i), tf.gradients(rounded, x), tf.gradients(tf.floor(x), x)]
    recorded([gradient is None for (gradient,) in candidates])


def test_gradient_by_an_intermediate_and_by_itself(tf, session, recorded):
    x = tf.constant(MATRIX)
    h = tf.tanh(x)
    y = h * x
    recorded(session.run([tf.gradients(y, [h, x, y, x]), tf.gradients([y, h], x, [None, x])]))


def test_override_map_and_registered_rules(tf, session, recorded, request):
    name = f"Clipped{id(request)}"
    tf.RegisterGradient(name)(lambda op, grad: tf.clip_by_value(grad, -1, 1) * tf.sign(op.inputs[0]))
    x = tf.constant(MATRIX)
    with tf.get_default_graph().gradient_override_map({"Identity": name, "Round": "Identity"}):
        clipped, rounded = tf.identity(x), tf.round(x)
    recorded(session.run([tf.gradients(clipped**3, x), tf.gradients(rounded * x, x)]))


def test_custom_gradient_with_several_results(tf, session, recorded):
    @tf.custom_gradient
    def both(a, b):
        return (a + b, a * b), lambda by_sum, by_product: (2 * by_sum + by_product * b, by_product * a * a)

    a, b = tf.constant(MATRIX[0]), tf.constant(MATRIX[1])
    total, product = both(a, b)
    first = tf.gradients(tf.sin(product) + total, [a, b])
    recorded(session.run([first, tf.gradients(first, [a, b]), tf.gradients(total, a)]))
