"""The stacks of a loop that never ran. It has seen no row, so the type rules must tell what shape one would have."""

import contextlib
from collections.abc import Mapping

import numpy as np

from ...graph import ShapeError, Tensor, TensorType
from ...graph.sizes import known, merge_shapes
from ...graph.subgraphs import Loop


def empty_stacks(loop: Loop, given: Mapping[Tensor, TensorType]) -> list[np.ndarray]:
    """One for each of the loop's `emits`, from the types of what the body is `given`. Unknown sizes are zero."""
    types = dict(given)
    for op in sorted(loop.body.ops, key=lambda op: op.id):
        with contextlib.suppress(ShapeError):  # A body that never runs need not be able to.
            inferred = op.definition.output_types([types.get(x, x.type) for x in op.inputs], op.attrs)
            for x, each in zip(op.outputs, inferred):
                types.setdefault(x, TensorType(x.dtype, merge_shapes(each.shape, x.type.shape), each.elements))
    shapes = (types.get(x, x.type).shape or () for x in loop.emits)
    return [
        np.empty((0, *(size if known(size) else 0 for size in shape)), x.dtype.numpy)
        for x, shape in zip(loop.emits, shapes)
    ]
