"""How ranks start, share a machine, and end."""

import json
import os

import pytest

from tensorstream_py.distributed.sharing import share_of

PREAMBLE = """
import json, os, sys, time
import tensorstream_py as tf, tensorstream_py.distributed as hvd
hvd.init()
"""


@pytest.mark.parametrize(
    ("fate", "others", "complaint"),
    [
        ("raise KeyError('lost')", "hvd.allgather_object(0)", "KeyError: 'lost'"),
        ("raise KeyError('lost')", "time.sleep(1000)", "rank 1 failed"),
        ("sys.exit(3)", "hvd.allgather_object(0)", "rank 1 has reached its end"),
        pytest.param("sys.exit(0)", "hvd.allgather_object(0)", "rank 1 has reached its end", marks=pytest.mark.slow),
        pytest.param("sys.exit(3)", "pass", "", marks=pytest.mark.slow),
        pytest.param("os._exit(1)", "hvd.allgather_object(0)", "", marks=pytest.mark.slow),
    ],
)
def test_one_rank_ends_the_whole_job(launch, fate, others, complaint):
    job = launch(2, "-c", f"{PREAMBLE}\nif hvd.rank(): {fate}\nelse: {others}", check=False)
    assert job.returncode != 0 and complaint in job.stderr


def test_a_rank_that_never_joins_ends_the_job(launch, monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_START_TIMEOUT", "1")
    job = launch(2, "-c", f"import os\nassert os.environ['PMI_RANK'] == '0'{PREAMBLE}", check=False)
    assert job.returncode != 0 and "wait_for_all_ranks" in job.stderr


def test_a_launcher_that_does_not_fit_is_noticed(launch, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    assert "4 ranks were started, but each is alone" in launch(None, "-c", PREAMBLE, check=False).stderr


def test_a_horovod_script_runs_unchanged(launch, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import tensorflow as tf, horovod.tensorflow as hvd\n"
        "hvd.init()\n"
        "total = tf.Session().run(hvd.allreduce(hvd.rank() + 1, op=hvd.Sum))\n"
        "if hvd.rank() == 0: print(total)\n"
    )
    assert launch(2, "-m", "tensorstream_py", "run", "--evaluator", "numpy", script).stdout == "3\n"


@pytest.mark.opencl
def test_ranks_take_their_own_devices_and_cores(launch, monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread")
    report = """
import threadpoolctl
evaluator = tf.Session(evaluator="opencl").evaluator
threads = [evaluator.target.compute_units, *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())]
everyone = hvd.allgather_object([evaluator.device, max(threads)])
if hvd.rank() == 0: print(json.dumps(everyone))
"""
    devices, threads = zip(*json.loads(launch(2, "-c", PREAMBLE + report).stdout))
    if "Portable Computing Language" in devices[0][2]:
        assert devices[0][0] != devices[1][0]
        assert sum(threads) <= max(2, os.cpu_count())


@pytest.mark.parametrize(
    ("allowed", "shares"),
    [
        ([[0, 1, 2, 3, 4]] * 2, [([0, 1], 2), ([2, 3], 2)]),
        ([[0, 1]] * 3, [([0, 1], 1)] * 3),
        ([[0, 1], [2, 3], [0, 1]], [([0], 1), ([2, 3], 2), ([1], 1)]),
    ],
)
def test_shares_of_the_cores(allowed, shares):
    assert [share_of(allowed, rank) for rank in range(len(allowed))] == shares
