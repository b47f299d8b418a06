"""Simonyan and Zisserman's networks (2014), with convolutions in the place of their dense layers."""

from typing import Any

from ...base.naming import named
from ...graph import Tensor
from ...networks.contrib_layers.arg_scopes import Scope, arg_scope
from ...networks.contrib_layers.functions import conv2d, fully_connected
from ...networks.contrib_layers.stacking import repeat
from ...networks.contrib_layers.utils import convert_collection_to_dict
from ...networks.contrib_layers.weightless import dropout, max_pool2d
from ...networks.contrib_layers.weights import l2_regularizer
from ...networks.sharing.scopes import variable_scope
from ...ops.arrays.shaping import squeeze
from .resnets import Network


def vgg_arg_scope(weight_decay: float = 0.0005) -> Scope:
    """The defaults that the networks were trained with, for `arg_scope`."""
    with arg_scope([conv2d, fully_connected], weights_regularizer=l2_regularizer(weight_decay)) as scope:
        return scope


def _vgg(name: str, *repetitions: int) -> Network:
    def network(
        inputs: Tensor,
        num_classes: int = 1000,
        is_training: Any = True,
        dropout_keep_prob: float = 0.5,
        spatial_squeeze: bool = True,
        scope: Any = name,
    ) -> tuple[Tensor, dict[str, Tensor]]:
        with variable_scope(scope, name, [inputs]) as opened:
            ends, net = f"{opened.original_name_scope}_end_points", inputs
            with arg_scope([conv2d, max_pool2d], outputs_collections=ends):
                for number, (count, width) in enumerate(zip(repetitions, (64, 128, 256, 512, 512)), 1):
                    net = max_pool2d(
                        repeat(net, count, conv2d, width, 3, scope=f"conv{number}"), 2, scope=f"pool{number}"
                    )
                for number, size in [(6, 7), (7, 1)]:
                    net = conv2d(net, 4096, size, padding="VALID", scope=f"fc{number}")
                    net = dropout(net, dropout_keep_prob, is_training=is_training, scope=f"dropout{number}")
                net = conv2d(net, num_classes, 1, activation_fn=None, normalizer_fn=None, scope="fc8")
            net = squeeze(net, [1, 2], name="fc8/squeezed") if spatial_squeeze else net
            return net, convert_collection_to_dict(ends) | {f"{opened.name}/fc8": net}

    vars(network)["default_image_size"] = 224
    return named(network, name, f"The logits of the network of {sum(repetitions) + 3} layers, and its end points.")


vgg_a, vgg_16, vgg_19 = _vgg("vgg_a", 1, 1, 2, 2, 2), _vgg("vgg_16", 2, 2, 3, 3, 3), _vgg("vgg_19", 2, 2, 4, 4, 4)
