"""The inputs and outputs of TensorFlow's ops, which a GraphDef takes as known.

Each is a dtype or the attribute that holds one. `*` marks several tensors of one dtype, and `+` a list of any dtypes.
Inside a function, an output is known by its name.
"""

from typing import NamedTuple

_GROUPS = {
    "T -> y:T": (
        "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Digamma Erf Erfc Erfinv Exp Expm1 Floor "
        "InvertPermutation Lgamma Log Log1p Neg OnesLike Reciprocal Round Rsqrt "
        "Sigmoid Sign Sin Sinh Sqrt Square Tan Tanh ZerosLike"
    ),
    "T T -> z:T": (
        "Add AddV2 Atan2 FloorDiv FloorMod Maximum Minimum Mul Polygamma Pow RealDiv SigmoidGrad SquaredDifference Sub"
    ),
    "T* -> sum:T": "AddN",
    "SrcT -> y:DstT": "Cast",
    "T T -> z:bool": "Equal Greater GreaterEqual Less LessEqual NotEqual",
    "bool bool -> z:bool": "LogicalAnd LogicalOr",
    "bool -> y:bool": "LogicalNot",
    "T -> y:bool": "IsFinite IsInf IsNan",
    "bool T T -> output:T": "Select SelectV2",
    "T T -> product:T": "MatMul",
    "T T -> output:T": "BatchMatMulV2 BiasAdd Conv2D MatrixSolve MatrixTriangularSolve",
    "T -> output:T": (
        "AvgPool CheckNumerics EnsureShape Identity MaxPool RandomShuffle Squeeze StopGradient "
        "Cholesky MatrixDeterminant MatrixInverse"
    ),
    # Reductions and scans
    "T Tidx -> output:T": "BroadcastTo Max Mean Min Prod ReverseV2 Sum",
    "bool Tidx -> output:bool": "All Any",
    "T Tidx -> output:output_type": "ArgMax ArgMin",
    "T Tidx -> out:T": "Cumprod Cumsum",
    "T int32 -> values:T indices:int32": "TopKV2",
    "T T -> output:out_type": "LowerBound UpperBound",
    # Shapes and layouts
    "T -> output:out_type": "Shape Size",
    "T -> output:int32": "Rank",
    "T Tshape -> output:T": "Reshape",
    "T Tdim -> output:T": "ExpandDims",
    "T Tperm -> y:T": "Transpose",
    "T T -> r0:T r1:T": "BroadcastGradientArgs",
    "index_type T -> output:T": "Fill",
    "Tidx Tidx Tidx -> output:Tidx": "Range",
    "T* Tidx -> output:T": "ConcatV2",
    "int32 T -> output:T*": "Split",
    "T Tlen int32 -> output:T*": "SplitV",
    "T* -> output:T": "Einsum Pack",
    "T -> output:T*": "Unpack",
    "T Tmultiples -> output:T": "Tile",
    "T Tshift Taxis -> output:T": "Roll",
    "T Tpaddings -> output:T": "Pad",
    "T Tpaddings T -> output:T": "PadV2",
    # Picking
    "T Index Index -> output:T": "Slice",
    "T Index Index Index -> output:T": "StridedSlice",
    "Index Index Index Index T -> output:T": "StridedSliceGrad",
    "Tparams Tindices Taxis -> output:Tparams": "GatherV2",
    "T Tindices Tnumsegments -> output:T": "UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentSum",
    "Tparams Tindices -> output:Tparams": "GatherNd",
    "Tindices T Tindices -> output:T": "ScatterNd",
    "T Tindices T -> output:T": "TensorScatterUpdate",
    "int32* T* -> merged:T": "DynamicStitch",
    "T -> y:T idx:out_idx count:out_idx": "UniqueWithCounts",
    "T -> index:int64": "Where",
    "TI int32 T T -> output:T": "OneHot",
    "T -> y:T idx:out_idx": "Unique",
    "T T -> out:T idx:out_idx": "ListDiff",
    "T T -> result_indices:int64 result_values:T result_shape:int64": "DenseToDenseSetOperation",
    # Networks
    "T -> activations:T": "Elu LeakyRelu Relu Relu6 Selu Softplus Softsign",
    "T -> softmax:T": "Softmax",
    "T -> logsoftmax:T": "LogSoftmax",
    "T T -> loss:T backprop:T": "SoftmaxCrossEntropyWithLogits",
    "T Tlabels -> loss:T backprop:T": "SparseSoftmaxCrossEntropyWithLogits",
    "int32 T T -> output:T": "Conv2DBackpropInput DepthwiseConv2dNativeBackpropInput",
    "T int32 T -> output:T": "Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter",
    "T T T -> output:T": "MaxPoolGrad MaxPoolGradGrad",
    "int32 T -> output:T": "AvgPoolGrad",
    "T U U U U -> y:T batch_mean:U batch_variance:U reserve_space_1:U reserve_space_2:U reserve_space_3:U": (
        "FusedBatchNormV2 FusedBatchNormV3"
    ),
    "T T T T T -> y:T batch_mean:T batch_variance:T reserve_space_1:T reserve_space_2:T": "FusedBatchNorm",
    "T T float32 U U U -> x_backprop:T scale_backprop:U offset_backprop:U": "FusedBatchNormGradV3",
    "T T float32 U U -> x_backprop:T scale_backprop:U offset_backprop:U": "FusedBatchNormGrad FusedBatchNormGradV2",
    # Linear algebra, complex numbers and Fourier transforms
    "T -> sign:T log_abs_determinant:T": "LogMatrixDeterminant",
    "T -> q:T r:T": "Qr",
    "T -> e:T v:T": "SelfAdjointEigV2",
    "T -> s:T u:T v:T": "Svd",
    "T T -> out:Tout": "Complex",
    "T -> output:Tout": "Imag Real",
    "Tcomplex -> output:Tcomplex": "FFT FFT2D FFT3D IFFT IFFT2D IFFT3D",
    "Treal int32 -> output:Tcomplex": "RFFT RFFT2D RFFT3D",
    "Tcomplex int32 -> output:Treal": "IRFFT IRFFT2D IRFFT3D",
    # Sources and state
    "-> output:dtype": "Const Placeholder",
    "dtype -> output:dtype": "PlaceholderWithDefault",
    "T -> output:dtype": "RandomStandardNormal RandomUniform TruncatedNormal",
    "T Tout Tout -> output:Tout": "RandomUniformInt",
    "-> ref:dtype": "VariableV2",
    "T T -> output_ref:T": "Assign AssignAdd AssignSub",
    "T Tindices T -> output_ref:T": "ScatterAdd ScatterNdAdd ScatterNdSub ScatterNdUpdate ScatterSub ScatterUpdate",
    "dtype -> is_initialized:bool": "IsVariableInitialized",
    # Control and the host
    "->": "NoOp",
    "T+ -> output:T+": "IdentityN While",
    "Tcond Tin+ -> output:Tout+": "If",
    "T bool -> output_false:T output_true:T": "RefSwitch Switch",
    "T* -> output:T value_index:int32": "Merge",
    "T U+ -> output:T": "Print",
    "bool T+ ->": "Assert",
    "Tin+ -> output:Tout+": "PyFunc",
    "T T int32 T T T -> selected_indices:int32 selected_scores:T valid_outputs:int32": "NonMaxSuppressionV5",
    "float32 float32 int32 float32 float32 -> selected_indices:int32": "NonMaxSuppressionWithOverlaps",
    "string -> image:dtype": "DecodeImage DecodePng",
    "string -> image:uint8": "DecodeJpeg",
    "T -> contents:string": "EncodePng",
    "string T -> summary:string": "HistogramSummary ImageSummary ScalarSummary",
    "string T string -> summary:string": "TensorSummaryV2",
    "string* -> summary:string": "MergeSummary",
}

# Op types that TensorFlow has no counterpart of. They travel in the attributes of a PyFunc, which only we can run.
OURS_ALONE = {"DrawCandidates", "Orthonormalize"}


class Signature(NamedTuple):
    inputs: tuple[str, ...]
    outputs: dict[str, str]  # by name

    @staticmethod
    def parse(text: str) -> "Signature":
        inputs, outputs = (side.split() for side in text.split("->"))
        return Signature(tuple(inputs), dict(output.split(":") for output in outputs))


SIGNATURES = {op: Signature.parse(text) for text, ops in _GROUPS.items() for op in ops.split()}


def spread(arguments: tuple[str, ...], count: int) -> list[str]:
    """The argument that each of `count` tensors belongs to. Those that take several take equally many."""
    lists = [argument for argument in arguments if argument.endswith(("*", "+"))]
    length = 1 + (count - len(arguments)) // max(len(lists), 1)
    return [each for argument in arguments for each in [argument] * (length if argument in lists else 1)]
