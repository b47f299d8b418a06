"""The collectives, alone and on several ranks."""

import sys
from pathlib import Path

import pytest

import tensorstream_py as tf
import tensorstream_py.distributed as hvd

JOB = Path(__file__).with_name("jobs") / "collectives.py"


@pytest.mark.parametrize("ranks", [2, *(pytest.param(ranks, marks=pytest.mark.slow) for ranks in (None, 3))])
def test_values_derivatives_and_errors(launch, monkeypatch, ranks):
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", "numpy")
    assert launch(ranks, JOB).stdout.count("passed") == (ranks or 1)


@pytest.mark.slow
@pytest.mark.opencl
def test_the_same_on_opencl(launch, monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", "opencl")
    assert launch(2, JOB).stdout.count("passed") == 2


@pytest.fixture
def alone(monkeypatch):
    """A job of one rank, on a machine without mpi4py."""
    monkeypatch.setitem(sys.modules, "mpi4py.MPI", None)
    hvd.init()
    yield
    hvd.shutdown()


def test_one_rank_needs_no_mpi(alone):
    assert (hvd.rank(), hvd.size()) == (0, 1)
    assert hvd.mpi_enabled() and not hvd.nccl_built()
    assert tf.Session(evaluator="numpy").run(hvd.allreduce(3.0)) == 3


def test_several_ranks_name_the_missing_extra(alone, monkeypatch):
    hvd.shutdown()
    monkeypatch.setenv("PMI_SIZE", "2")
    with pytest.raises(ImportError, match="the `mpi` extra"):
        hvd.init()
    with pytest.raises(ValueError, match=r"hvd\.init"):
        hvd.rank()


@pytest.mark.parametrize(
    ("attempt", "error"),
    [
        (lambda: hvd.allreduce(1.0, compression=hvd.Compression.fp16), NotImplementedError),
        (lambda: hvd.allreduce(1.0, average=True, op=hvd.Sum), ValueError),
        (lambda: hvd.allreduce(1.0, op="sum"), TypeError),
        (lambda: hvd.allreduce(True), TypeError),
        (lambda: hvd.broadcast(1.0, root_rank=1), ValueError),
        (lambda: hvd.DistributedOptimizer(tf.train.AdamOptimizer(), backward_passes_per_step=2), NotImplementedError),
        (lambda: hvd.DistributedOptimizer(tf.train.AdamOptimizer(), op=hvd.Max), ValueError),
        (lambda: hvd.DistributedOptimizer(tf.train.AdamOptimizer), TypeError),
        (lambda: hvd.DistributedGradientTape, AttributeError),
    ],
)
def test_refusals(alone, attempt, error):
    with pytest.raises(error):
        attempt()
