"""`tf.contrib.tensorboard`."""

import typing as _typing

from ..._src.base.namespaces import publish as _publish

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import plugins as plugins


_publish(__name__)
