import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tensorstream_evaluators import opencl


@pytest.fixture(params=["general", "gpu"])
def general(request):
    """An evaluator that uses only the general schedule: as for a CPU, and as for a GPU."""
    return opencl.create(schedule=request.param)


@pytest.fixture
def script():
    """Runs Python source in a new process with these environment variables, and gives what it printed."""

    def run(source, under=(), **variables):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])}
        environment |= {name: str(setting) for name, setting in variables.items()}
        command = [*under, sys.executable, "-c", textwrap.dedent(source)]
        finished = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
        assert finished.returncode == 0, finished.stderr
        return (finished.stdout + finished.stderr).strip()

    return run
