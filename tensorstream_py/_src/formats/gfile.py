"""`tf.gfile`: local files, with TensorFlow's errors."""

import functools
import glob as _glob
import os
import shutil
from collections.abc import Callable, Iterator
from typing import IO, Any

from ..base import errors
from ..base.naming import named
from .disk import PathLike, local as _local, reporting


class GFile:
    """A file object. In text mode it is UTF-8, and line ends are left as they are."""

    def __init__(self, name: PathLike, mode: str = "r") -> None:
        self.name, self.mode = _local(name), mode
        text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": "\n"}
        with reporting("open", self.name):
            self._file: IO[Any] = open(self.name, mode, **text)  # noqa: SIM115 (close() closes it)

    def write(self, file_content: str | bytes) -> None:
        """Either mode takes both text and bytes."""
        with reporting("write", self.name):
            binary = getattr(self._file, "buffer", self._file)
            binary.write(file_content.encode() if isinstance(file_content, str) else file_content)

    def close(self) -> None:
        """Write what is buffered, and close the file."""
        with reporting("write", self.name):
            self._file.close()

    def size(self) -> int:
        """The file's length in bytes."""
        self._file.flush()
        return os.path.getsize(self.name)

    def next(self) -> Any:
        """The next line. Raises `StopIteration` at the end."""
        return next(self._file)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_file"), name)

    def __iter__(self) -> "GFile":
        return self

    def __next__(self) -> Any:
        return next(self._file)

    def __enter__(self) -> "GFile":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def exists(path: PathLike) -> bool:
    """Whether there is a file or a directory at `path`."""
    return os.path.exists(_local(path))


def isdir(path: PathLike) -> bool:
    """Whether `path` is a directory."""
    return os.path.isdir(_local(path))


def glob(pattern: PathLike | list[PathLike]) -> list[str]:
    """The paths that match a shell pattern, or any in a list of them. Hidden files match too."""
    patterns = pattern if isinstance(pattern, (list, tuple)) else [pattern]
    return [path for each in patterns for path in sorted(_glob.glob(_local(each), include_hidden=True))]


def listdir(path: PathLike) -> list[str]:
    """The sorted names of a directory's entries."""
    with reporting("list", path):
        return sorted(os.listdir(_local(path)))


def walk(top: PathLike, topdown: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    """For each directory from `top` down: its path, its directories' names and its files' names."""
    return os.walk(_local(top), topdown)


def makedirs(path: PathLike) -> None:
    """Create a directory and its parents, unless they exist."""
    with reporting("create", path):
        os.makedirs(_local(path) or ".", exist_ok=True)


def mkdir(path: PathLike) -> None:
    """Create a directory, unless it exists. Its parent must exist."""
    if not isdir(path):
        with reporting("create", path):
            os.mkdir(_local(path))


def remove(path: PathLike) -> None:
    """Delete a file."""
    with reporting("remove", path):
        os.remove(_local(path))


def rmtree(path: PathLike) -> None:
    """Delete a directory with all that is in it, or a file."""
    with reporting("remove", path):
        (shutil.rmtree if isdir(path) else os.remove)(_local(path))


def copy(src: PathLike, dst: PathLike, overwrite: bool = False) -> None:
    """Copy the file `src` to `dst`, which must not exist unless `overwrite` is set."""
    with reporting("copy", src):
        shutil.copyfile(_local(src), _target(dst, overwrite))


def rename(src: PathLike, dst: PathLike, overwrite: bool = False) -> None:
    """Move `src` to `dst`, which must not exist unless `overwrite` is set."""
    with reporting("rename", src):
        os.replace(_local(src), _target(dst, overwrite))


def _target(path: PathLike, overwrite: bool) -> str:
    if not overwrite and exists(path):
        raise errors.AlreadyExistsError(None, None, f"{os.fsdecode(path)} exists already; pass overwrite=True")
    return _local(path)


FastGFile = Open = GFile


def _older(function: Callable[..., Any], name: str, **newer: str) -> Callable[..., Any]:
    """`function` under its older name, which also takes the older keywords that stand for the `newer` ones."""

    @functools.wraps(function)
    def older(*args: Any, **keywords: Any) -> Any:
        return function(*args, **{newer.get(keyword, keyword): value for keyword, value in keywords.items()})

    return named(older, name, function.__doc__ or "")


Copy = _older(copy, "Copy", oldpath="src", newpath="dst")
DeleteRecursively = _older(rmtree, "DeleteRecursively", dirname="path")
Exists = _older(exists, "Exists", filename="path")
Glob = _older(glob, "Glob", filename="pattern")
IsDirectory = _older(isdir, "IsDirectory", dirname="path")
ListDirectory = _older(listdir, "ListDirectory", dirname="path")
MakeDirs = _older(makedirs, "MakeDirs", dirname="path")
MkDir = _older(mkdir, "MkDir", dirname="path")
Remove = _older(remove, "Remove", filename="path")
Rename = _older(rename, "Rename", oldname="src", newname="dst")
Walk = _older(walk, "Walk", in_order="topdown")
