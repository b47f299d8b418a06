"""Sparse gradients and `TensorArray`s in branches and loops, each against the same steps in plain tensors."""

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py._src.graph.subgraphs import with_nested

VALUES = np.random.RandomState(0).uniform(-1, 1, (4, 2))


def run(fetches, feed=None):
    with tf.Session() as session:
        return session.run(fetches, feed)


def assert_same_derivatives(got, wanted, x, feed, order=3):
    def derivatives(y):
        results = [y]
        for _ in range(order):
            results.append(tf.convert_to_tensor(tf.gradients(tf.sin(results[-1]), x)[0]))
        return results

    for a, b in zip(*run([derivatives(got), derivatives(wanted)], feed), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-6, atol=1e-9, strict=True)


def count_up(limit, body, state):
    return tf.while_loop(lambda i, _: i < limit, lambda i, state: (i + 1, body(i, state)), [0, state])[1]


def cubes(table, ids):
    return tf.reduce_sum(tf.gather(table, ids) ** 3)


ZERO = np.float64(0)
# name -> (a function of a table of four rows and of the number 3, the rows that it reads)
LOOKUPS = {
    "cast": (lambda t, n: tf.cast(cubes(tf.cast(t, tf.float32), [n]), tf.float64), [3]),
    "checks": (lambda t, n: cubes(tf.check_numerics(tf.ensure_shape(tf.identity_n([t, t])[1], [4, 2]), ""), [n]), [3]),
    "branch_taken": (lambda t, n: tf.cond(n > 0, lambda: cubes(t, [1, 1]), lambda: ZERO), [1, 1]),
    "branch_not_taken": (lambda t, n: cubes(t, [2]) + tf.cond(n < 0, lambda: cubes(t, [1]), lambda: ZERO), [2]),
    "table_from_a_branch": (lambda t, n: cubes(tf.cond(n > 0, lambda: t, lambda: tf.identity(t)), [2]), [2]),
    "loop": (lambda t, n: count_up(n, lambda i, y: y + cubes(t, i + 1), ZERO), [1, 2, 3]),
    "loop_that_never_runs": (lambda t, n: cubes(t, [n]) + count_up(-n, lambda i, y: y + cubes(t, i), ZERO), [3]),
    "more_rows_each_time": (lambda t, n: count_up(n, lambda i, y: y + cubes(t, tf.range(i) + 1), ZERO), [1, 1, 2]),
    "branch_in_a_loop": (
        lambda t, n: count_up(n, lambda i, y: tf.cond(i > 0, lambda: y + cubes(t, i), lambda: y), ZERO),
        [1, 2],
    ),
    "nested_loops": (
        lambda t, n: count_up(n, lambda i, y: count_up(i, lambda j, z: z + cubes(t, j + 2), y), ZERO),
        [2, 2, 3],
    ),
    "table_as_a_loop_variable": (
        lambda t, n: count_up(n, lambda i, s: (s[0], s[1] + cubes(s[0], 1)), (t, ZERO))[1],
        [1] * 3,
    ),
}


@pytest.mark.parametrize("name", LOOKUPS)
def test_gradient_stays_sparse_and_names_only_the_rows_that_were_read(name):
    function, rows = LOOKUPS[name]
    table, n = tf.placeholder(tf.float64, [None, 2]), tf.placeholder(tf.int32, [])
    y, feed = function(table, n), {table: VALUES, n: 3}
    assert sorted(run(tf.gradients(y, table)[0], feed).indices) == rows
    if name != "cast":
        assert_same_derivatives(y, cubes(table, rows), table, feed, order=2)


def test_indexed_slices_as_a_loop_variable():
    def grown(i, slices):
        return tf.IndexedSlices(tf.concat([slices.values, [[1.0]]], 0), tf.concat([slices.indices, [i]], 0), [3, 1])

    last = count_up(2, grown, tf.IndexedSlices(tf.constant([[5.0]]), tf.constant([1]), tf.constant([3, 1])))
    assert isinstance(last, tf.IndexedSlices)
    assert run(2 * last).tolist() == [[2], [12], [0]]


def test_nest_expands_composites():
    slices = tf.IndexedSlices(tf.constant([1.0]), tf.constant([0]))
    assert tf.nest.flatten([slices]) == [slices]
    doubled = tf.nest.map_structure(lambda x: x + x, {"a": slices}, expand_composites=True)
    assert run(doubled)["a"].values == [2]


def growing(**options):
    return tf.TensorArray(tf.float64, 0, dynamic_size=True, **options)


def two_at_a_time(x, n):
    return count_up(n // 2, lambda i, a: a.write(2 * i, x[2 * i] ** 2).write(2 * i + 1, x[2 * i + 1] ** 2), growing())


def in_either_branch(x, n):
    def body(i, array):
        return tf.cond(i < n, lambda: array.write(i, x[i] ** 2), lambda: array)

    return count_up(n + 2, body, tf.TensorArray(tf.float64, n))


def from_another_array(x, n):
    def body(i, arrays):
        return arrays[0], arrays[1].write(i, arrays[0].read(i) ** 2)

    return count_up(n, body, (tf.TensorArray(tf.float64, n).unstack(x), tf.TensorArray(tf.float64, n)))[1]


# Each fills an array with the squares of the `n` rows of `x`.
FILLERS = {
    "in_turn": lambda x, n: count_up(n, lambda i, a: a.write(i, x[i] ** 2), tf.TensorArray(tf.float64, n)),
    "appended": lambda x, n: count_up(n, lambda i, a: a.write(a.size(), x[i] ** 2), growing()),
    "ragged": lambda x, n: count_up(n, lambda i, a: a.write(i, x[i] ** 2), growing(infer_shape=False)),
    "nested": lambda x, n: count_up(n, lambda i, a: count_up(i + 1, lambda j, b: b.write(j, x[j] ** 2), a), growing()),
    "scanned": lambda x, n: tf.foldl(lambda a, row: a.write(a.size(), row**2), x, growing()),
    "two_at_a_time": two_at_a_time,
    "in_either_branch": in_either_branch,
    "from_another_array": from_another_array,
}


@pytest.mark.parametrize("name", FILLERS)
def test_loop_that_only_writes_does_not_carry_the_elements(name):
    x = tf.placeholder(tf.float64, [None, None])
    stacked = FILLERS[name](x, tf.shape(x)[0]).stack()
    loops = [op.attrs["loop"] for op in stacked.graph.get_operations() if op.type == "While"]
    assert "TensorScatterUpdate" not in {op.type for loop in loops for op in with_nested(loop.body.ops)}
    assert_same_derivatives(stacked, x**2, x, {x: VALUES}, order=2)


@pytest.mark.slow
def test_loop_that_reads_what_it_wrote(evaluator):
    x = tf.placeholder(tf.float64, [None])
    array = count_up(3, lambda i, a: a.write(i + 1, tf.sin(a.read(i)) * x), growing().write(0, x))
    rows = [x]
    for _ in range(3):
        rows.append(tf.sin(rows[-1]) * x)
    assert_same_derivatives(array.stack(), tf.stack(rows), x, {x: VALUES[0]}, order=2)


@pytest.mark.slow
def test_loop_that_sums_an_array_before_its_first_write():
    x = tf.placeholder(tf.float64, [2])
    array = count_up(3, lambda i, a: a.write(i, x * tf.reduce_sum(a.stack()) + x), growing())
    rows = []
    for _ in range(3):
        rows.append(x * tf.reduce_sum(tf.cast(rows, tf.float64)) + x)
    assert_same_derivatives(array.stack(), tf.stack(rows), x, {x: VALUES[0]}, order=2)


def test_branches_that_give_unrelated_arrays():
    flag = tf.placeholder(tf.bool, [])
    array = tf.cond(flag, lambda: growing().unstack(VALUES), lambda: growing().unstack(VALUES.T))
    for value, wanted in [(True, VALUES), (False, VALUES.T)]:
        np.testing.assert_array_equal(run(array.stack(), {flag: value}), wanted)


def test_padding_never_passes_for_an_element():
    def ranges(**options):
        return count_up(3, lambda i, a: a.write(i, tf.range(i + 1)), tf.TensorArray(tf.int32, 3, **options))

    assert run(ranges(infer_shape=False).concat()).tolist() == [0, 0, 1, 0, 1, 2]
    for array in (ranges(), ranges(infer_shape=False)):
        with pytest.raises(tf.errors.InvalidArgumentError, match="one shape"):
            run(array.stack())


def test_array_of_strings():
    words = tf.constant(["a", "b", "c"])
    array = count_up(3, lambda i, a: a.write(2 - i, words[i]), tf.TensorArray(tf.string, 3))
    assert run(array.stack()).tolist() == [b"c", b"b", b"a"]


def test_misuse_is_explained():
    with pytest.raises(TypeError, match="Cannot fetch a TensorArray"):
        run(growing())
    with pytest.raises(ValueError, match="has elements of shape"):
        growing().write(0, [1.0]).write(1, [1.0, 2.0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="element_shape"):
        run(tf.TensorArray(tf.float32, 2).stack())


@pytest.mark.slow
def test_loops_whose_stacks_are_padded_are_exported():
    table, n = tf.placeholder(tf.float64, [None, 2], "table"), tf.placeholder(tf.int32, [], "n")
    ragged = count_up(n, lambda i, a: a.write(i, table[: i + 1] ** 2), growing(infer_shape=False)).concat()
    ys = [ragged, *(LOOKUPS[name][0](table, n) for name in ("more_rows_each_time", "branch_in_a_loop"))]
    names = [tf.convert_to_tensor(x).name for y in ys for x in [y, *tf.gradients(y, table)]]
    feed = {table.name: VALUES, n.name: 3}
    wanted, graph_def = run(names, feed), table.graph.as_graph_def()
    with tf.Graph().as_default():
        tf.import_graph_def(graph_def, name="")
        for got, expected in zip(run(names, feed), wanted):
            np.testing.assert_allclose(got, expected, strict=True)
