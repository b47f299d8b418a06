"""What arrays are made of: expressions in graph ops, computed when a value is needed.

Waiting lets a whole training step become one graph, with the fused kernels and the forward mode that graphs get.
Steps of the same structure share that graph, so a loop builds and compiles only in its first round.
"""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..autodiff import user_rules
from ..base import nest
from ..base.weak import WeakValues
from ..graph import Graph, Tensor, building, reports
from ..ops.core.basics import identity, placeholder, stop_gradient
from ..runtime.session import Session

WAITING_LIMIT = 64  # unrecorded expressions, each of which holds on to its operands
PROGRAMS_LIMIT = 128


class ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.dtype} {list(self.shape)}"


class Call(NamedTuple):
    """`function(*tensors, *constants)` builds graph ops."""

    function: Callable[..., Any]
    constants: tuple[Hashable, ...]
    origin: reports.Origin
    differentiates: bool = False  # so it needs the ops behind its operands, not only their values


class Expression:
    """A value, or a call that gives one. Only a `recorded` one keeps its operands after it has been computed."""

    __slots__ = ("__weakref__", "attachment", "call", "holder", "operands", "recorded", "type", "value")

    def __init__(self, type: Any, call: Call | None, operands: Sequence[Expression], recorded: bool = False) -> None:
        self.type, self.call, self.operands, self.recorded = type, call, tuple(operands), recorded
        self.value: np.ndarray | None = None  # nothing ever writes to it
        self.attachment: Any = None  # where a variable's gradient goes
        self.holder: Callable[[], Any] = nobody  # a weak reference to the array whose contents this is

    @property
    def is_tracked(self) -> bool:
        return self.recorded or self.attachment is not None


def nobody() -> None:
    return None


class _State(threading.local):
    def __init__(self) -> None:
        self.recording = self.training = False
        self.earlier: list[tuple[bool, bool]] = []  # what those two were outside each open `mode`
        self.waiting: WeakValues[Expression] = WeakValues()  # by their ids


state = _State()


class mode(contextlib.ContextDecorator):
    """Sets this thread's state for a while, each time that it is entered. None leaves `recording` as it is."""

    def __init__(self, recording: bool | None, training: bool) -> None:
        self._recording, self._training = recording, training

    def __enter__(self) -> None:
        state.earlier.append((state.recording, state.training))
        state.recording = state.recording if self._recording is None else self._recording
        state.training = self._training

    def __exit__(self, *exception: object) -> None:
        state.recording, state.training = state.earlier.pop()


def known(value: np.ndarray) -> Expression:
    expression = Expression(ArrayType(value.dtype, value.shape), None, ())
    expression.value = value
    return expression


def apply(function: Callable[..., Tensor], operands: Sequence[Expression], *constants: Hashable) -> Expression:
    """The expression for a call. Wrong shapes and dtypes fail here, not when the value is needed."""
    result = _result_type(function, tuple(operand.type for operand in operands), constants)
    recorded = state.recording and any(operand.is_tracked for operand in operands)
    expression = Expression(result, Call(function, constants, reports.caller()), operands, recorded)
    return expression if recorded else _waiting(expression)


def cut_off(expression: Expression) -> Expression:
    """The same value, with no history and no gradient attached."""
    if expression.value is not None:
        return known(expression.value)
    return _waiting(Expression(expression.type, Call(identity, (), reports.caller()), [expression]))


def _waiting(expression: Expression) -> Expression:
    if len(state.waiting) >= WAITING_LIMIT:
        waitall()
    state.waiting.put(id(expression), expression)
    return expression


@functools.lru_cache(4096)
def _result_type(
    function: Callable[..., Tensor], types: tuple[ArrayType, ...], constants: tuple[Any, ...]
) -> ArrayType:
    with Graph().as_default():
        result = function(*(placeholder(*each, name="array") for each in types), *constants)
    return ArrayType(result.dtype.numpy, tuple(result.shape.as_list()))


def waitall() -> None:
    """Compute the unrecorded arrays that still wait. The newest go first, and take their operands along."""
    waiting = state.waiting.values()
    state.waiting.clear()
    for expression in reversed(waiting):
        if expression.holder() is not None:
            compute([expression])


def walk(roots: Iterable[Expression], opens: Callable[[Expression], bool]) -> list[Expression]:
    """`roots` and the operands of all that `opens`, operands first, in an order that only the structure decides."""
    order: dict[Expression, None] = {}
    stack = list(roots)
    while stack:
        top = stack[-1]
        if top not in order and opens(top) and (missing := [x for x in top.operands if x not in order]):
            stack += missing
        else:
            order[stack.pop()] = None
    return list(order)


class _Step(NamedTuple):
    call: Call
    operands: tuple[int, ...]  # positions among the steps
    recorded: bool


def compute(targets: Sequence[Expression]) -> None:
    """Give values to `targets`, and to the arrays that are computed on the way to them."""
    targets, needs_history = [target for target in targets if target.value is None], False
    if not targets:
        return

    def opens(expression: Expression) -> bool:
        return expression.value is None or (needs_history and expression.recorded)

    order = walk(targets, opens)
    if needs_history := any(x.value is None and x.call and x.call.differentiates for x in order):
        order = walk(targets, opens)
    position = {expression: number for number, expression in enumerate(order)}
    steps = tuple(
        _Step(x.call, tuple(map(position.__getitem__, x.operands)), x.recorded) if x.call and opens(x) else x.type
        for x in order
    )
    outputs = [x for x in order if x.value is None and (x.holder() is not None or x in targets)]
    evaluator = os.environ.get("TENSORSTREAM_EVALUATOR")
    rules = (*user_rules.USER_RULES.items(), os.environ.get("TENSORSTREAM_GRADIENTS"))
    program = _program(steps, tuple(map(position.__getitem__, outputs)), evaluator, rules)
    for expression, value in zip(outputs, program(*(x.value for x in order if not opens(x)))):
        expression.value = np.asarray(value)
        if not expression.recorded:
            expression.call, expression.operands = None, ()
            state.waiting.discard(id(expression))


@functools.lru_cache(PROGRAMS_LIMIT)
def _program(
    steps: tuple[_Step | ArrayType, ...], outputs: tuple[int, ...], evaluator: str | None, rules: Hashable
) -> Callable[..., list[Any]]:
    """A function from the values of the steps that are only a type to those of the `outputs`.

    The user's derivative `rules`, and the mode that they run in, are here only for the cache's key.
    """
    tensors: list[Any] = []
    with Graph().as_default() as graph:
        for step in steps:
            if isinstance(step, ArrayType):
                tensors.append(placeholder(*step, name="array"))
                continue
            with building.scoped(graph, origin=step.call.origin):
                result = step.call.function(*(tensors[number] for number in step.operands), *step.call.constants)
                tensors.append(nest.map_structure(identity if step.recorded else stop_gradient, result))
    fed = [tensor for tensor, step in zip(tensors, steps) if isinstance(step, ArrayType)]
    return Session(graph=graph, evaluator=evaluator).make_callable([tensors[number] for number in outputs], fed)
