"""The samples that solve differential equations: each runs briefly, and learns."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import tensorstream_py as tf
import tensorstream_py.distributed as hvd

ROOT = Path(__file__).parents[2]
PAPERS_DATA = ROOT.parent / "shared" / "data" / "burgers_shock.mat"


def error_in(lines):
    return float(re.fullmatch(r"relative L2 error: (\S+)", lines[-1])[1])


@pytest.fixture
def burgers():
    return runpy.run_path(str(ROOT / "samples" / "burgers.py"))


@pytest.mark.slow
@pytest.mark.parametrize(("optimizer", "iterations"), [("lbfgs", 200), ("broyden", 200), ("gauss-newton", 25)])
def test_burgers(run, tmp_path, evaluator, optimizer, iterations):
    """The error starts above 0.5."""
    flags = f"--evaluator {evaluator} --optimizer {optimizer} --points 500 --iterations {iterations} --plot u.png"
    assert error_in(run("burgers.py", flags)) < 0.5
    assert (tmp_path / "u.png").read_bytes().startswith(b"\x89PNG")


def test_the_cole_hopf_solution_solves_the_equation(burgers):
    x, h = np.linspace(-1, 1, 201), 1e-5
    left, u, right = (burgers["cole_hopf"](x + shift, np.array([0, 0.5 - h, 0.5, 0.5 + h])) for shift in (-h, 0, h))
    u_t, u_x, u_xx = (u[:, 3] - u[:, 1]) / (2 * h), (right - left) / (2 * h), (right - 2 * u + left) / h**2
    np.testing.assert_allclose(u_t + u[:, 2] * u_x[:, 2], 0.01 / np.pi * u_xx[:, 2], atol=1e-3)
    np.testing.assert_allclose(u[:, 0], -np.sin(np.pi * x), atol=1e-12)
    np.testing.assert_allclose(u[[0, -1]], 0, atol=1e-12)


@pytest.mark.skipif(not PAPERS_DATA.exists(), reason="needs ../shared/data")
def test_the_cole_hopf_solution_is_the_papers(burgers):
    for ours, theirs in zip(burgers["reference_solution"](None), burgers["reference_solution"](PAPERS_DATA)):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("name", ["numpy", pytest.param("opencl", marks=[pytest.mark.opencl, pytest.mark.slow])])
def test_plate(run, tmp_path, name):
    assert error_in(run("plate.py", f"--evaluator {name} --points 200 --iterations 80")) < 0.05
    assert (tmp_path / "plate.png").exists()


@pytest.mark.slow
def test_navier_stokes_resumes_and_nears_the_viscosity(run, monkeypatch, request, evaluator):
    monkeypatch.setitem(sys.modules, "mpi4py.MPI", None)  # one rank needs no MPI, and this process should not start it
    request.addfinalizer(hvd.shutdown)
    options = f"--evaluator {evaluator} --points 200 --checkpoints saved"
    with tf.Graph().as_default():
        run("navier_stokes.py", f"{options} --steps 20 --iterations 0")
    lines = run("navier_stokes.py", f"{options} --steps 30 --iterations 300")
    assert lines[0].endswith("model-20")
    assert float(lines[-1].split()[1]) == pytest.approx(0.1, rel=0.15)
