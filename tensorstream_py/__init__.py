"""TensorFlow-1-style graphs with derivatives of any order, on NumPy or OpenCL: `import tensorstream_py as tf`.

This module and those beside it only import the public names. All the code is in `_src/`, which is internal.
"""

import typing as _typing

from ._src import methods as _methods  # noqa: F401 (it gives tensors their operators)
from ._src.autodiff.custom import custom_gradient as custom_gradient
from ._src.autodiff.gradients import (
    AggregationMethod as AggregationMethod,
    UnconnectedGradients as UnconnectedGradients,
    gradients as gradients,
)
from ._src.autodiff.jacobians import hessians as hessians, jacobian as jacobian, jvp as jvp
from ._src.autodiff.parallel import vectorized_map as vectorized_map
from ._src.autodiff.per_row import derivative as derivative, laplacian as laplacian
from ._src.autodiff.rejection import random_gamma as random_gamma, random_poisson as random_poisson
from ._src.autodiff.user_rules import RegisterGradient as RegisterGradient, register_gradient as register_gradient
from ._src.base.dtypes import (
    DType as DType,
    as_dtype as as_dtype,
    bool as bool,
    complex64 as complex64,
    complex128 as complex128,
    double as double,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    half as half,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    string as string,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)
from ._src.base.errors import OpError as OpError
from ._src.base.logging import get_logger as get_logger
from ._src.base.namespaces import publish as _publish
from ._src.base.preamble import (
    VERSION as VERSION,
    disable_control_flow_v2 as disable_control_flow_v2,
    disable_eager_execution as disable_eager_execution,
    disable_resource_variables as disable_resource_variables,
    disable_tensor_equality as disable_tensor_equality,
    disable_v2_behavior as disable_v2_behavior,
    disable_v2_tensorshape as disable_v2_tensorshape,
    enable_control_flow_v2 as enable_control_flow_v2,
    enable_resource_variables as enable_resource_variables,
    enable_v2_tensorshape as enable_v2_tensorshape,
    executing_eagerly as executing_eagerly,
    executing_eagerly_outside_functions as executing_eagerly_outside_functions,
)
from ._src.formats import protos as _protos
from ._src.formats.graphs.importing import import_graph_def as import_graph_def
from ._src.formats.graphs.tensor_protos import make_ndarray as make_ndarray, make_tensor_proto as make_tensor_proto
from ._src.graph import (
    Dimension as Dimension,
    Graph as Graph,
    GraphKeys as GraphKeys,
    Operation as Operation,
    Tensor as Tensor,
    TensorShape as TensorShape,
    constant as constant,
    convert_to_tensor as convert_to_tensor,
    get_default_graph as get_default_graph,
    name_scope as name_scope,
    reset_default_graph as reset_default_graph,
)
from ._src.graph.conversion import (
    get_static_value as get_static_value,
    register_tensor_conversion_function as register_tensor_conversion_function,
)
from ._src.graph.tensor_shape import dimension_value as dimension_value
from ._src.inspection.drawing import to_graphml as to_graphml, to_graphviz as to_graphviz
from ._src.inspection.gradient_checks import check_gradients as check_gradients
from ._src.inspection.profiling import list_local_devices as list_local_devices, profile_for as profile_for
from ._src.networks import initializers as _initializers
from ._src.networks.nn.patches import (
    extract_image_patches as extract_image_patches,
    extract_volume_patches as extract_volume_patches,
)
from ._src.networks.sharing.partitioners import (
    fixed_size_partitioner as fixed_size_partitioner,
    min_max_variable_partitioner as min_max_variable_partitioner,
    variable_axis_size_partitioner as variable_axis_size_partitioner,
)
from ._src.networks.sharing.scopes import (
    AUTO_REUSE as AUTO_REUSE,
    VariableScope as VariableScope,
    get_variable_scope as get_variable_scope,
    no_regularizer as no_regularizer,
    variable_scope as variable_scope,
)
from ._src.networks.sharing.store import get_local_variable as get_local_variable, get_variable as get_variable
from ._src.networks.sharing.templates import make_template as make_template
from ._src.ops.arrays.creation import (
    eye as eye,
    fill as fill,
    lin_space as lin_space,
    linspace as linspace,
    ones as ones,
    ones_like as ones_like,
    range as range,
    zeros as zeros,
    zeros_like as zeros_like,
)
from ._src.ops.arrays.diagonals import (
    diag as diag,
    diag_part as diag_part,
    matrix_band_part as matrix_band_part,
    matrix_diag as matrix_diag,
    matrix_diag_part as matrix_diag_part,
    matrix_set_diag as matrix_set_diag,
    trace as trace,
)
from ._src.ops.arrays.gathering import (
    IndexedSlices as IndexedSlices,
    batch_gather as batch_gather,
    convert_to_tensor_or_indexed_slices as convert_to_tensor_or_indexed_slices,
    gather as gather,
    unsorted_segment_sum as unsorted_segment_sum,
)
from ._src.ops.arrays.joining import concat as concat, split as split, stack as stack, unstack as unstack
from ._src.ops.arrays.nd_indexing import (
    gather_nd as gather_nd,
    scatter_nd as scatter_nd,
    tensor_scatter_nd_add as tensor_scatter_nd_add,
    tensor_scatter_nd_sub as tensor_scatter_nd_sub,
    tensor_scatter_nd_update as tensor_scatter_nd_update,
)
from ._src.ops.arrays.partitions import (
    dynamic_partition as dynamic_partition,
    dynamic_stitch as dynamic_stitch,
    setdiff1d as setdiff1d,
    unique as unique,
    unique_with_counts as unique_with_counts,
)
from ._src.ops.arrays.permutations import invert_permutation as invert_permutation
from ._src.ops.arrays.selection import (
    boolean_mask as boolean_mask,
    one_hot as one_hot,
    sequence_mask as sequence_mask,
    where as where,
    where_v2 as where_v2,
)
from ._src.ops.arrays.sequences import meshgrid as meshgrid, repeat as repeat, reverse_sequence as reverse_sequence
from ._src.ops.arrays.shape_arithmetic import (
    broadcast_dynamic_shape as broadcast_dynamic_shape,
    broadcast_static_shape as broadcast_static_shape,
    unravel_index as unravel_index,
)
from ._src.ops.arrays.shaping import (
    broadcast_to as broadcast_to,
    expand_dims as expand_dims,
    rank as rank,
    reshape as reshape,
    shape as shape,
    shape_n as shape_n,
    size as size,
    squeeze as squeeze,
    transpose as transpose,
)
from ._src.ops.arrays.slice_and_pad import pad as pad, slice as slice
from ._src.ops.arrays.sorting import argsort as argsort, searchsorted as searchsorted, sort as sort, top_k as top_k
from ._src.ops.arrays.strided_slices import index as index, newaxis as newaxis, strided_slice as strided_slice
from ._src.ops.arrays.tiling import reverse as reverse, reverse_v2 as reverse_v2, roll as roll, tile as tile
from ._src.ops.arrays.transposing import (
    depth_to_space as depth_to_space,
    matrix_transpose as matrix_transpose,
    space_to_depth as space_to_depth,
)
from ._src.ops.control.branches import case as case, cond as cond, switch_case as switch_case
from ._src.ops.control.loops import (
    foldl as foldl,
    foldr as foldr,
    map_fn as map_fn,
    scan as scan,
    while_loop as while_loop,
)
from ._src.ops.control.tensor_arrays import TensorArray as TensorArray
from ._src.ops.core.aliases import (
    accumulate_n as accumulate_n,
    mat_mul as mat_mul,
    max as max,
    min as min,
    mul as mul,
    negate as negate,
    pack as pack,
    prod as prod,
    saturate_cast as saturate_cast,
    scalar_mul as scalar_mul,
    sub as sub,
    sum as sum,
    tensor_scatter_add as tensor_scatter_add,
    tensor_scatter_sub as tensor_scatter_sub,
    tensor_scatter_update as tensor_scatter_update,
    to_double as to_double,
    to_float as to_float,
    to_int32 as to_int32,
    to_int64 as to_int64,
    unpack as unpack,
)
from ._src.ops.core.assertions import (
    assert_equal as assert_equal,
    assert_greater as assert_greater,
    assert_greater_equal as assert_greater_equal,
    assert_integer as assert_integer,
    assert_less as assert_less,
    assert_less_equal as assert_less_equal,
    assert_near as assert_near,
    assert_negative as assert_negative,
    assert_non_negative as assert_non_negative,
    assert_non_positive as assert_non_positive,
    assert_none_equal as assert_none_equal,
    assert_positive as assert_positive,
    assert_rank as assert_rank,
    assert_rank_at_least as assert_rank_at_least,
    assert_rank_in as assert_rank_in,
    assert_same_float_dtype as assert_same_float_dtype,
    assert_scalar as assert_scalar,
    assert_type as assert_type,
    is_non_decreasing as is_non_decreasing,
    is_numeric_tensor as is_numeric_tensor,
    is_strictly_increasing as is_strictly_increasing,
)
from ._src.ops.core.barriers import identity_n as identity_n, tuple as tuple
from ._src.ops.core.basics import (
    add_to_collection as add_to_collection,
    add_to_collections as add_to_collections,
    colocate_with as colocate_with,
    container as container,
    control_dependencies as control_dependencies,
    device as device,
    ensure_shape as ensure_shape,
    get_collection as get_collection,
    get_collection_ref as get_collection_ref,
    group as group,
    identity as identity,
    init_scope as init_scope,
    is_tensor as is_tensor,
    no_op as no_op,
    placeholder as placeholder,
    placeholder_with_default as placeholder_with_default,
    stop_gradient as stop_gradient,
)
from ._src.ops.core.callbacks import numpy_function as numpy_function, py_func as py_func
from ._src.ops.core.debugging import (
    Assert as Assert,
    Print as Print,
    add_check_numerics_ops as add_check_numerics_ops,
    check_numerics as check_numerics,
    verify_tensor_all_finite as verify_tensor_all_finite,
)
from ._src.ops.core.printing import print as print
from ._src.ops.linalg import (
    determinants as _determinants,
    factorizations as _factorizations,
    functions as _matrix_functions,
    systems as _systems,
)
from ._src.ops.linalg.factorizations import cholesky as cholesky, qr as qr, svd as svd
from ._src.ops.linalg.functions import cross as cross
from ._src.ops.linalg.systems import cholesky_solve as cholesky_solve
from ._src.ops.math.complex_arithmetic import angle as angle
from ._src.ops.math.complex_parts import complex as complex, conj as conj, imag as imag, real as real
from ._src.ops.math.contraction import einsum as einsum, tensordot as tensordot
from ._src.ops.math.elementwise import (
    abs as abs,
    acos as acos,
    acosh as acosh,
    add as add,
    add_n as add_n,
    asin as asin,
    asinh as asinh,
    atan as atan,
    atan2 as atan2,
    atanh as atanh,
    cast as cast,
    ceil as ceil,
    cos as cos,
    cosh as cosh,
    div as div,
    divide as divide,
    erf as erf,
    exp as exp,
    expm1 as expm1,
    floor as floor,
    floor_div as floor_div,
    floordiv as floordiv,
    floormod as floormod,
    log as log,
    log1p as log1p,
    log2 as log2,
    log10 as log10,
    maximum as maximum,
    minimum as minimum,
    mod as mod,
    multiply as multiply,
    negative as negative,
    pow as pow,
    realdiv as realdiv,
    reciprocal as reciprocal,
    rint as rint,
    round as round,
    rsqrt as rsqrt,
    sigmoid as sigmoid,
    sigmoid_grad as sigmoid_grad,
    sign as sign,
    sin as sin,
    sinh as sinh,
    sqrt as sqrt,
    square as square,
    squared_difference as squared_difference,
    subtract as subtract,
    tan as tan,
    tanh as tanh,
    truediv as truediv,
)
from ._src.ops.math.logic import (
    equal as equal,
    greater as greater,
    greater_equal as greater_equal,
    is_finite as is_finite,
    is_inf as is_inf,
    is_nan as is_nan,
    less as less,
    less_equal as less_equal,
    logical_and as logical_and,
    logical_not as logical_not,
    logical_or as logical_or,
    logical_xor as logical_xor,
    not_equal as not_equal,
)
from ._src.ops.math.norms import (
    clip_by_average_norm as clip_by_average_norm,
    clip_by_global_norm as clip_by_global_norm,
    clip_by_norm as clip_by_norm,
    clip_by_value as clip_by_value,
    count_nonzero as count_nonzero,
    global_norm as global_norm,
    norm as norm,
    reduce_logsumexp as reduce_logsumexp,
)
from ._src.ops.math.products import matmul as matmul
from ._src.ops.math.random import (
    multinomial as multinomial,
    random_crop as random_crop,
    random_normal as random_normal,
    random_shuffle as random_shuffle,
    random_uniform as random_uniform,
    set_random_seed as set_random_seed,
    truncated_normal as truncated_normal,
)
from ._src.ops.math.reductions import (
    arg_max as arg_max,
    arg_min as arg_min,
    argmax as argmax,
    argmin as argmin,
    reduce_all as reduce_all,
    reduce_any as reduce_any,
    reduce_max as reduce_max,
    reduce_mean as reduce_mean,
    reduce_min as reduce_min,
    reduce_prod as reduce_prod,
    reduce_sum as reduce_sum,
)
from ._src.ops.math.scans import cumprod as cumprod, cumsum as cumsum
from ._src.ops.math.segment_products import segment_prod as segment_prod, unsorted_segment_prod as unsorted_segment_prod
from ._src.ops.math.segments import (
    bincount as bincount,
    confusion_matrix as confusion_matrix,
    segment_max as segment_max,
    segment_mean as segment_mean,
    segment_min as segment_min,
    segment_sum as segment_sum,
    unsorted_segment_max as unsorted_segment_max,
    unsorted_segment_mean as unsorted_segment_mean,
    unsorted_segment_min as unsorted_segment_min,
    unsorted_segment_sqrt_n as unsorted_segment_sqrt_n,
)
from ._src.ops.math.special import (
    digamma as digamma,
    div_no_nan as div_no_nan,
    erfc as erfc,
    lgamma as lgamma,
    log_sigmoid as log_sigmoid,
    polygamma as polygamma,
    sec as sec,
)
from ._src.ops.signal.fourier import (
    fft as fft,
    fft2d as fft2d,
    fft3d as fft3d,
    ifft as ifft,
    ifft2d as ifft2d,
    ifft3d as ifft3d,
)
from ._src.ops.sparse.arithmetic import (
    sparse_add as sparse_add,
    sparse_matmul as sparse_matmul,
    sparse_maximum as sparse_maximum,
    sparse_minimum as sparse_minimum,
    sparse_reduce_max as sparse_reduce_max,
    sparse_reduce_max_sparse as sparse_reduce_max_sparse,
    sparse_reduce_sum as sparse_reduce_sum,
    sparse_reduce_sum_sparse as sparse_reduce_sum_sparse,
    sparse_segment_mean as sparse_segment_mean,
    sparse_segment_sqrt_n as sparse_segment_sqrt_n,
    sparse_segment_sum as sparse_segment_sum,
    sparse_softmax as sparse_softmax,
    sparse_tensor_dense_matmul as sparse_tensor_dense_matmul,
)
from ._src.ops.sparse.conversion import (
    sparse_merge as sparse_merge,
    sparse_tensor_to_dense as sparse_tensor_to_dense,
    sparse_to_dense as sparse_to_dense,
    sparse_to_indicator as sparse_to_indicator,
)
from ._src.ops.sparse.edits import edit_distance as edit_distance
from ._src.ops.sparse.layout import (
    sparse_concat as sparse_concat,
    sparse_fill_empty_rows as sparse_fill_empty_rows,
    sparse_mask as sparse_mask,
    sparse_reorder as sparse_reorder,
    sparse_reset_shape as sparse_reset_shape,
    sparse_reshape as sparse_reshape,
    sparse_retain as sparse_retain,
    sparse_slice as sparse_slice,
    sparse_split as sparse_split,
    sparse_transpose as sparse_transpose,
)
from ._src.ops.sparse.tensor import (
    SparseTensor as SparseTensor,
    SparseTensorValue as SparseTensorValue,
    convert_to_tensor_or_sparse_tensor as convert_to_tensor_or_sparse_tensor,
    sparse_placeholder as sparse_placeholder,
)
from ._src.ops.state.combining import (
    batch_scatter_update as batch_scatter_update,
    scatter_div as scatter_div,
    scatter_max as scatter_max,
    scatter_min as scatter_min,
    scatter_mul as scatter_mul,
)
from ._src.ops.state.scatters import (
    scatter_add as scatter_add,
    scatter_nd_add as scatter_nd_add,
    scatter_nd_sub as scatter_nd_sub,
    scatter_nd_update as scatter_nd_update,
    scatter_sub as scatter_sub,
    scatter_update as scatter_update,
)
from ._src.ops.state.updates import (
    assign as assign,
    assign_add as assign_add,
    assign_sub as assign_sub,
    count_up_to as count_up_to,
)
from ._src.ops.state.variable_lists import (
    all_variables as all_variables,
    global_variables as global_variables,
    global_variables_initializer as global_variables_initializer,
    initialize_all_variables as initialize_all_variables,
    initialize_local_variables as initialize_local_variables,
    initialize_variables as initialize_variables,
    local_variables as local_variables,
    local_variables_initializer as local_variables_initializer,
    model_variables as model_variables,
    moving_average_variables as moving_average_variables,
    report_uninitialized_variables as report_uninitialized_variables,
    tables_initializer as tables_initializer,
    trainable_variables as trainable_variables,
    variables_initializer as variables_initializer,
)
from ._src.ops.state.variables import (
    Variable as Variable,
    VariableAggregation as VariableAggregation,
    VariableSynchronization as VariableSynchronization,
    is_variable_initialized as is_variable_initialized,
)
from ._src.runtime.config import (
    ConfigProto as ConfigProto,
    GPUOptions as GPUOptions,
    GraphOptions as GraphOptions,
    OptimizerOptions as OptimizerOptions,
    RunMetadata as RunMetadata,
    RunOptions as RunOptions,
)
from ._src.runtime.session import (
    InteractiveSession as InteractiveSession,
    Session as Session,
    get_default_session as get_default_session,
)

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import (
        app as app,
        autograd as autograd,
        compat as compat,
        config as config,
        contrib as contrib,
        data as data,
        debugging as debugging,
        distributions as distributions,
        dtypes as dtypes,
        errors as errors,
        evaluator as evaluator,
        flags as flags,
        gfile as gfile,
        graph_util as graph_util,
        image as image,
        initializers as initializers,
        io as io,
        ir as ir,
        keras as keras,
        layers as layers,
        linalg as linalg,
        logging as logging,
        lookup as lookup,
        losses as losses,
        math as math,
        math_gradients as math_gradients,
        metrics as metrics,
        nd as nd,
        nest as nest,
        nn as nn,
        parallel_for as parallel_for,
        python_io as python_io,
        queue as queue,
        random as random,
        runner as runner,
        saved_model as saved_model,
        signal as signal,
        sparse as sparse,
        spectral as spectral,
        strings as strings,
        summary as summary,
        test as test,
        train as train,
        version as version,
    )
    from ._src.data.queues.queues import (
        FIFOQueue as FIFOQueue,
        PaddingFIFOQueue as PaddingFIFOQueue,
        QueueBase as QueueBase,
        RandomShuffleQueue as RandomShuffleQueue,
    )
    from ._src.data.queues.readers import (
        FixedLengthRecordReader as FixedLengthRecordReader,
        IdentityReader as IdentityReader,
        ReaderBase as ReaderBase,
        TextLineReader as TextLineReader,
        TFRecordReader as TFRecordReader,
        WholeFileReader as WholeFileReader,
    )
    from ._src.data.specs import SparseTensorSpec as SparseTensorSpec, TensorSpec as TensorSpec
    from ._src.data.text.contents import (
        decode_compressed as decode_compressed,
        decode_raw as decode_raw,
        matching_files as matching_files,
        parse_tensor as parse_tensor,
        read_file as read_file,
        serialize_tensor as serialize_tensor,
        write_file as write_file,
    )
    from ._src.data.text.csv import decode_csv as decode_csv
    from ._src.data.text.parsing import (
        FixedLenFeature as FixedLenFeature,
        FixedLenSequenceFeature as FixedLenSequenceFeature,
        VarLenFeature as VarLenFeature,
        parse_example as parse_example,
        parse_single_example as parse_single_example,
        parse_single_sequence_example as parse_single_sequence_example,
    )
    from ._src.data.text.strings import (
        as_string as as_string,
        decode_base64 as decode_base64,
        encode_base64 as encode_base64,
        reduce_join as reduce_join,
        regex_replace as regex_replace,
        string_join as string_join,
        string_split as string_split,
        string_strip as string_strip,
        string_to_hash_bucket_fast as string_to_hash_bucket_fast,
        string_to_number as string_to_number,
        substr as substr,
    )

constant_initializer = _initializers.constant
glorot_normal_initializer = _initializers.glorot_normal
glorot_uniform_initializer = _initializers.glorot_uniform
matrix_determinant = _determinants.det
matrix_inverse = _systems.inv
matrix_solve = _systems.solve
matrix_solve_ls = _matrix_functions.lstsq
matrix_triangular_solve = _systems.triangular_solve
ones_initializer = _initializers.ones
orthogonal_initializer = _initializers.orthogonal
random_normal_initializer = _initializers.random_normal
random_uniform_initializer = _initializers.random_uniform
self_adjoint_eig = _factorizations.eigh
self_adjoint_eigvals = _factorizations.eigvalsh
truncated_normal_initializer = _initializers.truncated_normal
uniform_unit_scaling_initializer = _initializers.uniform_unit_scaling
variance_scaling_initializer = _initializers.variance_scaling
zeros_initializer = _initializers.zeros

__version__ = "0.1.0"
__getattr__ = _protos.offering(
    __name__,
    "AttrValue",
    "Event",
    "GraphDef",
    "HistogramProto",
    "MetaGraphDef",
    "NodeDef",
    "SessionLog",
    "Summary",
    "SummaryMetadata",
    "TensorProto",
)
_LATER = {
    "_src.data.queues.queues": "FIFOQueue PaddingFIFOQueue QueueBase RandomShuffleQueue",
    "_src.data.queues.readers": (
        "FixedLengthRecordReader IdentityReader ReaderBase TextLineReader TFRecordReader WholeFileReader"
    ),
    "_src.data.specs": "SparseTensorSpec TensorSpec",
    "_src.data.text.contents": (
        "decode_compressed decode_raw matching_files parse_tensor read_file serialize_tensor write_file"
    ),
    "_src.data.text.csv": "decode_csv",
    "_src.data.text.parsing": (
        "FixedLenFeature FixedLenSequenceFeature VarLenFeature parse_example parse_single_example "
        "parse_single_sequence_example"
    ),
    "_src.data.text.strings": (
        "as_string decode_base64 encode_base64 reduce_join regex_replace string_join string_split string_strip "
        "string_to_hash_bucket_fast string_to_number substr"
    ),
}
_publish(__name__, apart=["cli", "distributed", "examples"], later=_LATER)
globals()["__all__"].remove("print")  # After `import *`, a script's own prints would build ops and show nothing.
