"""`slim.model_analyzer`: the sizes of variables and of ops."""

from ..._src.base.namespaces import publish as _publish
from ..._src.libraries.slim.variables import (
    analyze_ops as analyze_ops,
    analyze_vars as analyze_vars,
    tensor_description as tensor_description,
)

_publish(__name__)
