from pathlib import Path

import pytest

OTHER_PEOPLES_DATA = Path(__file__).parents[3] / "shared" / "data"

# For each case that needs them: the name under which its module looks for the files, and their folder.
NEED_IT = {
    **dict.fromkeys(["test_training_graph_from_tensorflow_1", "test_images_decode"], ("DATA", "")),
    **dict.fromkeys(
        [
            "test_checkpoint_with_a_compressed_index",
            "test_single_file_checkpoint",
            "test_graph_without_a_version_takes_feeds_of_any_shape",
            "test_graph_restores_through_its_own_saver_ops",
        ],
        ("PUBLISHED", "published"),
    ),
}


@pytest.fixture(autouse=True)
def other_peoples_data(request, monkeypatch):
    """These files are not ours to copy, so the cases that read them look beside the repository."""
    if request.node.name in NEED_IT:
        if not OTHER_PEOPLES_DATA.is_dir():
            pytest.skip("needs ../shared")
        name, folder = NEED_IT[request.node.name]
        monkeypatch.setattr(request.module, name, OTHER_PEOPLES_DATA / folder)


def pytest_itemcollected(item):
    if item.path.name == "test_survival.py":  # each case is a process of its own
        item.add_marker(pytest.mark.slow)
