"""Decides which values are stored, and which are computed where they are used.

The walk goes from the outputs to the inputs. Each kernel has a depth greater than that of every kernel that reads its
results, so a value may always join the deepest of its users without making a cycle.
"""

from __future__ import annotations

import collections
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from tensorstream_py import ir
from tensorstream_py._src.ir.passes.conditions import Condition, conditions
from tensorstream_py.ir import Primitive

from ..kernel import Region, Target
from . import products, rewrites, winograd
from .offsets import margins, nominal, view_of

LONGEST_KERNEL = 96  # operations: a driver's time to compile grows much faster than a kernel's length
LONGEST_VIEW_CHAIN = 8
LONGEST_LIGHT_CHAIN = 4

# Not `mul`: one user might fuse it with an addition and another not, and then they would disagree.
_LIGHT = {"add", "sub", "neg", "abs", "max", "min", "lt", "le", "select"}
_VIEWS = (Primitive.TRANSPOSE, Primitive.SLICE, Primitive.BROADCAST, Primitive.WINDOWS)
_ELEMENTWISE = (Primitive.MAP, Primitive.GATHER, Primitive.OVERLAP_ADD)

# How a kernel uses a value: at the element that it is writing, from memory only, or each element many times.
# Any other way is named by the tuple of the values that lead there.
_IN_STEP, _FROM_MEMORY, _REPEATEDLY = (), "from memory", "repeatedly"


@dataclass(eq=False)
class Cluster:
    """What one kernel computes. Only an elementwise kernel has `outputs`, which are all of one size."""

    depth: int
    outputs: list[ir.Value] = field(default_factory=list)
    length: int = 0
    merged_into: Cluster | None = None

    @property
    def current(self) -> Cluster:
        return self.merged_into.current if self.merged_into else self


Use = tuple[Cluster, Hashable]
Node = ir.Value | Region
Step = Cluster | Region | ir.Value


class Fusion:
    """`steps` compute `outputs`, in an order that can be run. A value among them has a kernel of its own kind."""

    def __init__(self, outputs: Sequence[ir.Value], regions: Iterable[Region], target: Target) -> None:
        self.products: dict[ir.Value, list[products.Product]] = {}
        self.convolutions: dict[ir.Value, winograd.Convolution] = {}
        self._operands: dict[ir.Value, list[ir.Value]] = {}  # of both kinds, which read them from memory
        self._target = target
        self._regions = {value: region for region in regions for value in region.defines}
        self._homes: dict[ir.Value, ir.Value] = {}
        self._stored: set[ir.Value] = set()
        self._uses: dict[ir.Value | Region, dict[Use, None]] = collections.defaultdict(dict)
        self._depths: dict[Step, int] = {}

        outputs = [value for value in outputs if not self.home(value).is_constant]  # the host has those
        self._use(outputs, Cluster(depth=0), _FROM_MEMORY)
        order = self._in_order(outputs)
        self._conditions = conditions(list(order), map(self.home, outputs), order.__getitem__)
        for node in reversed(order):
            self._place(node, [(cluster.current, way) for cluster, way in self._uses.pop(node, ())])
        self.steps = sorted(self._depths, key=self._depths.__getitem__)[::-1]

    def home(self, value: ir.Value) -> ir.Value:
        """The value that is stored or computed in place of `value`, with the same elements in the same order."""
        while value not in self._regions:
            if value not in self._homes:
                is_reshape = value.primitive is Primitive.RESHAPE
                self._homes[value] = value.args[0] if is_reshape else rewrites.simpler(value, self._target)
            if self._homes[value] is value:
                break
            value = self._homes[value]
        return value

    def conditions_of(self, step: Step) -> list[Condition]:
        """What must hold for anything to depend on `step`. The predicates are stored by earlier steps."""
        first, *others = (self._conditions.get(x, []) for x in (step.outputs if isinstance(step, Cluster) else [step]))
        return [condition for condition in first if all(condition in each for each in others)]

    def is_stored(self, value: ir.Value) -> bool:
        is_data = value.primitive is Primitive.INPUT or (value.is_constant and not value.is_uniform)
        return is_data or value in self._stored

    def _in_order(self, outputs: Sequence[ir.Value]) -> dict[Node, Sequence[Node]]:
        """Each node with what it needs, and after that."""
        order: dict[Node, Sequence[Node]] = {}
        stack: list[tuple[Node, Sequence[Node] | None]] = [(self.home(value), None) for value in reversed(outputs)]
        while stack:
            node, needs = stack.pop()
            if needs is not None:
                order[node] = needs
            elif node not in order:
                needs = self._needs(node)
                stack += [(node, needs), *((need, None) for need in reversed(needs))]
        return order

    def _needs(self, node: ir.Value | Region) -> Sequence[ir.Value | Region]:
        if isinstance(node, Region):
            return [self.home(value) for value in node.reads]
        if node in self._regions:
            return [self._regions[node]]
        if convolution := winograd.convolution_of(node, self._target):
            self.convolutions[node], self._operands[node] = convolution, convolution.operands
        elif found := products.products_of(node, self._target, self._regions):
            self.products[node] = found
            self._operands[node] = [operand for product in found for operand in (product.a, product.b)]
        return [self.home(arg) for arg in self._operands.get(node, node.args)]

    def _use(self, values: Iterable[ir.Value], cluster: Cluster, way: Hashable) -> None:
        for value in values:
            self._uses[self.home(value)][cluster, way] = None

    def _place(self, node: ir.Value | Region, uses: list[Use]) -> None:
        uses = list(dict.fromkeys(uses))
        if isinstance(node, Region):
            self._use(node.reads, self._begin(node, uses), _FROM_MEMORY)
        elif node in self._regions:
            self._stored.add(node)
            self._uses[self._regions[node]].update(dict.fromkeys(uses))
        elif node in self._operands:
            self._use(self._operands[node], self._begin(node, uses), _FROM_MEMORY)
        elif self._target.is_cpu and _is_padding(node):
            self._use(node.args, self._begin(node, uses), _IN_STEP)
        elif self._target.is_cpu and _crosses_vectors(node):
            self._use(node.args, self._begin(node, uses), _FROM_MEMORY)
        elif node.primitive in _ELEMENTWISE:
            self._place_elementwise(node, uses)
        elif node.primitive in _VIEWS or node.primitive is Primitive.IOTA or node.is_uniform:
            self._place_view(node, uses)
        elif node.args:
            cluster = self._begin(node, uses)
            for arg in node.args:  # each has a kernel, or a loop, to itself
                self._use([arg], Cluster(cluster.depth), _IN_STEP)

    def _begin(self, step: ir.Value | Region, uses: list[Use]) -> Cluster:
        self._depths[step] = 1 + max(cluster.depth for cluster, _ in uses)
        if isinstance(step, ir.Value):
            self._stored.add(step)
        return self._after_predicates(step, Cluster(self._depths[step]))

    def _after_predicates(self, node: Node, cluster: Cluster) -> Cluster:
        self._use([predicate for predicate, _ in self._conditions.get(node, ())], cluster, _FROM_MEMORY)
        return cluster

    def _place_view(self, value: ir.Value, uses: list[Use]) -> None:
        """A view costs so little that each user computes it again."""
        is_too_deep = any(isinstance(way, tuple) and len(way) >= LONGEST_VIEW_CHAIN for _, way in uses)
        if (is_too_deep and value.args) or any(way == _FROM_MEMORY for _, way in uses):
            uses = [(self._store(value, uses), _IN_STEP)]
        for cluster, way in uses:
            self._use(value.args, cluster, _way_through(value, way))

    def _place_elementwise(self, value: ir.Value, uses: list[Use]) -> None:
        self._merge_deepest(uses)
        uses = list(dict.fromkeys((cluster.current, way) for cluster, way in uses))
        needs_memory = any(way == _FROM_MEMORY or _repeats(way) or user.length >= LONGEST_KERNEL for user, way in uses)
        if needs_memory or (len(uses) > 1 and not self._is_light(value)):
            uses = [(self._store(value, uses), _IN_STEP)]
        for cluster, way in uses:
            cluster.length += 1
            self._use(value.args, cluster, _way_through(value, way))

    def _is_light(self, value: ir.Value) -> bool:
        """Whether computing it again takes only one load and a few steps, as a bias and a `relu` do."""
        pending, sources = [value], set()
        for step in pending:
            if step.primitive is not Primitive.MAP or step.attr not in _LIGHT or len(pending) > LONGEST_LIGHT_CHAIN:
                return False
            for arg in map(self.home, step.args):
                if arg in self._regions or arg in self._operands or arg.primitive is Primitive.INPUT:
                    sources.add(arg)
                elif not (arg.is_uniform or arg.primitive is Primitive.BROADCAST or arg in pending):
                    pending.append(arg)
        return len(sources) == 1 and value.dtype != bool

    def _joinable(self, uses: list[Use]) -> list[Cluster]:
        """The deepest users, if all of them are elementwise kernels that use the value in step, and have room."""
        depth = max(cluster.depth for cluster, _ in uses)
        deepest = [(cluster, way) for cluster, way in uses if cluster.depth == depth]
        are_in_step = all(cluster.outputs and way == _IN_STEP for cluster, way in deepest)
        have_room = sum(cluster.length for cluster, _ in deepest) < LONGEST_KERNEL
        return [cluster for cluster, _ in deepest] if are_in_step and have_room else []

    def _merge_deepest(self, uses: list[Use]) -> None:
        siblings = self._joinable(uses)
        for sibling in siblings[1:]:
            siblings[0].outputs += sibling.outputs
            siblings[0].length += sibling.length
            sibling.merged_into = siblings[0]
            del self._depths[sibling]

    def _store(self, value: ir.Value, uses: list[Use]) -> Cluster:
        joinable = self._joinable(uses)
        cluster = joinable[0] if len(joinable) == 1 else Cluster(1 + max(cluster.depth for cluster, _ in uses))
        self._depths[cluster] = cluster.depth
        self._stored.add(value)
        cluster.outputs.append(value)
        return self._after_predicates(value, cluster)


def _way_through(value: ir.Value, way: Hashable) -> Hashable:
    """How the arguments of `value` are used, if it is used in this `way`."""
    assert isinstance(way, tuple)
    if value.primitive is Primitive.MAP:
        return way
    repeats = value.primitive in (Primitive.BROADCAST, Primitive.GATHER) or _has_overlaps(value)
    return (*way, _REPEATEDLY if repeats else value)


def _has_overlaps(value: ir.Value) -> bool:
    if value.primitive is not Primitive.WINDOWS:
        return False
    strides, dilations, _ = value.attr[0]
    return any((taps - 1) * dilation >= stride for taps, stride, dilation in zip(value.shape[3:5], strides, dilations))


def _is_padding(value: ir.Value) -> bool:
    if value.primitive is not Primitive.WINDOWS or value.shape[3:5] != (1, 1) or value.attr[0].strides != (1, 1):
        return False
    widths = [width for pair in margins(value) for width in pair]
    return min(widths) >= 0 and max(widths) > 0


def _crosses_vectors(value: ir.Value) -> bool:
    """Whether this is a transpose of some size that turns rows into columns."""
    view = view_of(value) if value.primitive is Primitive.TRANSPOSE and value.dtype.itemsize >= 4 else None
    if not view or 1 not in view.strides[:-1] or view.strides[-1] == 1:
        return False
    sides = nominal(view.sizes[view.strides.index(1)]), nominal(view.sizes[-1])
    return min(sides) >= 8 and math.prod(map(nominal, view.sizes)) >= 2048


def _repeats(way: Hashable) -> bool:
    return isinstance(way, tuple) and _REPEATEDLY in way
