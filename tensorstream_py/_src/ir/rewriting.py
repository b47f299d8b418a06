"""The one walk that makes a new program out of an old one. Values never change, so every pass ends with it."""

from collections.abc import Callable, Iterable, Mapping

from .arithmetic import apply, cast, select
from .contraction import dot, reduce
from .layout import broadcast, concat, reshape, slice_, transpose
from .program import Program
from .value import Primitive, Value

Rule = Callable[[Value, tuple[Value, ...]], Value | None]


def rewrite(program: Program, rule: Rule | None = None, definitions: Mapping[Value, Value] | None = None) -> Program:
    """Rebuild `program` from its inputs up, changing some values. The result has the same inputs, and the labels.

    `rule(value, args)` is called once for each value, with the new forms of its arguments. It returns the value's new
    form, of the same dtype and shape, or None to keep the primitive and only change the arguments.

    `definitions` gives other ways to compute some values from the rest of `program`. The walk goes through a
    definition in place of the value that it defines, so no definition may depend on that value.
    """
    return program.rewritten(_rebuild(program.outputs, {}, rule, definitions or {}))


def substitute(roots: Iterable[Value], replacements: Mapping[Value, Value]) -> dict[Value, Value]:
    """What each ancestor of `roots` becomes when some values are replaced by others of the same dtype and shape.

    A replacement is taken as it is, so it may depend on the value that it replaces.
    """
    return _rebuild(roots, dict(replacements), None, {})


def _rebuild(
    roots: Iterable[Value], new: dict[Value, Value], rule: Rule | None, definitions: Mapping[Value, Value]
) -> dict[Value, Value]:
    """Add to `new` the new forms of `roots`, and of all that they need. A program may be too deep for recursion."""
    stack = list(roots)[::-1]
    while stack:
        value = stack[-1]
        if value in new:
            stack.pop()
            continue
        definition = definitions.get(value, value)
        if waiting := [arg for arg in definition.args if arg not in new]:
            stack += reversed(waiting)
            continue
        args = tuple(new[arg] for arg in definition.args)
        changed = rule(definition, args) if rule else None
        new[value] = definition.with_args(args) if changed is None else changed
    return new


def simplified(value: Value, args: tuple[Value, ...]) -> Value:
    """`value` on other arguments, simplified, so that nothing is computed from an absent one."""
    match value.primitive:
        case Primitive.MAP if value.attr == "select":
            return select(*args)
        case Primitive.MAP if value.attr == "cast":
            return cast(args[0], value.dtype)
        case Primitive.MAP:
            return apply(value.attr, *args)
        case Primitive.DOT:
            return dot(args[0], args[1], value.attr)
        case Primitive.REDUCE:
            return reduce(value.attr[0], args[0], value.attr[1])
        case Primitive.RESHAPE:
            return reshape(args[0], value.shape)
        case Primitive.TRANSPOSE:
            return transpose(args[0], value.attr)
        case Primitive.BROADCAST:
            return broadcast(args[0], value.shape)
        case Primitive.SLICE:
            return slice_(args[0], value.attr[0], value.attr[1], value.shape)
        case Primitive.CONCAT:
            return concat(args, value.attr)
    return value.with_args(args)
