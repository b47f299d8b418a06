"""The variables of the default graph, and the ops that initialize lists of them."""

from collections.abc import Iterable

from ...base import dtypes
from ...graph import GraphKeys, Operation, Tensor, convert_to_tensor, get_default_graph, name_scope
from ..arrays.joining import stack
from ..arrays.selection import boolean_mask
from ..core.basics import group
from .variables import Variable, is_variable_initialized


def global_variables(scope: str | None = None) -> list[Variable]:
    """The variables that a `Saver` saves by default, or those of them whose names start with `scope`."""
    return get_default_graph().get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Variable]:
    """The variables in `GraphKeys.LOCAL_VARIABLES`, which are not saved by default."""
    return get_default_graph().get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Variable]:
    """The variables that optimizers train by default, or those of them whose names start with `scope`."""
    return get_default_graph().get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Variable]:
    """The variables in `GraphKeys.MODEL_VARIABLES`, such as those of `tf.contrib.layers`."""
    return get_default_graph().get_collection(GraphKeys.MODEL_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Variable]:
    """The variables whose moving averages are kept."""
    return get_default_graph().get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def report_uninitialized_variables(
    var_list: Iterable[Variable] | None = None, name: str | None = "report_uninitialized_variables"
) -> Tensor:
    """The names of those that have no value yet."""
    variables = global_variables() + local_variables() if var_list is None else list(var_list)
    with name_scope(name, "report_uninitialized_variables", variables):
        names = convert_to_tensor([variable.op.name for variable in variables], dtypes.string)
        return boolean_mask(names, ~stack(list(map(is_variable_initialized, variables)))) if variables else names


def variables_initializer(var_list: Iterable[Variable], name: str = "init") -> Operation:
    """An op that gives each variable in `var_list` its initial value."""
    return group([variable.initializer for variable in var_list], name=name)


def global_variables_initializer() -> Operation:
    """An op that gives each global variable that exists so far its initial value."""
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    """An op that gives each local variable that exists so far its initial value."""
    return variables_initializer(local_variables())


def tables_initializer(name: str = "init_all_tables") -> Operation:
    """An op that fills each lookup table that exists so far."""
    return group(get_default_graph().get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


all_variables = global_variables
initialize_variables = variables_initializer
initialize_all_variables = global_variables_initializer
initialize_local_variables = local_variables_initializer
