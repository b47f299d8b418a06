"""Drop the selections that a later one makes needless.

A mask travels with a gradient, and is applied again after each rule. Along a chain of elementwise work the last of
them is enough, since it throws away whatever the others would have.
"""

from ..program import Program
from ..rewriting import rewrite, simplified
from ..value import Primitive, Value

Outcomes = frozenset[tuple[Value, bool]]  # tests, each with the result that it must have


def drop_needless_selections(program: Program) -> Program:
    """A program with the same outputs."""
    if sum(value.is_map("select") for value in program.values) < 2:
        return program
    matters: dict[Value, Outcomes] = dict.fromkeys(program.outputs, frozenset())  # only where all of these hold
    chosen: dict[Value, int] = {}
    for value in reversed(program.values):
        where = matters[value]
        if value.primitive is not Primitive.MAP:
            where = frozenset((test, result) for test, result in where if test.size == 1)
        by_arg = [where] * len(value.args)
        if value.is_map("select"):
            for index, result in (1, True), (2, False):
                outcomes = _outcomes(value.args[0], result)
                by_arg[index] = where | outcomes
                if outcomes <= where:
                    chosen[value] = index
        for arg, outcomes in zip(value.args, by_arg):
            matters[arg] = matters.get(arg, outcomes) & outcomes

    def without(value: Value, args: tuple[Value, ...]) -> Value:
        return args[chosen[value]] if value in chosen else value if args == value.args else simplified(value, args)

    return rewrite(program, without) if chosen else program


def _outcomes(condition: Value, result: bool) -> Outcomes:
    """The simplest tests whose outcomes together mean that `condition` gives `result`."""
    found, stack = set(), [(condition, result)]
    while stack:
        test, result = stack.pop()
        is_lone_view = test.primitive is Primitive.RESHAPE and test.size == 1
        if test.primitive is Primitive.BROADCAST or is_lone_view or test.is_map("and" if result else "or"):
            stack += [(arg, result) for arg in set(test.args)]
        elif test.is_map("not"):
            stack.append((test.args[0], not result))
        else:
            found.add((test, result))
    return frozenset(found)
