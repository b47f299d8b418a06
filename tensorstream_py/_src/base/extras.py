"""Optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module}, which the `{extra}` extra brings. {_advice(extra)}") from error


def _advice(extra: str) -> str:
    """Whoever installed a wheel or a git URL has no clone, so the command names the extra's own packages."""
    from importlib import metadata  # it is slow to import

    requirements = (line for each in metadata.distributions(name="tensorstream_py") for line in each.requires or ())
    pairs = (line.partition(";") for line in requirements)
    packages = {f'"{package.strip()}"' for package, _, marker in pairs if f"'{extra}'" in marker.replace('"', "'")}
    if packages:
        return f"Run: pip install {' '.join(sorted(packages))}"
    return f'In a clone of tensorstream_py, run: pip install ".[{extra}]"'
