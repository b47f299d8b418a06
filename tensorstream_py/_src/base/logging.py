"""`tf.logging`: Python's logger named "tensorflow"."""

import collections
import functools
import logging
import sys
from logging import DEBUG, ERROR, FATAL, INFO, WARN
from typing import Any

_calls: collections.Counter[tuple[str, int]] = collections.Counter()  # by the line that made them


@functools.cache
def get_logger() -> logging.Logger:
    """The logger behind `tf.logging`. It writes to standard error unless the script has set logging up itself."""
    logger = logging.getLogger("tensorflow")
    if not logger.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
        handler.addFilter(lambda record: not (logger.propagate and logging.root.handlers))  # `tf.app.run` adds one
        logger.addHandler(handler)
    return logger


def set_verbosity(v: int | str) -> None:
    """Log only the messages of level `v`, such as `INFO`, and above."""
    get_logger().setLevel(v)


def get_verbosity() -> int:
    """The lowest level that is logged."""
    return get_logger().getEffectiveLevel()


def log(level: int, msg: object, *args: object, **kwargs: Any) -> None:
    """Log `msg % args` at `level`."""
    get_logger().log(level, msg, *args, **{"stacklevel": 2, **kwargs})


def debug(msg: object, *args: object, **kwargs: Any) -> None:
    """Log `msg % args` at the level `DEBUG`."""
    get_logger().log(DEBUG, msg, *args, **{"stacklevel": 2, **kwargs})


def info(msg: object, *args: object, **kwargs: Any) -> None:
    """Log `msg % args` at the level `INFO`."""
    get_logger().log(INFO, msg, *args, **{"stacklevel": 2, **kwargs})


def warning(msg: object, *args: object, **kwargs: Any) -> None:
    """Log `msg % args` at the level `WARN`."""
    get_logger().log(WARN, msg, *args, **{"stacklevel": 2, **kwargs})


def error(msg: object, *args: object, **kwargs: Any) -> None:
    """Log `msg % args` at the level `ERROR`."""
    get_logger().log(ERROR, msg, *args, **{"stacklevel": 2, **kwargs})


def fatal(msg: object, *args: object, **kwargs: Any) -> None:
    """Log `msg % args` at the level `FATAL`. The script goes on."""
    get_logger().log(FATAL, msg, *args, **{"stacklevel": 2, **kwargs})


vlog = log
warn = warning


def log_if(level: int, msg: object, condition: object, *args: object) -> None:
    """Log `msg % args` at `level` if `condition` holds."""
    if condition:
        log(level, msg, *args, stacklevel=3)


def log_every_n(level: int, msg: object, n: int, *args: object) -> None:
    """Log at the first call from this line of the script, and at every `n`th after it."""
    if _earlier_calls() % n == 0:
        log(level, msg, *args, stacklevel=3)


def log_first_n(level: int, msg: object, n: int, *args: object) -> None:
    """Log only at the first `n` calls from this line of the script."""
    if _earlier_calls() < n:
        log(level, msg, *args, stacklevel=3)


def _earlier_calls() -> int:
    frame = sys._getframe(2)
    line = (frame.f_code.co_filename, frame.f_lineno)
    _calls[line] += 1
    return _calls[line] - 1


def flush() -> None:
    """Write out the messages that the logger's handlers hold."""
    for handler in get_logger().handlers:
        handler.flush()
