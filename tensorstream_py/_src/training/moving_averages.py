"""Moving averages of variables and of tensors."""

from collections.abc import Iterable

from ..base import dtypes
from ..graph import GraphKeys, Operation, Tensor, TensorLike, convert_to_tensor, name_scope
from ..ops.core.basics import get_collection, group
from ..ops.math.elementwise import cast, minimum
from ..ops.state.updates import latest
from ..ops.state.variable_lists import global_variables, trainable_variables
from ..ops.state.variables import Variable
from .slots import create_filled_slot, create_slot


def assign_moving_average(
    variable: Variable, value: TensorLike, decay: TensorLike, zero_debias: bool = True, name: str | None = None
) -> Tensor:
    """An update that moves `variable` by `1 - decay` of the way to `value`.

    With `zero_debias` the average starts from zero and is corrected for that, which takes two more variables.
    """
    with name_scope(name, "AssignMovingAvg", [variable, value, decay]):
        share = cast(1 - convert_to_tensor(decay, preferred_dtype=variable.dtype), variable.dtype)
        return _moved(variable, value, share, _debiasing(variable) if zero_debias else None)


def _debiasing(average: Variable) -> tuple[Variable, Variable]:
    """The uncorrected average, and its count of updates."""
    count = create_slot(average, lambda: cast(0, average.dtype), "local_step")
    return create_filled_slot(average, 0, "biased"), count


def _moved(average: Variable, x: TensorLike, share: Tensor, debiasing: tuple[Variable, Variable] | None) -> Tensor:
    if debiasing is None:
        return average.assign_sub((latest(average) - x) * share)
    biased, count = debiasing
    return average.assign(biased.assign_sub((latest(biased) - x) * share) / (1 - (1 - share) ** count.assign_add(1)))


class ExponentialMovingAverage:
    """Keeps a shadow of each tensor, which every update moves `1 - decay` of the way towards it.

    A variable's average starts at the variable, and any other at zero, for which `zero_debias` corrects.
    With `num_updates`, the decay is at most `(1 + num_updates) / (10 + num_updates)`.
    """

    def __init__(
        self,
        decay: TensorLike,
        num_updates: TensorLike = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self.name = name
        self._decay, self._num_updates, self._zero_debias = decay, num_updates, zero_debias
        self._averages: dict[Tensor, Variable] = {}
        self._biased: dict[Tensor, tuple[Variable, Variable]] = {}  # the uncorrected average, and its count of updates

    def apply(self, var_list: Iterable[Tensor] | None = None) -> Operation:
        """An op that updates the averages of `var_list`, by default the trainable variables."""
        tensors = list(dict.fromkeys(trainable_variables() if var_list is None else var_list))
        for x in tensors:
            if not x.dtype.is_floating:
                raise TypeError(f"Only floats have moving averages, but {x.name!r} is {x.dtype.name}")
        for x in tensors:
            if x not in self._averages:
                self._create_average(x)
        with name_scope(self.name, values=tensors) as scope:
            decay = cast(self._decay, dtypes.float32)
            if self._num_updates is not None:
                count = cast(self._num_updates, dtypes.float32)
                decay = minimum(decay, (1 + count) / (10 + count))
            return group([self._update(x, cast(1 - decay, x.dtype)) for x in tensors], name=scope)

    def _create_average(self, x: Tensor) -> None:
        if isinstance(x, Variable):
            self._averages[x] = create_slot(x, x.initialized_value, self.name)
            x.graph.add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, x)
            return
        average = self._averages[x] = create_filled_slot(x, 0, self.name)
        if self._zero_debias:
            self._biased[x] = _debiasing(average)

    def _update(self, x: Tensor, share: Tensor) -> Tensor:
        return _moved(self._averages[x], x, share, self._biased.get(x))

    def average(self, var: Tensor) -> Variable | None:
        """The variable that holds the average of `var`, or None if `apply` has not made one."""
        return self._averages.get(var)

    def average_name(self, var: Tensor) -> str:
        """The name of the average of `var` in a checkpoint, whether or not this graph has it."""
        if var in self._averages:
            return self._averages[var].op.name
        return var.graph.unique_name(f"{var.op.name}/{self.name}", mark_as_used=False)

    def variables_to_restore(self, moving_avg_variables: Iterable[Variable] | None = None) -> dict[str, Variable]:
        """Names for a `Saver` that loads each averaged variable from its average, and the others from themselves."""
        if moving_avg_variables is None:
            moving_avg_variables = trainable_variables() + get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES)
        names = {self.average_name(var): var for var in moving_avg_variables}
        averaged = set(names.values())
        return {var.op.name: var for var in global_variables() if var not in averaged} | names
