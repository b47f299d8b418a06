"""The functions that transformations such as `map` apply. Each is traced once, into the graph of its dataset."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...graph import Operation, Role, Tensor, building, get_default_graph, name_scope
from ...graph.subgraphs import Subgraph, enclosure, subgraphs_of
from ...ops.arrays.shaping import reshape
from ...ops.core.basics import placeholder
from ...runtime.resources import HostProgram, as_array, current_access
from ...runtime.resources.programs import taken_by
from .. import specs
from ..batches import Element


class Context(NamedTuple):
    """What a dataset is opened in. It lasts from one initialization of an iterator to the next."""

    values: Mapping[Tensor, np.ndarray]  # of the tensors that the dataset was built from
    memory: dict[Any, Any]  # what stages remember from one epoch to the next

    def apart(self, branch: int) -> Context:
        """For one of several inputs of a stage. A seeded shuffle that is zipped with itself then stays in step."""
        return Context(self.values, self.memory.setdefault(branch, {}))


class Function:
    """`func` applied to an element of `spec`. `describe` turns what it returns into `returned` and the `results`."""

    def __init__(
        self, name: str, func: Callable[..., Any], spec: Any, describe: Callable[[Any], tuple[Any, Sequence[Tensor]]]
    ) -> None:
        if not callable(func):
            raise TypeError(f"{name} needs a function, but got {func!r}")
        graph = get_default_graph()
        with enclosure(graph) as is_inside, building.scoped(graph, loop_counters=()), name_scope(name):
            self.parameters = [placeholder(each.dtype, each.shape, "element") for each in specs.components_of(spec)]
            argument = specs.rebuilt(spec, self.parameters)
            self.returned, self.results = describe(func(*argument) if type(argument) is tuple else func(argument))
        self._body = Subgraph.enclosing(self.results, is_inside, set(self.parameters))
        self._uses_variables = any(x.operation == "variable" for x in self._body.captured)
        # These take their values when the iterator is initialized.
        self.captured = [x for x in self._body.captured if x.operation not in ("variable", "const")]

    def __call__(self, context: Context, element: Element) -> Element:
        store = current_access().store
        given = dict(zip(self.parameters, element))
        for x in self.captured:
            given[x] = context.values[x]
        if self._uses_variables:
            return tuple(map(as_array, self.results, store.session.run(list(self.results), given)))
        return tuple(store.state(self, lambda: HostProgram(store, given, self.results))(given))

    def over_batches(self) -> Function | None:
        """The function that does this to each row of a batch, if its ops are simple enough to tell."""
        if self._uses_variables or not all(x.type.is_static for x in self.parameters):
            return None
        with get_default_graph().control_dependencies(None), name_scope("map_over_batches"):
            batched = {x: placeholder(x.dtype, [None, *x.shape.as_list()], "batch") for x in self.parameters}
            for op in sorted(self._body.ops, key=lambda op: op.id):
                if op.definition.host or "seed" in op.attrs or subgraphs_of(op) or op.control_inputs:
                    return None
                if any(x in batched for x in taken_by(op)):
                    if (result := _for_each_row(op, batched)) is None:
                        return None
                    batched[op.outputs[0]] = result
        if not all(x in batched for x in self.results):
            return None
        function = copy.copy(self)
        function.parameters, function.results = ([batched[x] for x in xs] for xs in (self.parameters, self.results))
        return function


def _for_each_row(op: Operation, batched: Mapping[Tensor, Tensor]) -> Tensor | None:
    definition = op.definition
    if len(op.outputs) != 1 or not op.outputs[0].type.is_static or 0 in (shape := op.outputs[0].shape.as_list()):
        return None
    if definition.elementwise and set(definition.roles(len(op.inputs))) == {Role.VALUE}:
        if definition.returns_input or definition.is_source:  # all but the identity check or report something
            return batched[op.inputs[0]] if op.type == "Identity" else None
        return definition(*(_with_rank(batched[x], len(shape)) if x in batched else x for x in op.inputs), **op.attrs)
    first, *others = op.inputs
    if any(x in batched for x in others):
        return None
    if op.type in ("Reshape", "ExpandDims", "Squeeze"):
        return reshape(batched[first], [-1, *shape])
    if op.type == "Cast" or (op.type == "IsHot" and op.attrs["axis"] == -1):
        return definition(batched[first], *others, **op.attrs)
    return None


def _with_rank(batch: Tensor, rank: int) -> Tensor:
    """`batch` with rows of `rank` axes, so that broadcasting leaves its first axis alone."""
    sizes = batch.shape.as_list()[1:]
    return batch if len(sizes) == rank else reshape(batch, [-1, *[1] * (rank - len(sizes)), *sizes])
