"""A graph's loss as a function of one vector, for an optimizer that runs outside the graph."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...autodiff.gradients import gradients
from ...base import nest
from ...graph import GraphKeys, Tensor, convert_to_tensor
from ...graph.defaults import session_or_default
from ...ops.arrays.joining import unstack
from ...ops.arrays.shaping import reshape
from ...ops.state.variables import Variable
from ...runtime.fetches import fed_array, fed_tensor, flat_feeds
from ..distributed import job
from ..distributed.objects import follow_rank_zero
from ..distributed.options import gradient_op
from ..distributed.world import ReduceOp, World
from .problem import Packing, Problem

Function = Callable[[np.ndarray], Any]


class ExternalOptimizerInterface:
    """Minimizes the scalar `loss` over `var_list`, by default the trainable variables. A subclass gives `_minimize`.

    `equalities` are held at zero and `inequalities` at or above it. `var_to_bounds` gives some variables a pair
    `(low, high)`, each of which broadcasts to the variable or is None.

    After `hvd.init()` all ranks minimize the average of their losses together, or with `op=hvd.Sum` the sum, starting
    from the variables of rank 0. With `across_ranks=False` each minimizes its own.
    """

    def __init__(
        self,
        loss: Tensor,
        var_list: Iterable[Variable] | None = None,
        equalities: Sequence[Tensor] | None = None,
        inequalities: Sequence[Tensor] | None = None,
        var_to_bounds: Mapping[Variable, Any] | None = None,
        *,
        op: ReduceOp = ReduceOp.Average,
        across_ranks: bool = True,
        **optimizer_kwargs: Any,
    ) -> None:
        self._loss = convert_to_tensor(loss)
        if self._loss.shape.num_elements() not in (None, 1):
            raise ValueError(f"The loss must be a scalar, but {self._loss.name!r} has shape {self._loss.shape}")
        trainable = self._loss.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
        self._vars = list(dict.fromkeys(trainable if var_list is None else var_list))
        self._packing = Packing(self._vars)
        self._packed_bounds = None if var_to_bounds is None else self._packing.bounds(var_to_bounds)
        self._objective = self._with_gradients(self._loss)
        self._equalities = [self._with_gradients(x) for x in _scalars(equalities)]
        self._inequalities = [self._with_gradients(x) for x in _scalars(inequalities)]
        self.op, self.across_ranks, self.optimizer_kwargs = gradient_op(op), across_ranks, optimizer_kwargs

    def _with_gradients(self, y: Tensor) -> list[Tensor]:
        return [y, *map(convert_to_tensor, gradients(y, self._vars, unconnected_gradients="zero"))]

    def minimize(
        self,
        session: Any = None,
        feed_dict: Mapping[Any, Any] | None = None,
        fetches: Sequence[Any] | None = None,
        step_callback: Callable[[np.ndarray], Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
        **run_kwargs: Any,
    ) -> None:
        """Run the optimizer to its end, and only then change the variables.

        `loss_callback` gets the values of `fetches` at each evaluation of the loss, and `step_callback` gets all the
        variables as one vector after each step.
        """
        session = session_or_default(session, "minimize")
        world = job.current() if self.across_ranks and job.is_initialized() else World()
        labels = tuple(var.name for var in self._vars)
        start = self._packing.pack(world.broadcast("the variables to optimize", session.run(self._vars), 0, labels))
        feeds = _converted_once(session, feed_dict or {})
        fetches = [] if fetches is None else list(fetches) if nest.is_nested(fetches) else [fetches]
        problem = Problem(session, world, self.op, self._packing, self._loss, feeds, fetches, loss_callback, run_kwargs)
        end = self._solve(problem, start, step_callback or (lambda x: None))
        session._load(self._packing.unpack(end))

    def _solve(self, problem: Problem, start: np.ndarray, step_callback: Function) -> np.ndarray:
        """The best vector, on every rank. This offers `_minimize` the loss and the constraints, with gradients."""

        def evaluate(outputs: list[Tensor], op: ReduceOp, x: np.ndarray, with_fetches: bool = False) -> Any:
            values, fetched = problem.run(outputs, x, with_fetches=with_fetches)
            packed = problem.combined("value and gradient", self._packing.pack(values), op)
            if np.size(values[0]) != 1:
                raise ValueError(f"{outputs[0].name!r} must be a scalar, but has shape {np.shape(values[0])}")
            return packed[0], packed[1:], fetched

        def loss_and_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient, fetched = evaluate(self._objective, self.op, x, with_fetches=True)
            problem.report(loss, fetched)
            return loss, gradient

        constraints = [functools.partial(evaluate, x, ReduceOp.Average) for x in self._equalities + self._inequalities]
        functions: list[Callable[..., Any]] = [loss_and_gradient, step_callback, *constraints]
        return follow_rank_zero(problem.world, functools.partial(self._drive, start), functions)

    def _drive(self, start: np.ndarray, loss_and_gradient: Function, on_step: Function, *constraints: Function) -> Any:
        values = [functools.partial(_part, 0, constraint) for constraint in constraints]
        slopes = [functools.partial(_part, 1, constraint) for constraint in constraints]
        count = len(self._equalities)
        return self._minimize(
            initial_val=start,
            loss_grad_func=loss_and_gradient,
            equality_funcs=values[:count],
            equality_grad_funcs=slopes[:count],
            inequality_funcs=values[count:],
            inequality_grad_funcs=slopes[count:],
            packed_bounds=self._packed_bounds,
            step_callback=on_step,
            optimizer_kwargs=self.optimizer_kwargs,
        )

    def _minimize(
        self,
        initial_val: np.ndarray,
        loss_grad_func: Function,
        equality_funcs: Sequence[Function],
        equality_grad_funcs: Sequence[Function],
        inequality_funcs: Sequence[Function],
        inequality_grad_funcs: Sequence[Function],
        packed_bounds: Sequence[tuple[float, float]] | None,
        step_callback: Function,
        optimizer_kwargs: dict[str, Any],
    ) -> np.ndarray:
        """The best vector."""
        raise NotImplementedError(f"{type(self).__name__} does not define _minimize")


def _scalars(constraints: Any) -> list[Tensor]:
    """One constraint for each element."""
    scalars = []
    for x in map(convert_to_tensor, [] if constraints is None else nest.flatten(constraints)):
        scalars += [x] if x.shape.num_elements() in (None, 1) else unstack(reshape(x, [-1]))
    return scalars


def _part(index: int, function: Function, x: np.ndarray) -> Any:
    return function(x)[index]


def _converted_once(session: Any, feed_dict: Mapping[Any, Any]) -> dict[Tensor, np.ndarray]:
    """The feeds in their tensors' dtypes, so that no evaluation has to convert them."""
    tensors = ((fed_tensor(session.graph, key), value) for key, value in flat_feeds(feed_dict))
    return {tensor: fed_array(tensor, value) for tensor, value in tensors}
