"""Residual networks. Version 1 normalizes after each convolution, and version 2 before it."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from ...base.naming import named
from ...graph import Tensor
from ...networks.contrib_layers.arg_scopes import add_arg_scope, arg_scope
from ...networks.contrib_layers.functions import conv2d
from ...networks.contrib_layers.normalization import batch_norm
from ...networks.contrib_layers.utils import collect_named_outputs, convert_collection_to_dict, last_dimension
from ...networks.contrib_layers.weightless import max_pool2d, softmax
from ...networks.nn.activations import relu
from ...networks.sharing.scopes import variable_scope
from ...ops.math.reductions import reduce_mean
from .resnet_utils import Block, conv2d_same, stack_blocks_dense, subsample

Network = Callable[..., tuple[Tensor, dict[str, Tensor]]]

_BARE = {"activation_fn": None, "normalizer_fn": None}
_ROOT_STRIDE = 4
_UNITS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3), 200: (3, 24, 36, 3)}  # of each block, by depth


def _bottleneck(version: int) -> Callable[..., Tensor]:
    def bottleneck(
        inputs: Tensor,
        depth: int,
        depth_bottleneck: int,
        stride: int,
        rate: int = 1,
        outputs_collections: Any = None,
        scope: Any = None,
    ) -> Tensor:
        with variable_scope(scope, f"bottleneck_v{version}", [inputs]) as opened:
            x = inputs if version == 1 else batch_norm(inputs, activation_fn=relu, scope="preact")
            last = {"activation_fn": None} if version == 1 else _BARE
            if depth == last_dimension(inputs.shape, min_rank=4):
                shortcut = subsample(inputs, stride, "shortcut")
            else:
                shortcut = conv2d(x, depth, 1, stride=stride, scope="shortcut", **last)
            x = conv2d(x, depth_bottleneck, 1, stride=1, scope="conv1")
            x = conv2d_same(x, depth_bottleneck, 3, stride, rate, "conv2")
            total = shortcut + conv2d(x, depth, 1, stride=1, scope="conv3", **last)
            return collect_named_outputs(outputs_collections, opened.name, relu(total) if version == 1 else total)

    return add_arg_scope(named(bottleneck, "bottleneck", "A unit: three convolutions, added to their input."))


def _block(version: int, unit: Callable[..., Tensor]) -> Callable[..., Block]:
    def block(scope: str, base_depth: int, num_units: int, stride: int) -> Block:
        strides = [1] * (num_units - 1) + [stride]
        return Block(
            scope, unit, [{"depth": 4 * base_depth, "depth_bottleneck": base_depth, "stride": s} for s in strides]
        )

    return named(block, f"resnet_v{version}_block", "A block of bottleneck units, of which the last has the stride.")


def _network(version: int, unit: Callable[..., Tensor]) -> Network:
    def network(
        inputs: Tensor,
        blocks: Sequence[Block],
        num_classes: int | None = None,
        is_training: Any = True,
        global_pool: bool = True,
        output_stride: float | None = None,
        include_root_block: bool = True,
        reuse: Any = None,
        scope: Any = None,
    ) -> tuple[Tensor, dict[str, Tensor]]:
        with contextlib.ExitStack() as stack:
            opened = stack.enter_context(variable_scope(scope, f"resnet_v{version}", [inputs], reuse=reuse))
            ends, net = f"{opened.original_name_scope}_end_points", inputs
            stack.enter_context(arg_scope([conv2d, unit, stack_blocks_dense], outputs_collections=ends))
            stack.enter_context(arg_scope([batch_norm], is_training=is_training))
            if include_root_block:
                with arg_scope([conv2d], **{} if version == 1 else _BARE):
                    net = max_pool2d(conv2d_same(net, 64, 7, 2, scope="conv1"), 3, stride=2, scope="pool1")
                output_stride = output_stride and output_stride / _ROOT_STRIDE
            net = stack_blocks_dense(net, blocks, output_stride)
            net = net if version == 1 else batch_norm(net, activation_fn=relu, scope="postnorm")
            net = reduce_mean(net, [1, 2], keepdims=True, name="pool5") if global_pool else net
            if num_classes is None:
                return net, convert_collection_to_dict(ends)
            net = conv2d(net, num_classes, 1, scope="logits", **_BARE)
            return net, convert_collection_to_dict(ends) | {"predictions": softmax(net, scope="predictions")}

    doc = "The logits, or without `num_classes` the features, and the end points by their scopes."
    return named(network, f"resnet_v{version}", doc)


def _standard(network: Network, block: Callable[..., Block], depth: int) -> Network:
    name = f"{network.__name__}_{depth}"

    def standard(
        inputs: Tensor,
        num_classes: int | None = None,
        is_training: Any = True,
        global_pool: bool = True,
        output_stride: int | None = None,
        reuse: Any = None,
        scope: Any = name,
    ) -> tuple[Tensor, dict[str, Tensor]]:
        blocks = [block(f"block{i + 1}", 64 * 2**i, units, 2 if i < 3 else 1) for i, units in enumerate(_UNITS[depth])]
        return network(inputs, blocks, num_classes, is_training, global_pool, output_stride, True, reuse, scope)

    vars(standard)["default_image_size"] = 224
    return named(standard, name, f"`{network.__name__}` with the blocks that make {depth} layers.")


bottleneck_v1, bottleneck_v2 = _bottleneck(1), _bottleneck(2)
resnet_v1_block, resnet_v2_block = _block(1, bottleneck_v1), _block(2, bottleneck_v2)
resnet_v1, resnet_v2 = _network(1, bottleneck_v1), _network(2, bottleneck_v2)
resnet_v1_50, resnet_v1_101, resnet_v1_152, resnet_v1_200 = (_standard(resnet_v1, resnet_v1_block, n) for n in _UNITS)
resnet_v2_50, resnet_v2_101, resnet_v2_152, resnet_v2_200 = (_standard(resnet_v2, resnet_v2_block, n) for n in _UNITS)
