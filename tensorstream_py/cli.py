"""The command line, as a function."""

from ._src.runner.cli import main as main

__all__ = ["main"]
