"""`tf.linalg`: products, norms, diagonals, linear systems and factorizations, for batches of matrices."""

from ._src.base.namespaces import publish as _publish
from ._src.ops.arrays import diagonals as _diagonals, transposing as _transposing
from ._src.ops.arrays.creation import eye as eye
from ._src.ops.arrays.diagonals import trace as trace
from ._src.ops.arrays.transposing import matrix_transpose as matrix_transpose
from ._src.ops.linalg.determinants import det as det, logdet as logdet, slogdet as slogdet
from ._src.ops.linalg.factorizations import (
    cholesky as cholesky,
    eigh as eigh,
    eigvalsh as eigvalsh,
    qr as qr,
    svd as svd,
)
from ._src.ops.linalg.functions import (
    adjoint as adjoint,
    cross as cross,
    expm as expm,
    lstsq as lstsq,
    matrix_rank as matrix_rank,
    matvec as matvec,
    pinv as pinv,
)
from ._src.ops.linalg.operators import (
    LinearOperatorFullMatrix as LinearOperatorFullMatrix,
    LinearOperatorLowerTriangular as LinearOperatorLowerTriangular,
)
from ._src.ops.linalg.systems import (
    cholesky_solve as cholesky_solve,
    inv as inv,
    solve as solve,
    triangular_solve as triangular_solve,
)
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
