"""Diagonals and bands of the matrices in the last two axes."""

from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from .._shared import zero_of
from ..core.basics import ensure_like
from ..math.elementwise import cast, minimum
from ..math.logic import equal, select
from ..math.reductions import reduce_sum
from . import creation
from .gathering import gather_or_zero
from .joining import concat
from .shaping import expand_dims, rank, reshape, shape, size
from .transposing import as_matrix


def _with_least_rank(x: TensorLike, least: int, purpose: str) -> Tensor:
    x = convert_to_tensor(x)
    if x.type.rank is not None and x.type.rank < least:
        raise ValueError(f"{purpose} needs a tensor of rank {least} or more, but got shape {x.shape}")
    return x


def _offsets(rows: Tensor, columns: Tensor) -> Tensor:
    """How far above the diagonal each element of a matrix lies."""
    return creation.range(columns) - expand_dims(creation.range(rows), 1)


def matrix_diag(diagonal: TensorLike, name: str | None = "diag") -> Tensor:
    """A square matrix for each vector along the last axis, with that vector on its diagonal."""
    with name_scope(name, "diag", [diagonal]) as scope:
        diagonal = _with_least_rank(diagonal, 1, "matrix_diag")
        count = shape(diagonal)[-1]
        return select(equal(_offsets(count, count), 0), expand_dims(diagonal, -1), zero_of(diagonal.dtype), scope)


def matrix_diag_part(input: TensorLike, name: str | None = "diag_part") -> Tensor:
    """The diagonal of each matrix."""
    with name_scope(name, "diag_part", [input]) as scope:
        sizes = shape(x := _with_least_rank(input, 2, "matrix_diag_part"))
        rows, columns = sizes[-2], sizes[-1]
        flat = reshape(x, concat([sizes[:-2], [rows * columns]], 0))
        return gather_or_zero(flat, creation.range(minimum(rows, columns)) * (columns + 1), -1, scope)


def matrix_set_diag(input: TensorLike, diagonal: TensorLike, name: str | None = "set_diag") -> Tensor:
    """Each matrix with its diagonal replaced."""
    with name_scope(name, "set_diag", [input, diagonal]) as scope:
        sizes = shape(x := _with_least_rank(input, 2, "matrix_set_diag"))
        diagonal = ensure_like(convert_to_tensor(diagonal, x.dtype), matrix_diag_part(x))
        for_each_row = expand_dims(gather_or_zero(diagonal, creation.range(sizes[-2]), -1), -1)
        return select(equal(_offsets(sizes[-2], sizes[-1]), 0), for_each_row, x, scope)


def matrix_band_part(
    input: TensorLike, num_lower: TensorLike, num_upper: TensorLike, name: str | None = None
) -> Tensor:
    """Each matrix with zeros beyond so many diagonals below and above the main one. A negative number keeps all."""
    with name_scope(name, "MatrixBandPart", [input, num_lower, num_upper]) as scope:
        sizes = shape(x := _with_least_rank(input, 2, "matrix_band_part"))
        offsets, lower, upper = _offsets(sizes[-2], sizes[-1]), cast(num_lower, "int32"), cast(num_upper, "int32")
        is_inside = ((lower < 0) | (-offsets <= lower)) & ((upper < 0) | (offsets <= upper))
        return select(is_inside, x, zero_of(x.dtype), scope)


def trace(x: TensorLike, name: str | None = None) -> Tensor:
    """The sum of the diagonal of each matrix."""
    with name_scope(name, "Trace", [x]) as scope:
        return reduce_sum(matrix_diag_part(x), -1, name=scope)


def diag(diagonal: TensorLike, name: str | None = None) -> Tensor:
    """The tensor of twice the rank with `result[i..., i...] == diagonal[i...]`, and zeros elsewhere."""
    with name_scope(name, "Diag", [diagonal]) as scope:
        sizes = shape(diagonal := _with_least_rank(diagonal, 1, "diag"))
        return reshape(matrix_diag(reshape(diagonal, [-1])), concat([sizes, sizes], 0), scope)


def diag_part(input: TensorLike, name: str | None = None) -> Tensor:
    """What `diag` would make the diagonal of `input` from."""
    with name_scope(name, "DiagPart", [input]) as scope:
        x = _with_least_rank(input, 2, "diag_part")
        half = shape(x)[: rank(x) // 2]
        x = ensure_like(x, creation.zeros(concat([half, half], 0)))
        return reshape(matrix_diag_part(as_matrix(x, size(half))), half, scope)
