"""The general schedule against `ir.interpret`, in both flavours."""

import shutil

import numpy as np
import pytest
from random_programs import DTYPES, Builder, check, random_program

from tensorstream_evaluators.opencl import programs
from tensorstream_py import ir

pytestmark = pytest.mark.opencl

FAMILIES = {
    "maps": ["map", "inexact_map", "select", "cast", "hash", "broadcast"],
    "views": ["reshape", "transpose", "broadcast", "slice", "concat", "gather", "map"],
    "reductions": ["reduce", "product", "arg_reduce", "scan", "transpose", "map"],
    "orders": ["argsort", "scatter", "gather", "slice"],
    "dots": ["dot", "transpose", "slice", "map"],
    "images": ["windows", "overlap_add", "map"],
}


def seeds(quick, count):
    return [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= quick)) for seed in range(count)]


@pytest.mark.parametrize("seed", seeds(1, 6))
def test_any_program(general, seed):
    check(general, *random_program(seed))


@pytest.mark.parametrize("seed", seeds(0, 2))
@pytest.mark.parametrize("family", FAMILIES)
def test_one_family_of_primitives(general, family, seed):
    check(general, *random_program(100 + seed, steps=12, kinds=FAMILIES[family]))


def test_padding_whose_margin_ends_inside_a_vector_while_its_pixels_fill_theirs(general):
    builder = Builder(0)
    x, kernel = (builder.given(np.arange(24, dtype="f").reshape(shape)) for shape in [(3, 4, 1, 2), (1, 2, 4, 3)])
    windows = ir.windows(ir.transpose(x, [0, 2, 3, 1]), ir.Window((1, 1), (1, 1), (0, 0)), [1, 2], [1, 2])
    product = ir.dot(windows, kernel, ir.Contraction((3, 4, 5), (0, 1, 2), (), ()))
    check(general, ir.Program((x, kernel), (product,)), [builder.arrays[x], builder.arrays[kernel]])


@pytest.mark.parametrize(
    "dtype", ["float16", *(pytest.param(dtype, marks=pytest.mark.slow) for dtype in DTYPES[1:])], ids=str
)
def test_vectors_need_no_alignment(general, dtype):
    builder = Builder(0)
    x = builder.given(builder.array((5, 37), np.dtype(dtype)))
    pieces = [ir.slice_axis(x, 1, start, 33) for start in (1, 3)]
    extreme = ir.reduce("or" if x.dtype == bool else "min", x, [0])
    check(general, ir.Program((x,), (ir.concat(pieces, 1), extreme)), [builder.arrays[x]])


def edge_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        return np.array([0.0, -0.0, 0.5, -0.75, 1, -1, 2.5, -3, 100, np.inf, -np.inf, np.nan], dtype)
    limits = np.iinfo(dtype)
    return np.array([0, 1, 2, 7, limits.max, limits.min, *([-1, -7] if limits.min else [])], dtype)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_function_at_every_pair_of_edge_values(general, dtype, capfd, monkeypatch):
    monkeypatch.setattr(programs, "PATIENCE_SECONDS", 3600)  # or a slow machine would add a line of our own
    builder = Builder(0)
    operands = [builder.given(grid.ravel()) for grid in np.meshgrid(*[edge_values(dtype)] * 2)]
    names = [name for name, function in ir.FUNCTIONS.items() if dtype.kind in function.kinds]
    unfit = {"select", "cast"} | (set() if dtype == np.uint64 else {"hash"}) | {"shift_right"}
    outputs = [ir.apply(name, *operands[: ir.FUNCTIONS[name].arity]) for name in names if name not in unfit]
    outputs += [ir.cast(operands[0], other) for other in DTYPES if dtype.kind != "f" or other.kind in "fb"]
    check(general, ir.Program(tuple(operands), tuple(outputs)), [builder.arrays[x] for x in operands])
    assert not capfd.readouterr().err  # where PoCL complains if a built-in was not declared


UNDER_OCLGRIND = """
    import dataclasses
    from random_programs import check, random_program
    from tensorstream_evaluators import opencl

    evaluator = opencl.create(schedule="general")
    assert "Oclgrind" in evaluator.device.description
    if {is_cpu}:  # its threads meet at counters, which would count as races
        evaluator.target = dataclasses.replace(evaluator.target, is_cpu=True, compute_units=1, vector_bytes=32)
    else:  # only vectors read past the end of an array
        opencl.memory.SLACK = 1
    for seed, kinds in enumerate({families}):
        check(evaluator, *random_program(seed, steps=6, kinds=kinds))
"""


TILES_UNDER_OCLGRIND = """
    from random_programs import run
    from row_programs import RandomProgram, assert_same
    from tensorstream_evaluators import opencl
    from tensorstream_evaluators.opencl.tiles import gpu
    from tensorstream_py import ir

    evaluator = opencl.create(schedule="tiles")
    assert "Oclgrind" in evaluator.device.description and not evaluator.target.is_cpu
    opencl.memory.SLACK, gpu.WORKERS_PER_UNIT = 1, 2  # so that a worker has several tiles
    for seed in range(4):
        case = RandomProgram(seed, ir.Varying(83), moves=7)
        assert_same(run(evaluator, case.program, case.arrays), ir.interpret(case.program, case.arrays))
"""


@pytest.mark.slow
@pytest.mark.parametrize("kernels", ["gpu", "cpu", "gpu tiles"])
def test_oclgrind_finds_no_race_and_no_access_out_of_bounds(script, tmp_path, kernels):
    if not shutil.which("oclgrind"):
        pytest.skip("oclgrind is not installed")
    is_cpu, log = kernels == "cpu", tmp_path / "log"
    source = TILES_UNDER_OCLGRIND if kernels == "gpu tiles" else UNDER_OCLGRIND
    source = source.format(is_cpu=is_cpu, families=list(FAMILIES.values()))
    options = ["--build-options", "-cl-opt-disable"] * is_cpu  # it misreads the optimizer's vectors of bits
    script(source, under=["oclgrind", "--data-races", "--log", str(log), *options], TENSORSTREAM_CACHE_DIR=tmp_path)
    assert log.read_text() == ""
