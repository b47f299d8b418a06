"""Running one branch of several."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ... import ir
from ...base import dtypes, nest
from ...graph import Operation, OpType, ShapeError, Site, Tensor, TensorLike, TensorType, convert_to_tensor, name_scope
from ...graph.sizes import common_shape, known
from ...graph.subgraphs import Subgraph, enclosure
from .._shared import either, same_type
from ..core.basics import control_dependencies, identity
from ..math.elementwise import add_n, cast
from ..math.logic import equal

Branch = Callable[[], Any]


def cond(
    pred: TensorLike,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Branch | None = None,
    fn2: Branch | None = None,
) -> Any:
    """The result of `true_fn` if `pred` holds, else that of `false_fn`. Only the ops built in that branch run.

    >>> cond(True, lambda: [[1, 2]], lambda: [[3, 4]], strict=True)[0][1].dtype.name
    'int32'
    """
    functions = {
        "true_fn": either("true_fn", true_fn, "fn1", fn1),
        "false_fn": either("false_fn", false_fn, "fn2", fn2),
    }
    for role, function in functions.items():
        if not callable(function):
            raise TypeError(f"cond needs a function as {role}, but got {function!r}")
    with name_scope(name, "cond", [pred]):
        pred = convert_to_tensor(pred)
        (if_true, then), (if_false, otherwise) = (_branch(function, pred, strict) for function in functions.values())
        try:
            nest.assert_same_structure(if_true, if_false)
        except ValueError as error:
            raise ValueError(f"cond needs branches that return the same structure. {error}") from None
        if [x is None for x in nest.flatten(if_true)] != [x is None for x in nest.flatten(if_false)]:
            raise ValueError("cond needs both branches to return None, or neither")
        for a, b in zip(then.results, otherwise.results):
            if a.dtype is not b.dtype:
                raise ValueError(f"cond needs branches of one dtype, but got {a.dtype.name} and {b.dtype.name}")
        outputs = (identity(output, name="Merge") for output in choose(pred, then, otherwise))
        return nest.map_structure(lambda x: None if x is None else next(outputs), if_true)


def _branch(function: Branch, pred: Tensor, strict: bool) -> tuple[Any, Subgraph]:
    """What `function` returns, and the subgraph that computes it."""
    with enclosure(pred.graph) as boundary:
        returned = function()
        if returned is None:
            raise ValueError("cond needs each branch to return something; tf.no_op() will do")
        if not strict and isinstance(returned, (list, tuple)) and len(returned) == 1:
            returned = returned[0]
        results = [as_result(x, pred) for x in nest.flatten(returned) if x is not None]
        return returned, Subgraph.enclosing(results, boundary)


def as_result(returned: Any, stand_in: TensorLike) -> Tensor:
    """A tensor for what a subgraph returns. An operation has no value, so `stand_in` waits for it."""
    if not isinstance(returned, Operation):
        return convert_to_tensor(returned)
    with control_dependencies([returned]):
        return identity(stand_in)


def choose(pred: Tensor, then: Subgraph, otherwise: Subgraph) -> list[Tensor]:
    captured = dict.fromkeys(then.captured + otherwise.captured)
    with control_dependencies(then.awaited + otherwise.awaited):
        return IF.build(pred, *captured, branches=(then, otherwise)).outputs


def require_predicate(pred: TensorType) -> None:
    if pred.dtype is not dtypes.bool:
        raise TypeError(f"needs a condition of dtype bool, but got {pred.dtype.name}")
    if any(known(size) and size != 1 for size in pred.shape or ()):
        raise ShapeError(f"needs a single condition, but got shape {list(pred.shape or ())}; tf.where takes many")


def _if_type(pred: TensorType, *captured: TensorType, branches: Sequence[Subgraph]) -> list[TensorType]:
    require_predicate(pred)
    pairs = zip(*(branch.results for branch in branches), strict=True)
    return [TensorType(a.dtype, common_shape(a.type.shape, b.type.shape)) for a, b in pairs]


def _lower_if(site: Site, pred: ir.Value, branches: Sequence[Subgraph]) -> list[ir.Value]:
    then, otherwise = branches
    return site.inline((then if site.demand(pred).all() else otherwise).results)


IF = OpType("If", _if_type, _lower_if, operation="cond", lazy=slice(1, None))


def case(
    pred_fn_pairs: Any,
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str | None = "case",
) -> Any:
    """The result of the first function whose predicate holds, else of `default`.

    The run fails if none holds and there is no default, or if several hold and `exclusive` is set.
    """
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, Mapping) else pred_fn_pairs)
    if type(pred_fn_pairs) is dict:
        pairs.sort(key=lambda pair: pair[0].name)  # as TensorFlow does
    if not all(isinstance(pair, (list, tuple)) and len(pair) == 2 and callable(pair[1]) for pair in pairs):
        raise TypeError(f"case needs pairs of a predicate and a function, but got {pred_fn_pairs!r}")
    if not pairs and default is None:
        raise ValueError("case needs at least one branch")
    with name_scope(name, "case", [pred for pred, _ in pairs]):
        checks = []
        if pairs and (exclusive or default is None):
            holding = add_n([cast(pred, dtypes.int32) for pred, _ in pairs])
            checks = [CASE_CHECK(holding, least=int(default is None), most=1 if exclusive else len(pairs))]
        rest = default or pairs.pop()[1]
        for pred, function in reversed(pairs or [(True, rest)]):
            rest = functools.partial(cond, pred, function, rest, strict)
        with control_dependencies(checks):
            return rest()


def _lower_case_check(site: Site, holding: ir.Value, least: int, most: int) -> ir.Value:
    site.require(holding >= least, "needs a predicate that holds, or a default")
    site.require(holding <= most, "needs at most one predicate to hold, as it is exclusive, but {} do", holding)
    return holding


CASE_CHECK = OpType("CaseCheck", same_type, _lower_case_check, differentiable=False)


def switch_case(
    branch_index: TensorLike, branch_fns: Any, default: Branch | None = None, name: str | None = "switch_case"
) -> Any:
    """The result of the function numbered `branch_index`, else of `default`, else of the last one."""
    listed: list[Any] = list(branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns)
    functions: dict[int, Any] = dict(enumerate(listed) if all(map(callable, listed)) else listed)
    if not listed or sorted(functions) != list(range(len(listed))):
        raise ValueError(f"switch_case needs branches numbered from 0 without gaps, but got {sorted(functions)}")
    default = default or functions.pop(len(listed) - 1)
    pairs = [(equal(branch_index, number), function) for number, function in functions.items()]
    return case(pairs, default, strict=True, name=name)
