"""Applying a layer several times, each in a scope with a number."""

from collections.abc import Callable, Sequence
from typing import Any

from ...graph import Tensor, TensorLike, convert_to_tensor
from ..sharing.scopes import variable_scope


def repeat(inputs: TensorLike, repetitions: int, layer: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    """Apply `layer` with the same arguments again and again. With `scope="a"`, the scopes are "a/a_1", "a/a_2"..."""
    return _in_turn("Repeat", inputs, layer, [args] * repetitions, **kwargs)


def stack(inputs: TensorLike, layer: Callable[..., Tensor], stack_args: Sequence[Any], **kwargs: Any) -> Tensor:
    """Like `repeat`, with other positional arguments each time."""
    if not isinstance(stack_args, (list, tuple)):
        raise ValueError(f"stack needs a list of arguments, one entry for each layer, but got {stack_args!r}")
    calls = [args if isinstance(args, (list, tuple)) else [args] for args in stack_args]
    return _in_turn("Stack", inputs, layer, calls, **kwargs)


def _in_turn(
    default_scope: str, x: TensorLike, layer: Any, calls: Sequence[Any], /, scope: Any = None, **kwargs: Any
) -> Tensor:
    stem = scope or getattr(getattr(layer, "func", layer), "__name__", default_scope.lower())
    with variable_scope(scope, default_scope, [x]):
        x = convert_to_tensor(x)
        for number, args in enumerate(calls, 1):
            x = layer(x, *args, scope=f"{stem}_{number}", **kwargs)
        return x
