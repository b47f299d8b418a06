"""The kernels that only sizes beyond those of the random programs reach."""

import dataclasses

import numpy as np
import pytest
from random_programs import Builder, check, run

import tensorstream_py as tf
from tensorstream_evaluators import opencl
from tensorstream_py import ir
from tensorstream_py.ir import Varying

pytestmark = pytest.mark.opencl


def check_all(evaluator, outputs_of, kernel=""):
    builder = Builder(0)
    outputs = outputs_of(lambda *shape, dtype="float32": builder.given(builder.array(shape, np.dtype(dtype)), shape))
    program = ir.Program(tuple(builder.inputs), tuple(outputs))
    check(evaluator, program, [builder.arrays[x] for x in builder.inputs])
    assert not evaluator.target.is_cpu or kernel in evaluator.compile(program).explain()


def product(given, rows, terms, columns, a_axis, b_axis, dtype="float32"):
    a, b = (terms, rows)[:: 1 - 2 * a_axis], (terms, columns)[:: 1 - 2 * b_axis]
    return ir.dot(given(*a, dtype=dtype), given(*b, dtype=dtype), ir.Contraction((a_axis,), (b_axis,)))


@pytest.mark.parametrize(
    "sizes",
    [
        (Varying(25), 1031, 257, 1, 0),
        pytest.param((1, 1031, 257, 1, 1), marks=pytest.mark.slow),
        pytest.param((Varying(2), 1031, 257, 1, 1, "float64"), marks=pytest.mark.slow),
        pytest.param((401, 531, Varying(17), 1, 1), marks=pytest.mark.slow),
        pytest.param((25, Varying(2100), 1025, 0, 0), marks=pytest.mark.slow),
        pytest.param((401, 1031, 259, 1, 1), marks=pytest.mark.slow),  # 8 x 8 results for each of a GPU's work-items
    ],
)
def test_products_of_several_panels_and_parts(general, sizes):
    check_all(general, lambda given: [product(given, *sizes)], kernel="panel" if sizes[0] != 1 else "")


@pytest.mark.slow
def test_a_weights_gradient_of_several_blocks_and_parts(general):
    check_all(general, lambda given: [product(given, 401, 1031, 257, 0, 0, "float64")], kernel="a_block")


@pytest.mark.slow
def test_a_convolution_with_many_channels_and_its_gradients(general):
    def outputs(given):
        window, filters, head = ir.Window((2, 2), (1, 1), (1, 1)), given(3, 3, 129, 260), given(Varying(2), 3, 3, 260)
        windows = ir.windows(given(Varying(2), 5, 5, 129), window, (3, 3), (3, 3))
        return [
            ir.dot(windows, filters, ir.Contraction((3, 4, 5), (0, 1, 2))),
            ir.dot(windows, head, ir.Contraction((0, 1, 2), (0, 1, 2))),
            ir.overlap_add(ir.dot(head, filters, ir.Contraction((3,), (3,))), window, (5, 5)),
        ]

    check_all(general, outputs, kernel="panel")


def test_transposes_by_squares(general):
    def outputs(given):
        return [
            ir.transpose(given(Varying(3), 33), [1, 0]),
            ir.transpose(given(2, 47, 3, 9, dtype="int64") + 1, [0, 3, 2, 1]),
            ir.transpose(given(Varying(2), 7, 7, 17), [0, 3, 1, 2]) * 2,
        ]

    check_all(general, outputs, kernel="transpose_")


@pytest.mark.slow
@pytest.mark.parametrize("vector_bytes", [16, 32])
def test_cpus_with_narrower_vectors(vector_bytes):
    evaluator = opencl.create(schedule="general")
    evaluator.target = dataclasses.replace(evaluator.target, vector_bytes=vector_bytes)

    def outputs(given):
        dots = [product(given, 25, 1031, 257, 1, axis, dtype) for axis in (0, 1) for dtype in ("float32", "float64")]
        return [*dots, ir.transpose(dots[1], [1, 0]), ir.reduce("add", dots[0], [1])]

    check_all(evaluator, outputs)


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["auto", "gpu"])
def test_convolution_and_its_derivatives_never_write_out_their_windows(schedule):
    images, filters = tf.placeholder(tf.float32, [None, 12, 12, 16]), tf.Variable(tf.ones([7, 7, 16, 16]))
    features = tf.nn.relu(tf.nn.conv2d(images, filters, [1, 2, 2, 1], "SAME"))
    score = tf.matmul(tf.reshape(features, [-1, 6 * 6 * 16]), tf.Variable(tf.ones([6 * 6 * 16, 1])))
    penalty = tf.reduce_sum(tf.square(tf.gradients(tf.square(score), images)[0]))
    session = tf.Session(evaluator=opencl.create(schedule=schedule))
    session.run(tf.global_variables_initializer())
    report = session.explain(tf.gradients(penalty, tf.trainable_variables()), {images: np.ones([4, 12, 12, 16])})
    assert "matmul" in report and "6, 6, 7, 7, 16]" not in report


def test_long_sorts_are_stable_with_nan_last(general):
    choices = [*range(-20, 20), np.nan, -np.nan, np.inf, -np.inf, -0.0, 1e-42]
    x = np.random.default_rng(0).choice(choices, (3, 1500)).astype(np.float32)
    value = ir.input_(x.dtype, (3, Varying(1500)), 0)
    check(general, ir.Program((value,), (ir.argsort(value),)), [x])


@pytest.mark.parametrize("sizes", [(Varying(1000),), pytest.param((3, 20_001, 2), marks=pytest.mark.slow)])
def test_a_gpu_scans_in_parts(sizes):
    def outputs(given):
        return [ir.scan("add", given(*sizes, dtype=dtype), len(sizes) // 2) for dtype in ("float32", "int32")]

    check_all(opencl.create(schedule="gpu"), outputs)


@pytest.mark.parametrize("mode", ["add", pytest.param("set", marks=pytest.mark.slow)])
def test_a_gpu_sorts_many_updates_and_applies_them_in_order(mode):
    random, evaluator = np.random.default_rng(0), opencl.create(schedule="gpu")
    base, updates = random.standard_normal((900, 3), np.float32), random.standard_normal((5000, 3), np.float32)
    indices = random.integers(-20, 920, 5000, np.int32)
    inputs = tuple(ir.input_(x.dtype, x.shape, number) for number, x in enumerate([base, indices, updates]))
    program, expected = ir.Program(inputs, (ir.scatter(mode, *inputs),)), base.copy()
    for index, update in zip(indices, updates):
        if 0 <= index < len(base):
            expected[index] = update + expected[index] * (mode == "add")
    np.testing.assert_array_equal(run(evaluator, program, [base, indices, updates])[0], expected)
    assert "scatter_sorted" in evaluator.compile(program).explain()


def test_a_cpu_scatters_strips_of_several_vectors(general):
    def outputs(given):
        rows = ir.cast(ir.apply("abs", given(40)) * 4, np.int32)
        return [ir.scatter("add", given(6, width), rows, given(40, width)) for width in (33, 100, Varying(83))]

    check_all(general, outputs, "scatter_add")


@pytest.mark.slow
def test_sums_down_wide_rows_and_a_convolution_of_one_channel(general):
    def outputs(given):
        windows = ir.windows(given(1, 20, 37, 1), ir.Window((1, 1), (1, 1), (1, 1)), (20, 37), (3, 3))
        return [
            ir.reduce("add", given(Varying(70), 257), [0]),
            ir.dot(windows, given(3, 3, 1, 1), ir.Contraction((3, 4, 5), (0, 1, 2))),
            ir.dot(windows, given(1, 20, 37, 1), ir.Contraction((0, 1, 2), (0, 1, 2))),
        ]

    check_all(general, outputs)


@pytest.mark.slow
def test_every_type_has_keys_that_sort_as_it_does():
    random, arrays = np.random.default_rng(0), []
    for dtype in map(np.dtype, ["float16", "float64", "int8", "uint32", "int64", "uint64"]):
        patterns = np.frombuffer(random.bytes(30 * dtype.itemsize), dtype)
        arrays.append(random.choice(patterns, (2, 37)))
    inputs = tuple(ir.input_(x.dtype, x.shape, number) for number, x in enumerate(arrays))
    check(opencl.create(schedule="general"), ir.Program(inputs, tuple(map(ir.argsort, inputs))), arrays)
