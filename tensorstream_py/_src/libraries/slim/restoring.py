"""Giving variables their values from a checkpoint or from arrays."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...base import nest
from ...base.logging import get_logger
from ...formats.checkpoints.prefixes import NewCheckpointReader
from ...formats.checkpoints.saver import Saver
from ...graph import Operation, Tensor
from ...ops.core.basics import group, placeholder
from ...ops.state.variables import Variable
from ...runtime.session import Session
from .variables import get_unique_variable

Assignment = tuple[Operation, dict[Tensor, Any]]  # an op, and what to feed it


def _by_name(var_list: Any, model_path: str, ignore_missing: bool) -> dict[str, Any]:
    named = dict(var_list) if isinstance(var_list, Mapping) else {var.op.name: var for var in var_list}
    if ignore_missing:
        reader = NewCheckpointReader(model_path)
        for name in [name for name in named if not reader.has_tensor(name)]:
            get_logger().warning("The checkpoint %s has no variable %s", model_path, name)
            del named[name]
    return named


def _assignment(values: Mapping[Variable, Any]) -> Assignment:
    holders = {var: placeholder(var.dtype, var.shape) for var in values}
    feeds = {holders[var]: np.reshape(value, var.shape.as_list()) for var, value in values.items()}
    return group([var.assign(holder) for var, holder in holders.items()]), feeds


def assign_from_values(var_names_to_values: Mapping[str, Any]) -> Assignment:
    """An op and its feeds, which set the variables of these names."""
    return _assignment({get_unique_variable(name.removesuffix(":0")): x for name, x in var_names_to_values.items()})


def assign_from_values_fn(var_names_to_values: Mapping[str, Any]) -> Callable[[Session], Any]:
    """A function of a session that runs `assign_from_values`."""
    op, feeds = assign_from_values(var_names_to_values)
    return lambda session: session.run(op, feeds)


def assign_from_checkpoint(model_path: str, var_list: Any, ignore_missing_vars: bool = False) -> Assignment:
    """An op and its feeds, which restore a list of variables, or a dict of them by their names in the checkpoint."""
    reader, values = NewCheckpointReader(model_path), {}
    for name, variables in _by_name(var_list, model_path, ignore_missing_vars).items():
        if not reader.has_tensor(name):
            raise ValueError(f"The checkpoint {model_path} has no variable {name}")
        for var in nest.flatten(variables):
            values[var] = reader.get_tensor(name)
            if not var.shape.is_compatible_with(np.shape(values[var])):
                raise ValueError(f"{var.name!r} has shape {var.shape}, but {name} was saved as {np.shape(values[var])}")
    return _assignment(values)


def assign_from_checkpoint_fn(
    model_path: str, var_list: Any, ignore_missing_vars: bool = False, reshape_variables: bool = False
) -> Callable[[Session], None] | None:
    """A function of a session that restores the variables, or None if the checkpoint has none of them."""
    if not var_list:
        raise ValueError("assign_from_checkpoint_fn needs some variables in var_list")
    named = _by_name(var_list, model_path, ignore_missing_vars)
    if not named:
        return None
    saver = Saver(named, reshape=reshape_variables)
    return lambda session: saver.restore(session, model_path)
