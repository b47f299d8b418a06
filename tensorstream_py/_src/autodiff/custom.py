"""Functions that bring their own derivative."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from .. import ir
from ..base import nest
from ..graph import Operation, OpType, Site, Size, Tensor, TensorType, convert_to_tensor
from ..graph.nodes import ancestors
from ..graph.sizes import known, same_size
from .user_rules import differentiable_inputs, has_user_rule


class custom_gradient:
    """Decorates `f(*args)`, which returns its result and a function from the result's heads to the args' gradients.

    If `f` uses trainable variables, that function takes them as `variables=`, and returns their gradients second.

    >>> from tensorstream_py import Session, constant, gradients
    >>> halved = custom_gradient(lambda x: (x, lambda head: head / 2))
    >>> x = constant(3.0)
    >>> Session(evaluator="numpy").run(gradients(halved(x), x))
    [np.float32(0.5)]
    """

    def __init__(self, f: Callable[..., Any]) -> None:
        self._function = f
        functools.update_wrapper(self, f)

    def __get__(self, instance: Any, owner: Any = None) -> "custom_gradient":
        return self if instance is None else custom_gradient(self._function.__get__(instance, owner))

    def __call__(self, *args: Any, **options: Any) -> Any:
        if any(isinstance(option, Tensor) for option in nest.flatten(options)):
            raise ValueError("A function with a custom_gradient needs its tensors as positional arguments")
        args = nest.map_structure(convert_to_tensor, args)
        returned, backward = self._function(*args, **options)
        xs, results = nest.flatten(args), [convert_to_tensor(y) for y in nest.flatten(returned)]
        takes_variables = _takes_variables(backward)
        variables = _variables_between(xs, results, _all_inputs if takes_variables else _sloping_inputs)
        if variables and not takes_variables:
            names = ", ".join(variable.name for variable in variables)
            raise TypeError(f"A custom_gradient function uses {names}, so its gradient needs a `variables` argument")

        def rule(node: Tensor, grad: Any) -> list[Any]:
            heads = grad if isinstance(grad, list) else [grad]
            by_xs, by_variables = backward(*heads, variables=variables) if variables else (backward(*heads), [])
            if len(nest.flatten(by_xs)) != len(xs) or len(by_variables) != len(variables):
                raise ValueError(
                    f"The gradient of {node.op.name!r} must give one entry for each of {len(xs)} arguments and "
                    f"{len(variables)} variables, but gave {len(nest.flatten(by_xs))} and {len(by_variables)}"
                )
            return [None] * len(results) + nest.flatten(by_xs) + list(by_variables)

        outputs = CUSTOM_GRADIENT.build(*results, *xs, *variables, count=len(results), rule=rule).outputs
        return nest.pack_sequence_as(returned, outputs)


def _all_inputs(op: Operation) -> Sequence[Tensor]:
    return op.inputs


def _sloping_inputs(op: Operation) -> Sequence[Tensor]:
    """The inputs by which the op may have a slope other than zero. What is only compared or rounded has none."""
    is_flat = op.definition.operation in ("kink", "sign") and not has_user_rule(op)
    return [] if is_flat else [op.inputs[index] for index in differentiable_inputs(op)]


def _variables_between(
    xs: Sequence[Tensor], results: Sequence[Tensor], inputs: Callable[[Operation], Sequence[Tensor]]
) -> list[Tensor]:
    """The trainable variables that `inputs` lead to from `results`, other than through `xs`."""
    given = set(xs)
    ops = ancestors((y.op for y in results if y not in given), lambda op: (x.op for x in inputs(op) if x not in given))
    return [x for op in ops for x in op.outputs if getattr(x, "trainable", False)]


def _takes_variables(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(parameter.name == "variables" or parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _custom_gradient_type(*inputs: TensorType, count: int, rule: Any) -> list[TensorType]:
    return [TensorType(result.dtype, result.shape) for result in inputs[:count]]


def _lower_custom_gradient(site: Site, *inputs: ir.Value, count: int, rule: Any) -> Sequence[ir.Value]:
    return inputs[:count]


def _covers(whole: Size, part: Size) -> bool:
    """Whether `whole` is `part`, or what that broadcasts to with other unknown sizes."""
    return same_size(whole, part) or (not known(whole) and not known(part) and part.sources <= whole.sources)


def _axis_of_every_result(op: Operation, index: int, axis: int) -> int | None:
    """The results are inputs too, so this holds only if the function itself keeps the axis."""
    size, shapes = (op.inputs[index].type.shape or ())[axis], [y.type.shape or () for y in op.outputs]
    return axis if all(axis < len(shape) and _covers(shape[axis], size) for shape in shapes) else None


# Its inputs are the function's results, which it passes on, then the arguments and variables that get gradients.
CUSTOM_GRADIENT = OpType(
    "CustomGradient", _custom_gradient_type, _lower_custom_gradient, keeps_axis=_axis_of_every_result
)
