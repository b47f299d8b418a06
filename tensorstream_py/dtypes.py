"""Element types, and the rules that turn Python and NumPy values into them."""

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
from ._src.base.namespaces import publish as _publish
from ._src.ops.math.complex_parts import complex as complex

_publish(__name__)
