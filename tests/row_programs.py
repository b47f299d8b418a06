"""Random programs that work on rows, for the tests of everything that splits them."""

import numpy as np

from tensorstream_py import ir

MATMUL = ir.Contraction((1,), (0,))
MATMUL_BACK = ir.Contraction((1,), (1,))
OVER_ROWS = ir.Contraction((0,), (0,))


class RandomProgram:
    """Grows a pool of [rows, width] values by random moves. The structure depends on the seed, not on `rows`."""

    def __init__(self, seed, rows, dtype=np.float32, moves=14):
        self.choices, self.numbers = np.random.default_rng(seed), np.random.default_rng(seed + 1)
        self.rows, self.dtype = rows, np.dtype(dtype)
        self.feeds, self.results = {}, []
        self.pool = [self.input(rows, self.width()), ir.concat([self.input(rows, 1), self.input(rows, 1)], 1)]
        self.pool.append(self.dense(ir.concat(self.pool, 1)))
        names = sorted(name for name in dir(self) if name.startswith("move_"))
        for _ in range(moves):
            made = getattr(self, self.pick(names))(self.pick(self.pool[-4:]))
            if made is not None:
                self.pool.append(made)
        last = self.dense(ir.concat(self.pool[2:], 1))
        self.results += [last, ir.dot(self.pool[0], last, OVER_ROWS), ir.reduce("add", last * last)]
        self.program = ir.Program(tuple(self.feeds), tuple(self.results))
        self.arrays = list(self.feeds.values())

    def pick(self, items):
        return items[self.choices.integers(len(items))]

    def width(self):
        return self.pick([1, 2, 3, 6, 7, 20, 37])

    def input(self, *shape, scale=1.0):
        value = ir.input_(self.dtype, shape, len(self.feeds))
        self.feeds[value] = self.numbers.uniform(-scale, scale, shape).astype(self.dtype)
        return value

    def weights(self, rows, columns):
        return self.input(rows, columns, scale=rows**-0.5)

    def like(self, x):
        return self.pick([value for value in self.pool if value.shape == x.shape])

    def dense(self, x):
        width = self.width()
        return ir.apply("tanh", ir.dot(x, self.weights(x.shape[1], width), MATMUL) + self.input(width))

    def move_dense(self, x):
        return self.dense(x)

    def move_streams(self, x):
        w = self.weights(x.shape[1], self.width())
        a, b, c = (ir.dot(stream, w, MATMUL) for stream in (x, x * x, self.like(x) - 0.5))
        self.results.append(ir.dot(x, b, OVER_ROWS) + w + ir.dot(x * x, c, OVER_ROWS) + ir.dot(x, a * b, OVER_ROWS))
        return ir.dot(a * ir.apply("sin", b) + c, w, MATMUL_BACK)

    def move_tangent_seed(self, x):
        seed = ir.concat([ir.absent(x.shape, self.dtype), ir.full((self.rows, 1), 1, self.dtype)], 1)
        self.results.append(ir.dot(seed, x, OVER_ROWS))
        return x * ir.dot(seed, self.weights(*seed.shape[1:], x.shape[1]), MATMUL)

    def move_elementwise(self, x):
        return ir.apply(self.pick(["add", "sub", "mul", "max"]), x, ir.apply("cos", self.like(x)))

    def move_slice(self, x):
        start = int(self.choices.integers(x.shape[1]))
        step = self.pick([1, 2, -1])
        return ir.slice_axis(x, 1, start, len(range(x.shape[1])[start::step]), step)

    def move_concat(self, x):
        return ir.concat([x, ir.absent((self.rows, 2), self.dtype), self.pick(self.pool[:3])], 1)

    def move_softmax(self, x):
        exponentials = ir.apply("exp", x - ir.expand(ir.reduce("max", x, [1]), [1]))
        return exponentials / ir.expand(ir.reduce("add", exponentials, [1]), [1])

    def move_outer_product(self, x):
        cube = ir.expand(x, [2]) * ir.expand(self.pool[1], [1])
        self.results.append(ir.reduce("add", cube, [0, 1]))
        return ir.reshape(ir.transpose(cube, [0, 2, 1]), (self.rows, 2 * x.shape[1]))

    def move_batched_dot(self, x):
        cube = ir.apply("sin", ir.expand(x, [1]) + self.input(3, 1))
        self.results.append(ir.dot(cube, cube, ir.Contraction((0, 1), (0, 1))))
        mixed = ir.dot(cube, self.weights(x.shape[1], x.shape[1]), ir.Contraction((2,), (0,)))
        return ir.apply("tanh", ir.dot(mixed, x, ir.Contraction((2,), (1,), (0,), (0,))))

    def move_mask(self, x):
        positive = self.input(*x.shape) > 0
        self.results += [positive, ir.reduce("add", ir.cast(positive, np.int32), [0]), ir.reduce("or", positive)]
        return ir.select(positive, x, 0)

    def move_one_hot(self, x):
        labels = ir.arg_reduce("max", self.input(*x.shape), 1)
        self.results.append(labels)
        return ir.select(ir.apply("eq", ir.iota(x.shape, 1, np.int64), ir.expand(labels, [1])), 1, x)

    def move_row_number(self, x):
        return x + ir.apply("sin", ir.iota(x.shape, 0, self.dtype))

    def move_center(self, x):
        return x - ir.reduce("add", x, [0]) / ir.full((), self.rows + 1, self.dtype)

    def move_reverse_rows(self, x):
        return x + ir.slice_axis(x, 0, self.rows - 1, self.rows, -1)

    def move_columns_first(self, x):
        flipped = ir.dot(self.weights(x.shape[1], self.width()), x, ir.Contraction((0,), (1,)))
        self.results.append(flipped)
        return ir.transpose(ir.apply("tanh", flipped), [1, 0])

    def move_running_sum(self, x):
        return ir.apply("tanh", ir.scan("add", x, 1))

    def move_extreme(self, x):
        self.results.append(ir.reduce(self.pick(["max", "min"]), x, self.pick([[0], [0, 1]])))

    def move_unused_lanes_are_infinite(self, x):
        self.results.append(ir.dot(x, ir.apply("log", ir.apply("abs", self.input(self.rows, 2))), OVER_ROWS))


def assert_same(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        if wanted.dtype.kind == "f":
            tolerance = 500 * np.finfo(wanted.dtype).eps
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance * scale)
        else:
            np.testing.assert_array_equal(got, wanted)
