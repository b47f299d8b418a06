"""Every primitive, on operands in every layout, against `ir.interpret`."""

import itertools
import math

import numpy as np
import pytest
from row_programs import assert_same

from tensorstream_evaluators import numpy as provider
from tensorstream_py import ir

pytestmark = pytest.mark.filterwarnings("error")
EVALUATOR = provider.create(None)
DTYPES = ["float16", "float32", "float64", "int8", "int32", "int64", "uint8", "uint64", "bool"]


class Operands:
    """Makes inputs of small whole numbers, so that sums in any order are exact."""

    def __init__(self, seed, dtype="float32"):
        self.random, self.dtype, self.feeds = np.random.default_rng(seed), np.dtype(dtype), {}

    def pick(self, items):
        return items[self.random.integers(len(items))]

    def sizes(self, rank):
        return [self.pick([1, 2, 3, 5, 17]) for _ in range(rank)]

    def fed(self, array):
        value = ir.input_(array.dtype, array.shape, len(self.feeds))
        self.feeds[value] = array
        return value

    def plain(self, shape):
        return self.fed(np.asarray(self.random.integers(0 if self.dtype.kind in "ub" else -2, 3, shape), self.dtype))

    def strided(self, shape):
        """An operand that is transposed, sliced, reversed or broadcast."""
        steps = [self.pick([1, 1, 1, 2, -1]) for _ in shape]
        counts = [self.pick([size] * 5 + [1]) for size in shape]
        stored = [count * abs(step) + self.pick([0, 0, 1]) for count, step in zip(counts, steps)]
        order = self.random.permutation(len(shape)).tolist()
        x = ir.transpose(self.plain([stored[axis] for axis in order]), np.argsort(order).tolist())
        starts = [0 if step > 0 else size - 1 for step, size in zip(steps, stored)]
        x = ir.broadcast(ir.slice_(x, starts, steps, counts), shape)
        return -x if self.dtype.kind == "f" and self.pick([0, 1]) else x

    def check(self, *outputs):
        program, arrays = ir.Program(tuple(self.feeds), outputs), list(self.feeds.values())
        results = EVALUATOR.compile(program)(*arrays)
        assert_same(results, ir.interpret(program, arrays))
        assert all(isinstance(result, np.ndarray) and result.flags.c_contiguous for result in results)


def awkward(dtype):
    if dtype.kind == "f":
        return np.array([0, -0.0, 0.5, -1, 3, np.inf, -np.inf, np.nan, np.finfo(dtype).max], dtype)
    return np.array([0, 1] if dtype.kind == "b" else [0, 1, 7, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)


@pytest.mark.parametrize("name", sorted(set(ir.FUNCTIONS) - {"cast", "select"}))
def test_functions_on_arrays_and_scalars_warn_of_nothing(name):
    function = ir.FUNCTIONS[name]
    for dtype in map(np.dtype, ["uint64"] if function.kinds == "u" else DTYPES):
        if dtype.kind in function.kinds:
            operands = Operands(0)
            cases = np.array(list(itertools.product(awkward(dtype), repeat=function.arity)), dtype)
            args = [operands.fed(column.copy()) for column in cases.T]
            scalars = [[ir.slice_axis(arg, 0, index, 1) for arg in args] for index in range(0, len(cases), 2)]
            operands.check(*(ir.apply(name, *each) for each in [args, *scalars]))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("size", [1, 9, 1000])
def test_select_keeps_every_bit(dtype, size):
    operands = Operands(size)
    x, y = (operands.random.choice(awkward(np.dtype(dtype)), size) for _ in range(2))
    mask = operands.random.random(size) < 0.5
    condition, if_true, if_false = map(operands.fed, (mask, x, y))
    selections = tuple(ir.select(condition, if_true, other) for other in (if_false, 0, -0.0))
    results = EVALUATOR.compile(ir.Program(tuple(operands.feeds), selections))(mask, x, y)
    for result, other in zip(results, [y, np.zeros(1, dtype), np.array([-0.0]).astype(dtype)]):
        assert result.tobytes() == np.where(mask, x, other).tobytes()


@pytest.mark.parametrize("shape", [(), (1, 1), (3, 5)])
def test_casts(shape):
    for source in DTYPES:
        operands = Operands(0, source)
        x = operands.plain(shape)
        x = ir.apply("abs", x) if x.dtype.kind == "f" else x
        operands.check(*(ir.cast(x, target) for target in DTYPES))


@pytest.mark.parametrize("seed", range(40))
def test_layouts(seed):
    operands = Operands(seed)
    shape = operands.sizes(seed % 5)
    x, y = operands.strided(shape), operands.strided(shape)
    regrouped = [math.prod(shape[:2]), *shape[2:]]
    outputs = [x, x * y, ir.select(x < y, x, y), ir.reshape(x, regrouped), ir.reshape(x * y, shape[::-1])]
    for axis in range(x.rank):
        outputs += [ir.concat([x, y, x], axis), x + ir.iota(shape, axis, x.dtype)]
    operands.check(*outputs)


@pytest.mark.parametrize("seed", range(60))
def test_reductions(seed):
    operands = Operands(seed, DTYPES[seed % len(DTYPES)])
    x = operands.strided([operands.pick([1, 4, 600, 1100]), *operands.sizes(seed % 3)])
    outputs = []
    for axes in itertools.chain(*(itertools.combinations(range(x.rank), count) for count in (1, 2, 3))):
        functions = ["and", "or"] if x.dtype.kind == "b" else ["add", "mul", "max", "min"]
        # Whether a long product overflows before it meets a zero depends on the order.
        outputs += [ir.reduce(f, ir.apply("sign", x) if f == "mul" else x, axes) for f in functions]
    for axis in range(x.rank) if x.dtype.kind != "b" else ():
        outputs += [ir.arg_reduce("max", x, axis), ir.arg_reduce("min", x, axis), ir.argsort(x)]
        outputs += [ir.scan("add", x, axis), ir.scan("mul", x, axis)]
    operands.check(*outputs)


@pytest.mark.parametrize("function", ["max", "min"])
def test_the_first_nan_is_the_extreme_of_a_short_axis(function):
    operands = Operands(0)
    x = operands.fed(operands.random.choice(awkward(np.dtype("float32")), (3000, 4)))
    operands.check(ir.arg_reduce(function, x, 1), ir.reduce(function, x, [1]))


@pytest.mark.parametrize("seed", range(100))
def test_dots(seed):
    operands = Operands(seed, DTYPES[seed % 5])
    batch, summed, a_free, b_free = (operands.sizes(operands.pick([0, 1, 1, 2])) for _ in range(4))

    def operand(free):
        order = operands.random.permutation(len(batch + summed + free)).tolist()
        places = tuple(np.argsort(order).tolist())
        x = operands.strided([(batch + summed + free)[axis] for axis in order])
        return x, places[len(batch) : len(batch + summed)], places[: len(batch)]

    (a, a_summed, a_batch), (b, b_summed, b_batch) = operand(a_free[:1]), operand(b_free)
    operands.check(ir.dot(a, b, ir.Contraction(a_summed, b_summed, a_batch, b_batch)))


@pytest.mark.parametrize("seed", range(40))
def test_gather_and_scatter(seed):
    operands = Operands(seed, DTYPES[seed % 8])
    x = operands.strided(operands.sizes(1 + seed % 3))
    index_type = operands.pick(["int32", "int64", "uint8", "uint64"])
    indices = operands.fed(
        np.asarray(operands.random.integers(-1, 6, operands.sizes(seed // 3 % 3))).astype(index_type)
    )
    flat = ir.slice_axis(ir.reshape(indices, [indices.size]), 0, indices.size - 1, indices.size, -1)
    updates = operands.strided([flat.size, *x.shape[1:]])
    gathers = [ir.gather(x, indices, axis) for axis in range(x.rank)]
    operands.check(*gathers, ir.scatter("add", x, flat, updates), ir.scatter("set", x, flat, updates))


@pytest.mark.parametrize("seed", range(40))
def test_windows(seed):
    operands = Operands(seed)
    strides, dilations, counts, sizes = (tuple(operands.random.integers(1, 4, 2).tolist()) for _ in range(4))
    window = ir.Window(strides, dilations, tuple(operands.random.integers(-1, 4, 2).tolist()))
    images = operands.strided([operands.pick([1, 3, 40]), *operands.sizes(3)])
    patches = ir.windows(images, window, counts, sizes)
    filters = operands.strided([*sizes, images.shape[3], 3])
    convolved = ir.dot(patches, filters, ir.Contraction((3, 4, 5), (0, 1, 2)))
    operands.check(
        convolved,
        ir.dot(patches, convolved, ir.Contraction((0, 1, 2), (0, 1, 2))),
        ir.overlap_add(ir.dot(convolved, filters, ir.Contraction((3,), (3,))), window, images.shape[1:3]),
        ir.overlap_add(operands.strided(patches.shape), window, images.shape[1:3]),
        ir.reduce("max", ir.windows(images, window, counts, sizes, -np.inf), [3, 4]),
    )


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_long_sorts_are_stable_with_nan_last(dtype):
    extremes = [np.nan, -np.nan, np.inf, -np.inf, -0.0, 1e-42] if dtype == "float32" else [-(2**31), 2**31 - 1]
    x = np.random.default_rng(0).choice([*range(-20, 20), *extremes], (700, 3)).astype(dtype)
    value = ir.input_(x.dtype, x.shape, 0)
    (order,) = EVALUATOR.compile(ir.Program((value,), (ir.argsort(ir.transpose(value, [1, 0])),)))(x)
    np.testing.assert_array_equal(order, x.T.argsort(kind="stable"))
