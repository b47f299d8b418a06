"""The files of a project as syntax trees, also those that are not Python 3."""

import ast
import codecs
import contextlib
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .. import notebooks


class Piece(NamedTuple):
    """A script, or one cell of a notebook."""

    cell: int  # 0 in a script
    tree: ast.Module
    problem: tuple[int, str] | None = None  # the line at which it cannot be parsed, and why


def pieces_of(path: Path) -> list[Piece]:
    try:
        content = path.read_bytes()
        if path.suffix == notebooks.SUFFIX:
            return [_parsed(cell.number, cell.source) for cell in notebooks.cells(content)]
    except (OSError, ValueError, ImportError) as error:
        return [Piece(0, ast.Module([], []), (1, f"cannot be read: {getattr(error, 'strerror', error)}"))]
    return [_parsed(0, content)]


def _parsed(cell: int, source: bytes | str) -> Piece:
    try:
        with warnings.catch_warnings(action="ignore"):  # about old escape sequences
            return Piece(cell, ast.parse(source))
    except (SyntaxError, ValueError, RecursionError) as error:
        text = source if isinstance(source, str) else source.removeprefix(codecs.BOM_UTF8).decode("latin-1")
        return Piece(cell, _salvage(text), (getattr(error, "lineno", 1) or 1, f"this is not Python 3: {error.args[0]}"))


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
    if re.fullmatch(r"n=n(\.n)*", kinds):  # an abbreviation
        yield tokens[0].start[0], "".join(token.string for token in tokens)
        return
    for chain in re.finditer(r"(?<!\.)n(\.n)+", kinds):
        yield tokens[chain.start()].start[0], "".join(token.string for token in tokens[chain.start() : chain.end()])
