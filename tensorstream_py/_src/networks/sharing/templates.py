"""Functions that make their variables on the first call and share them ever after."""

import functools
from collections.abc import Callable
from typing import Any

from ...graph import GraphKeys
from ...ops.state.variable_lists import trainable_variables
from ...ops.state.variables import Variable
from .scopes import Getter, VariableScope, variable_scope


class Template:
    def __init__(self, name: str, func: Callable[..., Any], unique_name: str | None, getter: Getter | None) -> None:
        self.name, self.func = name, func
        self.variable_scope: VariableScope | None = None
        self._unique_name, self._custom_getter, self._has_run = unique_name, getter, False

    def _claim_scope(self) -> VariableScope:
        if self.variable_scope is None:
            with variable_scope(
                self._unique_name, self.name, custom_getter=self._custom_getter, auxiliary_name_scope=False
            ) as self.variable_scope:
                pass
        return self.variable_scope

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        before = len(trainable_variables())
        with variable_scope(self._claim_scope(), reuse=self._has_run):
            result = self.func(*args, **kwargs)
        if self._has_run and (unshared := trainable_variables()[before:]):
            raise ValueError(f"Template {self.name!r} made {unshared[0].name} anew; use tf.get_variable to share it")
        self._has_run = True
        return result

    def _collection(self, key: str) -> list[Variable]:
        return self.variable_scope.get_collection(key) if self.variable_scope else []

    @property
    def global_variables(self) -> list[Variable]:
        return self._collection(GraphKeys.GLOBAL_VARIABLES)

    @property
    def trainable_variables(self) -> list[Variable]:
        return self._collection(GraphKeys.TRAINABLE_VARIABLES)

    @property
    def variables(self) -> list[Variable]:
        return self.global_variables + self._collection(GraphKeys.LOCAL_VARIABLES)


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Getter | None = None,
    **kwargs: Any,
) -> Template:
    """`func_` with `kwargs` bound, in a variable scope of its own: where it is first called, or else right here."""
    if name_ is None:
        raise ValueError("make_template needs a name")
    template = Template(name_, functools.partial(func_, **kwargs) if kwargs else func_, unique_name_, custom_getter_)
    if create_scope_now_:
        template._claim_scope()
    return template
