"""`tf.contrib`: the parts of it that published scripts rely on."""

import typing as _typing

from .._src.base.namespaces import publish as _publish

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import layers as layers, opt as opt, rnn as rnn, signal as signal


_publish(__name__)
