"""Starting ranks on this machine, under a real mpiexec."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PATIENCE = 300  # seconds, after which a job counts as hung


@pytest.fixture
def launch():
    """`launch(ranks, *arguments)` runs Python on that many ranks, or without mpiexec for None."""
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    mpiexec = shutil.which("mpiexec", path=search_path)
    assert mpiexec, "these tests need the mpi extra"

    def run(ranks, *arguments, check=True):
        command = [*([mpiexec, "-n", ranks] if ranks else []), sys.executable, *arguments]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(list(map(str, command)), text=True, **pipes) as job:
            try:
                output, complaints = job.communicate(timeout=PATIENCE)
            finally:
                job.terminate()  # which mpiexec passes on to its ranks
        assert not check or job.returncode == 0, output + complaints
        return subprocess.CompletedProcess(command, job.returncode, output, complaints)

    return run
