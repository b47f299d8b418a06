"""The derivative of every op: one table, which serves reverse mode and forward mode alike.

A rule is written in graph ops, so it can be differentiated again. It gives one entry for each input, None where
nothing flows; entries for trailing inputs that take no gradient may be left out. It never divides by `grad`.
"""

import math
from collections.abc import Sequence
from typing import Any

from ..graph import OP_TYPES, Operation, Tensor, building, convert_to_tensor, static_value
from ..graph.sizes import same_shape
from ..graph.subgraphs import subgraphs_of
from ..ops.arrays import slice_and_pad
from ..ops.arrays.creation import absent_like, ones_like, zeros_like
from ..ops.arrays.gathering import GATHER, IndexedSlices, gather_or_zero, ungather, unsorted_segment_sum
from ..ops.arrays.joining import concat, split, stack, unstack
from ..ops.arrays.nd_indexing import gather_nd, last_writers, scatter_nd
from ..ops.arrays.partitions import unless_overwritten
from ..ops.arrays.permutations import inverse_permutation
from ..ops.arrays.shaping import broadcast_like, broadcast_to, expand_dims, reshape, shape, size, sum_to, transpose
from ..ops.arrays.strided_slices import STRIDED_SLICE, unslice
from ..ops.arrays.tiling import reverse, roll, tile, untile
from ..ops.core.basics import identity, stop_gradient
from ..ops.core.debugging import check_numerics
from ..ops.math.complex_parts import complex, imag, real, times_real
from ..ops.math.contraction import contract, terms_of
from ..ops.math.elementwise import (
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
from ..ops.math.logic import equal, is_nan, kink, mask, select
from ..ops.math.products import matmul
from ..ops.math.reductions import reduce_sum, with_reduced_axes
from ..ops.math.scans import carry, cumprod, cumsum, times_the_others
from ..ops.math.special import digamma, polygamma
from ..ops.nn.activations import SELU_ALPHA, SELU_SCALE
from ..ops.nn.convolution import CONV2D, CONV2D_BACKPROP_FILTER, CONV2D_BACKPROP_INPUT
from ..ops.nn.pooling import AVG_POOL, AVG_POOL_GRAD, MAX_POOL_GRAD, MAX_POOL_GRAD_GRAD
from ..ops.nn.softmax import IS_LABEL, LOG_SOFTMAX, SOFTMAX
from ..ops.nn.statistics import unless_empty
from ..ops.signal.fourier import FOURIER, INVERSE_REAL_FOURIER, REAL_FOURIER, multiplicities, point_count
from . import matrix_rules, subgraphs, user_rules
from .masks import Masks
from .reads import reads_of, summed_to, surely_summed_to
from .sparse import sparsely
from .user_rules import Gradient, has_user_rule, per_output


def _compute_derivative(node: Tensor, grad: Any, masks: Masks | None = None) -> list[Gradient]:
    """The gradient for each input of `node`, in that input's shape, given `grad` for `node` itself.

    For an op with several outputs `grad` is a list, with None for those that nothing flows into.
    """
    op, masks, reads = node.op, masks or Masks(), reads_of(node.op)

    def rule(head: Any, inputs: Sequence[Tensor]) -> list[Gradient]:
        return _padded(_built_in_rule(node, head, inputs, masks) if op.definition.differentiable else [], op)

    with op.graph.as_default(), op.graph.name_scope(f"{op.name}_grad"), building.deriving(op):
        if (passed := sparsely(node, grad)) is not None:
            for sparse, gradient in zip(per_output(grad), passed):
                masks.note(gradient, masks.of(sparse))
            return _padded(passed, op)
        if has_user_rule(op) or not subgraphs_of(op):  # branches and loops take sparse heads
            grad = _dense(grad, node, masks)
        # Some rules take variables from the op rather than from `inputs`, and these must see the same updates.
        with reads.after_updates(op):
            if has_user_rule(op):
                return _by_user_rule(node, grad)
            if subgraphs_of(op):
                gradients = rule(grad, op.inputs)
            else:
                gradients = masks.through(op, rule, per_output(grad), reads.inputs(op))
        return [_stamped(g, x) for g, x in zip(gradients, op.inputs)]


def slopes(node: Tensor, one: Tensor, inputs: Sequence[Tensor]) -> list[Any]:
    """The partial derivatives of an elementwise `node`, which broadcast against it. `one` is the scalar 1."""
    return _padded(_built_in_rule(node, one, inputs, Masks()), node.op)


def _built_in_rule(node: Tensor, grad: Any, inputs: Sequence[Tensor], masks: Masks) -> Sequence[Gradient]:
    """`inputs` stand for those of `node`. Only the rules that walk through a subgraph need the `masks`."""
    attrs = node.op.attrs
    match node.operation:
        # Arithmetic
        case "identity" | "placeholder_with_default" | "ensure_shape" | "ensure_like" | "print" | "checked":
            return [grad]
        case "unless_empty":
            _, batch = inputs
            return [unless_empty(grad, batch)]
        case "identity_n":
            return per_output(grad)
        case "check_numerics":
            return [check_numerics(grad, f"In the gradient of: {attrs['message']}")]
        case "add" | "add_n":
            return [grad] * len(inputs)
        case "sub":
            return [grad, -grad]
        case "negative":
            return [-grad]
        case "mul":
            x, y = inputs
            return [grad * y, grad * x]
        case "div":
            x, y = inputs
            # Not -x / y**2, which overflows long before the gradient does.
            return [grad / y, -(grad * (node / y))]
        case "floor_mod":
            x, y = inputs
            return [grad, -(grad * floordiv(x, y))]
        case "reciprocal":
            return [-(grad * square(node))]
        case "square":
            (x,) = inputs
            return [2 * (grad * x)]
        case "squared_difference":
            x, y = inputs
            by_x = 2 * (grad * (x - y))
            return [by_x, -by_x]
        case "sqrt":
            return [0.5 * (grad / node)]
        case "rsqrt":
            return [-0.5 * (grad * (node * square(node)))]
        case "pow":
            base, exponent = inputs
            return [grad * monomial(base, exponent - 1, exponent), grad * (node * _log_of_base(base))]
        case "monomial":
            # out = factor * base**exponent
            base, exponent, factor = inputs
            by_base = grad * monomial(base, exponent - 1, factor * exponent)
            by_exponent = grad * (node * _log_of_base(base))
            return [by_base, by_exponent, grad * base**exponent]
        case "cast":
            (x,) = inputs
            return [cast(grad, x.dtype)]

        # Smooth functions
        case "exp":
            return [grad * node]
        case "expm1":
            (x,) = inputs
            return [grad * exp(x)]
        case "log":
            (x,) = inputs
            return [grad / x]
        case "log1p":
            (x,) = inputs
            return [grad / (1 + x)]
        case "log2":
            (x,) = inputs
            return [1 / math.log(2) * (grad / x)]
        case "log10":
            (x,) = inputs
            return [1 / math.log(10) * (grad / x)]
        case "sin":
            (x,) = inputs
            return [grad * cos(x)]
        case "cos":
            (x,) = inputs
            return [-(grad * sin(x))]
        case "tan":
            return [grad * (1 + square(node))]
        case "asin":
            (x,) = inputs
            return [grad * rsqrt((1 - x) * (1 + x))]
        case "acos":
            (x,) = inputs
            return [-(grad * rsqrt((1 - x) * (1 + x)))]
        case "atan":
            (x,) = inputs
            return [grad / (1 + square(x))]
        case "atan2":
            y, x = inputs
            # The angle is the same at any scale, so take one at which the squares neither overflow nor vanish.
            scale = stop_gradient(maximum(abs(y), abs(x)))
            rise, run = y / scale, x / scale
            scaled = grad / (square(rise) + square(run)) / scale
            return [scaled * run, -(scaled * rise)]
        case "sinh":
            (x,) = inputs
            return [grad * cosh(x)]
        case "cosh":
            (x,) = inputs
            return [grad * sinh(x)]
        case "tanh":
            return [grad * (1 - square(node))]
        case "asinh":
            return [grad / cosh(node)]
        case "acosh":
            return [grad / sinh(node)]
        case "atanh":
            (x,) = inputs
            return [grad / ((1 - x) * (1 + x))]
        case "erf":
            (x,) = inputs
            return [2 / math.sqrt(math.pi) * (grad * exp(-square(x)))]
        case "erfc":
            (x,) = inputs
            return [-2 / math.sqrt(math.pi) * (grad * exp(-square(x)))]
        case "erfinv":
            return [math.sqrt(math.pi) / 2 * (grad * exp(square(node)))]
        case "lgamma":
            (x,) = inputs
            return [grad * digamma(x)]
        case "digamma":
            (x,) = inputs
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
            (x,) = inputs
            return [grad * sign(x)]
        case "sign" | "kink":
            return []
        case "maximum" | "minimum":
            x, y = inputs
            takes_x = kink(x >= y if node.operation == "maximum" else x <= y)
            return [mask(takes_x, grad), mask(~takes_x, grad)]
        case "where":
            condition = inputs[0]
            return [None, mask(condition, grad), mask(~condition, grad)]
        case "mask":
            condition = inputs[0]
            return [None, mask(condition, grad)]

        # Activations
        case "bias_add":
            return [grad, grad]
        case "relu":
            (x,) = inputs
            return [mask(kink(x > 0, x), grad)]
        case "relu6":
            (x,) = inputs
            return [mask(kink((x > 0) & (x < 6), x), grad)]
        case "leaky_relu":
            (x,) = inputs
            return [grad * _either_slope(x > 0, x, 1.0, attrs["alpha"])]
        case "elu":
            (x,) = inputs
            return [grad * exp(mask(x < 0, x))]
        case "selu":
            (x,) = inputs
            return [grad * (_either_slope(x < 0, x, SELU_SCALE * SELU_ALPHA, SELU_SCALE) * exp(mask(x < 0, x)))]
        case "softplus":
            (x,) = inputs
            return [grad * sigmoid(x)]
        case "softsign":
            (x,) = inputs
            return [grad / square(1 + abs(x))]
        case "softmax":
            return [node * (grad - reduce_sum(grad * node, attrs["axis"], keepdims=True))]
        case "log_softmax":
            return [grad - exp(node) * reduce_sum(grad, attrs["axis"], keepdims=True)]

        # Cross entropies
        case "sigmoid_cross_entropy_with_logits":
            logits, labels = inputs
            # Not sigmoid(logits) - labels, which cancels to zero where a prediction is nearly right.
            return [grad * ((1 - labels) * sigmoid(logits) - labels * sigmoid(-logits)), -(grad * logits)]
        case "softmax_cross_entropy_with_logits":
            logits, labels = inputs
            head = expand_dims(grad, attrs["axis"])
            total = reduce_sum(labels, attrs["axis"], keepdims=True)
            by_logits = head * (total * SOFTMAX(logits, **attrs) - labels)
            by_labels = -(head * LOG_SOFTMAX(logits, **attrs))
            return [summed_to(by_logits, logits, node.op), summed_to(by_labels, labels, node.op)]
        case "sparse_softmax_cross_entropy_with_logits":
            logits, labels = inputs
            return [expand_dims(grad, -1) * (SOFTMAX(logits, axis=-1) - cast(IS_LABEL(logits, labels), logits.dtype))]

        # Images
        case "conv2d":
            images, filter = inputs
            by_images = CONV2D_BACKPROP_INPUT(shape(images), filter, grad, **attrs)
            return [by_images, CONV2D_BACKPROP_FILTER(images, shape(filter), grad, **attrs)]
        case "conv2d_backprop_input":
            _, filter, head = inputs
            return [None, CONV2D_BACKPROP_FILTER(grad, shape(filter), head, **attrs), CONV2D(grad, filter, **attrs)]
        case "conv2d_backprop_filter":
            images, _, head = inputs
            return [CONV2D_BACKPROP_INPUT(shape(images), grad, head, **attrs), None, CONV2D(images, grad, **attrs)]
        case "max_pool":
            (images,) = inputs
            return [MAX_POOL_GRAD(images, grad, **attrs)]
        case "max_pool_grad":
            images = inputs[0]
            # This and the next are adjoint, and linear in their second input. The images only decide which pixels win.
            return [None, MAX_POOL_GRAD_GRAD(images, grad, **attrs)]
        case "max_pool_grad_grad":
            images = inputs[0]
            return [None, MAX_POOL_GRAD(images, grad, **attrs)]
        case "avg_pool":
            (images,) = inputs
            return [AVG_POOL_GRAD(images, grad, **attrs)]
        case "avg_pool_grad":
            return [None, AVG_POOL(grad, **attrs)]

        # Reductions
        case "sum":
            x = inputs[0]
            return [broadcast_like(with_reduced_axes(grad, node.op), x)]
        case "mean":
            x = inputs[0]
            count = size(x, out_type="int64") // _at_least_one(size(node, out_type="int64"))
            wide = "float32" if x.dtype.name == "float16" else x.dtype  # float16 cannot count to 70,000
            share = cast(cast(grad, wide) / cast(count, wide), x.dtype)
            return [broadcast_like(with_reduced_axes(share, node.op), x)]
        case "reduce_max" | "reduce_min":
            x, axes = inputs
            best = with_reduced_axes(node, node.op)
            ties = reduce_sum(cast(equal(x, best), x.dtype), axes, keepdims=True)
            return [mask(_attains(x, best), with_reduced_axes(grad, node.op) / _unless_nan(best, ties))]
        case "unsorted_segment_max" | "unsorted_segment_min":
            data, ids, num_segments = inputs
            best = gather_or_zero(node, ids)
            ties = unsorted_segment_sum(cast(equal(data, best), "int32"), ids, num_segments)
            shares = grad / _unless_nan(node, cast(_at_least_one(ties), data.dtype))
            return [mask(_attains(data, best), gather_or_zero(shares, ids))]
        case "top_k":
            x = inputs[0]
            return [ungather(_filled_in(grad, node)[0], x, node.op.outputs[1], -1, "zero", batch_dims=-1)]
        case "cumsum":
            _, axis = inputs
            return [cumsum(grad, axis, attrs["exclusive"], not attrs["reverse"])]

        # Products
        case "prod":
            x, axes = inputs
            return [times_the_others(with_reduced_axes(grad, node.op), x, axes)]
        case "cumprod":
            x, axis = inputs
            # A factor's share is the product before it, times what the results after it carry back to it.
            backwards = not attrs["reverse"]
            if attrs["exclusive"]:
                return [node * carry(grad, x, axis, backwards)]
            before = cumprod(x, axis, exclusive=True, reverse=attrs["reverse"])
            return [before * (grad + carry(grad * x, x, axis, backwards))]
        case "carry":
            _, factors, axis = inputs
            by_terms = carry(grad, factors, axis, not attrs["reverse"])
            return [by_terms, by_terms * node]
        case "einsum":
            x, y = inputs
            of_x, of_y, of_node = terms_of(attrs["equation"])
            by_x, by_y = contract(grad, y, of_node, of_y, of_x), contract(x, grad, of_x, of_node, of_y)
            return [summed_to(by_x, x, node.op), summed_to(by_y, y, node.op)]
        case "matmul":
            a, b = inputs
            flips_a, flips_b = attrs["transpose_a"], attrs["transpose_b"]
            by_a = matmul(b, grad, flips_b, True) if flips_a else matmul(grad, b, False, not flips_b)
            by_b = matmul(grad, a, True, flips_a) if flips_b else matmul(a, grad, not flips_a, False)
            return [by_a, by_b] if node.type.rank == 2 else [summed_to(by_a, a, node.op), summed_to(by_b, b, node.op)]

        # Linear algebra, whose longer formulas have a file of their own
        case "matrix_solve" | "matrix_triangular_solve":
            return matrix_rules.of_solve(node, grad)
        case "matrix_inverse":
            return [matrix_rules.of_inverse(node, grad)]
        case "pseudo_inverse":
            return [matrix_rules.of_pseudo_inverse(node, grad)]
        case "matrix_determinant":
            return [matrix_rules.of_determinant(inputs[0], grad)]
        case "cofactors":
            return [matrix_rules.of_cofactors(inputs[0], grad)]
        case "log_matrix_determinant":
            return [matrix_rules.of_log_determinant(node.op, *grad)]
        case "cholesky":
            return [matrix_rules.of_cholesky(node, grad)]
        case "qr":
            return [matrix_rules.of_qr(node.op, *grad)]
        case "eigh":
            return [matrix_rules.of_eigh(node.op, *grad)]
        case "svd":
            return [matrix_rules.of_svd(node.op, *grad)]

        # Complex numbers
        case "complex":
            x, y = inputs
            return [sum_to(real(grad), x), sum_to(imag(grad), y)]
        case "real":
            return [complex(grad, absent_like(grad))]
        case "imag":
            return [complex(absent_like(grad), grad)]
        case "fourier":
            count = point_count(node, attrs["axes"])
            back = FOURIER(grad, axes=attrs["axes"], inverse=not attrs["inverse"])
            return [times_real(back, 1 / count if attrs["inverse"] else count)]
        case "real_fourier":
            (x,) = inputs
            shares = times_real(grad, point_count(x, attrs["axes"]) / multiplicities(x))
            return [INVERSE_REAL_FOURIER(shares, shape(x)[-1:], **attrs)]
        case "inverse_real_fourier":
            return [times_real(REAL_FOURIER(grad, **attrs), multiplicities(node) / point_count(node, attrs["axes"]))]

        # Moving elements
        case "reshape" | "expand_dims" | "squeeze":
            x = inputs[0]
            return [reshape(grad, shape(x))]
        case "transpose":
            _, permutation = inputs
            return [transpose(grad, inverse_permutation(permutation))]
        case "broadcast_to":
            x = inputs[0]
            return [surely_summed_to(grad, x)]
        case "sum_to":
            x = inputs[0]
            return [broadcast_like(grad, x) if x.type.is_static else broadcast_to(grad, shape(x))]
        case "fill":
            return [None, reduce_sum(grad)]
        case "concat":
            *pieces, axis = inputs
            return split(grad, stack([shape(piece)[axis] for piece in pieces]), axis)
        case "split":
            axis = inputs[2]
            return [concat(_filled_in(grad, node), axis)]
        case "stack":
            return unstack(grad, len(inputs), attrs["axis"])
        case "unstack":
            return [stack(_filled_in(grad, node), attrs["axis"])]
        case "index":
            x, begin, end, strides = inputs
            return [unslice(grad, x, begin, end, strides, **attrs)]
        case "unslice":
            begin, end, strides = inputs[1:4]  # the piece comes last
            return [None, None, None, None, STRIDED_SLICE(grad, begin, end, strides, **attrs)]
        case "slice":
            x, begin, _ = inputs
            return [slice_and_pad.slice_or_zeros(grad, -begin, shape(x))]
        case "pad":
            x, paddings, filler = inputs
            is_border = slice_and_pad.pad(zeros_like(x, bool), paddings, constant_values=True)
            return [slice_and_pad.slice(grad, paddings[:, 0], shape(x)), None, sum_to(mask(is_border, grad), filler)]
        case "tile":
            x, multiples = inputs
            return [untile(grad, multiples, x)]
        case "untile":
            multiples = inputs[1]
            return [tile(grad, multiples)]
        case "reverse":
            _, axes = inputs
            return [reverse(grad, axes)]
        case "roll":
            _, shift, axes = inputs
            return [roll(grad, -shift, axes)]
        case "gather":
            params, indices, axis = inputs
            if static_value(axis) != 0 or attrs["outside"] != "error" or attrs["batch_dims"]:
                return [ungather(grad, params, indices, axis, **attrs)]
            rows = reshape(grad, concat([expand_dims(size(indices), 0), shape(params)[1:]], 0))
            return [IndexedSlices(rows, reshape(indices, [-1]), shape(params))]
        case "ungather":
            _, _, indices, axis = inputs
            return [GATHER(grad, indices, axis, **attrs)]
        case "gather_nd":
            params, indices = inputs
            return [scatter_nd(indices, grad, shape(params))]
        case "scatter_nd":
            indices = inputs[0]
            return [None, gather_nd(grad, indices)]
        case "tensor_scatter_update":
            tensor, indices, updates = inputs
            stays, lasts = last_writers(tensor, indices, updates)
            return [mask(stays, grad), None, mask(lasts, gather_nd(grad, indices))]
        case "dynamic_stitch":
            places = unless_overwritten(inputs[: len(inputs) // 2])
            return [*[None] * len(places), *(gather_or_zero(grad, each) for each in places)]
        case "unsorted_segment_sum":
            ids = inputs[1]
            return [gather_or_zero(grad, ids)]

        # Control flow
        case "cond" | "while_loop":
            rule = subgraphs.cond_gradients if node.operation == "cond" else subgraphs.loop_gradients
            return rule(_compute_derivative, node.op, per_output(grad), masks)
    raise LookupError(f"No gradient is defined for {node.operation} {node.op.name!r}; see tf.custom_gradient")


def _log_of_base(x: Tensor) -> Tensor:
    """Zero where a power has no slope by its exponent, as in TensorFlow."""
    return log(select(x > 0, x, ones_like(x)))


def _either_slope(condition: Tensor, x: Tensor, if_true: float, if_false: float) -> Tensor:
    return select(kink(condition, x), convert_to_tensor(if_true, x.dtype), if_false)


def _attains(x: Tensor, extreme: Tensor) -> Tensor:
    """Where `x` has a share in the gradient of its `extreme`. Every element has one in a NaN."""
    return kink(equal(x, extreme) | is_nan(extreme))


def _unless_nan(extreme: Tensor, ties: Tensor) -> Tensor:
    """A gradient of zeros would hide a NaN from a script that looks for it there."""
    return select(is_nan(extreme), math.nan, ties)


def _at_least_one(count: Tensor) -> Tensor:
    return count + cast(equal(count, 0), count.dtype)


def _filled_in(grad: Any, node: Tensor) -> list[Tensor]:
    """A gradient for every output, absent for those that nothing flows into."""
    return [absent_like(output) if g is None else g for g, output in zip(per_output(grad), node.op.outputs)]


def _dense(grad: Any, node: Tensor, masks: Masks) -> Any:
    """`grad` as a tensor, or as a list of them if the op has several outputs."""
    if len(node.op.outputs) != 1:
        return [None if g is None else masks.dense(g) for g in grad]
    if isinstance(grad, IndexedSlices):
        return masks.dense(grad)
    is_wrapped = isinstance(grad, list) and isinstance(grad[0], Tensor)  # rather than a list of numbers
    return convert_to_tensor(grad[0] if is_wrapped else grad, node.dtype)


def _padded(gradients: Sequence[Gradient], op: Operation) -> list[Gradient]:
    left_out = len(op.inputs) - len(gradients)
    return [*gradients, *[None] * left_out]


def _stamped(gradient: Gradient, x: Tensor) -> Gradient:
    """Record that a gradient has the shape of its `x`, which spares later rules their sums."""
    if isinstance(gradient, Tensor) and not same_shape(gradient.type.shape, x.type.shape):
        building.refine(gradient, x.type.shape)
    return gradient


def _by_user_rule(node: Tensor, grad: Any) -> list[Gradient]:
    op = node.op
    name = op.gradient_override or (op.type if op.type in user_rules.USER_RULES else node.operation)
    custom_rule = op.attrs.get("rule") if op.gradient_override is None else None
    rule = custom_rule or user_rules.USER_RULES.get(name)
    if rule is None:  # the override names another type of op, whose rule is borrowed
        if name not in OP_TYPES:
            raise LookupError(f"No gradient is registered as {name!r}, which {op.name!r} was told to use")
        stand_in = OP_TYPES[name]
        attrs = {} if stand_in.elementwise and stand_in is not op.definition else op.attrs
        with building.scoped(op.graph, gradient_overrides={}):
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
    """What a user's rule gave for `x`, in the shape of `x`. The identity keeps the stamp off the user's own tensor."""
    may_broadcast = op.definition.elementwise and len(op.inputs) > 1
    if may_broadcast:
        gradient = summed_to(gradient, x, op)
    return _stamped(identity(gradient), x)
