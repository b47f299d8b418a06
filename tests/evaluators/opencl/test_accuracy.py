"""Sums, repeatability, and the functions that are written out instead of taken from the driver."""

import dataclasses

import numpy as np
import pytest
from random_programs import run

import tensorstream_py as tf
from tensorstream_evaluators import opencl
from tensorstream_py import ir

pytestmark = pytest.mark.opencl

APPROXIMATED = ["tanh", "exp", "expm1", "erf", "sin", "cos"]


def evaluate(evaluator, function, *arrays):
    inputs = [ir.input_(x.dtype, (ir.Varying(len(x)), *x.shape[1:]), number) for number, x in enumerate(arrays)]
    return run(evaluator, ir.Program(tuple(inputs), tuple(function(*inputs))), arrays)


@pytest.mark.slow
@pytest.mark.parametrize("has_double", [True, False], ids=["fp64", "no fp64"])
def test_float32_sums_of_ten_million_values_are_within_a_millionth(general, has_double):
    general.target = dataclasses.replace(general.target, has_double=has_double)
    x = np.random.default_rng(0).random((5_000_000, 2), np.float32)
    x[:, 1] = 0.1  # whose rounding errors all lean one way
    whole, columns, gram = evaluate(
        general,
        lambda x: [ir.reduce("add", x), ir.reduce("add", x, [0]), ir.dot(x, x, ir.Contraction((0,), (0,)))],
        x,
    )
    exact = x.astype(np.float64)
    np.testing.assert_allclose(whole, exact.sum(), rtol=1e-6)
    np.testing.assert_allclose(columns, exact.sum(0), rtol=1e-6)
    np.testing.assert_allclose(gram, exact.T @ exact, rtol=2e-5)


def test_every_run_gives_the_same_bits(general):
    def sums(x):
        rows = ir.cast(ir.apply("abs", ir.reduce("max", x, [1])) * 2, np.int32)
        scattered = ir.scatter("add", ir.full((8, 24), 0, x.dtype), rows, x)
        return [ir.reduce("add", x), ir.reduce("add", x, [0]), ir.dot(x, x, ir.Contraction((0,), (0,))), scattered]

    x = np.random.default_rng(0).standard_normal((20_000, 24), np.float32)
    assert len({b"".join(map(np.ndarray.tobytes, evaluate(general, sums, x))) for _ in range(10)}) == 1


def approximations_of(x):
    evaluator = opencl.create(schedule="general")
    return dict(zip(APPROXIMATED, evaluate(evaluator, lambda x: [ir.apply(name, x) for name in APPROXIMATED], x)))


def test_approximations_are_within_four_ulp():
    every_scale = np.arange(0, 2**32, 4099).astype(np.uint32).view(np.float32)
    near_zeros = (np.arange(12_000) * (np.pi / 2)).astype(np.float32)
    x = np.concatenate([every_scale[np.isfinite(every_scale)], near_zeros, np.linspace(-110, 90, 10**5, dtype="f")])
    for name, found in approximations_of(x).items():
        with np.errstate(over="ignore", invalid="ignore"):
            exact = ir.FUNCTIONS[name].numpy(x.astype(np.float64))
            rounded = exact.astype(np.float32)
            ulps = np.where(found == rounded, 0, np.abs(found - exact) / np.spacing(np.abs(rounded)))
        assert ulps.max() <= 4, (name, x[ulps.argmax()])


def test_powers_are_within_an_ulp_and_whole_ones_exact():
    random = np.random.default_rng(0)
    special = [0.0, 0.5, 1, 2, 2.5, 3, 7, 10, 2**23 + 1, 2**24, 1e-45, 1e-40, 3e38, np.inf, np.nan]
    bases = np.concatenate([2.0 ** random.uniform(-149, 127, 10**4), 1 + random.uniform(-1e-3, 1e-3, 10**4)])
    pairs = np.meshgrid(*[[*special, *np.negative(special)]] * 2)
    x = np.concatenate([pairs[0].ravel(), bases]).astype(np.float32)
    y = np.concatenate([pairs[1].ravel(), random.uniform(-155, 130, len(bases)) / np.log2(bases)]).astype(np.float32)
    (found,) = evaluate(opencl.create(schedule="general"), lambda x, y: [ir.apply("pow", x, y)], x, y)
    with np.errstate(all="ignore"):
        exact = np.power(x.astype(np.float64), y)
        rounded = exact.astype(np.float32)
    np.testing.assert_allclose(found, rounded, rtol=1.2e-7, atol=2e-45)
    np.testing.assert_array_equal(found[rounded == exact].view(np.int32), rounded[rounded == exact].view(np.int32))


def test_approximations_at_zeros_infinities_and_nan():
    x = np.array([0.0, -0.0, np.inf, -np.inf, np.nan], np.float32)
    for name, found in approximations_of(x).items():
        with np.errstate(invalid="ignore"):
            expected = ir.FUNCTIONS[name].numpy(x)
        np.testing.assert_array_equal(found, expected, err_msg=name)
        np.testing.assert_array_equal(np.signbit(found[:2]), np.signbit(expected[:2]), err_msg=name)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_no_lane_is_upset_by_its_neighbours(dtype):
    rng, limits, shape = np.random.default_rng(0), np.finfo(dtype), (2, 20_000)
    special = rng.choice([0, 1, np.inf, np.nan, limits.smallest_subnormal, limits.smallest_normal], shape)
    any_scale = 2.0 ** rng.uniform(limits.minexp - 10, limits.maxexp - 30, shape)
    kinds = [special, any_scale, rng.integers(9, size=shape), 3 * rng.random(shape)]
    arrays = (np.choose(rng.integers(len(kinds), size=shape), kinds) * rng.choice([-1, 1], shape)).astype(dtype)
    names = [name for name, function in ir.FUNCTIONS.items() if function.kinds == "f" or name in ("pow", "mod")]

    def functions(*operands):
        return [ir.apply(name, *operands[: ir.FUNCTIONS[name].arity]) for name in names]

    wrong = {}
    for name, found in zip(names, evaluate(opencl.create(schedule="general"), functions, *arrays)):
        with np.errstate(all="ignore"):
            expected = ir.FUNCTIONS[name].numpy(*arrays[: ir.FUNCTIONS[name].arity].astype(np.float64)).astype(dtype)
            is_right = np.isclose(found, expected, rtol=16 * limits.eps, atol=limits.smallest_normal, equal_nan=True)
        if not is_right.all():
            wrong[name] = np.stack([*arrays, found, expected], 1)[~is_right][:3].tolist()
    assert not wrong, str(wrong)


def test_a_long_product_is_summed_in_parts_even_where_its_tiles_fill_the_gpu():
    evaluator = opencl.create(schedule="general")
    evaluator.target = dataclasses.replace(evaluator.target, is_cpu=False, compute_units=1)
    a, b = (tf.placeholder(tf.float32, [3, None, 2]) for _ in range(2))
    feeds = {a: np.full((3, 100_000, 2), 0.1), b: np.ones((3, 100_000, 2))}
    np.testing.assert_allclose(tf.Session(evaluator=evaluator).run(tf.matmul(a, b, True), feeds), 10_000, rtol=2e-5)
