"""The questions by which a script adapts to its TensorFlow, such as `hasattr(tf, "data")`, answered for this one."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from .names import UNKNOWN, Name

_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Is: operator.is_, ast.IsNot: operator.is_not},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}

# By the last part of their names. Those of a string take it first.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{"int": int, "float": float, "startswith": str.startswith, "split": str.split},
    **dict.fromkeys(
        ["LooseVersion", "StrictVersion", "Version", "parse", "parse_version"],
        lambda text: [int(number) for number in re.findall(r"\d+", text)],
    ),
}


class _Unanswerable(Exception):
    pass


def answer(node: ast.expr, meaning: Callable[[ast.AST], Any]) -> Any:
    """The value of an expression that asks the library about itself, else UNKNOWN. Nothing of the script is run.

    `meaning` gives the `Name` that a node stands for, or the earlier answer that a variable holds.
    """

    def value(node: ast.expr | None) -> Any:
        match node:
            case None:
                return None
            case ast.Constant():
                return node.value
            case ast.Tuple() | ast.List():
                return (tuple if isinstance(node, ast.Tuple) else list)(map(value, node.elts))
            case ast.Slice():
                return slice(value(node.lower), value(node.upper), value(node.step))
            case ast.Subscript():
                return value(node.value)[value(node.slice)]
            case ast.UnaryOp(op=ast.Not()):
                return not value(node.operand)
            case ast.BoolOp():
                return _joined(isinstance(node.op, ast.Or), [answer(each, meaning) for each in node.values])
            case ast.Compare(ops=[comparison], comparators=[right]):
                return _COMPARISONS[type(comparison)](value(node.left), value(right))
            case ast.Call(func=ast.Name(id="hasattr"), args=[owner, attribute]):
                return _value_of(meaning(owner)) is not None and not meaning(owner).member(value(attribute)).missing
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, attribute, default]):
                member = meaning(owner).member(value(attribute))
                return value(default) if member.missing else _value_of(member)
            case ast.Call(func=ast.Name(id="dir"), args=[owner]):
                return dir(_value_of(meaning(owner)))
            case ast.Call(func=ast.Attribute(attr="startswith" | "split" as method, value=text), keywords=[]):
                return _FUNCTIONS[method](value(text), *map(value, node.args))
            case ast.Call(func=ast.Name(id=function) | ast.Attribute(attr=function), keywords=[]):
                return _FUNCTIONS[function](*map(value, node.args))
        return _value_of(meaning(node))

    try:
        is_question = any(meaning(each) is not UNKNOWN for each in ast.walk(node))
        return value(node) if is_question else UNKNOWN
    except (_Unanswerable, LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        return UNKNOWN


def _value_of(meaning: Any) -> Any:
    found = meaning.value if isinstance(meaning, Name) else meaning
    if found is UNKNOWN:
        raise _Unanswerable
    return found


def _joined(decisive: bool, answers: list[Any]) -> bool:
    """One `decisive` answer settles an `and` or an `or`, whatever the others are."""
    if any(each is not UNKNOWN and bool(each) is decisive for each in answers):
        return decisive
    if any(each is UNKNOWN for each in answers):
        raise _Unanswerable
    return not decisive
