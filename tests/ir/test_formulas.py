"""Formulas against plain integers: any sizes that pass the guards give what the plain computation gives."""

import operator
import random

import numpy as np
import pytest

from tensorstream_py._src import ir
from tensorstream_py._src.ir import passes
from tensorstream_py._src.ir.formulas import bounds_of

OPERATORS = [operator.add, operator.sub, operator.mul, operator.mul, operator.floordiv, operator.mod]
OPERATORS += [min, max, lambda a, b: ir.derived(min, a, b), lambda a, b: ir.derived(max, a, b)]
OPERATORS += [lambda a, b: a * b // b, lambda a, b: a + (a == b), lambda a, b: a if a % 3 else b, lambda a, b: abs(-a)]


def computed(seed, sizes):
    choices, pool = random.Random(seed), [*sizes, -3, 1, 2, 4, 6]
    for _ in range(7):
        a, b, function = choices.choice(pool), choices.choice(pool), choices.choice(OPERATORS)
        pool.append(function(a, b) if b != 0 else a)
    return pool


@pytest.mark.parametrize("seed", range(0, 300, 50))
def test_sizes_that_pass_the_guards_give_the_plain_results(seed):
    rng, passed = random.Random(seed), 0
    for case in range(seed, seed + 50):
        first, *others = ([rng.randint(2, 9) for _ in range(3)] for _ in range(40))
        with ir.Sizes(first) as sizes:
            formulas = computed(case, map(ir.symbol, range(3)))
        guards, calculate, equals = sizes.take_guards(), ir.calculator(formulas), sizes.equals()
        simpler = ir.calculator(ir.substituted(formula, equals) for formula in formulas)
        assert guards(first)
        for values in filter(guards, [first, *others]):
            assert calculate(values) == simpler(values) == computed(case, values)
            passed += 1
    assert passed > 500


@pytest.mark.parametrize(
    "use",
    [int, float, range, np.zeros, np.asarray, np.arange, np.sqrt, lambda n: [0] * n, lambda n: n / 2, "{:d}".format]
    + [lambda n: np.ones(2) * n, lambda n: np.array([n, 1]), lambda n: 1 << n, lambda n: ir.fill_blanks(f"{n}")],
)
def test_no_use_of_a_value_goes_unseen(use):
    with ir.Sizes([5]) as sizes:
        np.testing.assert_array_equal(use(ir.symbol(0)), use(5))
    guards = sizes.take_guards()
    assert guards([5]) and not guards([6]) and not guards([4])


def test_a_formula_has_no_value_outside_a_run():
    with pytest.raises(RuntimeError, match="only inside"):
        int(ir.symbol(0))


def test_identities_need_no_sizes():
    n, m = ir.symbol(0), ir.symbol(1)
    assert (n + 1) * m * 4 // (2 * n + 2) is 2 * m
    assert n * m % n == 0 and n * m > 3 and n != 1 and np.int64(2) * n is n + n
    assert ir.always_divides(m, n * m) and not ir.always_divides(m, n) and not ir.always_equal(n, m)


def test_sizes_that_were_found_equal_are_so_in_general():
    n, m = ir.symbol(0), ir.symbol(1)
    with ir.Sizes([5, 5]) as sizes:
        assert not ir.always_equal(2 * n, 2 * m) and sizes.take_guards()([5, 6])
        assert n == m and ir.always_equal(2 * n, 2 * m) and not sizes.take_guards()([5, 6])


def test_a_pass_that_uses_a_formula_as_an_operand_pins_it():
    x = ir.input_(np.float64, [], "x")
    with ir.Sizes([5]) as sizes:
        program = passes.optimize(ir.Program((x,), (x * ir.symbol(0),)))
    assert ir.interpret(program, [np.array(2.0)]) == [10] and not sizes.take_guards()([6])


def test_an_error_names_the_sizes_of_its_run():
    with pytest.raises(ValueError, match=r"^got \[14, 3\]$"), ir.Sizes([7]) as sizes:
        raise ValueError(f"got {[2 * ir.symbol(0), 3]}")
    assert sizes.take_guards()([8])


def quotients(seed, sizes):
    choices, pool = random.Random(seed), list(sizes)
    for _ in range(8):
        a, b, divisor = choices.choice(pool), choices.choice(pool), choices.choice([2, 2, 3, 4, -2])
        mixed = choices.choice([-2, -1, 1, 2, 3]) * a + choices.choice([-1, 0, 0, 1]) * b + choices.randint(-4, 4)
        clamped = ir.derived(choices.choice([min, max]), mixed, choices.randint(-1, 2))
        pool.append(choices.choice([mixed, mixed // divisor, mixed % divisor, a * b, clamped]))
    return pool


@pytest.mark.parametrize("seed", range(0, 400, 100))
def test_bounds_hold_for_every_remainder(seed):
    for case in range(seed, seed + 100):
        rng, formulas = random.Random(case), quotients(case, map(ir.symbol, range(2)))
        calculate, bounds = ir.calculator(formulas), list(map(bounds_of, formulas))
        for values in ([rng.randint(2, limit) for _ in range(2)] for limit in [3, 8, 1000] * 8):
            assert calculate(values) == quotients(case, values)
            assert all(least <= value <= most for value, (least, most) in zip(calculate(values), bounds))


def test_remainders_have_bounds_without_sizes():
    n = ir.symbol(0)
    assert -(-n // 2) is (n + 1) // 2 is (n - 1) // 2 + 1 and n // 2 + (n + 1) // 2 == n
    assert bounds_of(n % 3) == (0, 2) and bounds_of(-(n // 2) % 4) == (0, 3) and n % 2 // 2 == 0
    assert not ir.always_equal(n % 2, 1) and not ir.always_less(n % 2, 1) and ir.always_less(n % 2, 2)
