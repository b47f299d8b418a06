"""The names of TensorFlow's internal modules that no public namespace has, or has with another meaning."""

from collections.abc import Callable, Iterable
from typing import Any

import tensorstream_py as tf

from ..networks.nn.images import sliding
from ..ops.nn.pooling import MAX_POOL_GRAD


class RegisterGradient(tf.RegisterGradient):
    """Keeps the built-in rule of `MaxPoolGrad`.

    Scripts from before TensorFlow had one bring their own, which would not fit: the op has other inputs here.
    """

    def __call__(self, rule: Callable[..., Any]) -> Callable[..., Any]:
        return rule if self._op_type == MAX_POOL_GRAD.name else super().__call__(rule)


def max_pool_grad(
    orig_input: Any,
    orig_output: Any,
    grad: Any,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    name: str | None = None,
) -> tf.Tensor:
    """Each element of `grad`, at the place of its window's maximum."""
    return MAX_POOL_GRAD(orig_input, grad, name=name, **sliding(strides, padding, data_format, ksize=ksize))


def with_dependencies(dependencies: Iterable[Any], output_tensor: Any, name: str | None = None) -> tf.Tensor:
    """`output_tensor`, once the dependencies have run."""
    with tf.control_dependencies(list(dependencies)):
        return tf.identity(output_tensor, name)


def unknown_shape(rank: int | None = None, ndims: int | None = None) -> tf.TensorShape:
    """A shape of which at most the rank is known."""
    rank = ndims if rank is None else rank
    return tf.TensorShape(None if rank is None else [None] * rank)


def _sum_over_ranks(tensor: Any, name: str | None = None) -> Any:
    from tensorstream_py import distributed  # it is heavy, and few scripts want it

    return distributed.allreduce(tensor, op=distributed.Sum, name=name)


BY_MODULE: dict[str, dict[str, Any]] = {
    "horovod.tensorflow.mpi_ops": {"_allreduce": _sum_over_ranks},
    "tensorflow.python.framework.ops": {"RegisterGradient": RegisterGradient},
    "tensorflow.python.framework.tensor_shape": {
        "as_shape": tf.TensorShape,
        "matrix": lambda rows, cols: tf.TensorShape([rows, cols]),
        "scalar": lambda: tf.TensorShape([]),
        "unknown_shape": unknown_shape,
        "vector": lambda length: tf.TensorShape([length]),
    },
    "tensorflow.python.framework.tensor_util": {"MakeNdarray": tf.make_ndarray, "constant_value": tf.get_static_value},
    "tensorflow.python.ops.control_flow_ops": {"with_dependencies": with_dependencies},
    "tensorflow.python.ops.gen_nn_ops": {"_max_pool_grad": max_pool_grad, "max_pool_grad": max_pool_grad},
}
