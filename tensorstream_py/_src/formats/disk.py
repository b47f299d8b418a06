"""Reading and writing files, with TensorFlow's errors, so that no failure leaves half a file."""

import codecs
import contextlib
import errno
import os
import platform
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from ..base import errors

PathLike: TypeAlias = str | bytes | os.PathLike[str]
Content: TypeAlias = bytes | Iterable[bytes | memoryview]  # of a file: all at once, or piece by piece

_ERRORS: dict[int | None, type[errors.OpError]] = {
    errno.ENOENT: errors.NotFoundError,
    errno.EEXIST: errors.AlreadyExistsError,
    errno.EINVAL: errors.InvalidArgumentError,
    errno.ENAMETOOLONG: errors.InvalidArgumentError,
    **dict.fromkeys([errno.EACCES, errno.EPERM, errno.EROFS], errors.PermissionDeniedError),
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE], errors.ResourceExhaustedError),
    **dict.fromkeys([errno.EISDIR, errno.ENOTDIR, errno.ENOTEMPTY], errors.FailedPreconditionError),
}
_HOST = f"{zlib.crc32(platform.node().encode()):08x}"
_DRAFT_NAME = re.compile(rf"\.{_HOST}-(?P<pid>\d{{1,9}})-[0-9a-f]{{8}}\.partial")


def local(path: PathLike) -> str:
    """`path` as text. A URL is refused, or what was meant for a bucket would land in a folder named "gs:"."""
    text = os.fsdecode(path).removeprefix("file://")
    if re.match(r"[A-Za-z][\w+.-]+://", text):
        raise errors.UnimplementedError(None, None, f"Only local files are supported, but got {text}")
    return text


def damaged(path: PathLike, cause: object) -> errors.DataLossError:
    return errors.DataLossError(None, None, f"Cannot read {os.fsdecode(path)}: {cause}")


@contextlib.contextmanager
def reporting(verb: str, path: PathLike) -> Iterator[None]:
    """Turn the system's errors into TensorFlow's."""
    try:
        yield
    except OSError as error:
        kind = _ERRORS.get(error.errno, errors.UnknownError)
        raise kind(None, None, f"Cannot {verb} {os.fsdecode(path)}: {error.strerror or error}") from error


def read(path: PathLike) -> bytes:
    with reporting("read", path), open(local(path), "rb") as file:
        return file.read()


def decode_text(content: bytes) -> str:
    """Text as any editor saves it: UTF-8 or UTF-16, with any line ends. Raises `UnicodeDecodeError`."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return re.sub(r"\r+\n?", "\n", content.decode("utf-16" if is_wide else "utf-8-sig"))


def replace(contents: Mapping[str, Content]) -> None:
    """Write files. All of them reach the disk under other names first; then each replaces its path, in order."""
    drafts: dict[str, str] = {}
    try:
        for path, content in contents.items():
            folder = os.path.dirname(path) or os.curdir
            with reporting("write", path):
                os.makedirs(folder, exist_ok=True)
                _remove_abandoned_drafts(folder)
                drafts[path] = os.path.join(folder, f".{_HOST}-{os.getpid()}-{os.urandom(4).hex()}.partial")
                with open(drafts[path], "xb") as file:
                    file.writelines([content] if isinstance(content, bytes) else content)
                    file.flush()
                    os.fsync(file.fileno())
        for path, draft in drafts.items():
            with reporting("write", path):
                os.replace(draft, path)
            _sync_folder(os.path.dirname(draft))
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                os.remove(draft)


def _sync_folder(folder: str) -> None:
    """Make a rename outlast a power cut, on the systems that can."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _remove_abandoned_drafts(folder: str) -> None:
    """Free the space that killed processes of this machine left behind."""
    for name in os.listdir(folder):
        if (match := _DRAFT_NAME.fullmatch(name)) and _has_ended(int(match["pid"])):
            with contextlib.suppress(OSError):
                os.remove(os.path.join(folder, name))


def _has_ended(pid: int) -> bool:
    if os.name != "posix":  # elsewhere, signal 0 is not a mere question
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
