"""Running one branch of several."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ... import ir
from ...base import dtypes, nest
from ...graph import (
    Operation,
    OpType,
    ShapeError,
    Site,
    Tensor,
    TensorLike,
    TensorType,
    building,
    convert_to_tensor,
    name_scope,
)
from ...graph.composites import Alternatives, Composite
from ...graph.sides import Side
from ...graph.sizes import common_shape, known
from ...graph.subgraphs import Boundary, Subgraph, enclosure
from .._shared import either, same_type
from ..arrays.joining import stack
from ..arrays.shaping import reshape
from ..core.basics import control_dependencies, identity
from ..math.elementwise import add_n, cast
from ..math.reductions import reduce_any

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
        if_true, then = _branch(functions["true_fn"], pred, True, strict)
        if_false, otherwise = _branch(functions["false_fn"], pred, False, strict)
        try:
            nest.assert_same_structure(if_true, if_false)
            leaves = list(map(_alternatives, nest.flatten(if_true), nest.flatten(if_false)))
        except ValueError as error:
            raise ValueError(f"cond needs branches that return the same structure. {error}") from None
        firsts, seconds = [x for leaf in leaves for x in leaf.first], [x for leaf in leaves for x in leaf.second]
        for a, b in zip(firsts, seconds, strict=True):
            if a.dtype is not b.dtype:
                raise ValueError(f"cond needs branches of one dtype, but got {a.dtype.name} and {b.dtype.name}")
        chosen = choose(pred, Subgraph.enclosing(firsts, then), Subgraph.enclosing(seconds, otherwise))
        outputs = (identity(output, name="Merge") for output in chosen)
        return nest.pack_sequence_as(if_true, [leaf.rebuild([next(outputs) for _ in leaf.first]) for leaf in leaves])


def _branch(function: Branch, pred: Tensor, holds: bool, strict: bool) -> tuple[Any, Boundary]:
    """What `function` returns, as tensors, composites and None, and the boundary round what it built."""
    scopes = building.scopes(pred.graph)
    side = Side(pred, holds, scopes.side, scopes.control_inputs)
    with enclosure(pred.graph) as boundary, building.scoped(pred.graph, side=side):
        returned = function()
        if returned is None:
            raise ValueError("cond needs each branch to return something; tf.no_op() will do")
        leaves = [x if x is None or isinstance(x, Composite) else as_result(x, pred) for x in nest.flatten(returned)]
    side.is_complete = True
    return _unless_strict(nest.pack_sequence_as(returned, leaves), strict), boundary


def _unless_strict(returned: Any, strict: bool) -> Any:
    """The only member of a list or a tuple that has one."""
    return returned[0] if not strict and isinstance(returned, (list, tuple)) and len(returned) == 1 else returned


def _alternatives(a: Any, b: Any) -> Alternatives:
    if a is None or b is None:
        if a is not b:
            raise ValueError("Both must return None, or neither")
        return Alternatives([], [], lambda nothing: None)
    if isinstance(a, Composite) and isinstance(b, Composite):
        return a._or_else(b)
    return Alternatives([convert_to_tensor(a)], [convert_to_tensor(b)], lambda chosen: chosen[0])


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
    return site.choose(pred, *branches)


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
        last = default or pairs.pop()[1]
        conditions = [reshape(pred, []) for pred, _ in pairs]

        def any_holds(start: int, end: int) -> Tensor:
            return conditions[start] if end - start == 1 else reduce_any(stack(conditions[start:end]))

        with control_dependencies(checks):
            return _bisected([*(function for _, function in pairs), last], any_holds, strict)


def _bisected(functions: Sequence[Branch], is_among: Callable[[int, int], Tensor], strict: bool) -> Any:
    """The result of one of `functions`, by halving, so that even many branches nest only a few deep.

    `is_among(start, end)` tells whether it is one of those numbered so, given that it is none before them.
    """

    def among(start: int, end: int) -> Any:
        if end - start == 1:
            return _unless_strict(functions[start](), strict)
        middle = (start + end) // 2
        return cond(is_among(start, middle), lambda: among(start, middle), lambda: among(middle, end), strict=True)

    if len(functions) == 1:
        return cond(True, functions[0], functions[0], strict)
    return among(0, len(functions))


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
    branches = [functions[number] for number in range(len(listed))] + ([] if default is None else [default])
    with name_scope(name, "switch_case", [branch_index]):
        index = convert_to_tensor(branch_index)
        if not index.dtype.is_integer:
            raise TypeError(f"switch_case needs an integer as branch_index, but got {index.dtype.name}")
        index = cast(index, dtypes.int64)
        return _bisected(branches, lambda start, end: (index >= 0) & (index < end), strict=True)
