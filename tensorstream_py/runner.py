"""What `tensorstream run` does for a script, for a notebook or a process that it did not start."""

from ._src.base.namespaces import publish as _publish
from ._src.runner.script import install as install

_publish(__name__)
