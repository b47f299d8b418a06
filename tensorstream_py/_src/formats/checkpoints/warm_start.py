"""Starting some variables from a checkpoint."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...graph import building, constant
from ...ops.state.updates import ASSIGN
from ...ops.state.variable_lists import global_variables
from ...ops.state.variables import Variable
from .. import disk
from .saver import read_for
from .state import load_checkpoint


def init_from_checkpoint(ckpt_dir_or_file: disk.PathLike, assignment_map: Mapping[str, Any]) -> None:
    """Make the initializers of some variables give values from a checkpoint, which is read now.

    `assignment_map` leads from a name in the checkpoint to a variable or its name, or from a "scope/" to a "scope/".
    """
    reader = load_checkpoint(ckpt_dir_or_file)
    values = {variable: read_for(variable, reader, name) for name, variable in _pairs(assignment_map)}
    for variable, value in values.items():
        with (
            variable.graph.as_default(),
            building.scoped(variable.graph, control_inputs=(), name=f"{variable.op.name}/"),
        ):
            variable.initial_value = constant(value, name="from_checkpoint")
            variable.initializer = ASSIGN.build(variable, variable.initial_value, initializes=True)


def _pairs(assignment_map: Mapping[str, Any]) -> Iterator[tuple[str, Variable]]:
    variables = {variable.op.name: variable for variable in global_variables()}
    for stored, target in dict(assignment_map).items():
        if isinstance(target, Variable) or target in variables:
            yield stored, variables.get(target, target)
            continue
        if not stored.endswith("/"):
            raise ValueError(f"{target!r} is no variable, so {stored!r} must be a scope that ends in '/'")
        scope = f"{target.rstrip('/')}/".lstrip("/")
        if not (inside := [name for name in variables if name.startswith(scope)]):
            raise ValueError(f"The scope {target!r} has no variables")
        yield from ((stored.lstrip("/") + name.removeprefix(scope), variables[name]) for name in inside)
