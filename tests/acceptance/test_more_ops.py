"""More of what TensorFlow decides about the array ops: keywords, dtypes, names, and shapes that are not known.

A table row is `(build, *arrays)`. Each array reaches `build` as a fed placeholder.
"""

import numpy as np
import pytest


def sample(seed, *shape, low=-2.0, high=2.0):
    return np.random.RandomState(seed).uniform(low, high, shape).astype(np.float32)


A, B, ROW, CUBE, TABLE = sample(1, 2, 3), sample(2, 2, 3), sample(3, 3), sample(5, 2, 3, 2), sample(6, 4, 3)
SQUARES, POSITIVE = sample(7, 2, 2, 2), sample(8, 2, 3, low=0.2, high=3.0)
INTS, IDS, PAIRS = np.int32([[7, -7, 6], [-8, 0, 6]]), np.int32([2, 0, 2, 3]), np.int64([[1, 2], [0, 0], [1, 2]])
COUNTS = np.int64([[200, 3, 0], [1, 255, 3]])
MASK, FLAGS = np.array([[True, False, True], [False, False, True]]), np.array([False, True])
WORDS = np.array([[b"a", b"", b"cd"], [b"e\0", b"a", b"f"]], object)
EMPTY, NO_IDS, ONE = np.zeros((0, 3), np.float32), np.zeros(0, np.int32), np.int32(1)
PIXELS = np.arange(16, dtype=np.float32).reshape(1, 2, 2, 4)
WITH_ZEROS, SPECIAL = np.float32([0, 2, 0, -1]), np.float32([np.inf, np.nan, 0, 4])

# These work whatever is known of the shapes of their inputs.
ANY_SHAPE = {
    "add_n": (lambda tf, x, y: tf.add_n(inputs=(x, y, x)), A, B),
    "accumulate_n": (lambda tf, x, y: tf.accumulate_n([x, y], [2, 3]), INTS, INTS),
    "argmax": (lambda tf, x: [tf.argmax(input=x, axis=-1), tf.arg_max(x, 0, tf.int32), tf.argmin(x, 1)], INTS),
    "argsort": (lambda tf, x: [tf.argsort(x), tf.argsort(x, 0, "DESCENDING"), tf.argsort(x, stable=True)], INTS),
    "band_part": (lambda tf, x: [tf.matrix_band_part(x, *band) for band in [(0, -1), (-1, 0), (1, 0)]], TABLE),
    "bincount": (lambda tf, x: [tf.bincount(x), tf.bincount(x, minlength=6), tf.bincount(x, maxlength=3)], IDS),
    "bincount_weights": (lambda tf, x, w: tf.bincount(x, w), IDS, WITH_ZEROS),
    "broadcast_to": (lambda tf, x: tf.broadcast_to(input=x, shape=[2, 2, 3]), A),
    "casts": (lambda tf, x: [tf.to_double(x), tf.to_int64(x), tf.to_int32(x), tf.cast(x=x, dtype="int16")], A),
    "cast_to_the_same": (lambda tf, x: [tf.to_float(x), tf.cast(x, tf.float32), tf.cast(x, "float", name="c")], A),
    "check_numerics": (lambda tf, x: [tf.check_numerics(x, message="m"), tf.verify_tensor_all_finite(x, "m")], A),
    "clip_by_global_norm": (lambda tf, x, y: [tf.clip_by_global_norm([x, y], c) for c in (1, 99.0)], A, ROW),
    "clip_by_norm": (lambda tf, x: [tf.clip_by_norm(t=x, clip_norm=2.0, axes=[0]), tf.clip_by_norm(0 * x, 1)], A),
    "clip_by_average_norm": (lambda tf, x: tf.clip_by_average_norm(x, 0.1), A),
    "clip_by_value": (lambda tf, x: tf.clip_by_value(t=x, clip_value_min=-7, clip_value_max=6), INTS),
    "concat": (lambda tf, x, y: [tf.concat([x, y], 1), tf.concat([x], 0), tf.concat([x, B], tf.constant(-2))], A, B),
    "confusion_matrix": (lambda tf, x: [tf.confusion_matrix(x, x[::-1]), tf.confusion_matrix(x, x, 5, weights=x)], IDS),
    "count_nonzero": (lambda tf, x: [tf.count_nonzero(x), tf.count_nonzero(x, 1, keep_dims=True, dtype="float")], INTS),
    "cumprod": (lambda tf, x: [tf.cumprod(x, -1, True, True), tf.cumprod(x=x, axis=0, exclusive=True)], INTS),
    "cumsum": (lambda tf, x, axis: [tf.cumsum(x, axis), tf.cumsum(x, reverse=True)], CUBE, ONE),
    "depth_to_space": (lambda tf, x: [tf.depth_to_space(x, 2), tf.space_to_depth(x, block_size=2)], PIXELS),
    "diag": (lambda tf, x: [tf.diag(x), tf.diag(x[0]), tf.diag_part(tf.diag(x)), tf.matrix_diag(x)], INTS),
    "diag_part": (lambda tf, x: [tf.matrix_diag_part(x), tf.trace(x), tf.matrix_set_diag(x, -x[:, 0])], CUBE),
    "division": (lambda tf, x: [tf.div(x, 4), tf.divide(x, 4), tf.truediv(x, 4), tf.floordiv(x, -4), x % -4], INTS),
    "dynamic_partition": (lambda tf, x, y: tf.dynamic_partition(x, tf.to_int32(y), num_partitions=3), CUBE, MASK),
    "dynamic_partition_by_a_scalar": (lambda tf, x, y: tf.dynamic_partition(x, y, 2), A, ONE),
    "dynamic_stitch": (lambda tf, x, y, i: tf.dynamic_stitch([i, ONE], [x, y]), TABLE, ROW, IDS),
    "dynamic_stitch_constant": (lambda tf, x: tf.dynamic_stitch([np.int32([[0, 1, 2], [5, 4, 3]])], [x]), CUBE),
    "einsum": (lambda tf, x, y: [tf.einsum("ij,kj", x, y), tf.einsum("ij,ij->", x, y), tf.einsum("ij->j", x)], A, B),
    "einsum_chain": (lambda tf, x, y, z: tf.einsum("ab, cb, b -> ca", x, y, z), A, TABLE, ROW),
    "einsum_diagonal": (lambda tf, x: [tf.einsum("bii->b", x), tf.einsum("iji,jkk->ki", x, x)], SQUARES),
    "einsum_outer": (lambda tf, x, y: tf.einsum("i,jk->kij", x, y), ROW, A),
    "expand_dims": (lambda tf, x, axis: [tf.expand_dims(x, axis), tf.expand_dims(x, [-1])], A, ONE),
    "eye": (lambda tf, x: [tf.eye(tf.shape(x)[0]), tf.eye(3, 2, [2], tf.bool), tf.eye(2, batch_shape=tf.shape(x))], A),
    "fill": (lambda tf, x: [tf.fill(dims=tf.shape(x), value=1.5), tf.fill([], True), tf.fill([2], "s")], A),
    "gather": (lambda tf, x, i: [tf.gather(params=x, indices=i), tf.gather(x, i[1:3], axis=-1)], TABLE, IDS),
    "gather_nd": (lambda tf, x, i: [tf.gather_nd(x, i), tf.gather_nd(x, i[None]), tf.gather_nd(x, i[:, :1])], CUBE, PAIRS),
    "global_norm": (lambda tf, x, y: tf.global_norm([x, None, y]), A, ROW),
    "identity_n": (lambda tf, x, y: tf.identity_n([x, y]), A, INTS),
    "index_computed": (lambda tf, x, n: [x[n : n + 2], x[-n:], x[..., n:-1, None], x[n + 9 :], x[n:0]], TABLE, ONE),
    "invert_permutation": (lambda tf, x: tf.invert_permutation(x), np.int64([1, 2, 0])),
    "l2_normalize": (lambda tf, x: [tf.math.l2_normalize(x, dim=0), tf.math.l2_normalize(x, [0, 1], 99.0)], A),
    "linspace": (lambda tf, x: [tf.linspace(x[0], x[1], 4), tf.lin_space(x[0], 1.0, 1), tf.linspace(0, 1, 3)], ROW),
    "log_sigmoid": (lambda tf, x: tf.log_sigmoid(x), np.float32([-200, -1, 0, 1, 50])),
    "logsumexp": (lambda tf, x: tf.reduce_logsumexp(x, reduction_indices=[0], keep_dims=True), A),
    "logsumexp_infinite": (lambda tf, x: tf.reduce_logsumexp(x, 1), np.float32([[-np.inf] * 2, [np.inf, 0]])),
    "matrix_transpose": (lambda tf, x: tf.matrix_transpose(x), CUBE),
    "meshgrid": (lambda tf, x, y: [tf.meshgrid(x, y), tf.meshgrid(x, y, x[:2], indexing="ij")], ROW, WITH_ZEROS),
    "no_nan": (lambda tf, x, y: [tf.div_no_nan(x, y), tf.math.multiply_no_nan(x, y)], SPECIAL[[0, 3, 1, 3]], WITH_ZEROS),
    "norm": (lambda tf, x: [tf.norm(x, order, 1) for order in ("euclidean", 1, 2, 3, 0.5, np.inf)], A),
    "norm_of_all": (lambda tf, x: [tf.norm(x, 1), tf.norm(tensor=x, keep_dims=True), tf.norm(0 * x)], A),
    "norm_of_matrices": (lambda tf, x: [tf.norm(x, order, (0, 1)) for order in ("fro", 1, np.inf)], CUBE),
    "one_hot": (lambda tf, x: [tf.one_hot(x, 3, axis=1), tf.one_hot(x, 2, dtype=tf.int64), tf.one_hot(x, 0)], PAIRS),
    "one_hot_values": (lambda tf, x: [tf.one_hot(x, 3, True, False), tf.one_hot(x, 3, off_value=-1.0)], IDS),
    "one_hot_of_bytes": (lambda tf, x: tf.argmax(tf.one_hot(x, 300), -1), COUNTS.astype(np.uint8)),
    "one_hot_computed_depth": (lambda tf, x, n: tf.one_hot(x, n + 2), IDS, ONE),
    "pad": (lambda tf, x: [tf.pad(tensor=x, paddings=[[0, 0], [2, 0]]), tf.pad(x, [[1, 1]] * 2, "constant")], A),
    "pad_computed": (lambda tf, x, n: tf.pad(x, [[0, n], [1, 0]], constant_values=x[0, 0]), A, ONE),
    "pad_mirrored": (lambda tf, x, n: [tf.pad(x, [[n, 0], [2, 2]], mode) for mode in ("reflect", "SYMMETRIC")], A, ONE),
    "Print": (lambda tf, x: tf.Print(input_=x, data=[x, "text"], first_n=0), A),
    "range": (lambda tf, n: [tf.range(n + 2), tf.range(n, 8, 3), tf.range(n, limit=2.5, delta=0.5)], ONE),
    "reduce_std": (lambda tf, x: [tf.math.reduce_std(x), tf.math.reduce_variance(x, 0, keepdims=True)], A),
    "reductions": (lambda tf, x, axis: [tf.reduce_sum(x, axis), tf.reduce_min(input_tensor=x, axis=[0])], A, ONE),
    "repeat_flat": (lambda tf, x: [tf.repeat(x, 2), tf.repeat(x, [0, 1, 2, 0, 0, 3])], INTS),
    "reshape": (lambda tf, x: [tf.reshape(tensor=x, shape=(-1, 2)), tf.reshape(x, tf.reverse(tf.shape(x), [0]))], A),
    "reverse": (lambda tf, x: [tf.reverse(tensor=x, axis=[0, -1]), tf.reverse_v2(x, np.int32([]))], CUBE),
    "reverse_sequence": (lambda tf, x, n: tf.reverse_sequence(x, n, seq_dim=1), CUBE, np.int64([2, 3])),
    "reverse_sequence_time_major": (lambda tf, x, n: tf.reverse_sequence(x, n, 0, 1), TABLE, np.int32([0, 4, 2])),
    "roll": (lambda tf, x, n: [tf.roll(x, 4, 1), tf.roll(x, [n, -1, 2], axis=[0, -1, 0])], TABLE, ONE),
    "saturate_cast": (lambda tf, x: [tf.saturate_cast(200 * x, dtype) for dtype in (tf.uint8, tf.int8, tf.int32)], A),
    "scalar_mul": (lambda tf, x: tf.scalar_mul(2, x), A),
    "scatter_nd": (lambda tf, x, i: [tf.scatter_nd(i, x, np.int64([2, 4]))], ROW, PAIRS),
    "searchsorted": (lambda tf, x, y: [tf.searchsorted(tf.sort(x), y, side) for side in ("left", "right")], INTS, INTS),
    "segment_sum": (lambda tf, x: [f(x, [0, 0, 2, 3]) for f in (tf.segment_sum, tf.segment_mean)], TABLE),
    "segment_max": (lambda tf, x, i: [tf.segment_max(x, i), tf.segment_min(x, i)], TABLE, np.sort(IDS)),
    "sequence_mask": (lambda tf, x: [tf.sequence_mask(x), tf.sequence_mask(x, 2, tf.float32)], IDS),
    "setdiff1d": (lambda tf, x: tf.setdiff1d(x, [0, 9], tf.int64), IDS),
    "shapes": (lambda tf, x: [tf.shape(input=x), tf.rank(x), tf.size(x, out_type=tf.int64)], CUBE),
    "slice": (lambda tf, x: [tf.slice(x, [0, 1], [-1, 2]), tf.slice(input_=x, begin=[4, 0], size=[0, -1])], TABLE),
    "slice_computed": (lambda tf, x, n: [tf.slice(x, [n, 0], [2, -1]), tf.slice(x, [n, n], [-1, n])], TABLE, ONE),
    "sort": (lambda tf, x: [tf.sort(x), tf.sort(values=x, axis=0, direction="DESCENDING")], TABLE),
    "special": (lambda tf, x: [tf.erfc(3 * x), tf.lgamma(x), tf.digamma(x), tf.polygamma(2.0, x)], POSITIVE),
    "split": (lambda tf, x: [tf.split(value=x, num_or_size_splits=3, axis=1), tf.split(x, [3, -1])], TABLE),
    "squeeze": (lambda tf, x: [tf.squeeze(x[:1]), tf.squeeze(x[:, :1], axis=[-1])], A),
    "stack": (lambda tf, x, y: [tf.stack(values=[x, y], axis=1), tf.unstack(value=x, num=3, axis=-1)], A, B),
    "strided_slice": (lambda tf, x: tf.strided_slice(x, [1, 1], [0, 2], end_mask=1, shrink_axis_mask=2), CUBE),
    "tensor_scatter": (
        lambda tf, x, y: [f(x, [[1]], y[None]) for f in (tf.tensor_scatter_nd_update, tf.tensor_scatter_nd_sub)],
        A,
        ROW,
    ),
    "tensordot": (lambda tf, x, y: [tf.tensordot(x, y, [1, -1]), tf.tensordot(x, y[0], axes=0)], CUBE, TABLE),
    "tensordot_of_all": (lambda tf, x, y: tf.tensordot(x, y, 2), A, B),
    "tile": (lambda tf, x, n: [tf.tile(input=x, multiples=[1, 2]), tf.tile(x, [n + 1, 1])], A, ONE),
    "top_k": (lambda tf, x, n: [tf.math.top_k(x), tf.math.top_k(input=x, k=n + 1)], CUBE, ONE),
    "top_k_of_extremes": (lambda tf, x: tf.math.top_k(x, 3), np.int32([0, -(2**31), 2**31 - 1])),
    "transpose": (lambda tf, x, p: [tf.transpose(a=x), tf.transpose(x, p)], CUBE, np.int32([2, 0, 1])),
    "tuple": (lambda tf, x, y: tf.tuple([x, y + 1]), A, INTS),
    "unique": (lambda tf, x: [tf.unique(x), tf.unique_with_counts(x, out_idx=tf.int64)], IDS),
    "unsorted_segment_max": (
        lambda tf, x, i: [tf.unsorted_segment_max(x, i, 4), tf.unsorted_segment_min(x, i - 1, num_segments=3)],
        np.int32(10 * TABLE),
        IDS,
    ),
    "unsorted_segment_mean": (
        lambda tf, x, i: [tf.unsorted_segment_mean(x, i, 4), tf.unsorted_segment_sqrt_n(x, i, 5)],
        TABLE,
        IDS,
    ),
    "where": (lambda tf, c, x, y: [tf.where(condition=c, x=x, y=y), tf.where(c[0, 0], x, y)], MASK, A, B),
    "where_rows": (lambda tf, c, x: tf.where(c, x, -x), FLAGS, CUBE),
    "where_coordinates": (lambda tf, x: [tf.where(x), tf.where(x > 99), tf.where(x[0] > 0)], INTS),
    "where_v2": (lambda tf, c, x: [tf.where_v2(c[0], x, 0.0), tf.where_v2(c)], MASK, A),
    "xlogy": (lambda tf, x, y: [tf.math.xlogy(x, y), tf.math.xdivy(x, y)], WITH_ZEROS, np.float32([0, 3, 2, 0.5])),
    "zeros": (lambda tf, x: [tf.zeros_like(tensor=x, dtype=tf.bool), tf.ones(shape=tf.shape(x), dtype="int64")], A),
}

KNOWN_RANK = {
    "batch_gather": (lambda tf, x, i: [tf.batch_gather(x, i), tf.gather(x, i, batch_dims=1)], CUBE, PAIRS[:2]),
    "batched_gather_later_axis": (lambda tf, x, i: tf.gather(x, i // 2, axis=2, batch_dims=1), CUBE, PAIRS[:2]),
    "batched_gather_nd": (lambda tf, x, i: tf.gather_nd(x, tf.reshape(i, [2, 2, 1]), batch_dims=1), CUBE, PAIRS[:2]),
    "boolean_mask": (lambda tf, x, m: [tf.boolean_mask(x, m), tf.boolean_mask(tensor=x, mask=m[0], axis=1)], CUBE, MASK),
    "einsum_ellipsis": (lambda tf, x, y: [tf.einsum("...ij,...jk->...ik", x, y[:1]), tf.einsum("i...->...i", x)], CUBE, SQUARES),
    "linspace_of_vectors": (lambda tf, x: tf.linspace(x, 2 * x, 3), ROW),
    "matmul_broadcasts": (lambda tf, x, y: [tf.matmul(x, y), tf.matmul(a=y, b=x, adjoint_a=True, adjoint_b=True)], CUBE, A),
    "repeat": (lambda tf, x: [tf.repeat(x, 2, axis=1), tf.repeat(x, [3, 1], 0), tf.repeat(x, [0], -1)], A),
    "repeat_computed": (lambda tf, x, n: tf.repeat(x, n, axis=0), TABLE, IDS),
}

# What is known while the graph is built of the shapes that other shapes decide.
COMPUTED_SHAPES = {
    "concat": (lambda tf, x: tf.reshape(x, tf.concat([tf.shape(x)[:1], [3, 2]], 0)), CUBE),
    "stack": (lambda tf, x: [tf.zeros(tf.stack([tf.shape(x)[0], 5])), tf.fill([tf.shape(x)[1], 1], 2)], CUBE),
    "tail": (lambda tf, x: [tf.ones(tf.shape(x)[1:]), tf.broadcast_to(1.0, tf.shape(x))], CUBE),
    "range": (lambda tf, x: [tf.range(tf.shape(x)[0]), tf.range(tf.size(x)), tf.range(tf.rank(x))], CUBE),
    "tile": (lambda tf, x: [tf.tile(x, [1, 2, 1]), tf.tile(x[:1], [tf.shape(x)[0], 1, 2])], CUBE),
    "slice": (lambda tf, x: [tf.slice(x, [0, 0, 0], [1, -1, 1]), tf.slice(x, [1, 0, 0], [-1, 2, 1])], CUBE),
    "slice_to_a_size": (lambda tf, x: tf.slice(x, [0, 0, 0], [tf.shape(x)[0], 2, 1]), CUBE),
    "index": (lambda tf, x: [x[:1], x[-1], x[::2], x[..., 0], x[:0], x[: tf.shape(x)[0] - 1]], CUBE),
    "pad": (lambda tf, x: tf.pad(x, [[0, tf.shape(x)[0]], [1, 1], [0, 0]]), CUBE),
    "flatten": (lambda tf, x: [tf.reshape(x, [-1]), tf.reshape(x, [2, -1]), tf.reshape(x, [tf.shape(x)[0], -1])], CUBE),
    "product": (lambda tf, x: tf.reshape(x, [-1, tf.reduce_prod(tf.shape(x)[1:])]), CUBE),
    "arithmetic": (lambda tf, x: tf.reshape(x, [-1, tf.shape(x)[1] * tf.shape(x)[2]]), CUBE),
    "random": (lambda tf, x: [0 * tf.random_uniform(tf.shape(x)), 0 * tf.multinomial(x, 4), tf.random_shuffle(0 * x)], A),
    "split": (lambda tf, x: [tf.split(x, 2), tf.split(x, [1, 1]), tf.split(x, [1, tf.shape(x)[0] - 1])], CUBE),
    "one_hot": (lambda tf, x: tf.one_hot(tf.argmax(x, 1), tf.shape(x)[1]), A),
    "eye": (lambda tf, x: [tf.eye(tf.shape(x)[1]), tf.linspace(0.0, 1.0, tf.shape(x)[0])], A),
    "segments": (lambda tf, x: tf.unsorted_segment_sum(x, [0, 0], tf.shape(x)[0]), A),
    "gradient": (lambda tf, x: tf.gradients([tf.tile(x, [2, 1]), tf.pad(x, [[1, 1]] * 2), tf.cumsum(x)], x), A),
}

EMPTY_TENSORS = {
    "blocks": (lambda tf, x: [tf.pad(x, [[1, 0], [0, 1]]), tf.tile(x, [2, 2]), tf.slice(x, [0, 1], [0, 2])], EMPTY),
    "orders": (lambda tf, x: [tf.reverse(x, [0]), tf.roll(x, 1, 0), tf.math.top_k(x, 2), tf.argmax(x, 1)], EMPTY),
    "scans": (lambda tf, x: [tf.cumsum(x, exclusive=True), tf.cumprod(x, 1, reverse=True)], EMPTY),
    "norms": (lambda tf, x: [tf.norm(x), tf.clip_by_norm(x, 1), tf.reduce_logsumexp(x, 0), tf.count_nonzero(x)], EMPTY),
    "where": (lambda tf, x: [tf.where(x > 0), tf.where(x > 0, x, x), tf.boolean_mask(x, x[:, 0] > 0)], EMPTY),
    "parts": (lambda tf, x, i: [tf.dynamic_partition(x, i, 2), tf.dynamic_stitch([i], [x])], EMPTY, NO_IDS),
    "sets": (lambda tf, i: [tf.unique(i), tf.setdiff1d(i, [1]), tf.invert_permutation(i), tf.bincount(i)], NO_IDS),
    "segments": (lambda tf, x, i: [tf.segment_sum(x, i), tf.unsorted_segment_max(x, i, 1)], EMPTY, NO_IDS),
    "indices": (lambda tf, i: [tf.gather_nd(A, i[:, None]), tf.one_hot(i, 2), tf.sequence_mask(i)], NO_IDS),
    "products": (lambda tf, x: [tf.einsum("ij,ik->jk", x, x), tf.tensordot(x, ROW, 1), tf.trace(x)], EMPTY),
    "random": (lambda tf, x: [tf.random_shuffle(x), tf.multinomial(x, 2), tf.random_normal(tf.shape(x))], EMPTY),
    "creation": (lambda tf, x: [tf.eye(0), tf.range(3, 3), tf.zeros([2, 0]), tf.stack([x, x], 1)], EMPTY),
}


def moves(tf, x):
    return [
        [x[::-1, 1:], tf.transpose(x), tf.concat([x, x], 1), tf.stack([x, x]), tf.split(x, 3, 1), tf.reshape(x, [-1])],
        [tf.tile(x, [1, 2]), tf.pad(x, [[0, 0], [1, 0]]), tf.slice(x, [1, 1], [1, 2]), tf.reverse(x, [1])],
        [tf.gather(x, [1, 1]), tf.gather_nd(x, [[0, 1]]), tf.boolean_mask(x, MASK), tf.where(MASK, x, x[::-1])],
        [tf.zeros_like(x), tf.fill([2], x[0, 0]), tf.equal(x, x[0]), tf.dynamic_stitch([np.int32([1, 0])], [x])],
        tf.dynamic_partition(x, [1, 0], 2),
    ]


def counts(tf, x):
    return [
        [x + x, x - x[::-1], x * x, x // (x[0, 1] + 1), tf.maximum(x, 3), x < 3, tf.cast(x, tf.float32)],
        [tf.reduce_sum(x, 1), tf.reduce_max(x), tf.argmax(x, 1), tf.cumsum(x, 1), tf.math.top_k(x, 2)],
        [tf.clip_by_value(x, 1, 9), tf.ones_like(x), tf.count_nonzero(x)],
    ]


NUMBER_TYPES = ["float16", "float64", "int16", "int64", "uint8", "uint16", "uint32"]
DTYPES = {
    **{f"moves_{name}": (moves, COUNTS.astype(name)) for name in [*NUMBER_TYPES, "bool"] if name != "uint16"},
    "moves_uint16": (lambda tf, x: [x[::-1], tf.concat([x, x], 1), tf.gather(x, [1])], COUNTS.astype("uint16")),
    **{f"counts_{name}": (counts, COUNTS.astype(name)) for name in NUMBER_TYPES},
    "moves_string": (moves, WORDS),
    "strings": (lambda tf, x: [x + x[0], x + "!", tf.not_equal(x, "a"), tf.count_nonzero(x), tf.unique(x[:, 0])], WORDS),
    "functions_float16": (lambda tf, x: [tf.tanh(x), tf.norm(x), tf.reduce_logsumexp(x), tf.matmul(x, x, True)], A.astype("float16")),
}

VALUES = {
    **ANY_SHAPE,
    **KNOWN_RANK,
    **DTYPES,
    **{f"empty_{name}": row for name, row in EMPTY_TENSORS.items()},
    **{f"computed_{name}": row for name, row in COMPUTED_SHAPES.items()},
}

# Whether these fail while the graph is built or in the run, and with which class, depends on what is declared.
REJECTED = {
    "add_n_shapes": (lambda tf, x, y: tf.add_n([x, y]), A, A[:1]),
    "argmax_of_nothing": (lambda tf, x: tf.argmax(x, 0), EMPTY),
    "argmax_axis": (lambda tf, x: tf.argmax(x, 2), A),
    "assert_equal_constants": (lambda tf: tf.assert_equal([1, 2], [1, 3]),),
    "assert_less": (lambda tf, x: tf.assert_less(x, 0.0, message="m"), A),
    "assert_near": (lambda tf, x: tf.assert_near(x, x + 1e-3), A),
    "assert_positive": (lambda tf, x: tf.debugging.assert_positive(x), IDS),
    "assert_rank": (lambda tf, x: tf.assert_rank(x, 1), A),
    "assert_type": (lambda tf, x: tf.assert_type(x, tf.int32), A),
    "Assert": (lambda tf, x: tf.Assert(x[0], ["text", x]), FLAGS),
    "bincount_negative": (lambda tf, x: tf.bincount(x - 1), IDS),
    "boolean_mask_shape": (lambda tf, x, m: tf.boolean_mask(x, m), A, np.ones(3, bool)),
    "broadcast_to": (lambda tf, x: tf.broadcast_to(x, [3, 3]), A),
    "check_numerics": (lambda tf, x: tf.check_numerics(x, "m"), SPECIAL),
    "check_numerics_of_integers": (lambda tf, x: tf.check_numerics(x, "m"), IDS),
    "clip_by_value_enlarges": (lambda tf, x: tf.clip_by_value(tf.reshape(x, [3]), A, 9.0), ROW),
    "concat_dtypes": (lambda tf, x, y: tf.concat([x, y], 0), A, INTS),
    "concat_ranks": (lambda tf, x, y: tf.concat([x, y], 0), A, ROW),
    "concat_scalars": (lambda tf, x: tf.concat([x, x], 0), ONE),
    "cumsum_axis": (lambda tf, x: tf.cumsum(x, 2), A),
    "decode_png": (lambda tf, x: tf.image.decode_png(x[0, 0]), WORDS),
    "depth_to_space_depth": (lambda tf, x: tf.depth_to_space(x[..., :3], 2), PIXELS),
    "depth_to_space_rank": (lambda tf, x: tf.depth_to_space(x, 2), CUBE),
    "diag_part_shape": (lambda tf, x: tf.diag_part(x), A),
    "dynamic_partition_range": (lambda tf, x, i: tf.dynamic_partition(x, i, 3), TABLE, IDS),
    "dynamic_partition_shape": (lambda tf, x, i: tf.dynamic_partition(x, i, 4), A, IDS),
    "dynamic_stitch_negative": (lambda tf, x, i: tf.dynamic_stitch([i - 1], [x]), TABLE, IDS),
    "dynamic_stitch_shape": (lambda tf, x, i: tf.dynamic_stitch([i], [x]), A, IDS),
    "einsum_equation": (lambda tf, x: tf.einsum("ij,jk->ik", x), A),
    "einsum_sizes": (lambda tf, x: tf.einsum("ij,jk->ik", x, x), A),
    "einsum_rank": (lambda tf, x: tf.einsum("ijk->i", x), A),
    "expand_dims_axis": (lambda tf, x: tf.expand_dims(x, 3), A),
    "eye_negative": (lambda tf, n: tf.eye(-n), ONE),
    "fill_negative": (lambda tf, n: tf.fill([-n], 0), ONE),
    "fill_vector": (lambda tf, x: tf.fill([2], x), ROW),
    "gather_floats": (lambda tf, x: tf.gather(x, x), ROW),
    "gather_batched_range": (lambda tf, x, i: tf.gather(x, i + 1, batch_dims=1), A, PAIRS[:2]),
    "gather_nd_depth": (lambda tf, x, i: tf.gather_nd(x, i), ROW, PAIRS),
    "gather_nd_range": (lambda tf, x, i: tf.gather_nd(x, i), TABLE[:, :2], PAIRS),
    "gather_nd_negative": (lambda tf, x, i: tf.gather_nd(x, i - 1), A, PAIRS),
    "index_computed": (lambda tf, x, n: x[n + 1], A, ONE),
    "invert_permutation": (lambda tf, x: tf.invert_permutation(x), IDS),
    "linspace_negative": (lambda tf, n: tf.linspace(0.0, 1.0, -n), ONE),
    "logical_and_numbers": (lambda tf, x: tf.logical_and(x, x), IDS),
    "multinomial_rank": (lambda tf, x: tf.multinomial(x, 1), ROW),
    "multinomial_no_classes": (lambda tf, x: tf.multinomial(x, 1), EMPTY.T),
    "norm_order": (lambda tf, x: tf.norm(x, -1), A),
    "one_hot_depth": (lambda tf, x, n: tf.one_hot(x, -n), IDS, ONE),
    "one_hot_dtypes": (lambda tf, x: tf.one_hot(x, 3, 1.0, 0), IDS),
    "one_hot_floats": (lambda tf, x: tf.one_hot(x, 3), ROW),
    "pad_mode": (lambda tf, x: tf.pad(x, [[1, 1]], "WRAP"), ROW),
    "pad_negative": (lambda tf, x, n: tf.pad(x, [[-n, 0]]), ROW, ONE),
    "pad_rank": (lambda tf, x: tf.pad(x, [[1, 1]]), A),
    "pad_reflects_too_much": (lambda tf, x: tf.pad(x, [[3, 0]], "REFLECT"), ROW),
    "py_func_count": (lambda tf, x: tf.py_func(lambda x: (x, x), [x], tf.float32), A),
    "py_func_dtype": (lambda tf, x: tf.py_func(lambda x: 1.0, [x], tf.float32), A),
    "py_func_raises": (lambda tf, x: tf.py_func(lambda x: {}[0], [x], tf.float32), A),
    "py_func_value_error": (lambda tf, x: tf.py_func(lambda x: int("a"), [x], tf.float32), A),
    "py_func_stops": (lambda tf, x: tf.py_func(lambda x: next(iter(())), [x], tf.float32), A),
    "random_uniform_bounds": (lambda tf, n: tf.random_uniform([2], 3, n, tf.int32), ONE),
    "range_delta": (lambda tf, n: tf.range(0, 5, n - 1), ONE),
    "range_backwards": (lambda tf, n: tf.range(5, n), ONE),
    "reduce_sum_of_bools": (lambda tf, x: tf.reduce_sum(x), MASK),
    "reverse_axis": (lambda tf, x: tf.reverse(x, [2]), A),
    "reverse_twice": (lambda tf, x: tf.reverse(x, [1, -1]), A),
    "reverse_sequence_length": (lambda tf, x, n: tf.reverse_sequence(x, n, 1), A, np.int32([4, 1])),
    "roll_lengths": (lambda tf, x: tf.roll(x, [1, 2], [0]), A),
    "scatter_nd_range": (lambda tf, x, i: tf.scatter_nd(i, x, np.int64([2, 2])), ROW, PAIRS),
    "segment_sum_unsorted": (lambda tf, x, i: tf.segment_sum(x, i), TABLE, IDS),
    "slice_past_the_end": (lambda tf, x: tf.slice(x, [1, 0], [2, 1]), A),
    "slice_computed_start": (lambda tf, x, n: tf.slice(x, [n, 0], [2, 1]), A, ONE),
    "slice_negative_start": (lambda tf, x: tf.slice(x, [-1, 0], [1, 1]), A),
    "slice_rank": (lambda tf, x: tf.slice(x, [0], [1]), A),
    "split_unevenly": (lambda tf, x: tf.split(x, 2, 1), A),
    "split_sizes": (lambda tf, x: tf.split(x, [1, 2]), A),
    "squeeze_size": (lambda tf, x: tf.squeeze(x, [0]), A),
    "stack_shapes": (lambda tf, x, y: tf.stack([x, y]), A, TABLE),
    "tensordot_sizes": (lambda tf, x: tf.tensordot(x, x, 1), A),
    "tensordot_too_many": (lambda tf, x: tf.tensordot(x, x, 3), A),
    "tile_negative": (lambda tf, x, n: tf.tile(x, [-n]), ROW, ONE),
    "tile_rank": (lambda tf, x: tf.tile(x, [2]), A),
    "top_k_too_many": (lambda tf, x: tf.math.top_k(x, 4), A),
    "transpose_repeats": (lambda tf, x: tf.transpose(x, [0, 0]), A),
    "unsorted_segment_sum_range": (lambda tf, x, i: tf.unsorted_segment_sum(x, i, 3), TABLE, IDS),
    "unstack_count": (lambda tf, x: tf.unstack(x, 3), A),
    "where_does_not_broadcast": (lambda tf, c, x: tf.where(c, x, x[:1]), MASK, A),
    "where_column": (lambda tf, c, x: tf.where(c[:, :1], x, x), MASK, A),
    "where_rows": (lambda tf, c, x: tf.where(c[0], x, x), MASK, A),
    "where_numbers": (lambda tf, x: tf.where(x, x, x), A),
    "where_without_y": (lambda tf, c, x: tf.where(c, x), MASK, A),
}

DECLARED = {
    "static": lambda shape: shape,
    "batch": lambda shape: [None, *shape[1:]] if shape else [],
    "sizes": lambda shape: [None] * len(shape),
    "rank": lambda shape: None,
}


def build_with(tf, declared, build, *arrays):
    """The outputs for placeholders of which only so much is `declared`, and their feeds."""
    inputs = [tf.placeholder(tf.as_dtype(array.dtype), DECLARED[declared](array.shape)) for array in arrays]
    return tf.nest.flatten(build(tf, *inputs)), dict(zip(inputs, arrays))


def static_shapes(outputs):
    return [None if output.shape.ndims is None else output.shape.as_list() for output in outputs]


def gradients_of(tf, outputs, feed):
    """By each float input, under heads that differ from element to element."""
    ys, xs = ([x for x in group if x.dtype == tf.float32] for group in (outputs, feed))
    heads = [tf.reshape(tf.cos(tf.to_float(tf.range(tf.size(y)) + i)), tf.shape(y)) for i, y in enumerate(ys)]
    gradients = tf.gradients(ys, xs, heads, unconnected_gradients="zero") if ys and xs else []
    return [tf.convert_to_tensor(gradient) for gradient in gradients]


# TensorFlow has no gradient here, or one that is not finite or that leaves out an input.
OTHER_GRADIENTS = ["bincount_weights", "logsumexp_infinite", "no_nan", "pad_computed", "xlogy"]
# More is known here than TensorFlow knows.
SHARPER_SHAPES = "accumulate_n computed_flatten computed_product computed_split expand_dims repeat repeat_flat reshape"


@pytest.mark.parametrize("name", VALUES)
def test_values_and_gradients(tf, recorded, name):
    results, feeds = {}, {}
    for declared in ["static", "sizes", "rank"] if name in ANY_SHAPE else ["static", "sizes"]:
        outputs, feed = build_with(tf, declared, *VALUES[name])
        results[declared] = outputs + ([] if name in OTHER_GRADIENTS else gradients_of(tf, outputs, feed))
        feeds.update(feed)
    with tf.Session() as session:
        values = session.run(results, feeds)
    recorded(values["static"])
    for declared, outputs in results.items():
        for output, got, want in zip(outputs, values[declared], values["static"], strict=True):
            assert output.shape.is_compatible_with(np.shape(got)), f"{output.name} with unknown {declared}"
            if output.dtype.is_floating:
                np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, strict=True)
            else:
                np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("name", [name for name in VALUES if name not in SHARPER_SHAPES.split()])
def test_static_shapes(tf, recorded, name):
    recorded([static_shapes(build_with(tf, declared, *VALUES[name])[0]) for declared in ["static", "batch"]])


NAMED = """
    add_n argmax band_part broadcast_to casts clip_by_norm clip_by_value count_nonzero cumprod cumsum depth_to_space
    diag diag_part division dynamic_partition dynamic_stitch expand_dims fill gather gather_nd global_norm identity_n
    invert_permutation l2_normalize log_sigmoid logsumexp matrix_transpose norm one_hot pad pad_computed pad_mirrored
    Print range reductions reverse roll scatter_nd segment_sum sequence_mask setdiff1d shapes slice split squeeze stack
    strided_slice tensordot tile top_k transpose tuple unique where where_coordinates where_v2 zeros
"""


@pytest.mark.parametrize("name", NAMED.split())
def test_default_names(tf, recorded, name):
    recorded([output.name for output in build_with(tf, "static", *VALUES[name])[0]])


def failure(tf, declared, build, *arrays):
    """The class of the error."""
    with pytest.raises((TypeError, ValueError, tf.errors.OpError)) as caught:
        outputs, feed = build_with(tf, declared, build, *arrays)
        with tf.Session() as session:
            session.run(outputs, feed)
    return caught.type.__name__


# With these shapes known, the error comes while the graph is built, where TensorFlow waits for the run.
CAUGHT_EARLIER = """
    argmax_of_nothing cumsum_axis multinomial_no_classes pad_reflects_too_much slice_negative_start slice_past_the_end
    transpose_repeats
"""


@pytest.mark.parametrize("name", REJECTED)
def test_rejected(tf, recorded, name):
    if name in CAUGHT_EARLIER.split():
        assert failure(tf, "static", *REJECTED[name]) in ("ValueError", "InvalidArgumentError")
    else:
        recorded([failure(tf, declared, *REJECTED[name]) for declared in DECLARED])


def test_sizes_of_a_static_shape_stand_for_numbers(tf, recorded):
    x = tf.placeholder(tf.float32, [2, 3])
    rows, columns = x.shape
    outputs = [
        [tf.one_hot([1], columns), tf.range(columns), tf.tile(x, [1, rows]), tf.zeros(x.shape)],
        [tf.split(x, columns, 1), tf.slice(x, [0, 1], [rows, 1]), x[:, : columns // 2], tf.sequence_mask([1], columns)],
        [tf.pad(x, [[0, rows], [0, 0]]), tf.math.top_k(x, rows), tf.reduce_sum(x, range(1, 2))],
    ]
    with tf.Session() as session:
        recorded(session.run(outputs, {x: A}))


def test_scatters_into_a_variable(tf, recorded):
    v = tf.Variable(TABLE)
    updates = [
        tf.scatter_update(v, [3, 0], A),
        tf.scatter_add(v, [[1, 1]], B[None]),
        tf.scatter_sub(v, 2, 0.5),
        tf.scatter_nd_update(v, [[0, 1], [3, 2]], [5.0, 6.0]),
        tf.scatter_nd_add(v, PAIRS, ROW),
        tf.scatter_nd_sub(v, [[2]], ROW[None]),
    ]
    with tf.Session() as session:
        session.run(v.initializer)
        recorded([session.run(update).copy() for update in updates])


def test_py_func_arguments_and_results(tf, recorded):
    seen = []
    x, word = tf.placeholder(tf.float32, []), tf.placeholder(tf.string, [])
    note = tf.py_func(lambda *arguments: seen.extend(type(each).__name__ for each in arguments), [x, word, A], [])
    single = tf.py_func(lambda text: text.decode().upper(), [word], tf.string, stateful=False)
    listed = tf.py_func(lambda: 3, [], [tf.int64], name="three")
    with tf.Session() as session:
        values = session.run([note, single, listed], {x: 1, word: "word"})
    recorded([values, seen, static_shapes([single, *listed]), listed[0].name])


def test_assertions_that_hold(tf, recorded):
    x = tf.placeholder(tf.int32)
    checks = [tf.assert_equal(x, IDS), tf.assert_non_negative(x), tf.assert_rank(x, 1), tf.assert_rank_at_least(x, 0)]
    checks += [tf.assert_less_equal(x, 3), tf.assert_none_equal(x, 1), tf.assert_near(A, A), tf.Assert(True, [x])]
    with tf.control_dependencies(checks), tf.Session() as session:
        recorded(session.run(x + 1, {x: IDS}))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_channels(tf, recorded, channels):
    pixels = np.random.RandomState(0).randint(256, size=(2, 3, channels)).astype(np.uint8)
    file = tf.image.encode_png(pixels, compression=9)
    images = [tf.image.decode_png(file, wanted) for wanted in (0, 3, 4)] + [tf.image.decode_png(file, dtype=tf.uint16)]
    with tf.Session() as session:
        recorded([static_shapes([file, *images]), session.run(images)])


def test_png_of_16_bits(tf, recorded):
    file = tf.image.encode_png(np.uint16([[[0], [258], [65535], [40000]]]))
    with tf.Session() as session:
        recorded(session.run([tf.image.decode_png(file, 0, tf.uint16), tf.image.decode_png(file, 3)]))


def test_jpeg_round_trip(tf, recorded):
    ramp = np.uint8(np.add.outer(np.arange(9), 2 * np.arange(18))[..., None] * [1, 2, 3])
    file = tf.image.encode_jpeg(ramp, quality=100, chroma_downsampling=False)
    images = [tf.image.decode_jpeg(file), tf.image.decode_jpeg(file, channels=1), tf.image.decode_jpeg(file, 3, ratio=4)]
    with tf.Session() as session:
        values = session.run(images)
    assert np.abs(values[0].astype(int) - ramp).max() <= 8
    recorded([static_shapes(images), [list(value.shape) for value in values]])
