import shutil
from pathlib import Path

import pytest

import tensorstream_py as tf

collect_ignore = ["fixtures", "ask_tensorflow.py"]  # they need TensorFlow


@pytest.fixture(autouse=True)
def graph(monkeypatch):
    """A fresh default graph, and NumPy unless the test asks for each `evaluator`."""
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", "numpy")
    with tf.Graph().as_default() as graph:
        yield graph


@pytest.fixture(scope="session")
def written_by_tensorflow(tmp_path_factory):
    """The folder that fixtures/record.py made."""
    folder = tmp_path_factory.mktemp("tensorflow")
    shutil.unpack_archive(Path(__file__).parent / "fixtures" / "tensorflow.zip", folder)
    return folder
