"""The options that TF1 scripts pass to a session."""

import copy
from types import SimpleNamespace
from typing import Any


class _Options(SimpleNamespace):
    """TensorFlow's knobs for placement, threads and memory. They are accepted, and none of them changes a result."""

    def __getattr__(self, name: str) -> Any:
        if not name.endswith(("_options", "experimental")):
            raise AttributeError(f"{type(self).__name__}.{name} is unsupported")
        return vars(self).setdefault(name, _Options())

    def MergeFrom(self, other: "_Options") -> None:
        """Copy the options that are set in `other`, and keep the rest."""
        vars(self).update(copy.deepcopy(vars(other)))

    def CopyFrom(self, other: "_Options") -> None:
        """Replace these options by a copy of `other`."""
        vars(self).clear()
        self.MergeFrom(other)


class GPUOptions(_Options):
    """The `gpu_options` of a `ConfigProto`."""

    allow_growth, per_process_gpu_memory_fraction, visible_device_list = False, 0.0, ""


class GraphOptions(_Options):
    """The `graph_options` of a `ConfigProto`."""


class OptimizerOptions(_Options):
    """The `optimizer_options` of a `GraphOptions`, and the names of their levels."""

    L0, L1, DEFAULT, OFF, ON_1, ON_2 = -1, 0, 0, -1, 1, 2


class ConfigProto(_Options):
    """Of these, only `log_device_placement` and `operation_timeout_in_ms` have an effect."""

    allow_soft_placement = log_device_placement = use_per_session_threads = False
    inter_op_parallelism_threads = intra_op_parallelism_threads = operation_timeout_in_ms = 0

    def __init__(self, **options: Any) -> None:
        given = {name: value for name, value in options.items() if value is not None}
        super().__init__(**{"device_count": {}, "gpu_options": GPUOptions(), **given})


class RunOptions(_Options):
    """The `options` of `Session.run`, and the names of the trace levels."""

    NO_TRACE, SOFTWARE_TRACE, HARDWARE_TRACE, FULL_TRACE = range(4)
    trace_level = timeout_in_ms = 0


class RunMetadata(_Options):
    """It holds only `step_stats`, the times of the kernels, after a run whose options have a `trace_level`."""

    def SerializeToString(self) -> bytes:
        """The bytes of an empty message, for `FileWriter.add_run_metadata`."""
        return b""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"RunMetadata.{name} is unsupported. Use tf.profile_for(session), or Session.explain.")
