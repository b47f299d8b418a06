"""The arguments that an object was made with, for `get_config`."""

import inspect
from typing import Any

from .dtypes import DType


def config_of(instance: Any) -> dict[str, Any]:
    """Each argument of the class that `instance` keeps under its name, with or without an underscore before it."""
    config = {}
    for name in inspect.signature(type(instance)).parameters:
        kept = [attribute for attribute in (name, f"_{name}") if attribute in vars(instance)]
        if kept and not name.startswith("_"):
            value = getattr(instance, kept[0])
            config[name] = value.name if isinstance(value, DType) else value
    return config
