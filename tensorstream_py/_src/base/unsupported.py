"""The error for a TensorFlow name that is left out, with what to use instead. docs/migrating.md lists them."""

import fnmatch

# The first advice with a pattern that matches a name, as it follows `tf.`, is given.
_ADVICE = {
    "For imperative code use `from tensorstream_py import nd, autograd`": (
        "enable_eager_execution enable_v2_behavior GradientTape contrib.eager python.eager compat.v2"
    ),
    "Call the Python function once to build its graph, and run that in a Session": "function wrap_function autograph",
    "Prepare the features with tf.lookup, tf.strings or NumPy, and feed a tf.placeholder": "feature_column",
    "Keep the entries in a Python dict, and use tf.py_func": "*lookup*.Mutable* *lookup*.Dense*",
    "Load the data with NumPy or tf.data": "keras.datasets.* keras.preprocessing contrib.learn.datasets",
    "Build the model from tf.layers, and call Session.run in a loop": (
        "estimator contrib.estimator contrib.learn.* optimizers keras.optimizers keras.metrics keras.callbacks"
    ),
    "Use tf.train.MonitoredTrainingSession": "train.WorkerSessionCreator",
    "Subclass tf.train.SessionRunHook": "train.*Hook train.*Listener",
    "scikit-learn has such models": "contrib.factorization contrib.tensor_forest contrib.boosted_trees",
    "Write the metric in ops, and accumulate it with tf.metrics.mean": "metrics.* contrib.metrics.*",
    "Use tf.SparseTensor, or a padded tensor with tf.sequence_mask": "Ragged* ragged",
    "tf.py_func can call numpy.linalg, without a derivative": "linalg.* matrix_*",
    "Use tf.py_func": "py_function",
    "Write the op with tf.py_func, and its derivative with tf.custom_gradient": "load_op_library sysconfig",
    "Its name since TensorFlow 1.0 is tf.matmul": "batch_matmul",
    "Since TensorFlow 1.0 it is in tf.linalg, without `batch_`": "batch_matrix_* batch_svd batch_cholesky*",
    "Use tf.summary's ops, and its FileWriter": (
        "*_summary merge_all_summaries contrib.summary summary.create_* summary.trace_*"
    ),
    "Ops cannot be rewired. Build the part again, or use tf.import_graph_def with an input_map": "contrib.graph_editor",
    "Use tf.train.Saver, or tf.graph_util.convert_variables_to_constants": (
        "train.Checkpoint* lite contrib.lite keras.models.*_model"
    ),
    "Use tensorstream_py.distributed, which has Horovod's interface": (
        "distribute contrib.distribute train.ClusterSpec train.Server train.SyncReplicas* train.replica_device_setter "
        "test.create_local_cluster contrib.cluster_resolver"
    ),
    "Use tf.profile_for(session)": "profiler",
    "Use tf.debugging.enable_check_numerics, or tensor.breakpoint": "python.debug",
    "tf.list_local_devices() lists the devices, and Session(evaluator=...) chooses one": "config.* tpu *.tpu",
    "Write densities in ops, and draw with tf.random": "distributions.* contrib.distributions.*",
    "Use tf.test.TestCase, and tf.check_gradients": "test.*",
    "TensorFlow's internals are not offered; use the public name": "python.*",
}


class UnsupportedError(AttributeError, NotImplementedError):
    """A name that is left out. It is an AttributeError so that `hasattr` and `getattr` with a default work."""


def explain(name: str) -> str:
    """What to tell someone who asks for `tf.<name>`."""
    for advice, patterns in _ADVICE.items():
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns.split()):
            return f"tf.{name} is unsupported. {advice}."
    return f"tf.{name} is unsupported. docs/api.md lists what tensorstream_py offers."


def is_explained(error: AttributeError) -> bool:
    return "is unsupported" in str(error)
