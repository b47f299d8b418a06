"""What both versions of the residual network share (He, Zhang, Ren and Sun, 2015 and 2016)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...graph import Tensor
from ...networks.contrib_layers.arg_scopes import Scope, add_arg_scope, arg_scope
from ...networks.contrib_layers.functions import conv2d
from ...networks.contrib_layers.normalization import batch_norm
from ...networks.contrib_layers.utils import collect_named_outputs
from ...networks.contrib_layers.weightless import max_pool2d
from ...networks.contrib_layers.weights import l2_regularizer, variance_scaling_initializer
from ...networks.nn.activations import relu
from ...networks.sharing.scopes import variable_scope
from ...ops.arrays.slice_and_pad import pad


class Block(NamedTuple):
    """A run of units. `unit_fn` builds each from one of the dicts in `args`."""

    scope: str
    unit_fn: Callable[..., Tensor]
    args: Sequence[dict[str, Any]]


def subsample(inputs: Tensor, factor: int, scope: str | None = None) -> Tensor:
    """Every `factor`th row and column."""
    return inputs if factor == 1 else max_pool2d(inputs, 1, stride=factor, scope=scope)


def conv2d_same(
    inputs: Tensor, num_outputs: int, kernel_size: int, stride: int, rate: int = 1, scope: str | None = None
) -> Tensor:
    """A convolution with "SAME" padding, then `subsample`. Unlike a strided one, it pads alike for all image sizes."""
    if stride > 1:
        margin = (kernel_size - 1) * rate
        inputs = pad(inputs, [[0, 0], *[[margin // 2, margin - margin // 2]] * 2, [0, 0]])
    padding = "VALID" if stride > 1 else "SAME"
    return conv2d(inputs, num_outputs, kernel_size, stride=stride, rate=rate, padding=padding, scope=scope)


@add_arg_scope
def stack_blocks_dense(
    net: Tensor, blocks: Sequence[Block], output_stride: float | None = None, outputs_collections: Any = None
) -> Tensor:
    """Apply the blocks. Once the image has shrunk by `output_stride`, further strides become dilations."""
    shrunk, rate = 1, 1
    for block in blocks:
        with variable_scope(block.scope, "block", [net]) as opened:
            for number, unit in enumerate(block.args, 1):
                stride = unit.get("stride", 1)
                with variable_scope(f"unit_{number}"):
                    if shrunk == output_stride:
                        net, rate = block.unit_fn(net, **unit | {"stride": 1, "rate": rate}), rate * stride
                    else:
                        net, shrunk = block.unit_fn(net, **unit | {"rate": 1}), shrunk * stride
            net = collect_named_outputs(outputs_collections, opened.name, net)
    if output_stride not in (None, shrunk):
        raise ValueError(f"The strides of these blocks never multiply to an output_stride of {output_stride}")
    return net


def resnet_arg_scope(
    weight_decay: float = 0.0001,
    batch_norm_decay: float = 0.997,
    batch_norm_epsilon: float = 1e-5,
    batch_norm_scale: bool = True,
) -> Scope:
    """The defaults that the networks were trained with, for `arg_scope`."""
    normalization = {"decay": batch_norm_decay, "epsilon": batch_norm_epsilon, "scale": batch_norm_scale}
    weights = {
        "weights_regularizer": l2_regularizer(weight_decay),
        "weights_initializer": variance_scaling_initializer(),
    }
    with (
        arg_scope([conv2d], activation_fn=relu, normalizer_fn=batch_norm, normalizer_params=normalization, **weights),
        arg_scope([batch_norm], **normalization),
        arg_scope([max_pool2d], padding="SAME") as scope,
    ):
        return scope
