"""`tf.contrib`: the parts of it that published scripts rely on."""

import typing as _typing

from .._src.base.namespaces import publish as _publish

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import (
        data as data,
        framework as framework,
        layers as layers,
        learn as learn,
        lookup as lookup,
        losses as losses,
        metrics as metrics,
        opt as opt,
        rnn as rnn,
        signal as signal,
        slim as slim,
        staging as staging,
        training as training,
    )


_publish(__name__)
