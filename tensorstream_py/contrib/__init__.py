"""`tf.contrib`: the parts of it that published scripts rely on."""

import typing as _typing

from .._src.base.namespaces import publish as _publish

if _typing.TYPE_CHECKING:  # at run time, each is imported when it is first used
    from . import (
        crf as crf,
        data as data,
        distributions as distributions,
        framework as framework,
        image as image,
        layers as layers,
        learn as learn,
        legacy_seq2seq as legacy_seq2seq,
        lookup as lookup,
        losses as losses,
        memory_stats as memory_stats,
        metrics as metrics,
        nccl as nccl,
        opt as opt,
        rnn as rnn,
        seq2seq as seq2seq,
        signal as signal,
        slim as slim,
        staging as staging,
        tensorboard as tensorboard,
        training as training,
    )


_publish(__name__)
