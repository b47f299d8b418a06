"""The rules that users register, and the inputs that a derivative flows through with or without one."""

from collections.abc import Callable
from typing import Any

from ..base.dtypes import has_fractions
from ..graph import Operation, Role, Tensor
from ..ops.arrays.gathering import IndexedSlices
from .masks import Masks

Gradient = Tensor | IndexedSlices | None
Rule = Callable[[Tensor, Any], Any]
Derive = Callable[[Tensor, Any, Masks], list[Gradient]]  # `_compute_derivative`, for the walks that it calls in turn

USER_RULES: dict[str, Rule] = {}


def register_gradient(operation: str, rule: Rule | None = None) -> Any:
    """Differentiate `operation`, such as "sin", by `rule(node, grad)` from now on. Also works as a decorator."""
    if rule is None:
        return lambda rule: register_gradient(operation, rule)
    USER_RULES[operation] = rule
    return rule


class RegisterGradient:
    """TensorFlow's decorator for a rule `(op, *grads)`, under an op's type or a name for `gradient_override_map`."""

    def __init__(self, op_type: str) -> None:
        if not isinstance(op_type, str):
            raise TypeError(f"RegisterGradient needs a name, but got {op_type!r}")
        self._op_type = op_type

    def __call__(self, rule: Callable[..., Any]) -> Callable[..., Any]:
        register_gradient(self._op_type, lambda node, grad: rule(node.op, *per_output(grad)))
        return rule


def has_user_rule(op: Operation) -> bool:
    """Whether a registered rule, an override or `custom_gradient` takes the place of the built-in rule."""
    is_registered = op.type in USER_RULES or op.definition.operation in USER_RULES
    return is_registered or bool(op.gradient_override) or "rule" in op.attrs


def is_built_in_derivative(op: Operation) -> bool:
    """Whether differentiation built `op`, rather than a user, who may have done so in a rule of their own."""
    return op.derived_from is not None and not has_user_rule(op.derived_from)


def differentiable_inputs(op: Operation) -> list[int]:
    """The positions of the inputs that are connected to the op's outputs, as far as derivatives go."""
    if not op.definition.differentiable and not has_user_rule(op):
        return []
    roles = op.definition.roles(len(op.inputs))
    return [
        index
        for index, (x, role) in enumerate(zip(op.inputs, roles))
        if role in (Role.VALUE, Role.LAZY) and (has_fractions(x.type.dtype) or x.operation == "kink")
    ]


def per_output(grad: Any) -> list[Any]:
    """`grad` as a list, which it already is for an op with several outputs."""
    return grad if isinstance(grad, list) else [grad]
