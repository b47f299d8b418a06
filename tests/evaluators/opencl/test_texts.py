"""Kernels that share a text, programs that are built in parts, and what the specification asks of the source."""

import dataclasses
import re
import shutil
import subprocess

import numpy as np
import pytest
from random_programs import Builder, check, random_program
from row_programs import RandomProgram

from tensorstream_evaluators import opencl
from tensorstream_evaluators.opencl import parts, tiles
from tensorstream_evaluators.opencl.kernel import Target
from tensorstream_evaluators.opencl.launches import Launches
from tensorstream_evaluators.opencl.schedule import Schedule
from tensorstream_py import ir

CPU = Target(is_cpu=True, compute_units=3, vector_bytes=32, max_group_size=4096, local_bytes=1 << 20)
GPU = Target(is_cpu=False, compute_units=8, vector_bytes=16, max_group_size=256, local_bytes=32 << 10)


def launches_of(program, target=CPU, regions=()):
    schedule = Schedule(program, target, regions)
    return Launches(schedule.waves, schedule.target)


def layers(seed):
    """The same few steps on images of several sizes, of which some are powers of two."""
    builder, outputs = Builder(seed), []
    for _ in range(6):
        side, channels = builder.choice([14, 16, 18, 34]), builder.choice([32, 64, 96])
        x, w = (builder.given(builder.array(shape, np.dtype("i"))) for shape in [(2, side, side, 16), (16, channels)])
        y = ir.dot(ir.slice_axis(x, 1, 1, side - 2), w, ir.Contraction((3,), (0,)))
        outputs += [ir.reduce("add", y, [1]), ir.transpose(y, [2, 0, 1, 3])]
    return ir.Program(tuple(builder.inputs), tuple(outputs)), [builder.arrays[x] for x in builder.inputs]


@pytest.mark.opencl
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_kernels_that_share_a_text_keep_their_own_sizes(seed):
    program, arrays = layers(seed)
    launches = launches_of(program)
    kernels = [kernel for launch in launches.fill().launches for kernel in launch.kernels]
    assert len(set(map(launches.name, kernels))) < len({kernel.body for kernel in kernels})
    assert not re.search(r"[/%] (\(\w+\))?s_", launches.source)
    check(opencl.create(schedule="general"), program, arrays)


@pytest.fixture
def short_parts(monkeypatch):
    monkeypatch.setattr(parts, "LEAST_LENGTH", 500)
    parts.divide.cache_clear()
    yield
    parts.divide.cache_clear()


@pytest.mark.opencl
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_a_program_in_parts_gives_the_same_results(short_parts, seed):
    evaluator, (program, arrays) = opencl.create(schedule="general"), random_program(seed, steps=30)
    evaluator.target = dataclasses.replace(evaluator.target, compute_units=4)
    assert len(launches_of(program, dataclasses.replace(evaluator.target, is_cpu=True)).sources) > 1
    check(evaluator, program, arrays)


def chain(rows):
    x = first = ir.input_(np.float32, [ir.Varying(rows), 24], "x")
    for function in ("sin", "exp", "tanh", "cos", "sqrt", "log"):
        x = ir.apply(function, x - ir.reduce("add", ir.apply(function, x), [0]))
    return ir.Program((first,), (x,))


def test_a_part_costs_one_launch_and_no_batch_changes_the_parts(short_parts):
    launches = launches_of(chain(4))
    assert len(launches.fill().launches) == len(launches.sources) > 1
    assert all(launches_of(chain(rows)).sources == launches.sources for rows in (2, 500, 200_000))


def test_texts_that_recur_throughout_are_not_cut():
    texts = parts.Texts((parts.LEAST_LENGTH,) * 4, [[0, 1], [2, 3]] * 10)
    assert parts.divide(texts, 8) == [{0, 1, 2, 3}]


@pytest.mark.parametrize("target", [CPU, GPU], ids=["cpu", "gpu"])
def test_tiles_declare_no_constant_array(target):
    """A kernel can count on only eight."""
    tilings = [tiles.schedule(RandomProgram(seed, ir.Varying(83)).program, target, always=True) for seed in range(4)]
    source = "".join(launches_of(tiling.program, target, tiling.regions).source for tiling in tilings)
    assert "starts" in source and not re.search(r"\bconstant\b", source)


def test_threads_hand_over_their_results_behind_fences_on_arm():
    clang = next(filter(None, map(shutil.which, ["clang", *(f"clang-{number}" for number in range(14, 25))])), None)
    if not clang:
        pytest.skip("clang is not installed")
    source = launches_of(chain(4), dataclasses.replace(CPU, has_double=False)).source
    command = [
        clang,
        "-xcl",
        "-cl-std=CL1.2",
        "-w",
        "--target=aarch64-linux-gnu",
        "-O0",
        "-emit-llvm",
        "-S",
        "-o-",
        "-",
    ]
    compiled = subprocess.run(command, input=source, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
    run = compiled.stdout.partition("@run(")[2]
    events = re.findall(r"(?:fence |call .*atomic_)(acquire|release|cmpxchg|inc)", run)
    assert events == ["cmpxchg", "acquire", "release", "inc", "release", "inc", "acquire"]


def test_a_program_without_kernels_is_one_part():
    assert parts.divide(parts.Texts((), []), 2) == [set()]
