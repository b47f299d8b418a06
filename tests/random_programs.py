"""Seeded random programs over every primitive and dtype, and their judgement by `ir.interpret`.

    program, inputs = random_program(seed)
    check(evaluator, program, inputs)

The inputs are small multiples of a quarter, and a value stays in play only while it is exact in its dtype. So the
order of a sum cannot matter, and nothing sits near a threshold. Inexact functions are applied last of all.
"""

import math

import numpy as np

from tensorstream_py import ir

FLOATS = [np.dtype(name) for name in ("float16", "float32", "float64")]
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = [*FLOATS, *INTEGERS, np.dtype(bool)]
SIZES = (1, 1, 2, 3, 4, 5, 8, 16, 17, 33, 65)
LARGEST = 20_000  # elements
EXACT = {"neg", "abs", "sign", "add", "sub", "mul", "max", "min", "floor", "ceil", "rint", "floor_div", "mod"}
EXACT |= {"eq", "ne", "lt", "le", "and", "or", "not"}
TOLERANCES = {"float16": 2e-3, "float32": 2e-6, "float64": 1e-13}


class Builder:
    """Grows a program one value at a time, knowing the elements of each."""

    def __init__(self, seed, dtypes=DTYPES):
        self.rng, self.dtypes = np.random.default_rng(seed), dtypes
        self.inputs, self.arrays, self.pool = [], {}, []

    def choice(self, options):
        return options[self.rng.integers(len(options))]

    def integer(self, low, high):
        """Both ends are included."""
        return int(self.rng.integers(low, high + 1))

    def size(self):
        size = 0 if self.rng.random() < 0.02 else self.choice(SIZES)
        return ir.Varying(size) if self.rng.random() < 0.2 else size

    def shape(self, rank=None):
        rank = self.integer(0, 4) if rank is None else rank
        while math.prod(shape := tuple(self.size() for _ in range(rank))) > LARGEST // 4:
            pass
        return shape

    def dtype(self, kinds="fiub"):
        fitting = [dtype for dtype in self.dtypes if dtype.kind in kinds]
        return np.dtype("float32") if "f" in kinds and self.rng.random() < 0.5 else self.choice(fitting)

    def array(self, shape, dtype):
        if dtype.kind == "b":
            return np.asarray(self.rng.random(shape) < 0.5)
        whole = self.rng.integers(0 if dtype.kind == "u" else -6, 7, shape)
        return np.asarray(whole / 4 if dtype.kind == "f" else whole).astype(dtype)

    def given(self, array, shape=None):
        """An input that is fed `array`."""
        value = ir.input_(array.dtype, array.shape if shape is None else shape, len(self.inputs))
        self.inputs.append(value)
        self.arrays[value] = array
        return value if array.size else ir.full(value.shape, 0, value.dtype)

    def leaf(self, shape, dtype):
        draw = self.rng.random()
        if draw < 0.08:
            return ir.constant(self.array(shape, dtype))
        if draw < 0.16:
            scalar = ir.constant(self.array((), dtype), varying=self.rng.random() < 0.5)
            return ir.broadcast(scalar, shape)
        if draw < 0.22 and shape and dtype.kind != "b":
            return ir.iota(shape, self.integer(0, len(shape) - 1), dtype)
        return self.given(self.array(shape, dtype), shape)

    def some(self, kinds="fiub", min_rank=0):
        """A recent value, or a new one."""
        fitting = [x for x in self.pool[-6:] if x.dtype.kind in kinds and x.rank >= min_rank]
        if fitting and self.rng.random() < 0.85:
            return self.choice(fitting)
        return self.leaf(self.shape(self.integer(min_rank, 4)), self.dtype(kinds))

    def like(self, shape, dtype):
        """A value of this type: an old one, a broadcast, a transposed one, or a new one."""
        fitting = [x for x in self.pool if x.size == math.prod(shape) and x.dtype == dtype]
        draw = self.rng.random()
        if fitting and draw < 0.5:
            return ir.reshape(self.choice(fitting), shape)
        if draw > 0.8:
            return ir.broadcast(self.leaf([self.choice([1, size]) for size in shape], dtype), shape)
        if draw > 0.7:
            return ir.transpose(self.leaf(shape[::-1], dtype), range(len(shape))[::-1])
        return self.leaf(shape, dtype)

    def axis(self, x):
        return self.integer(0, x.rank - 1)

    def indices(self, shape, size):
        """Some of them are out of range."""
        dtype = self.choice([np.int32, np.int64])
        return self.given(np.asarray(self.rng.integers(-1, size + 1, shape), dtype), shape)

    def elements(self, value):
        for each in ir.ancestors([value], leaves=self.arrays):
            if each not in self.arrays:
                self.arrays[each] = ir.compute(each, [self.arrays[arg] for arg in each.args])
        return self.arrays[value]

    def is_exact(self, value):
        """Whether any sum or product of two of its elements is still exact, or at least rounded but once."""
        if value.dtype.kind != "f" or not value.size:
            return True
        quarters = self.elements(value).astype(np.float64) * 4
        return bool(np.all(np.abs(quarters) <= 64) and np.all(quarters == np.round(quarters)))

    # One method for each kind of step.

    def step_map(self):
        x = self.some()
        names = [name for name, function in ir.FUNCTIONS.items() if x.dtype.kind in function.kinds]
        name = self.choice([name for name in names if name in EXACT or (name == "pow" and x.dtype.kind != "f")])
        others = [self.like(x.shape, x.dtype) for _ in range(ir.FUNCTIONS[name].arity - 1)]
        return ir.apply(name, x, *others)

    step_second_map = step_third_map = step_map

    def step_inexact_map(self):
        x = self.some("f")
        names = [name for name, function in ir.FUNCTIONS.items() if "f" in function.kinds]
        name = self.choice([name for name in names if name not in EXACT | {"select", "cast"}])
        result = ir.apply(name, x, *[self.like(x.shape, x.dtype) for _ in range(ir.FUNCTIONS[name].arity - 1)])
        self.last.append(result)

    def step_hash(self):
        counter = ir.cast(self.some("iu"), np.uint64)
        bits = ir.apply("hash", ir.full((), self.integer(0, 2**62), np.uint64), counter)
        return ir.apply("shift_right", bits, self.integer(0, 63))

    def step_select(self):
        x = self.some()
        return ir.select(self.like(x.shape, np.dtype(bool)), x, self.like(x.shape, x.dtype))

    def step_cast(self):
        x = self.some()
        return ir.cast(x, self.dtype("fib" if x.dtype.kind == "f" else "fiub"))

    def step_reshape(self):
        x = self.some(min_rank=2)
        axis = self.integer(0, x.rank - 2)
        merged = (*x.shape[:axis], x.shape[axis] * x.shape[axis + 1], *x.shape[axis + 2 :])
        return ir.reshape(x, self.choice([merged, x.shape[::-1]]))

    def step_transpose(self):
        x = self.some(min_rank=2)
        return ir.transpose(x, self.rng.permutation(x.rank).tolist())

    def step_broadcast(self):
        x = self.some()
        x = ir.expand(x, [self.integer(0, x.rank)])
        return ir.broadcast(x, [self.size() if size == 1 else size for size in x.shape])

    def step_slice(self):
        x = self.some(min_rank=1)
        for axis in {self.axis(x), self.axis(x)} if x.size else ():
            start, step = self.integer(0, x.shape[axis] - 1), self.choice([1, 1, 1, 2, 3, -1, -2])
            most = len(range(start, x.shape[axis] if step > 0 else -1, step))
            x = ir.slice_axis(x, axis, start, self.choice([most, self.integer(1, most)]), step)
        return x

    def step_concat(self):
        x = self.some(min_rank=1)
        axis = self.axis(x)
        shapes = [(*x.shape[:axis], self.size(), *x.shape[axis + 1 :]) for _ in range(self.integer(1, 2))]
        pieces = [x, *(self.like(shape, x.dtype) for shape in shapes)]
        return ir.concat([pieces[number] for number in self.rng.permutation(len(pieces))], axis)

    def step_reduce(self):
        x = self.some(min_rank=1)
        functions = {"b": ["and", "or"], "f": ["add", "add", "max", "min"]}.get(
            x.dtype.kind, ["add", "mul", "max", "min"]
        )
        return ir.reduce(self.choice(functions), x, {self.axis(x) for _ in range(self.integer(1, 3))})

    def step_product(self):
        signs = ir.apply("sign", self.some("f", min_rank=1))
        return self.choice([ir.scan, lambda name, x, axis: ir.reduce(name, x, [axis])])("mul", signs, self.axis(signs))

    def step_arg_reduce(self):
        x = self.some("fiu", min_rank=1)
        return ir.arg_reduce(self.choice(["max", "min"]), x, self.axis(x))

    def step_scan(self):
        x = self.some("fiu", min_rank=1)
        return ir.scan("add" if x.dtype.kind == "f" else self.choice(["add", "mul"]), x, self.axis(x))

    def step_argsort(self):
        return ir.argsort(self.some("fiu", min_rank=1))

    def step_dot(self):
        a = self.some("fi", min_rank=1)
        axes = self.rng.permutation(a.rank).tolist()
        summed_count = self.integer(0 if self.rng.random() < 0.1 else 1, min(2, a.rank))
        paired = axes[: self.integer(summed_count, min(a.rank, summed_count + 1))]
        sizes = [*(a.shape[axis] for axis in paired), *self.shape(self.choice([0, 1, 1, 1, 2]))]
        order = self.rng.permutation(len(sizes)).tolist()
        if math.prod(sizes) > LARGEST:
            return None
        b = self.like(tuple(sizes[number] for number in order), a.dtype)
        mine, its = tuple(paired), tuple(order.index(number) for number in range(len(paired)))
        return ir.dot(
            a, b, ir.Contraction(mine[:summed_count], its[:summed_count], mine[summed_count:], its[summed_count:])
        )

    step_second_dot = step_dot

    def step_gather(self):
        x = self.some(min_rank=1)
        axis = self.axis(x)
        return ir.gather(x, self.indices(self.shape(self.integer(0, 2)), x.shape[axis]), axis)

    def step_scatter(self):
        mode = self.choice(["add", "set"])
        base, count = self.some("fiu" if mode == "add" else "fiub", min_rank=1), self.size()
        updates = self.like((count, *base.shape[1:]), base.dtype)
        return ir.scatter(mode, base, self.indices((count,), base.shape[0]), updates)

    def geometry(self):
        """The shape of some images, a window, and the shape of their windows."""
        batch, channels = self.choice([1, 2, ir.Varying(3)]), self.choice([1, 1, 3, 16, 17])
        image, taps, strides, dilations = ([self.integer(1, most) for _ in "yx"] for most in (9, 3, 3, 2))
        before = [self.integer(0, count) for count in taps]
        counts = [
            max(1, (size + start + self.integer(0, 2) - (count - 1) * dilation - 1) // stride + 1)
            for size, start, count, dilation, stride in zip(image, before, taps, dilations, strides)
        ]
        window = ir.Window(tuple(strides), tuple(dilations), tuple(before))
        return (batch, *image, channels), window, (batch, *counts, *taps, channels)

    def step_windows(self):
        images, window, shape = self.geometry()
        dtype = self.dtype("fi")
        kind = self.choice(["plain", "pool", "convolution", "filter gradient"])
        outside = ir.identity_of("max", dtype).item() if kind == "pool" else 0
        windows = ir.windows(self.like(images, dtype), window, shape[1:3], shape[3:5], outside)
        if kind in ("plain", "pool"):
            return windows if kind == "plain" else ir.reduce("max", windows, [3, 4])
        summed = (3, 4, 5) if kind == "convolution" else (0, 1, 2)
        other = self.like((*(shape[axis] for axis in summed), self.size()), dtype)
        return ir.dot(windows, other, ir.Contraction(summed, (0, 1, 2)))

    def step_overlap_add(self):
        images, window, shape = self.geometry()
        dtype = self.dtype("fi")
        if dtype == np.float16:  # it would round after each term, in an order of its own
            dtype = np.dtype(np.float32)
        if self.rng.random() < 0.4:
            return ir.overlap_add(self.like(shape, dtype), window, images[1:3])
        depth = self.size()
        pixels, filters = self.like((*shape[:3], depth), dtype), self.like((*shape[3:], depth), dtype)
        return ir.overlap_add(ir.dot(pixels, filters, ir.Contraction((3,), (3,))), window, images[1:3])

    def build(self, steps, kinds=None):
        kinds = kinds or [name.removeprefix("step_") for name in dir(self) if name.startswith("step_")]
        self.last = []
        for _ in range(steps):
            value = getattr(self, f"step_{self.choice(kinds)}")()
            if value is not None and value.size <= LARGEST and value.rank <= 6:
                (self.pool if self.is_exact(value) else self.last).append(value)
        used = {arg for value in ir.ancestors(self.pool + self.last) for arg in value.args}
        outputs = self.last + [x for x in self.pool if x not in used or self.rng.random() < 0.15]
        outputs += [self.choice(outputs + self.inputs)] if outputs else []
        fetched, kept = ([x for x in outputs if self.rng.random() < share] for share in (0.1, 0.3))
        fetched += [x for x in outputs if x not in kept]
        return ir.Program(tuple(self.inputs), tuple(fetched), tuple(kept)), [self.arrays[x] for x in self.inputs]


def random_program(seed, steps=20, kinds=None, dtypes=DTYPES):
    """A program and arrays for its inputs. `kinds` names the `step_` methods to draw from, by default all."""
    return Builder(seed, dtypes).build(steps, kinds)


def run(evaluator, program, inputs, executable=None):
    """All the outputs as arrays. Every other input is handed over as a resident."""
    executable = executable or evaluator.compile(program)
    results = executable(*(evaluator.upload(array) if number % 2 else array for number, array in enumerate(inputs)))
    count = len(program.fetched)
    return [*results[:count], *map(evaluator.download, results[count:])]


def check(evaluator, program, inputs, rtol=None, atol=0):
    """Assert that `evaluator` gives what `ir.interpret` does, and leaves the inputs alone."""
    originals = [array.copy() for array in inputs]
    found = run(evaluator, program, inputs)
    for number, (actual, expected) in enumerate(zip(found, ir.interpret(program, originals), strict=True)):
        message = f"output {number}, {program.outputs[number]} of {program.outputs[number].args}"
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), message
        if expected.dtype.kind == "f":
            tolerance = TOLERANCES[expected.dtype.name] if rtol is None else rtol
            smallest = float(np.finfo(expected.dtype).smallest_normal)
            np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=atol or smallest, err_msg=message)
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=message)
    for array, original in zip(inputs, originals):
        np.testing.assert_array_equal(array, original)
