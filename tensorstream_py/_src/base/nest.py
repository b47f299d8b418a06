"""Structures of lists, tuples, named tuples and dicts, with anything else as a leaf."""

import abc
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Sequence
from typing import Any, Self


class Expandable(abc.ABC):
    """A leaf that `expand_composites=True` opens."""

    @abc.abstractmethod
    def components(self) -> Sequence[Any]:
        """The tensors that this is made of."""

    @abc.abstractmethod
    def from_components(self, components: Sequence[Any]) -> Self:
        """The like value of other components."""


def is_nested(structure: Any) -> bool:
    """Whether `structure` is a container that `flatten` looks into, rather than a leaf."""
    return _is_nested_type(type(structure))


is_sequence = is_nested


def _is_container(kind: type) -> bool:
    return issubclass(kind, (list, tuple, Mapping, MappingView))


# Every run flattens its fetches, and abstract classes are slow to test for.
_is_nested_type: Callable[[type], bool] = functools.cache(_is_container)


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """The leaves in order. Those of a dict follow its sorted keys, so that equal dicts line up."""
    if expand_composites:
        return [
            x for leaf in flatten(structure) for x in (leaf.components() if isinstance(leaf, Expandable) else [leaf])
        ]
    if not _is_nested_type(type(structure)):
        return [structure]
    leaves = []
    for child in _children(structure):
        leaves += flatten(child) if _is_nested_type(type(child)) else [child]
    return leaves


def pack_sequence_as(structure: Any, flat_sequence: Iterable[Any], expand_composites: bool = False) -> Any:
    """`structure` with other leaves."""
    leaves, count = list(flat_sequence), len(flatten(structure, expand_composites))
    if len(leaves) != count:
        raise ValueError(f"The structure has {count} leaves, but got {len(leaves)}")
    remaining = iter(leaves)
    if not expand_composites:
        return _packed(structure, remaining)
    return _packed(structure, (_rebuilt(leaf, remaining) for leaf in flatten(structure)))


def _rebuilt(leaf: Any, parts: Iterator[Any]) -> Any:
    return (
        leaf.from_components([next(parts) for _ in leaf.components()]) if isinstance(leaf, Expandable) else next(parts)
    )


def map_structure(
    func: Callable[..., Any], *structures: Any, check_types: bool = True, expand_composites: bool = False
) -> Any:
    """`func` applied to the corresponding leaves of structures that are alike, in that same structure."""
    for other in structures[1:]:
        assert_same_structure(structures[0], other, check_types, expand_composites)
    columns = [flatten(structure, expand_composites) for structure in structures]
    return pack_sequence_as(structures[0], map(func, *columns), expand_composites)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False) -> None:
    """Lists and tuples count as the same, whatever `check_types` is."""
    first, second = _outline(nest1, expand_composites), _outline(nest2, expand_composites)
    if first != second:
        raise ValueError(f"The structures differ: {first} and {second}")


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


def _outline(structure: Any, expands: bool) -> Any:
    if isinstance(structure, Mapping):
        return {key: _outline(child, expands) for key, child in structure.items()}
    if is_nested(structure):
        return [_outline(child, expands) for child in structure]
    return type(structure).__name__ if expands and isinstance(structure, Expandable) else "."
