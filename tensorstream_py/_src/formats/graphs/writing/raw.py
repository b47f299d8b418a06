"""An op that stands for one TensorFlow node, exactly as it is to be written. It exists only during an export."""

from collections.abc import Sequence
from typing import Any

from ....base import dtypes
from ....graph import OpType, Tensor, TensorLike, TensorType, convert_to_tensor
from ..signatures import SIGNATURES, spread

RAW = OpType(
    "Raw", lambda *inputs, op, outputs, attrs: [TensorType(dtype, None) for dtype in outputs], differentiable=False
)


def raw_outputs(
    op: str, inputs: Sequence[TensorLike], outputs: Sequence[dtypes.DType] | None = None, **attrs: Any
) -> list[Tensor]:
    """The dtypes of the `outputs` need to be given only where the op's signature leaves their number open."""
    signature, tensors = SIGNATURES[op], [convert_to_tensor(x) for x in inputs]
    if outputs is None:
        bound = {key.rstrip("*"): x.dtype for key, x in zip(spread(signature.inputs, len(tensors)), tensors)} | attrs
        outputs = [bound.get(key) or dtypes.as_dtype(key) for key in signature.outputs.values()]
    return RAW.build(*tensors, op=op, outputs=outputs, attrs=attrs, name=op).outputs


def raw(op: str, *inputs: TensorLike, **attrs: Any) -> Tensor:
    """The first output of such a node."""
    return raw_outputs(op, inputs, **attrs)[0]
