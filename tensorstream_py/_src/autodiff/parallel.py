"""`vectorized_map`, and TF1's `parallel_for`. The compiler gives any map without effects a batch axis."""

from collections.abc import Callable
from typing import Any

from ..base import nest
from ..graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ..ops.arrays.creation import range as count_to
from ..ops.control.loops import map_fn
from . import jacobians
from .reverse import path_between


def vectorized_map(fn: Callable[[Any], Any], elems: Any, fallback_to_while_loop: bool = True, warn: bool = True) -> Any:
    """`fn` of each row of `elems`, stacked, and computed for all rows at once. Either may be a structure of tensors.

    >>> from tensorstream_py import Session, constant
    >>> Session(evaluator="numpy").run(vectorized_map(lambda row: row[0] * row[1], constant([[1, 2], [3, 4]]))).tolist()
    [2, 12]
    """
    return _map_past_nones(fn, elems, "vectorized_map")


def pfor(
    loop_fn: Callable[[Tensor], Any],
    iters: TensorLike,
    fallback_to_while_loop: bool = True,
    parallel_iterations: int | None = None,
    warn: bool = False,
) -> Any:
    """`loop_fn(i)` for each i below `iters`, stacked, and computed for all at once."""
    return _map_past_nones(loop_fn, count_to(iters), "pfor")


def for_loop(
    loop_fn: Callable[[Tensor], Any], loop_fn_dtypes: Any, iters: TensorLike, parallel_iterations: int | None = None
) -> Any:
    """`pfor`, with the dtypes of the results, which are not needed."""
    return _map_past_nones(loop_fn, count_to(iters), "for_loop")


def _map_past_nones(fn: Callable[[Any], Any], elems: Any, name: str) -> Any:
    """`map_fn`, where a result of None, such as an unconnected gradient, stays None."""
    returned = []

    def tensors_of(row: Any) -> list[Any]:
        returned.append(fn(row))
        return [leaf for leaf in nest.flatten(returned[0]) if leaf is not None]

    stacks = iter(map_fn(tensors_of, elems, name=name))
    return nest.map_structure(lambda leaf: None if leaf is None else next(stacks), returned[0])


def jacobian(output: TensorLike, inputs: Any, use_pfor: bool = True, parallel_iterations: int | None = None) -> Any:
    """`tf.jacobian`, but None for each of `inputs` that `output` does not depend on."""
    output = convert_to_tensor(output)

    def if_connected(x: Tensor, matrix: Tensor) -> Tensor | None:
        return matrix if x is output or path_between([x], [output]) else None

    return nest.map_structure(if_connected, inputs, jacobians.jacobian(output, inputs))


def batch_jacobian(
    output: TensorLike, inp: Tensor, use_pfor: bool = True, parallel_iterations: int | None = None
) -> Tensor:
    """The Jacobian of each row of `output` by that row of `inp`, of shape `output.shape + inp.shape[1:]`.

    Each row of `output` is taken to depend on that row of `inp` alone.
    """
    with name_scope(None, "batch_jacobian", [output, inp]):
        return jacobians.row_by_row(convert_to_tensor(output), inp)
