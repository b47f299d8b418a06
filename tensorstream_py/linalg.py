"""`tf.linalg`: the later names of products, norms and diagonals. Inverses and factorizations are left out."""

from ._src.base.namespaces import publish as _publish
from ._src.ops.arrays import diagonals as _diagonals, transposing as _transposing
from ._src.ops.arrays.creation import eye as eye
from ._src.ops.arrays.diagonals import trace as trace
from ._src.ops.arrays.transposing import matrix_transpose as matrix_transpose
from ._src.ops.math.contraction import einsum as einsum, tensordot as tensordot
from ._src.ops.math.norms import global_norm as global_norm, l2_normalize as l2_normalize, norm as norm
from ._src.ops.math.products import matmul as matmul

band_part = _diagonals.matrix_band_part
diag = _diagonals.matrix_diag
diag_part = _diagonals.matrix_diag_part
set_diag = _diagonals.matrix_set_diag
tensor_diag = _diagonals.diag
tensor_diag_part = _diagonals.diag_part
transpose = _transposing.matrix_transpose

_publish(__name__)
