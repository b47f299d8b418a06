"""Several ranks train as one process does on all their data."""

import json
from pathlib import Path

import numpy as np
import pytest

JOB = Path(__file__).with_name("jobs") / "training.py"


@pytest.mark.parametrize("name", ["numpy", pytest.param("opencl", marks=[pytest.mark.opencl, pytest.mark.slow])])
def test_ranks_follow_one_process(launch, monkeypatch, name):
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", name)
    (alone,) = json.loads(launch(None, JOB, "compare").stdout)
    assert alone["adam"][-1] < alone["adam"][0] / 2
    for ranks in (2, 3):
        everyone = json.loads(launch(ranks, JOB, "compare").stdout)
        assert everyone == [everyone[0]] * ranks  # to the last bit
        for way, values in alone.items():
            np.testing.assert_allclose(everyone[0][way], values, rtol=1e-6, err_msg=f"{way} on {ranks} ranks")


def test_a_killed_job_resumes_on_another_number_of_ranks(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", "numpy")
    (whole,) = json.loads(launch(None, JOB, "resumable", tmp_path / "whole").stdout)
    assert launch(2, JOB, "resumable", tmp_path / "cut", 6, check=False).returncode != 0
    resumed, *_ = json.loads(launch(3, JOB, "resumable", tmp_path / "cut").stdout)
    np.testing.assert_allclose(resumed, whole[4:], rtol=1e-9)
