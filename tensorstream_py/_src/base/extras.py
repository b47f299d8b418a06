"""Optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        advice = f'In a clone of tensorstream_py, run: pip install ".[{extra}]"'
        raise ImportError(f"{purpose} needs {module}, which the `{extra}` extra brings. {advice}") from error
