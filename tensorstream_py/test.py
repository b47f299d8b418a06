"""`tf.test`: unit tests of graphs, and what scripts ask about the machine."""

from ._src.base.namespaces import publish as _publish
from ._src.libraries.testing import (
    TestCase as TestCase,
    compute_gradient as compute_gradient,
    compute_gradient_error as compute_gradient_error,
    get_temp_dir as get_temp_dir,
    main as main,
)
from ._src.runtime.hardware import (
    gpu_device_name as gpu_device_name,
    is_built_with_cuda as is_built_with_cuda,
    is_built_with_gpu_support as is_built_with_gpu_support,
    is_gpu_available as is_gpu_available,
)

_publish(__name__)
