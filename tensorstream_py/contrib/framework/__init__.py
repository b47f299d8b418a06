"""`tf.contrib.framework`: argument scopes, model variables, and reading checkpoints."""

import typing as _typing

from ..._src.base.namespaces import publish as _publish
from ..._src.formats.checkpoints.state import (
    list_variables as list_variables,
    load_checkpoint as load_checkpoint,
    load_variable as load_variable,
)
from ..._src.formats.checkpoints.warm_start import init_from_checkpoint as init_from_checkpoint
from ..._src.libraries.slim.restoring import (
    assign_from_checkpoint as assign_from_checkpoint,
    assign_from_checkpoint_fn as assign_from_checkpoint_fn,
    assign_from_values as assign_from_values,
    assign_from_values_fn as assign_from_values_fn,
)
from ..._src.libraries.slim.variables import (
    add_model_variable as add_model_variable,
    filter_variables as filter_variables,
    get_local_variables as get_local_variables,
    get_model_variables as get_model_variables,
    get_trainable_variables as get_trainable_variables,
    get_unique_variable as get_unique_variable,
    get_variable_full_name as get_variable_full_name,
    get_variables as get_variables,
    get_variables_by_name as get_variables_by_name,
    get_variables_by_suffix as get_variables_by_suffix,
    get_variables_to_restore as get_variables_to_restore,
    global_variable as global_variable,
    local_variable as local_variable,
    model_variable as model_variable,
    variable as variable,
)
from ..._src.networks.contrib_layers.arg_scopes import (
    add_arg_scope as add_arg_scope,
    arg_scope as arg_scope,
    current_arg_scope as current_arg_scope,
    has_arg_scope as has_arg_scope,
)
from ..._src.networks.contrib_layers.utils import smart_cond as smart_cond
from ..._src.ops.arrays.sorting import argsort as argsort, sort as sort
from ..._src.ops.core.basics import is_tensor as is_tensor
from ..._src.training.steps import (
    assert_global_step as assert_global_step,
    create_global_step as create_global_step,
    get_global_step as get_global_step,
    get_or_create_global_step as get_or_create_global_step,
)

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import nest as nest


_publish(__name__)
