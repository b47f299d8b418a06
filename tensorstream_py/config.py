"""The options that TF1 scripts pass to a session."""

from types import SimpleNamespace
from typing import Any

__all__ = ["ConfigProto", "GPUOptions", "GraphOptions", "OptimizerOptions", "RunMetadata", "RunOptions"]


class _Options(SimpleNamespace):
    """TensorFlow's knobs for placement, threads and memory. They are accepted, and none of them changes a result."""

    def __getattr__(self, name: str) -> Any:
        if not name.endswith(("_options", "experimental")):
            raise AttributeError(name)
        return vars(self).setdefault(name, _Options())


class GPUOptions(_Options):
    pass


class GraphOptions(_Options):
    pass


class OptimizerOptions(_Options):
    L0, L1, DEFAULT, OFF, ON_1, ON_2 = -1, 0, 0, -1, 1, 2


class ConfigProto(_Options):
    """Of these, only `log_device_placement` has an effect."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"allow_soft_placement": True, "log_device_placement": False, "device_count": {}, **options})


class RunOptions(_Options):
    NO_TRACE, SOFTWARE_TRACE, HARDWARE_TRACE, FULL_TRACE = range(4)


class RunMetadata(_Options):
    pass
