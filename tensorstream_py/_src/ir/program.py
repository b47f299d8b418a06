"""A pure function made of values: what an evaluator compiles."""

import functools
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .meaning import compute
from .value import Primitive, Value


class Derived(str):
    """The label of a value that differentiation built, so that no user chose how its sums are grouped."""


@dataclass(frozen=True, eq=False)
class Program:
    """A pure function of `inputs`. Its `fetched` outputs go to the host, and its `kept` ones stay with the evaluator.

    An output may be any value, even an input or a constant, and may appear more than once. An input may be unused.
    `labels` names the user's op behind some of the values, for reports and errors, and marks the `Derived` ones.
    """

    inputs: tuple[Value, ...]
    fetched: tuple[Value, ...]
    kept: tuple[Value, ...] = ()
    labels: Mapping[Value, str] = field(default_factory=dict)

    @property
    def outputs(self) -> tuple[Value, ...]:
        """The fetched values, then the kept ones."""
        return self.fetched + self.kept

    @functools.cached_property
    def values(self) -> list[Value]:
        """All that the outputs need, each after its arguments, in an order that depends on the structure alone."""
        return ancestors(self.outputs)

    def rewritten(self, new: Mapping[Value, Value]) -> "Program":
        """The program whose outputs are the `new` forms of this one's. Values that become one keep the first label."""
        labels: dict[Value, str] = {}
        for value, label in self.labels.items():
            if value in new:
                labels.setdefault(new[value], label)
        return Program(
            self.inputs,
            fetched=tuple(new[value] for value in self.fetched),
            kept=tuple(new[value] for value in self.kept),
            labels={**self._labels_in_loops(new), **labels},
        )

    def _labels_in_loops(self, new: Mapping[Value, Value]) -> Mapping[Value, str]:
        """No walk over a program enters the body of a loop, so the values there keep their labels."""
        return self.labels if any(value.primitive is Primitive.LOOP for value in new.values()) else {}

    def __str__(self) -> str:
        names = {value: f"%{number}" for number, value in enumerate(dict.fromkeys([*self.inputs, *self.values]))}
        lines = []
        for value, name in names.items():
            attr = [] if value.attr is None or value.primitive is Primitive.INPUT else [str(value.attr)]
            operands = ", ".join([*attr, *(names[arg] for arg in value.args)])
            lines.append(f"{name}: {value.dtype}{list(value.shape)} = {value.primitive}({operands})")
        for verb, outputs in [("fetch", self.fetched), ("keep", self.kept)]:
            if outputs:
                lines.append(" ".join([verb, *(names[output] for output in outputs)]))
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class LoopProgram:
    """A loop that runs `body` once for each row of its sequences, from the last row to the first if `reverse`.

    The inputs of `body` are the `carried` values, a row of each of the `sequences`, and then what never changes. It
    fetches nothing, and keeps the next carried values and then what the loop emits.
    """

    body: Program
    carried: int
    sequences: int  # at least 1
    reverse: bool


def ancestors(roots: Iterable[Value], leaves: Container[Value] = ()) -> list[Value]:
    """`roots` and what they are computed from, arguments first. The walk does not look behind `leaves`."""
    order: dict[Value, None] = {}
    stack = list(roots)[::-1]
    while stack:
        value = stack[-1]
        waiting = () if value in order or value in leaves else [arg for arg in value.args if arg not in order]
        if waiting:
            stack += reversed(waiting)
        else:
            order[stack.pop()] = None
    return list(order)


def interpret(program: Program, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The outputs of `program`, fetched and then kept, computed by NumPy one primitive at a time."""
    arrays = dict(zip(program.inputs, inputs, strict=True))
    last_user = {arg: value for value in program.values for arg in value.args if arg not in program.outputs}
    for value in program.values:
        if value not in arrays:
            arrays[value] = compute(value, [arrays[arg] for arg in value.args])
        for arg in set(value.args):
            if last_user.get(arg) is value:
                del arrays[arg]
    return [np.array(arrays[output], order="C") for output in program.outputs]
