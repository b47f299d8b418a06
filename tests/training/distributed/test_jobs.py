"""How ranks start, share a machine, and end."""

import functools
import json
import os

import pytest

from tensorstream_py._src.training.distributed.sharing import share_of

PREAMBLE = """
import json, os, sys, threading, time
import tensorstream_py as tf, tensorstream_py.distributed as hvd
hvd.init()
"""
EXCHANGE = "hvd.allgather_object(0)"
slow = functools.partial(pytest.param, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("fate", "others", "complaint"),
    [
        ("raise KeyError('lost')", "time.sleep(1000)", "rank 1 failed"),
        ("os._exit(0)", EXCHANGE, "rank 1 has reached its end"),
        slow("raise KeyError('lost')", EXCHANGE, "KeyError: 'lost'"),
        slow("pass", EXCHANGE, "rank 1 has reached its end"),
        slow("sys.exit(0)", EXCHANGE, "rank 1 has reached its end"),
        slow("sys.exit(3)", EXCHANGE, "rank 1 has reached its end"),
        slow("sys.exit(3)", "pass", ""),
        slow("os._exit(1)", EXCHANGE, ""),
        slow("threading.Timer(0, os._exit, [0]).start(); time.sleep(1000)", EXCHANGE, ""),
    ],
)
def test_one_rank_ends_the_whole_job(launch, fate, others, complaint):
    job = launch(2, "-c", f"{PREAMBLE}\nif hvd.rank(): {fate}\nelse: {others}", check=False)
    assert job.returncode != 0 and complaint in job.stderr


@pytest.mark.slow
def test_early_exits_that_strand_nobody_are_no_failure(launch):
    script = f"""{PREAMBLE}
if not os.fork(): os._exit(0)
os.wait()
{EXCHANGE}
if hvd.rank(): os._exit(0)
time.sleep(0.5)
print("finished")
"""
    assert launch(2, "-c", script).stdout == "finished\n"


@pytest.mark.slow
def test_a_rank_that_never_joins_ends_the_job(launch, monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_START_TIMEOUT", "1")
    job = launch(2, "-c", f"import os\nassert os.environ['PMI_RANK'] == '0'{PREAMBLE}", check=False)
    assert job.returncode != 0 and "wait_for_all_ranks" in job.stderr


@pytest.mark.slow
def test_a_launcher_that_does_not_fit_is_noticed(launch, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    assert "4 ranks were started, but each is alone" in launch(None, "-c", PREAMBLE, check=False).stderr


@pytest.mark.slow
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
