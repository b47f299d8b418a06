"""An Adam step of three rounds of message passing, on a graph of 5,000 nodes and 40,000 edges in no order."""

import functools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from problems import Data, Step, Tensor, labels, uniform, weights

from . import steps

NODES, EDGES, WIDTH, ROUNDS = 5_000, 40_000, 64, 3


def data() -> Data:
    """For each round a layer for the edges and one for the nodes, then the classifier."""
    params = weights([*[(2 * WIDTH, WIDTH)] * 2 * ROUNDS, (WIDTH, 10)])
    senders, receivers = (steps.integers(NODES, EDGES, seed=seed) for seed in (3, 4))
    return params, [uniform(NODES, WIDTH), senders, receivers, labels(NODES)]


def in_tf1(
    tf: ModuleType, params: list[Tensor], nodes: Tensor, senders: Tensor, receivers: Tensor, labels: Tensor
) -> Sequence[Any]:
    for edge_w, edge_b, node_w, node_b in steps.groups(params[:-2], 4):
        ends = tf.concat([tf.gather(nodes, senders), tf.gather(nodes, receivers)], 1)
        messages = tf.nn.relu(tf.matmul(ends, edge_w) + edge_b)
        received = tf.unsorted_segment_sum(messages, receivers, tf.shape(nodes)[0])
        nodes += tf.tanh(tf.matmul(tf.concat([nodes, received], 1), node_w) + node_b)
    logits = tf.matmul(nodes, params[-2]) + params[-1]
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    return steps.tf1_adam(tf, tf.reduce_mean(losses))


def in_jax(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax
    import jax.numpy as jnp
    from in_jax import cross_entropy

    def loss_of(params: list[Tensor], nodes: Tensor, senders: Tensor, receivers: Tensor, labels: Tensor) -> Tensor:
        for edge_w, edge_b, node_w, node_b in steps.groups(params[:-2], 4):
            messages = jax.nn.relu(jnp.concatenate([nodes[senders], nodes[receivers]], 1) @ edge_w + edge_b)
            received = jax.ops.segment_sum(messages, receivers, NODES)
            nodes += jnp.tanh(jnp.concatenate([nodes, received], 1) @ node_w + node_b)
        return cross_entropy(nodes @ params[-2] + params[-1], labels)

    return steps.jax_adam(loss_of, params, arrays)


def in_torch(params: list[np.ndarray], *arrays: np.ndarray, compiled: bool = False) -> Step:
    import torch
    import torch.nn.functional as F

    def loss_of(params: list[Tensor], nodes: Tensor, senders: Tensor, receivers: Tensor, labels: Tensor) -> Tensor:
        for edge_w, edge_b, node_w, node_b in steps.groups(params[:-2], 4):
            ends = torch.cat([nodes.index_select(0, senders), nodes.index_select(0, receivers)], 1)
            messages = torch.addmm(edge_b, ends, edge_w).relu_()
            received = torch.zeros_like(nodes).scatter_add_(0, receivers[:, None].expand_as(messages), messages)
            nodes = nodes + torch.addmm(node_b, torch.cat([nodes, received], 1), node_w).tanh_()
        return F.cross_entropy(torch.addmm(params[-1], nodes, params[-2]), labels)

    return steps.torch_adam(loss_of, params, arrays, compiled)


in_torch_compiled = functools.partial(in_torch, compiled=True)
