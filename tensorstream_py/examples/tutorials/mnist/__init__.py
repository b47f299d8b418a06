"""MNIST, and the data sets that share its format."""

import typing as _typing

from ...._src.base.namespaces import publish as _publish

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import input_data as input_data


_publish(__name__)
