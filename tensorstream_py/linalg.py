"""`tf.linalg`: the later names of products, norms and diagonals. Inverses and factorizations are left out."""

from .ops.contraction import einsum, tensordot
from .ops.creation import eye
from .ops.layouts import matrix_transpose
from .ops.matrices import diag as tensor_diag
from .ops.matrices import diag_part as tensor_diag_part
from .ops.matrices import matrix_band_part as band_part
from .ops.matrices import matrix_diag as diag
from .ops.matrices import matrix_diag_part as diag_part
from .ops.matrices import matrix_set_diag as set_diag
from .ops.matrices import trace
from .ops.norms import global_norm, l2_normalize, norm
from .ops.products import matmul

__all__ = [
    "band_part",
    "diag",
    "diag_part",
    "einsum",
    "eye",
    "global_norm",
    "l2_normalize",
    "matmul",
    "matrix_transpose",
    "norm",
    "set_diag",
    "tensor_diag",
    "tensor_diag_part",
    "tensordot",
    "trace",
    "transpose",
]

transpose = matrix_transpose
