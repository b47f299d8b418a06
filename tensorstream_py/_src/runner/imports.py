"""Making `import tensorflow` and `import horovod.tensorflow` give this library."""

import functools
import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import tensorstream_py

from ..base import unsupported
from . import internal_names, libraries

ROOTS = ("tensorflow", "horovod")
STAND_INS = os.path.join(os.path.dirname(__file__), "stand_ins")

# TensorFlow's internal modules, by the public namespace that has their names.
_INTERNALS = {
    "": {
        "core.framework": "graph_pb2 summary_pb2",
        "core.protobuf": "config_pb2",
        "core.util": "event_pb2",
        "python.client": "device_lib session",
        "python.framework": "constant_op dtypes importer ops random_seed sparse_tensor tensor_shape tensor_util",
        "python.ops": (
            "array_ops check_ops clip_ops control_flow_ops custom_gradient functional_ops gen_array_ops gen_math_ops "
            "gradients gradients_impl init_ops linalg_ops math_ops random_ops script_ops state_ops "
            "variable_scope variables data_flow_ops io_ops parsing_ops string_ops "
            "logging_ops sparse_ops tensor_array_ops"
        ),
    },
    "_src.libraries.internals": {"python": "pywrap_tensorflow", "python.client": "timeline"},
    "app": {"python.platform": "app"},
    "compat": {"python.util": "compat"},
    "contrib.framework": {"contrib.framework.python": "framework ops", "contrib.framework.python.ops": "variables"},
    "contrib.layers": {
        "contrib.layers.python": "layers",
        "contrib.layers.python.layers": "initializers layers normalization optimizers regularizers",
    },
    "contrib.layers.utils": {"python.layers": "utils"},
    "contrib.learn": {"contrib.learn.python": "learn"},
    "contrib.lookup": {"python.ops": "lookup_ops"},
    "contrib.metrics": {"contrib.metrics.python.ops": "metric_ops"},
    "contrib.nccl": {"python.ops": "nccl_ops"},
    "contrib.rnn": {"contrib.rnn.python.ops": "core_rnn_cell rnn rnn_cell"},
    "contrib.seq2seq": {
        "contrib.seq2seq.python.ops": "attention_wrapper basic_decoder beam_search_decoder decoder helper loss"
    },
    "contrib.slim": {"contrib.slim.python": "slim"},
    "contrib.training": {"contrib.training.python.training": "hparam"},
    "data": {"python.data.ops": "dataset_ops iterator_ops readers"},
    "errors": {"python.framework": "errors errors_impl"},
    "flags": {"python.platform": "flags"},
    "gfile": {"python.platform": "gfile"},
    "graph_util": {"python.framework": "graph_util"},
    "image": {"python.ops": "gen_image_ops image_ops image_ops_impl"},
    "keras": {"python": "keras", "contrib": "keras"},
    "layers": {"python.layers": "base convolutional core layers normalization pooling"},
    "linalg": {"python.ops": "linalg"},
    "logging": {"python.platform": "tf_logging"},
    "metrics": {"python.ops": "metrics metrics_impl"},
    "nest": {"python.util": "nest"},
    "nn": {"python.ops": "embedding_ops gen_nn_ops nn nn_impl nn_ops rnn"},
    "nn.rnn_cell": {"python.ops": "rnn_cell rnn_cell_impl"},
    "python_io": {"python.lib.io": "python_io tf_record"},
    "parallel_for": {
        "python.ops": "parallel_for",
        "python.ops.parallel_for": "control_flow_ops gradients",
    },
    "saved_model": {"python": "saved_model", "python.saved_model": "signature_def_utils_impl simple_save utils_impl"},
    "test": {"python.platform": "googletest test"},
    "train": {
        "core.example": "example_pb2 feature_pb2",
        "python.framework": "graph_io",
        "python.training": (
            "adadelta adagrad adam gradient_descent momentum moving_averages optimizer rmsprop saver training "
            "training_util coordinator input monitored_session queue_runner queue_runner_impl supervisor"
        ),
    },
}
_HOMES = {
    "tensorflow": "",
    "horovod.tensorflow": "distributed",
    "horovod.tensorflow.compression": "distributed",
    "horovod.tensorflow.mpi_ops": "distributed",
    "tensorflow.contrib.learn.python.learn.datasets.mnist": "examples.tutorials.mnist.input_data",
    **{
        f"tensorflow.{package}.{module}": home
        for home, packages in _INTERNALS.items()
        for package, modules in packages.items()
        for module in modules.split()
    },
}


def namespace(name: str) -> ModuleType:
    """The module that stands for the module `name` of TensorFlow or Horovod, else ModuleNotFoundError."""
    parent, _, last = name.rpartition(".")
    found: ModuleType | None = tensorstream_py
    if name in _HOMES:
        for part in filter(None, _HOMES[name].split(".")):
            found = _submodule(found, part)
    else:
        found = _submodule(namespace(parent), last) if parent else None
    if found is None and any(other.startswith(f"{name}.") for other in _HOMES):
        return ModuleType(name)  # it only leads to others
    if found is None:
        # With a `name`, `from tensorflow import data` would replace this message by Python's own.
        raise ModuleNotFoundError(explain(name))
    if name in internal_names.BY_MODULE:
        found = Alias(found.__name__, found)
        vars(found).update(internal_names.BY_MODULE[name])
    return found


def _submodule(parent: ModuleType | None, name: str) -> ModuleType | None:
    member = getattr(parent, name, None)
    if member is None and parent and hasattr(parent, "__path__"):
        full_name = f"{parent.__name__}.{name}"
        member = importlib.util.find_spec(full_name) and importlib.import_module(full_name)
    return member if isinstance(member, ModuleType) else None


def explain(name: str) -> str:
    root, _, rest = name.replace(".compat.v1.", ".", 1).partition(".")
    if root == "horovod":
        return f"{name} is unsupported. docs/api.md lists what horovod.tensorflow offers, under `distributed`."
    return unsupported.explain(rest)


class Alias(ModuleType):
    """One of the library's modules under another name. The import system marks a module with the name it asked for."""

    def __init__(self, name: str, target: ModuleType) -> None:
        super().__init__(name, target.__doc__)
        self.__wrapped__ = target

    def __getattr__(self, name: str) -> Any:
        if name == "__version__" and self.__wrapped__ is tensorstream_py:  # scripts branch on it
            return libraries.version_for(sys._getframe(1).f_globals.get("__name__", ""))
        try:
            member = getattr(self.__wrapped__, name)
        except AttributeError as error:
            if f"{self.__name__}.{name}" in _HOMES:
                return importlib.import_module(f"{self.__name__}.{name}")
            if name.startswith("__") or unsupported.is_explained(error):
                raise
            raise unsupported.UnsupportedError(explain(f"{self.__name__}.{name}")) from None
        if member is tensorstream_py or member is tensorstream_py.compat:
            return importlib.import_module(f"{self.__name__}.{name}")
        return member

    def __dir__(self) -> list[str]:
        return dir(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle saves a function with the modules that it names, but knows no subclass of theirs."""
        return importlib.import_module, (self.__name__,)


class _Importer:
    """It comes first in `sys.meta_path` and never declines, so an installed TensorFlow is never reached."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in ROOTS:
            return None
        return ModuleSpec(name, self, loader_state=namespace(name), is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return Alias(spec.name, spec.loader_state)

    def exec_module(self, module: ModuleType) -> None:
        pass


@functools.cache
def install() -> None:
    sys.meta_path.insert(0, _Importer())
    libraries.choose_back_ends()


def replace(name: str) -> None:
    """Put the alias in the place of the stand-in that is being imported as `name`."""
    del sys.modules[name]
    importlib.import_module(name)
