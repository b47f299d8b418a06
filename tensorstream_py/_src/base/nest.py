"""Structures of lists, tuples, named tuples and dicts, with anything else as a leaf."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView
from typing import Any


def is_nested(structure: Any) -> bool:
    """Whether `structure` is a container that `flatten` looks into, rather than a leaf."""
    return _is_nested_type(type(structure))


def _is_container(kind: type) -> bool:
    return issubclass(kind, (list, tuple, Mapping, MappingView))


# Every run flattens its fetches, and abstract classes are slow to test for.
_is_nested_type: Callable[[type], bool] = functools.cache(_is_container)


def flatten(structure: Any) -> list[Any]:
    """The leaves in order. Those of a dict follow its sorted keys, so that equal dicts line up."""
    if not _is_nested_type(type(structure)):
        return [structure]
    leaves = []
    for child in _children(structure):
        leaves += flatten(child) if _is_nested_type(type(child)) else [child]
    return leaves


def pack_sequence_as(structure: Any, flat_sequence: Iterable[Any]) -> Any:
    """`structure` with other leaves."""
    leaves = list(flat_sequence)
    if len(leaves) != len(flatten(structure)):
        raise ValueError(f"The structure has {len(flatten(structure))} leaves, but got {len(leaves)}")
    return _packed(structure, iter(leaves))


def map_structure(func: Callable[..., Any], *structures: Any) -> Any:
    """`func` applied to the corresponding leaves of structures that are alike, in that same structure."""
    for other in structures[1:]:
        assert_same_structure(structures[0], other)
    return pack_sequence_as(structures[0], map(func, *map(flatten, structures)))


def assert_same_structure(nest1: Any, nest2: Any) -> None:
    """Lists and tuples count as the same."""
    if _outline(nest1) != _outline(nest2):
        raise ValueError(f"The structures differ: {_outline(nest1)} and {_outline(nest2)}")


def _keys(mapping: Mapping[Any, Any]) -> list[Any]:
    try:
        return sorted(mapping)
    except TypeError:
        return list(mapping)


def _children(structure: Any) -> Iterable[Any]:
    return [structure[key] for key in _keys(structure)] if hasattr(structure, "keys") else structure


def _packed(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_nested(structure):
        return next(leaves)
    children = [_packed(child, leaves) for child in _children(structure)]
    if isinstance(structure, Mapping):
        by_key = dict(zip(_keys(structure), children))
        ordered = {key: by_key[key] for key in structure}
        return ordered if isinstance(structure, defaultdict) else type(structure)(ordered)  # type: ignore[call-arg]
    if hasattr(structure, "_fields"):
        return type(structure)(*children)
    return tuple(children) if isinstance(structure, tuple) else children


def _outline(structure: Any) -> Any:
    if isinstance(structure, Mapping):
        return {key: _outline(child) for key, child in structure.items()}
    return [_outline(child) for child in structure] if is_nested(structure) else "."
