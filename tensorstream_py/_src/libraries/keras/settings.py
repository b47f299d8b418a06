"""What Keras keeps for the whole process, and for each graph: a dtype, names, the learning phase and a session."""

import collections
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...graph import Tensor, TensorLike, building, get_default_graph, reset_default_graph
from ...ops.core.basics import placeholder_with_default
from ...ops.state.variable_lists import variables_initializer
from ...ops.state.variables import Variable, is_variable_initialized
from ...runtime.session import Session, get_default_session

_SETTINGS: dict[str, Any] = {"floatx": "float32", "epsilon": 1e-7, "image_data_format": "channels_last"}


@dataclass
class _OfGraph:
    names: collections.Counter[str] = field(default_factory=collections.Counter)
    phase: TensorLike = None
    session: Session | None = None
    unchecked: list[Variable] = field(default_factory=list)  # those that `get_session` may have to initialize


def _of_graph() -> _OfGraph:
    return building.attachment(get_default_graph(), _OfGraph)


def _choose(setting: str, value: str, *choices: str) -> None:
    if value not in choices:
        raise ValueError(f"{setting} must be one of {', '.join(choices)}, but got {value!r}")
    _SETTINGS[setting] = value


def floatx() -> str:
    """The name of the dtype that inputs and weights have by default."""
    return _SETTINGS["floatx"]


def set_floatx(value: str) -> None:
    """Change `floatx()`."""
    _choose("floatx", value, "float16", "float32", "float64")


def epsilon() -> float:
    """The small number that keeps losses away from a division by zero."""
    return _SETTINGS["epsilon"]


def set_epsilon(value: float) -> None:
    """Change `epsilon()`."""
    _SETTINGS["epsilon"] = value


def image_data_format() -> str:
    """The `data_format` that layers have by default."""
    return _SETTINGS["image_data_format"]


def set_image_data_format(data_format: str) -> None:
    """Change `image_data_format()`."""
    _choose("image_data_format", data_format, "channels_last", "channels_first")


def get_uid(prefix: str = "") -> int:
    """How many times the default graph has been asked for `prefix`, this time included."""
    _of_graph().names[prefix] += 1
    return _of_graph().names[prefix]


def snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])", "_", name.lstrip("_")).lower()


def learning_phase() -> TensorLike:
    """What a layer takes for `training` if it is told nothing: the value that was set, or else a tensor to feed."""
    graph, own = get_default_graph(), _of_graph()
    if own.phase is None:
        with graph.name_scope(None), building.lifted(graph):
            own.phase = placeholder_with_default(False, (), "keras_learning_phase")
    return own.phase


def fixed_phase() -> bool | None:
    """The phase, if `set_learning_phase` has decided it."""
    phase = _of_graph().phase
    return None if phase is None or isinstance(phase, Tensor) else bool(phase)


def set_learning_phase(value: int) -> None:
    """Have the layers that are called from now on train (1) or infer (0)."""
    if value not in (0, 1):
        raise ValueError(f"The learning phase must be 0 or 1, but got {value!r}")
    _of_graph().phase = value


def track(variable: Variable) -> Variable:
    """Have `get_session` initialize `variable`."""
    _of_graph().unchecked.append(variable)
    return variable


def get_session() -> Session:
    """The default session, or else Keras' own. The variables that Keras made get their first values if need be."""
    own = _of_graph()
    session = get_default_session() or own.session
    if session is None:
        session = own.session = Session()
    if own.unchecked and session.graph is get_default_graph() and not session.graph.finalized:
        have_values = session.run([is_variable_initialized(variable) for variable in own.unchecked])
        session.run(variables_initializer([variable for variable, has in zip(own.unchecked, have_values) if not has]))
        own.unchecked = []
    return session


def set_session(session: Session) -> None:
    """Make `session` the one that `get_session` gives for its graph, while there is no default session."""
    building.attachment(session.graph, _OfGraph).session = session


def clear_session() -> None:
    """Start again with an empty default graph."""
    reset_default_graph()


def look_up(identifier: Any, known: Mapping[str, Any], kind: str) -> Any:
    """The `identifier` itself, unless it is a name among the `known`. Neither case nor underscores matter."""
    if identifier is None or callable(identifier):
        return identifier
    if not isinstance(identifier, str):
        raise ValueError(f"The {kind} must be a name or something to call, but got {identifier!r}")
    for name, member in known.items():
        if name.replace("_", "").lower() == identifier.replace("_", "").lower():
            return member() if isinstance(member, type) else member
    raise ValueError(f"There is no {kind} named {identifier!r}; choose from {', '.join(known)}")
