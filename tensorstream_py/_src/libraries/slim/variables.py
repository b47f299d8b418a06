"""Making model variables, and selecting them by name."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from ...graph import GraphKeys, Operation, Tensor, TensorLike, get_default_graph
from ...networks.contrib_layers.arg_scopes import add_arg_scope
from ...networks.sharing.scopes import VariableScope
from ...networks.sharing.store import get_variable
from ...ops.core.basics import get_collection
from ...ops.state.variables import Variable


@add_arg_scope
def variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    device: Any = None,
    **options: Any,
) -> Variable:
    """`tf.get_variable`, to which an `arg_scope` can give defaults."""
    keys = None if collections is None else list(dict.fromkeys(collections))
    with get_default_graph().device(device or ""):
        return get_variable(name, shape, dtype, initializer, regularizer, trainable, keys, **options)


@add_arg_scope
def model_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    **options: Any,
) -> Variable:
    """A `variable` that is also among the model variables."""
    keys = [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    given = {"dtype": dtype, "initializer": initializer, "regularizer": regularizer, "trainable": trainable}
    return variable(name, shape=shape, collections=keys, **given, **options)


def local_variable(initial_value: TensorLike, validate_shape: bool = True, name: str | None = None) -> Variable:
    """A variable that is neither trained nor saved."""
    return Variable(initial_value, False, [GraphKeys.LOCAL_VARIABLES], validate_shape, name=name)


def global_variable(initial_value: TensorLike, validate_shape: bool = True, name: str | None = None) -> Variable:
    """A variable that is saved, but not trained."""
    return Variable(initial_value, False, validate_shape=validate_shape, name=name)


def add_model_variable(var: Variable) -> None:
    """Count `var` among the model variables."""
    if var not in (known := var.graph.get_collection_ref(GraphKeys.MODEL_VARIABLES)):
        known.append(var)


def get_variables(
    scope: str | VariableScope | None = None, suffix: str | None = None, collection: str = GraphKeys.GLOBAL_VARIABLES
) -> list[Variable]:
    """The variables whose names start with the pattern `scope`, and end with the pattern `suffix`."""
    pattern = scope.name if isinstance(scope, VariableScope) else scope
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return get_collection(collection, pattern)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables`, among the model variables."""
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


def get_local_variables(scope: Any = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables`, among the local variables."""
    return get_variables(scope, suffix, GraphKeys.LOCAL_VARIABLES)


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables`, among the trainable variables."""
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


def get_variables_by_suffix(suffix: str, scope: Any = None) -> list[Variable]:
    """The variables whose names end with `suffix`."""
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[Variable]:
    """The variables that were given this name, in whatever scope."""
    return [each for each in get_variables(scope) if re.search(f"(^|/){given_name}:", each.name)]


def get_unique_variable(var_op_name: str) -> Variable:
    """The variable of exactly this name."""
    for each in get_variables():
        if each.op.name == var_op_name:
            return each
    raise ValueError(f"There is no variable named {var_op_name!r}")


def get_variable_full_name(var: Variable) -> str:
    """The name that a checkpoint keeps `var` under."""
    return var.op.name


def get_variables_to_restore(
    include: Sequence[Any] | None = None, exclude: Sequence[Any] | None = None
) -> list[Variable]:
    """The variables in the scopes to `include`, by default all, that are in none of the scopes to `exclude`."""
    for role, scopes in {"include": include, "exclude": exclude}.items():
        if not (scopes is None or isinstance(scopes, (list, tuple))):
            raise TypeError(f"{role} must be a list of scopes, but got {scopes!r}")
    unwanted = {each for scope in exclude or () for each in get_variables(scope)}
    wanted = (each for scope in ([None] if include is None else include) for each in get_variables(scope))
    return [each for each in wanted if each not in unwanted]


def filter_variables(
    var_list: Iterable[Variable],
    include_patterns: Iterable[str] | None = None,
    exclude_patterns: Iterable[str] | None = None,
    reg_search: bool = True,
) -> list[Variable]:
    """Those whose names fit a pattern to include and none to exclude. Without `reg_search`, it must fit the start."""

    def fits(var: Variable, patterns: Iterable[str]) -> bool:
        return any((re.search if reg_search else re.match)(pattern, var.name) for pattern in patterns)

    wanted = [var for var in var_list if include_patterns is None or fits(var, include_patterns)]
    return [var for var in wanted if not fits(var, exclude_patterns or ())]


def analyze_vars(variables: Iterable[Variable], print_info: bool = False) -> tuple[int, int]:
    """How many elements and how many bytes the variables hold. With `print_info`, each is listed."""
    elements = total_bytes = 0
    for var in variables:
        count = var.shape.num_elements() or 0
        elements, total_bytes = elements + count, total_bytes + count * var.dtype.size
        if print_info:
            print(f"{var.name} {tensor_description(var)} [{count}, bytes: {count * var.dtype.size}]")
    if print_info:
        print(f"Total size of variables: {elements}\nTotal bytes of variables: {total_bytes}")
    return elements, total_bytes


def analyze_ops(graph: Any, print_info: bool = False) -> int:
    """How many elements the tensors of known shape in `graph` hold. With `print_info`, each op is listed."""

    def elements(op: Operation) -> int:
        return sum(y.shape.num_elements() or 0 for y in op.outputs)

    for op in graph.get_operations() if print_info else ():
        print(f"{op.name} -> {', '.join(map(tensor_description, op.outputs))} [{elements(op)}]")
    return sum(map(elements, graph.get_operations()))


def tensor_description(var: Tensor) -> str:
    """A tensor's dtype and shape, such as "(float32 2x3)"."""
    return f"({var.dtype.name} {'x'.join(map(str, var.shape.dims or ()))})"
