"""The derivatives of linear algebra, for the table in `rules.py`. They hold for complex matrices too.

For a real matrix, `adjoint` only transposes, and `conj` and `real` do nothing.
"""

import functools

from ..graph import Operation, Tensor
from ..ops.arrays.creation import absent_like, ones_like
from ..ops.arrays.diagonals import matrix_band_part, matrix_diag, matrix_diag_part
from ..ops.arrays.joining import concat
from ..ops.arrays.shaping import expand_dims, shape, sum_to
from ..ops.linalg.determinants import COFACTORS, REGULAR_NEIGHBOURS, det
from ..ops.linalg.factorizations import EIGH, SVD
from ..ops.linalg.functions import adjoint, identity_like
from ..ops.linalg.systems import inv, solve, triangular_solve
from ..ops.math.complex_parts import conj, imag, real
from ..ops.math.contraction import tensordot
from ..ops.math.elementwise import add_n, cast, minimum, square
from ..ops.math.logic import equal, not_equal, select
from ..ops.math.products import matmul
from ..ops.math.reductions import reduce_any, reduce_sum
from ..ops.math.special import xdivy

MINORS_LIMIT = 4  # rows of the largest matrix whose cofactors are spelled out, so that they fuse


def of_solve(node: Tensor, grad: Tensor) -> list[Tensor]:
    matrix, rhs = node.inputs
    attrs = node.op.attrs
    is_triangular, was_adjoint = "lower" in attrs, attrs["adjoint"]
    if is_triangular:
        by_rhs = triangular_solve(matrix, grad, attrs["lower"], not was_adjoint)
    else:
        by_rhs = solve(matrix, grad, not was_adjoint)
    by_matrix = -(matmul(node, by_rhs, adjoint_b=True) if was_adjoint else matmul(by_rhs, node, adjoint_b=True))
    if is_triangular:
        by_matrix = _lower(by_matrix) if attrs["lower"] else matrix_band_part(by_matrix, 0, -1)
    return [sum_to(by_matrix, matrix), sum_to(by_rhs, rhs)]


def of_inverse(node: Tensor, grad: Tensor) -> Tensor:
    by_inverted = -matmul(node, matmul(grad, node, adjoint_b=True), adjoint_a=True)
    return adjoint(by_inverted) if node.op.attrs["adjoint"] else by_inverted


def of_pseudo_inverse(node: Tensor, grad: Tensor) -> Tensor:
    """Golub and Pereyra's formula, for changes that keep the rank."""
    a, inverse_adjoint = node.inputs[0], adjoint(node)
    left, right = inverse_adjoint @ grad, grad @ inverse_adjoint
    outside_columns, outside_rows = adjoint(left) - a @ node @ adjoint(left), adjoint(right) - adjoint(right) @ node @ a
    return outside_columns @ inverse_adjoint + inverse_adjoint @ outside_rows - left @ inverse_adjoint


# Determinants


def of_log_determinant(op: Operation, by_sign: Tensor | None, by_logarithm: Tensor | None) -> Tensor | None:
    (matrix,), (sign, _) = op.inputs, op.outputs
    heads = [] if by_logarithm is None else [_real_part(by_logarithm)]
    if by_sign is not None and sign.dtype.is_complex:  # a real sign stands still, but a complex one turns
        heads.append(1j * cast(imag(by_sign * conj(sign)), sign.dtype))
    return _for_each_matrix(add_n(heads)) * inv(matrix, adjoint=True) if heads else None


def of_determinant(matrix: Tensor, grad: Tensor) -> Tensor:
    """By the cofactors, which unlike the inverse exist at every rank."""
    size = matrix.type.shape and matrix.type.shape[-1]
    if isinstance(size, int) and 0 < size <= MINORS_LIMIT:
        return _for_each_matrix(grad) * conj(_signed_minors(matrix, size))
    return _for_each_matrix(grad) * COFACTORS(matrix)


def _signed_minors(matrix: Tensor, size: int) -> Tensor:
    """Laplace's expansion, in slices and products alone."""
    entries = [[matrix[..., row : row + 1, column : column + 1] for column in range(size)] for row in range(size)]

    @functools.cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Tensor:
        if not rows:
            return ones_like(entries[0][0])
        terms = [
            (-1) ** place * (entries[rows[0]][column] * minor(rows[1:], _without(columns, column)))
            for place, column in enumerate(columns)
        ]
        return add_n(terms)

    every = tuple(range(size))
    cofactors = [[(-1) ** (i + j) * minor(_without(every, i), _without(every, j)) for j in every] for i in every]
    return concat([concat(row, -1) for row in cofactors], -2)


def _without(items: tuple[int, ...], item: int) -> tuple[int, ...]:
    return tuple(other for other in items if other != item)


def of_cofactors(matrix: Tensor, grad: Tensor) -> Tensor:
    """The formula for an invertible matrix, interpolated from invertible ones around this one."""
    offsets, weights = REGULAR_NEIGHBOURS.build(matrix).outputs
    neighbours = matrix + offsets
    inverses = inv(neighbours, adjoint=True)
    traces = reduce_sum(conj(grad) * inverses, [-2, -1], keepdims=True)
    scaled = traces * inverses - inverses @ matmul(grad, inverses, adjoint_a=True)
    return tensordot(weights, conj(_for_each_matrix(det(neighbours))) * scaled, 1)


# Factorizations


def of_cholesky(factor: Tensor, grad: Tensor) -> Tensor:
    inner = _lower_with_half_the_diagonal(matmul(factor, grad, adjoint_a=True))
    halfway = triangular_solve(factor, inner + adjoint(inner), adjoint=True)
    return 0.5 * triangular_solve(factor, adjoint(halfway), adjoint=True)


def of_qr(op: Operation, by_q: Tensor | None, by_r: Tensor | None) -> Tensor:
    (a,), (q, r) = op.inputs, op.outputs
    by_q, by_r = (absent_like(x) if grad is None else grad for x, grad in [(q, by_q), (r, by_r)])
    count = minimum(shape(a)[-2], shape(a)[-1])
    if op.attrs["full_matrices"]:
        (q, by_q), r, by_r = _thinned(q, by_q, count), r[..., :count, :], by_r[..., :count, :]
    # The first columns of a decide q and the triangle. Any others, in a wide matrix, are only turned by q.
    triangle, by_triangle, by_rest = r[..., :count], by_r[..., :count], by_r[..., count:]
    by_q += matmul(a[..., count:], by_rest, adjoint_b=True)
    inner = matmul(triangle, by_triangle, adjoint_b=True) - matmul(by_q, q, adjoint_a=True)
    inner = _lower_with_half_the_diagonal(inner)
    by_first = adjoint(triangular_solve(triangle, adjoint(by_q + q @ (inner + adjoint(inner))), lower=False))
    return concat([by_first, q @ by_rest], -1)


def of_eigh(op: Operation, by_values: Tensor | None, by_vectors: Tensor | None) -> Tensor:
    values, vectors = op.outputs if op.attrs["compute_v"] else EIGH.build(*op.inputs, compute_v=True).outputs
    inner = matrix_diag(absent_like(values) if by_values is None else _real_part(by_values))
    if by_vectors is not None:
        inner += _over_gaps(matmul(vectors, by_vectors, adjoint_a=True), real(values), by_vectors)
    by_whole = vectors @ matmul(inner, vectors, adjoint_b=True)
    return _lower_with_half_the_diagonal(by_whole + adjoint(by_whole))  # only the lower triangle was read


def of_svd(op: Operation, by_s: Tensor | None, by_u: Tensor | None, by_v: Tensor | None) -> Tensor:
    with_bases = op if op.attrs["compute_uv"] else SVD.build(*op.inputs, compute_uv=True, full_matrices=False)
    s, u, v = with_bases.outputs
    has_vectors = by_u is not None or by_v is not None
    by_u, by_v = (absent_like(x) if grad is None else grad for x, grad in [(u, by_u), (v, by_v)])
    if with_bases.attrs["full_matrices"]:
        (u, by_u), (v, by_v) = _thinned(u, by_u, shape(s)[-1]), _thinned(v, by_v, shape(s)[-1])
    inner = matrix_diag(absent_like(s) if by_s is None else _real_part(by_s))
    if not has_vectors:
        return u @ matmul(inner, v, adjoint_b=True)

    along_u, along_v = matmul(u, by_u, adjoint_a=True), matmul(v, by_v, adjoint_a=True)
    turn_u, turn_v = along_u - adjoint(along_u), along_v - adjoint(along_v)
    row, column = expand_dims(s, -2), expand_dims(s, -1)
    inner += _over_gaps(turn_u * row + column * turn_v, square(real(s)), concat([by_u, by_v], -2))
    if s.dtype.is_complex:  # the phase between each left vector and its right one
        inner += matrix_diag(1j * cast(xdivy(imag(matrix_diag_part(along_u)), real(s)), s.dtype))
    # What points out of the span of u or of v, in a matrix that is not square.
    outside_u, outside_v = (
        _over(by - basis @ along, row) for basis, by, along in [(u, by_u, along_u), (v, by_v, along_v)]
    )
    return matmul(u @ inner + outside_u, v, adjoint_b=True) + matmul(u, outside_v, adjoint_b=True)


def _over(numerator: Tensor, values: Tensor) -> Tensor:
    """The quotient, where a vector that nothing flows into may have a value of zero."""
    return numerator / select(equal(values, 0) & equal(numerator, 0), 1, values)


def _over_gaps(matrix: Tensor, values: Tensor, by_vectors: Tensor) -> Tensor:
    """Entry (i, j) over `values[j] - values[i]`, and zero on the diagonal.

    Two vectors with one value have no derivative, which shows as an infinity or a NaN, unless neither is used.
    """
    gaps = expand_dims(values, -2) - expand_dims(values, -1)
    is_used = reduce_any(not_equal(by_vectors, 0), -2)
    is_idle = equal(gaps, 0) & ~(expand_dims(is_used, -2) | expand_dims(is_used, -1))
    is_skipped = is_idle | equal(identity_like(gaps), 1)
    return select(is_skipped, 0, matrix / cast(select(is_skipped, 1, gaps), matrix.dtype))


def _thinned(basis: Tensor, grad: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
    """The first columns of a full basis, and their gradient. The others move only so as to stay orthogonal to them."""
    first, others = basis[..., :count], basis[..., count:]
    return first, grad[..., :count] - others @ matmul(grad[..., count:], first, adjoint_a=True)


def _lower(matrix: Tensor) -> Tensor:
    return matrix_band_part(matrix, -1, 0)


def _lower_with_half_the_diagonal(matrix: Tensor) -> Tensor:
    return _lower(matrix) * (1 - 0.5 * identity_like(matrix))


def _real_part(x: Tensor) -> Tensor:
    """For the head of an output that is real, but has a complex dtype."""
    return cast(real(x), x.dtype)


def _for_each_matrix(x: Tensor) -> Tensor:
    return x[..., None, None]
