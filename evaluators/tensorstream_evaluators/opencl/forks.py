"""What a forked child may do with its parent's OpenCL objects: nothing.

The drivers' threads stay with the parent, so the child would wait for ever for its first kernel. Nor may it release
an object, even as it exits, since a GPU's driver would destroy the parent's.
"""

import ctypes
import os
import weakref
from typing import Any

EXPLANATION = (
    "OpenCL was in use before this process was forked, and drivers do not survive a fork. "
    "Start processes with multiprocessing's 'spawn' method, or fork before the first Session is made."
)

is_lost = False

# A WeakSet's callback is Python code, in which an exception from a signal handler, such as Ctrl-C's, would be lost.
_owners: set[weakref.ref[Any]] = set()


def register(owner: object) -> None:
    """Say that `owner` holds OpenCL objects."""
    _owners.add(weakref.ref(owner, _owners.discard))


def _abandon() -> None:
    global is_lost
    is_lost = bool(_owners)
    for owner in list(_owners):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner()))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon)
