"""Default arguments that hold for some functions inside a `with` block."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Scope = Mapping[Callable[..., Any], dict[str, Any]]  # the defaults of each function

_CURRENT: contextvars.ContextVar[Scope] = contextvars.ContextVar("arg_scope", default=MappingProxyType({}))


def add_arg_scope(func: Function) -> Function:
    """Let `arg_scope` give defaults to `func`."""

    @functools.wraps(func)
    def with_defaults(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **_CURRENT.get().get(func, {}) | kwargs)

    vars(with_defaults)["_arg_scope_key"] = func  # a decorator that uses `functools.wraps` hands it on
    return cast(Function, with_defaults)


def has_arg_scope(func: Callable[..., Any]) -> bool:
    """Whether `func` was decorated with `add_arg_scope`."""
    return hasattr(func, "_arg_scope_key")


def current_arg_scope() -> Scope:
    """The defaults that are in force, as `arg_scope` can take them."""
    return dict(_CURRENT.get())


@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[Scope]:
    """Add defaults for a list of functions. A scope that this has yielded before replaces all the defaults instead.

    >>> greet = add_arg_scope(lambda word="hello": word)
    >>> with arg_scope([greet], word="hi"):
    ...     greet()
    'hi'
    """
    if isinstance(list_ops_or_scope, Mapping):
        if kwargs:
            raise ValueError(f"arg_scope takes a stored scope as it is, but also got {', '.join(kwargs)}")
        scope = dict(list_ops_or_scope)
    elif isinstance(list_ops_or_scope, (list, tuple)):
        scope = dict(_CURRENT.get())
        for function in list_ops_or_scope:
            if not has_arg_scope(function):
                raise ValueError(f"arg_scope needs functions that are decorated with add_arg_scope, not {function!r}")
            scope[function._arg_scope_key] = scope.get(function._arg_scope_key, {}) | kwargs
    else:
        raise TypeError(f"arg_scope needs a list of functions or a stored scope, but got {list_ops_or_scope!r}")
    token = _CURRENT.set(scope)
    try:
        yield scope
    finally:
        _CURRENT.reset(token)
