"""Finding the unsupported names in a script by reading it."""

import ast
import contextlib
import io
import os
import re
import tokenize
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from . import imports


class Finding(NamedTuple):
    path: Path
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


def scripts_in(path: Path) -> Iterator[Path]:
    """The file `path`, or the Python files in that folder, short of hidden folders and virtual environments."""
    if not path.is_dir():
        yield path
    for folder, folders, files in os.walk(path):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and not Path(folder, name, "pyvenv.cfg").exists()
        )
        yield from (Path(folder, name) for name in sorted(files) if name.endswith(".py"))


def examine(path: Path) -> list[Finding]:
    findings = set()
    try:
        source = path.read_bytes()
    except OSError as error:
        return [Finding(path, 1, f"cannot be read: {error.strerror}")]
    try:
        with warnings.catch_warnings(action="ignore"):  # about old escape sequences
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError) as error:
        findings.add(Finding(path, getattr(error, "lineno", 1) or 1, f"this is not Python 3: {error.args[0]}"))
        tree = _salvage(source.decode("latin-1"))
    findings.update(Finding(path, line, reason) for line, name in _uses(tree, {}) if (reason := _objection(name)))
    return sorted(findings)


def _objection(name: str) -> str | None:
    """Why a dotted name, such as "tensorflow.data.Dataset", cannot be had."""
    parts = name.replace("tensorstream_py", "tensorflow", 1).split(".")
    owner: Any = imports.namespace(parts[0])
    for count, part in enumerate(parts[1:], 2):
        if not isinstance(owner, (ModuleType, type)):
            break
        so_far = ".".join(parts[:count])
        try:
            owner = getattr(owner, part)
        except ImportError:  # it is offered, by an extra that is not installed
            break
        except AttributeError:
            try:
                owner = imports.namespace(so_far)
            except ModuleNotFoundError:
                return imports.explain(so_far)
    return None


def _uses(scope: ast.AST, outer: dict[str, str]) -> Iterator[tuple[int, str]]:
    """The lines and full spellings of the library's names in `scope`. `outer` spells out the variables around it."""
    spellings, functions = dict(outer), []

    def spelled(node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute):
            return (owner := spelled(node.value)) and f"{owner}.{node.attr}"
        return spellings.get(node.id) if isinstance(node, ast.Name) else None

    def bind(variable: str, name: str | None) -> None:
        if name and name.partition(".")[0] in (*imports.ROOTS, "tensorstream_py"):
            spellings[variable] = name
        else:
            spellings.pop(variable, None)

    stack = list(ast.iter_child_nodes(scope))[::-1]
    while stack:
        match node := stack.pop():
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                functions.append(node)
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases, level=0):
                for alias in aliases:
                    name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                    variable = alias.asname or alias.name.partition(".")[0]
                    bind(variable, name if alias.asname or isinstance(node, ast.ImportFrom) else variable)
                    if variable in spellings:
                        yield alias.lineno, name.removesuffix(".*")
            case ast.Assign(targets=[ast.Name(id=variable)], value=value) if whole := spelled(value):
                yield node.lineno, whole
                bind(variable, whole)
            case ast.Assign():
                stack += [*node.targets, node.value]
            case ast.Name(id=variable, ctx=ast.Store()) | ast.arg(arg=variable):
                bind(variable, None)
            case ast.Attribute(ctx=ast.Load()) if whole := spelled(node):
                yield node.lineno, whole
            case _:
                stack += list(ast.iter_child_nodes(node))[::-1]
    for function in functions:  # they run later, and so see all that the scope binds
        yield from _uses(function, spellings)


def _salvage(source: str) -> ast.Module:
    """The imports and dotted names of a script that does not parse, as one for Python 2 does not."""
    statements: list[ast.stmt] = []
    tokens: list[tokenize.TokenInfo] = []
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(source.expandtabs(), newline=None).readline):
            if token.type in (tokenize.NAME, tokenize.OP):
                tokens.append(token)
            elif token.type == tokenize.NEWLINE and tokens:
                for line, statement in _fragments(tokens):
                    with contextlib.suppress(SyntaxError):
                        statements += ast.increment_lineno(ast.parse(statement), line - 1).body
                tokens = []
    return ast.Module(statements, [])


def _fragments(tokens: list[tokenize.TokenInfo]) -> Iterator[tuple[int, str]]:
    if tokens[0].string in ("import", "from"):
        yield tokens[0].start[0], " ".join(token.string for token in tokens)
        return
    kinds = "".join("n" if token.type == tokenize.NAME else token.string[0] for token in tokens)
    for chain in re.finditer(r"(?<!\.)n(\.n)+", kinds):
        yield tokens[chain.start()].start[0], "".join(token.string for token in tokens[chain.start() : chain.end()])
