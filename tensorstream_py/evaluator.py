"""What an evaluator is, and the choice of one by name.

A third party adds one by naming a `Provider`, usually a module, in the `tensorstream_py.evaluators` entry points.
"""

from ._src.base.namespaces import publish as _publish
from ._src.runtime.evaluator import (
    Device as Device,
    Evaluator as Evaluator,
    Executable as Executable,
    Provider as Provider,
    Scatter as Scatter,
    Timing as Timing,
)

_publish(__name__)
