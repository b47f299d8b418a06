"""Variable scopes: a prefix for the names of variables, whether to reuse them, and defaults for making them."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...base import dtypes
from ...graph import GraphKeys, building, get_default_graph
from ...graph.conversion import graph_of

Getter = Callable[..., Any]


class Reuse(enum.Enum):
    AUTO_REUSE = enum.auto()


AUTO_REUSE = Reuse.AUTO_REUSE  # reuse a variable if it exists, and make it otherwise


@dataclasses.dataclass(eq=False)
class VariableScope:
    """The prefix and the defaults that `get_variable` uses inside a `variable_scope`."""

    reuse: bool | Reuse = False
    name: str = ""
    initializer: Any = None
    regularizer: Callable[..., Any] | None = None
    custom_getter: Getter | None = None
    constraint: Callable[..., Any] | None = None
    dtype: Any = dtypes.float32
    original_name_scope: str = ""  # the prefix of ops from when it was first opened
    caching_device: Any = None  # this and the next two have no effect
    use_resource: bool | None = None
    partitioner: Any = None

    def reuse_variables(self) -> None:
        """From now on, have `get_variable` in this scope return existing variables."""
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        """Set the default initializer of `get_variable` in this scope."""
        self.initializer = initializer

    def set_regularizer(self, regularizer: Callable[..., Any] | None) -> None:
        """Set the default regularizer of `get_variable` in this scope."""
        self.regularizer = regularizer

    def set_custom_getter(self, custom_getter: Getter | None) -> None:
        """Set the function through which `get_variable` goes in this scope."""
        self.custom_getter = custom_getter

    def set_dtype(self, dtype: Any) -> None:
        """Set the default dtype of `get_variable` in this scope."""
        self.dtype = dtype

    def set_caching_device(self, caching_device: Any) -> None:
        """Record a device, without effect: a session runs on one."""
        self.caching_device = caching_device

    def set_use_resource(self, use_resource: bool | None) -> None:
        """Record a choice, without effect: there is one kind of variable."""
        self.use_resource = use_resource

    def set_partitioner(self, partitioner: Any) -> None:
        """Record a choice, without effect: every variable stays whole."""
        self.partitioner = partitioner

    def get_collection(self, name: str) -> list[Any]:
        """The items of the collection `name` that were made inside this scope."""
        return get_default_graph().get_collection(name, self.name and f"{self.name}/")

    def global_variables(self) -> list[Any]:
        """The global variables inside this scope."""
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def local_variables(self) -> list[Any]:
        """The local variables inside this scope."""
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)

    def trainable_variables(self) -> list[Any]:
        """The trainable variables inside this scope."""
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def _inside(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name


class _OpenScopes(threading.local):
    """A thread's place among the variable scopes of one graph."""

    def __init__(self) -> None:
        self.current = VariableScope()
        self.taken: set[str] = set()  # names that a `default_name` must avoid

    def unused(self, default_name: str) -> str:
        name, count = default_name, 0
        while self.current._inside(name) in self.taken:
            count += 1
            name = f"{default_name}_{count}"
        return name

    @contextlib.contextmanager
    def entered(self, scope: VariableScope, reopened: bool) -> Iterator[VariableScope]:
        """Leaving frees the names inside, so that on a second visit unnamed layers find their variables again."""
        self.taken.add(scope.name)
        outer, before, self.current = self.current, set(self.taken) if reopened else None, scope
        try:
            yield scope
        finally:
            self.current = outer
            self.taken = before or {name for name in self.taken if not name.startswith(f"{scope.name}/")}


def get_variable_scope() -> VariableScope:
    """The variable scope that is open now."""
    return building.attachment(get_default_graph(), _OpenScopes).current


def no_regularizer(weights: Any) -> None:
    """Pass this to exempt a variable from its scope's regularizer."""


class variable_scope:
    """Open a scope inside the current one by its name, or reopen a `VariableScope` wherever it is.

    With None for a name, `default_name` gets a number if it is taken. Settings that are left out are inherited,
    and `reuse` cannot be turned off again. Ops get a name scope too, unless `auxiliary_name_scope` is false.

    >>> with variable_scope("net"), variable_scope(None, default_name="layer") as scope:
    ...     scope.name
    'net/layer'
    """

    def __init__(
        self,
        name_or_scope: str | VariableScope | None,
        default_name: str | None = None,
        values: Iterable[Any] | None = None,
        initializer: Any = None,
        regularizer: Callable[..., Any] | None = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Getter | None = None,
        reuse: bool | Reuse | None = None,
        dtype: Any = None,
        use_resource: bool | None = None,
        constraint: Callable[..., Any] | None = None,
        auxiliary_name_scope: bool = True,
    ) -> None:
        if not isinstance(default_name if name_or_scope is None else name_or_scope, (str, VariableScope)):
            raise TypeError(f"variable_scope needs a name, a scope or a default_name, but got {name_or_scope!r}")
        if not (reuse is None or isinstance(reuse, (bool, Reuse))):
            raise ValueError(f"reuse must be True, False, None or tf.AUTO_REUSE, but got {reuse!r}")
        if reuse and name_or_scope is None:
            raise ValueError("reuse needs a name_or_scope, since a default_name always makes a new scope")
        given = {"initializer": initializer, "regularizer": regularizer, "constraint": constraint, "dtype": dtype}
        given |= {"caching_device": caching_device, "use_resource": use_resource, "partitioner": partitioner}
        self._settings = {key: value for key, value in {**given, "reuse": reuse or None}.items() if value is not None}
        self._target, self._default_name, self._custom_getter = name_or_scope, default_name or "", custom_getter
        self._graph, self._names_ops = graph_of(values or ()), auxiliary_name_scope
        self._exits: list[contextlib.ExitStack] = []

    def __enter__(self) -> VariableScope:
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._graph.as_default())
            scopes, target = building.attachment(self._graph, _OpenScopes), self._target
            if isinstance(target, VariableScope):
                self._open_name_scope(stack, target.name.rpartition("/")[2])
                scope = dataclasses.replace(target, **self._settings)
            else:
                name = scopes.current._inside(scopes.unused(self._default_name) if target is None else target)
                prefix = self._open_name_scope(stack, self._default_name if target is None else target)
                scope = dataclasses.replace(scopes.current, name=name, original_name_scope=prefix, **self._settings)
            if self._custom_getter is not None:
                scope.custom_getter = _stacked(self._custom_getter, scope.custom_getter)
            stack.enter_context(scopes.entered(scope, reopened=isinstance(target, VariableScope)))
            self._exits.append(stack.pop_all())
        return scope

    def _open_name_scope(self, stack: contextlib.ExitStack, name: str) -> str:
        if self._names_ops and name:
            stack.enter_context(self._graph.name_scope(name))
        return building.scopes(self._graph).name

    def __exit__(self, *exception: Any) -> None:
        self._exits.pop().close()


def _stacked(inner: Getter, outer: Getter | None) -> Getter:
    """The inner scope's getter is called first, and gets the outer one's as the getter to defer to."""
    if outer is None:
        return inner
    return lambda getter, *args, **kwargs: inner(functools.partial(outer, getter), *args, **kwargs)
