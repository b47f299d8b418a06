"""`tf.sparse`: tensors of which only some elements are stored."""

from ._src.base.namespaces import publish as _publish
from ._src.ops.sparse import arithmetic as _arithmetic, conversion as _conversion, layout as _layout, tensor as _tensor
from ._src.ops.sparse.conversion import eye as eye, from_dense as from_dense
from ._src.ops.sparse.layout import expand_dims as expand_dims
from ._src.ops.sparse.tensor import SparseTensor as SparseTensor

add = _arithmetic.sparse_add
concat = _layout.sparse_concat
fill_empty_rows = _layout.sparse_fill_empty_rows
mask = _layout.sparse_mask
matmul = sparse_dense_matmul = _arithmetic.sparse_tensor_dense_matmul
maximum = _arithmetic.sparse_maximum
merge = _conversion.sparse_merge
minimum = _arithmetic.sparse_minimum
placeholder = _tensor.sparse_placeholder
reduce_max = _arithmetic.sparse_reduce_max
reduce_max_sparse = _arithmetic.sparse_reduce_max_sparse
reduce_sum = _arithmetic.sparse_reduce_sum
reduce_sum_sparse = _arithmetic.sparse_reduce_sum_sparse
reorder = _layout.sparse_reorder
reset_shape = _layout.sparse_reset_shape
reshape = _layout.sparse_reshape
retain = _layout.sparse_retain
segment_mean = _arithmetic.sparse_segment_mean
segment_sqrt_n = _arithmetic.sparse_segment_sqrt_n
segment_sum = _arithmetic.sparse_segment_sum
slice = _layout.sparse_slice
softmax = _arithmetic.sparse_softmax
split = _layout.sparse_split
to_dense = _conversion.sparse_tensor_to_dense
to_indicator = _conversion.sparse_to_indicator
transpose = _layout.sparse_transpose

_publish(__name__)
