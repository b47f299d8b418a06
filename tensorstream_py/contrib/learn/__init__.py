"""`tf.contrib.learn`: only its preprocessing of text, and the names of its modes."""

import typing as _typing

from ..._src.base.namespaces import publish as _publish
from ..._src.libraries.modes import ModeKeys as ModeKeys

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import preprocessing as preprocessing


_publish(__name__)
