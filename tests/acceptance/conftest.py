from pathlib import Path

import pytest

OTHER_PEOPLES_DATA = Path(__file__).parents[3] / "shared" / "data"
NEED_IT = {"test_training_graph_from_tensorflow_1", "test_images_decode"}


@pytest.fixture(autouse=True)
def other_peoples_data(request, monkeypatch):
    """These files are not ours to copy, so the cases that read them look beside the repository."""
    if request.path.name == "test_files.py" and request.node.name in NEED_IT:
        if not (OTHER_PEOPLES_DATA / "tensorstream").is_dir():
            pytest.skip("needs ../shared")
        monkeypatch.setattr(request.module, "DATA", OTHER_PEOPLES_DATA)


def pytest_itemcollected(item):
    if item.path.name == "test_survival.py":  # each case is a process of its own
        item.add_marker(pytest.mark.slow)
