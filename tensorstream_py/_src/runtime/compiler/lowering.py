"""The walk that turns the ops of a request into primitives, with every size known or a formula."""

import contextlib
import copy
import dataclasses
import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ... import ir
from ...autodiff.user_rules import is_built_in_derivative
from ...base import errors
from ...graph import Operation, Role, ShapeError, Tensor, TensorType, building, reports
from ...graph.nodes import ancestors
from ...graph.subgraphs import Loop, Subgraph, subgraphs_of, with_nested
from ...ir.program import Derived
from . import host, loops
from .branches import Branches
from .commits import Commit
from .frame import Frame
from .plan import Assertion, Lowered, Observer, Path, Plan, Request
from .replays import replayed_among
from .rounds import in_rounds
from .staging import Action, Check, Stager
from .versions import Versions


def trace(plan: Plan, frame: Frame, path: Path) -> Sequence[Any]:
    """Finish a run that has come as far as `path`, adding the rest of its stages to `plan`."""
    return Lowering(plan, frame, path).finish()


class Lowering:
    drives_all_loops = False
    _lowers_specially: Callable[[Operation], bool] | None = None

    def __init__(self, plan: Plan, frame: Frame, path: Path) -> None:
        self.stager = Stager(plan, frame, path)
        with self.stager.sizes:
            shapes = enumerate(zip(plan.request.fed, self.stager.fed_shapes()))
            fed = {x: host.given_input(x, shape, number) for number, (x, shape) in shapes}
        self.request = dataclasses.replace(plan.request, given={**plan.request.given, **fed})
        self.branches = Branches(self.stager)
        self.demanded: dict[ir.Value, np.ndarray] = {}
        self._measured: dict[ir.Value, list[int]] = {}
        self.versions = Versions(functools.cache(self._value_before_the_run))
        self.lowered: dict[Tensor, Lowered] = dict(self.request.given)
        self._done: set[Operation] = set(self.request.done)
        self._agenda: list[list[Operation]] = []  # the ops of the request, then those of each branch now being inlined

    def finish(self) -> Sequence[Any]:
        try:
            with self.stager.sizes:
                return self._finish()
        finally:  # A walk has cycles, so it lasts until they are collected. The variables' old values must not.
            del self.stager.frame

    def _finish(self) -> Sequence[Any]:
        wanted = [*self.request.fetched, *self.request.kept]
        ops = self._pruned(wanted, self.request.targets)
        self._agenda.append(ops)
        self.branches.ops = ops
        self.stager.folds = any(op.attrs.get("initializes") for op in ops)
        postponed = host.terminal_ops(ops)
        for work, collectives in in_rounds([op for op in ops if op not in postponed], self._parents):
            self._lower_all(work)
            if len(collectives) > 1:  # one stage for the inputs of them all
                sent = [self.lowered[x].value for op in collectives for x in op.inputs if x in self.lowered]
                self.cut("feeds the collectives", [], sent, lambda frame, results: None)
            self._lower_all(collectives)
        if postponed:
            # Computing everything first keeps a summary from splitting a training step in two.
            self.cut("feeds the ops that run on the host", [], self._live(), lambda frame, results: None)
            self._lower_all(op for op in ops if op in postponed)
        fetched, kept = ([self.read(x, None).value for x in xs] for xs in (self.request.fetched, self.request.kept))
        commit = self._commit()
        return self.stager.cut(commit.purpose, fetched, [*kept, *commit.operands], commit, live=None)

    def _commit(self) -> Commit:
        count = len(self.request.fetched) + len(self.request.kept)
        return Commit(self.stager.plan.evaluator, count, self.versions.final(), self.stager.is_at_hand)

    def inline(self, results: Sequence[Tensor], owner: Operation) -> list[ir.Value]:
        ops = self._pruned(results, ())
        self._agenda.append(ops)
        self._lower_all(ops, owner)
        self._agenda.pop()
        self.versions.inherit(owner, [result.op for result in results])
        return [self.read(result, owner).value for result in results]

    def nested(
        self, request: Request, stager: Any, versions: Versions, lowers_specially: Callable[[Operation], bool]
    ) -> "Lowering":
        inner = copy.copy(self)
        vars(inner).pop("used", None)
        inner.request, inner.stager, inner.versions, inner._lowers_specially = (
            request,
            stager,
            versions,
            lowers_specially,
        )
        inner.lowered, inner._done, inner._agenda = dict(request.given), set(request.done), []
        inner.branches = Branches(stager)
        inner.branches.ops = self.branches.ops
        return inner

    @contextlib.contextmanager
    def undoing_on_error(self) -> Iterator[None]:
        """A block of lowering, without effects or stages, that is forgotten if it raises."""
        lowered, depth, checks = len(self.lowered), len(self._agenda), len(self.stager.checks)
        done = set(self._done)
        try:
            yield
        except Exception:
            self.lowered = dict(itertools.islice(self.lowered.items(), lowered))
            self._done = done
            del self._agenda[depth:], self.stager.checks[checks:]
            raise

    # Pruning

    def _pruned(self, tensors: Iterable[Tensor], targets: Iterable[Operation]) -> list[Operation]:
        roots = [x.op for x in tensors if x not in self.request.given] + self._unless_fed(targets)
        return ancestors(roots, self._parents, self._done)

    def _parents(self, op: Operation) -> list[Operation]:
        given = self.request.given
        needed = (x for x, role in _roles(op) if role is not Role.SHAPE_ONLY or not x.type.is_static)
        return [x.op for x in needed if x not in given] + self._unless_fed(op.control_inputs)

    def _unless_fed(self, ops: Iterable[Operation]) -> list[Operation]:
        return [op for op in ops if not op.outputs or not all(x in self.request.given for x in op.outputs)]

    @functools.cached_property
    def used(self) -> set[Tensor]:
        """The tensors that the request or any of its ops takes."""
        ops = list(with_nested(self._agenda[0]))
        results = (x for op in ops for subgraph in subgraphs_of(op) for x in subgraph.results)
        return {*(x for op in ops for x in op.inputs), *results, *self.request.fetched, *self.request.kept}

    @functools.cached_property
    def replayed(self) -> set[Operation]:
        return replayed_among(self._agenda[0])

    # Lowering

    def _lower_all(self, ops: Iterable[Operation], owner: Operation | None = None) -> None:
        for op in ops:
            if op not in self._done and op.definition.operation != "variable":
                self.versions.inherit(op, [*self._parents(op), owner] if owner else self._parents(op))
                try:
                    if not (self._lowers_specially and self._lowers_specially(op)):
                        self._lower(op)
                except ShapeError as reason:
                    raise errors.InvalidArgumentError(None, op, self.describer(op)(reason)) from None
            self._done.add(op)

    def _lower(self, op: Operation) -> None:
        definition = op.definition
        operands = [self._operand(op, x, role) for x, role in _roles(op)]
        types = definition.output_types([operand.type for operand in operands], op.attrs)
        arguments = [operand.value for operand, (_, role) in zip(operands, _roles(op)) if role is not Role.LAZY]
        values: Sequence[ir.Value]
        if definition.host and not op.outputs and self.request.silent:
            values = []  # It has only its effect, which a replay must not repeat.
        elif definition.host:
            values = host.call(self, op, arguments, functools.partial(definition.host, **op.attrs))
        elif definition.lower and not _is_settled_by_types(op, types):
            lower = functools.partial(definition.lower, OpSite(self, op, types), **op.attrs)
            is_plain_derivative = op.derived_from and definition.variable is None and definition.lazy is None
            values = self.branches.keeping_absence(lower, arguments) if is_plain_derivative else lower(*arguments)
            values = [values] if isinstance(values, ir.Value) else values
            if any(isinstance(argument, ir.Value) and argument.dtype == object for argument in arguments):
                values = host.interpret(self, op, arguments, values)
        else:
            values = [_from_elements(output) for output in types]
        for tensor, value, output in zip(op.outputs, values, types, strict=True):
            if value is not None and tensor not in self.request.given:
                self.lowered[tensor] = Lowered(value, TensorType(output.dtype, value.shape, output.known_elements))
                self.stager.labels.setdefault(value, Derived(op.name) if is_built_in_derivative(op) else op.name)
                if callback := building.breakpoints(op.graph).get(tensor):
                    self._observe_breakpoint(tensor, callback)

    def _observe_breakpoint(self, tensor: Tensor, callback: Callable[..., None]) -> None:
        is_read = [role in (Role.VALUE, Role.STATIC) for _, role in _roles(tensor.op)]
        values = [self.read(x, tensor.op).value for x in [tensor, *itertools.compress(tensor.inputs, is_read)]]

        def call_back(result: np.ndarray, *inputs: np.ndarray) -> None:
            remaining = iter(inputs)
            callback(tensor, [next(remaining)[()] if read else None for read in is_read], result[()])

        OpSite(self, tensor.op, []).observe(values, call_back)

    def _operand(self, op: Operation, x: Tensor, role: Role) -> Any:
        """What the op's `lower` and `infer` get for one input, as `value` and `type`."""
        if role is Role.VALUE:
            return self.read(x, op)
        if role is Role.STATIC:
            value, known = self.read(x, op)
            elements = known.known_elements if known.known_elements is not None else self._elements(op, value)
            return Lowered(elements, TensorType(x.dtype, value.shape, elements))  # type: ignore[arg-type]
        if role is Role.SHAPE_ONLY:
            shape = x.type.shape if x.type.is_static else self.read(x, op).value.shape
            return Lowered(ir.full(shape or (), 0, x.dtype.numpy), TensorType(x.dtype, shape))
        return Lowered(x, x.type)  # type: ignore[arg-type]

    def _elements(self, op: Operation, value: ir.Value) -> tuple[Any, ...]:
        return tuple(
            self.demand_sizes(op, value) if value.dtype.kind in "iu" else self.demand(op, value).ravel().tolist()
        )

    def read(self, x: Tensor, reader: Operation | None) -> Lowered:
        if x in self.lowered:
            return self.lowered[x]
        primal = reader.derived_from if reader else None
        if primal and primal in self._done and x in primal.inputs:
            reader = primal  # a derivative must see the value that its op saw
        value = self.versions.read(x, reader)
        return Lowered(value, TensorType(x.dtype, value.shape))

    def _value_before_the_run(self, variable: Tensor) -> ir.Value:
        shape, declared = variable.type.shape, variable.op.attrs["shape"]
        if not declared.is_fully_defined():
            purpose = f"looks at the state of {variable.op.name!r}"
            shape = self.cut(purpose, [], [], lambda frame, results: frame[variable].shape, measures=True)
            shape = host.actual_shape(None if declared.ndims is None else tuple(declared.as_list()), shape)
        return ir.input_(variable.dtype.numpy, shape or (), variable)

    def describer(self, op: Operation) -> Callable[[Any], str]:
        """A function that reports a failure of `op`. It holds on to nothing of this walk."""
        given = []
        for x in op.inputs:
            actual = self.lowered[x].type if x in self.lowered else x.type
            fed = x in self.request.given and x.operation == "placeholder"
            declared = "any shape" if x.type.shape is None else list(x.type.shape)
            given.append((x, f"{actual}  (fed; declared as {declared})" if fed else actual))
        return lambda reason: reports.describe(op.definition, op.name, reason, given, op.origin)

    # Stages

    def cut(
        self,
        purpose: str,
        fetched: Sequence[ir.Value],
        kept: Iterable[ir.Value],
        action: Action,
        has_effects: bool = False,
        measures: bool = False,
    ) -> Any:
        self.branches.refuse_effect()
        return self.stager.cut(purpose, fetched, list(kept), action, self._live, has_effects, measures)

    def demand(self, op: Operation, value: ir.Value) -> np.ndarray:
        if value.is_constant:
            return value.constant
        if value not in self.demanded:
            contents = self.cut(_finding(op), [value], [], lambda frame, got: got[0].tobytes())
            self.demanded[value] = np.frombuffer(contents, value.dtype).reshape(value.shape)
        return self.demanded[value]

    def demand_sizes(self, op: Operation, value: ir.Value) -> list[int]:
        while value.primitive is ir.Primitive.RESHAPE or _only_widens(value):  # so that each size is measured once
            (value,) = value.args
        if (sizes := _sizes_in(value)) is not None:
            return sizes
        if value not in self._measured:
            sizes = self.cut(_finding(op), [value], [], lambda _, got: tuple(got[0].ravel().tolist()), measures=True)
            self._measured[value] = list(map(ir.Varying, sizes))
        return self._measured[value]

    def ask(self, op: Operation, question: Callable[[Frame], Hashable]) -> Any:
        return self.cut(f"looks at the state of {op.name!r}", [], [], lambda frame, results: question(frame))

    def _live(self) -> Iterator[ir.Value]:
        """The values that ops still to be lowered, or the end of the run, will use."""
        waiting = (op for ops in self._agenda for op in ops if op not in self._done)
        taken = [x for op in waiting for x, role in _roles(op) if role is not Role.SHAPE_ONLY]
        tensors = dict.fromkeys([*taken, *self.request.fetched, *self.request.kept])
        values = [self.lowered[x].value for x in tensors if x in self.lowered] + self._commit().operands
        return (value for value in dict.fromkeys(values) if not self.stager.is_at_hand(value))


class OpSite:
    """The compiler's side of `graph.Site`, which documents it."""

    def __init__(self, lowering: Lowering, op: Operation, types: Sequence[TensorType]) -> None:
        self._lowering, self.op, self._types = lowering, op, types

    @property
    def shape(self) -> Any:
        return self._types[0].shape

    @property
    def shapes(self) -> list[Any]:
        return [output.shape for output in self._types]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._types[0].dtype.numpy

    def require(self, condition: ir.Value, reason: str, culprit: ir.Value | None = None) -> None:
        if not (condition.is_constant and condition.constant.all()):
            describe = self._lowering.describer(self.op)
            condition = self._lowering.branches.unless_untaken(condition)
            check = Check(self.op, condition, culprit, lambda element: describe(reason.replace("{}", str(element))))
            self._lowering.stager.checks.append(check)

    def observe(self, values: Sequence[ir.Value], callback: Callable[..., None]) -> None:
        if not self._lowering.request.silent:
            self._lowering.branches.refuse_effect()
            kind = Assertion if self.op.type == "Assert" else Observer
            self._lowering.stager.observers.append(kind(values, lambda frame, *arrays: callback(*arrays)))

    def demand(self, value: ir.Value) -> np.ndarray:
        return self._lowering.demand(self.op, value)

    def demand_sizes(self, value: ir.Value) -> list[int]:
        return self._lowering.demand_sizes(self.op, value)

    def ask(self, question: Callable[[Any], Hashable]) -> Any:
        return self._lowering.ask(self.op, question)

    def on_host(self, function: Callable[..., Any], *values: ir.Value) -> list[ir.Value]:
        return host.call(self._lowering, self.op, values, function)

    def random_key(self) -> ir.Value:
        return ir.input_(np.uint64, (), self.op)

    def latest(self, variable: Tensor) -> ir.Value:
        return self._lowering.versions.latest(variable)

    def is_updated(self, variable: Tensor) -> bool:
        return self._lowering.versions.is_updated(variable)

    def write(self, variable: Tensor, value: ir.Value) -> None:
        self._lowering.branches.refuse_effect()
        self._lowering.versions.write(variable, value, self.op)

    def inline(self, results: Sequence[Tensor]) -> list[ir.Value]:
        return self._lowering.inline(results, self.op)

    def choose(self, pred: ir.Value, then: Subgraph, otherwise: Subgraph) -> list[ir.Value]:
        return self._lowering.branches.lower(self._lowering, self.op, pred, then, otherwise)

    def repeat(self, loop: Loop, inputs: Sequence[ir.Value]) -> list[ir.Value | None]:
        self._lowering.branches.refuse_effect()  # on a side that is not taken, it might never end
        return loops.lower(self._lowering, self.op, loop, inputs)


def _sizes_in(value: ir.Value) -> list[int] | None:
    """The elements of `value`, if they are constants and formulas, which need no stage."""
    if value.is_constant:
        sizes = value.constant.ravel().tolist()
        return list(map(ir.Varying, sizes)) if value.attr.varying else sizes
    if value.primitive is ir.Primitive.CONCAT and value.attr == 0:
        pieces = list(map(_sizes_in, value.args))
        return None if None in pieces else [size for piece in pieces for size in piece or ()]
    return [size] if value.size == 1 and (size := ir.size_in(value)) is not None else None


def _only_widens(value: ir.Value) -> bool:
    return value.is_map("cast") and (value.args[0].dtype, value.dtype) == (np.int32, np.int64)


def _finding(op: Operation) -> str:
    return f"finds a value that {op.name!r} needs"


def _roles(op: Operation) -> Iterable[tuple[Tensor, Role]]:
    return zip(op.inputs, op.definition.roles(len(op.inputs)))


def _is_settled_by_types(op: Operation, types: Sequence[TensorType]) -> bool:
    """Whether the type rule has worked out every output from the inputs, as it does for arithmetic on shapes."""
    if not op.inputs or not types:
        return False
    return all(output.known_elements is not None and output.dtype.is_integer for output in types)


def _from_elements(output: TensorType) -> ir.Value:
    elements = output.elements or ()
    if any(map(ir.is_formula, elements)):
        pieces = [ir.full([1], element, output.dtype.numpy) for element in elements]
        return ir.reshape(ir.concat(pieces, 0), output.shape or ())
    array = np.array(elements, output.dtype.numpy).reshape(output.shape or ())
    return ir.constant(array, varying=any(isinstance(element, ir.Varying) for element in elements))
