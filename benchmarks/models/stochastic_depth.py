"""An Adam step of 12 residual blocks, each behind a `cond`. Fed flags keep a new choice of six at each step."""

import itertools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from in_tf1 import cross_entropy, dense_layers
from problems import Data, Tensor, labels, uniform, weights

from . import feeds, steps

BLOCKS, KEPT, WIDTH, BATCH = 12, 6, 128, 128


def data() -> Data:
    params = weights([*[(WIDTH, WIDTH)] * 2 * BLOCKS, (WIDTH, 10)])
    choices = feeds.shuffled(itertools.combinations(range(BLOCKS), KEPT))
    flags = feeds.Changing([np.isin(range(BLOCKS), kept) for kept in choices])
    return params, [uniform(BATCH, WIDTH), labels(BATCH), flags]


def in_tf1(tf: ModuleType, params: list[Tensor], x: Tensor, labels: Tensor, flags: Tensor) -> Sequence[Any]:
    def block(x: Tensor, flag: Tensor, layers: list[Tensor]) -> Tensor:
        return tf.cond(flag, lambda: x + dense_layers(tf, x, layers, tf.nn.relu), lambda: x)

    for index, layers in enumerate(steps.groups(params[:-2], 4)):
        x = block(x, flags[index], layers)
    return steps.tf1_adam(tf, cross_entropy(tf, tf.nn.xw_plus_b(x, *params[-2:]), labels))
