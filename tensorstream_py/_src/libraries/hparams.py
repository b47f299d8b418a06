"""A set of hyperparameters, each of which keeps the type of its first value."""

import json
import numbers
import re
from collections.abc import Mapping
from typing import Any

_ASSIGNMENT = re.compile(
    r"\s*(?P<name>[A-Za-z][\w.]*)(\[\s*(?P<index>\d+)\s*\])?\s*=\s*(\[(?P<items>[^\]]*)\]|(?P<value>[^,\[]*))\s*(,|$)"
)
_BOOLS = {"true": True, "True": True, "1": True, "false": False, "False": False, "0": False}


class HParams:
    """Each keyword becomes an attribute: a number, a string, a bool, or a list of one of those.

    >>> HParams(rate=0.1, sizes=[8]).parse("rate=1,sizes=[4,2]").values()
    {'rate': 1.0, 'sizes': [4, 2]}
    """

    def __init__(self, hparam_def: Any = None, model_structure: Any = None, **kwargs: Any) -> None:
        if hparam_def is not None:
            raise NotImplementedError("hparam_def is unsupported; use to_json and parse_json")
        self._hparam_types: dict[str, tuple[type, bool]] = {}  # the type of the elements, and whether it is a list
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        """Add a hyperparameter under a name that is not taken."""
        if getattr(self, name, None) is not None:
            raise ValueError(f"The name {name!r} is taken; use set_hparam to change a hyperparameter")
        is_list = isinstance(value, (list, tuple))
        if is_list and not value:
            raise ValueError(f"The hyperparameter {name!r} is an empty list, so its type cannot be told")
        self._hparam_types[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        """Change a hyperparameter to a value that fits its type. An unknown name raises `KeyError`."""
        setattr(self, name, self._fitted(name, value))

    def _fitted(self, name: str, value: Any) -> Any:
        kind, is_list = self._hparam_types[name]
        if is_list != isinstance(value, list):
            raise ValueError(f"The hyperparameter {name!r} needs {'a list' if is_list else 'one value'}, not {value!r}")
        return [_as_kind(name, kind, item) for item in value] if is_list else _as_kind(name, kind, value)

    def del_hparam(self, name: str) -> None:
        """Remove a hyperparameter, if there is one of this name."""
        if self._hparam_types.pop(name, None):
            delattr(self, name)

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> "HParams":
        """`set_hparam` for each entry. If one does not fit, none is set."""
        vars(self).update({name: self._fitted(name, value) for name, value in values_dict.items()})
        return self

    set_from_map = override_from_dict

    def parse(self, values: str) -> "HParams":
        """Override from a text such as "rate=0.1,sizes=[4,2],drops[1]=0.5"."""
        parsed = parse_values(values, {name: kind for name, (kind, _) in self._hparam_types.items()})
        for name, value in parsed.items():
            if isinstance(value, dict):
                old = getattr(self, name)
                if not self._hparam_types[name][1] or max(value) >= len(old):
                    raise ValueError(f"The hyperparameter {name!r} is {old!r}, which has no element {max(value)}")
                parsed[name] = [value.get(index, item) for index, item in enumerate(old)]
        return self.override_from_dict(parsed)

    def parse_json(self, values_json: str) -> "HParams":
        """Override from a JSON object."""
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: int | None = None, separators: Any = None, sort_keys: bool = False) -> str:
        """The values as a JSON object, short of any that are functions."""
        plain = {name: value for name, value in self.values().items() if not callable(value)}
        return json.dumps(plain, indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        """The values by their names."""
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: Any = None) -> Any:
        """The value of the hyperparameter `key`, or `default` if there is none."""
        return getattr(self, key) if key in self else default

    def set_model_structure(self, model_structure: Any) -> None:
        """Keep any description of the model beside the hyperparameters."""
        self._model_structure = model_structure

    def get_model_structure(self) -> Any:
        """What `set_model_structure` was given."""
        return self._model_structure

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return str(sorted(self.values().items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self})"


def _as_kind(name: str, kind: type, value: Any) -> Any:
    """An int may become a float, but nothing else changes its type. A first value of None allows any other."""
    if kind is type(None):
        return value
    fits: Any = kind
    if issubclass(kind, numbers.Real) and kind is not bool:
        fits = numbers.Integral if issubclass(kind, numbers.Integral) else numbers.Real
    if not isinstance(value, fits) or (isinstance(value, bool) and kind is not bool):
        if callable(value) and "__call__" in vars(kind):
            return value
        raise ValueError(f"The hyperparameter {name!r} needs {kind.__name__}, but got {value!r}")
    return value if fits is kind else kind(value)


def _read(name: str, kind: type, text: str) -> Any:
    try:
        return _BOOLS[text.strip()] if kind is bool else text if kind is type(None) else kind(text)
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"The hyperparameter {name!r} needs {kind.__name__}, but got {text!r}") from None


def parse_values(values: str, type_map: Mapping[str, type], ignore_unknown: bool = False) -> dict[str, Any]:
    """The assignments in a text, each read as its type in `type_map`. Those like "a[1]=2" give a dict by index."""
    parsed: dict[Any, Any] = {}
    position, values = 0, values.rstrip()
    while position < len(values):
        match = _ASSIGNMENT.match(values, position)
        if match is None or (match["index"] and match["items"] is not None):
            raise ValueError(f"Expected name=value or name=[values], but got {values[position:]!r}")
        position, name = match.end(), match["name"]
        if name not in type_map:
            if ignore_unknown:
                continue
            raise ValueError(f"There is no hyperparameter named {name!r}; choose from {', '.join(type_map)}")
        if match["items"] is None:
            value = _read(name, type_map[name], match["value"])
        else:
            value = [_read(name, type_map[name], item) for item in match["items"].replace(",", " ").split()]
        place, key = (parsed.setdefault(name, {}), int(match["index"])) if match["index"] else (parsed, name)
        if not isinstance(place, dict) or key in place:
            raise ValueError(f"The hyperparameter {name!r} is given twice in {values!r}")
        place[key] = value
    return parsed
