"""Several ranks train as one process does on all their data."""

import json
from pathlib import Path

import numpy as np
import pytest

JOB = Path(__file__).with_name("jobs") / "training.py"
HOROVOD_SCRIPT = """
import sys
import tensorflow as tf
import horovod.tensorflow as hvd

hvd.init()
w = tf.Variable(100.0 * hvd.rank())
target = 8 + 2 * hvd.rank() - (hvd.size() - 1)  # 8 on average, so each step halves the way there
step = tf.train.get_or_create_global_step()
train = hvd.DistributedOptimizer(tf.train.GradientDescentOptimizer(0.25)).minimize((w - target) ** 2, step)


class Report(tf.train.SessionRunHook):
    def end(self, session):
        everyone = hvd.allgather_object([int(value) for value in session.run([step, w])])
        if hvd.rank() == 0:
            print(everyone)


hooks = [hvd.BroadcastGlobalVariablesHook(0), tf.train.StopAtStepHook(last_step=int(sys.argv[2])), Report()]
with tf.train.MonitoredTrainingSession(checkpoint_dir=None if hvd.rank() else sys.argv[1], hooks=hooks) as session:
    while not session.should_stop():
        session.run(train)
"""


@pytest.mark.slow
def test_ranks_follow_one_process(launch, evaluator):
    (alone,) = json.loads(launch(None, JOB, "compare").stdout)
    assert alone["adam"][-1] < alone["adam"][0] / 2
    for ranks in (2, 3):
        everyone = json.loads(launch(ranks, JOB, "compare").stdout)
        assert everyone == [everyone[0]] * ranks  # to the last bit
        for way, values in alone.items():
            np.testing.assert_allclose(everyone[0][way], values, rtol=1e-6, err_msg=f"{way} on {ranks} ranks")


@pytest.mark.slow
def test_a_killed_job_resumes_on_another_number_of_ranks(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", "numpy")
    (whole,) = json.loads(launch(None, JOB, "resumable", tmp_path / "whole").stdout)
    assert launch(2, JOB, "resumable", tmp_path / "cut", 6, check=False).returncode != 0
    resumed, *_ = json.loads(launch(3, JOB, "resumable", tmp_path / "cut").stdout)
    np.testing.assert_allclose(resumed, whole[4:], rtol=1e-9)


def test_a_horovod_script_trains_and_resumes(launch, tmp_path):
    def ends_at(ranks, last_step):
        script = tmp_path / "script.py"
        script.write_text(HOROVOD_SCRIPT)
        job = launch(ranks, "-m", "tensorstream_py", "run", "--evaluator", "numpy", script, tmp_path, last_step)
        return json.loads(job.stdout)

    assert ends_at(2, 2) == [[2, 6]] * 2
    assert ends_at(None, 3) == [[3, 7]]
