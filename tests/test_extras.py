"""The error for a missing extra gives a command that works where the user is."""

from importlib import metadata
from types import SimpleNamespace

import pytest

from tensorstream_py._src.base import extras

INSTALLED = SimpleNamespace(
    requires=["numpy>=2", "b>=1; extra == 'files'", 'a>=2.7; extra == "files"', "c>=3; extra == 'profiles'"]
)


@pytest.mark.parametrize(
    ("found", "command"), [([INSTALLED], 'pip install "a>=2.7" "b>=1"'), ([], 'pip install ".[files]"')]
)
def test_the_command_names_the_packages_if_the_library_is_installed(found, command, monkeypatch):
    monkeypatch.setattr(metadata, "distributions", lambda name: found)
    with pytest.raises(ImportError) as caught:
        extras.require("no_such_module", "files", "Saving")
    assert str(caught.value).endswith(command)
