"""`tf.contrib`: the parts of it that published scripts rely on."""

import typing as _typing

from .._src.base.namespaces import publish as _publish

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import (
        framework as framework,
        layers as layers,
        learn as learn,
        losses as losses,
        opt as opt,
        rnn as rnn,
        signal as signal,
        slim as slim,
        training as training,
    )


_publish(__name__)
