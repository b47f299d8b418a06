"""Rewrites for random ops, variables and checks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....base import dtypes
from ....graph import Tensor
from ....ops.core.basics import control_dependencies, identity
from ....ops.core.debugging import Assert, checked
from ....ops.math.reductions import reduce_all
from .raw import raw, raw_outputs


def _seeds(seed: tuple[int, int] | None) -> dict[str, int]:
    """TensorFlow takes two zeros for no seed."""
    first, second = (0, 2**31 - 1) if seed == (0, 0) else seed or (0, 0)
    return {"seed": _wrapped(first), "seed2": _wrapped(second)}


def _wrapped(seed: int) -> int:
    return (seed + 2**63) % 2**64 - 2**63


def _random(op: str) -> Callable[..., Tensor]:
    return lambda sizes, *iterations, dtype, seed: raw(op, sizes, dtype=dtype, **_seeds(seed))


def _random_natural(sizes: Tensor, *iterations: Tensor, dtype: dtypes.DType, seed: Any) -> Tensor:
    return raw("RandomUniformInt", sizes, np.int64(0), np.int64(dtypes.int64.max), **_seeds(seed))


def _initialized_value(variable: Tensor, initial_value: Tensor) -> Tensor:
    has_value = raw("IsVariableInitialized", variable)
    _, present = raw_outputs("RefSwitch", [variable, has_value])
    initial, _ = raw_outputs("Switch", [initial_value, has_value])
    return raw("Merge", initial, present)


def _checked(x: Tensor, condition: Tensor, *, reason: str) -> Tensor:
    with control_dependencies([Assert(reduce_all(condition), [reason])]):
        return identity(x)


def _case_check(holding: Tensor, *, least: int, most: int) -> Tensor:
    return checked(holding, (holding >= least) & (holding <= most), f"needs {least} to {most} predicates to hold")


def _custom_gradient(*inputs: Tensor, count: int, rule: Any) -> Sequence[Tensor]:
    """The rule is Python, so it stays behind. The attribute makes differentiating fail, not go wrong."""
    results = inputs[:count]
    return raw_outputs("IdentityN", results, [x.dtype for x in results], _gradient_op_type="CustomGradient-not-saved")


REWRITES: dict[str, Callable[..., Any]] = {
    **{op: _random(op) for op in ("RandomUniform", "RandomStandardNormal", "TruncatedNormal")},
    "RandomNatural": _random_natural,
    "Assign": lambda variable, value, *, validate_shape=True, initializes=False: raw(
        "Assign", variable, value, validate_shape=validate_shape
    ),
    "InitializedValue": _initialized_value,
    "ReadLatest": identity,
    "Checked": _checked,
    "CaseCheck": _case_check,
    "CustomGradient": _custom_gradient,
}
