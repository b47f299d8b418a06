"""A walk over one scope of a script in the order in which it runs, which finds the names that it would miss."""

import ast
import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from .guards import answer
from .names import ROOTS, UNKNOWN, Name

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# The errors that a missing name raises, as a handler may call them.
_OF_ATTRIBUTES = frozenset({"AttributeError", "NotImplementedError", "Exception", "BaseException"})
_OF_IMPORTS = frozenset({"ImportError", "ModuleNotFoundError", "Exception", "BaseException"})
_OF_NAMES_ALONE = {"AttributeError", "ImportError", "ModuleNotFoundError"}


class Modules(Protocol):
    """The project's own."""

    def find(self, name: str, level: int, importer: Path) -> Path | None:
        """The file or folder that an import with `level` leading dots names."""

    def members(self, module: Path) -> dict[str, Any]:
        """The meanings of its variables."""


class Miss(NamedTuple):
    cell: int
    line: int
    name: Name
    raises: frozenset[str]
    scope: "Scope"


@dataclass(eq=False)
class Scope:
    """A variable means a `Name`, the `Path` of one of the project's modules, or an answer of `guards.answer`."""

    path: Path
    modules: Modules
    variables: dict[str, Any] = field(default_factory=dict)
    cell: int = 0
    misses: list[Miss] = field(default_factory=list)
    added: list[tuple[str, "Scope"]] = field(default_factory=list)  # the key of each name that the script sets
    _functions: list[tuple[int, Function]] = field(default_factory=list)

    def finish(self) -> None:
        """Walk the functions. They run later, and so see all that this scope binds."""
        for cell, function in self._functions:
            inner = Scope(self.path, self.modules, dict(self.variables), cell, self.misses, self.added)
            for argument in ast.walk(function.args):
                if isinstance(argument, ast.arg):
                    inner.variables.pop(argument.arg, None)
            inner.block(function.body if isinstance(function.body, list) else [function.body])
            inner.finish()

    def meaning(self, node: ast.AST) -> Any:
        match node:
            case ast.Name(id=variable):
                found = self.variables.get(variable, UNKNOWN)
                return Name(found.full, variable) if isinstance(found, Name) else found
            case (
                ast.Attribute(value=owner, attr=attribute)
                | ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str(attribute))])
            ):
                found = self._member(self.meaning(owner), attribute)
                return Name(found.full, f"{ast.unparse(owner)}.{attribute}") if isinstance(found, Name) else found
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name))],
            ):
                return self._module(name)
        return UNKNOWN

    def _member(self, owner: Any, attribute: str) -> Any:
        if isinstance(owner, Path):
            members = self.modules.members(owner)
            return members[attribute] if attribute in members else self._module(attribute, 1, owner / "__init__.py")
        return owner.member(attribute) if isinstance(owner, Name) else UNKNOWN

    def _module(self, name: str, level: int = 0, importer: Path | None = None) -> Any:
        if not level and name.partition(".")[0] in ROOTS:
            return Name(name, name)
        return self.modules.find(name, level, importer or self.path) or UNKNOWN

    def _bind(self, variable: str, meaning: Any) -> None:
        if meaning is UNKNOWN:
            self.variables.pop(variable, None)
        else:
            self.variables[variable] = meaning

    def _use(self, meaning: Any, line: int, raises: frozenset[str] = _OF_ATTRIBUTES) -> None:
        if isinstance(meaning, Name) and (missing := meaning.missing) and (missing.key, self) not in self.added:
            self.misses.append(Miss(self.cell, line, missing, raises, self))

    # Statements and expressions

    def block(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            if isinstance(node, ast.If):
                if self._branch(node.test, node.body, node.orelse):
                    return
            else:
                self._visit(node)

    def _visit(self, root: ast.AST) -> None:
        stack = [root]  # a long sum is deeper than Python lets a function recurse
        while stack:
            stack += reversed(list(self._step(stack.pop())))

    def _step(self, node: ast.AST) -> Iterable[ast.AST]:
        """Take note of what `node` does, and give those of its parts that remain to be visited."""
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                self._functions.append((self.cell, node))
                return [*getattr(node, "decorator_list", ()), *node.args.defaults, *filter(None, node.args.kw_defaults)]
            case ast.ClassDef():
                outside = dict(self.variables)
                self.block([*node.decorator_list, *node.bases, *node.body])
                self.variables = outside
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.If():
                self._branch(node.test, node.body, node.orelse)
            case ast.IfExp():
                self._branch(node.test, [node.body], [node.orelse])
            case ast.BoolOp():
                return self._until_settled(node)
            case ast.Try():
                self._try(node.body, node.handlers, node.orelse)
                return node.finalbody
            case ast.With(items=[ast.withitem(context_expr=ast.Call() as call)]) if _last_name(call.func) == "suppress":
                self._try(node.body, [ast.ExceptHandler(ast.Tuple(call.args), None, [])], [])
            case ast.Assign():
                self._assign(node.targets, node.value)
            case ast.Call(func=ast.Name(id="setattr"), args=[owner, ast.Constant(value=str(attribute)), value]):
                self._assign([ast.Attribute(owner, attribute, ast.Store())], value)
            case ast.Name(id=variable, ctx=ast.Store()):
                self._bind(variable, UNKNOWN)
            case ast.Attribute() | ast.Call() if isinstance(meaning := self.meaning(node), Name):
                self._use(meaning, node.lineno)
            case _:
                return ast.iter_child_nodes(node)
        return ()

    def _assign(self, targets: Sequence[ast.expr], value: ast.expr) -> None:
        self._visit(value)
        meaning = self.meaning(value)
        for target in targets:
            if isinstance(target, ast.Name):
                self._bind(target.id, answer(value, self.meaning) if meaning is UNKNOWN else meaning)
            elif isinstance(target, ast.Attribute) and isinstance(name := self.meaning(target), Name):
                self._visit(target.value)
                self.added.append((name.key, self))
            else:
                self._visit(target)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                self._use(self._module(alias.name), alias.lineno, _OF_IMPORTS)
                whole = alias.name if alias.asname else alias.name.partition(".")[0]
                self._bind(alias.asname or whole, self._module(whole))
                continue
            module = self._module(node.module or "", node.level)
            if alias.name != "*":
                self._bind(alias.asname or alias.name, member := self._member(module, alias.name))
                self._use(member if isinstance(module, Name) else None, alias.lineno, _OF_IMPORTS)
            elif isinstance(module, Path):
                self.variables.update(self.modules.members(module))
            elif isinstance(module, Name):
                self._use(module, alias.lineno, _OF_IMPORTS)
                self.variables.update({name: module.member(name) for name in getattr(module.value, "__all__", ())})

    # Code that may not run

    def _branch(self, test: ast.expr, then: Sequence[ast.AST], otherwise: Sequence[ast.AST]) -> bool:
        """Gives whether what follows is certain to be skipped."""
        self._visit(test)
        if (holds := answer(test, self.meaning)) is UNKNOWN:
            for side in (then, otherwise):
                with self._perhaps():
                    self.block(side)
            return False
        self.block(taken := then if holds else otherwise)
        return bool(taken) and isinstance(taken[-1], (ast.Return, ast.Continue, ast.Break))

    def _until_settled(self, node: ast.BoolOp) -> Iterator[ast.expr]:
        for operand in node.values:
            yield operand
            if (holds := answer(operand, self.meaning)) is not UNKNOWN and bool(holds) is isinstance(node.op, ast.Or):
                return

    @contextlib.contextmanager
    def _perhaps(self) -> Iterator[None]:
        """After code that may not run, a variable can still be the library's, but an answer that it changed is lost."""
        before = dict(self.variables)
        yield
        after, self.variables = self.variables, {}
        for variables in (before, after):
            for variable, meaning in variables.items():
                if isinstance(meaning, (Name, Path)) or before.get(variable, UNKNOWN) is after.get(variable, UNKNOWN):
                    self.variables[variable] = meaning

    def _try(self, body: Sequence[ast.stmt], handlers: Sequence[ast.ExceptHandler], orelse: Sequence[ast.stmt]) -> None:
        for statement in body:
            before, first = dict(self.variables), len(self.misses)
            self._visit(statement)
            if len(self.misses) > first and (handler := _recovery(handlers, self.misses[first].raises)):
                is_certain = not hasattr(statement, "body")
                self.misses[first:] = [miss for miss in self.misses[first:] if not _recovery(handlers, miss.raises)]
                if is_certain:
                    self.variables = before
                    return self.block(handler.body)
                handlers = [*handlers, ast.ExceptHandler(None, None, handler.body)]
        self.block(orelse)
        for handler in handlers:
            if self._may_fail_otherwise(body, _caught(handler)):
                with self._perhaps():
                    self._visit(handler)

    def _may_fail_otherwise(self, body: Sequence[ast.stmt], caught: set[str]) -> bool:
        """Whether a handler can run though no name is missing, and so is more than the way for another version."""
        nodes = [node for statement in body for node in ast.walk(statement)]
        imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        imported += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
        if not all(name.partition(".")[0] in ROOTS for name in imported):
            return True
        if not imported and not any(isinstance(self.meaning(node), Name) for node in nodes):
            return True
        calls = [node.func for node in nodes if isinstance(node, ast.Call)]
        return not caught <= _OF_NAMES_ALONE and not all(isinstance(self.meaning(each), Name) for each in calls)


def _last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _caught(handler: ast.ExceptHandler) -> set[str]:
    if handler.type is None:
        return {"BaseException"}
    return set(map(_last_name, handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]))


def _recovery(handlers: Sequence[ast.ExceptHandler], raises: frozenset[str]) -> ast.ExceptHandler | None:
    """The handler that takes such an error, unless it only gives up."""
    handler = next((each for each in handlers if _caught(each) & raises), None)
    match handler and handler.body[-1:]:
        case [ast.Raise()]:
            return None
        case [ast.Expr(value=ast.Call(func=function))] if _last_name(function) == "exit":
            return None
    return handler
