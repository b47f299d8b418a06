"""The derivative of every op: one table, which serves reverse mode and forward mode alike.

A rule is written in graph ops, so it can be differentiated again. It gives one entry for each input, None where
nothing flows; entries for trailing inputs that take no gradient may be left out. It never divides by `grad`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from .graph import OP_TYPES, Operation, Role, Tensor, convert_to_tensor, static_value
from .graph.sizes import same_shape
from .ops import blocks
from .ops.activations import SELU_ALPHA, SELU_SCALE
from .ops.contraction import contract, terms_of
from .ops.convolution import CONV2D, CONV2D_BACKPROP_FILTER, CONV2D_BACKPROP_INPUT
from .ops.coordinates import gather_nd, last_writers, scatter_nd
from .ops.core import identity, stop_gradient
from .ops.creation import absent_like, ones_like, zeros_like
from .ops.debugging import check_numerics
from .ops.elementwise import (
    abs,
    cast,
    cos,
    cosh,
    exp,
    floordiv,
    log,
    maximum,
    monomial,
    rsqrt,
    sigmoid,
    sigmoid_grad,
    sign,
    sin,
    sinh,
    square,
)
from .ops.gathering import GATHER, IndexedSlices, gather_or_zero, ungather, unsorted_segment_sum
from .ops.joining import concat, split, stack, unstack
from .ops.layouts import inverse_permutation
from .ops.logic import equal, kink, mask, select
from .ops.masks import Masks, moved_masks, unbroadcast
from .ops.partitions import unless_overwritten
from .ops.pooling import AVG_POOL, AVG_POOL_GRAD, MAX_POOL_GRAD, MAX_POOL_GRAD_GRAD
from .ops.products import matmul
from .ops.rearranging import reverse, roll, tile, untile
from .ops.reductions import reduce_sum, with_reduced_axes
from .ops.scans import carry, cumprod, cumsum, times_the_others
from .ops.shaping import broadcast_like, expand_dims, reshape, shape, size, sum_to, transpose
from .ops.slicing import STRIDED_SLICE, unslice
from .ops.softmax import IS_LABEL, LOG_SOFTMAX, SOFTMAX
from .ops.special import digamma, polygamma

__all__ = ["RegisterGradient", "_compute_derivative", "register_gradient"]

Gradient = Tensor | IndexedSlices | None
Rule = Callable[[Tensor, Any], Any]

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
        register_gradient(self._op_type, lambda node, grad: rule(node.op, *grad if isinstance(grad, list) else [grad]))
        return rule


def has_user_rule(op: Operation) -> bool:
    named = USER_RULES and (op.type in USER_RULES or op.definition.operation in USER_RULES)
    return bool(named or op.gradient_override or "rule" in op.attrs)


def differentiable_inputs(op: Operation) -> list[int]:
    """The positions of the inputs that are connected to the op's outputs, as far as derivatives go."""
    if not op.definition.differentiable and not has_user_rule(op):
        return []
    roles = op.definition.roles(len(op.inputs))
    return [
        index
        for index, (x, role) in enumerate(zip(op.inputs, roles))
        if role in (Role.VALUE, Role.LAZY) and (x.type.dtype.is_floating or x.operation == "kink")
    ]


def _compute_derivative(node: Tensor, grad: Any, masks: Masks | None = None) -> list[Gradient]:
    """The gradient for each input of `node`, in that input's shape, given `grad` for `node` itself.

    For an op with several outputs `grad` is a list, with None for those that nothing flows into.
    """
    op, masks = node.op, {} if masks is None else masks
    with op.graph.as_default(), op.graph.name_scope(f"{op.name}_grad"), op.graph._deriving(op):
        grad = _dense(grad, node)
        if has_user_rule(op):
            return _by_user_rule(node, grad)
        gradients = _padded(_built_in_rule(node, grad) if op.definition.differentiable else [], op)
        if op.definition.elementwise:
            pairs = zip(gradients, op.inputs)
            gradients = [unbroadcast(g, x, grad, masks) if isinstance(g, Tensor) else g for g, x in pairs]
        else:
            moved = moved_masks(node, _built_in_rule, grad if isinstance(grad, list) else [grad], masks)
            masks.update((g, where) for g, where in zip(gradients, moved) if isinstance(g, Tensor))
        return [_stamped(g, x) for g, x in zip(gradients, op.inputs)]


def slopes(node: Tensor, one: Tensor) -> list[Any]:
    """The partial derivatives of an elementwise `node`, which broadcast against it. `one` is the scalar 1."""
    return _padded(_built_in_rule(node, one), node.op)


def _built_in_rule(node: Tensor, grad: Any) -> Sequence[Gradient]:
    inputs, attrs = node.inputs, node.op.attrs
    x, y = inputs[0], inputs[:2][-1]  # the first input, and the second if there is one
    match node.operation:
        # Arithmetic
        case "identity" | "placeholder_with_default" | "ensure_shape" | "ensure_like" | "print" | "checked":
            return [grad]
        case "identity_n":
            return grad if isinstance(grad, list) else [grad]
        case "check_numerics":
            return [check_numerics(grad, f"In the gradient of: {attrs['message']}")]
        case "add" | "add_n":
            return [grad] * len(inputs)
        case "sub":
            return [grad, -grad]
        case "negative":
            return [-grad]
        case "mul":
            return [grad * y, grad * x]
        case "div":
            # Not -x / y**2, which overflows long before the gradient does.
            return [grad / y, -(grad * (node / y))]
        case "floor_mod":
            return [grad, -(grad * floordiv(x, y))]
        case "reciprocal":
            return [-(grad * square(node))]
        case "square":
            return [2 * (grad * x)]
        case "squared_difference":
            by_x = 2 * (grad * (x - y))
            return [by_x, -by_x]
        case "sqrt":
            return [0.5 * (grad / node)]
        case "rsqrt":
            return [-0.5 * (grad * (node * square(node)))]
        case "pow":
            return [grad * monomial(x, y - 1, y), grad * (node * _log_of_base(x))]
        case "monomial":
            factor = inputs[2]
            return [grad * monomial(x, y - 1, factor * y), grad * (node * _log_of_base(x)), grad * x**y]
        case "cast":
            return [cast(grad, x.dtype)]

        # Smooth functions
        case "exp":
            return [grad * node]
        case "expm1":
            return [grad * exp(x)]
        case "log":
            return [grad / x]
        case "log1p":
            return [grad / (1 + x)]
        case "log2":
            return [1 / math.log(2) * (grad / x)]
        case "log10":
            return [1 / math.log(10) * (grad / x)]
        case "sin":
            return [grad * cos(x)]
        case "cos":
            return [-(grad * sin(x))]
        case "tan":
            return [grad * (1 + square(node))]
        case "asin":
            return [grad * rsqrt((1 - x) * (1 + x))]
        case "acos":
            return [-(grad * rsqrt((1 - x) * (1 + x)))]
        case "atan":
            return [grad / (1 + square(x))]
        case "atan2":
            # The angle is the same at any scale, so take one at which the squares neither overflow nor vanish.
            scale = stop_gradient(maximum(abs(x), abs(y)))
            rise, run = x / scale, y / scale
            scaled = grad / (square(rise) + square(run)) / scale
            return [scaled * run, -(scaled * rise)]
        case "sinh":
            return [grad * cosh(x)]
        case "cosh":
            return [grad * sinh(x)]
        case "tanh":
            return [grad * (1 - square(node))]
        case "asinh":
            return [grad / cosh(node)]
        case "acosh":
            return [grad / sinh(node)]
        case "atanh":
            return [grad / ((1 - x) * (1 + x))]
        case "erf":
            return [2 / math.sqrt(math.pi) * (grad * exp(-square(x)))]
        case "erfc":
            return [-2 / math.sqrt(math.pi) * (grad * exp(-square(x)))]
        case "erfinv":
            return [math.sqrt(math.pi) / 2 * (grad * exp(square(node)))]
        case "lgamma":
            return [grad * digamma(x)]
        case "digamma":
            return [grad * polygamma(1, x)]
        case "polygamma":
            order, point = inputs
            return [None, grad * polygamma(order + 1, point)]
        case "sigmoid":
            return [grad * (node * (1 - node))]
        case "sigmoid_grad":
            # out = dy * y * (1 - y). y is the sigmoid's output, and dy is an input like any other.
            y, dy = inputs
            return [grad * (dy * (1 - 2 * y)), sigmoid_grad(y, grad)]

        # Kinks and selections
        case "abs":
            return [grad * sign(x)]
        case "sign" | "kink":
            return []
        case "maximum" | "minimum":
            takes_x = x >= y if node.operation == "maximum" else x <= y
            return [mask(takes_x, grad), mask(~takes_x, grad)]
        case "where":
            return [None, mask(x, grad), mask(~x, grad)]
        case "mask":
            return [None, mask(x, grad)]

        # Activations
        case "bias_add":
            return [grad, grad]
        case "relu":
            return [mask(kink(x > 0, x), grad)]
        case "relu6":
            return [mask(kink((x > 0) & (x < 6), x), grad)]
        case "leaky_relu":
            return [grad * _either_slope(x > 0, x, 1.0, attrs["alpha"])]
        case "elu":
            return [grad * exp(mask(x < 0, x))]
        case "selu":
            return [grad * (_either_slope(x < 0, x, SELU_SCALE * SELU_ALPHA, SELU_SCALE) * exp(mask(x < 0, x)))]
        case "softplus":
            return [grad * sigmoid(x)]
        case "softsign":
            return [grad / square(1 + abs(x))]
        case "softmax":
            return [node * (grad - reduce_sum(grad * node, attrs["axis"], keepdims=True))]
        case "log_softmax":
            return [grad - exp(node) * reduce_sum(grad, attrs["axis"], keepdims=True)]

        # Cross entropies, of logits x and labels y
        case "sigmoid_cross_entropy_with_logits":
            # Not sigmoid(x) - y, which cancels to zero where a prediction is nearly right.
            return [grad * ((1 - y) * sigmoid(x) - y * sigmoid(-x)), -(grad * x)]
        case "softmax_cross_entropy_with_logits":
            head, total = expand_dims(grad, attrs["axis"]), reduce_sum(y, attrs["axis"], keepdims=True)
            by_x, by_y = head * (total * SOFTMAX(x, **attrs) - y), -(head * LOG_SOFTMAX(x, **attrs))
            return [sum_to(by_x, x), sum_to(by_y, y)]
        case "sparse_softmax_cross_entropy_with_logits":
            return [expand_dims(grad, -1) * (SOFTMAX(x, axis=-1) - cast(IS_LABEL(x, y), x.dtype))]

        # Images
        case "conv2d":
            by_x = CONV2D_BACKPROP_INPUT(shape(x), y, grad, **attrs)
            return [by_x, CONV2D_BACKPROP_FILTER(x, shape(y), grad, **attrs)]
        case "conv2d_backprop_input":
            _, filter, head = inputs
            return [None, CONV2D_BACKPROP_FILTER(grad, shape(filter), head, **attrs), CONV2D(grad, filter, **attrs)]
        case "conv2d_backprop_filter":
            images, _, head = inputs
            return [CONV2D_BACKPROP_INPUT(shape(images), grad, head, **attrs), None, CONV2D(images, grad, **attrs)]
        case "max_pool":
            return [MAX_POOL_GRAD(x, grad, **attrs)]
        case "max_pool_grad":
            # This and the next are adjoint, and linear in y. x only decides which pixels win.
            return [None, MAX_POOL_GRAD_GRAD(x, grad, **attrs)]
        case "max_pool_grad_grad":
            return [None, MAX_POOL_GRAD(x, grad, **attrs)]
        case "avg_pool":
            return [AVG_POOL_GRAD(x, grad, **attrs)]
        case "avg_pool_grad":
            return [None, AVG_POOL(grad, **attrs)]

        # Reductions
        case "sum":
            return [broadcast_like(with_reduced_axes(grad, node.op), x)]
        case "mean":
            count = size(x, out_type="int64") // _at_least_one(size(node, out_type="int64"))
            wide = "float32" if x.dtype.name == "float16" else x.dtype  # float16 cannot count to 70,000
            share = cast(cast(grad, wide) / cast(count, wide), x.dtype)
            return [broadcast_like(with_reduced_axes(share, node.op), x)]
        case "reduce_max" | "reduce_min":
            extreme = equal(x, with_reduced_axes(node, node.op))
            ties = reduce_sum(cast(extreme, x.dtype), y, keepdims=True)
            return [mask(extreme, with_reduced_axes(grad, node.op) / ties)]
        case "unsorted_segment_max" | "unsorted_segment_min":
            extreme = equal(x, gather_or_zero(node, y))
            ties = unsorted_segment_sum(cast(extreme, "int32"), y, inputs[2])
            return [mask(extreme, gather_or_zero(grad / cast(_at_least_one(ties), x.dtype), y))]
        case "top_k":
            return [ungather(_filled_in(grad, node)[0], x, node.op.outputs[1], -1, "zero", batch_dims=-1)]
        case "cumsum":
            return [cumsum(grad, y, attrs["exclusive"], not attrs["reverse"])]

        # Products
        case "prod":
            return [times_the_others(with_reduced_axes(grad, node.op), x, y)]
        case "cumprod":
            # A factor's share is the product before it, times what the results after it carry back to it.
            backwards = not attrs["reverse"]
            if attrs["exclusive"]:
                return [node * carry(grad, x, y, backwards)]
            return [cumprod(x, y, True, attrs["reverse"]) * (grad + carry(grad * x, x, y, backwards))]
        case "carry":
            by_terms = carry(grad, y, inputs[2], not attrs["reverse"])
            return [by_terms, by_terms * node]
        case "einsum":
            of_x, of_y, of_node = terms_of(attrs["equation"])
            by_x, by_y = contract(grad, y, of_node, of_y, of_x), contract(x, grad, of_x, of_node, of_y)
            return [sum_to(by_x, x), sum_to(by_y, y)]
        case "matmul":
            flips_x, flips_y = attrs["transpose_a"], attrs["transpose_b"]
            by_x = matmul(y, grad, flips_y, True) if flips_x else matmul(grad, y, False, not flips_y)
            by_y = matmul(grad, x, True, flips_x) if flips_y else matmul(x, grad, not flips_x, False)
            return [by_x, by_y] if node.type.rank == 2 else [sum_to(by_x, x), sum_to(by_y, y)]

        # Moving elements
        case "reshape" | "expand_dims" | "squeeze":
            return [reshape(grad, shape(x))]
        case "transpose":
            return [transpose(grad, inverse_permutation(y))]
        case "broadcast_to":
            return [sum_to(grad, x)]
        case "sum_to":
            return [broadcast_like(grad, x)]
        case "fill":
            return [None, reduce_sum(grad)]
        case "concat":
            *pieces, axis = inputs
            return split(grad, stack([shape(piece)[axis] for piece in pieces]), axis)
        case "split":
            return [concat(_filled_in(grad, node), inputs[2])]
        case "stack":
            return unstack(grad, len(inputs), attrs["axis"])
        case "unstack":
            return [stack(_filled_in(grad, node), attrs["axis"])]
        case "index":
            return [unslice(grad, x, inputs[1], inputs[2], inputs[3], **attrs)]
        case "unslice":
            return [None] * 4 + [STRIDED_SLICE(grad, *inputs[1:4], **attrs)]
        case "slice":
            return [blocks.slice_or_zeros(grad, -y, shape(x))]
        case "pad":
            is_border = blocks.pad(zeros_like(x, bool), y, constant_values=True)
            return [blocks.slice(grad, y[:, 0], shape(x)), None, reduce_sum(mask(is_border, grad))]
        case "tile":
            return [untile(grad, y, x)]
        case "untile":
            return [tile(grad, y)]
        case "reverse":
            return [reverse(grad, y)]
        case "roll":
            return [roll(grad, -y, inputs[2])]
        case "gather":
            params, indices, axis = inputs
            if static_value(axis) != 0 or attrs["outside"] != "error" or attrs["batch_dims"]:
                return [ungather(grad, params, indices, axis, **attrs)]
            rows = reshape(grad, concat([expand_dims(size(indices), 0), shape(params)[1:]], 0))
            return [IndexedSlices(rows, reshape(indices, [-1]), shape(params))]
        case "ungather":
            return [GATHER(grad, *inputs[2:], **attrs)]
        case "gather_nd":
            return [scatter_nd(y, grad, shape(x))]
        case "scatter_nd":
            return [None, gather_nd(grad, x)]
        case "tensor_scatter_update":
            stays, lasts = last_writers(*inputs)
            return [mask(stays, grad), None, mask(lasts, gather_nd(grad, y))]
        case "dynamic_stitch":
            places = unless_overwritten(inputs[: len(inputs) // 2])
            return [*[None] * len(places), *(gather_or_zero(grad, each) for each in places)]
        case "unsorted_segment_sum":
            return [gather_or_zero(grad, y)]

        # Control flow
        case "cond" | "while_loop":
            from .autodiff import subgraphs  # it walks back through the subgraphs, by this very table

            rule = subgraphs.cond_gradients if node.operation == "cond" else subgraphs.loop_gradients
            return rule(node.op, grad if isinstance(grad, list) else [grad])
    raise LookupError(f"No gradient is defined for {node.operation} {node.op.name!r}; see tf.custom_gradient")


def _log_of_base(x: Tensor) -> Tensor:
    """Zero where a power has no slope by its exponent, as in TensorFlow."""
    return log(select(x > 0, x, ones_like(x)))


def _either_slope(condition: Tensor, x: Tensor, if_true: float, if_false: float) -> Tensor:
    return select(kink(condition, x), convert_to_tensor(if_true, x.dtype), if_false)


def _at_least_one(count: Tensor) -> Tensor:
    return count + cast(equal(count, 0), count.dtype)


def _filled_in(grad: Any, node: Tensor) -> list[Tensor]:
    grads = grad if isinstance(grad, list) else [grad]
    return [absent_like(output) if g is None else g for g, output in zip(grads, node.op.outputs)]


def _dense(grad: Any, node: Tensor) -> Any:
    if len(node.op.outputs) == 1:
        return convert_to_tensor(
            grad[0] if isinstance(grad, list) and isinstance(grad[0], Tensor) else grad, node.dtype
        )
    return [None if g is None else convert_to_tensor(g) for g in grad]


def _padded(gradients: Sequence[Gradient], op: Operation) -> list[Gradient]:
    return [*gradients, *[None] * (len(op.inputs) - len(gradients))]


def _stamped(gradient: Gradient, x: Tensor) -> Gradient:
    """Record that a gradient has the shape of its `x`, which spares later rules their sums."""
    if isinstance(gradient, Tensor) and not same_shape(gradient.type.shape, x.type.shape):
        gradient._refine(x.type.shape)
    return gradient


def _by_user_rule(node: Tensor, grad: Any) -> list[Gradient]:
    op = node.op
    name = op.gradient_override or (op.type if op.type in USER_RULES else node.operation)
    rule = op.attrs.get("rule") if op.gradient_override is None else None
    rule = rule or USER_RULES.get(name)
    if rule is None:
        if name not in OP_TYPES:
            raise LookupError(f"No gradient is registered as {name!r}, which {op.name!r} was told to use")
        stand_in = OP_TYPES[name]
        attrs = {} if stand_in.elementwise and stand_in is not op.definition else op.attrs
        with op.graph._scoped(gradient_overrides={}):
            return _compute_derivative(stand_in(*op.inputs, **attrs), grad)
    given = rule(node, _filled_in(grad, node) if isinstance(grad, list) else grad)
    gradients = list(given) if isinstance(given, (list, tuple)) else [given]
    if len(gradients) != len(op.inputs):
        raise ValueError(f"The rule for {op.name!r} gave {len(gradients)} gradients for {len(op.inputs)} inputs")
    return [
        g if g is None or isinstance(g, IndexedSlices) else _fitted(convert_to_tensor(g, x.dtype), x, op)
        for g, x in zip(gradients, op.inputs)
    ]


def _fitted(gradient: Tensor, x: Tensor, op: Operation) -> Gradient:
    return _stamped(identity(sum_to(gradient, x) if op.definition.elementwise and len(op.inputs) > 1 else gradient), x)
