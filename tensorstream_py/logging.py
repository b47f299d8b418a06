"""`tf.logging`: Python's logger named "tensorflow"."""

import collections
import functools
import logging
import sys
from logging import DEBUG, ERROR, FATAL, INFO, WARN
from typing import Any

__all__ = [
    *["DEBUG", "ERROR", "FATAL", "INFO", "WARN", "debug", "error", "fatal", "info", "warn", "warning"],
    *["flush", "get_verbosity", "log", "log_every_n", "log_first_n", "log_if", "set_verbosity", "vlog"],
]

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
    get_logger().setLevel(v)


def get_verbosity() -> int:
    return get_logger().getEffectiveLevel()


def log(level: int, msg: object, *args: object, **kwargs: Any) -> None:
    get_logger().log(level, msg, *args, **{"stacklevel": 2, **kwargs})


vlog = log
debug, info, warning, error, fatal = (functools.partial(log, level) for level in (DEBUG, INFO, WARN, ERROR, FATAL))
warn = warning


def log_if(level: int, msg: object, condition: object, *args: object) -> None:
    if condition:
        log(level, msg, *args, stacklevel=3)


def log_every_n(level: int, msg: object, n: int, *args: object) -> None:
    if _earlier_calls() % n == 0:
        log(level, msg, *args, stacklevel=3)


def log_first_n(level: int, msg: object, n: int, *args: object) -> None:
    if _earlier_calls() < n:
        log(level, msg, *args, stacklevel=3)


def _earlier_calls() -> int:
    frame = sys._getframe(2)
    line = (frame.f_code.co_filename, frame.f_lineno)
    _calls[line] += 1
    return _calls[line] - 1


def flush() -> None:
    for handler in get_logger().handlers:
        handler.flush()
