import numpy as np

from tensorstream_py import ir

X = ir.input_(np.float64, [3], "x")
ARRAY = np.array([0.5, 1.0, 2.0])


def sine_to_cosine(value, args):
    return ir.apply("cos", *args) if value.is_map("sin") else None


def test_a_rule_sees_new_arguments_and_labels_follow():
    inner = ir.apply("sin", X)
    outer = ir.apply("sin", inner) + X
    program = ir.rewrite(ir.Program((X,), (outer,), (inner,), {inner: "inner"}), sine_to_cosine)
    fetched, kept = ir.interpret(program, [ARRAY])
    np.testing.assert_array_equal(fetched, np.cos(np.cos(ARRAY)) + ARRAY)
    np.testing.assert_array_equal(kept, np.cos(ARRAY))
    assert program.labels == {program.kept[0]: "inner"}


def test_a_definition_may_use_later_values_and_is_rewritten_too():
    early, late = ir.apply("exp", X), ir.apply("sin", X)
    program = ir.rewrite(ir.Program((X,), (early, late)), sine_to_cosine, {early: late * 2})
    assert program.outputs == (ir.apply("cos", X) * 2, ir.apply("cos", X))


def test_a_deep_program_has_each_value_visited_once():
    y, seen = X, []
    for _ in range(3000):
        y = y * y
    program = ir.Program((X,), (y, y))
    assert ir.rewrite(program, lambda value, args: seen.append(value)).outputs == program.outputs
    assert seen == program.values


def test_a_replacement_may_use_what_it_replaces():
    y = ir.apply("sin", X)
    assert ir.substitute([y], {X: X * 2})[y] is ir.apply("sin", X * 2)
