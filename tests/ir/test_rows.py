import numpy as np
import pytest
from row_programs import MATMUL, MATMUL_BACK, OVER_ROWS, RandomProgram, assert_same

from tensorstream_py import ir
from tensorstream_py._src.ir.passes import rows


def run_in_blocks(partition, inputs, block=5):
    """Follow the contract of `Region` to the letter."""
    arrays = dict(zip(partition.program.inputs, inputs))
    for step in partition.steps:
        if isinstance(step, rows.Region):
            arrays |= run_region(step, arrays, block)
        elif step.primitive is not ir.Primitive.INPUT:
            arrays[step] = ir.compute(step, [arrays[arg] for arg in step.args])
    return [arrays[output] for output in partition.program.outputs]


def run_region(region, arrays, block):
    pieces = {value: [] for value in region.defines}
    for start in range(0, region.rows, block):
        taken = np.arange(start, min(start + block, region.rows))
        local = {value: arrays[value] for value in region.shared}
        local |= {value: arrays[value].take(taken, region.axes[value]) for value in region.inputs}
        for value in region.values:
            axis = region.axes[value]
            shape = (*value.shape[:axis], len(taken), *value.shape[axis + 1 :])
            part = ir.Value(value.primitive, value.args, value.attr, value.dtype, shape)
            local[value] = ir.compute(part, [local[arg] for arg in value.args])
            if value.primitive is ir.Primitive.IOTA and value.attr == axis:
                local[value] = local[value] + start
        for value in region.outputs:
            pieces[value].append(local[value])
        for partial in region.partials:
            pieces[partial.value] += [ir.compute(term, [local[arg] for arg in term.args]) for term in partial.terms]
    results = {value: np.concatenate(pieces[value], region.axes[value]) for value in region.outputs}
    for value, function, _ in region.partials:
        results[value] = np.asarray(ir.FUNCTIONS[function].numpy.reduce(pieces[value]), value.dtype)
    return results


@pytest.mark.parametrize("count", [*map(ir.Varying, [0, 1, 2, 17]), 20, 37])
def test_blocks_of_random_programs_give_the_same_values(count):
    for seed in range(15):
        case = RandomProgram(seed, count)
        partition = rows.partition(case.program)
        assert partition.regions or count < 2 or not isinstance(count, ir.Varying)
        assert_same(run_in_blocks(partition, case.arrays), ir.interpret(case.program, case.arrays))


def floats(tag, *shape):
    return ir.input_(np.float32, shape, tag)


def cut(*outputs, **options):
    inputs = [value for value in ir.ancestors(outputs) if value.primitive is ir.Primitive.INPUT]
    return rows.partition(ir.Program(tuple(inputs), outputs), **options)


@pytest.mark.parametrize("count", [ir.Varying(100), 100])
def test_sources_of_equal_size_stay_apart_and_each_sums_its_own_terms(count):
    w, a, b = floats("w", 2, 20), floats("a", count, 2), floats("b", count, 2)
    tangent = ir.dot(ir.full((count, 2), 1, np.float32), w, MATMUL)
    terms = [ir.dot(x, ir.apply(f, ir.dot(x, w, MATMUL)) * tangent, OVER_ROWS) for f in ("sin", "cos") for x in (a, b)]
    regions = cut(w + terms[0] + terms[1] + terms[2] + terms[3]).regions
    assert {region.inputs for region in regions} == {(a,), (b,)}
    for region in regions:
        assert tangent in region.values and region.shared == (w,)
        assert [len(partial.terms) for partial in region.partials] == [2]


@pytest.mark.parametrize("is_sliced", [False, True], ids=["fed apart", "sliced from one feed"])
def test_towers_that_share_weights_are_each_cut_along_their_batch(is_sliced):
    whole, w, v = floats("x", ir.Varying(8 * 64), 3), floats("w", 3, 48), floats("v", 48, 3)
    towers = [ir.slice_axis(whole, 0, 64 * n, 64) if is_sliced else floats(n, 64, 3) for n in range(8)]
    hidden = [ir.apply("sin", ir.dot(x, w, MATMUL)) for x in towers]
    updated = sum((ir.dot(h, ir.dot(h, v, MATMUL), OVER_ROWS) for h in hidden), v)
    program = ir.Program((w, v, whole), (updated,)) if is_sliced else ir.Program((w, v, *towers), (), (updated,))
    assert [region.rows for region in rows.partition(program).regions] == [64] * 8


def test_points_that_are_themselves_trained_are_the_rows():
    z, w = floats("z", 1000, 2), floats("w", 2, 32)
    updated = z - ir.dot(ir.apply("sin", ir.dot(z, w, MATMUL)), w, MATMUL_BACK)
    assert [region.rows for region in rows.partition(ir.Program((z, w), (), (updated,))).regions] == [1000]


def test_a_square_root_outside_the_mean_repeats_the_forward_pass_and_stores_no_rows():
    x = floats("x", ir.Varying(100), 2)
    h = ir.apply("tanh", ir.dot(x, floats("w", 2, 20), MATMUL))
    norm = ir.apply("sqrt", ir.reduce("add", h * h))
    first, second = cut(ir.dot(x, h / norm, OVER_ROWS)).regions
    assert h in first.values and h in second.values
    assert not first.outputs


def test_a_long_chain_of_normalizations_takes_linear_work():
    h = floats("x", ir.Varying(100), 8)
    for layer in range(30):
        h = ir.dot(h - ir.reduce("add", h, [0]), floats(layer, 8, 8), MATMUL)
    dots = [value for region in cut(h).regions for value in region.values if value.primitive is ir.Primitive.DOT]
    assert len(dots) <= 2 * 30 + 5


def test_refused_values_are_computed_whole():
    running = ir.scan("add", -floats("x", ir.Varying(9), 3), 1)
    before, after = cut(running * running, splittable=lambda value: value is not running).regions
    assert (before.outputs, after.inputs) == (running.args, (running,))


def test_a_value_with_rows_along_two_axes_has_no_region():
    x = floats("x", ir.Varying(9), 3)
    assert not cut(ir.dot(x, x, ir.Contraction((1,), (1,)))).regions
