"""TensorFlow's variables of both kinds, its optimizers' fused updates, and the other ops that have effects.

A resource variable becomes an ordinary one, which stands for its own handle.
"""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....base import dtypes
from ....graph import OP_TYPES, Operation, Tensor, TensorShape, get_default_graph, static_value
from ....ops.arrays import gathering, nd_indexing, shaping
from ....ops.core import basics, debugging
from ....ops.math import elementwise, random
from ....ops.state import scatters, updates, variables
from ....ops.state.variables import Variable
from ... import images, protos
from ...summaries import ops as summaries
from ..signatures import OURS_ALONE


def _variable(*, dtype: Any, shape: TensorShape) -> Variable:
    variable = Variable.__new__(Variable)  # its initializer is a node of its own, which comes later
    with basics.control_dependencies(None):
        variable._declare(dtype, shape, "Variable")
    return variable


def set_initializer(variable: Variable, op: Operation) -> None:
    variable.initializer = op
    if op.type == "Assign":
        variable.initial_value, op.attrs["initializes"] = op.inputs[1], True


# Optimizers. A rule takes the values of the variable and its slots, then the node's other inputs. It gives what to
# subtract from the variable, then the slots' new values.


def _descent(var: Tensor, rate: Tensor, grad: Tensor) -> Sequence[Tensor]:
    return [rate * grad]


def _momentum(
    var: Tensor, accum: Tensor, rate: Tensor, grad: Tensor, momentum: Tensor, *, use_nesterov: bool = False
) -> Sequence[Tensor]:
    accum = accum * momentum + grad
    return rate * (grad + accum * momentum if use_nesterov else accum), accum


def _keras_momentum(
    var: Tensor, accum: Tensor, rate: Tensor, grad: Tensor, momentum: Tensor, *, use_nesterov: bool = False
) -> Sequence[Tensor]:
    accum = accum * momentum - rate * grad
    return rate * grad - accum * momentum if use_nesterov else -accum, accum


def _adagrad(var: Tensor, accum: Tensor, rate: Tensor, grad: Tensor, *, update_slots: bool = True) -> Sequence[Tensor]:
    accum = accum + elementwise.square(grad) if update_slots else accum
    return rate * grad * elementwise.rsqrt(accum), accum


def _adadelta(var: Tensor, accum: Tensor, accum_update: Tensor, *others: Tensor) -> Sequence[Tensor]:
    rate, rho, epsilon, grad = others
    accum = accum * rho + elementwise.square(grad) * (1 - rho)
    update = elementwise.sqrt(accum_update + epsilon) * elementwise.rsqrt(accum + epsilon) * grad
    return rate * update, accum, accum_update * rho + elementwise.square(update) * (1 - rho)


def _rms_prop(var: Tensor, ms: Tensor, mom: Tensor, *others: Tensor) -> Sequence[Tensor]:
    rate, rho, momentum, epsilon, grad = others
    ms += (elementwise.square(grad) - ms) * (1 - rho)
    mom = mom * momentum + rate * grad * elementwise.rsqrt(ms + epsilon)
    return mom, ms, mom


def _centered_rms_prop(var: Tensor, mg: Tensor, ms: Tensor, mom: Tensor, *others: Tensor) -> Sequence[Tensor]:
    rate, rho, momentum, epsilon, grad = others
    mg, ms = mg + (grad - mg) * (1 - rho), ms + (elementwise.square(grad) - ms) * (1 - rho)
    mom = mom * momentum + rate * grad * elementwise.rsqrt(ms - elementwise.square(mg) + epsilon)
    return mom, mg, ms, mom


def _adam(var: Tensor, m: Tensor, v: Tensor, *others: Tensor, use_nesterov: bool = False) -> Sequence[Tensor]:
    power1, power2, rate, beta1, beta2, epsilon, grad = others
    m, v = m + (grad - m) * (1 - beta1), v + (elementwise.square(grad) - v) * (1 - beta2)
    direction = grad * (1 - beta1) + beta1 * m if use_nesterov else m
    return direction * (rate * elementwise.sqrt(1 - power2) / (1 - power1)) / (elementwise.sqrt(v) + epsilon), m, v


# With the number of slots, and where a sparse update has its indices.
_RULES: dict[str, tuple[Callable[..., Sequence[Tensor]], int, int]] = {
    "GradientDescent": (_descent, 0, -1),
    "Momentum": (_momentum, 1, -2),
    "KerasMomentum": (_keras_momentum, 1, -2),
    "Adagrad": (_adagrad, 1, -1),
    "Adadelta": (_adadelta, 2, -1),
    "RMSProp": (_rms_prop, 2, -1),
    "CenteredRMSProp": (_centered_rms_prop, 3, -1),
    "Adam": (_adam, 2, -1),
}


def _applying(rule: Callable[..., Sequence[Tensor]], slot_count: int, indices_at: int | None) -> Callable[..., Tensor]:
    """Optimizers sum the rows of repeated indices before a sparse update, so each row is written once."""

    @functools.wraps(rule)  # so that it takes the rule's attributes
    def converter(*inputs: Tensor, **attrs: Any) -> Tensor:
        (var, *slots), others = inputs[: slot_count + 1], list(inputs[slot_count + 1 :])
        if indices_at is None:
            step, *values = rule(*inputs, **attrs)
            with basics.control_dependencies(map(updates.assign, slots, values)):
                return updates.assign_sub(var, step)
        rows = others.pop(indices_at)
        step, *values = rule(*(gathering.gather(x, rows) for x in (var, *slots)), *others, **attrs)
        with basics.control_dependencies(
            scatters.scatter_update(slot, rows, value) for slot, value in zip(slots, values)
        ):
            return scatters.scatter_sub(var, rows, step)

    return converter


# Random numbers


def _seeded(draw: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`draw(seed, dtype, *inputs)` runs under the graph seed that the node was made with."""

    def converter(
        *inputs: Tensor, seed: int = 0, seed2: int = 0, dtype: Any = None, output_dtype: Any = None
    ) -> Tensor:
        graph, is_seeded = get_default_graph(), bool(seed or seed2)
        before, graph.seed = graph.seed, seed if is_seeded else None
        try:
            own = 0 if (seed, seed2) == (0, 2**31 - 1) else seed2  # TensorFlow's spelling of two zeros
            return draw(own if is_seeded else None, dtype or output_dtype, *inputs)
        finally:
            graph.seed = before

    return converter


def _standard(op: str) -> Callable[..., Tensor]:
    return _seeded(lambda seed, dtype, shape: random._draw(OP_TYPES[op], shape, dtype, seed))


def _uniform_integers(seed: int | None, dtype: None, shape: Tensor, low: Tensor, high: Tensor) -> Tensor:
    if (static_value(low), static_value(high)) == (0, dtypes.int64.max):
        return random._draw(random.NATURAL, shape, dtypes.int64, seed)
    return random.random_uniform(shape, low, high, low.dtype, seed)


# The host


def _print(x: Tensor, *data: Tensor, message: str = "", first_n: int = -1, summarize: int = 3) -> Tensor:
    return debugging.Print(x, data, message, first_n, summarize)


def _python_call(*inputs: Tensor, token: str, _tensorstream_op: str = "", _settings: str = "{}") -> Operation:
    if _tensorstream_op not in OURS_ALONE:
        raise NotImplementedError(f"the op PyFunc calls Python, which is not in the file ({token})")
    return OP_TYPES[_tensorstream_op].build(*inputs, **json.loads(_settings))


def _tensor_summary(tag: Tensor, tensor: Tensor, metadata: Tensor) -> Tensor:
    if protos.SummaryMetadata.FromString(np.asarray(static_value(metadata)).item()).plugin_data.plugin_name != "text":
        raise NotImplementedError("TensorSummaryV2 is unsupported, other than for text")
    return summaries.TEXT(tag, tensor)


def _decode_jpeg(
    contents: Tensor, *, channels: int = 0, ratio: int = 1, fancy_upscaling: bool = True, acceptable_fraction: float = 1
) -> Tensor:
    return images.decode_jpeg(contents, channels, ratio, fancy_upscaling, acceptable_fraction=acceptable_fraction)


CONVERTERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["Variable", "VariableV2", "VarHandleOp"], _variable),
    **dict.fromkeys(["IsVariableInitialized", "VarIsInitializedOp"], variables.is_variable_initialized),
    "ReadVariableOp": basics.identity,
    "DisableCopyOnRead": lambda variable: [],
    "VariableShape": lambda variable, *, out_type=dtypes.int32: shaping.shape(variable, out_type=out_type),
    "ResourceGather": lambda variable, rows, *, batch_dims=0: gathering.gather(variable, rows, batch_dims=batch_dims),
    "ResourceGatherNd": nd_indexing.gather_nd,
    "Assign": lambda variable, value, *, validate_shape=True: updates.assign(variable, value, validate_shape),
    "AssignVariableOp": lambda variable, value, *, validate_shape=False: updates.assign(
        variable, value, validate_shape
    ),
    **dict.fromkeys(["AssignAdd", "AssignAddVariableOp"], updates.assign_add),
    **dict.fromkeys(["AssignSub", "AssignSubVariableOp"], updates.assign_sub),
    **dict.fromkeys(["ScatterAdd", "ResourceScatterAdd"], scatters.scatter_add),
    **dict.fromkeys(["ScatterSub", "ResourceScatterSub"], scatters.scatter_sub),
    **dict.fromkeys(["ScatterUpdate", "ResourceScatterUpdate"], scatters.scatter_update),
    **dict.fromkeys(["ScatterNdAdd", "ResourceScatterNdAdd"], scatters.scatter_nd_add),
    **dict.fromkeys(["ScatterNdSub", "ResourceScatterNdSub"], scatters.scatter_nd_sub),
    **dict.fromkeys(["ScatterNdUpdate", "ResourceScatterNdUpdate"], scatters.scatter_nd_update),
    **{
        f"{kind}{'Sparse' * is_sparse}Apply{name}": _applying(rule, slot_count, indices_at if is_sparse else None)
        for name, (rule, slot_count, indices_at) in _RULES.items()
        for kind in ("", "Resource")
        for is_sparse in (False, True)
    },
    **{op: _standard(op) for op in ("RandomUniform", "RandomStandardNormal", "TruncatedNormal")},
    "RandomUniformInt": _seeded(_uniform_integers),
    "RandomShuffle": _seeded(lambda seed, dtype, x: random.random_shuffle(x, seed)),
    "Multinomial": _seeded(
        lambda seed, dtype, logits, count: random.multinomial(logits, count, seed, output_dtype=dtype)
    ),
    "PyFunc": _python_call,
    "Print": _print,
    "Assert": lambda condition, *data, summarize=3: debugging.Assert(condition, data, summarize),
    "CheckNumerics": lambda x, *, message: debugging.check_numerics(x, message),
    "ScalarSummary": summaries.SCALAR,
    "HistogramSummary": summaries.HISTOGRAM,
    "ImageSummary": lambda tag, x, *, max_images=3, bad_color=None: summaries.IMAGE(tag, x, max_images=max_images),
    "TensorSummaryV2": _tensor_summary,
    "MergeSummary": summaries.MERGE,
    "DecodePng": lambda contents, *, channels=0, dtype=dtypes.uint8: images.decode_png(contents, channels, dtype),
    "DecodeJpeg": _decode_jpeg,
    "EncodePng": lambda image, *, compression=-1: images.encode_png(image, compression),
}
