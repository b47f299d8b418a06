"""Choosing a device, and sharing it among threads and processes."""

import concurrent.futures
import dataclasses
import os

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_evaluators import opencl
from tensorstream_evaluators.opencl import environment

pytestmark = pytest.mark.opencl


def test_a_device_is_chosen_by_its_number():
    device = next(device for device in opencl.devices() if not device.problem)
    assert tf.Session(evaluator=device.name).evaluator.device == device
    with pytest.raises(tf.errors.UnavailableError, match=rf"(?s)opencl:99 is not.*{device.name}.*works.*pocl"):
        tf.Session(evaluator="opencl:99")


def test_an_unknown_schedule_is_refused(monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_OPENCL_SCHEDULE", "fast")
    with pytest.raises(ValueError, match="'fast'; choose from auto"):
        tf.Session(evaluator="opencl")


CHOOSING = """
    import tensorstream_py as tf

    print("auto is", tf.Session(evaluator="auto").evaluator.name)
    try:
        tf.Session(evaluator="opencl")
    except tf.errors.UnavailableError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sabotage", "reason"),
    [
        ("import pyopencl; pyopencl.get_platforms = list", "Found: no device."),
        ("import sys; sys.modules['pyopencl'] = None", "pyopencl cannot be imported"),
        ("import os; os.environ['PYOPENCL_BUILD_OPTIONS'] = '-D probe=1'", "it cannot build and run a kernel"),
    ],
)
def test_without_a_device_that_works_auto_is_numpy_and_opencl_says_why(script, sabotage, reason):
    printed = script(f"    {sabotage}{CHOOSING}")
    assert "auto is numpy" in printed and reason in printed and "pocl-opencl-icd" in printed


def test_float64_is_refused_without_fp64():
    evaluator = opencl.create()
    evaluator.target = dataclasses.replace(evaluator.target, has_double=False)
    x = tf.placeholder(tf.float64, [None])
    with pytest.raises(tf.errors.UnimplementedError, match=r"'wave' is float64.*no double precision.*numpy"):
        tf.Session(evaluator=evaluator).run(tf.sin(x, name="wave"), {x: [1.0]})


def test_groups_shrink_to_what_a_kernel_allows(monkeypatch):
    import pyopencl

    monkeypatch.setattr(pyopencl.Kernel, "get_work_group_info", lambda *arguments: 100)
    x, session = tf.placeholder(tf.float32, [None]), tf.Session(evaluator=opencl.create(schedule="gpu"))
    total, feeds = tf.reduce_sum(x), {x: np.arange(1000)}
    assert session.run(total, feeds) == 499_500 and "groups of 64," in session.explain(total, feeds)


def test_starting_leaves_no_settings_behind_but_one(script):
    source = """
        import os, tensorstream_py as tf

        before = os.environ.copy()
        tf.Session(evaluator="opencl")
        print({name for name, _ in os.environ.items() ^ before.items()} - {"POCL_WORK_GROUP_SPECIALIZATION"})
    """
    assert script(source) == "set()"


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="threads are bound on Linux only")
@pytest.mark.parametrize(
    ("cores", "variables", "expected"),
    [
        ({0, 1}, {}, "1"),
        ({1}, {}, None),
        ({0, 1}, {"POCL_MAX_PTHREAD_COUNT": "1"}, None),
        ({0, 1}, {"POCL_AFFINITY": "0"}, "0"),
    ],
)
def test_threads_are_bound_only_in_a_process_that_has_every_core(monkeypatch, cores, variables, expected):
    monkeypatch.setattr(os, "environ", dict(variables))
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: cores)
    with environment.starting_drivers():
        assert os.environ.get("POCL_AFFINITY") == expected


@pytest.mark.parametrize("size", [3, 300_000], ids=["inline", "on workers"])
def test_threads_share_a_session_or_have_their_own(size):
    x, total = tf.placeholder(tf.int32, [None]), tf.Variable(0)
    add, graph = total.assign_add(tf.reduce_sum(x)), tf.get_default_graph()
    common = tf.Session(evaluator="opencl")
    common.run(total.initializer)

    def count(number):
        own, feeds = tf.Session(graph=graph, evaluator="opencl"), {x: np.full(size, number, np.int32)}
        own.run(total.initializer)
        for _ in range(50):
            own.run(add, feeds)
            common.run(add, feeds)
        return own.run(total)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(count, range(4)))
    assert totals == [50 * size * number for number in range(4)]
    assert common.run(total) == sum(totals)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_forked_child_is_told_and_does_not_hang_or_harm_its_parent(script):
    source = """
        import os, sys, numpy as np, tensorstream_py as tf

        x, session = tf.placeholder(tf.float32, [None]), tf.Session(evaluator="opencl")
        doubled, feeds = 2 * x, {x: np.ones(10**6)}
        session.run(doubled, feeds)
        if not os.fork():
            for attempt in (lambda: session.run(doubled, feeds), lambda: tf.Session(evaluator="opencl")):
                try:
                    attempt()
                except tf.errors.UnavailableError as error:
                    print("spawn" in str(error))
            print(tf.Session(evaluator="auto").run(doubled, feeds)[0])
            sys.exit()
        print(os.wait()[1], session.run(doubled, {x: [3]}), flush=True)
    """
    assert script(source).splitlines()[:4] == ["True", "True", "2.0", "0 [6.]"]
