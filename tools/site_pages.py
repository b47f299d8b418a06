"""MkDocs' hooks for the pages that are not in docs/: the reference, and the repository's files that a page links to.

The reference is read from the imported library, not from its source, since many functions are made by factories and the
public modules only import names.
"""

import inspect
import os
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import tensorstream_py as tf
from tensorstream_py import distributed, examples
from tensorstream_py._src.base.namespaces import namespaces

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
OUTER_PAGES = {ROOT / "README.md": "index.md", ROOT / "CONTRIBUTING.md": "contributing.md"}
LINK = re.compile(r"(?<=\]\()(?!https?:)[\w./-]+(?=[)#])")
ROOTS = [(tf, "tf."), (distributed, "tensorstream_py.distributed."), (examples, "tensorstream_py.examples.")]
NAMESPACES = {prefix[:-1]: module for root in ROOTS for prefix, module in namespaces(*root)}


def on_config(config: MkDocsConfig) -> None:
    reference = next(section["Reference"] for section in config.nav if "Reference" in section)
    reference.append({"Namespaces": [{name: f"reference/{name}.md"} for name in NAMESPACES]})


def on_files(files: Files, config: MkDocsConfig) -> None:
    sources: set[Path] = set()
    written = OUTER_PAGES | {path: path.name for path in DOCS.glob("*.md")}
    pages = {uri: relinked(path, sources) for path, uri in written.items()}
    pages["api.md"] += "\n## Namespaces\n\n" + ", ".join(f"[`{name}`](reference/{name}.md)" for name in NAMESPACES)
    for path in sources:
        pages[uri_of(path)] = f"# `{path.relative_to(ROOT)}`\n\n````{path.suffix[1:]}\n{path.read_text()}````\n"
    homes: dict[int, str] = {}
    for name, module in NAMESPACES.items():
        pages[f"reference/{name}.md"] = "\n\n".join(describe_namespace(name, module, homes))
    for uri, text in pages.items():
        if plain := files.get_file_from_path(uri):
            files.remove(plain)
        files.append(File.generated(config, uri, content=text))


def uri_of(path: Path) -> str:
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return OUTER_PAGES.get(path, f"source/{path.relative_to(ROOT).as_posix()}.md")


def relinked(page: Path, sources: set[Path]) -> str:
    """The page with its links pointing into the site. The other files that they name are added to `sources`."""

    def relink(link: re.Match[str]) -> str:
        target = Path(os.path.normpath(page.parent / link[0]))
        if not target.is_file():
            return link[0]  # MkDocs reports it
        if not target.is_relative_to(DOCS) and target not in OUTER_PAGES:
            sources.add(target)
        return uri_of(target)

    return LINK.sub(relink, page.read_text())


def describe_namespace(namespace: str, module: ModuleType, homes: dict[int, str]) -> Iterator[str]:
    """A class is described once. `homes` has the link to each that has been."""
    yield f"# `{namespace}`"
    yield docstring(module)
    from_extras = getattr(vars(module).get("__getattr__"), "names", ())
    for name in sorted({*module.__all__, *from_extras}, key=lambda name: (name.lower(), name)):
        member, full_name = None if name in from_extras else getattr(module, name), f"{namespace}.{name}"
        yield f"## `{name}` {{#{name}}}"
        if name in from_extras:
            yield "As in TensorFlow. It is loaded from an extra when it is first used."
        elif full_name in NAMESPACES:
            yield f"The namespace [`{full_name}`]({full_name}.md)."
        elif id(member) in homes:
            yield f"The same as {homes[id(member)]}."
        elif inspect.isclass(member):
            homes[id(member)] = f"[`{full_name}`]({namespace}.md#{name})"
            yield from describe_class(full_name, member)
        elif inspect.isroutine(member):
            yield f"`{full_name}{parameters(member)}`\n{{.signature}}"
            yield docstring(member)
        elif isinstance(member, str | int | float):
            yield f"`{member!r}`"
        else:
            yield f"A `{type(member).__name__}`."


def describe_class(name: str, cls: type) -> Iterator[str]:
    yield f"`class {name}{parameters(cls)}`\n{{.signature}}"
    yield docstring(cls)
    ours = [base for base in cls.__mro__ if base.__module__.startswith("tensorstream")]
    for attribute in sorted({each for base in ours for each in vars(base) if not each.startswith("_")}):
        member = getattr(cls, attribute, None)
        if inspect.isroutine(member) or isinstance(member, property):
            text = docstring(member).replace("\n", "\n    ")
            yield f"`.{attribute}{parameters(member)}`\n:   {text or '&nbsp;'}"


def parameters(function: Any) -> str:
    """As a caller writes them: the annotations name internal types."""
    try:
        listed = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # a property, or a class that is written in C
        return ""
    bare = [each.replace(annotation=each.empty) for each in listed if each.name != "self"]
    named = re.sub(r"<(?:function|class) '?([\w.]+)[^>]*>", r"\1", str(inspect.Signature(bare)))
    return re.sub(r"<.*?>(?=[,)])", "...", named)  # other defaults that have no spelling


def docstring(member: Any) -> str:
    return re.sub(r"^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", inspect.getdoc(member) or "", flags=re.MULTILINE)
