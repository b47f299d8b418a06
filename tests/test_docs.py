"""The examples of each page run, and its links lead somewhere.

A page's `python` blocks run in order, in one process. The commands of its `console` blocks run in a folder with its
blocks that have a file's name as their title, and print what is shown, where `...` stands for any text.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, opening):
    return re.findall(rf"^```{opening}\n(.*?)^```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_examples_run(page, tmp_path):
    (tmp_path / "examples.py").write_text("\n".join(blocks(page, "python")))
    run = subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")])
def test_commands_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name, text in blocks(page, r'py title="([\w.]+)"'):
        (tmp_path / name).write_text(text)
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        run = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert doctest.OutputChecker().check_output(shown, run.stdout, doctest.ELLIPSIS), run
        assert run.returncode == 0 or command == "tensorstream check .", run  # it fails when it finds something


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", PAGES[page].read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []


def test_the_gallery_has_every_sample():
    gallery = PAGES["samples.md"].read_text()
    assert [path.name for path in ROOT.glob("samples/*.py") if path.name not in gallery] == []


def test_the_table_of_environment_variables_is_that_of_the_code():
    sources = [*ROOT.glob("tensorstream_py/**/*.py"), *ROOT.glob("evaluators/**/*.py")]
    read = {name for path in sources for name in re.findall(r'"(TENSORSTREAM_\w+)"', path.read_text())}
    assert set(re.findall(r"TENSORSTREAM_\w+", PAGES["environment.md"].read_text())) == read
