"""`slim.utils`: end points, and small helpers for writing layers."""

from ..._src.base.namespaces import publish as _publish
from ..._src.networks.contrib_layers.utils import (
    append_tensor_alias as append_tensor_alias,
    collect_named_outputs as collect_named_outputs,
    constant_value as constant_value,
    convert_collection_to_dict as convert_collection_to_dict,
    get_tensor_aliases as get_tensor_aliases,
    last_dimension as last_dimension,
    smart_cond as smart_cond,
    two_element_tuple as two_element_tuple,
)

_publish(__name__)
