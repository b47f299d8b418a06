"""Running a sample as a script."""

import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a sample in an empty folder, and gives its lines of output."""

    def run(name, arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *arguments.split()])
        runpy.run_path(str(ROOT / "samples" / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run
